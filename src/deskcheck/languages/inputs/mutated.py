"""Mutated inputs: neighbours of one input, of its types and about its size."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from deskcheck.identity import rng as seeded
from deskcheck.languages import outcome_text
from deskcheck.languages.drafts import MOST_STEPS, Draft
from deskcheck.languages.inputs.exploring import Outset, explored
from deskcheck.languages.inputs.neighbours import neighbour
from deskcheck.languages.inputs.trials import Bench, KeptCases, Trial
from deskcheck.records import Case, Example, Problem
from deskcheck.sandbox.protocol import Execute

_ROUNDS = 8
_ATTEMPTS = 60  # edits tried for each input wanted; these cost no execution
_RAISING_SHARE = 0.2  # more than this are kept only where too few neighbours return
_FURTHEST = 100  # characters that an input may have, if it takes that to get past a guard


def mutated_cases(
    problem: Problem, case: Case, count: int, seed: int, execute: Execute
) -> list[Case]:
    """Up to `count` neighbours of the case's input, all different from it and from each other.

    Those that take a new branch come first, then those with a new outcome.
    """
    bench, kept = Bench(problem, execute), KeptCases()
    mutator = Mutator(problem, case, seed, bench)
    raising_room = round(count * _RAISING_SHARE)
    for trial in mutator.original:
        kept.note(trial)

    def rank(trial: Trial) -> tuple[object, ...]:
        surplus = bool(trial.traits) and kept.traits["raises"] >= raising_room
        return not surplus, kept.widens(trial), *kept.novelty(trial)

    bench.keep_from(
        mutator.batches(count),
        count,
        kept,
        rank,
        worth=lambda trial: None if trial.outcome.raises else trial.behaviour,
        patience=0,
        further=mutator.further,
    )
    return kept.cases


class Mutator:
    """Runs the neighbours of one case's input."""

    def __init__(self, problem: Problem, case: Case, seed: int, bench: Bench) -> None:
        self._problem, self._input, self._bench = problem, case.input, bench
        self._rng = seeded("mutated", seed, problem.program.problem, case.input)
        bench.is_new(case.input)
        self.original = bench.run([Example(case.input)], MOST_STEPS)  # none if it runs too long
        steps = [1000 + 4 * trial.outcome.steps for trial in self.original]
        self._most_steps = min([MOST_STEPS, *steps])
        self._most_output = 200 + 4 * len(outcome_text(case.outcome))

    def batches(self, count: int) -> Iterator[list[Trial]]:
        """Each is further from the original than the last."""
        texts = filter(self._bench.is_new, self._neighbours(count * _ATTEMPTS))
        for _ in range(_ROUNDS):
            if not (batch := [Example(text) for text in islice(texts, count + count // 2 + 1)]):
                return
            yield self._run(self._bench.allowed(batch))

    def further(self, near: list[Trial]) -> list[Trial]:
        """Inputs for the branches that `near` ones miss. Only those may differ more in size."""
        known, kit = [*self.original, *near], self._bench.kit
        most = max(_FURTHEST, 2 * len(self._input))
        found = explored(self._problem, self._bench, known, most, self._run, self._rng)
        taken = {branch for trial in known for branch in kit.branches(trial.outcome)}
        return [trial for trial in found if not kit.branches(trial.outcome) <= taken]

    def _run(self, examples: list[Example]) -> list[Trial]:
        examples = [replace(example, kind="mutated") for example in examples]
        return [
            replace(trial, traits=frozenset(["raises"] if trial.outcome.raises else []))
            for trial in self._bench.run(examples, self._most_steps)
            if len(outcome_text(trial.outcome)) <= self._most_output
        ]

    def _neighbours(self, attempts: int) -> Iterator[str]:
        kit, rng = self._bench.kit, self._rng
        if not (start := Outset.at(self._problem, kit, self._input)):
            return
        size = len(start.draft.text)
        for attempt in range(attempts):
            draft: Draft | None = start.draft
            for _ in range(rng.randint(1, 3 + 8 * attempt // attempts)):
                slot = start.slot(rng)
                draft = draft and start.mended(neighbour(draft, slot, kit.constants, rng), slot)
            if draft and abs(len(text := draft.text) - size) <= max(8, size // 2):
                yield text
