"""What a run's operations meet: a negative operand, an empty separator, an index past the end.

Two calls can run the same lines and still differ in these. Each operand is wrapped in a function
that prints what kind of value it is, and hands it on.
"""

import ast
import re
from dataclasses import dataclass
from typing import Any

from deskcheck.languages.drafts import Operation
from deskcheck.languages.python.inputs.facts import parse_quietly
from deskcheck.sandbox.protocol import sections

# It runs in the sandbox. It looks only at built-in types, so it calls none of the program's code.
_WATCHER = r"""
def _deskcheck_watcher():
    from builtins import any, bool, bytes, dict, float, id, int, len, list, map
    from builtins import print, set, str, tuple, type
    from sys import _getframe
    sized, said, firsts = (str, bytes, list, tuple, set, dict), set(), {}

    def plain(items):
        return len(items) < 200 and {*map(type, items)} <= {int, float, str}

    def kinds(value):
        kind = type(value)
        if value is None or kind is bool:
            yield f"is {value}"
        elif kind in (int, float):
            if value <= 0:
                yield "is negative" if value else "is zero"
            if kind is float and value % 1 == 0.5:
                yield "ends in .5"
        elif kind in sized and not value:
            yield "is empty"
        elif kind is str and len(value) < 1000:
            if len(value) > 1:
                yield "is longer than one character"
            if value != value.strip():
                yield "starts or ends with white space"
            if value != value.lower():
                yield "has a capital"
            if any(map(str.isdigit, value)):
                yield "has a digit"
            if not value.isascii():
                yield "is not ASCII"
        elif kind in (list, tuple) and plain(value):
            if len(value) == 1:
                yield "has one item"
            if len(set(value)) < len(value):
                yield "has equal items"

    def relations(value, first):
        kind, other = type(value), type(first)
        if kind is int and other in (str, list, tuple) and not -len(first) <= value < len(first):
            yield "is past the end of {}"
        if kind is other and kind in (int, float, str) and value == first:
            yield "equals {}"
        elif other is dict and kind in (int, str) and plain(first) and value not in first:
            yield "is no key of {}"
        elif kind is other is str or (kind in (int, str) and other in (list, set) and plain(first)):
            if value not in first:
                yield "is not in {}"

    def watch(number, first, value):
        found = [*kinds(value)]
        key = id(_getframe(1)), first  # an operand may call the function again
        if first == number:
            firsts[key] = value
        elif key in firsts:
            found += relations(value, firsts[key])
        for words in found:
            if (number, words) not in said:
                said.add((number, words))
                print(f"\x1e{number} {words}\x1e")
        return value

    return watch

_deskcheck_watch = _deskcheck_watcher()
"""
_SAID = re.compile(r"\x1e(\d+) ([\w .{}]+)\x1e")
_LONGEST = 60  # characters of an expression in a description


@dataclass(frozen=True)
class _Place:
    line: int
    operand: str
    first: str  # the operation's first operand
    whole: str
    unsaid: tuple[str, ...]  # beginnings of the facts that mean nothing for this operation


class Operations(ast.NodeTransformer):
    """`code` is the program with its operands watched. Of several files, only the last is."""

    def __init__(self, code: str) -> None:
        self._places: list[_Place] = []
        self._numbers: dict[ast.expr, tuple[int, int]] = {}  # its place, and its first operand's
        start = max((line for _, line, _ in sections(code)), default=0)
        body = [node for node in parse_quietly(code).body if node.lineno > start]
        futures = [node for node in body if getattr(node, "module", "") == "__future__"]
        watched = [self.visit(node) for node in body if node not in futures]
        texts = [*map(ast.unparse, futures), _WATCHER, *map(ast.unparse, watched)]
        self.code = "\n".join([*code.split("\n")[:start], *texts])

    def read(self, printed: str) -> frozenset[Operation]:
        found = set()
        for number, words in _SAID.findall(printed):
            if int(number) >= len(self._places):  # the program printed it
                continue
            place = self._places[int(number)]
            if not words.startswith(place.unsaid):
                fact = f"`{place.operand}` " + words.replace("{}", f"`{place.first}`")
                where = f"in `{place.whole}`, " if place.whole != place.operand else ""
                found.add((place.line, where + fact))
        return frozenset(found)

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.pattern | ast.arguments):  # a call is no pattern, and no type
            return node
        # An operation comes before its operands, so their texts are still as they were written.
        operands, first = _operands(node), len(self._places)
        for operand in operands:
            if operand is not node or node not in self._numbers:
                self._numbers[operand] = len(self._places), first
                texts = _brief(operand), _brief(operands[0]), _brief(node)
                self._places.append(_Place(operand.lineno, *texts, _unsaid(node)))
        self.generic_visit(node)
        if isinstance(node, ast.AugAssign) and len(operands) == 2:
            both = ast.Tuple([self.visit(operands[0]), node.value])
            node.value = ast.Subscript(both, ast.Constant(1))
        if not isinstance(node, ast.expr) or node not in self._numbers:
            return node
        numbers = map(ast.Constant, self._numbers[node])
        return ast.Call(ast.Name("_deskcheck_watch"), [*numbers, node], [])


def _operands(node: ast.AST) -> list[ast.expr]:
    """In the order in which they are evaluated."""
    found: list[ast.expr | None] = []
    match node:
        case ast.BinOp(left, _, right):
            found = [left, right]
        case ast.AugAssign(ast.Name(name), _, value):
            found = [ast.copy_location(ast.Name(name), node), value]
        case ast.AugAssign(_, _, value):
            found = [value]
        case ast.Compare(_, [ast.In() | ast.NotIn()], [right]):
            found = [right, node]  # what matters of the item is whether it is there
        case ast.Compare(left, _, rights):
            found = [left, *rights]
        case ast.BoolOp(_, values):
            found = [*values]
        case ast.Subscript(value, ast.Slice(lower, upper, step)):
            found = [value, lower, upper, step]
        case ast.Subscript(value, index) if not isinstance(index, ast.Tuple):
            found = [value, index]
        case ast.Call(function, given):
            found = [function.value if isinstance(function, ast.Attribute) else None, *given]
    return [one for one in found if one and not isinstance(one, ast.Starred)]


def _unsaid(node: ast.AST) -> tuple[str, ...]:
    method = getattr(getattr(node, "func", None), "attr", "")
    if isinstance(node, ast.Subscript) or method in ("insert", "pop"):
        return ("is not in",)
    return ("is past",) if method else ("is past", "is not in", "is no key")


def _brief(node: ast.AST) -> str:
    text = ast.unparse(node)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3]}..."
