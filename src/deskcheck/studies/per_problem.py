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
    work: Work[T], problems: Iterable[Problem], context: Context
) -> Iterator[T | Exclusion]:
    """`work` must pickle, as for `Context.map`."""
    for made in context.map(partial(_all_or_excluded, work), problems):
        yield from made


def or_excluded(problem: Problem, make: Callable[[], T]) -> T | Exclusion:
    try:
        return make()
    except Exception as error:
        return left_out(error, problem.program.problem, "its questions could not be made")


def _all_or_excluded(work: Work[T], problem: Problem, execute: Execute) -> list[T | Exclusion]:
    made = or_excluded(problem, lambda: list(work(problem, execute)))
    return [made] if isinstance(made, Exclusion) else made
