"""A process with a sandbox for each core of this machine, with no Ray.

`pool.py` has threads, which do for work that mostly waits for a sandbox. Making inputs and rewrites
is mostly our own Python, which only processes run side by side.
"""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Self, TypeVar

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

T = TypeVar("T")
R = TypeVar("R")

_WINDOW = 8  # batches for each process that one `map` may have under way

_opened: list[Sandbox] = []  # in a worker, its own


class SandboxProcesses:
    """A process starts when all the others are busy. Each first calls `prepare`, which must pickle.

    They end with the `with` block or with their owner, however that ends.
    """

    def __init__(
        self, kind: SandboxKind, limits: Limits, size: int, prepare: Callable[[], None]
    ) -> None:
        self._kind, self._limits, self._size = kind, limits, size
        context = multiprocessing.get_context("spawn")  # Arrow's and DuckDB's threads forbid a fork
        self._watched, self._lifeline = context.Pipe(duplex=False)
        self._pool = ProcessPoolExecutor(size, context, _start, (self._watched, prepare))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lifeline.close()
        self._pool.shutdown()
        self._watched.close()

    def environment(self) -> Environment:
        [found] = self.map(_environment, [None])
        return found

    def execute(self, requests: Sequence[Request]) -> list[Outcome]:
        [outcomes] = self.map(executed, [requests])
        return outcomes

    def map(self, work: Callable[[T, Execute], R], items: Iterable[T], /) -> Iterator[R]:
        """A `Map`."""

        def submit(some: list[T]) -> Future[tuple[list[R], float]]:
            return self._pool.submit(_run, self._kind, self._limits, work, some)

        try:
            yield from in_batches(submit, items, _WINDOW * self._size)
        except BrokenProcessPool:
            raise SandboxError(
                "a worker process was killed, perhaps for want of memory; try fewer workers"
            ) from None


def _start(lifeline: Connection, prepare: Callable[[], None]) -> None:
    def end_with_the_owner() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        try:
            for sandbox in _opened:
                sandbox.close()
        finally:
            os._exit(0)

    # Ctrl-C reaches every process, and the pool ends the rest once one has gone. Either would
    # leave a sandbox unclosed.
    for number in signal.SIGINT, signal.SIGHUP:
        signal.signal(number, lambda *_: None)
    threading.Thread(target=end_with_the_owner, daemon=True).start()
    prepare()


def _run(
    kind: SandboxKind, limits: Limits, work: Callable[[T, Execute], R], items: list[T]
) -> tuple[list[R], float]:
    if not _opened:  # opened in a call, where an error reaches the caller whole
        _opened.append(open_sandbox(kind, limits))
    started = time.monotonic()
    return [work(item, _opened[0].execute) for item in items], time.monotonic() - started


def _environment(item: None, execute: Execute) -> Environment:
    return _opened[0].environment
