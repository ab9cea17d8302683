"""How a `Map` shares its items out among workers, whether they are processes or Ray's actors."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import TypeVar

from deskcheck.sandbox.protocol import Execute, Outcome, Request

T = TypeVar("T")
R = TypeVar("R")

_BATCH_SECONDS = 0.25  # long enough to hide the cost of a call, short enough to share the work
_LARGEST_BATCH = 256


def in_batches(
    submit: Callable[[list[T]], Future[tuple[list[R], float]]], items: Iterable[T], most: int
) -> Iterator[R]:
    """The results in order, with `most` batches under way. They grow to take `_BATCH_SECONDS`.

    The future of a batch gives its results, and the seconds that they took.
    """
    remaining, size = iter(items), 1
    window: deque[Future[tuple[list[R], float]]] = deque()
    while True:
        while len(window) < most and (some := list(itertools.islice(remaining, size))):
            window.append(submit(some))
        if not window:
            return
        results, seconds = window.popleft().result()
        fitting = int(_BATCH_SECONDS * len(results) / max(seconds, 1e-6))
        size = max(1, min(fitting, 2 * size, _LARGEST_BATCH))
        yield from results


def executed(requests: Sequence[Request], execute: Execute) -> list[Outcome]:
    """The work by which a `Map` serves as an `Execute`."""
    return execute(requests)
