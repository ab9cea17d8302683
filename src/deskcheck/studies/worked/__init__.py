"""Worked answers, for supervised training: the true run in the style that the prompt asks for."""

import re

from deskcheck.errors import Unusable
from deskcheck.records import Question, Response, Turn
from deskcheck.sandbox.protocol import Execute
from deskcheck.settings import Settings
from deskcheck.studies import STUDIES
from deskcheck.studies.grading import grade
from deskcheck.studies.styles import BaseStyle
from deskcheck.studies.tools.styles import own_options
from deskcheck.studies.worked import machine, python

# A chat template or a reward function would take these in a value for the real thing.
_MARKER = re.compile(r"\[/?ANSWER\]|</?think>")

BARE = "direct"
"""The wording that asks for the answer and nothing else."""


def wordings(options: Settings) -> dict[str, str | None]:
    """For each style of a study, the built-in one whose words it has. A user's own has none."""
    styles = getattr(own_options(options), "styles", ())
    return {
        style.name if isinstance(style, BaseStyle) else style: (
            style.wording if isinstance(style, BaseStyle) else style
        )
        for style in styles
    }


def worked_answer(
    study: str, question: Question, wording: str | None, most_characters: int, execute: Execute
) -> str:
    """Whole, and graded as strictly correct. Raises `Unusable` with the reason there is none."""
    if wording is None or study not in STUDIES.built_in:
        raise Unusable("a template or a study of your own may ask for any form of answer")
    language = question.case.program.language
    if wording == BARE:
        steps = ""
    elif language == "vm":
        steps = machine.working(question)
    elif language == "python":
        steps = python.working(question, wording == "coc", execute)
    else:
        raise Unusable("only Python and the small machine have traces")
    if _MARKER.search(steps + question.expected):
        raise Unusable("a value holds an answer's tag or a thinking marker")
    answer = f"\n{question.expected}\n" if language == "vm" else question.expected
    text = f"{steps}\n\n[ANSWER]{answer}[/ANSWER]".lstrip()
    if len(text) > most_characters:
        raise Unusable(python.TOO_LONG)
    if not grade(STUDIES[study], question, Response((Turn("", "", text),)), execute).strict:
        raise Unusable("the worked answer would not be graded as strictly correct")
    return text
