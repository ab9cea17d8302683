"""The means that the science is handed: to execute code, to share out work, to ask a model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from deskcheck.records import Message, Response
from deskcheck.sandbox.protocol import Execute

T = TypeVar("T")
R = TypeVar("R")

TRUTH_VERSION = 2
"""Raise it when the sandbox or `truth.py` settles a call otherwise: plans are then built anew."""

Ask = Callable[[str, Sequence[Sequence[Message]]], list[Response]]
"""One response for each conversation, from the sweep's model of that name, kept in the store."""


class Map(Protocol):
    def __call__(self, work: Callable[[T, Execute], R], items: Iterable[T], /) -> Iterator[R]:
        """`work(item, execute)` for each item, in order, perhaps in other processes.

        `work`, the items and the results must pickle: use `partial` over a module's function.
        """


def no_models(model: str, conversations: Sequence[Sequence[Message]]) -> list[Response]:
    raise LookupError(f'the model "{model}" cannot be asked from here')


@dataclass(frozen=True)
class Lab:
    seed: int
    map: Map
    ask: Ask = no_models
    limit: int | None = None  # data sets are already cut to it; for studies that make programs


@dataclass(frozen=True)
class Environment:
    """The sandbox in which the truth is found."""

    kind: str
    python: str
    packages: tuple[str, ...] = ()  # module names, and each `distribution==version`
    fallback_reason: str | None = None

    @property
    def fingerprint(self) -> tuple[int, str, tuple[str, ...]]:
        """What of it can change an outcome."""
        return TRUTH_VERSION, ".".join(self.python.split(".")[:2]), self.packages


def serial(execute: Execute) -> Map:
    """A `Map` that works in this process, on one sandbox."""

    def map_serially(work: Callable[[T, Execute], R], items: Iterable[T], /) -> Iterator[R]:
        return (work(item, execute) for item in items)

    return map_serially
