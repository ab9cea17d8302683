"""State prediction: what the receiver and the arguments hold after a call, and what it printed.

Each subject is a question of its own, so that one slip costs one mark and the views can tell which.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from deskcheck.grading.output import grade_output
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


def grade_state(question: Question, response: Response, execute: Execute) -> Grade:
    if question.details["subject"] != PRINTED:
        subject = re.escape(question.details["subject"])  # `xs = [1]` answers for `xs`
        text = re.sub(rf"(?<=\[ANSWER\])\s*`?{subject}`?\s*==?", "", response.text)
        turns = (*response.turns[:-1], replace(response.turns[-1], text=text))
        return grade_output(question, replace(response, turns=turns), execute)
    # Printed text is read as a script's is: quoted or not, and whatever ends its lines.
    script = replace(question.case.program, entry_point=SCRIPT)
    case = replace(question.case, program=script, outcome=Outcome(value=question.expected))
    return grade_output(replace(question, case=case), response, execute)


STUDY = Study(Options, questions, grade_state)
