"""Opens a sandbox: a warm runner that is started afresh whenever it is lost."""

import re
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Self

from deskcheck.sandbox.apptainer import ApptainerTransport
from deskcheck.sandbox.connection import RunnerClient, destination
from deskcheck.sandbox.local import LocalTransport
from deskcheck.sandbox.protocol import (
    Environment,
    Limits,
    Outcome,
    Request,
    SandboxError,
    SandboxKind,
    Toolchain,
    module_name,
    sections,
)
from deskcheck.sandbox.replies import TIME_LIMIT, outcome_of, with_trace
from deskcheck.sandbox.runner import wire
from deskcheck.sandbox.toolchains import ToolchainSandbox
from deskcheck.sandbox.transport import Lost, Transport

_ATTEMPTS = 3
_DEFAULT_LIMITS = Limits()
_IMPORT = re.compile(r"^[ \t]*(?:from|import) +([a-zA-Z]\w*(?:\.[a-zA-Z]\w*)*)", re.MULTILINE)
_CURE = (
    "Install and start Docker (https://docs.docker.com/get-docker/), choose the apptainer "
    "sandbox, or use Linux with Landlock (5.13 or later) or with user namespaces allowed"
)


class Sandbox:
    """Runs one execution at a time, for any number of threads. Open several to use more cores."""

    def __init__(self, kind: SandboxKind, start: Callable[[], Transport], limits: Limits) -> None:
        self.kind = kind
        self.limits = limits
        self.fallback_reason: str | None = None
        self.asked: tuple[SandboxKind, str] = kind, ""  # perhaps `auto`; and its environment
        self._start = start
        self._named: dict[str, Sandbox] = {}  # for the environments that data sets name
        self._toolchains: dict[tuple[str, str], ToolchainSandbox] = {}
        self._imports: frozenset[str] = frozenset()  # loaded once, in a named environment
        self._loads_once = True
        self._lock = threading.Lock()
        self._closed = False
        self._connection: RunnerClient | None = None
        try:
            connection = self._connected()
        except Lost as lost:
            raise SandboxError(f"the {kind} sandbox did not start: {lost}") from lost
        self.python: str = connection.python
        self.packages: list[str] = connection.packages

    @property
    def environment(self) -> Environment:
        return Environment(self.kind, self.python, tuple(self.packages), self.fallback_reason)

    def execute(self, requests: Sequence[Request]) -> list[Outcome]:
        done = {
            index: self._with_toolchain(request.toolchain, request.environment).execute(request)
            for index, request in enumerate(requests)
            if request.toolchain
        }
        python = {index: one for index, one in enumerate(requests) if index not in done}
        for name in dict.fromkeys(request.environment for request in python.values()):
            theirs = {i: one for i, one in python.items() if one.environment == name}
            sandbox = self._ready_for(name, [*theirs.values()]) if name else self
            done.update(zip(theirs, sandbox._execute([*theirs.values()]), strict=True))
        return [done[index] for index in range(len(requests))]

    def _with_toolchain(self, toolchain: Toolchain, environment: str) -> ToolchainSandbox:
        with self._lock:
            if self._closed:
                raise SandboxError("the sandbox is closed")
            if (key := (toolchain.name, environment)) not in self._toolchains:
                opened = ToolchainSandbox(self.asked[0], self.limits, toolchain, environment)
                self._toolchains[key] = opened
            return self._toolchains[key]

    def _ready_for(self, name: str, requests: Sequence[Request]) -> "Sandbox":
        """That environment's sandbox. It starts again whenever a program has a new import."""
        with self._lock:
            if self._closed:
                raise SandboxError("the sandbox is closed")
            if name not in (*self._named, self.asked[1]):
                self._named[name] = open_sandbox(self.asked[0], self.limits, name)
        sandbox = self._named.get(name, self)
        wanted = sandbox._imports.union(*(_imported(one.code, one.setup) for one in requests))
        with sandbox._lock:
            if sandbox._loads_once and wanted != sandbox._imports:
                sandbox._imports = wanted
                sandbox._disconnect()
        return sandbox

    def _execute(self, requests: Sequence[Request]) -> list[Outcome]:
        outcomes = self._run([_untraced(request) for request in requests])
        again = {}
        for index, (request, outcome) in enumerate(zip(requests, outcomes, strict=True)):
            if request.watch == "trace" and outcome.excluded in (TIME_LIMIT, "step limit"):
                # Only its beginning is wanted, so the traced run need not last as long.
                again[index] = replace(request, max_steps=None, cpu_seconds=_brief(request))
            elif request.watch == "trace":
                again[index] = replace(request, max_steps=None)
            elif _watching_may_have_changed(request, outcome):
                again[index] = replace(request, watch="nothing")
        for index, second in zip(again, self._run(list(again.values())), strict=True):
            first = outcomes[index]
            if requests[index].watch == "trace":
                outcomes[index] = with_trace(first, second)
            else:
                outcomes[index] = replace(second, steps=first.steps, arcs=first.arcs)
        return outcomes

    def close(self) -> None:
        self._closed = True
        with self._lock:
            self._disconnect()
            for sandbox in self._named.values():
                sandbox.close()
            for other in self._toolchains.values():
                other.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run(self, requests: Sequence[Request]) -> list[Outcome]:
        done = {i: refusal for i, r in enumerate(requests) if (refusal := self._refusal(r))}
        kills = dict.fromkeys(range(len(requests)), 0)
        losses = 0
        while waiting := [index for index in range(len(requests)) if index not in done]:
            waiting.sort(key=lambda index: destination(requests[index]))
            with self._lock:
                try:
                    replies = self._connected().exchange(requests[index] for index in waiting)
                    for index, reply in zip(waiting, replies, strict=True):
                        losses = 0
                        # One kill can come from outside, and is no fault of the program's.
                        kills[index] += reply.ending == wire.KILLED
                        if reply.ending != wire.KILLED or kills[index] == _ATTEMPTS:
                            done[index] = outcome_of(requests[index], reply)
                        if self._closed:
                            raise SandboxError("the sandbox is closed")
                except Lost as lost:
                    self._disconnect()
                    losses += 1
                    if losses == _ATTEMPTS:  # an import may be what ends it
                        self._imports, self._loads_once = frozenset(), False
                    if losses > _ATTEMPTS:
                        message = (
                            f"the {self.kind} sandbox was lost {losses} times in a row: {lost}"
                        )
                        raise SandboxError(message) from lost
                except BaseException:
                    self._disconnect()  # or the next batch would get this one's replies
                    raise
        return [done[index] for index in range(len(requests))]

    def _refusal(self, request: Request) -> Outcome | None:
        if len(request.code.encode(errors="replace")) > self.limits.program_bytes:
            return Outcome(excluded="program size limit", phase="load")
        if len((request.setup + request.input).encode(errors="replace")) > self.limits.output_bytes:
            return Outcome(excluded="input size limit", phase="arguments")
        return None

    def _connected(self) -> RunnerClient:
        if self._closed:
            raise SandboxError("the sandbox is closed")
        if not self._connection:
            self._connection = RunnerClient(self._start(), self.limits, sorted(self._imports))
        return self._connection

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.transport.close()


