"""The first process: starts interpreters, gives each its turn, and stops what runs too long.

It never runs or even reads a program, so it alone may send signals. One interpreter at a time
holds the turn, and talks to the host directly on the standard input and output that they share.
"""

from __future__ import annotations

import marshal
import mmap
import os
import select
import signal
import sys
import time

from . import wire
from .kernel import adopt_orphans, hide_memory, memory_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TICK_SECONDS = 0.02
_IDLE_TICK_SECONDS = 0.25
_HEARTBEAT_SECONDS = 2
_MOST_INTERPRETERS = 32
_ENVIRONMENT = {
    "PYTHONUTF8": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "TZ": "UTC",
    # Each thread's arena or buffer would take address space from the program's limit.
    "MALLOC_ARENA_MAX": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
}


class Interpreter:
    def __init__(self, key: tuple[int, int], code: dict[str, Any], settings: dict[str, Any]):
        page = memory_file(b"running")
        os.ftruncate(page, mmap.PAGESIZE)
        self.page = mmap.mmap(page, mmap.PAGESIZE)
        inbox, self.orders = os.pipe()
        self.news, outbox = os.pipe()
        for descriptor in (page, inbox, outbox):
            os.set_inheritable(descriptor, True)
        role = wire.ROLES[key[1]]
        self.pid = os.posix_spawn(
            sys.executable,
            [sys.executable, *settings["flags"], "-c", settings["boot"], role, str(inbox)],
            {**_inherited(), **_ENVIRONMENT, "PYTHONHASHSEED": str(key[0] + 1)},
            setpgroup=0,
        )
        for descriptor in (page, inbox, outbox):
            os.close(descriptor)
        own = {**settings, "key": key, "descriptors": (page, inbox, outbox)}
        wire.write_all(self.orders, wire.sized(marshal.dumps((code, own))))
        wire.read_exactly(self.news, len(wire.READY))

    def end(self) -> None:
        """Ends it with all that its programs started, none of which can leave its group."""
        os.killpg(self.pid, signal.SIGKILL)
        try:
            while True:
                os.waitpid(-self.pid, 0)
        except ChildProcessError:
            os.close(self.orders)
            os.close(self.news)
            self.page.close()


class Watchdog:
    """Times one execution. Waiting for a core is not counted, so load changes no verdict."""

    def __init__(self, serial: int) -> None:
        self.serial = serial
        self.began = self.last_heartbeat = time.monotonic()
        self.asleep_seconds = 0.0

    def overdue(self, pid: int, cpu_seconds: float, resident_mb: float) -> bool:
        try:
            fields = _status(f"/proc/{pid}")
            states = {
                _status(f"/proc/{pid}/task/{thread}")[0]
                for thread in os.listdir(f"/proc/{pid}/task")
            }
        except (OSError, IndexError):
            return False  # it has just ended
        if not states & {b"R", b"D"}:
            self.asleep_seconds += _TICK_SECONDS
        now = time.monotonic()
        if now - self.last_heartbeat > _HEARTBEAT_SECONDS and states != {b"Z"}:
            self.last_heartbeat = now
            os.write(2, wire.HEARTBEAT)
        used = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        return (
            used > cpu_seconds
            or int(fields[21]) * mmap.PAGESIZE >> 20 > resident_mb
            or self.asleep_seconds > max(cpu_seconds, 1)
            or now - self.began > 60 + 100 * cpu_seconds
        )


def main(sources: dict[str, str], settings: dict[str, Any]) -> None:
    adopt_orphans()
    hide_memory()
    code = {name: compile(text, f"<runner {name}>", "exec") for name, text in sources.items()}
    interpreters: dict[tuple[int, int], Interpreter] = {}
    try:
        # Started before the greeting, which thereby says that confinement works here.
        interpreters[0, 0] = Interpreter((0, 0), code, settings)
        greeting = " ".join([sys.version.split()[0], *_packages()])
        wire.write_all(1, wire.sized(greeting.encode()))
        _serve(interpreters, code, settings)
    except (EOFError, BrokenPipeError):
        pass  # the host has gone, or an interpreter has, in which case the host starts afresh
    finally:
        for interpreter in interpreters.values():
            interpreter.end()
    os._exit(0)


