"""A pool of Ray actors, each with a warm sandbox, that does the CPU work of a sweep."""

import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, TypeVar

import ray
from ray.exceptions import RayError, RayTaskError

from deskcheck.registry import FILES, PluginFile, adopt
from deskcheck.sandbox.batching import executed, in_batches
from deskcheck.sandbox.launch import Sandbox, open_sandbox
from deskcheck.sandbox.protocol import (
    Environment,
    Execute,
    Limits,
    Outcome,
    Request,
    SandboxError,
    SandboxKind,
)
from deskcheck.workers import cluster

T = TypeVar("T")
R = TypeVar("R")

_LARGEST_POOL = 16  # unless the cluster says how many it has room for
_RESOURCE = "sandbox"  # the Ray resource by which nodes offer to run sandboxes
_SHUNNED_SECONDS = 30  # after a worker fails
_WINDOW = 6  # batches for each worker that one `map` may have under way
_SLOW_SECONDS = 2.0
_SPARES = 2  # more workers, started only if slow programs hold all the others


class _Worker:
    def __init__(self, kind: SandboxKind, limits: Limits, plugins: dict[str, PluginFile]) -> None:
        adopt(plugins)
        self._open = partial(open_sandbox, kind, limits)
        # Opened in a call, where an error reaches the caller whole.
        self._sandbox: Sandbox | None = None

    def _opened(self) -> Sandbox:
        self._sandbox = self._sandbox or self._open()
        return self._sandbox

    def describe(self) -> Environment:
        with _naming_the_node():
            return self._opened().environment

    def run(
        self, work: Callable[[T, Execute], R], items: list[T], agreed: Environment
    ) -> tuple[list[R], float]:
        mine = self.describe()  # a lost worker starts again elsewhere, perhaps on a new node
        with _naming_the_node():
            _check_alike(mine, agreed)
            execute, started = self._opened().execute, time.monotonic()
            return [work(item, execute) for item in items], time.monotonic() - started


@dataclass(eq=False)
class _Batch:
    work: Callable[[Any, Execute], Any]
    items: list[Any]
    owner: object  # the call of `map` that it is part of
    priority: float
    future: Future[tuple[list[Any], float]] = field(default_factory=Future)
    tries: int = 0


# A sandbox reserves no CPU, so that it can never keep an engine from being placed.
_Actor = ray.remote(num_cpus=0, max_restarts=20, max_task_retries=3)(_Worker)


class SandboxActors:
    """Thread-safe. A lost worker is replaced, and another takes the work of one that fails.

    A worker is handed one batch at a time, so that nothing is queued behind a slow program.
    """

    def __init__(self, kind: SandboxKind, limits: Limits, log: Callable[[str], None]) -> None:
        self._log = log
        self._logged: set[str] = set()
        offered = cluster.resource(_RESOURCE)
        self._size = int(offered or min(cluster.resource("CPU"), _LARGEST_POOL)) or 1
        # A sliver of the resource, so that sweeps side by side share the nodes that offer it.
        resources = {_RESOURCE: 0.001} if offered else {}
        options = {"scheduling_strategy": "SPREAD", "resources": resources}
        self._hire = partial(_Actor.options(**options).remote, kind, limits, dict(FILES))
        self._actors: dict[int, Any] = {index: self._hire() for index in range(self._size)}
        self._described: list[Future[Environment]] = [
            actor.describe.remote().future() for actor in self._actors.values()
        ]
        self._changed = threading.Condition()
        self._waiting: list[_Batch] = []
        self._running: dict[int, tuple[_Batch, float]] = {}  # by worker, with when it began
        self._shunned_until: dict[int, float] = {}
        self._closed = False
        for index in range(self._size + (0 if offered else _SPARES)):
            threading.Thread(target=self._serve, args=(index,), daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for actor in list(self._actors.values()):
            ray.kill(actor)  # a sandbox ends when its owner's end of the pipe closes

    def environment(self) -> Environment:
        first, *others = [_result(described) for described in self._described]
        for other in others:
            _check_alike(other, first)
        return first

    def map(
        self, work: Callable[[T, Execute], R], items: Iterable[T], /, priority: float = 0
    ) -> Iterator[R]:
        """A `Map`. Lower priorities go first."""
        owner = object()

        def submit(some: list[T]) -> Future[tuple[list[R], float]]:
            batch = _Batch(work, some, owner, priority)
            with self._changed:
                self._waiting.append(batch)
                self._changed.notify_all()
            return batch.future

        try:
            yield from in_batches(submit, items, _WINDOW * self._size)
        finally:
            with self._changed:
                self._waiting = [batch for batch in self._waiting if batch.owner is not owner]

    def execute(self, requests: Sequence[Request]) -> list[Outcome]:
        """An `Execute`, for the driver's own few executions."""
        [outcomes] = self.map(executed, [requests])
        return outcomes

    def _serve(self, index: int) -> None:
        while batch := self._take(index):
            try:
                if index not in self._actors:
                    self._actors[index] = self._hire()
                agreed = _result(self._described[0])
                call = self._actors[index].run.remote(batch.work, batch.items, agreed)
                batch.future.set_result(_result(call.future()))
            except SandboxError as error:
                self._failed(index, batch, error)
            except BaseException as error:
                batch.future.set_exception(error)

    def _take(self, index: int) -> _Batch | None:
        """Work whose owner is not held up by a slow program goes first."""
        with self._changed:
            self._running.pop(index, None)
            while not self._closed:
                now = time.monotonic()
                slow = {
                    i: b for i, (b, began) in self._running.items() if now - began > _SLOW_SECONDS
                }
                held_up = {id(batch.owner) for batch in slow.values()}
                choices = [b for b in self._waiting if id(b.owner) not in held_up]
                if index < self._size:
                    choices = choices or self._waiting
                elif not slow.keys() >= set(range(index)):  # a spare stands in for stalled workers
                    choices = []
                if choices and self._shunned_until.get(index, 0) <= now:
                    self._waiting.remove(batch := min(choices, key=lambda batch: batch.priority))
                    self._running[index] = batch, now
                    return batch
                self._changed.wait(_SLOW_SECONDS / 4 if self._waiting else None)
        return None

    def _failed(self, index: int, batch: _Batch, error: SandboxError) -> None:
        """A broken worker fails at once, so it would draw all the work unless it were shunned."""
        with self._changed:
            now, batch.tries = time.monotonic(), batch.tries + 1
            self._shunned_until[index] = now + _SHUNNED_SECONDS
            sound = [i for i in range(self._size) if self._shunned_until.get(i, 0) <= now]
            self._changed.notify_all()
            if not sound:
                self._shunned_until.clear()
            if batch.tries >= self._size or self._closed:
                batch.future.set_exception(error)
                return
            self._waiting.insert(0, batch)
        if (cause := str(error)) not in self._logged:
            self._logged.add(cause)
            self._log(f"a sandbox failed, and its work goes to another: {cause}")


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
