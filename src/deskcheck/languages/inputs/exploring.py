"""Seeks the branches that no input has taken yet, as a coverage-guided fuzzer does."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from random import Random

from deskcheck.languages.drafts import Draft, InputKit
from deskcheck.languages.inputs.faults import is_mistyped
from deskcheck.languages.inputs.leaps import leap, stretched
from deskcheck.languages.inputs.neighbours import neighbour
from deskcheck.languages.inputs.space import drafts_of
from deskcheck.languages.inputs.structure import Structure, shared_structure
from deskcheck.languages.inputs.trials import Bench, Pedigree, Trial
from deskcheck.records import Example, Problem
from deskcheck.sandbox.protocol import SCRIPT, Arc

_ROUNDS = 5
_DRY_ROUNDS = 2
_BATCH = 16
_ATTEMPTS = 8  # for each input wanted; these cost no execution
_MOST_EXAMPLES = 20


@dataclass(frozen=True)
class Outset:
    """An input taken apart, with what it shares with the problem's examples."""

    draft: Draft
    structure: Structure
    models: tuple[Draft, ...]  # itself, and the examples in its form

    @classmethod
    def at(cls, problem: Problem, kit: InputKit, arguments: str) -> "Outset | None":
        """None where there is nothing to vary."""
        others = [e.input for e in problem.examples if e.kind == "regular" and e.input != arguments]
        drafts = drafts_of(problem, kit, [arguments, *others[:_MOST_EXAMPLES]])
        if (draft := drafts.get(arguments)) is None or not draft.values:
            return None
        alike = {text: other for text, other in drafts.items() if other.form == draft.form}
        # One call cannot tell structure from coincidence, but a script's counts are rarely chance.
        given = alike.keys() & {example.input for example in problem.examples}
        known = len(given) > 1 or problem.program.entry_point == SCRIPT
        structure = shared_structure([m.values for m in alike.values()]) if known else Structure()
        return cls(draft, structure, tuple(alike.values()))

    def slot(self, rng: Random) -> int:
        slots = range(len(self.draft.values))
        return rng.choice([slot for slot in slots if slot not in self.structure.counts])

    def mended(self, draft: Draft, edited: int, lax: bool = False) -> Draft | None:
        """An emptied collection may be filled with anything, so the types are checked first."""
        if is_mistyped(draft, self.models):
            return None
        return draft if lax else self.structure.mend(draft, edited)


def leaps_from(
    problem: Problem, kit: InputKit, leads: Sequence[str], attempts: int, rng: Random
) -> Iterator[str]:
    """Inputs that are a few edits from one of `leads`, some small and some large."""
    starts = list(filter(None, (Outset.at(problem, kit, lead) for lead in leads)))
    for start in starts[:1]:
        longer = (start.mended(one, 0) for one in stretched(start.draft, kit.constants))
        yield from (one.text for one in longer if one)
    for _ in range(attempts if starts else 0):
        start = rng.choice(starts)
        draft: Draft | None = start.draft
        # A contract knows better than the examples what is valid.
        lax = bool(problem.contract) and rng.random() < 0.5
        for _ in range(rng.choice((1, 1, 2, 3))):
            slot, edit = start.slot(rng), rng.choice((leap, leap, neighbour))
            draft = draft and start.mended(edit(draft, slot, kit.constants, rng), slot, lax)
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
        found += [replace(trial, pedigree=Pedigree.LEAP) for trial in trials]
        gained = follow(trials)
        dry += not gained
    return found
