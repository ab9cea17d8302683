"""Regular, edge and invalid inputs: the data set's own first, and then ones that we make."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, islice, zip_longest
from random import Random
from statistics import median_low

from deskcheck.identity import rng as seeded
from deskcheck.languages import language_of, outcome_text
from deskcheck.languages.drafts import MOST_STEPS
from deskcheck.languages.inputs.boundaries import LESSER
from deskcheck.languages.inputs.exploring import explored
from deskcheck.languages.inputs.faults import is_mistyped, spoiled
from deskcheck.languages.inputs.space import Candidate, Space
from deskcheck.languages.inputs.stdin import GUESSES
from deskcheck.languages.inputs.trials import Bench, KeptCases, Pedigree, Rank, Trial
from deskcheck.languages.rounding import spells_long_float
from deskcheck.records import Case, Example, Exclusion, InputKind, Problem
from deskcheck.sandbox.protocol import SCRIPT, Execute

# "Small enough to reason about". Each grows to twice the typical example, where that is more.
_INPUT_CHARACTERS = 120
_OUTPUT_CHARACTERS = 300
_STEPS = 1000

_MOST_EXAMPLES = 100
_ALIKE_SPARES = 2  # or a data set rich in huge numbers would leave no room for other edges
_COMMONEST = "TypeError"  # nearly any call can be made to raise it
_BREACHES = 4
_ROUNDS = 10
_ATTEMPTS = 150  # for each input wanted; these cost no execution


class Tiers:
    """Makes one problem's inputs. No input is given out twice, so ask for each tier once."""

    def __init__(self, problem: Problem, seed: int, execute: Execute) -> None:
        self._excluded: list[Exclusion] = []
        self._problem = problem
        self._seed = seed
        self._script = problem.program.entry_point == SCRIPT
        self._bench = Bench(problem, execute)
        self._kit = self._bench.kit
        own = self._own_trials(execute)
        valid = [trial for trial in own if not trial.outcome.raises]
        # Where a data set sorts its inputs into tiers itself, its labels stand.
        self._labelled = any(example.kind != "regular" for example in problem.examples)
        models = [t for t in valid if t.example.kind == "regular"] or valid
        self._models = models or self._best_guess()
        inputs = [trial.example.input for trial in self._models]
        self._spaces = Space.around(problem, self._kit, inputs, guessed=not models)
        self._own = [placed for trial in own if (placed := self._placed(trial))]
        self._most_input = self._allowance(_INPUT_CHARACTERS, lambda t: len(t.example.input))
        self._most_output = self._allowance(_OUTPUT_CHARACTERS, _output_length)
        self._most_steps = min(MOST_STEPS, self._allowance(_STEPS, lambda t: t.outcome.steps))
        self._arcs = {arc for trial in self.own("regular") for arc in trial.outcome.arcs}
        self._raised: list[Trial] = []  # made as valid inputs, and so raising by their values
        self._breaches: list[str] = []  # made as valid inputs, and refused by the contract
        self._leaps: list[Trial] | None = None

    @property
    def exclusions(self) -> list[Exclusion]:
        """The data set's examples that cannot be asked."""
        return self._excluded + self._bench.own_refused

    def regular(self, count: int) -> KeptCases:
        kept = KeptCases()

        def rank(trial: Trial) -> tuple[object, ...]:
            return self._is_small(trial), *self._precedence(trial, kept), *kept.novelty(trial)

        self._fill("regular", count, kept, rank, Space.regular)
        self._arcs = kept.arcs or self._arcs
        return kept

    def edge(self, count: int) -> KeptCases:
        kept = KeptCases(arcs=set(self._arcs))

        def rank(trial: Trial) -> tuple[object, ...]:
            fresh = trial.behaviour not in kept.behaviours
            repeats = max((kept.traits[trait] for trait in trial.traits), default=0)
            boundary = not trial.traits & LESSER, -repeats
            return *self._precedence(trial, kept), fresh, *boundary, *kept.novelty(trial)

        self._fill("edge", count, kept, rank, Space.edge)
        return kept

    def invalid(self, count: int) -> KeptCases:
        """Of unlike classes, and raised by a value deep in the body, as far as can be."""
        kept, mistyped = KeptCases(), cache(self.is_mistyped)

        def rank(trial: Trial) -> tuple[object, ...]:
            raises, fault = trial.outcome.raises, min(trial.traits, default="")
            new_class = -kept.outcomes[outcome_text(trial.outcome)]
            subtle = trial.depth > 0, raises != _COMMONEST, not mistyped(trial)
            # Each problem has its own order of faults, so that a data set gets all of them.
            order = -kept.traits[fault], trial.depth, self._rng(fault).random()
            return trial.pedigree is Pedigree.OWN, new_class, *subtle, *order

        batches = self.spoiled_trials(max(20, 4 * count))
        self._bench.keep_from(
            ([trial for trial in batch if trial.outcome.raises] for batch in batches),
            count,
            kept,
            rank,
            given=[*self.own("invalid"), *self._raised],
            worth=lambda trial: trial.outcome.raises if trial.depth else None,
        )
        return kept

    def is_mistyped(self, trial: Trial) -> bool:
        """Whether the call can be seen to be wrong without following the program."""
        if self._script:
            return "wrong type" in trial.traits
        examples = [draft for space in self._spaces for draft in space.drafts.values()]
        return is_mistyped(self._kit.take_apart(trial.example.input), examples)

    def spoiled_trials(self, size: int) -> Iterator[list[Trial]]:
        """Batches of spoiled examples that have been run. Not all of them raise."""
        rng = self._rng("invalid")
        starts = [t.example.input for t in self._models if self._is_small(t)]
        starts = starts or [*islice(self._guesses(), 2)]
        rng.shuffle(starts)
        starts.sort(key=lambda text: bool(self._traits(text)))
        faults = chain.from_iterable(spoiled(self._kit, text, self._script, rng) for text in starts)
        new = ((fault, text) for fault, text in faults if self._bench.is_new(text))
        breaches = [("out of range", text) for text in sorted(self._breaches, key=len)[:_BREACHES]]
        both = ((text, frozenset([fault])) for fault, text in chain(breaches, new))
        return self._batches("invalid", both, size)

    def starting_case(self) -> Case | None:
        """A call that returns, for mutation to start from."""
        if not self._models:
            return None
        start = min(self._models, key=lambda t: (not self._is_small(t), -len(t.outcome.arcs)))
        return Case(self._problem.program, start.example.input, start.outcome)

    def own(self, kind: InputKind) -> list[Trial]:
        """The data set's examples that belong to this tier."""
        return [trial for trial in self._own if trial.example.kind == kind]

    def _precedence(self, trial: Trial, kept: KeptCases) -> tuple[bool, ...]:
        """Only a new branch puts a made input before the data set's own, and no labelled one."""
        own = trial.pedigree is Pedigree.OWN
        return own and self._labelled, kept.widens(trial), own

    def _fill(
        self,
        kind: InputKind,
        count: int,
        kept: KeptCases,
        rank: Rank,
        attempt: Callable[[Space, Random], Iterator[Candidate]],
    ) -> None:
        own = [trial for trial in self.own(kind) if kind != "edge" or self._is_small(trial)]
        rng, size = self._rng(kind), 4 + 2 * max(1, count - len(own))
        attempts = range(count * _ATTEMPTS if self._spaces else 0)
        made = chain.from_iterable(attempt(rng.choice(self._spaces), rng) for _ in attempts)
        sources = (self._spares(kind, rng), Pedigree.SPARE), (made, Pedigree.MADE)
        batches = (
            self._valid(batch, pedigree)
            for candidates, pedigree in sources
            for batch in self._batches(kind, candidates, size)
        )

        def further(known: list[Trial]) -> list[Trial]:
            if self._labelled and len(own) >= count:
                return []
            return [trial for trial in self._explored(known) if trial.example.kind == kind]

        def worth(trial: Trial) -> Hashable:
            return None if trial.traits & LESSER else trial.behaviour

        self._bench.keep_from(batches, count, kept, rank, given=own, worth=worth, further=further)

    def _valid(self, trials: list[Trial], pedigree: Pedigree) -> list[Trial]:
        """Those that raise are put by for the invalid tier."""
        for trial in trials:
            if trial.outcome.raises:
                fault = frozenset(["out of range" if trial.traits else "malformed"])
                invalid = replace(trial.example, kind="invalid")
                self._raised.append(Trial(invalid, trial.outcome, fault))
        return [replace(trial, pedigree=pedigree) for trial in trials if not trial.outcome.raises]

    def _explored(self, known: list[Trial]) -> list[Trial]:
        """Inputs of either valid tier, for the branches still missed. They are made once."""
        if self._leaps is None:
            known = list(filter(self._is_small, [*self._models, *self._own, *known]))
            found = explored(
                self._problem, self._bench, known, self._most_input, self._run, self._rng("leaps")
            )
            self._leaps = self._valid(list(map(self._by_traits, found)), Pedigree.LEAP)
        return self._leaps

    def _by_traits(self, trial: Trial) -> Trial:
        traits = self._traits(trial.example.input) or frozenset()
        example = replace(trial.example, kind="edge" if traits else "regular")
        return replace(trial, example=example, traits=traits)

    def _spares(self, kind: InputKind, rng: Random) -> Iterator[Candidate]:
        """The data set's further inputs of this tier, taking each set of boundaries in turn."""
        small = [e.input for e in self._problem.spares if len(e.input) <= self._most_input]
        small = [text for text in small if not spells_long_float(text)]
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
        new = small if kind == "invalid" else (c for c in small if self._bench.is_new(c[0]))
        for _ in range(_ROUNDS):
            traits = dict(islice(new, size))
            if not traits:
                return
            examples = [Example(text, kind=kind) for text in traits]
            if kind != "invalid":
                allowed = self._bench.allowed(examples)
                self._breaches += [e.input for e in examples if e not in allowed]
                examples = allowed
            yield [replace(t, traits=traits[t.example.input]) for t in self._run(examples)]

    def _run(self, examples: list[Example]) -> list[Trial]:
        trials = self._bench.run(examples, self._most_steps)
        return [trial for trial in trials if _output_length(trial) <= self._most_output]

    def _own_trials(self, execute: Execute) -> list[Trial]:
        examples = self._problem.examples
        if len(examples) > _MOST_EXAMPLES:
            examples = tuple(self._rng("examples").sample(examples, _MOST_EXAMPLES))
        distinct = [example for example in examples if self._bench.is_new(example.input)]
        trials = self._bench.run(distinct, MOST_STEPS)
        finished = {trial.example for trial in trials}
        rest = [example for example in distinct if example not in finished]
        program = self._problem.program
        settled = language_of(program).settle(program, rest, execute)
        for example, case in zip(rest, settled, strict=True):
            if isinstance(case, Exclusion):
                self._excluded.append(case)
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

    def _placed(self, trial: Trial) -> Trial | None:
        """One of the data set's examples, in the tier that it really belongs to."""
        example, trial = trial.example, replace(trial, pedigree=Pedigree.OWN)
        if trial.outcome.raises:
            return replace(trial, example=replace(example, kind="invalid"))
        if example.kind == "invalid":
            self._exclude([example], "an input given as invalid does not raise")
            return None
        traits = self._traits(example.input) or frozenset()
        if example.kind == "edge" or (traits and not self._labelled):
            return replace(trial, example=replace(example, kind="edge"), traits=traits)
        return replace(trial, example=replace(example, kind="regular"))

    def _exclude(self, examples: list[Example], reason: str) -> None:
        program = self._problem.program
        self._excluded += [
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
