"""A confined interpreter that starts another language's compiler or program for each request.

A sandbox does one or the other. One that compiles keeps a folder, and perhaps the compiler itself,
from request to request, which is safe since no program runs there. One that runs keeps nothing.
"""

from __future__ import annotations

import os
import resource
import shutil
import signal
import sys
import time
from marshal import loads

from . import wire
from .confinement import confine, lower_limit
from .interpreter import ForkServer
from .kernel import adopt_orphans, memory_file
from .scratch import Scratch
from .syscalls import install, no_way_out

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_JOB, _KEPT = "/tmp/job", "/tmp/kept"
_ERROR_BYTES = 1 << 14
_ROUNDING_MB = 8  # the kernel's two counts of a process's memory differ a little
_COMPILERS_PATIENCE = 5  # its driver sleeps while its passes work, or wait for a core


class CommandServer(ForkServer):
    resident: tuple[int, int, int] | None = None  # its process, and the pipes to it and from it

    def _execute(self, request: bytes, cpu_seconds: float) -> bytes:
        how, command, files, stdin = loads(request)
        if self.scratch:
            self.scratch.renew()
        else:
            shutil.rmtree(_JOB, ignore_errors=True)
            os.mkdir(_JOB)
            os.chdir(_JOB)
        for name, data in files.items():
            with open(name, "wb", opener=lambda path, flags: os.open(path, flags, 0o755)) as file:
                file.write(data)
        if how == wire.RESIDENT:
            return self._ask_resident(command, cpu_seconds)
        streams = [memory_file(b"stream") for _ in range(3)]
        os.pwrite(streams[0], stdin, 0)
        pid = os.fork() or self._become(how, command, streams, cpu_seconds)
        self._begin(pid, cpu_seconds * (1 if how == wire.PROGRAM else _COMPILERS_PATIENCE))
        _, status, usage = os.wait4(pid, 0)
        code, most = os.waitstatus_to_exitcode(status), self.settings["printed_bytes"]
        printed, errors = (os.pread(stream, most + 1, 0) for stream in streams[1:])
        for stream in streams:
            os.close(stream)
        stopped = self._was_stopped()
        if usage.ru_maxrss >> 10 > self.settings["resident_mb"] - _ROUNDING_MB:
            ending = wire.OUT_OF_MEMORY
        elif len(printed) > most or code == -signal.SIGXFSZ:  # a JVM goes on in spite of it
            ending = wire.TOO_MUCH_OUTPUT
        elif stopped or usage.ru_utime + usage.ru_stime > cpu_seconds:
            ending = wire.OUT_OF_TIME
        else:
            ending = wire.KILLED if code == -signal.SIGKILL else wire.ENDED
        return _reply(ending, code, errors, printed)

    def _ask_resident(self, command: list[str], seconds: float) -> bytes:
        """It compiles the job's folder for each line read, and ends its errors with NUL."""
        if self.resident is None:
            (inbox, orders), (news, outbox) = os.pipe(), os.pipe()
            streams = [inbox, outbox, outbox]
            pid = os.fork() or self._become(wire.RESIDENT, command, streams, 0)
            os.close(inbox)
            os.close(outbox)
            self.resident = pid, orders, news
        pid, orders, news = self.resident
        self._begin(pid, time.clock_gettime(~pid << 3 | 2) + seconds)  # that process's CPU clock
        os.write(orders, b"\n")
        said = b""
        while not said.endswith(b"\0") and (part := os.read(news, 1 << 16)):
            said += part
        stopped = self._was_stopped()
        if said.endswith(b"\0") and not stopped:
            return _reply(wire.ENDED, 0, said[:-1], b"")
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        os.close(orders)
        os.close(news)
        self.resident = None
        ending = wire.KILLED if code == -signal.SIGKILL else wire.ENDED
        return _reply(wire.OUT_OF_TIME if stopped else ending, code, said, b"")

    def _become(self, how: int, command: list[str], streams: list[int], cpu: float) -> NoReturn:
        try:
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            os.closerange(3, 1024)
            for number in signal.SIGPIPE, signal.SIGXFSZ:
                signal.signal(number, signal.SIG_DFL)
            if how == wire.PROGRAM:
                lower_limit(resource.RLIMIT_FSIZE, self.settings["printed_bytes"] + 1)
                install(no_way_out())
            elif how == wire.TOOL:  # its passes are processes that nobody watches
                lower_limit(resource.RLIMIT_CPU, int(cpu) + 2)
                lower_limit(resource.RLIMIT_DATA, self.settings["resident_mb"] << 20)
            place = {"HOME": _JOB, "TMPDIR": _JOB, "KEPT": _KEPT, "LC_ALL": "C.UTF-8"}
            variables = {**os.environ, **place, **self.settings.get("variables", {})}
            os.execvpe(command[0], command, variables)
        except BaseException as error:
            os.write(2, f"{command[0]}: {error}".encode(errors="replace"))
        os._exit(127)

    def _has_leftovers(self) -> bool:
        return self.resident is None and super()._has_leftovers()


def _reply(ending: int, code: int, errors: bytes, printed: bytes) -> bytes:
    """A command leaves what it made in the file `result`."""
    result = b""
    if ending == wire.ENDED:
        try:
            file = os.open(f"{_JOB}/result", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                result = os.pread(file, os.fstat(file).st_size, 0)
            finally:
                os.close(file)
        except OSError:
            pass
    if len(errors) > 2 * _ERROR_BYTES:
        errors = errors[:_ERROR_BYTES] + errors[-_ERROR_BYTES:]
    report = wire.EXIT.pack(code, len(errors)) + errors + result
    return wire.REPLY.pack(ending, len(report), len(printed)) + report + printed


def main(code: dict[str, Any], settings: dict[str, Any]) -> None:
    server = CommandServer(settings)
    adopt_orphans()
    try:
        _, has_scratch = confine(settings)
    except OSError as error:
        sys.exit(f"cannot confine programs: {error}")
    if not has_scratch:
        sys.exit("a toolchain needs a scratch folder, and so a container or user namespaces")
    if settings["compiles"]:
        os.makedirs(_KEPT, exist_ok=True)
    else:
        server.scratch = Scratch(_JOB)
    server.serve_until_closed()
