"""Grades a response about a call whose truth is given, with no sandbox."""

from deskcheck.records import Case, Program, Question, Reading, Response, Turn
from deskcheck.sandbox.protocol import Outcome
from deskcheck.studies import STUDIES
from deskcheck.studies.grading import grade

CODE = "def f(x, y=2):\n    return g(x)"


def graded(raw, expected="49", *, code=CODE, input="7", entry_point="f", pattern=None):
    raises = expected.removeprefix("raises ") if expected.startswith("raises ") else None
    outcome = Outcome(raises=raises) if raises else Outcome(value=expected)
    case = Case(Program("p", code, entry_point, "p"), input, outcome)
    question = Question(case, "output", "direct", (), expected)
    return grade(
        STUDIES["output"], question, Response((Turn("", "", raw),)), None, Reading(pattern)
    )
