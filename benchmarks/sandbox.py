"""Executions a second in the sandbox, against a bare fork loop and a container for each.

    python benchmarks/sandbox.py

The contenders take turns, and each keeps its median round, so that load falls on all alike.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import docker

from deskcheck.sandbox.launch import Sandbox, open_sandbox
from deskcheck.sandbox.protocol import Request
from deskcheck.sandbox.transport import image

EXECUTIONS = 500
ROUNDS = 7
CODE = """\
def f(words):
    counts = {}
    for word in words:
        counts[word] = counts.get(word, 0) + 1
    return sorted(counts.items())
"""
INPUT = "['a', 'b', 'a']"
VALUE = "[('a', 2), ('b', 1)]"

# The least that an unconfined runner can do: fork, run the program, pipe back its value, wait.
FORK_LOOP = f"""
import os, time
began = time.perf_counter()
for _ in range({EXECUTIONS}):
    reader, writer = os.pipe()
    if not os.fork():
        namespace = {{}}
        exec({CODE!r}, namespace)
        os.write(writer, repr(eval({f"f({INPUT})"!r}, namespace)).encode())
        os._exit(0)
    os.close(writer)
    assert os.read(reader, 999).decode() == {VALUE!r}
    os.close(reader)
    os.wait()
print({EXECUTIONS} / (time.perf_counter() - began))
"""


def fork_loop(python: list[str]) -> float:
    return float(subprocess.check_output([*python, "-c", FORK_LOOP]))


def warm(sandbox: Sandbox, code: str) -> float:
    began = time.perf_counter()
    outcomes = sandbox.execute([Request(code, "f", INPUT)] * EXECUTIONS)
    seconds = time.perf_counter() - began
    assert {outcome.value for outcome in outcomes} == {VALUE}
    return EXECUTIONS / seconds


def in_new_container(source: str) -> str:
    hardened = {"network_mode": "none", "read_only": True, "cap_drop": ["ALL"], "user": "65534"}
    command = ["python3", "-c", source]
    return docker.from_env().containers.run(image(), command, remove=True, **hardened).decode()


def container_each() -> float:
    began = time.perf_counter()
    assert in_new_container(f"{CODE}print(f({INPUT}))").strip() == VALUE
    return 1 / (time.perf_counter() - began)


def main() -> None:
    with open_sandbox("docker") as contained, open_sandbox("local") as local:
        contenders: dict[str, Callable[[], float]] = {
            "bare fork loop, in a container": lambda: float(in_new_container(FORK_LOOP)),
            "bare fork loop, on the host": lambda: fork_loop([sys.executable, "-S"]),
            "a container for each": container_each,
            "docker": lambda: warm(contained, CODE),
            "docker, program with imports": lambda: warm(contained, f"import typing\n{CODE}"),
            "local": lambda: warm(local, CODE),
        }
        rounds = [{name: run() for name, run in contenders.items()} for _ in range(ROUNDS)]
    rates = {name: statistics.median(round[name] for round in rounds) for name in contenders}
    inside, outside, each, *_ = rates.values()
    print(f"{'':32}{'a second':>9}{'/ loop in':>11}{'/ loop out':>12}{'/ container':>13}")
    for name, rate in rates.items():
        print(
            f"{name:32}{rate:9.0f}{rate / inside:11.0%}{rate / outside:12.0%}{rate / each:12.0f}x"
        )


if __name__ == "__main__":
    main()
