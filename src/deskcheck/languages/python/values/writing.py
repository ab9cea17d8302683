"""Writes a value as source text."""

import math
from collections import deque
from collections.abc import ItemsView, Iterable, KeysView, ValuesView

_MAX_DECIMAL_BITS = 14_000  # Python's parser refuses decimal literals past 4,300 digits


def write_value(value: object) -> str:
    """Source text that evaluates to `value` with no imports, the same in every process.

    Only a deque, a Fraction and a Decimal need their class in scope. A dict's view is a list.
    """
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else f"float('{value}')"
    if isinstance(value, complex):
        return f"complex({write_value(value.real)}, {write_value(value.imag)})"
    if isinstance(value, int) and value.bit_length() > _MAX_DECIMAL_BITS:
        return hex(value)
    if isinstance(value, dict):
        pairs = zip(_each(value), _each(value.values()), strict=True)
        return "{" + ", ".join(map(": ".join, pairs)) + "}"
    if isinstance(value, set | frozenset):
        members = "{" + ", ".join(sorted(_each(value))) + "}" if value else ""
        return f"frozenset({members})" if isinstance(value, frozenset) else members or "set()"
    if isinstance(value, tuple):
        return "(" + ", ".join(_each(value)) + (",)" if len(value) == 1 else ")")
    if isinstance(value, list | KeysView | ValuesView | ItemsView):
        return "[" + ", ".join(_each(value)) + "]"
    if isinstance(value, deque):
        bound = "" if value.maxlen is None else f", maxlen={value.maxlen}"
        return f"deque({write_value(list(value))}{bound})"
    return repr(value)


def _each(values: Iterable[object]) -> list[str]:
    return list(map(write_value, values))
