"""What the reading of a predicted input has in common, whatever its language."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Generic, TypeVar

from deskcheck.grading.marks import Likeness, Passage
from deskcheck.grading.reader import final_answer
from deskcheck.grading.wrapping import unfenced, unwrapped
from deskcheck.languages import language_of
from deskcheck.records import Grade, Question, Response, Verdict
from deskcheck.sandbox.protocol import Execute

# A syntax tree takes some hundred times the room of its text, so an answer is measured first.
MAX_ANSWER_CHARS = 100_000
MAX_STATEMENTS = 20

Proposal = TypeVar("Proposal")


class InputTarget(ABC, Generic[Proposal]):
    input = ""
    wanted = "input"

    def __init__(self, question: Question) -> None:
        self.question = question
        self.code, self.entry_point = question.case.program.code, question.case.program.entry_point

    @abstractmethod
    def read(self, passage: Passage) -> Proposal | None: ...

    @abstractmethod
    def tried(self, proposal: Proposal, execute: Execute) -> Grade: ...

    def likeness(self, arguments: str, result: str | None) -> Likeness:
        """Any arguments may be the answer, unless they are said to give some other result."""
        case = self.question.case
        agrees = language_of(case.program).agrees_with_claim
        aims = not result or agrees(case.outcome, unwrapped(result), case)
        return Likeness.SAME if aims else Likeness.OTHER

    def grade(self, response: Response, execute: Execute) -> Grade:
        found = final_answer(response.text, self)
        if found is None or found.answer is None:
            return Grade(Verdict.UNPARSED, (found and unwrapped(found.passage.text)) or None)
        return replace(self.tried(found.answer, execute), read_by=found.passage.rule)


def as_typed(passage: Passage) -> str | None:
    """A script's input that is no string literal. Only a marked answer can be the very text."""
    if passage.rule not in ("tags", "box", "label"):
        return None
    return (unfenced(passage.text.strip()) or passage.text).strip() + "\n"
