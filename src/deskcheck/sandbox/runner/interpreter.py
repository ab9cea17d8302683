"""A warm, confined interpreter that forks once for each request.

It never parses a request or a report, and keeps neither where a later fork could look.
"""

from __future__ import annotations

import gc
import mmap
import os
import site
import sys
from _signal import SIG_DFL, SIGKILL, SIGXFSZ, alarm, signal  # type: ignore[import-not-found]
from os import _exit, close, closerange, dup2, fork, pread, wait4, waitpid

from . import wire
from .confinement import confine, limit_memory
from .execution import ForkedCall, rehearse
from .kernel import adopt_orphans, memory_file
from .scratch import Scratch
from .syscalls import install

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Only for programs that import something: these would slow the forks of all the others.
_PRELOADED = """
    array bisect collections copy dataclasses datetime decimal fractions functools heapq itertools
    json math operator random re statistics string typing
"""
_IMPORT_SECONDS = 90
_OUTBOX_BYTES = 1 << 16
# With scratch folders or none. A watched run has the second, so a result that holds it varies.
_HOMES = {True: ("/tmp/home", "/tmp/some/other"), False: ("/", "/dev")}


class ForkServer:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        page, self.orders, self.news = settings["descriptors"]
        self.requests, self.replies, self.errors = os.dup(0), os.dup(1), os.dup(2)
        self.page = mmap.mmap(page, mmap.PAGESIZE)
        self.outbox = mmap.mmap(-1, _OUTBOX_BYTES)
        self.page.madvise(mmap.MADV_DONTFORK)
        self.outbox.madvise(mmap.MADV_DONTFORK)
        self.serial = 0
        self.fork_filter: bytes | None = None
        self.scratch: Scratch | None = None

    def serve_until_closed(self) -> None:
        try:
            self._serve()
        except (EOFError, BrokenPipeError):
            _exit(0)
        except Exception as error:
            os.write(self.errors, f"the interpreter failed: {error!r}\n".encode())
            _exit(1)

    def _serve(self) -> None:
        wire.write_all(self.news, wire.READY)
        header = wire.read_exactly(self.orders, wire.REQUEST.size)
        while True:
            number, role, flush, cpu_seconds, size = wire.REQUEST.unpack(header)
            if (number, role) != self.settings["key"]:
                wire.write_all(self.replies, self._drain())
                wire.write_all(self.news, wire.HAND_OVER + header)
                header = wire.read_exactly(self.orders, wire.REQUEST.size)
                continue
            self._send(self._execute(wire.read_exactly(self.requests, size), cpu_seconds), flush)
            header = wire.read_exactly(self.requests, wire.REQUEST.size)

    def _execute(self, request: bytes, cpu_seconds: float) -> bytes:
        if self.scratch:
            self.scratch.renew()
        # The report comes back in shared memory, where no write to a descriptor can land.
        report = mmap.mmap(-1, self.settings["report_bytes"])
        output = memory_file(b"stdout")
        dup2(output, 1)
        close(output)
        pid = fork()
        if not pid:
            try:
                closerange(3, 64)
                if self.fork_filter:
                    install(self.fork_filter)
                ForkedCall(request, report, self.settings, cpu_seconds).run()
            finally:
                _exit(1)
        self._begin(pid, cpu_seconds)
        _, status, usage = wait4(pid, 0)
        stopped = self._was_stopped()
        printed = pread(1, size, 0) if (size := os.fstat(1).st_size) else b""
        if stopped or usage.ru_utime + usage.ru_stime > cpu_seconds:
            ending = wire.OUT_OF_TIME
        elif size > self.settings["output_bytes"] or status & 0x7F == SIGXFSZ:
            ending, printed = wire.TOO_MUCH_OUTPUT, b""
        else:
            ending = wire.KILLED if status & 0x7F == SIGKILL else wire.ENDED
        text = report[wire.SIZE.size : wire.SIZE.size + wire.SIZE.unpack_from(report)[0]]
        report.close()
        return wire.REPLY.pack(ending, len(text), len(printed)) + text + printed

    def _begin(self, pid: int, cpu_seconds: float) -> None:
        self.serial += 1
        wire.RUNNING.pack_into(self.page, 0, self.serial, pid, cpu_seconds)

    def _was_stopped(self) -> bool:
        """Ends the watch that `_begin` asked of the supervisor."""
        wire.RUNNING.pack_into(self.page, 0, self.serial, 0, 0)
        return bool(wire.STOPPED.unpack_from(self.page, wire.RUNNING.size)[0] == self.serial)

    def _has_leftovers(self) -> bool:
        try:
            waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return False
        return True

    def _send(self, reply: bytes, flush: bool) -> None:
        """Replies leave in bunches, as each write wakes the Docker engine and the host."""
        if self._has_leftovers():
            wire.write_all(self.news, wire.RETIRE + wire.sized(self._drain() + reply))
            _exit(0)
        if flush or self.outbox.tell() + len(reply) > _OUTBOX_BYTES:
            wire.write_all(self.replies, self._drain() + reply)
        else:
            self.outbox.write(reply)

    def _drain(self) -> bytes:
        waiting = self.outbox[: self.outbox.tell()]
        self.outbox.seek(0)
        return waiting


def main(code: dict[str, Any], settings: dict[str, Any]) -> None:
    code.clear()
    sys.path[:] = filter(None, sys.path)
    watching = wire.ROLES[settings["key"][1]] == "watching"
    sys.argv[:] = ["main_file.py" if watching else "program.py"]
    site.setquit()
    if settings["key"][1]:
        for name in _PRELOADED.split():
            __import__(name)
    server = ForkServer(settings)
    signal(SIGXFSZ, SIG_DFL)
    adopt_orphans()
    statm = os.open("/proc/self/statm", os.O_RDONLY)
    try:
        server.fork_filter, has_scratch = confine(settings)
    except OSError as error:
        sys.exit(f"cannot confine programs: {error}")
    home = _HOMES[has_scratch][watching]
    os.environ["HOME"] = home
    if has_scratch:
        server.scratch = Scratch(home)
    else:
        os.chdir(home)
    _replace_standard_streams()
    if settings["key"][1]:
        _import_once(settings["imports"])
    limit_memory(statm, settings["memory_mb"])
    rehearse(settings)
    for name in [name for name in sys.modules if name.startswith("_runner")]:
        del sys.modules[name]
    gc.collect()
    gc.freeze()  # or a collection in a fork would copy every page
    server.serve_until_closed()


def _import_once(names: list[str]) -> None:
    """Only when confined, as the programs chose these."""
    alarm(_IMPORT_SECONDS)
    for name in names:
        try:
            __import__(name)
        except BaseException:
            continue  # the program will meet the same error
    alarm(0)
    sys.stdout.flush()


def _replace_standard_streams() -> None:
    for descriptor, mode in enumerate("rww"):
        null = os.open(os.devnull, os.O_RDWR)
        dup2(null, descriptor)
        close(null)
        errors = "backslashreplace" if descriptor == 2 else "strict"
        stream = open(descriptor, mode, -1, "utf-8", errors, "\n", closefd=False)  # noqa: SIM115
        name = ("stdin", "stdout", "stderr")[descriptor]
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
