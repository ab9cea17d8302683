"""What a diagnosis says."""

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
Method = Literal["alignment", "claim", "counterfactual", "inferred", "none"]
"""How a diagnosis was reached. All but `inferred` and `none` rest on an execution."""


@dataclass(frozen=True)
class Diagnosis:
    category: Category
    evidence: str  # the model's claim beside the true value; for `unknown`, the reason
    subcategory: str | None = None
    line: int | None = None  # counted from 1 in the code as the user gave it
    statement_kind: StatementKind | None = None
    method: Method = "none"
    confidence: float = 0.0  # in the category, from 0 to 1
    span: tuple[int, int] | None = None  # start and end of the wrong claim in the reasoning
    step: int | None = None  # index in the true trace
    correction: str | None = None  # one sentence that states the true value at that point
    true_value: str | None = None  # that value's text alone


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
