"""Evaluates the expressions in a model's claims. This file's text is sent to the sandbox as a
program; nothing imports it, and it may use only the standard library."""

import ast
import collections
import functools
import math
from typing import Any

_MAX_BITS = 12_000
_MAX_ITEMS = 20_000
_MAX_TEXT = 6_000


def _power(base: Any, exponent: Any, modulus: Any = None) -> Any:
    if modulus is None and abs(exponent) * math.log2(abs(base) + 1) > _MAX_BITS:
        raise OverflowError
    return pow(base, exponent, modulus)


def _bounded_range(*bounds: int) -> range:
    if len(range(*bounds)) > _MAX_ITEMS:
        raise OverflowError
    return range(*bounds)


def _is_prime(number: int) -> bool:
    """Miller and Rabin's test, which with these bases is exact below 3e24."""
    bases = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41)
    if number < 2 or any(number % base == 0 for base in bases):
        return number in bases
    twos = ((number - 1) & (1 - number)).bit_length() - 1
    odd = (number - 1) >> twos
    return all(
        pow(base, odd, number) == 1
        or any(pow(base, odd << step, number) == number - 1 for step in range(twos))
        for base in bases
    )


_NAMES: dict[str, Any] = {
    **{name: getattr(math, name) for name in ("ceil", "floor", "sqrt", "gcd", "inf", "nan")},
    **{name: getattr(collections, name) for name in collections.__all__},
    "math": math,
    "pow": _power,
    "_power": _power,
    "range": _bounded_range,
    "factorial": lambda n: math.factorial(len(_bounded_range(n))),
    "popcount": lambda n: bin(n).count("1"),
    "is_prime": _is_prime,
}


class _BoundPowers(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.BinOp(ast.Call(ast.Name("_power"), [_, _]) as power, ast.Mod(), modulus):
                return ast.Call(power.func, [*power.args, modulus], [])
            case ast.BinOp(base, ast.Pow(), exponent):
                return ast.Call(ast.Name("_power", ast.Load()), [base, exponent], [])
        return node


@functools.cache
def _compiled(expression: str) -> Any:
    tree = ast.parse(expression, mode="eval")
    if "**" in expression:
        tree = ast.fix_missing_locations(_BoundPowers().visit(tree))
    return compile(tree, "<claim>", "eval")


def _text(value: object) -> str | None:
    if isinstance(value, range | map | filter | zip | enumerate | reversed):
        value = list(value)
    text = repr(value)
    return text if len(text) <= _MAX_TEXT else None


def evaluate(
    texts: dict[int, str], lookups: list[tuple[str, tuple[tuple[str, int], ...]]]
) -> list[str | None]:
    """The text of each lookup's expression, with its names bound to the values in `texts`."""
    results: list[str | None] = []
    for expression, state in lookups:
        try:
            # Built afresh each time, since an expression such as `xs.pop()` changes them.
            values = {name: eval(_compiled(texts[at]), dict(_NAMES)) for name, at in state}  # noqa: S307
            results.append(_text(eval(_compiled(expression), _NAMES | values)))  # noqa: S307
        except Exception:
            results.append(None)
    return results
