"""Reads a value from its text, in one pass and with no recursion.

`ast.literal_eval` cannot read many of Python's own reprs, and gives up near 200 levels deep.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from deskcheck.languages import Unreadable
from deskcheck.languages.python.values import literals
from deskcheck.languages.python.values.building import (
    CONSTANTS,
    CONSTRUCTORS,
    MODULE,
    NUMBERS,
    PRECEDENCE,
    SIGN_PRECEDENCE,
    Arithmetic,
    Record,
)

_MAX_BRACKETS = 900  # hashing a tuple recurses in C with no check, so depth needs an end
_ALLOWANCE = 4_000_000  # items that operators may make: a few times the largest output
_NAME = r"[^\W\d][\w.]*+"
_TOKEN = re.compile(
    r"(?:\s++|#[^\n]*+|\\\n)*+"
    rf"(?:(?P<string>{literals.PREFIX}{literals.STRING})"
    rf"|(?P<number>{literals.NUMBER})"
    r"|(?P<sign>\*\*|//|[-+*/%,:])"
    r"|(?P<close>[\])}])"
    rf"|(?P<open>[\[({{]|{_NAME} *+\()"
    rf"|(?P<keyword>{_NAME}) *+=(?!=)"
    rf"|(?P<name>lambda *+:[^,\n]{{1,40}}(?=,)|{_NAME}|\.\.\.|<(?:[^<>\n]++|<[^<>\n]*+>)*+>)"
    r"|(?P<end>\Z))"
)
_CLOSERS = {"[": "]", "(": ")", "{": "}"}


class _Sign(str):
    """An operator, comma or colon, as against a string that holds the same characters."""


class _Keyword(str):
    """The name before `=` in a call."""


_SIGNS = {text: _Sign(text) for text in (*PRECEDENCE, ",", ":")}


@dataclass
class _Group:
    """An open bracket, and the values and signs that it has gathered so far."""

    opener: str
    parts: list[Any] = field(default_factory=list)


def read_value(
    text: str, *, fold: bool = False, other: Callable[[Record], object] | None = None
) -> object:
    """The value that `text` spells. Nothing is run; what would have to be raises `Unreadable`.

    `fold` also takes arithmetic on constants. `other` gives a value to unknown names and calls.
    """
    try:
        return _Reader(fold, other).read(text)
    except Unreadable:
        raise
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        raise Unreadable(str(error)) from None


class _Reader:
    def __init__(self, fold: bool, other: Callable[[Record], object] | None) -> None:
        self._arithmetic = Arithmetic(_ALLOWANCE if fold else 0)
        self._other = other

    def read(self, text: str) -> object:
        groups = [_Group("(")]
        pieces: list[Any] = []  # adjacent strings, which make one
        position = 0
        while token := _TOKEN.match(text, position):
            position, kind, group = token.end(), token.lastgroup or "", groups[-1]
            word = token[kind]
            if kind == "string":
                pieces.append(literals.string(word))
                continue
            if pieces:
                group.parts.append(pieces[0][:0].join(pieces))
                pieces = []
            if kind == "sign":
                group.parts.append(_SIGNS[word])
            elif kind == "number":
                group.parts.append(literals.number(word))
            elif kind == "keyword":
                group.parts.append(_Keyword(word))
            elif kind == "name":
                group.parts.append(self._named(word, group))
            elif kind == "open" and len(groups) <= _MAX_BRACKETS:
                groups.append(_Group(word))
            elif kind == "close" and len(groups) > 1 and word == _CLOSERS[group.opener[-1]]:
                groups.pop()
                groups[-1].parts.append(self._closed(group))
            elif kind == "end" and len(groups) == 1 and group.parts:
                return self._closed(group)
            else:
                raise Unreadable("the text is empty, too deep, or has brackets that do not match")
        raise Unreadable(f"not a value from {text[position : position + 20]!r} on")

    def _named(self, word: str, group: _Group) -> object:
        name = _unqualified(word)
        if name in CONSTANTS:
            return CONSTANTS[name]
        if not group.parts and _unqualified(group.opener).startswith("defaultdict"):
            return None  # the factory is no part of the value
        if group.parts and type(group.parts[-1]) is _Keyword and group.parts[-1] == "dtype":
            return None  # nor is an array's type
        return self._unknown(Record(word, called=False))

    def _unknown(self, record: Record) -> object:
        if self._other is None:
            raise Unreadable(f"{record.name[:40]} is not a value")
        return self._other(record)

    def _closed(self, group: _Group) -> object:
        items = _split(group.parts, ",")
        single = len(items) == 1
        if not items[-1]:
            items.pop()
        if len(group.opener) > 1:
            return self._called(group.opener[:-1].rstrip(), items)
        if group.opener == "{" and (not items or len(_split(items[0], ":")) > 1):
            pairs = (_split(item, ":") for item in items)
            return {self._folded(key): self._folded(value) for key, value in pairs}
        values = [self._folded(item) for item in items]
        if group.opener == "(":
            return values[0] if single and values else tuple(values)
        return values if group.opener == "[" else set(values)

    def _called(self, name: str, items: list[list[Any]]) -> object:
        fields, keywords = [], {}
        for item in items:
            if item and type(item[0]) is _Keyword:
                keywords[str(item[0])] = self._folded(item[1:])
            else:
                fields.append(self._folded(item))
        if construct := CONSTRUCTORS.get(_unqualified(name)):
            try:
                return construct(*fields, **keywords)
            except TypeError:
                if fields or not keywords:  # else a program's own class may have that name
                    raise
        return self._unknown(Record(name.rpartition(".")[2], (*fields,), (*keywords.items(),)))

    def _folded(self, parts: list[Any]) -> Any:
        """One value from values and operators, by the shunting-yard method."""
        if len(parts) == 1 and not isinstance(parts[0], _Sign | _Keyword):
            return parts[0]
        values: list[Any] = []
        waiting: list[tuple[int, str]] = []
        wants_value = True
        for part in parts:
            if wants_value and not isinstance(part, _Sign | _Keyword):
                values.append(part)
                wants_value = False
            elif type(part) is not _Sign or part not in ("+-" if wants_value else PRECEDENCE):
                raise Unreadable("the text is not one value")
            elif wants_value:
                waiting.append((SIGN_PRECEDENCE, part))
            else:
                while part != "**" and waiting and waiting[-1][0] >= PRECEDENCE[part]:
                    self._reduce(values, *waiting.pop())
                waiting.append((PRECEDENCE[part], part))
                wants_value = True
        if wants_value:
            raise Unreadable("a value is missing")
        while waiting:
            self._reduce(values, *waiting.pop())
        return values[0]

    def _reduce(self, values: list[Any], precedence: int, symbol: str) -> None:
        right = values.pop()
        if precedence != SIGN_PRECEDENCE:
            values[-1] = self._arithmetic.apply(symbol, values[-1], right)
        elif isinstance(right, NUMBERS):
            values.append(-right if symbol == "-" else right)
        else:
            raise Unreadable("only a number can have a sign")


def _unqualified(name: str) -> str:
    return name[module.end() :] if (module := MODULE.match(name)) else name


def _split(parts: list[Any], symbol: str) -> list[list[Any]]:
    sign = _SIGNS[symbol]
    runs: list[list[Any]] = [[]]
    for part in parts:
        if part is sign:
            runs.append([])
        else:
            runs[-1].append(part)
    return runs
