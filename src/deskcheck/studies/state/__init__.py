"""State prediction: what the receiver and the arguments hold after a call, and what it printed.

Each subject is a question of its own, so that one slip costs one mark and the views can tell which.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from deskcheck.grading.marks import Passage
from deskcheck.grading.output import grade_value
from deskcheck.grading.predictions import Call
from deskcheck.languages import Prediction
from deskcheck.languages.python.effects import Effect, effects
from deskcheck.records import Case, Exclusion, Grade, Problem, Question, Response
from deskcheck.sandbox.protocol import PRINTED, SCRIPT, UNSTABLE, Execute, Outcome
from deskcheck.studies.per_problem import per_problem
from deskcheck.studies.state.prompts import Options, state_question
from deskcheck.studies.study import Context, Study
from deskcheck.truth import settle


def questions(
    problems: Iterable[Problem], options: Options, context: Context
) -> Iterator[Question | Exclusion]:
    return per_problem(partial(_for_problem, options), problems, context, of_effects=True)


def _for_problem(
    options: Options, problem: Problem, execute: Execute
) -> Iterator[Question | Exclusion]:
    name = problem.program.problem
    if problem.program.entry_point == SCRIPT:
        yield Exclusion(name, "a script's only effect is its output, which `output` asks")
        return
    if not problem.examples:
        yield Exclusion(name, "the data set gives no input")
    for part in problem.by_setup():
        settled = settle(part.program, part.examples, execute)
        for example, case in zip(part.examples, settled, strict=True):
            if isinstance(case, Exclusion) and case.reason == UNSTABLE:  # the result is not asked
                case = Case(part.program, example.input, Outcome(value="..."), example.kind)
            yield from [case] if isinstance(case, Exclusion) else _for_case(options, case, execute)


def _for_case(options: Options, case: Case, execute: Execute) -> list[Question | Exclusion]:
    program = case.program
    excluded = partial(Exclusion, program.problem, variant=program.variant, input=case.input)
    if case.outcome.raises:
        return [excluded("the call raises")]
    found = effects(program, case.input, execute)
    made: list[Question | Exclusion] = [one for one in found if isinstance(one, Exclusion)]
    for effect in found:
        if isinstance(effect, Effect) and (effect.changed or options.unchanged):
            made += [state_question(case, effect, style) for style in options.styles]
    return made or [excluded("the call changes nothing and prints nothing")]


@dataclass
class _Effect(Call):
    """What is said of the call's result is no answer here."""

    subject: str = ""

    def words(self, passage: Passage) -> str:
        """`xs = [1]` answers for `xs`."""
        return re.sub(rf"\A`?(?:{self.subject})`? *==? *", "", super().words(passage))

    def read(self, passage: Passage) -> Prediction | None:
        found = super().read(passage)
        of_result = passage.rule == "statement" or (found and found.text == "None")
        return None if of_result and passage.rule != "tags" else found


def grade_state(question: Question, response: Response, execute: Execute) -> Grade:
    case, printed = question.case, question.details["subject"] == PRINTED
    receiver = case.program.entry_point.rpartition(".")[0]
    names = [question.details["subject"], *filter(str.isidentifier, [receiver, case.input])]
    subject = "(?!)" if printed else "|".join(map(re.escape, names))
    asked = _Effect(
        case.program.code, case.program.entry_point, case.input, printed, subject=subject
    )
    return grade_value(question, response, asked)


STUDY = Study(Options, questions, grade_state)
