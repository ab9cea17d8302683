"""A question about one moment of a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from deskcheck.records import Case

Dimension = Literal["arithmetic", "logic", "state", "boundary"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)
AnswerForm = Literal["value", "truth", "count", "branch"]


@dataclass(frozen=True)
class Tap:
    """A place in the source at which to look at `expression`, for the confirming run."""

    place: Literal["before", "after", "body", "orelse"]
    line: int  # of the first statement that starts on it
    expression: str


@dataclass(frozen=True)
class Probe:
    case: Case
    kind: str
    dimensions: frozenset[Dimension]
    text: str  # the question
    form: AnswerForm
    line: int
    subject: str  # the variable or expression asked about, if any
    taps: tuple[Tap, ...]
    visits: int  # how often the trace passes the taps
    visit: int | None  # the one asked about, from 1; None if the question is how many there are
    answer: str | None  # None until `subject` has been evaluated on `variables`
    variables: Mapping[str, str] = field(default_factory=dict)
