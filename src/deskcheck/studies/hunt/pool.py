"""The inputs that a hunt can ask one program on. Finding them costs executions and no questions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from random import Random

from deskcheck.identity import rng
from deskcheck.languages import language_of, outcome_text
from deskcheck.languages.drafts import MOST_STEPS, Draft, InputKit, Operation
from deskcheck.languages.inputs.exploring import Outset, leaps_from
from deskcheck.languages.inputs.faults import is_mistyped
from deskcheck.languages.inputs.neighbours import neighbour
from deskcheck.languages.inputs.shrinking import Size, numbers_in, shrunk, size_of
from deskcheck.languages.inputs.trials import Bench, Trial
from deskcheck.records import Case, Example, Problem, Program
from deskcheck.sandbox.protocol import SCRIPT, Execute

Feature = tuple[int, str]  # an operation, a branch, an exception or a rewrite

# Or a program whose examples are `f([])` or `f(3)` would have no other input.
_LEAST_INPUT, _LEAST_OUTPUT, _LEAST_STEPS, _LEAST_NUMBER = 12, 24, 12, 20
_MOST_EXAMPLES = 20
_BATCH = 20
_ATTEMPTS = 10  # for each input wanted; these cost no execution
_DESCENT = 6  # steps of shrinking between two questions
_MOST_LEADS = 8


@dataclass(frozen=True)
class Reach:
    """An input, and what the original program does on it."""

    input: str
    size: Size
    result: str
    raises: str | None
    unreached: frozenset[int]
    operations: frozenset[Operation]
    features: frozenset[Feature]


@dataclass(frozen=True)
class _Bounds:
    """No hunted call is larger or longer than the largest and longest of the data set's own."""

    input: int
    output: int
    steps: int
    number: float


@dataclass
class Pool:
    """It travels between processes, so it holds no sandbox. `Workshop` adds to it."""

    problem: Problem
    seed: int
    bounds: _Bounds = field(default=_Bounds(0, 0, 0, 0))
    programs: dict[str, Program] = field(default_factory=dict)  # by variant
    examples: list[Reach] = field(default_factory=list)
    reaches: dict[str, Reach | None] = field(default_factory=dict)  # None if it cannot be asked
    leads: list[str] = field(default_factory=list)  # each showed a feature first
    features: set[Feature] = field(default_factory=set)
    draws: int = 0

    def __iter__(self) -> Iterator[Reach]:
        return filter(None, self.reaches.values())


def starting_trials(bench: Bench, cases: Sequence[Case]) -> list[Trial]:
    """Of the data set's own cases, those that a hunt starts from."""
    cases = [case for case in cases if not case.outcome.raises] or cases
    return bench.run([Example(case.input) for case in cases[:_MOST_EXAMPLES]], MOST_STEPS)


