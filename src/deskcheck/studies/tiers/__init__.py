"""Output prediction on regular, edge and invalid inputs, as in "Demystifying the Reasoning Errors
of LLMs".

The split of 5, 5 and 2 is the paper's. The inputs that a data set lacks are made by rule, with no
model, and every tier is asked in the same words.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Self

from pydantic import Field, model_validator

from deskcheck.grading.output import grade_output
from deskcheck.languages.inputs import Tiers
from deskcheck.records import Exclusion, Problem, Question
from deskcheck.sandbox.protocol import Execute
from deskcheck.studies.notation import tolerant
from deskcheck.studies.output.prompts import StyleOptions, output_question
from deskcheck.studies.per_problem import per_problem, under_one_setup
from deskcheck.studies.study import Context, Study


class Options(StyleOptions):
    regular: int = Field(5, ge=0, le=100)
    edge: int = Field(5, ge=0, le=100)
    invalid: int = Field(2, ge=0, le=100)

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.regular or self.edge or self.invalid):
            raise ValueError("regular, edge and invalid are all 0, so nothing would be asked")
        return self


def questions(
    problems: Iterable[Problem], options: Options, context: Context
) -> Iterator[Question | Exclusion]:
    return per_problem(partial(_for_problem, options, context.seed), problems, context)


def _for_problem(
    options: Options, seed: int, problem: Problem, execute: Execute
) -> list[Question | Exclusion]:
    problem, others = under_one_setup(problem)
    program, tiers = problem.program, Tiers(problem, seed, execute)
    made: list[Question | Exclusion] = []
    for kind, count, choose in (
        ("regular", options.regular, tiers.regular),
        ("edge", options.edge, tiers.edge),
        ("invalid", options.invalid, tiers.invalid),
    ):
        kept = choose(count)
        for case in kept.cases:
            details = {"traits": sorted(kept.traits_of[case.input])}
            made += [output_question(tolerant(case), style, details) for style in options.styles]
        if len(kept.cases) < count:
            found = f"found {len(kept.cases)} of {count}"
            made.append(
                Exclusion(program.problem, f"too few {kind} inputs", found, program.variant)
            )
    return [*made, *tiers.exclusions, *others]


STUDY = Study(Options, questions, grade_output, language=None, needs_inputs=True, version=2)
