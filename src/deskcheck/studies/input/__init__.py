"""Input prediction (CRUXEval-I, Gu et al. 2024): given a result, find arguments that produce it.

The wording is ours. Unlike the official scorer, we compare outside the process that runs the
answer, and refuse an answer that does more than build arguments.
"""

from collections.abc import Iterable, Iterator
from functools import partial

from deskcheck.languages import Unreadable, language_of
from deskcheck.records import Case, Exclusion, Grade, Problem, Question, Response
from deskcheck.sandbox.protocol import Execute
from deskcheck.studies.input.grading import PythonTarget
from deskcheck.studies.input.guard import is_open
from deskcheck.studies.input.plain import PlainTarget
from deskcheck.studies.input.prompts import Options, input_question
from deskcheck.studies.per_problem import per_problem
from deskcheck.studies.study import Context, Study
from deskcheck.truth import own_cases


def questions(
    problems: Iterable[Problem], options: Options, context: Context
) -> Iterator[Question | Exclusion]:
    return per_problem(partial(_for_problem, options), problems, context)


def _for_problem(
    options: Options, problem: Problem, execute: Execute
) -> list[Question | Exclusion]:
    made: list[Question | Exclusion] = []
    targets = set()
    for case in own_cases(problem, execute):
        if isinstance(case, Exclusion):
            made.append(case)
            continue
        excluded = partial(
            Exclusion, case.program.problem, variant=case.program.variant, input=case.input
        )
        if case.outcome.raises:
            made.append(excluded("the call raises, so there is no result to aim for"))
        elif case.program.setup and not is_open(case.input):
            made.append(excluded("the set-up lines show the arguments, so there are none to find"))
        elif not _can_be_answered(case):
            made.append(excluded("the arguments are no plain values, as an answer's must be"))
        elif (case.program.setup, case.outcome.value) in targets:
            made.append(excluded("another input has the same result, so it is the same question"))
        else:
            targets.add((case.program.setup, case.outcome.value))
            made += [input_question(case, style) for style in options.styles]
    return made


def _can_be_answered(case: Case) -> bool:
    try:
        if case.program.language != "python":
            language_of(case.program).checked_input(case.program, case.input)
    except Unreadable:
        return False
    return True


def grade_answer(question: Question, response: Response, execute: Execute) -> Grade:
    in_python = question.case.program.language == "python"
    return (PythonTarget if in_python else PlainTarget)(question).grade(response, execute)


STUDY = Study(Options, questions, grade_answer, language=None, needs_inputs=True)
