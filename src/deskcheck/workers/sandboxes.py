"""A pool of Ray actors, each with a warm sandbox, that does the CPU work of a sweep."""

import itertools
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any, Generic, NamedTuple, Self, TypeVar

import ray
from ray.exceptions import RayError, RayTaskError

from deskcheck.lab import Environment
from deskcheck.sandbox.launch import Sandbox, open_sandbox
from deskcheck.sandbox.protocol import Execute, Limits, Outcome, Request, SandboxError, SandboxKind
from deskcheck.workers import cluster

T = TypeVar("T")
R = TypeVar("R")

_BATCH_SECONDS = 0.25  # long enough to hide the cost of a call, short enough to share the pool
_LARGEST_BATCH = 256
_LARGEST_POOL = 16  # unless the cluster says how many it has room for
_RESOURCE = "sandbox"  # the Ray resource by which nodes offer to run sandboxes
_SHUNNED_SECONDS = 30  # after a worker fails


class _Worker:
    def __init__(self, kind: SandboxKind, limits: Limits) -> None:
        self._open = partial(open_sandbox, kind, limits)
        # Opened in a call, where an error reaches the caller whole.
        self._sandbox: Sandbox | None = None

    def _opened(self) -> Sandbox:
        self._sandbox = self._sandbox or self._open()
        return self._sandbox

    def describe(self) -> Environment:
        with _naming_the_node():
            box = self._opened()
        return Environment(box.kind, box.python, tuple(box.packages), box.fallback_reason)

    def run(
        self, work: Callable[[T, Execute], R], items: list[T], agreed: Environment
    ) -> tuple[list[R], float]:
        mine = self.describe()  # a lost worker starts again elsewhere, perhaps on a new node
        with _naming_the_node():
            _check_alike(mine, agreed)
            execute, started = self._opened().execute, time.monotonic()
            return [work(item, execute) for item in items], time.monotonic() - started


class _Batch(NamedTuple, Generic[T, R]):
    items: list[T]
    tried: tuple[int, ...]  # the workers, of which the last has it now
    future: Future[tuple[list[R], float]]


# A sandbox reserves no CPU, so that it can never keep an engine from being placed.
_Actor = ray.remote(num_cpus=0, max_restarts=20, max_task_retries=3)(_Worker)


class SandboxPool:
    """Thread-safe. A lost worker is replaced, and another takes the work of one that fails."""

    def __init__(self, kind: SandboxKind, limits: Limits, log: Callable[[str], None]) -> None:
        self._log = log
        self._logged: set[str] = set()
        offered = cluster.resource(_RESOURCE)
        size = int(offered or min(cluster.resource("CPU"), _LARGEST_POOL)) or 1
        # A sliver of the resource, so that sweeps side by side share the nodes that offer it.
        resources = {_RESOURCE: 0.001} if offered else {}
        options = {"scheduling_strategy": "SPREAD", "resources": resources}
        self._actors: list[Any] = [
            _Actor.options(**options).remote(kind, limits) for _ in range(size)
        ]
        self._load = [0] * size
        self._shunned_until = [0.0] * size
        self._lock = threading.Lock()
        self._described: list[Future[Environment]] = [
            actor.describe.remote().future() for actor in self._actors
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for actor in self._actors:
            ray.kill(actor)  # a sandbox ends when its owner's end of the pipe closes

    def environment(self) -> Environment:
        first, *others = [_result(described) for described in self._described]
        for other in others:
            _check_alike(other, first)
        return first

    def map(self, work: Callable[[T, Execute], R], items: Iterable[T], /) -> Iterator[R]:
        """A `Map`. Batches grow until they take a quarter of a second."""
        remaining = iter(items)
        window: deque[_Batch[T, R]] = deque()
        size = 1
        while True:
            while len(window) < 3 * len(self._actors) and (
                batch := list(itertools.islice(remaining, size))
            ):
                window.append(self._submit(work, batch))
            if not window:
                return
            results, seconds = self._collect(work, window.popleft())
            fitting = int(_BATCH_SECONDS * len(results) / max(seconds, 1e-6))
            size = max(1, min(fitting, 2 * size, _LARGEST_BATCH))
            yield from results

    def execute(self, requests: Sequence[Request]) -> list[Outcome]:
        """An `Execute`, for the driver's own few executions."""
        return next(self.map(_executed, [requests]))

    def _collect(
        self, work: Callable[[T, Execute], R], batch: _Batch[T, R]
    ) -> tuple[list[R], float]:
        while True:
            try:
                return _result(batch.future)
            except SandboxError as error:
                self._shunned_until[batch.tried[-1]] = time.monotonic() + _SHUNNED_SECONDS
                if len(batch.tried) == len(self._actors):
                    raise
                if (cause := str(error)) not in self._logged:
                    self._logged.add(cause)
                    self._log(f"a sandbox failed, and its work goes to another: {cause}")
                batch = self._submit(work, batch.items, batch.tried)

    def _submit(
        self, work: Callable[[T, Execute], R], items: list[T], tried: tuple[int, ...] = ()
    ) -> _Batch[T, R]:
        agreed, now = _result(self._described[0]), time.monotonic()
        with self._lock:
            # A broken worker fails at once, so by load alone it would draw all the work.
            index = min(
                range(len(self._actors)),
                key=lambda i: (i in tried, self._shunned_until[i] > now, self._load[i]),
            )
            self._load[index] += 1

        def unload(_: object) -> None:
            with self._lock:
                self._load[index] -= 1

        future = self._actors[index].run.remote(work, items, agreed).future()
        future.add_done_callback(unload)
        return _Batch(items, (*tried, index), future)


def _executed(requests: Sequence[Request], execute: Execute) -> list[Outcome]:
    return execute(requests)


def _check_alike(one: Environment, other: Environment) -> None:
    if one.fingerprint != other.fingerprint:
        raise SandboxError(
            "the cluster's sandboxes differ in their Python or its packages, so they "
            "could disagree on the truth; give every node the same sandbox image"
        )


@contextmanager
def _naming_the_node() -> Iterator[None]:
    try:
        yield
    except SandboxError as error:
        raise SandboxError(f"on {socket.gethostname()}: {error}") from None


def _result(future: Future[R]) -> R:
    try:
        return future.result()
    except RayTaskError as error:
        if isinstance(error.cause, SandboxError):
            raise SandboxError(str(error.cause)) from None
        raise
    except RayError as error:
        raise SandboxError(f"a sandbox worker was lost again and again: {error}") from error
