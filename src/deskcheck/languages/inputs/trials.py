"""Tries candidate inputs in the sandbox, and keeps those that show something new.

Runs are cut off by a count of steps, so every machine keeps the same ones. The clock is only a
backstop for one step that runs away, as repeated squaring does.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from deskcheck.languages import language_of, outcome_text
from deskcheck.languages.drafts import UNFIT
from deskcheck.records import Case, Example, Exclusion, Problem
from deskcheck.sandbox.protocol import Arc, Execute, Outcome

_MOST_RUNAWAYS = 3  # each costs as much as a thousand ordinary trials
_OF_THE_MACHINE = ("MemoryError", "RecursionError")  # these say more of a limit than of the code


@dataclass(frozen=True)
class Trial:
    example: Example
    outcome: Outcome
    traits: frozenset[str] = frozenset()  # which boundaries it is at, or what is wrong with it


@dataclass
class KeptCases:
    """The cases kept so far, and what they have shown."""

    cases: list[Case] = field(default_factory=list)
    traits_of: dict[str, frozenset[str]] = field(default_factory=dict)  # by input
    refused: list[Exclusion] = field(default_factory=list)
    arcs: set[Arc] = field(default_factory=set)
    outcomes: Counter[str] = field(default_factory=Counter)
    traits: Counter[str] = field(default_factory=Counter)

    def note(self, trial: Trial) -> None:
        self.arcs |= trial.outcome.arcs
        self.outcomes[outcome_text(trial.outcome)] += 1
        self.traits.update(trial.traits)

    def novelty(self, trial: Trial) -> tuple[bool, int]:
        """Greatest for a new branch, and then for an outcome seen least."""
        return not trial.outcome.arcs <= self.arcs, -self.outcomes[outcome_text(trial.outcome)]


Rank = Callable[[Trial], tuple[object, ...]]


class Bench:
    """Runs one problem's candidates, and never the same value twice."""

    def __init__(self, problem: Problem, execute: Execute) -> None:
        self.kit = language_of(problem.program).input_kit(problem)
        self._program = problem.program
        self._execute = execute
        self._seen: set[Hashable] = set()
        self._runaways = 0

    def is_new(self, arguments: str) -> bool:
        """True only the first time that it is asked about an input, or about an equal one."""
        if arguments == UNFIT:
            return False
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

    def keep_from(
        self,
        batches: Iterable[list[Trial]],
        count: int,
        kept: KeptCases,
        rank: Rank,
        wanted: Callable[[Trial], bool] = lambda trial: True,
    ) -> None:
        """Run no more batches than it takes to fill `kept` with trials that are `wanted`."""
        waiting: list[Trial] = []
        runaways = self._runaways
        for batch in batches if len(kept.cases) < count else ():
            waiting += batch
            if len(kept.cases) + sum(map(wanted, waiting)) >= count:
                waiting = self.keep(waiting, count, kept, rank)
            if len(kept.cases) == count or len(kept.refused) > 3 * count:
                return
            if self._runaways - runaways >= _MOST_RUNAWAYS:
                break
        self.keep(waiting, count, kept, rank)

    def keep(self, trials: Iterable[Trial], count: int, kept: KeptCases, rank: Rank) -> list[Trial]:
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
        return rest