def open_sandbox(
    kind: SandboxKind = "auto", limits: Limits = _DEFAULT_LIMITS, environment: str = ""
) -> Sandbox:
    """Raises SandboxError, with the cure, rather than run a program unconfined."""
    sandbox = _open_named(kind, limits, environment) if environment else _open(kind, limits)
    sandbox.asked = kind, environment
    return sandbox


def _open(kind: SandboxKind, limits: Limits) -> Sandbox:
    if kind == "apptainer":
        return Sandbox(kind, ApptainerTransport, limits)
    reason = None
    if kind != "local":
        try:
            return _container(limits)
        except SandboxError as error:
            if kind == "docker":
                raise
            reason = str(error)
    try:
        sandbox = Sandbox("local", LocalTransport, limits)
    except SandboxError as error:
        causes = f"{reason}, and {error}" if reason else error
        raise SandboxError(f"{causes}. {_CURE}.") from error
    sandbox.fallback_reason = reason
    return sandbox


def _open_named(kind: SandboxKind, limits: Limits, environment: str) -> Sandbox:
    key, _, name = environment.partition(":")
    if kind != "auto" and (key == "python") != (kind == "local"):
        other = "an `image`" if key == "python" else "a `python`"
        raise SandboxError(
            f"the data set's `{key}` ({name}) cannot be used in the {kind} sandbox; "
            f"choose another sandbox, or give the data set {other}"
        )
    if key == "python":
        return Sandbox("local", partial(LocalTransport, python=name), limits)
    if kind == "apptainer":
        return Sandbox(kind, partial(ApptainerTransport, image=name), limits)
    return _container(limits, name)


def _container(limits: Limits, image: str = "") -> Sandbox:
    from deskcheck.sandbox.container import ContainerTransport  # the SDK is slow to import

    return Sandbox("docker", partial(ContainerTransport, limits, image), limits)


@lru_cache(maxsize=256)
def _imported(code: str, setup: str) -> frozenset[str]:
    """Its third-party modules."""
    own = {module_name(path).partition(".")[0] for path, _, _ in sections(code)}
    own |= sys.stdlib_module_names
    names = _IMPORT.findall(f"{code}\n{setup}")
    return frozenset(name for name in names if name.partition(".")[0] not in own)


def _untraced(request: Request) -> Request:
    return replace(request, watch="nothing") if request.watch == "trace" else request


def _brief(request: Request) -> float:
    return min(request.cpu_seconds or 0.25, 0.25)


def _watching_may_have_changed(request: Request, outcome: Outcome) -> bool:
    """Watching costs time and a frame of the stack."""
    at_a_limit = outcome.excluded == TIME_LIMIT or outcome.raises == "RecursionError"
    return at_a_limit and request.watch == "arcs" and request.max_steps is None
