"""Calls that raise, each with the most similar call of the same program that returns."""

from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import chain, islice

from deskcheck.languages.inputs.mutated import mutation_trials
from deskcheck.languages.inputs.tiers import Tiers
from deskcheck.languages.inputs.trials import Bench, KeptCases, Trial
from deskcheck.records import Example, Problem
from deskcheck.sandbox.protocol import Execute

_NEIGHBOURS = 16
_SPOILED = 32
_DEEP_STEPS = 8  # later than this is no better, or the set would be all long runs


@dataclass(frozen=True)
class Pair:
    """Both calls have been run once. They are still to be settled."""

    raises: str
    depth: int  # 0 if the call never got into the program, and more for a later failure
    raising: Example
    returning: Example


def raising_pairs(problem: Problem, seed: int, execute: Execute) -> list[Pair]:
    """For each class of exception that the program can be made to raise, its deepest call."""
    problem = replace(problem, contract="")  # a contract is there to keep these inputs out
    tiers = Tiers(problem, seed, execute)
    start = tiers.starting_case()
    if start is None:
        return []
    bench = Bench(problem, execute)
    neighbours = mutation_trials(problem, start, _NEIGHBOURS, seed, bench, KeptCases())
    spoiled = tiers.spoiled_trials(_SPOILED)
    made = [*chain.from_iterable(islice(neighbours, 1))]
    made += [t for t in chain.from_iterable(islice(spoiled, 1)) if bench.is_new(t.example.input)]
    deepest: dict[str, Trial] = {}
    for trial in sorted([*tiers.own("invalid"), *made], key=_depth, reverse=True):
        if trial.outcome.raises:
            deepest.setdefault(trial.outcome.raises, trial)

    # A model may have learnt the data set's own call by heart, so that one is the last resort.
    returning = [replace(t.example, kind="mutated") for t in made if not t.outcome.raises]
    returning = returning or [Example(start.input, kind=start.input_kind)]
    pairs = []
    for raises, trial in islice(deepest.items(), len(returning)):
        match = _most_like(trial.example, returning)
        returning.remove(match)
        pairs.append(Pair(raises, _depth(trial), trial.example, match))
    return pairs


def _depth(trial: Trial) -> int:
    return 0 if trial.outcome.line is None else 1 + min(trial.outcome.steps, _DEEP_STEPS)


def _most_like(example: Example, others: list[Example]) -> Example:
    text = example.input[:200]
    return max(others, key=lambda other: SequenceMatcher(None, other.input[:200], text).ratio())
