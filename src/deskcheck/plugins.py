"""All that a study, a data set, a rewrite, an engine or a language needs. See docs/python.md."""

from deskcheck.datasets import Format
from deskcheck.errors import BadInput
from deskcheck.grading.output import grade_output
from deskcheck.grading.reader import tagged
from deskcheck.languages import Language, Unreadable, outcome_text
from deskcheck.languages.python.rewrites import Rewrite
from deskcheck.records import (
    Case,
    Example,
    Exclusion,
    Grade,
    Message,
    Problem,
    Program,
    Question,
    Response,
    Verdict,
)
from deskcheck.sandbox.protocol import Execute, Request, Step
from deskcheck.settings import Settings
from deskcheck.studies.study import Context, Study
from deskcheck.truth import own_cases, trace
from deskcheck.workers.engines import Completion, Engine, Refused

__all__ = [
    "BadInput",
    "Case",
    "Completion",
    "Context",
    "Engine",
    "Example",
    "Exclusion",
    "Execute",
    "Format",
    "Grade",
    "Language",
    "Message",
    "Problem",
    "Program",
    "Question",
    "Refused",
    "Request",
    "Response",
    "Rewrite",
    "Settings",
    "Step",
    "Study",
    "Unreadable",
    "Verdict",
    "grade_output",
    "outcome_text",
    "own_cases",
    "tagged",
    "trace",
]
