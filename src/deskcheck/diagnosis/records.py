"""What a diagnosis says."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from deskcheck.records import Question, Response
from deskcheck.sandbox.protocol import StatementKind

Category = Literal[
    "computation",
    "indexing",
    "control_flow",
    "skipping",
    "misreporting",
    "input_misread",
    "native_api",
    "hallucination",
    "lack_of_verification",
    "unknown",
]
Method = Literal["alignment", "claim", "reader", "ending", "counterfactual", "none"]
"""How a diagnosis was reached. All but `none` rest on an execution."""

MAX_REASONING_CHARS = 200_000
_FEW_WORDS_CHARS = 24
_EXCERPT_CHARS = 24_000


@dataclass(frozen=True)
class Diagnosis:
    category: Category
    evidence: str  # the model's claim beside the true value; for `unknown`, the reason
    subcategory: str | None = None
    line: int | None = None  # counted from 1 in the code as the user gave it
    statement_kind: StatementKind | None = None
    method: Method = "none"
    confidence: float = 0.0  # ranks diagnoses, from 0 to 1
    span: tuple[int, int] | None = None  # start and end of the wrong claim in the reasoning
    step: int | None = None  # index in the true trace
    correction: str | None = None  # one sentence that states the true value at that point
    true_value: str | None = None  # that value's text alone
    explains: bool | None = None  # whether the run, going on from the slip, gives the answer


def unknown(reason: str) -> Diagnosis:
    return Diagnosis("unknown", reason)


@dataclass(frozen=True)
class Mistake:
    """A wrong answer, with its diagnosis."""

    question: Question
    response: Response
    diagnosis: Diagnosis
    source: dict[str, Any]  # `question_id` and `sample_index`, by which the views find the answer
    name: str  # of the response, which several questions may share


def written(response: Response) -> str:
    """The text that a diagnosis reads, and that its span counts in."""
    last = response.turns[-1]
    return f"{last.reasoning}\n{last.text}" if last.reasoning else last.text


def has_reasoning(text: str) -> bool:
    """Whether there is more to it than an answer, and a few words that announce one."""
    return len(re.sub(r"(?s)\[ANSWER\].*?(\[/ANSWER\]|\Z)", "", text).strip()) >= _FEW_WORDS_CHARS


def excerpt(text: str, span: tuple[int, int] | None) -> str:
    """Of a long text, the part around the wrong claim, and the end."""
    if len(text) <= _EXCERPT_CHARS:
        return text
    tail = _EXCERPT_CHARS // 4
    room = _EXCERPT_CHARS - tail
    start = min(max(0, (span[0] if span else 0) - room // 2), len(text) - _EXCERPT_CHARS)
    return f"{'[...]' if start else ''}{text[start : start + room]}\n[...]\n{text[-tail:]}"
