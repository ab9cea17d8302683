"""Seeks the branches that no input has taken yet, as a coverage-guided fuzzer does."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from random import Random

from deskcheck.languages.drafts import Draft, InputKit
from deskcheck.languages.inputs.leaps import leap
from deskcheck.languages.inputs.neighbours import neighbour
from deskcheck.languages.inputs.space import drafts_of
from deskcheck.languages.inputs.structure import Structure, shared_structure
from deskcheck.languages.inputs.trials import Bench, Origin, Trial
from deskcheck.records import Example, Problem
from deskcheck.sandbox.protocol import SCRIPT, Arc

_ROUNDS = 5
_DRY_ROUNDS = 2
_BATCH = 16
_ATTEMPTS = 8  # for each input wanted; these cost no execution
_MOST_EXAMPLES = 20


def starting_point(
    problem: Problem, kit: InputKit, arguments: str
) -> tuple[Draft | None, Structure]:
    """An input taken apart, and the structure that it shares with the problem's examples."""
    others = [e.input for e in problem.examples if e.kind == "regular" and e.input != arguments]
    drafts = drafts_of(problem, kit, [arguments, *others[:_MOST_EXAMPLES]])
    if (original := drafts.get(arguments)) is None:
        return None, Structure()
    alike = [draft.values for draft in drafts.values() if draft.form == original.form]
    # One call cannot tell structure from coincidence, but a script's counts are rarely chance.
    known = len(alike) > 1 or problem.program.entry_point == SCRIPT
    return original, shared_structure(alike) if known else Structure()


def leaps_from(
    problem: Problem, kit: InputKit, leads: Sequence[str], attempts: int, rng: Random
) -> Iterator[str]:
    """Inputs that are a few edits from one of `leads`, some small and some large."""
    starts = [starting_point(problem, kit, lead) for lead in leads]
    for _ in range(attempts if starts else 0):
        draft, structure = rng.choice(starts)
        slots = [s for s in range(len(draft.values) if draft else 0) if s not in structure.counts]
        # A contract knows better than the examples what is valid.
        lax = problem.contract and rng.random() < 0.5
        for _ in range(rng.choice((1, 1, 2, 3)) if slots else 0):
            slot, edit = rng.choice(slots), rng.choice((leap, leap, neighbour))
            draft = draft and edit(draft, slot, kit.constants, rng)
            draft = draft if lax else draft and structure.mend(draft, slot)
        if draft:
            yield draft.text


def explored(
    problem: Problem,
    bench: Bench,
    known: Iterable[Trial],
    most_input: int,
    run: Callable[[list[Example]], list[Trial]],
    rng: Random,
) -> list[Trial]:
    """Further trials, if the `known` ones miss a branch. An input that takes a new one is a lead.

    A round that finds a lead is followed by another, so that the new path gets several inputs.
    """
    kit = bench.kit
    taken: set[Arc] = set()
    leads: list[str] = []

    def follow(trials: Iterable[Trial]) -> bool:
        before = len(taken)
        for trial in sorted(trials, key=lambda trial: -len(trial.outcome.arcs)):
            branches = kit.branches(trial.outcome)
            if not (trial.outcome.raises or (leads and branches <= taken)):
                leads.append(trial.example.input)
            taken.update(branches)
        return len(taken) > before

    follow(known)
    found: list[Trial] = []
    dry, gained = 0, False
    for _ in range(_ROUNDS):
        if bench.tired or not (gained or (len(taken) < kit.branch_count and dry < _DRY_ROUNDS)):
            break
        texts = leaps_from(problem, kit, leads[-1 if gained else -4 :], _BATCH * _ATTEMPTS, rng)
        new = (text for text in texts if len(text) <= most_input and bench.is_new(text))
        trials = run(bench.allowed([Example(text) for text in islice(new, _BATCH)]))
        found += [replace(trial, origin=Origin.LEAP) for trial in trials]
        gained = follow(trials)
        dry += not gained
    return found
