"""Output prediction (CRUXEval-O, Gu et al. 2024): given a program and a call, say what it gives.

The wording is ours, and a call that raises is asked like any other.
"""

from collections.abc import Iterable, Iterator
from functools import partial

from deskcheck.grading.output import grade_output
from deskcheck.records import Exclusion, Problem, Question
from deskcheck.sandbox.protocol import Execute
from deskcheck.studies.output.prompts import StyleOptions, output_question
from deskcheck.studies.per_problem import per_problem
from deskcheck.studies.study import Context, Study
from deskcheck.truth import own_cases


def questions(
    problems: Iterable[Problem], options: StyleOptions, context: Context
) -> Iterator[Question | Exclusion]:
    return per_problem(partial(_for_problem, options), problems, context)


def _for_problem(
    options: StyleOptions, problem: Problem, execute: Execute
) -> list[Question | Exclusion]:
    made: list[Question | Exclusion] = []
    for case in own_cases(problem, execute):
        if isinstance(case, Exclusion):
            made.append(case)
        else:
            made += [output_question(case, style) for style in options.styles]
    return made


STUDY = Study(StyleOptions, questions, grade_output, language=None)
