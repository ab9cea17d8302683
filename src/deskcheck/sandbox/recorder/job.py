"""The program that the sandbox is given: unpacks the archive, tests, replays, and prints it all."""

from __future__ import annotations

import base64
import io
import json
import os
import shlex
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

_WORK = "/tmp/work"
_PYTEST = ["-m", "pytest", "-q", "--tb=line", "--maxfail=0", "--continue-on-collection-errors"]
_USAGE_ERROR, _NO_TESTS = 4, 5  # pytest's exit statuses
_COMMANDS = {"python": "", "python3": "", "pytest": "-m pytest"}
_STARTER = """#!/bin/sh
PYTHONPATH={work}/startup:{work}/tools:$PYTHONPATH exec {python} {more} "$@"
"""
_TABLES = ("passed", "failures", "modules", "dropped", "loading", "replayed")


def run(archive: str, command: str, roots: list[str], seconds: float, cores: int) -> None:
    os.umask(0)  # where deskcheck is root, what we start runs as another user
    with zipfile.ZipFile(io.BytesIO(base64.b64decode(archive))) as files:
        for member in files.infolist():
            runs = member.external_attr >> 16 & 0o100
            os.chmod(files.extract(member, _WORK), 0o777 if runs else 0o666)
    os.mkdir(f"{_WORK}/notes")
    os.chdir(f"{_WORK}/repository")
    paths = [os.path.normpath(f"{_WORK}/repository/{root}") for root in roots]
    os.environ.update(
        DESKCHECK_WORK=_WORK,
        PYTHONPATH=":".join([f"{_WORK}/tools", *paths]),
        PATH=f"{os.path.dirname(sys.executable)}:{os.environ.get('PATH', '')}",
        # With no /proc, the loader cannot find a library by the program's own place.
        LD_LIBRARY_PATH=f"{os.environ.get('LD_LIBRARY_PATH', '')}:{sys.base_prefix}/lib".strip(":"),
    )
    sys.path.insert(0, f"{_WORK}/tools")
    began = time.monotonic()
    troubles = _test(command, began + seconds)
    tested = time.monotonic()
    replay = [sys.executable, "-m", "_deskcheck.recorder.replaying"]
    replays = [
        _started([*replay, str(share), str(cores)], f"replay{share}") for share in range(cores)
    ]
    for share, process in enumerate(replays):
        if _ended(process, tested + seconds) != 0:
            troubles.append(f"some calls were not replayed: {_last_words(f'replay{share}')}")
    found = {table: _notes(table) for table in _TABLES}
    json.dump({**found, "troubles": troubles, "test_seconds": tested - began}, sys.stdout)


def _test(command: str, deadline: float) -> list[str]:
    """Gives what went wrong, beyond failing tests."""
    python = [sys.executable]
    # A command may set a PYTHONPATH of its own, so the recorder's is added as Python starts.
    os.mkdir(f"{_WORK}/bin")
    for name, more in _COMMANDS.items():
        with open(f"{_WORK}/bin/{name}", "w") as file:
            file.write(_STARTER.format(work=_WORK, python=shlex.quote(sys.executable), more=more))
        os.chmod(file.name, 0o777)
    recorded = {
        "PATH": f"{_WORK}/bin:{os.environ['PATH']}",
        "PYTHONPATH": f"{_WORK}/startup:{os.environ['PYTHONPATH']}",
        "PYTEST_PLUGINS": "_deskcheck_testing",
        "PYTHONHASHSEED": "7",
    }
    troubles = []
    runs = {"the doctests": [*python, "-m", "_deskcheck_testing"]}
    if command:
        runs = {"the tests' command": ["/bin/sh", "-c", command]}
    elif find_spec("pytest"):
        runs["pytest"] = [*python, *_PYTEST]
    else:
        troubles.append("this environment has no pytest, so unittest looked for the tests")
        runs["unittest"] = [*python, "-m", "unittest", "discover"]
    for name, arguments in runs.items():
        status = _ended(_started(arguments, "tests", recorded), deadline)
        if name == "pytest" and status == _USAGE_ERROR:  # its options may be a missing plugin's
            status = _ended(_started([*arguments, "-o", "addopts="], "tests", recorded), deadline)
        if status is None:
            troubles.append(f"the time for the tests ran out during {name}; --timeout raises it")
        elif status == _NO_TESTS:
            troubles.append(f"{name} found no tests; --tests can say how they are run")
        elif status and not (status == 1 and _notes("failures")):
            troubles.append(f"{name} ended with status {status}: {_last_words('tests')}")
    return troubles


def _notes(table: str) -> Any:
    return import_module("_deskcheck.recorder.place").notes(table)


def _started(arguments: list[str], log: str, more: Any = None) -> subprocess.Popen[bytes]:
    with open(f"{_WORK}/{log}.log", "wb") as file:
        environment = {**os.environ, **(more or {})}
        return subprocess.Popen(arguments, stdout=file, stderr=file, env=environment)


def _ended(process: subprocess.Popen[bytes], deadline: float) -> int | None:
    """One that is late cannot be signalled from here. It ends with the sandbox."""
    with suppress(subprocess.TimeoutExpired):
        process.wait(max(0, deadline - time.monotonic()))
    return process.returncode


def _last_words(log: str) -> str:
    with open(f"{_WORK}/{log}.log", errors="replace") as file:
        lines = [line.strip() for line in file if line.strip()]
    return " | ".join(lines[-3:])[-400:]
