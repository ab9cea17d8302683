"""A sandbox for each core of this machine, with no Ray."""

import atexit
import itertools
import logging
import os
import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Self, TypeVar

from deskcheck.sandbox.launch import Sandbox, open_sandbox
from deskcheck.sandbox.protocol import Environment, Execute, Limits, Outcome, Request, SandboxKind

T = TypeVar("T")
R = TypeVar("R")
_Order = tuple[Sequence[Request], Future[list[Outcome]]]

_MAX_SANDBOXES = 8  # beyond this the threads wait on each other, not on the sandboxes
_ORDERS_IN_A_BATCH = 16
_ITEMS_IN_A_TASK = 4


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class SandboxPool:
    """Many threads each execute a little, and what they ask for at once travels as one batch.

    A sandbox starts when all the others are busy. `with` starts them all, in the background.
    """

    def __init__(self, kind: SandboxKind, limits: Limits, environment: str = "") -> None:
        self._environment = environment
        self._kind, self._limits, self._owner = kind, limits, os.getpid()
        self._size = min(cores(), _MAX_SANDBOXES)
        self._width = (self._size + 1) * _ORDERS_IN_A_BATCH
        self._workers = ThreadPoolExecutor(self._width, thread_name_prefix="work")
        self._couriers = ThreadPoolExecutor(self._size, thread_name_prefix="sandbox")
        self._orders: queue.SimpleQueue[_Order] = queue.SimpleQueue()
        self._opening: list[Future[None]] = []
        self._opened: list[Sandbox] = []
        self._idle: list[Sandbox] = []

    def __enter__(self) -> Self:
        self._opening = [
            self._couriers.submit(lambda: self._idle.append(self._open()))
            for _ in range(self._size)
        ]
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.shutdown(wait=False, cancel_futures=True)
        for opening in self._opening:
            opening.exception()
        with ThreadPoolExecutor() as closing:
            list(closing.map(Sandbox.close, self._opened))
        self._workers.shutdown()  # those under way now fail on a closed sandbox
        self._couriers.shutdown()

    def close(self) -> None:
        """A forked child that closed its parent's sandboxes would end them under it."""
        for sandbox in self._opened if os.getpid() == self._owner else ():
            sandbox.close()

    def environment(self) -> Environment:
        """Inside `with`."""
        self._opening[0].result()
        return self._opened[0].environment

    def map(self, work: Callable[[T, Execute], R], items: Iterable[T], /) -> Iterator[R]:
        def task(some: list[T]) -> list[R]:
            return [work(item, self.execute) for item in some]

        remaining = iter(items)
        window: deque[Future[list[R]]] = deque()
        while True:
            # Wide, so that one answer which runs to its time limit does not idle the other cores.
            while len(window) < 16 * self._width and (
                some := list(itertools.islice(remaining, _ITEMS_IN_A_TASK))
            ):
                window.append(self._workers.submit(task, some))
            if not window:
                return
            yield from window.popleft().result()

    def execute(self, requests: Sequence[Request]) -> list[Outcome]:
        outcomes: Future[list[Outcome]] = Future()
        self._orders.put((requests, outcomes))
        self._couriers.submit(self._deliver)
        return outcomes.result()

    def _open(self) -> Sandbox:
        self._opened.append(sandbox := open_sandbox(self._kind, self._limits, self._environment))
        if sandbox.fallback_reason and sandbox is self._opened[0]:
            said = "%s; programs run in the confined local sandbox instead"
            logging.getLogger("deskcheck").warning(said, sandbox.fallback_reason)
        return sandbox

    def _deliver(self) -> None:
        orders: list[_Order] = []
        with suppress(queue.Empty):
            while len(orders) < _ORDERS_IN_A_BATCH:
                orders.append(self._orders.get_nowait())
        if not orders:
            return  # an earlier courier took this one's order along
        try:
            done = iter(self._run([request for requests, _ in orders for request in requests]))
        except Exception as error:
            for _, outcomes in orders:
                outcomes.set_exception(error)
        else:
            for requests, outcomes in orders:
                outcomes.set_result(list(itertools.islice(done, len(requests))))

    def _run(self, batch: list[Request]) -> list[Outcome]:
        try:
            idle = self._idle.pop()
        except IndexError:
            idle = None  # opened below, so that a failure to open is not chained to this error
        sandbox = idle or self._open()
        try:
            return sandbox.execute(batch)
        finally:
            self._idle.append(sandbox)


_shared: dict[tuple[int, SandboxKind, Limits], SandboxPool] = {}


def shared_pool(kind: SandboxKind, limits: Limits) -> SandboxPool:
    """Kept until the process ends. A forked child has its own, or the two would mix replies."""
    if (key := (os.getpid(), kind, limits)) not in _shared:
        atexit.register(_shared.setdefault(key, SandboxPool(kind, limits)).close)
    return _shared[key]
