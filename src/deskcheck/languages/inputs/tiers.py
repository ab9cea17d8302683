"""Regular, edge and invalid inputs: the data set's own first, and then ones that we make."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest
from random import Random
from statistics import median_low

from deskcheck.identity import rng as seeded
from deskcheck.languages import language_of, outcome_text
from deskcheck.languages.drafts import MOST_STEPS, SIGNATURE_FAULTS
from deskcheck.languages.inputs.boundaries import LESSER
from deskcheck.languages.inputs.faults import spoiled
from deskcheck.languages.inputs.space import Candidate, Space
from deskcheck.languages.inputs.stdin import GUESSES
from deskcheck.languages.inputs.trials import Bench, KeptCases, Rank, Trial
from deskcheck.records import Case, Example, Exclusion, InputKind, Problem
from deskcheck.sandbox.protocol import SCRIPT, Execute

# "Small enough to reason about". Each grows to twice the typical example, where that is more.
_INPUT_CHARACTERS = 120
_OUTPUT_CHARACTERS = 300
_STEPS = 1000

_MOST_EXAMPLES = 100
_ALIKE_SPARES = 2  # or a data set rich in huge numbers would leave no room for other edges
_ROUNDS = 10
_ATTEMPTS = 150  # for each input wanted; these cost no execution


class Tiers:
    """Makes one problem's inputs. No input is given out twice, so ask for each tier once."""

    def __init__(self, problem: Problem, seed: int, execute: Execute) -> None:
        self.exclusions: list[Exclusion] = []  # the data set's examples that cannot be asked
        self._problem = problem
        self._seed = seed
        self._script = problem.program.entry_point == SCRIPT
        self._bench = Bench(problem, execute)
        self._kit = self._bench.kit
        own = self._own_trials(execute)
        valid = [trial for trial in own if not trial.outcome.raises]
        # Where a data set sorts its inputs into tiers itself, its labels stand.
        labelled = any(example.kind != "regular" for example in problem.examples)
        models = [t for t in valid if t.example.kind == "regular"] or valid
        self._models = models or self._best_guess()
        inputs = [trial.example.input for trial in self._models]
        self._spaces = Space.around(problem, self._kit, inputs, guessed=not models)
        self._own = [placed for trial in own if (placed := self._placed(trial, labelled))]
        self._most_input = self._allowance(_INPUT_CHARACTERS, lambda t: len(t.example.input))
        self._most_output = self._allowance(_OUTPUT_CHARACTERS, _output_length)
        self._most_steps = min(MOST_STEPS, self._allowance(_STEPS, lambda t: t.outcome.steps))

    def regular(self, count: int) -> KeptCases:
        kept = KeptCases()

        def rank(trial: Trial) -> tuple[object, ...]:
            return self._is_small(trial), *kept.novelty(trial)

        return self._fill("regular", count, kept, rank, Space.regular)

    def edge(self, count: int) -> KeptCases:
        regular = (trial for trial in self._own if trial.example.kind == "regular")
        kept = KeptCases(arcs={arc for trial in regular for arc in trial.outcome.arcs})

        def rank(trial: Trial) -> tuple[object, ...]:
            new_branch, new_outcome = kept.novelty(trial)
            repeats = max((kept.traits[trait] for trait in trial.traits), default=0)
            return not trial.traits & LESSER, new_branch, -repeats, new_outcome

        return self._fill("edge", count, kept, rank, Space.edge)

    def invalid(self, count: int) -> KeptCases:
        kept = KeptCases()

        def rank(trial: Trial) -> tuple[object, ...]:
            # Each problem has its own order of faults, so that a data set gets all of them. A bad
            # signature always raises, so its three kinds share one place or they would crowd in.
            fault = min(trial.traits, default="")
            family = SIGNATURE_FAULTS if fault in SIGNATURE_FAULTS else (fault,)
            repeats = sum(kept.traits[kind] for kind in family)
            order = self._rng(family).random(), self._rng(fault).random()
            return -repeats, kept.novelty(trial)[1], *order

        self._keep_own("invalid", count, kept, rank)
        batches = self.spoiled_trials(max(16, 4 * count))
        raising = ([trial for trial in batch if trial.outcome.raises] for batch in batches)
        self._bench.keep_from(raising, count, kept, rank)
        return kept

    def spoiled_trials(self, size: int) -> Iterator[list[Trial]]:
        """Batches of spoiled examples that have been run. Not all of them raise."""
        rng = self._rng("invalid")
        starts = [t.example.input for t in self._models if self._is_small(t)]
        starts = starts or [*islice(self._guesses(), 2)]
        rng.shuffle(starts)
        starts.sort(key=lambda text: bool(self._traits(text)))
        faults = chain.from_iterable(spoiled(self._kit, text, self._script, rng) for text in starts)
        return self._batches("invalid", ((text, frozenset([f])) for f, text in faults), size)

    def starting_case(self) -> Case | None:
        """A call that returns, for mutation to start from."""
        if not self._models:
            return None
        start = min(self._models, key=lambda t: (not self._is_small(t), -len(t.outcome.arcs)))
        return Case(self._problem.program, start.example.input, start.outcome)

    def own(self, kind: InputKind) -> list[Trial]:
        """The data set's examples that belong to this tier."""
        return [trial for trial in self._own if trial.example.kind == kind]

    def _fill(
        self,
        kind: InputKind,
        count: int,
        kept: KeptCases,
        rank: Rank,
        attempt: Callable[[Space, Random], Iterator[Candidate]],
    ) -> KeptCases:
        self._keep_own(kind, count, kept, rank)
        rng = self._rng(kind)
        attempts = range(count * _ATTEMPTS if self._spaces else 0)
        made = chain.from_iterable(attempt(rng.choice(self._spaces), rng) for _ in attempts)
        for candidates in (self._spares(kind, rng), made):
            batches = self._batches(kind, candidates, 6 + 3 * (count - len(kept.cases)))
            valid = ([t for t in batch if not t.outcome.raises] for batch in batches)
            self._bench.keep_from(valid, count, kept, rank, lambda t: not t.traits & LESSER)
        return kept

    def _keep_own(self, kind: InputKind, count: int, kept: KeptCases, rank: Rank) -> None:
        own = [trial for trial in self.own(kind) if kind != "edge" or self._is_small(trial)]
        self._bench.keep(own, count, kept, rank)
        self.exclusions += kept.refused

    def _spares(self, kind: InputKind, rng: Random) -> Iterator[Candidate]:
        """The data set's further inputs of this tier, taking each set of boundaries in turn."""
        small = [e.input for e in self._problem.spares if len(e.input) <= self._most_input]
        groups: dict[frozenset[str], list[Candidate]] = {}
        for text in rng.sample(small, len(small)):
            traits = self._traits(text)
            if traits is not None and bool(traits) == (kind == "edge") and not traits & LESSER:
                groups.setdefault(traits, []).append((text, traits))
        most = _ALIKE_SPARES if kind == "edge" else None
        turns = zip_longest(*(groups[traits][:most] for traits in sorted(groups, key=len)))
        yield from (candidate for turn in turns for candidate in turn if candidate)

    def _batches(
        self, kind: InputKind, candidates: Iterable[Candidate], size: int
    ) -> Iterator[list[Trial]]:
        small = (c for c in candidates if len(c[0]) <= self._most_input + 20 * (kind == "invalid"))
        new = (candidate for candidate in small if self._bench.is_new(candidate[0]))
        for _ in range(_ROUNDS):
            traits = dict(islice(new, size))
            if not traits:
                return
            examples = [Example(text, kind=kind) for text in traits]
            examples = examples if kind == "invalid" else self._bench.allowed(examples)
            yield [
                replace(trial, traits=traits[trial.example.input])
                for trial in self._bench.run(examples, self._most_steps)
                if _output_length(trial) <= self._most_output
            ]

    def _own_trials(self, execute: Execute) -> list[Trial]:
        examples = self._problem.examples
        if len(examples) > _MOST_EXAMPLES:
            examples = tuple(self._rng("examples").sample(examples, _MOST_EXAMPLES))
        distinct = [example for example in examples if self._bench.is_new(example.input)]
        trials = self._bench.run(distinct, MOST_STEPS)
        finished = {trial.example for trial in trials}
        rest = [example for example in distinct if example not in finished]
        for example, case in zip(
            rest,
            language_of(self._problem.program).settle(self._problem.program, rest, execute),
            strict=True,
        ):
            if isinstance(case, Exclusion):
                self.exclusions.append(case)
            else:
                trials.append(Trial(example, replace(case.outcome, steps=MOST_STEPS + 1)))
        allowed = self._bench.allowed([t.example for t in trials if not t.outcome.raises])
        broken = [t.example for t in trials if not t.outcome.raises and t.example not in allowed]
        self._exclude(broken, "the input breaks the data set's contract")
        return [trial for trial in trials if trial.example not in broken]

    def _guesses(self) -> Iterator[str]:
        return map(self._kit.quoted, GUESSES) if self._script else self._kit.guesses()

    def _best_guess(self) -> list[Trial]:
        guesses = [Example(text) for text in self._guesses()]
        trials = self._bench.run(self._bench.allowed(guesses), 10 * _STEPS)
        returning = [trial for trial in trials if not trial.outcome.raises]
        return [max(returning, key=lambda trial: len(trial.outcome.arcs))] if returning else []

    def _placed(self, trial: Trial, labelled: bool) -> Trial | None:
        """One of the data set's examples, in the tier that it really belongs to."""
        example = trial.example
        if trial.outcome.raises:
            return Trial(replace(example, kind="invalid"), trial.outcome)
        if example.kind == "invalid":
            self._exclude([example], "an input given as invalid does not raise")
            return None
        traits = self._traits(example.input) or frozenset()
        if example.kind == "edge" or (traits and not labelled):
            return Trial(replace(example, kind="edge"), trial.outcome, traits)
        return Trial(replace(example, kind="regular"), trial.outcome)

    def _exclude(self, examples: list[Example], reason: str) -> None:
        program = self._problem.program
        self.exclusions += [
            Exclusion(program.problem, reason, "", program.variant, e.input) for e in examples
        ]

    def _traits(self, arguments: str) -> frozenset[str] | None:
        found = (space.traits(arguments) for space in self._spaces)
        return next((traits for traits in found if traits is not None), None)

    def _allowance(self, least: int, measure: Callable[[Trial], int]) -> int:
        return max(least, 2 * median_low(list(map(measure, self._models)) or [0]))

    def _is_small(self, trial: Trial) -> bool:
        return (
            len(trial.example.input) <= self._most_input
            and _output_length(trial) <= self._most_output
            and trial.outcome.steps <= self._most_steps
        )

    def _rng(self, purpose: object) -> Random:
        return seeded("tiers", self._seed, self._problem.program.problem, purpose)


def _output_length(trial: Trial) -> int:
    return len(outcome_text(trial.outcome))


def regular_cases(problem: Problem, count: int, seed: int, execute: Execute) -> list[Case]:
    """Up to `count` valid inputs that are at no boundary."""
    return Tiers(problem, seed, execute).regular(count).cases


def edge_cases(problem: Problem, count: int, seed: int, execute: Execute) -> list[Case]:
    """Up to `count` small, valid inputs that are at a boundary."""
    return Tiers(problem, seed, execute).edge(count).cases
