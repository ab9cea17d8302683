"""How each object of the repository's was made, and what the tests have done to it since."""

from __future__ import annotations

import weakref
from itertools import count, islice
from typing import Any

_MOST_OBJECTS = 4000
MOST_STEPS = 12
MADE, RETURNED = "__init__", ""


class Origin:
    """Each of `calls` is a method's name, its arguments' text, and the lines which those need.

    The first may say that it was MADE by its class, or RETURNED by the call that is its text.
    Plain arguments cannot change, so their text can wait.
    """

    def __init__(self, value: object, serial: int) -> None:
        self.serial = serial
        self.calls: list[tuple[str, Any, dict[str, bool]]] = []
        self.lost: str | None = None  # what could not be written
        try:
            self.get: Any = weakref.ref(value)
        except TypeError:
            self.get = lambda: value

    @property
    def steps(self) -> list[tuple[str, Any, dict[str, bool]]]:
        return [call for call in self.calls if call[0] not in (MADE, RETURNED)]


class Origins:
    def __init__(self) -> None:
        self._by_id: dict[int, Origin] = {}
        self._serials = count()

    def of(self, value: object) -> Origin | None:
        origin = self._by_id.get(id(value))
        return origin if origin and origin.get() is value else None

    def begin(self, value: object) -> Origin:
        if len(self._by_id) > _MOST_OBJECTS:
            self._by_id = dict(islice(self._by_id.items(), _MOST_OBJECTS // 2, None))
        self._by_id.pop(id(value), None)
        origin = self._by_id[id(value)] = Origin(value, next(self._serials))
        return origin
