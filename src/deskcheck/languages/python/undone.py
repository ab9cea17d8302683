"""Tells an answer that spells a value from one that leaves some of the work to whoever reads it."""

import ast
import math
import re
from collections.abc import Iterator, Sized
from fractions import Fraction

from deskcheck.languages import Unreadable
from deskcheck.languages.python.parsing import MAX_PARSED_CHARS, parse_call, parse_expression
from deskcheck.languages.python.values import literals, read_value
from deskcheck.languages.python.values.building import CONSTRUCTORS

_STRINGS = re.compile(rf"({literals.PREFIX}){literals.STRING}")
_PRINTABLE_BY_NUMBER = re.compile(
    r"(?<!\\)(?:\\\\)*+\\(?:(?:x|u00|U000000)(?!7[fF])[2-7][0-9a-fA-F]|0?[4-7][0-7]|1[0-7]{2}|N\{)"
)
# With each string as `"`: two strings side by side, another base than ten, or a sign upon a sign.
_WORKED_OUT = re.compile(r'"\s*+"|(?<![\w.])(?<! at )0[xXoObB]|[-+][\s(]*+[-+]')
_MAY_DROP = re.compile(r"\{[^{},]*+[,{}].|\w\(", re.DOTALL)
_FRACTION = re.compile(r"Fraction *\(")
_SPELLINGS = (ast.Constant, ast.Name, ast.Attribute, ast.List, ast.Tuple, ast.Set, ast.Dict)


def converts(text: str) -> bool:
    """Whether reading this value does work that the program might have done.

    `0x24` converts a base, `'a' 'b'` joins, and `{1, 1}` drops a repeat.
    """
    if "\\" in text:
        strings = (found for found in _STRINGS.finditer(text) if "r" not in found[1].lower())
        if any(_PRINTABLE_BY_NUMBER.search(found[0]) for found in strings):
            return True
    outline = _STRINGS.sub('"', text)
    if _WORKED_OUT.search(outline):
        return True
    may_drop = len(text) <= MAX_PARSED_CHARS and _MAY_DROP.search(outline)
    tree = parse_expression(f"({text}\n)") if may_drop else None
    return tree is not None and any(map(_changes_its_parts, ast.walk(tree)))


def divides(text: str, expected: str) -> bool:
    """Whether a fraction stands for another type of number, as `Fraction(3, 4)` does for 0.75."""
    return bool(_FRACTION.search(text)) and not _FRACTION.search(expected)


def _changes_its_parts(node: ast.AST) -> bool:
    match node:
        case ast.Set(members) | ast.Dict(members):
            return _repeats([_value(member) for member in members if member])
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), [first, *rest], keywords):
            given, made = _value(first), _value(node)
            if isinstance(made, Fraction):
                under = _value(rest[0]) if rest else str(given).partition("/")[2].strip() or 1
                return str(under) != str(made.denominator)
            if name == "float":
                return isinstance(made, float) and math.isfinite(made) and given != made
            if name == "dict" and keywords:
                return True
            if name in ("bytes", "bytearray"):
                return isinstance(given, list)
            if isinstance(given, list | tuple) and isinstance(made, Sized):
                return len(made) < len(given)
    return False


def _value(node: ast.expr) -> object:
    """The node itself stands for what is no plain value, as it equals nothing else."""
    try:
        return read_value(ast.unparse(node))
    except (Unreadable, RecursionError, ValueError):
        return node


def _repeats(members: list[object]) -> bool:
    try:
        return len(set(members)) < len(members)
    except TypeError:
        return False


def computes(call: ast.Call, own_input: str) -> bool:
    """Whether the arguments use an operation that the data set's own input does without.

    `f(36 ** 0.5)`, or a comprehension that searches, has the sandbox find the input.
    """
    own = parse_call(own_input)
    allowed = set(_operations(own)) if own else set()
    return not allowed.issuperset(_operations(call))


def _operations(call: ast.Call) -> Iterator[str]:
    waiting: list[ast.AST] = [*call.args, *call.keywords]
    while waiting:
        node = waiting.pop()
        written = isinstance(node, ast.expr) and hasattr(node, "lineno")  # and not added by us
        if written and (name := _operation(node)):
            yield name
        if not (written and isinstance(node, ast.Lambda)):  # a function has no other spelling
            waiting += ast.iter_child_nodes(node)


def _operation(node: ast.AST) -> str | None:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
            return None if name in CONSTRUCTORS or name[0].isupper() else name
        case ast.UnaryOp(ast.USub() | ast.UAdd(), ast.Constant() | ast.Name() | ast.Call()):
            return None
        case ast.BinOp(_, ast.Add() | ast.Sub(), ast.Constant(complex())):
            return None
        case ast.BinOp(op=operator):
            return type(operator).__name__
    return None if isinstance(node, _SPELLINGS) else type(node).__name__
