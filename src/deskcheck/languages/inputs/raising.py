"""Calls that raise, each with the most similar call of the same program that returns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import chain, islice
from random import Random

from deskcheck.identity import rng as seeded
from deskcheck.languages.drafts import InputKit
from deskcheck.languages.inputs.anchors import has_empty
from deskcheck.languages.inputs.exploring import starting_point
from deskcheck.languages.inputs.mutated import Mutator
from deskcheck.languages.inputs.neighbours import neighbour
from deskcheck.languages.inputs.tiers import Tiers
from deskcheck.languages.inputs.trials import Bench, Trial
from deskcheck.records import Example, Problem
from deskcheck.sandbox.protocol import Execute

_NEIGHBOURS = 16
_SPOILED = 32
_LOOK_ALIKES = 8
_MOST_STEPS = 2000


@dataclass(frozen=True)
class Pair:
    """Both calls have been run once. They are still to be settled."""

    raises: str
    depth: int  # 0 if the call never got into the program, and more for a later failure
    raising: Example
    returning: Example
    mistyped: bool = False  # the raising call announces itself, with an argument of a wrong type


def raising_pairs(problem: Problem, seed: int, execute: Execute) -> list[Pair]:
    """For each class of exception that the program can be made to raise, its least obvious call."""
    problem = replace(problem, contract="")  # a contract is there to keep these inputs out
    tiers = Tiers(problem, seed, execute)
    start = tiers.starting_case()
    if start is None:
        return []
    bench = Bench(problem, execute)
    mutator = Mutator(problem, start, seed, bench)
    made = [*chain.from_iterable(islice(mutator.batches(_NEIGHBOURS), 1))]
    made += mutator.further(made)
    spoiled = chain.from_iterable(islice(tiers.spoiled_trials(_SPOILED), 1))
    made += [trial for trial in spoiled if bench.is_new(trial.example.input)]

    def subtlety(trial: Trial) -> tuple[bool, bool, int]:
        empty = has_empty(bench.kit, trial.example.input)
        return not tiers.is_mistyped(trial), not empty, trial.depth

    best: dict[str, Trial] = {}
    raising = [trial for trial in (*tiers.own("invalid"), *made) if trial.outcome.raises]
    for trial in sorted(raising, key=subtlety, reverse=True):
        best.setdefault(trial.outcome.raises or "", trial)

    rng, pairs, used = seeded("raising", seed, problem.program.problem), [], set()
    for raises, trial in best.items():
        if not (mistyped := tiers.is_mistyped(trial)):
            texts = filter(bench.is_new, _look_alikes(problem, bench.kit, trial.example.input, rng))
            made += bench.run([Example(text) for text in islice(texts, _LOOK_ALIKES)], _MOST_STEPS)
        # A wrongly typed call that returns is the fair match of one that raises, and of no other.
        returning = [
            Example(other.example.input, kind="mutated")
            for other in made
            if not other.outcome.raises and (mistyped or not tiers.is_mistyped(other))
        ]
        # A model may have learnt the data set's own call by heart, so that one is the last resort.
        returning = returning or [Example(start.input, kind=start.input_kind)]
        if free := [example for example in returning if example not in used]:
            used.add(match := _most_like(trial.example, free))
            pairs.append(Pair(raises, trial.depth, trial.example, match, mistyped))
    return pairs


def _look_alikes(problem: Problem, kit: InputKit, arguments: str, rng: Random) -> Iterator[str]:
    draft, _ = starting_point(replace(problem, examples=()), kit, arguments)
    if draft and draft.values:
        for _ in range(4 * _LOOK_ALIKES):
            yield neighbour(draft, rng.randrange(len(draft.values)), kit.constants, rng).text


def _most_like(example: Example, others: list[Example]) -> Example:
    text = example.input[:200]
    return max(others, key=lambda other: SequenceMatcher(None, other.input[:200], text).ratio())
