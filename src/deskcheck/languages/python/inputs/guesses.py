"""First inputs for a program with no usable example, from its annotations and parameter names."""

import ast
import re
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from deskcheck.languages.python.inputs.facts import ProgramFacts, parse_quietly
from deskcheck.languages.python.inputs.slots import SlottedInput
from deskcheck.languages.python.values import write_value

_MOST_GUESSES = 48
_NUMBERS = [4, 7, 2, 9]
_WORDS = ["pear", "fig", "lime", "plum"]
_SCALARS: dict[str, list[Any]] = {
    "int": _NUMBERS,
    "float": [2.5, 0.75, 4.0, 1.5],
    "str": _WORDS,
    "bool": [True, False, False, True],
    "bytes": [word.encode() for word in _WORDS],
}
_LISTS = ("list", "sequence", "iterable", "collection", "mutablesequence")
_UNKNOWN: list[Any] = [
    _NUMBERS,
    3,
    "a red fox",
    _WORDS,
    {"a": 4, "b": 7, "c": 2},
    [[3, 1], [2, 5]],
    2.5,
    "a",
]
_BY_NAME = {
    r"[nkmijxyab]|num(ber)?|count|size|index|target|width|length|limit": 3,
    r"s\d?|t|txt|text|str(ing)?\d?|word|name|sentence|line": "a red fox",
    r"c|ch|char|sep|letter": "e",
    r"words|strings|names|lines": _WORDS,
    r"d|dic(t|tionary)?|mapping|counts": {"a": 4, "b": 7, "c": 2},
    r"grid|matrix|rows|pairs": [[3, 1], [2, 5]],
}


def guessed_inputs(facts: ProgramFacts) -> Iterator[str]:
    """The likeliest first."""
    if facts.parameters is None:
        for count in (1, 2):
            yield from (SlottedInput.positional(count).text((v,) * count) for v in _UNKNOWN)
        return
    keywords = zip(facts.parameters.kwonlyargs, facts.parameters.kw_defaults, strict=True)
    named = [parameter for parameter, default in keywords if default is None]
    prefixes = [""] * len(facts.required) + [f"{parameter.arg}=" for parameter in named]
    choices = [_choices(p, turn) for turn, p in enumerate([*facts.required, *named])]
    picks = islice(product(*(range(len(options)) for options in choices)), 10_000)
    for pick in sorted(picks, key=sum)[:_MOST_GUESSES]:
        values = (write_value(options[at]) for options, at in zip(choices, pick, strict=True))
        yield ", ".join(prefix + value for prefix, value in zip(prefixes, values, strict=True))


def _choices(parameter: ast.arg, turn: int) -> list[Any]:
    if parameter.annotation and (samples := _samples(parameter.annotation)):
        return [samples[(turn + shift) % len(samples)] for shift in range(3)]
    hinted = [value for names, value in _BY_NAME.items() if re.fullmatch(names, parameter.arg)]
    return [*hinted, *(value for value in _UNKNOWN if value not in hinted)]


def _samples(annotation: ast.expr) -> list[Any]:
    """Four values of the annotated type, or none where it is not one that we can write."""
    match annotation:
        case ast.Constant(str(quoted)):
            body = parse_quietly(quoted).body
            return _samples(body[0].value) if body and isinstance(body[0], ast.Expr) else []
        case ast.BinOp(left, ast.BitOr(), right):
            return _samples(left) or _samples(right)
        case ast.Subscript(generic, ast.Tuple(inner)):
            return _generic_samples(generic, inner)
        case ast.Subscript(generic, only):
            return _generic_samples(generic, [only])
    return _generic_samples(annotation, [])


def _generic_samples(generic: ast.expr, parameters: list[ast.expr]) -> list[Any]:
    name = ast.unparse(generic).rpartition(".")[2].lower()
    inner = [samples for samples in map(_samples, parameters) if samples]
    if name in ("optional", "union"):
        return inner[0] if inner else []
    items = inner[-1] if inner else _NUMBERS
    turned = [items[shift:] + items[:shift] for shift in range(4)]
    if name == "tuple" and len(inner) > 1:
        return [tuple(s[(i + at) % 4] for at, s in enumerate(inner)) for i in range(4)]
    if name in ("dict", "mapping"):
        keys = inner[0] if len(inner) > 1 and _hashable(inner[0]) else _WORDS
        return [dict(zip(keys[:3], values, strict=False)) for values in turned]
    if name in ("set", "frozenset") and _hashable(items):
        return [(set if name == "set" else frozenset)(values[:3]) for values in turned]
    if name == "tuple":
        return list(map(tuple, turned))
    return turned if name in _LISTS else _SCALARS.get(name, [])


def _hashable(values: list[Any]) -> bool:
    try:
        hash(tuple(values))
    except TypeError:
        return False
    return True
