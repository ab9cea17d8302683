"""What counts as a boundary value, and the boundary values of each type."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from deskcheck.languages.drafts import (
    SIZED,
    Draft,
    Values,
    frozen,
    is_number,
    members,
    parts_of,
    rebuilt,
)

_HUGE = 10**6
_TINY = 1e-6
_INTEGERS = (0, 0, 1, 1, -1, -1, 10**6, 10**9, 2**31 - 1, 10**18, -(10**9))
_FLOATS = (0.0, -0.0, -1.0, 1e-9, 1e15, math.inf, -math.inf, math.nan)
_POWERS = (*(2**bits for bits in range(4, 11)), *(10**digits for digits in range(2, 6)))
_LARGE = [power - less for power in _POWERS for less in (1, 0)]  # where a number gains a digit

LESSER = frozenset({"next to least", "threshold", "large", "short", "padded"})
"""A lone whole number, or text under a strict contract, has few of the plain boundaries. These
make up its count."""


@dataclass(frozen=True)
class Boundaries:
    """The boundaries of inputs in one form."""

    usual: tuple[frozenset[str], ...]  # for each slot, traits that are its nature and no boundary
    lesser: dict[int, str]
    extremes: Values  # the language's own

    @classmethod
    def of(
        cls, examples: Sequence[Values], thresholds: Sequence[int], extremes: Values
    ) -> "Boundaries":
        columns = list(zip(*examples, strict=True))
        lone = len(columns) == 1 and all(type(value) is int for value in columns[0])
        return cls(
            tuple(map(_usual, columns)), _lesser(columns[0], thresholds) if lone else {}, extremes
        )

    def traits(self, values: Values) -> frozenset[str]:
        """The boundaries that these values are at. A regular input is at none."""
        found = {t for v, usual in zip(values, self.usual, strict=True) for t in _traits(v) - usual}
        if len(values) == 2 and frozen(values[0]) == frozen(values[1]):
            found.add("equal")
        if any(type(p) is type(e) and p == e for e in self.extremes for p in parts_of(values)):
            found.add("extreme")
        if not found and self.lesser and type(values[0]) is int and values[0] in self.lesser:
            found.add(self.lesser[values[0]])
        return frozenset(found)

    def pushed(self, draft: Draft, slot: int, rng: Random) -> Draft:
        """The draft with one of its values moved to a boundary."""
        values = draft.values
        if self.extremes and rng.random() < 0.2:
            return draft.having(slot, _with_extreme(values[slot], self.extremes, rng))
        if self.lesser and rng.random() < 0.5:
            return draft.having(slot, rng.choice(list(self.lesser)))
        if len(values) == 2 and type(values[0]) is type(values[1]) and rng.random() < 0.1:
            return draft.having(slot, values[1 - slot])
        return draft.having(slot, _boundary(values[slot], rng))


def near_boundary(value: Any) -> frozenset[str]:
    """Lesser traits that are too common in a data set's own inputs to make edges of those."""
    if isinstance(value, str) and value != value.strip():
        return frozenset(["padded"])
    return frozenset(["short"] if isinstance(value, SIZED) and len(value) == 2 else [])


def _usual(column: Values) -> frozenset[str]:
    """A parameter that is always one character, or always negative, is not at a boundary then."""
    shared = set.intersection(*map(_traits, column))
    natural = {"negative", "huge", "blank"} | ({"single"} if isinstance(column[0], str) else set())
    return frozenset(shared & natural)


def _lesser(examples: Values, thresholds: Sequence[int]) -> dict[int, str]:
    typical = sorted(map(abs, examples))[len(examples) // 2]
    return {
        **{n: "large" for n in _LARGE if n >= 3 * typical and n not in examples},
        **{n + step: "threshold" for n in thresholds for step in (-1, 0, 1)},
        2: "next to least",
    }


def _traits(value: Any) -> set[str]:
    found = set(_shape_traits(value))
    parts = list(parts_of(value))
    numbers = [part for part in parts if is_number(part)]
    if numbers and all(number == 0 for number in numbers):
        found.add("zero")
    if numbers and all(number < 0 for number in numbers):
        found.add("negative")
    if type(value) is int and value == 1:
        found.add("one")
    for number in numbers:
        if isinstance(number, float) and (not math.isfinite(number) or 0 < abs(number) < _TINY):
            found.add("special float")
        elif abs(number) >= _HUGE:
            found.add("huge")
    if any(isinstance(part, SIZED) and not part for part in parts):
        found.add("empty")
    return found


def _shape_traits(value: Any) -> Iterator[str]:
    if value is None:
        yield "empty"
    if not isinstance(value, SIZED):
        return
    items = list(value) if isinstance(value, str | bytes) else members(value)
    if len(items) == 1:
        yield "single"
    elif len(set(map(frozen, items))) == 1:
        yield "repeated"
    if isinstance(value, str | bytes) and value.isspace():
        yield "blank"


def _with_extreme(value: Any, extremes: Values, rng: Random) -> Any:
    if items := members(value):
        at = rng.randrange(len(items))
        items[at] = _with_extreme(items[at], extremes, rng)
        return rebuilt(value, items)
    return rng.choice([one for one in extremes if type(one) is type(value)] or [value])


def _boundary(value: Any, rng: Random) -> Any:
    match value:
        case bool():
            return not value
        case int():
            return rng.choice((*_INTEGERS, -abs(value)))
        case float():
            return rng.choice((*_FLOATS, -abs(value)))
        case str():
            one = rng.choice(value or "a")
            at = rng.randint(0, max(0, len(value) - 2))
            plain = ("", "", one, one, one * rng.randint(3, 5), one * 4, " ", "   ")
            return rng.choice((*plain, value[at : at + 2], f" {value}", f"{value} "))
        case bytes():
            return rng.choice((b"", value[:1], value[:1] * 3, b"\0"))
        case dict() | list() | tuple() | set() | frozenset() if value:
            return rebuilt(value, _boundary_members(members(value), rng))
    return value


def _boundary_members(items: list[Any], rng: Random) -> list[Any]:
    items = items[:6]
    at = rng.randrange(len(items))
    one, extreme = items[at], _boundary(items[at], rng)
    return rng.choice(
        (
            [],
            [one],
            [extreme],
            [one] * max(2, len(items)),
            [extreme] * max(2, len(items)),
            [*items[:at], extreme, *items[at + 1 :]],
            [_boundary(item, rng) for item in items],
            [-abs(item) - 1 if is_number(item) else item for item in items],
            [type(item)() if is_number(item) else item for item in items],
        )
    )
