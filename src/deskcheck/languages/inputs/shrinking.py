"""Smaller inputs, each one step from a given one, as a property-based tester shrinks a failure."""

import math
from collections.abc import Iterator
from typing import Any

from deskcheck.languages.drafts import UNFIT, Draft, is_number, members, parts_of, rebuilt
from deskcheck.languages.inputs.exploring import Outset

Size = tuple[int, float]

_MOST_PLACES = 8  # in one value, at which an item is dropped or shrunk


def size_of(draft: Draft) -> Size:
    """Its length as text, and then the size of its numbers."""
    return len(draft.text), sum(map(abs, numbers_in(draft)))


def numbers_in(draft: Draft) -> list[float]:
    """The finite ones. A whole number too large for a float counts as the largest float."""
    found = (part for part in parts_of(draft.values) if is_number(part))
    return [max(-1e300, min(n, 1e300)) for n in found if type(n) is int or math.isfinite(n)]


def shrunk(start: Outset) -> list[str]:
    """The smallest first."""
    draft, structure = start.draft, start.structure
    found: dict[str, Size] = {}
    for slot, value in enumerate(draft.values):
        for less in _smaller(value) if slot not in structure.counts else ():
            if (mended := structure.mend(draft.having(slot, less), slot)) and mended.text != UNFIT:
                found[mended.text] = size_of(mended)
    limit = size_of(draft)
    return sorted((text for text in found if found[text] < limit), key=found.__getitem__)


def _smaller(value: Any) -> Iterator[Any]:
    if type(value) is int:
        sign, size = (-1 if value < 0 else 1), abs(value)
        yield from (0, size, *(sign * less for less in (1, size // 10, size // 2, size - 1)))
    elif type(value) is float and math.isfinite(value):
        yield from (0.0, float(round(value)), round(value, 1), math.copysign(value % 1, value))
    elif isinstance(value, str | bytes):
        yield from _parts(value)
    elif isinstance(value, dict):
        pairs = list(value.items())
        yield from map(dict, _parts(pairs))
        for key, item in pairs[:_MOST_PLACES]:
            yield from ({**value, key: less} for less in _smaller(item))
    elif items := members(value):
        yield from (rebuilt(value, part) for part in _parts(items))
        for at in _places(len(items)):
            for less in _smaller(items[at]):
                yield rebuilt(value, [*items[:at], less, *items[at + 1 :]])


def _parts(items: Any) -> Iterator[Any]:
    half = len(items) // 2
    yield from (items[:0], items[:half], items[half:])
    for at in _places(len(items)):
        yield from (items[at : at + 1], items[:at] + items[at + 1 :])


def _places(length: int) -> range:
    return range(length - 1, -1, -max(1, math.ceil(length / _MOST_PLACES)))
