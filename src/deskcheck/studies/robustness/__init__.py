"""Robustness ("How Robustly do LLMs Understand Execution Semantics?"): the same question again,
with the program rewritten or its input mutated.

The paper checks a rewrite on one input. We check it on every example and every mutated input.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

from pydantic import Field, model_validator

from deskcheck.grading.output import grade_output
from deskcheck.languages import language_of, outcome_text
from deskcheck.languages.inputs.anchors import UNREACHED, Anchors
from deskcheck.languages.python.rewrites import BUILT_IN
from deskcheck.records import Case, Exclusion, Grade, Problem, Program, Question, Response, Verdict
from deskcheck.sandbox.protocol import Execute, Outcome
from deskcheck.studies.notation import tolerant
from deskcheck.studies.output.prompts import StyleOptions, output_question
from deskcheck.studies.per_problem import per_problem, under_one_setup
from deskcheck.studies.rewrite_names import RewriteNames
from deskcheck.studies.study import Context, Study
from deskcheck.truth import own_cases

_PROOF_INPUTS = 10  # asking about fewer mutated inputs does not weaken the proof
_PLACINGS = 4  # seeds tried, for a rewrite that chooses its place at random


class Options(StyleOptions):
    inputs: int = Field(default=10, ge=0, le=1000)
    rewrites: RewriteNames = tuple(BUILT_IN)

    @model_validator(mode="after")
    def _perturbs_something(self) -> Self:
        if not self.inputs and not self.rewrites:
            raise ValueError("with no inputs and no rewrites there is nothing to compare")
        return self


def questions(
    problems: Iterable[Problem], options: Options, context: Context
) -> Iterator[Question | Exclusion]:
    return per_problem(partial(_for_problem, options, context.seed), problems, context)


def _for_problem(
    options: Options, seed: int, problem: Problem, execute: Execute
) -> list[Question | Exclusion]:
    problem, others = under_one_setup(problem)
    settled = [*own_cases(problem, execute), *others]
    cases = [case for case in settled if isinstance(case, Case)]
    made: list[Question | Exclusion] = [each for each in settled if isinstance(each, Exclusion)]
    if not cases:
        return made
    anchors = Anchors(problem, execute)
    returning = [case for case in cases if not case.outcome.raises] or cases
    original = min(anchors.widest(returning), key=lambda case: case.input_kind != "regular")
    wanted = max(options.inputs, _PROOF_INPUTS if options.rewrites else 0)
    language = language_of(problem.program)
    mutated = language.mutated_cases(problem, original, wanted, seed, execute)
    if len(mutated) < options.inputs:
        detail = f"{len(mutated)} of {options.inputs}; those found are asked"
        made.append(Exclusion(problem.program.problem, "too few mutated inputs", detail))
    asked: list[tuple[Case, dict[str, Any]]] = [(original, {})]
    asked += [(case, _lure(case, original)) for case in mutated[: options.inputs]]
    # By default it makes those that the language has. One that is asked for is missed aloud.
    names = (
        language.rewrites
        if language.rewrites and options.rewrites == tuple(BUILT_IN)
        else options.rewrites
    )
    for found in _anchored(anchors, [original, *cases, *mutated], names, seed, execute):
        if isinstance(found, Exclusion):
            made.append(found)
            continue
        program, anchor = found
        if anchor is original:
            asked.append((replace(original, program=program), {}))
        else:
            if all(case.input != anchor.input for case, _ in asked):
                asked.append((anchor, {"only_anchor": True}))
            # `mutated` names a perturbation, and this question's is the rewrite.
            plain = replace(anchor, input_kind="regular") if anchor in mutated else anchor
            asked.append((replace(plain, program=program), {"anchored": True}))
    for case, details in asked:
        made += [output_question(tolerant(case), style, details) for style in options.styles]
    return made


def _anchored(
    anchors: Anchors, cases: Sequence[Case], names: Sequence[str], seed: int, execute: Execute
) -> Iterator[tuple[Program, Case] | Exclusion]:
    """Each rewrite with the case to ask it on. Of equally good cases, the earliest is taken."""
    cases, program = list(dict.fromkeys(cases)), cases[0].program
    rewritten = partial(language_of(program).rewritten, program, cases)
    valid = [case for case in cases if case.input_kind != "invalid"] or cases
    widest = anchors.widest(valid) if names else valid

    def placed(draft: Program) -> tuple[Program, Case] | Exclusion:
        for attempt in range(1, _PLACINGS + 1):
            if anchor := anchors.reaching(widest, draft):
                return draft, anchor
            [again] = rewritten([draft.variant], seed + attempt, execute)
            if isinstance(again, Exclusion) or again == draft:
                break
            draft = again
        return Exclusion(program.problem, UNREACHED, variant=draft.variant)

    for draft in rewritten(names, seed, execute):
        yield draft if isinstance(draft, Exclusion) else placed(draft)


def _lure(mutated: Case, original: Case) -> dict[str, str]:
    """What a model that answers from memory would say, where that is wrong."""
    if language_of(original.program).same_outcome(mutated.outcome, original):
        return {}
    return {"original_output": outcome_text(original.outcome)}


def grade_answer(question: Question, response: Response, execute: Execute) -> Grade:
    grade = grade_output(question, response, execute)
    remembered = question.details.get("original_output")
    if remembered is None or grade.verdict is Verdict.CORRECT:
        return grade
    # The same grader, so that the original's output is recognised in every form that it would be.
    case = replace(question.case, outcome=Outcome(value=remembered))
    as_original = grade_output(replace(question, case=case, expected=remembered), response, execute)
    if as_original.verdict is Verdict.CORRECT:
        return replace(grade, details={**grade.details, "recalled": True})
    return grade


STUDY = Study(Options, questions, grade_answer, language=None, version=3)
