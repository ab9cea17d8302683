"""A sandbox for each core of this machine, for the commands that start no Ray."""

import itertools
import os
import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Self, TypeVar

from deskcheck.lab import Environment
from deskcheck.sandbox.launch import Sandbox, open_sandbox
from deskcheck.sandbox.protocol import Execute, Limits, Outcome, Request, SandboxKind

T = TypeVar("T")
R = TypeVar("R")
_Order = tuple[Sequence[Request], Future[list[Outcome]]]

_MAX_SANDBOXES = 8  # beyond this the threads wait on each other, not on the sandboxes
_ORDERS_IN_A_BATCH = 16
_ITEMS_IN_A_TASK = 4


class LocalPool:
    """Many threads each execute a little, and what they ask for at once travels as one batch.

    The sandboxes start in the background, and the first use waits for them.
    """

    def __init__(self, kind: SandboxKind, limits: Limits) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        size = min(cores or 1, _MAX_SANDBOXES)
        self._width = (size + 1) * _ORDERS_IN_A_BATCH
        self._workers = ThreadPoolExecutor(self._width, thread_name_prefix="work")
        self._couriers = ThreadPoolExecutor(size, thread_name_prefix="sandbox")
        self._opening = [self._couriers.submit(open_sandbox, kind, limits) for _ in range(size)]
        self._orders: queue.SimpleQueue[_Order] = queue.SimpleQueue()
        self._idle: queue.SimpleQueue[Future[Sandbox]] = queue.SimpleQueue()
        for opening in self._opening:
            self._idle.put(opening)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.shutdown(wait=False, cancel_futures=True)
        started = [one.result() for one in self._opening if not one.exception()]
        with ThreadPoolExecutor() as closing:
            list(closing.map(Sandbox.close, started))
        self._workers.shutdown()  # those under way now fail on a closed sandbox
        self._couriers.shutdown()

    def environment(self) -> Environment:
        box = self._opening[0].result()
        return Environment(box.kind, box.python, tuple(box.packages), box.fallback_reason)

    def map(self, work: Callable[[T, Execute], R], items: Iterable[T], /) -> Iterator[R]:
        def task(some: list[T]) -> list[R]:
            return [work(item, self._execute) for item in some]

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

    def _execute(self, requests: Sequence[Request]) -> list[Outcome]:
        outcomes: Future[list[Outcome]] = Future()
        self._orders.put((requests, outcomes))
        self._couriers.submit(self._deliver)
        return outcomes.result()

    def _deliver(self) -> None:
        orders: list[_Order] = []
        with suppress(queue.Empty):
            while len(orders) < _ORDERS_IN_A_BATCH:
                orders.append(self._orders.get_nowait())
        if not orders:
            return  # an earlier courier took this one's order along
        sandbox = self._idle.get()
        try:
            batch = [request for requests, _ in orders for request in requests]
            done = iter(sandbox.result().execute(batch))
        except Exception as error:
            for _, outcomes in orders:
                outcomes.set_exception(error)
        else:
            for requests, outcomes in orders:
                outcomes.set_result(list(itertools.islice(done, len(requests))))
        finally:
            self._idle.put(sandbox)
