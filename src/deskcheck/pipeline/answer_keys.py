"""What it takes to grade one question away from its store: read from an export, or made anew."""

import json
from dataclasses import dataclass
from functools import lru_cache

from deskcheck.datasets.native_programs import input_of, program_of
from deskcheck.errors import BadInput, Unusable, suggestion
from deskcheck.languages import language_called
from deskcheck.languages.python.syntax import functions, parse
from deskcheck.pipeline.rows import read_question
from deskcheck.records import Example, Exclusion, Problem, Program, Question
from deskcheck.sandbox.protocol import Execute, Limits, serial
from deskcheck.studies import STUDIES
from deskcheck.studies.study import Context

_FORMAT = 1  # as in questions.sql. Keys outlive stores: later versions must still read this one.
_TASKS = ("output", "input")


@dataclass(frozen=True)
class AnswerKey:
    study: str
    question: Question
    limits: Limits  # of the run that asked, so that an input is graded as it would be there


@lru_cache(maxsize=4096)  # training grades many responses to each question
def read_answer_key(text: str) -> AnswerKey:
    try:
        row = json.loads(text)
        if row["format"] > _FORMAT:
            raise BadInput("a later deskcheck exported this question; upgrade deskcheck")
        limits = Limits(**json.loads(row["limits"] or "{}"))
        return AnswerKey(row["study"], read_question(row), limits)
    except (ValueError, TypeError, KeyError):
        raise BadInput(
            f"{text!r:.60} is not the answer_key of an exported question; "
            "the response comes first, and the question second"
        ) from None


def key_for_call(
    code: str, input: str, task: str, entry_point: str | None, language: str, execute: Execute
) -> AnswerKey:
    """Finds the truth as the study of that name does, and refuses what it would exclude."""
    if task not in _TASKS:
        raise BadInput(f'unknown task "{task}"; {suggestion(task, _TASKS)}')
    try:
        program = _program(code, entry_point, language)
        input = input if program.language == "python" else input_of(program, input)
    except Unusable as fault:
        raise BadInput(": ".join(filter(None, fault.args))) from None
    study = STUDIES[task]
    [made] = study.questions(
        [Problem(program, (Example(input),))], study.options(), Context(0, serial(execute))
    )
    if isinstance(made, Exclusion):
        raise BadInput(": ".join(filter(None, ["this cannot be asked", made.reason, made.detail])))
    return AnswerKey(task, made, Limits())


def _program(code: str, entry_point: str | None, language: str) -> Program:
    if (name := language_called(language) or language) != "python":
        return program_of(name, code, entry_point or "")
    return Program("", code, entry_point or _only_function(code), "")


def _only_function(code: str) -> str:
    defined = list(functions(parse(code)))
    if len(defined) != 1:
        named = ", ".join(defined) or "no function"
        raise BadInput(f"the code defines {named}; give an entry_point")
    return defined[0]
