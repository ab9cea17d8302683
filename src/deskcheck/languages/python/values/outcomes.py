"""Outcomes as text, and whether two of them agree."""

import json
from collections import deque
from collections.abc import Set
from typing import Any

from deskcheck.languages import Unreadable, outcome_text
from deskcheck.languages.printed import same_printed
from deskcheck.languages.python.values.classes import exception_named
from deskcheck.languages.python.values.comparing import same_value
from deskcheck.languages.python.values.literals import number
from deskcheck.languages.python.values.objects import as_record
from deskcheck.languages.python.values.reading import read_value
from deskcheck.sandbox.protocol import Outcome


def same_outcome(a: Outcome, b: Outcome, atol: float = 0.0, *, printed: bool = False) -> bool:
    """`printed` is for scripts, whose text is compared as `same_printed` does."""
    if a.excluded or b.excluded:
        return False
    if outcome_text(a) == outcome_text(b):
        return True
    try:
        x, y = (read_value(outcome_text(one), other=as_record) for one in (a, b))
    except Unreadable:
        return False
    if printed and isinstance(x, str) and isinstance(y, str):
        return same_printed(x, y)
    # Both ways, as a list may stand for an iterator in an answer, but is another outcome.
    return same_value(x, y, atol) and same_value(y, x, atol)


def agrees_with_claim(outcome: Outcome, claim: str, atol: float = 0.0) -> bool:
    """Whether a data set's stated output is this outcome. Too lenient for a model's answer.

    A claim is a value's text, `raises ValueError`, or `json` and the JSON that the value was
    saved as. Two strings are compared as printed text.
    """
    if outcome.excluded:
        return False
    truth, claim = outcome_text(outcome), claim.strip()
    if truth == claim:
        return True
    if outcome.raises and claim.startswith("raises "):
        return exception_named(claim.removeprefix("raises ")) == outcome.raises
    try:
        value = read_value(truth, other=as_record)
        if claim.startswith("json "):
            claimed = json.loads(claim.removeprefix("json "), parse_int=_integer)
            value = _as_saved(value, claimed)
        else:
            claimed = read_value(claim, fold=True, other=as_record)
    except (ValueError, TypeError, RecursionError):
        return False
    if isinstance(value, str) and isinstance(claimed, str):
        return same_printed(value, claimed)
    return same_value(value, claimed, atol)


def _integer(digits: str) -> object:
    return -number(digits[1:]) if digits[0] == "-" else number(digits)


def _as_saved(value: Any, claimed: object) -> object:
    """`value` as JSON would keep it. A set has no order, so it takes the claim's."""
    if isinstance(value, dict):
        named = {k if isinstance(k, str) else json.dumps(k): v for k, v in value.items()}
        claims = claimed if isinstance(claimed, dict) else {}
        return {key: _as_saved(item, claims.get(key)) for key, item in named.items()}
    if isinstance(value, Set) and isinstance(claimed, list):
        place = {json.dumps(item): index for index, item in enumerate(claimed)}
        value = sorted(value, key=lambda item: place.get(json.dumps(item), -1))
    if isinstance(value, list | tuple | deque) and isinstance(claimed, list):
        return [_as_saved(*pair) for pair in zip(value, claimed, strict=True)]
    return value
