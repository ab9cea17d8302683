"""Whether a value that a model wrote in passing is the true one.

Reasoning is looser than an answer: it rounds, drops quotes, and writes a deque as a list.
"""

import math
import re
from collections import deque
from collections.abc import Set, Sized
from difflib import SequenceMatcher
from typing import Any

from deskcheck.languages import Unreadable
from deskcheck.languages.python.values import read_value, same_value

NO_VALUE: Any = object()
DISTINCT_CHARS = 4  # a value this long does not match another text by chance
_ROWS = (list, tuple, deque)
_LIKENESS_CHARS = 400


def value_of(text: str) -> object:
    """NO_VALUE for text that spells none, such as a long value that the trace cut short."""
    try:
        value = read_value(text)
    except Unreadable:
        bounds = re.fullmatch(r"range\((-?\d{1,4}), (-?\d{1,4})(?:, (-?[1-9]\d{0,3}))?\)", text)
        return list(range(*map(int, filter(None, bounds.groups())))) if bounds else NO_VALUE
    if isinstance(value, range):
        return list(value) if len(value[:10_001]) <= 10_000 else NO_VALUE
    cut = "..." in text and isinstance(value, _ROWS) and any(item is ... for item in value)
    return NO_VALUE if cut or value is ... else value


def agrees(true: object, stated: object) -> bool | None:
    """None where the two are not of a kind, so that the words were probably about another thing."""
    if true is NO_VALUE or stated is NO_VALUE:
        return None
    if same_value(true, stated):
        return True
    if isinstance(true, bool) or isinstance(stated, bool):
        return False if isinstance(true, bool) and isinstance(stated, bool) else None
    if isinstance(true, int | float) and isinstance(stated, int | float):
        return _rounds_to(true, stated)
    if isinstance(true, str):
        return _text_agrees(true, stated)
    if isinstance(true, _ROWS) and isinstance(stated, _ROWS):
        if len(true) != len(stated):
            return False
        pairs = [agrees(*pair) for pair in zip(true, stated, strict=True)]
        return False if False in pairs else all(pairs) or None
    if isinstance(true, Set) and isinstance(stated, (Set, *_ROWS, dict)):
        return sorted(map(repr, true)) == sorted(set(map(repr, stated)))
    if isinstance(true, dict) and isinstance(stated, dict):
        filled = [{key: item for key, item in one.items() if item} for one in (true, stated)]
        return same_value(filled[0], filled[1])  # a default dictionary's empty entries go unsaid
    if isinstance(true, _ROWS) and isinstance(stated, str):
        return (all(isinstance(item, str) for item in true) and "".join(true) == stated) or None
    return None


def _rounds_to(true: float, stated: float) -> bool:
    if isinstance(true, int) and isinstance(stated, int):
        return False
    try:
        if not (math.isfinite(true) and math.isfinite(stated)):
            return False
        digits, _, exponent = repr(float(stated)).removesuffix(".0").partition("e")
        places = len(digits.partition(".")[2]) - int(exponent or 0)
        if places == 0:
            return math.isclose(true, stated, rel_tol=1e-9)
        return abs(true - stated) < 10.0**-places or math.isclose(true, stated, rel_tol=1e-9)
    except OverflowError:
        return False


def _text_agrees(true: str, stated: object) -> bool | None:
    if isinstance(stated, str) and ("..." in stated or "…" in stated):
        return None
    if re.fullmatch(r"-?0b[01]+", true):
        bits = true.partition("b")[2]
        if isinstance(stated, int):
            return stated == int(true, 2) or (stated.bit_length() < 4000 and str(stated) == bits)
        if isinstance(stated, str):
            return re.sub(r"^-?(?:0b)?0*(?=.)|[ _]", "", stated) == bits
    if isinstance(stated, str):
        return False
    if isinstance(stated, int) and stated.bit_length() < 4000 and true.isdigit():
        return true.lstrip("0") == str(stated).lstrip("0") or (False if len(true) == 1 else None)
    return None


def likeness(a: object, b: object) -> float:
    """From 0 to 1: how easily one value could be written for the other."""
    if isinstance(a, int | float) and isinstance(b, int | float):
        try:
            near = 1 - abs(a - b) / (abs(a) + abs(b) + 1)
        except OverflowError:
            return 0.0
        return 0.0 if math.isnan(near) else near
    if not (isinstance(a, Sized) and isinstance(b, Sized)):
        return 0.0
    try:
        x, y = (repr(one)[:_LIKENESS_CHARS] for one in (a, b))
    except ValueError:  # an integer too long to write
        return 0.0
    sizes = (min(len(a), len(b)) + 1) / (max(len(a), len(b)) + 1)
    return sizes * SequenceMatcher(None, x, y, autojunk=False).quick_ratio()
