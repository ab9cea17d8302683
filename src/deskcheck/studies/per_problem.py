"""Makes a study's questions one problem at a time, so that no one problem can stop the rest."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from deskcheck.languages.faults import left_out
from deskcheck.records import Exclusion, Problem
from deskcheck.sandbox.protocol import Execute
from deskcheck.studies.study import Context

T = TypeVar("T")
Work = Callable[[Problem, Execute], Iterable[T | Exclusion]]


def per_problem(
    work: Work[T], problems: Iterable[Problem], context: Context, of_effects: bool = False
) -> Iterator[T | Exclusion]:
    """`work` must pickle, as for `Context.map`. `of_effects`: it does not ask for results."""
    for made in context.map(partial(_all_or_excluded, work, of_effects), problems):
        yield from made


def under_one_setup(problem: Problem) -> tuple[Problem, list[Exclusion]]:
    """For a study that varies one call: the problem under its first set-up, and the rest."""
    first, *others = problem.by_setup()
    reason = "the study varies the calls of one set-up, and this has another"
    name, variant = problem.program.problem, problem.program.variant
    return first, [
        Exclusion(name, reason, "", variant, e.input) for o in others for e in o.examples
    ]


def only_effects(problem: Problem) -> Exclusion:
    reason = "the call returns nothing, so only `state` asks about it"
    return Exclusion(problem.program.problem, reason, variant=problem.program.variant)


def or_excluded(problem: Problem, make: Callable[[], T]) -> T | Exclusion:
    try:
        return make()
    except Exception as error:
        return left_out(error, problem.program.problem, "its questions could not be made")


def _all_or_excluded(
    work: Work[T], of_effects: bool, problem: Problem, execute: Execute
) -> list[T | Exclusion]:
    if problem.only_effects and not of_effects:
        return [only_effects(problem)]
    made = or_excluded(problem, lambda: list(work(problem, execute)))
    return [made] if isinstance(made, Exclusion) else made
