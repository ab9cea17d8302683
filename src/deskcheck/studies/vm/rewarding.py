"""What a reward demands of an answer about the machine, and its part marks for a trace."""

from collections.abc import Mapping
from typing import Any

from deskcheck.grading.commitment import hedges, stands_by_one_answer
from deskcheck.languages.vm.reader import attempts, read_states
from deskcheck.records import Question
from deskcheck.studies.vm.grading import ONE_STATE, answer_text
from deskcheck.studies.vm.tasks import truth_of


def is_one_attempt(text: str, question: Question, answer: str) -> bool:
    """The grader passes over remarks and corrections, and for one state takes the last given."""
    truth = truth_of(question)
    one = question.task in ONE_STATE
    if one and len(read_states(answer_text(text), truth.program, truth.before)) > 1:
        return False
    return stands_by_one_answer(text, question, answer, _holds_another_attempt)


def _holds_another_attempt(held: str, answer: str, question: Question) -> bool:
    return hedges(held) or attempts(held, truth_of(question).program) > 1


def share_right(question: Question, details: Mapping[str, Any]) -> float:
    """Of a wrong trace: the steps before the first wrong one. Stopping in time is a step too."""
    steps = len(truth_of(question).steps)
    survived: int = details.get("survived", 0) if question.task not in ONE_STATE else 0
    return survived / (steps + (survived == steps))