def _serve(
    interpreters: dict[tuple[int, int], Interpreter],
    code: dict[str, Any],
    settings: dict[str, Any],
) -> None:
    header = wire.read_exactly(0, wire.REQUEST.size)
    while True:
        key = wire.REQUEST.unpack(header)[:2]
        if key not in interpreters:
            if len(interpreters) >= _MOST_INTERPRETERS:
                interpreters.popitem()[1].end()
            interpreters[key] = Interpreter(key, code, settings)
        interpreter = interpreters[key]
        wire.write_all(interpreter.orders, header)
        # A virtual machine or a sanitizer reserves more than a limit on addresses could allow.
        _watch(interpreter, settings.get("resident_mb", float("inf")))
        if wire.read_exactly(interpreter.news, 1) == wire.HAND_OVER:
            header = wire.read_exactly(interpreter.news, wire.REQUEST.size)
        else:
            replies = wire.read_sized(interpreter.news)
            interpreters.pop(key).end()
            wire.write_all(1, replies)
            header = wire.read_exactly(0, wire.REQUEST.size)


def _watch(interpreter: Interpreter, resident_mb: float) -> None:
    """Returns when the interpreter has news. Raises EOFError as soon as the host has gone."""
    poller = select.poll()
    poller.register(interpreter.news, select.POLLIN)
    poller.register(0, select.POLLHUP)
    watchdog = Watchdog(-1)
    tick = _TICK_SECONDS
    while True:
        if events := dict(poller.poll(tick * 1000)):
            if 0 in events:
                raise EOFError
            return
        serial, pid, cpu_seconds = wire.RUNNING.unpack_from(interpreter.page)
        tick = _TICK_SECONDS if pid or serial != watchdog.serial else _IDLE_TICK_SECONDS
        if serial != watchdog.serial:
            watchdog = Watchdog(serial)
        elif pid and watchdog.overdue(pid, cpu_seconds, resident_mb):
            wire.STOPPED.pack_into(interpreter.page, wire.RUNNING.size, serial)
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                continue


def _inherited() -> dict[str, str]:
    """Apptainer and Podman pass on the host's proxies, whose addresses can hold a password."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.lower().endswith("_proxy") and not name.startswith(("APPTAINER", "SINGULARITY"))
    }


def _status(folder: str) -> list[bytes]:
    """The fields of a process's `stat` that follow its name."""
    with open(f"{folder}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].split()


def _packages() -> list[str]:
    """What can be imported beside the standard library, and each `distribution==version`."""
    standard = os.path.dirname(os.__file__)
    names, versions = set(), set()
    for folder in sys.path:
        if os.path.isdir(folder) and folder not in (standard, f"{standard}/lib-dynload"):
            for entry in os.listdir(folder):
                if entry.endswith((".py", ".so")) or os.path.isdir(f"{folder}/{entry}"):
                    names.add(entry.partition(".")[0] if entry[-3:] in (".py", ".so") else entry)
                if entry.endswith((".dist-info", ".egg-info")):
                    versions.add(f"{entry.partition('-')[0]}=={_version(f'{folder}/{entry}')}")
    modules = {name for name in names if name.isidentifier() and not name.startswith("_")}
    return sorted(modules | versions)


def _version(record: str) -> str:
    for path in (f"{record}/METADATA", f"{record}/PKG-INFO", record):
        if os.path.isfile(path) and os.access(path, os.R_OK):
            with open(path, errors="replace") as file:
                return "".join(next((t[8:] for t in file if t[:8] == "Version:"), "").split())
    return record.rpartition("/")[2]
