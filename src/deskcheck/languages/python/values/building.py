"""The names, constructors and operators that a value's text may use.

Each one only spells a value. None takes time or memory out of step with the text, save for the
operators, which draw on a fixed allowance.
"""

import math
import operator
import re
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any

from deskcheck.languages import Unreadable


@dataclass(frozen=True)
class Record:
    """An object known only by its repr, such as `Point(x=1, y=2)` or `<class 'int'>`."""

    name: str
    fields: tuple[object, ...] = ()
    keywords: tuple[tuple[str, object], ...] = ()
    called: bool = field(default=True, compare=False)  # False for a name with no brackets


CONSTANTS: dict[str, object] = {
    **dict.fromkeys(("True", "true", "True_"), True),
    **dict.fromkeys(("False", "false", "False_"), False),
    **dict.fromkeys(("None", "null"), None),
    # One NaN object for all: sets and dicts then find it by identity.
    **dict.fromkeys(("nan", "NaN", "NaT", "pd.NaT", "pd.NA", "<NA>"), math.nan),
    **dict.fromkeys(("inf", "Infinity"), math.inf),
    "infj": complex(0, math.inf),
    "nanj": complex(0, math.nan),
    "Ellipsis": ...,
}
MODULE = re.compile(r"(?:collections|decimal|fractions|math|numpy|np)\.")
_MAX_BITS = 100_000  # of a fraction's terms, and of what an operator makes


def _checked(value: Any, *kinds: type) -> Any:
    if not isinstance(value, kinds):
        raise Unreadable(f"a {type(value).__name__} here would have to be computed")
    return value


def _items(items: Any = ()) -> Any:
    return _checked(items, list, tuple, set, frozenset)


def _mapping(pairs: Any = (), /, **named: object) -> dict[object, object]:
    if not isinstance(pairs, dict):
        pairs = [_checked(pair, list, tuple) for pair in _items(pairs)]
    return dict(pairs, **named)


def _float(value: Any = 0.0) -> float:
    number = float(_checked(value, str, int, float))
    return math.nan if math.isnan(number) else number


def _fraction(*terms: Any) -> Fraction:
    if len(terms) == 1 and isinstance(terms[0], str):
        terms = tuple(map(int, terms[0].split("/")))
    if any(_checked(term, int).bit_length() > _MAX_BITS for term in terms):
        raise Unreadable("the fraction is too long")
    return Fraction(*terms)


def _decimal(value: Any = 0) -> Decimal:
    number = Decimal(value if isinstance(value, str) else str(_checked(value, int)))
    return Decimal("NaN") if number.is_snan() else number  # a signalling NaN raises on `==`


def _bytes(value: Any = b"") -> bytes:
    return bytes(_checked(value, bytes, list))


# The sandbox writes the subclasses of dict as plain dicts. Only OrderedDict has an `==` of its own.
CONSTRUCTORS: dict[str, Callable[..., object]] = {
    "list": lambda items=(): list(_checked(items, list, tuple)),
    "tuple": lambda items=(): tuple(_checked(items, list, tuple)),
    "set": lambda items=(): set(_items(items or ())),
    "frozenset": lambda items=(): frozenset(_items(items or ())),
    "deque": lambda items=(), maxlen=None: deque(_checked(items, list, tuple), maxlen),
    "dict": _mapping,
    "OrderedDict": lambda pairs=(), /, **named: OrderedDict(_mapping(pairs, **named)),
    "Counter": lambda counts=None, /, **named: _mapping(_checked(counts or {}, dict), **named),
    "defaultdict": lambda factory=None, pairs=(): _mapping(pairs),
    **dict.fromkeys(("dict_keys", "odict_keys"), lambda keys: dict.fromkeys(_items(keys)).keys()),
    **dict.fromkeys(("dict_items", "odict_items"), lambda pairs: _mapping(pairs).items()),
    **dict.fromkeys(
        ("dict_values", "odict_values"), lambda values: dict(enumerate(_items(values))).values()
    ),
    "range": range,
    "bytes": _bytes,
    "bytearray": lambda value=b"": bytearray(_bytes(value)),
    "complex": complex,
    "Fraction": _fraction,
    "Decimal": _decimal,
    **dict.fromkeys(("float", "float16", "float32", "float64"), _float),
    **dict.fromkeys(("complex64", "complex128"), complex),
    **dict.fromkeys(
        (f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
        lambda value: _checked(value, int),
    ),
    **dict.fromkeys(("bool_", "str_", "bytes_"), lambda value: _checked(value, bool, str, bytes)),
}

PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "//": 2, "%": 2, "**": 4}
SIGN_PRECEDENCE = 3
NUMBERS = (int, float, complex)
_SEQUENCES = (str, bytes, list, tuple)
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}


class Arithmetic:
    """Folds constant expressions such as `[0] * 5`, until its allowance is spent."""

    def __init__(self, allowance: int) -> None:
        self._allowance = allowance

    def apply(self, symbol: str, left: Any, right: Any) -> Any:
        if symbol in ("+", "-") and isinstance(left, int | float) and isinstance(right, complex):
            return _OPERATORS[symbol](left, right)  # the repr of a complex number
        if isinstance(left, NUMBERS) and isinstance(right, NUMBERS):
            bits = _bits(left) + _bits(right)
            if symbol == "**" and isinstance(right, int):
                bits = _bits(left) * abs(right)
            self._spend(bits if bits <= _MAX_BITS else math.inf)
        elif symbol == "+" and isinstance(left, _SEQUENCES):
            self._spend(len(left) + len(right))
        elif symbol == "*":
            sequence, times = (right, left) if isinstance(left, int) else (left, right)
            self._weigh(_checked(sequence, *_SEQUENCES), max(_checked(times, int), 1))
        else:
            raise Unreadable(f'"{symbol}" here would have to be computed')
        return _OPERATORS[symbol](left, right)

    def _weigh(self, sequence: object, times: int) -> None:
        # Nested repeats share their parts, so they are cheap to build but not to hash or compare.
        waiting = [sequence]
        while waiting:
            value = waiting.pop()
            self._spend(times * (len(value) + 1 if isinstance(value, str | bytes) else 1))
            if isinstance(value, dict):
                waiting += value.items()
            elif isinstance(value, list | tuple | set | frozenset | deque):
                waiting += value
            elif isinstance(value, Record):
                waiting += (value.fields, value.keywords)

    def _spend(self, amount: float) -> None:
        if amount >= self._allowance:
            raise Unreadable("the expression would have to be computed")
        self._allowance -= int(amount)


def _bits(number: complex) -> int:
    return number.bit_length() + 1 if isinstance(number, int) else 1