class Workshop:
    """A pool with the means to execute."""

    def __init__(self, pool: Pool, execute: Execute) -> None:
        self._pool, self._problem, self._execute = pool, pool.problem, execute
        self._language = language_of(pool.problem.program)

    @cached_property
    def _bench(self) -> Bench:
        return Bench(self._problem, self._execute)

    @property
    def _kit(self) -> InputKit:
        return self._bench.kit

    def begin(self, cases: Sequence[Case], rewrites: Sequence[str]) -> None:
        """From the data set's own cases."""
        pool, program = self._pool, self._problem.program
        trials = starting_trials(self._bench, cases)
        cases = [case for case in cases if any(t.example.input == case.input for t in trials)]
        if not cases:
            return
        drafts = filter(None, (self._kit.take_apart(case.input) for case in cases))
        numbers = [n for draft in drafts for n in numbers_in(draft)]
        pool.bounds = _Bounds(
            max(_LEAST_INPUT, *(_length(case.input) for case in cases)),
            max(_LEAST_OUTPUT, *(2 * len(outcome_text(case.outcome)) for case in cases)),
            max([_LEAST_STEPS, *(trial.outcome.steps for trial in trials)]),
            max([_LEAST_NUMBER, *(2 * abs(n) for n in (*numbers, *self._kit.constants.numbers))]),
        )
        pool.examples = self._add(trials)
        pool.programs[program.variant] = program
        if rewrites:
            for made in self._language.rewritten(
                program, cases, rewrites, pool.seed, self._execute
            ):
                if isinstance(made, Program):
                    pool.programs[made.variant] = made

    def grow(self, failures: Sequence[str] = ()) -> None:
        """Mutates the examples, the latest inputs that reached something new, and `failures`."""
        pool = self._pool
        own = [reach.input for reach in pool.examples]
        leads = [*own[:2], *own[:2], *pool.leads[-_MOST_LEADS:], *failures[-_MOST_LEADS:]]
        texts = leaps_from(self._problem, self._kit, leads, _BATCH * _ATTEMPTS, self._rng())
        self._tried(islice(filter(self._is_new, _distinct(texts)), _BATCH))

    def smaller(self, reach: Reach) -> list[Reach]:
        """Those one step down, the smallest first.

        They end in the same way, or most finds would shrink to an empty input that raises.
        """
        start = Outset.at(self._problem, self._kit, reach.input)
        texts = shrunk(start) if start else []
        below = self._tried(texts[:_BATCH] + texts[_BATCH :: 1 + len(texts) // _BATCH])
        below = [one for one in below if one.size < reach.size and one.raises == reach.raises]
        return sorted(below, key=lambda one: one.size)

    def least(self, reach: Reach, keeping: frozenset[Feature]) -> Reach:
        """As far down as these features can be kept."""
        for _ in range(_DESCENT):
            below = next((one for one in self.smaller(reach) if keeping <= one.features), None)
            if not below:
                break
            reach = below
        return reach

    def near(self, reach: Reach) -> list[Reach]:
        """Inputs that are one edit away."""
        if not (start := Outset.at(self._problem, self._kit, reach.input)):
            return []
        random, texts = self._rng(), shrunk(start)[-_BATCH // 2 :]
        for _ in range(_BATCH):
            slot = start.slot(random)
            edited = neighbour(start.draft, slot, self._kit.constants, random)
            texts += [mended.text] if (mended := start.mended(edited, slot)) else []
        return self._tried(texts)

    def case(self, variant: str, reach: Reach) -> Case | None:
        """The truth, by the usual rules. A rewrite must give the original's outcome here too."""
        example = Example(
            reach.input, kind="regular" if reach in self._pool.examples else "mutated"
        )
        [case] = self._language.settle(self._pool.programs[variant], [example], self._execute)
        return (
            case if isinstance(case, Case) and outcome_text(case.outcome) == reach.result else None
        )

    def _is_new(self, text: str) -> bool:
        return text not in self._pool.reaches and self._fits(text)

    def _fits(self, text: str) -> bool:
        bounds = self._pool.bounds
        if _length(text) > bounds.input or not (draft := self._kit.take_apart(text)):
            return False
        # A script's numbers are mostly counts and positions, which a sign would make malformed.
        script = self._problem.program.entry_point == SCRIPT
        if script and "-" in text and all("-" not in one.input for one in self._pool.examples):
            return False
        small = all(abs(number) <= bounds.number for number in numbers_in(draft))
        return small and not is_mistyped(draft, self._models)

    @cached_property
    def _models(self) -> list[Draft]:
        return list(filter(None, (self._kit.take_apart(one.input) for one in self._pool.examples)))

    def _tried(self, texts: Iterable[str]) -> list[Reach]:
        pool, texts = self._pool, list(dict.fromkeys(texts))
        new = list(filter(self._is_new, texts)) if not self._bench.tired else []
        pool.reaches |= dict.fromkeys(new)
        trials = self._bench.run(self._bench.allowed(list(map(Example, new))), pool.bounds.steps)
        self._add([t for t in trials if len(outcome_text(t.outcome)) <= pool.bounds.output])
        return list(filter(None, map(pool.reaches.get, texts)))

    def _add(self, trials: Sequence[Trial]) -> list[Reach]:
        pool, kit, added = self._pool, self._kit, []
        met = kit.operations([trial.example.input for trial in trials], self._execute)
        for trial, operations in zip(trials, met, strict=True):
            text, outcome = trial.example.input, trial.outcome
            features = {*operations, *((line, f"to {end}") for line, end in kit.branches(outcome))}
            features |= {(outcome.line or 0, outcome_text(outcome))} if outcome.raises else set()
            size = size_of(draft) if (draft := kit.take_apart(text)) else (len(text), 0)
            result, missed = outcome_text(outcome), kit.unreached(outcome)
            added.append(
                Reach(text, size, result, outcome.raises, missed, operations, frozenset(features))
            )
            pool.reaches[text] = added[-1]
            if not (outcome.raises or features <= pool.features):
                pool.leads.append(text)
            pool.features |= features
        return added

    def _rng(self) -> Random:
        self._pool.draws += 1
        return rng("hunt", self._pool.seed, self._problem.program.problem, self._pool.draws)


def _length(arguments: str) -> int:
    """A sign makes a number no larger, and the spaces after commas are a matter of style."""
    return len(arguments.replace(", ", ",").replace(": ", ":").replace("-", ""))


def _distinct(texts: Iterable[str]) -> Iterator[str]:
    seen: set[str] = set()
    for text in texts:
        if text not in seen:
            seen.add(text)
            yield text
