"""A value's source text, written without running any code of the program's."""

from __future__ import annotations

import sys
from _collections import OrderedDict, defaultdict, deque  # type: ignore[import-not-found]

from .objects import (
    ancestors,
    class_members,
    class_name,
    descends,
    is_programs,
    library_class,
    taken_apart,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

UNSTABLE = "value has no stable text"
TOO_LONG = "output limit"
TOO_DEEP = "value depth limit"

_SCALARS = frozenset(map(id, (int, float, bool, complex, type(None), type(...))))
_TEXTS = frozenset(map(id, (str, bytes, bytearray)))
_VIEWS = frozenset(map(id, (type({}.keys()), type({}.values()), type({}.items()))))
_BASES = (dict, list, tuple, str, int)
_get_digit_limit = getattr(sys, "get_int_max_str_digits", None)
_set_digit_limit = getattr(sys, "set_int_max_str_digits", None)


class NoText(Exception):
    def __init__(self, reason: str = UNSTABLE, detail: str = "") -> None:
        self.reason, self.detail = reason, detail


def encode(value: object, most_characters: int, most_depth: int) -> str:
    """An iterator has no text here, as to read it would change it."""
    return Encoder(most_characters, most_depth).whole(value)


def holds_address(text: str) -> bool:
    """Whether this has the like of `<map object at 0x7f3a9c1b2e80>` in it."""
    return " at 0x" in text and any(
        len(part) - len(part.lstrip("0123456789abcdef")) >= 6 and ">" in part
        for part in text.split(" at 0x")[1:]
    )


class Encoder:
    """`read` gives an iterator's items. `by_repr` writes objects by their own `__repr__`."""

    def __init__(
        self,
        most_characters: int,
        most_depth: int,
        read: Callable[[Any], Iterable[object]] | None = None,
        by_repr: bool = False,
    ) -> None:
        self.room = self.most_characters = most_characters
        self.most_depth = most_depth
        self.read, self.by_repr = read, by_repr
        self.open: set[int] = set()
        self.forms: set[str] = set()  # the kinds of value met that are no literals

    def whole(self, value: object) -> str:
        text = self.text(value)
        if len(text) > self.most_characters:
            raise NoText(TOO_LONG)
        if holds_address(text):
            raise NoText(detail="it holds an object's address")
        return text

    def text(self, value: Any) -> str:
        kind = type(value)
        if kind is int:
            text = self._integer(value)
        elif id(kind) in _SCALARS or id(kind) in _TEXTS or kind is range:
            if id(kind) in _TEXTS and len(value) > self.room:
                raise NoText(TOO_LONG)
            text = repr(value)
        else:
            if id(value) in self.open:
                raise NoText(detail=f"an object of type {class_name(kind)} holds itself")
            if len(self.open) >= self.most_depth:
                raise NoText(TOO_DEEP)
            self._spend(2)
            self.open.add(id(value))
            text = self._container(value, kind)
            self.open.remove(id(value))
            return text
        self._spend(len(text))
        return text

    def _container(self, value: Any, kind: type) -> str:
        if kind is list:
            return f"[{self._items(value)}]"
        if kind is tuple:
            return f"({self._items(value)}{',' if len(value) == 1 else ''})"
        if kind is dict or kind is defaultdict or kind is library_class("collections", "Counter"):
            return self._pairs(dict.items(value))
        if kind is OrderedDict:
            return self._pairs(vars(OrderedDict)["items"](value))
        if kind is set or kind is frozenset:
            members = sorted([(_rank(member), self.text(member)) for member in value])
            braces = "{" + ", ".join([text for _, text in members]) + "}" if members else ""
            return braces if kind is set and braces else f"{kind.__name__}({braces})"
        if kind is deque:
            bound = "" if value.maxlen is None else f", maxlen={value.maxlen}"
            return f"deque([{self._items(list(value))}]{bound})"
        if id(kind) in _VIEWS:
            return f"{kind.__name__}([{self._items(list(value))}])"
        if kind is library_class("fractions", "Fraction"):
            return f"Fraction({self._items([value._numerator, value._denominator])})"
        if kind is library_class("_decimal", "Decimal"):
            return f"Decimal({self.text(str(value))})"
        base = _as_base(value, kind)
        if base is not None and descends(kind, "enum", "Enum"):  # as `HTTPStatus.OK` is 200
            self.forms.add("equal enum")
            base = None if self.by_repr else base
        return self._object(value, kind) if base is None else self.text(base)

    def _object(self, value: Any, kind: type) -> str:
        if any("__next__" in class_members(one) for one in ancestors(kind)):
            if not self.read or descends(kind, "_io", "_IOBase"):
                raise _unwritten(kind)
            self.forms.add("iterator")
            items = ["..." if item is ... else self.text(item) for item in self.read(value)]
            return f"iter([{', '.join(items)}])"
        parts = taken_apart(value, kind)
        if parts is None:
            raise _unwritten(kind)
        form, name, fields, keywords = parts
        self.forms.add(form)
        if self.by_repr:
            name, fields = repr(value), None
        self._spend(len(name))
        if fields is None:
            return name
        texts = [*map(self.text, fields), *[f"{k}={self.text(v)}" for k, v in keywords.items()]]
        return f"{name}({', '.join(texts)})" if name else texts[0]

    def _items(self, values: list[Any] | tuple[Any, ...]) -> str:
        if len(values) > self.room:
            raise NoText(TOO_LONG)
        if len(values) > 8 and _SCALARS.issuperset(map(id, map(type, values))):
            try:
                text = ", ".join(map(repr, values))
            except ValueError:
                pass  # an integer with very many digits
            else:
                self._spend(len(text))
                return text
        return ", ".join([self.text(value) for value in values])

    def _pairs(self, pairs: Iterable[tuple[Any, Any]]) -> str:
        return "{" + ", ".join([f"{self.text(k)}: {self.text(v)}" for k, v in pairs]) + "}"

    def _integer(self, value: int) -> str:
        bits = value.bit_length()
        if bits < 2000 or not (_get_digit_limit and _set_digit_limit):
            return repr(value)
        if bits * 0.3 > self.room:
            raise NoText(TOO_LONG)
        limit = _get_digit_limit()
        _set_digit_limit(0)
        try:
            return repr(value)
        finally:
            _set_digit_limit(limit)

    def _spend(self, characters: int) -> None:
        self.room -= characters
        if self.room < 0:
            raise NoText(TOO_LONG)


def _rank(member: Any) -> tuple[int, Any]:
    """Numbers in order of size, then all else in order of its text."""
    kind = type(member)
    number = kind is int or kind is bool or (kind is float and member == member)
    return (0, member) if number else (1, 0)


def _unwritten(kind: type) -> NoText:
    module = class_members(kind).get("__module__")
    home = "" if type(module) is not str or is_programs(kind) else f"{module}."
    return NoText(detail=f"it holds an object of type {home}{class_name(kind)}")


def _as_base(value: Any, kind: type) -> object:
    """The plain value that a named tuple or a library's subclass is equal to, if any."""
    lineage = ancestors(kind)
    base: Any = next(c for c in lineage if "__eq__" in class_members(c))
    named_tuple = base is tuple and any("_fields" in class_members(c) for c in lineage)
    if not any(base is known for known in _BASES) or (is_programs(kind) and not named_tuple):
        return None
    if base is dict:
        return dict(dict.items(value))
    if base is str:
        return str.__str__(value)
    return int.__int__(value) if base is int else base(base.__iter__(value))
