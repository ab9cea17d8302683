"""A claim: something that a model said of a run, in a form that the run can refute."""

from dataclasses import dataclass
from typing import Literal

ClaimKind = Literal[
    "value",  # the expression has the claimed value
    "condition",  # it is true, or false
    "size",  # it is the length of an input, or how often something is in one
    "result",  # the whole call gives the claimed value, and there is no expression
]
Window = tuple[tuple[int, int], ...]
"""Stretches of the true trace, each from its first step to its last."""


@dataclass(frozen=True)
class Claim:
    """A reader ties it to a `line` and a `visit`, and our rules to a window. With neither, it
    holds if it is true at any moment."""

    kind: ClaimKind
    expression: str  # Python source
    claimed: str  # Python source: a literal, or in a chain of sums the next link
    start: int  # of the quote, in the reasoning
    end: int
    others: tuple[str, ...] = ()  # further readings of the words; any one may be meant
    line: int | None = None
    visit: int | str = 0  # from 1, or -1 for the last, or 0 for any, or a condition that picks it
    during: Window = ()
    skips: int | None = None  # the line of a loop that the model passed over to assert it
