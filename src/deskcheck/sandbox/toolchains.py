"""Compiles and runs another language's programs, each in a sandbox that does nothing else."""

import hashlib
import platform
import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

from deskcheck.sandbox import transport
from deskcheck.sandbox.builds import BuildCache
from deskcheck.sandbox.connection import RunnerClient
from deskcheck.sandbox.places import place_for
from deskcheck.sandbox.protocol import (
    FORBIDDEN,
    NOT_COMPILED,
    VERSION,
    Limits,
    Outcome,
    Request,
    SandboxError,
    SandboxKind,
    Toolchain,
)
from deskcheck.sandbox.replies import ENDINGS
from deskcheck.sandbox.runner import wire
from deskcheck.sandbox.transport import Lost, Transport

_ATTEMPTS = 3
_RUNTIME_MB = 256  # for a virtual machine or a sanitizer, beside the program's own memory
_START_SECONDS = 0.5
_PROGRAM_BYTES = 32 << 20
_COMPILERS_FILE_BYTES = 256 << 20  # a precompiled header is half of that


@dataclass(frozen=True)
class _Ended:
    limit: str | None
    status: int  # negative for a signal
    errors: str
    result: bytes
    printed: bytes


class _Runner:
    """Started when it is first needed, and again whenever it is lost."""

    def __init__(self, start: Callable[[Limits], Transport], limits: Limits, **settings: object):
        self._start, self._limits, self._settings = start, limits, settings
        self._client: RunnerClient | None = None
        self.image = ""  # the id of its container's, once it has started

    def run(self, job: tuple[object, ...], cpu_seconds: float) -> _Ended:
        body, kills, losses = transport.pack(job), 0, 0
        while True:
            try:
                if self._client is None:
                    link = self._start(self._limits)
                    link.settings.update(self._settings, roles=transport.COMMAND_ROLES)
                    self._client = RunnerClient(link, self._limits)
                    self.image = str(link.settings.get("image"))
                reply = self._client.command(body, cpu_seconds)
            except BaseException as error:
                self.close()  # or the next job would get this one's reply
                losses += 1
                if not isinstance(error, Lost) or losses > _ATTEMPTS:
                    raise
                continue
            kills += 1  # one kill can come from outside, and is no fault of the program's
            if reply.ending != wire.KILLED or kills == _ATTEMPTS:
                status, size = wire.EXIT.unpack_from(reply.report)
                rest = reply.report[wire.EXIT.size :]
                errors = rest[:size].decode(errors="replace")
                return _Ended(ENDINGS.get(reply.ending), status, errors, rest[size:], reply.printed)

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.transport.close()


class ToolchainSandbox:
    def __init__(
        self, kind: SandboxKind, limits: Limits, toolchain: Toolchain, environment: str
    ) -> None:
        """Raises SandboxError, with the cure, if the toolchain is not there."""
        self._toolchain, self._limits = toolchain, limits
        self.kind, start = place_for(kind, toolchain, environment)
        self._files = {name: text.encode() for name, text in toolchain.files}
        self._runner = _Runner(
            start,
            replace(limits, output_bytes=max(limits.output_bytes, _PROGRAM_BYTES)),
            compiles=False,
            printed_bytes=limits.output_bytes,
            resident_mb=limits.memory_mb + _RUNTIME_MB,
        )
        self._compiler = _Runner(
            start,
            Limits(output_bytes=_COMPILERS_FILE_BYTES, memory_mb=limits.compile_memory_mb),
            compiles=True,
            printed_bytes=limits.output_bytes,
            resident_mb=limits.compile_memory_mb + _RUNTIME_MB,
        )
        self._cache = BuildCache()
        self._built = lru_cache(maxsize=32)(self._build)
        self._lock = threading.Lock()
        self._closed = False
        asked = self._do(self._runner, wire.TOOL, toolchain.version, {}, limits.compile_seconds)
        self.version = " ".join(asked.printed.decode(errors="replace").split())
        if asked.status or asked.limit:
            self.close()
            cause = asked.limit or transport.last_words(asked.errors.encode())
            raise SandboxError(
                f"the {toolchain.name} toolchain does not work in the {self.kind} sandbox ({cause})"
            )

    def execute(self, request: Request) -> Outcome:
        if request.entry_point == VERSION:
            return Outcome(value=self.version, message=self.kind)
        files = self._built(request.code)
        if isinstance(files, Outcome):
            return files
        seconds = min(request.cpu_seconds or float("inf"), self._limits.cpu_seconds)
        ended = self._do(
            self._runner,
            wire.PROGRAM,
            self._toolchain.run,
            files,
            seconds + _START_SECONDS,
            request.input.encode(errors="surrogateescape"),
            request.interpreter,
        )
        if ended.limit:
            return Outcome(excluded=ended.limit)
        if max(len(ended.result), len(ended.printed)) > self._limits.output_bytes:
            return Outcome(excluded=ENDINGS[wire.TOO_MUCH_OUTPUT])
        if ended.status == -signal.SIGSYS:
            return Outcome(excluded=FORBIDDEN, message="a process, a signal or the network")
        result, printed = (
            data.decode(errors="surrogateescape") for data in (ended.result, ended.printed)
        )
        return Outcome(value=result, stdout=printed, message=ended.errors, status=ended.status)

    def close(self) -> None:
        self._closed = True
        with self._lock:
            self._runner.close()
            self._compiler.close()

    def _build(self, source: str) -> dict[str, bytes] | Outcome:
        """The files that `run` needs, or why there are none."""
        toolchain = self._toolchain
        files = {**self._files, toolchain.source: source.encode(errors="replace")}
        if not toolchain.compile:
            return files
        place = self.kind, self._runner.image, platform.machine(), platform.libc_ver()
        key = hashlib.sha256(repr((place, self.version, toolchain.compile, files)).encode())
        if (program := self._cache.get(key.hexdigest())) is None:
            how = wire.RESIDENT if toolchain.resident else wire.TOOL
            seconds = self._limits.compile_seconds
            ended = self._do(self._compiler, how, toolchain.compile, files, seconds)
            if ended.limit:
                return Outcome(excluded=f"compile {ended.limit}", phase="load")
            if ended.status or not ended.result:
                return Outcome(excluded=NOT_COMPILED, message=ended.errors, phase="load")
            if len(ended.result) > _PROGRAM_BYTES:
                return Outcome(excluded="program size limit", phase="load")
            self._cache.put(key.hexdigest(), program := ended.result)
        return {"program": program}

    def _do(
        self,
        runner: _Runner,
        how: int,
        command: tuple[str, ...],
        files: dict[str, bytes],
        cpu_seconds: float,
        stdin: bytes = b"",
        repeat: int = 0,
    ) -> _Ended:
        memory_mb = (
            self._limits.memory_mb if how == wire.PROGRAM else self._limits.compile_memory_mb
        )
        words = [word.replace("$MEMORY_MB", str(memory_mb)) for word in command]
        words = [word.replace("$REPEAT", str(repeat)) for word in words]
        with self._lock:
            if self._closed:
                raise SandboxError("the sandbox is closed")
            try:
                return runner.run((how, words, files, stdin), cpu_seconds)
            except Lost as lost:
                name = self._toolchain.name
                raise SandboxError(f"the {self.kind} sandbox for {name} fails: {lost}") from lost
