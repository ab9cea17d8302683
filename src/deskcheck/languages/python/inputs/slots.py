"""A Python argument list, taken apart into its literals and the text around them."""

import ast
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from deskcheck.languages import Unreadable
from deskcheck.languages.drafts import SIZED, Draft, Values, frozen, parts_of
from deskcheck.languages.python.parsing import parse_call
from deskcheck.languages.python.syntax import arguments_of
from deskcheck.languages.python.values import read_value, write_value

EXPRESSION = "expression"  # in an identity, it marks an argument that is no literal
_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_CONSTRUCTORS = ("float", "complex", "list", "tuple", "set", "frozenset", "dict")
_MOST_GROWTH = 40  # characters
_SLOT = "_deskcheck_slot_"


@dataclass(frozen=True)
class SlottedInput:
    """An argument list with a slot in place of each literal: `[_], key=lambda x: x < _`."""

    pieces: tuple[str, ...]  # the text around the slots
    literal: bool = True

    @classmethod
    def positional(cls, count: int) -> "SlottedInput":
        return cls(tuple(", ".join([_SLOT] * count).split(_SLOT)))

    def text(self, values: Values) -> str:
        pattern = "{}" if self.literal else "({})"  # `-1` is no longer one value in `-1 ** 2`
        filled = [pattern.format(write_value(value)) for value in values]
        text = "".join(a + b for a, b in zip(self.pieces, [*filled, ""], strict=True))
        call = None if self.literal else parse_call(text)
        return text if call is None else arguments_of(call)


def take_apart(arguments: str) -> Draft | None:
    """None where the text is not an argument list."""
    call = None if _SLOT in arguments else parse_call(arguments)
    if call is None:
        return None
    slots = _Slots()
    try:
        call.args = [slots.visit(node) for node in call.args]
        call.keywords = [slots.visit(node) for node in call.keywords]
        text = arguments_of(call)
    except (RecursionError, ValueError):
        return None
    whole = [*call.args, *(keyword.value for keyword in call.keywords)]
    literal = all(isinstance(node, ast.Name) and node.id.startswith(_SLOT) for node in whole)
    # Each slot carries its number, since nodes are not always visited in the order of the text.
    parts = text.split(_SLOT)
    values = tuple(slots.values[int(number)] for number in parts[1::2])
    return Draft(SlottedInput(tuple(parts[::2]), literal), values)


class _Slots(ast.NodeTransformer):
    def __init__(self) -> None:
        self.values: list[object] = []

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.JoinedStr):
            return node
        if isinstance(node, ast.expr) and not isinstance(node, ast.Name | ast.Starred | ast.Slice):
            try:
                value = _value_of(node)
            except Unreadable:
                return self.generic_visit(node)
            self.values.append(value)
            return ast.Name(f"{_SLOT}{len(self.values) - 1}{_SLOT}")
        return self.generic_visit(node)


def _value_of(node: ast.expr) -> object:
    # The reader would take a `Counter` for a plain `dict`, which a program can tell from it.
    if any(isinstance(n, ast.Name) and n.id not in _CONSTRUCTORS for n in ast.walk(node)):
        raise Unreadable("it uses a name")
    text = ast.unparse(node)
    value = read_value(text)
    if not all(type(part) in (*_SCALARS, *SIZED) for part in parts_of(value)):
        raise Unreadable("not made of built-in types")
    computed = any(isinstance(part, ast.BinOp) for part in ast.walk(node))
    if computed and len(write_value(value)) > len(text) + _MOST_GROWTH:
        raise Unreadable("`[0] * 1000` is better varied as it is written")
    return value


def identity(arguments: str) -> Hashable:
    """The same for two inputs that are equal as values, however each is written."""
    call = parse_call(arguments)
    if call is None:
        return arguments
    try:
        keywords = frozenset((keyword.arg, _identity(keyword.value)) for keyword in call.keywords)
        return tuple(_identity(node) for node in call.args), keywords
    except (RecursionError, ValueError):  # too deep, or a number too long, to be written back
        return arguments


def _identity(node: ast.expr) -> Hashable:
    try:
        return frozen(_value_of(node))
    except Unreadable:
        return (EXPRESSION, ast.dump(node))
