"""Long floats: which they are, and how near an answer must come where rounding is allowed."""

import math
import re

_NOISE = 1e-12  # what rounding leaves of a zero
_MOST_DIGITS = 11
_FLOAT = re.compile(r"(?<![\w.])\d+\.\d+")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


def leeway(truth: object) -> float:
    """About five digits and two decimals of a long float. Any other value has none."""
    if not (isinstance(truth, float) and _is_long(truth)):
        return 0.0
    return min(0.01, max(1e-4 * abs(truth), _NOISE if abs(truth) < _NOISE else 0))


def spells_long_float(text: str) -> bool:
    """In a value's source text, even as part of a string."""
    return any(_is_long(float(found)) for found in _FLOAT.findall(text))


def holds_long_float(text: str) -> bool:
    """As a number, which can be rounded. The digits in a string cannot."""
    return spells_long_float(text) and spells_long_float(_QUOTED.sub("", text))


def _is_long(number: float) -> bool:
    return math.isfinite(number) and float(f"{number:.{_MOST_DIGITS}g}") != number
