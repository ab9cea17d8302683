"""Which solution is the reference, and whether another does what it does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from deskcheck.languages import outcome_text
from deskcheck.languages.python.values import same_outcome
from deskcheck.records import Case, Example, Exclusion, Problem, Program
from deskcheck.sandbox.protocol import SCRIPT, Execute, Outcome, Request
from deskcheck.studies.consistency.families import Family, Implementation
from deskcheck.truth import settle

DISAGREES = "disagrees with the reference"
NO_OUTCOME = "the implementation gives no outcome"
DOES_NOT_LOAD = "the implementation does not load"
_VOTERS = 12  # each is run on the inputs of all the others


@dataclass(frozen=True)
class Reference:
    family: Family
    problem: Problem
    cases: tuple[Case, ...]  # all of the problem's inputs that have an outcome
    exclusions: tuple[Exclusion, ...]


def remembering(execute: Execute) -> Execute:
    """Makes each request once: a family's members meet the same inputs many times."""
    known: dict[Request, Outcome] = {}

    def once(requests: Sequence[Request]) -> list[Outcome]:
        if new := [request for request in dict.fromkeys(requests) if request not in known]:
            known.update(zip(new, execute(new), strict=True))
        return [known[request] for request in requests]

    return once


def reference_of(family: Family, execute: Execute) -> Reference:
    """A problem's inputs are the reference's valid ones, and the other members' regular ones.

    Another member's edge inputs were made for that program, and often break the task's rules.
    """
    execute = remembering(execute)
    exclusions: list[Exclusion] = []
    for problem in _by_support(family, execute):
        settled = settle(problem.program, _valid(problem), execute)
        exclusions += [each for each in settled if isinstance(each, Exclusion)]
        if cases := [each for each in settled if isinstance(each, Case)]:
            cases += _further_cases(problem, family, execute)
            return Reference(family, problem, tuple(cases), tuple(exclusions))
        if not settled:
            exclusions.append(Exclusion(problem.program.problem, "the data set gives no input"))
    return Reference(family, family.members[0], (), tuple(exclusions))


def fault(candidate: Implementation, cases: Sequence[Case], execute: Execute) -> Exclusion | None:
    """Why it is not the same function on these cases of the reference, if it is not."""
    program, start = candidate.program, 0
    while batch := cases[start : 2 * start + 1]:  # small at first: endless code costs a time limit
        start += len(batch)
        for case, outcome in zip(batch, run(program, batch, execute), strict=True):
            if outcome.excluded:
                return candidate.dropped(NO_OUTCOME, outcome.excluded, case.input)
            if outcome.raises and outcome.phase == "load":
                return candidate.dropped(DOES_NOT_LOAD, f"{outcome.raises}: {outcome.message:.200}")
            if not agrees(outcome, case) and is_steady(case, execute):
                got, wanted = outcome_text(outcome), outcome_text(case.outcome)
                detail = f"it gives {got:.200}; the reference gives {wanted:.200}"
                return candidate.dropped(DISAGREES, detail, case.input)
    return None


def run(program: Program, cases: Sequence[Case], execute: Execute) -> list[Outcome]:
    return execute([program.request(case.input) for case in cases])


def agrees(outcome: Outcome, case: Case) -> bool:
    program = case.program
    return same_outcome(outcome, case.outcome, program.atol, printed=program.entry_point == SCRIPT)


def is_steady(case: Case, execute: Execute) -> bool:
    return isinstance(settle(case.program, [Example(case.input)], execute)[0], Case)


def _valid(problem: Problem) -> list[Example]:
    return [example for example in problem.examples if example.kind != "invalid"]


def _further_cases(problem: Problem, family: Family, execute: Execute) -> list[Case]:
    """There can be hundreds, so each is run once here, and settled only if it comes to matter."""
    regular = [e for member in family.members for e in member.examples if e.kind == "regular"]
    own = {example.input for example in problem.examples}
    examples = {e.input: e for e in (*regular, *problem.spares) if e.input not in own}.values()
    return [case for case in _tried(problem, examples, execute) if case.outcome.value]


def _by_support(family: Family, execute: Execute) -> list[Problem]:
    """First the member that the fewest others would fail against; on a tie, the earliest."""
    members = family.members
    voters = members[:_VOTERS] if len(members) > 2 else ()

    def dissent(problem: Problem, enough: int) -> int:
        own = [
            case for case in _tried(problem, _valid(problem), execute) if not case.outcome.excluded
        ]
        if not any(case.outcome.value for case in own):
            return enough
        cases = own + _further_cases(replace(problem, spares=()), family, execute)
        others = (Implementation(v.program, "dataset", None) for v in voters if v is not problem)
        faults = filter(None, (fault(other, cases, execute) for other in others))
        return len(list(islice(faults, enough)))

    best, least = members[0], len(voters)
    for problem in voters:
        if least and (count := dissent(problem, least)) < least:
            best, least = problem, count
    return [best, *(member for member in members if member is not best)]


def _tried(problem: Problem, examples: Iterable[Example], execute: Execute) -> list[Case]:
    cases = [Case(problem.program, e.input, Outcome(), e.kind) for e in examples]
    outcomes = run(problem.program, cases, execute)
    return [replace(case, outcome=got) for case, got in zip(cases, outcomes, strict=True)]
