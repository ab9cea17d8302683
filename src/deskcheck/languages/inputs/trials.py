"""Tries candidate inputs in the sandbox, and keeps those that show something new.

Runs are cut off by a count of steps, so every machine keeps the same ones. The clock is only a
backstop for one step that runs away, as repeated squaring does.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from deskcheck.languages import language_of, outcome_text
from deskcheck.languages.drafts import UNFIT
from deskcheck.languages.rounding import spells_long_float
from deskcheck.records import Case, Example, Exclusion, Problem
from deskcheck.sandbox.protocol import Arc, Execute, Outcome

_MOST_RUNAWAYS = 3  # each costs as much as a thousand ordinary trials
_DEEP_STEPS = 8  # later than this is no better, or a set would be all long runs
_OF_THE_MACHINE = ("MemoryError", "RecursionError")  # these say more of a limit than of the code


class Pedigree(IntEnum):
    """Where an input comes from. The greater, the more it looks like the data set's own."""

    LEAP = 0
    MADE = 1
    SPARE = 2
    OWN = 3


@dataclass(frozen=True)
class Trial:
    example: Example
    outcome: Outcome
    traits: frozenset[str] = frozenset()  # which boundaries it is at, or what is wrong with it
    pedigree: Pedigree = Pedigree.MADE

    @property
    def behaviour(self) -> Hashable:
        return self.outcome.arcs, outcome_text(self.outcome)

    @property
    def depth(self) -> int:
        """For a call that raises: 0 if it never got into the program, and more the later it is."""
        return 0 if self.outcome.line is None else 1 + min(self.outcome.steps, _DEEP_STEPS)


@dataclass
class KeptCases:
    """The cases kept so far, and what they have shown."""

    cases: list[Case] = field(default_factory=list)
    traits_of: dict[str, frozenset[str]] = field(default_factory=dict)  # by input
    refused: list[Exclusion] = field(default_factory=list)
    arcs: set[Arc] = field(default_factory=set)
    outcomes: Counter[str] = field(default_factory=Counter)
    paths: Counter[frozenset[Arc]] = field(default_factory=Counter)
    behaviours: set[Hashable] = field(default_factory=set)
    traits: Counter[str] = field(default_factory=Counter)

    def note(self, trial: Trial) -> None:
        self.arcs |= trial.outcome.arcs
        self.outcomes[outcome_text(trial.outcome)] += 1
        self.paths[trial.outcome.arcs] += 1
        self.behaviours.add(trial.behaviour)
        self.traits.update(trial.traits)

    def widens(self, trial: Trial) -> bool:
        return not trial.outcome.arcs <= self.arcs

    def novelty(self, trial: Trial) -> tuple[object, ...]:
        """Greatest for short floats, the outcome seen least, and then the path seen least."""
        text = outcome_text(trial.outcome)
        short = not spells_long_float(text)
        return short, -self.outcomes[text], trial.pedigree, -self.paths[trial.outcome.arcs]


Rank = Callable[[Trial], tuple[object, ...]]


class Bench:
    """Runs one problem's candidates, and never the same value twice."""

    def __init__(self, problem: Problem, execute: Execute) -> None:
        self.kit = language_of(problem.program).input_kit(problem)
        self.own_refused: list[Exclusion] = []  # the data set's examples that do not settle
        self._program = problem.program
        self._execute = execute
        self._texts = {UNFIT}
        self._seen: set[Hashable] = set()
        self._runaways = 0

    def is_new(self, arguments: str) -> bool:
        """True only the first time that it is asked about an input, or about an equal one."""
        if arguments in self._texts:
            return False
        self._texts.add(arguments)
        for key in self.kit.identities(arguments, self._execute):
            if key in self._seen:
                return False
            self._seen.add(key)
        return True

    def run(self, examples: Sequence[Example], max_steps: int) -> list[Trial]:
        """The trials of those that get into the call and end within `max_steps`."""
        outcomes = self.kit.try_out([e.input for e in examples], max_steps, self._execute)
        self._runaways += sum("time" in (outcome.excluded or "") for outcome in outcomes)
        return [
            Trial(example, outcome)
            for example, outcome in zip(examples, outcomes, strict=True)
            if not outcome.excluded
            and outcome.phase == "call"
            and outcome.raises not in _OF_THE_MACHINE
        ]

    def allowed(self, examples: Sequence[Example]) -> list[Example]:
        """Those that pass the data set's contract."""
        passes = self.kit.allows([example.input for example in examples], self._execute)
        return [example for example, passed in zip(examples, passes, strict=True) if passed]

    @property
    def tired(self) -> bool:
        """Whether so many of its runs have met the clock that no more should be risked."""
        return self._runaways >= _MOST_RUNAWAYS

    def keep_from(
        self,
        batches: Iterable[list[Trial]],
        count: int,
        kept: KeptCases,
        rank: Rank,
        *,
        given: Iterable[Trial] = (),
        worth: Callable[[Trial], Hashable] = lambda trial: trial.behaviour,
        patience: int = 1,
        further: Callable[[list[Trial]], list[Trial]] = lambda trials: [],
    ) -> None:
        """Fills `kept` with the best of `given`, and of no more batches than that takes.

        `worth` is None for a last resort, and otherwise equal for trials that show the same thing.
        Once there are enough, `patience` more batches are run in the hope of enough that differ.
        `further` adds to the trials just before the choice, once.
        """
        waiting, batches, runaways, added = list(given), iter(batches), self._runaways, False
        while (missing := count - len(kept.cases)) > 0 and len(kept.refused) <= 3 * count:
            shown = [each for each in map(worth, waiting) if each is not None]
            own = sum(trial.pedigree is Pedigree.OWN for trial in waiting)
            enough = len(shown) >= missing
            ready = max(own, len(set(shown))) >= missing or (enough and patience <= 0)
            spent = self._runaways - runaways >= _MOST_RUNAWAYS
            if not (ready or spent) and (batch := next(batches, None)) is not None:
                waiting += batch
                patience -= enough
                continue
            waiting, added = waiting + ([] if added else further(waiting)), True
            waiting = self._keep(waiting, count, kept, rank)
            if not ready:
                return

    def _keep(
        self, trials: Iterable[Trial], count: int, kept: KeptCases, rank: Rank
    ) -> list[Trial]:
        """Add the best of `trials` to `kept` until it has `count`. Gives back the rest."""
        rest = list(trials)
        while rest and len(kept.cases) < count:
            chosen: list[Trial] = []
            while rest and len(kept.cases) + len(chosen) < count:
                best = rest.pop(max(range(len(rest)), key=lambda index: rank(rest[index])))
                kept.note(best)
                chosen.append(best)
            cases = language_of(self._program).settle(
                self._program, [trial.example for trial in chosen], self._execute
            )
            for trial, settled in zip(chosen, cases, strict=True):
                if isinstance(settled, Case):
                    kept.cases.append(settled)
                    kept.traits_of[settled.input] = trial.traits
                else:
                    kept.refused.append(settled)
                    if trial.pedigree is Pedigree.OWN:
                        self.own_refused.append(settled)
        return rest
