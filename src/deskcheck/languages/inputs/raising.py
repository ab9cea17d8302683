"""Calls that raise, each with the most similar call of the same program that returns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import partial
from itertools import chain, islice
from random import Random

from deskcheck.identity import rng as seeded
from deskcheck.languages.drafts import InputKit
from deskcheck.languages.inputs.anchors import has_empty
from deskcheck.languages.inputs.exploring import Outset
from deskcheck.languages.inputs.mutated import Mutator
from deskcheck.languages.inputs.neighbours import neighbour
from deskcheck.languages.inputs.tiers import Tiers
from deskcheck.languages.inputs.trials import Bench, Trial
from deskcheck.records import Example, Problem, Program
from deskcheck.sandbox.protocol import Execute

_NEIGHBOURS = 16
_SPOILED = 32
_LOOK_ALIKES = 10
_MOST_STEPS, _MOST_OUTPUT = 1000, 300


@dataclass(frozen=True)
class Pair:
    """Both calls have been run once. They are still to be settled."""

    raises: str
    depth: int  # 0 if the call never got into the program, and more for a later failure
    raising: Example
    returning: Example
    mistyped: bool = False  # the raising call announces itself, with an argument of a wrong type
    closer: tuple[str, ...] = ()  # inputs more like it than `returning`, which have not been run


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

    # A model may have learnt the data set's own call by heart, so that one is the last resort.
    returning = [t for t in made if not t.outcome.raises and not tiers.is_mistyped(t)]
    free = [replace(trial.example, kind="mutated") for trial in returning]
    free = free or [Example(start.input, kind=start.input_kind)]
    own = [trial.example for trial in (*tiers.own("regular"), *tiers.own("edge"))]
    for example in own:
        bench.is_new(example.input)
    rng, pairs = seeded("raising", seed, problem.program.problem), []
    for raises, trial in islice(best.items(), len(free)):
        alike, mistyped = partial(_likeness, trial.example.input), tiers.is_mistyped(trial)
        free.remove(match := max(free, key=lambda example: alike(example.input)))
        starts = [max((example.input for example in own), key=alike, default=start.input)]
        starts += [] if mistyped else [trial.example.input]
        edits = (text for one in starts for text in _edits(problem, bench.kit, one, rng))
        closer = [t for t in dict.fromkeys(edits) if alike(t) > alike(match.input)]
        closer = list(islice(filter(bench.is_new, sorted(closer, key=alike)[::-1]), _LOOK_ALIKES))
        pairs.append(Pair(raises, trial.depth, trial.example, match, mistyped, tuple(closer)))
    return pairs


def best_match(program: Program, pair: Pair, execute: Execute) -> Example:
    """For a pair that is to be asked: the input most like the raising one that returns."""
    examples = [Example(text, kind="mutated") for text in pair.closer]
    trials = Bench(Problem(program, ()), execute).run(examples, _MOST_STEPS) if examples else []
    short = (t for t in trials if 0 < len(t.outcome.value or "") <= _MOST_OUTPUT)
    return next((trial.example for trial in short), pair.returning)


def _edits(problem: Problem, kit: InputKit, arguments: str, rng: Random) -> Iterator[str]:
    if start := Outset.at(problem, kit, arguments):
        for _ in range(_LOOK_ALIKES):
            slot = start.slot(rng)
            if edited := start.mended(neighbour(start.draft, slot, kit.constants, rng), slot, True):
                yield edited.text


def _likeness(arguments: str, other: str) -> float:
    return SequenceMatcher(None, other[:200], arguments[:200]).ratio()
