"""Does a model see that a call raises? After "How Robustly do LLMs Understand Execution Semantics?"

The paper takes the raising calls that mutation happens to give. We balance them over classes, and
match each with a returning call of the same program, so that a remedy's cost shows beside its gain.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import Field

from deskcheck.grading.output import grade_output
from deskcheck.languages.inputs import Pair, best_match, raising_pairs
from deskcheck.records import Case, Exclusion, Grade, Problem, Program, Question, Response, Verdict
from deskcheck.sandbox.protocol import Execute
from deskcheck.settings import Settings
from deskcheck.studies.exceptions.balance import balanced
from deskcheck.studies.notation import tolerant
from deskcheck.studies.output.prompts import Style, output_question
from deskcheck.studies.per_problem import per_problem, under_one_setup
from deskcheck.studies.study import Context, Study
from deskcheck.studies.styles import Distinct
from deskcheck.truth import own_cases, settle

_REMEDIES = tuple(Style(name=name) for name in ("plain", "may_raise", "check_first"))

_Offer = tuple[Program, list[Pair]]


class Options(Settings):
    styles: Annotated[tuple[Style, ...], Distinct] = _REMEDIES
    per_class: int | None = Field(None, ge=1)
    per_program: int = Field(2, ge=1)


def questions(
    problems: Iterable[Problem], options: Options, context: Context
) -> Iterator[Question | Exclusion]:
    programs: list[Program] = []
    offers: list[list[Pair]] = []
    for found in per_problem(partial(_offers, context.seed), problems, context):
        if isinstance(found, Exclusion):
            yield found
        else:
            programs.append(found[0])
            offers.append(found[1])
    chosen = balanced(offers, options.per_class, options.per_program, context.seed)
    for made in context.map(partial(_for_program, options), zip(programs, chosen, strict=True)):
        yield from made


def _offers(seed: int, problem: Problem, execute: Execute) -> Sequence[_Offer | Exclusion]:
    problem, others = under_one_setup(problem)
    program = problem.program
    if pairs := raising_pairs(problem, seed, execute):
        return [(program, pairs), *others]
    settled = list(own_cases(problem, execute))
    faults = [each for each in settled if isinstance(each, Exclusion)]
    if len(faults) == len(settled):
        return faults
    return [Exclusion(program.problem, "no raising call has a match", variant=program.variant)]


def _for_program(options: Options, work: _Offer, execute: Execute) -> list[Question | Exclusion]:
    program, pairs = work
    if not pairs:
        reason = "the set has enough calls like those that it offers"
        return [Exclusion(program.problem, reason, variant=program.variant)]
    made: list[Question | Exclusion] = []
    for pair in pairs:
        settled = settle(program, (pair.raising, best_match(program, pair, execute)), execute)
        cases = [case for case in settled if isinstance(case, Case)]
        if len(cases) < len(settled):  # half a pair would unbalance the two sides
            made += [exclusion for exclusion in settled if isinstance(exclusion, Exclusion)]
            continue
        details = {"matched_with": pair.raises}
        for case in cases:
            where = {"line": case.outcome.line} if case.outcome.raises else details
            made += [output_question(tolerant(case), style, where) for style in options.styles]
    return made


def grade_answer(question: Question, response: Response, execute: Execute) -> Grade:
    """As for any output, and notes which class was named and how near it came."""
    grade = grade_output(question, response, execute)
    word, _, predicted = (grade.answer or "").partition(" ")
    truth, right = question.case.outcome, grade.verdict == Verdict.CORRECT
    if word != "raises" or (right and not truth.raises):  # a script may print that very word
        return grade
    # The reader gives "Error" for "raises an exception"; a hedge between classes is no name.
    vague = predicted == "Error" and "Error" not in (truth.raises, *truth.parents)
    named = right or (predicted.isidentifier() and not vague)
    details = {**grade.details, "predicted": predicted if named else "no class"}
    if truth.raises and named and not right:
        details["near_miss"] = "parent class" if predicted in truth.parents else "another class"
    return replace(grade, details=details)


STUDY = Study(
    Options, questions, grade_answer, language=None, needs_inputs=True, version=3, judge_version=1
)
