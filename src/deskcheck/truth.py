"""Ground truth: what a call really does. `Language.settle` says which calls can be asked."""

from collections.abc import Iterator, Sequence

from deskcheck.languages import language_of
from deskcheck.languages.language import Watch
from deskcheck.records import Case, Example, Exclusion, Problem, Program
from deskcheck.sandbox.protocol import Execute, Trace

TRUTH_VERSION = 3
"""Raise it when the sandbox or a language settles a call otherwise: plans are then built anew."""


def settle(
    program: Program, examples: Sequence[Example], execute: Execute, watch: Watch = "nothing"
) -> list[Case | Exclusion]:
    """For each example in turn, its case or the reason that it cannot be asked."""
    return language_of(program).settle(program, examples, execute, watch)


def own_cases(problem: Problem, execute: Execute) -> Iterator[Case | Exclusion]:
    """The cases of the examples that the data set gives."""
    if not problem.examples:
        yield Exclusion(problem.program.problem, "the data set gives no input")
    for part in problem.by_setup():
        yield from settle(part.program, part.examples, execute)


def trace(case: Case, execute: Execute) -> Trace | None:
    """The call's steps, or None if its language has no traces or it could not be traced."""
    request = language_of(case.program).trace_request(case.program, case.input)
    return execute([request])[0].trace if request else None
