import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import docker
import psutil
import pytest

from deskcheck.sandbox.container import LABEL
from deskcheck.sandbox.launch import Sandbox, open_sandbox
from deskcheck.sandbox.local import LocalTransport
from deskcheck.sandbox.protocol import Limits, Request, SandboxError

NAP = "import time\ndef f(n):\n    time.sleep(0.3)\n    return n"
SUPERVISOR_ARGUMENTS = ["supervisor", "0"]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def containers(owner):
    return docker.from_env().api.containers(all=True, filters={"label": f"{LABEL}={owner}"})


def supervisor_of(sandbox):
    sandbox.execute([Request("import time\nf = abs", "f", "1")])
    transport = sandbox._connection.transport
    if sandbox.kind != "docker":
        first = psutil.Process(transport._process.pid)
        started = [first, *first.children(recursive=True)]
        return [p for p in started if p.cmdline()[-2:] == SUPERVISOR_ARGUMENTS][-1]
    pid = docker.from_env().api.inspect_container(transport.id)["State"]["Pid"]
    if not psutil.pid_exists(pid) or psutil.Process(pid).cmdline()[-2:] != SUPERVISOR_ARGUMENTS:
        pytest.skip("the container's processes are on another machine")
    if psutil.Process(pid).uids().real != os.getuid() and os.getuid():
        pytest.skip("the container's processes belong to another user")
    return psutil.Process(pid)


def execution_under(supervisor):
    return eventually(lambda: [p for child in supervisor.children() for p in child.children()])[0]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("victim", ["supervisor", "interpreter", "execution"])
def test_an_execution_is_repeated_when_the_sandbox_dies(sandbox, victim):
    supervisor = supervisor_of(sandbox)
    with ThreadPoolExecutor() as pool:
        batch = pool.submit(sandbox.execute, [Request(NAP, "f", "1"), Request(NAP, "f", "2")])
        execution = execution_under(supervisor)
        victims = {"supervisor": supervisor, "interpreter": execution.parent()}
        victims.get(victim, execution).kill()
        assert [outcome.value for outcome in batch.result()] == ["1", "2"]
    assert is_gone(execution)


def test_a_sandbox_that_keeps_dying_is_an_error_and_not_an_outcome():
    links = []

    def start():
        links.append(LocalTransport())
        if len(links) > 1:
            links[-1]._process.kill()
        return links[-1]

    with Sandbox("local", start, Limits()) as sandbox:
        links[0]._process.kill()
        with pytest.raises(SandboxError, match="lost 4 times in a row"):
            sandbox.execute([Request("f = abs", "f", "1")])


def test_waiting_for_a_core_does_not_count_against_a_program():
    code = "import time\ndef f():\n    while time.process_time() < 0.15: pass\n    return 1"
    core = [min(os.sched_getaffinity(0))]
    spin = [sys.executable, "-S", "-c", "import time\nwhile time.process_time() < 5: pass"]
    with open_sandbox("local") as sandbox:
        for interpreter in supervisor_of(sandbox).children():
            os.sched_setaffinity(interpreter.pid, core)
        rivals = [subprocess.Popen(spin, start_new_session=True) for _ in range(10)]
        try:
            for rival in rivals:
                os.sched_setaffinity(rival.pid, core)
            began = time.monotonic()
            (outcome,) = sandbox.execute([Request(code, "f", "", cpu_seconds=0.3)])
            assert time.monotonic() - began > 0.6
        finally:
            for rival in rivals:
                rival.kill()
                rival.wait()
    assert outcome.value == "1"


def test_nothing_outlives_an_owner_that_is_killed(kind, monkeypatch):
    if kind == "apptainer":
        monkeypatch.setenv("DESKCHECK_SANDBOX_IMAGE", os.environ["DESKCHECK_TEST_APPTAINER_IMAGE"])
    script = (
        "from deskcheck.sandbox.launch import *\n"
        f"sandbox = open_sandbox({kind!r}, Limits(cpu_seconds=600))\n"
        "sandbox.execute([Request('f = abs', 'f', '1')])\n"
        "print(flush=True)\n"
        "sandbox.execute([Request('while True: pass', 'f', '')] * 5000)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as owner:
        try:
            owner.stdout.readline()
            if kind == "local":
                execution_under(psutil.Process(owner.pid).children()[0])
            started = psutil.Process(owner.pid).children(recursive=True)
            assert started if kind != "docker" else containers(owner.pid)
        finally:
            owner.send_signal(signal.SIGKILL)
    eventually(
        lambda: all(map(is_gone, started)) if kind != "docker" else not containers(owner.pid)
    )


def test_threads_each_get_their_own_outcomes(sandbox):
    def absolute(n):
        return sandbox.execute([Request("f = abs", "f", f"-{n}", interpreter=n % 2)])[0].value

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(absolute, range(40))) == [str(n) for n in range(40)]


def test_without_an_engine_auto_falls_back_and_says_why(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    with open_sandbox("auto") as sandbox:
        assert sandbox.kind == "local"
        assert "no Docker engine" in sandbox.fallback_reason
        assert sandbox.python == sys.version.split()[0]
    with pytest.raises(SandboxError, match="closed"):
        sandbox.execute([Request("f = abs", "f", "1")])
    with pytest.raises(SandboxError, match="no Docker engine"):
        open_sandbox("docker")


def test_it_refuses_to_run_unconfined(monkeypatch):
    with pytest.raises(SandboxError, match="files cannot be hidden"):
        Sandbox("local", lambda: LocalTransport(methods=()), Limits())
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(SandboxError, match=r"cannot be confined on darwin.*start Docker"):
        open_sandbox("local")
