"""Tries candidate inputs in the sandbox, and keeps those that show something new.

Runs are cut off by a count of lines, so every machine keeps the same ones. The clock is only a
backstop for one line that runs away, as repeated squaring does.
"""

import ast
import textwrap
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from deskcheck.languages import language_of, outcome_text
from deskcheck.languages.python.inputs.drafts import identity, take_apart
from deskcheck.languages.python.inputs.facts import read_facts
from deskcheck.records import Case, Example, Exclusion, Problem
from deskcheck.sandbox.protocol import SCRIPT, Arc, Execute, Outcome

MOST_STEPS = 200_000
_MOST_RUNAWAYS = 3  # each costs as much as a thousand ordinary trials
_CONTRACT = "_deskcheck_contract"
_ECHO = "(lambda *given, **named: (*given, *sorted(named.items())))"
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
        self._problem = problem
        self._program = problem.program
        self._execute = execute
        self._seen: set[Hashable] = set()
        self._runaways = 0

    def is_new(self, arguments: str) -> bool:
        """True only the first time that it is asked about an input, or about an equal one."""
        key = identity(arguments)
        if key in self._seen:
            return False
        self._seen.add(key)
        draft = None if self._program.entry_point == SCRIPT else take_apart(arguments)
        if draft is None or draft.form.literal:
            return True
        # Two expressions can give one value, as `'a'.upper()` and `'A'.upper()` do.
        request = replace(self._program, entry_point=_ECHO).request(arguments, max_steps=MOST_STEPS)
        value = self._execute([request])[0].value
        evaluated = identity(value[1:-1]) if value else key
        known = evaluated != key and evaluated in self._seen
        self._seen.add(evaluated)
        return not known

    def run(self, examples: Sequence[Example], max_steps: int) -> list[Trial]:
        """The trials of those that get into the call and end within `max_steps` lines."""
        backstop = 1 + max_steps / 100_000
        request = self._program.request("", watch="arcs", max_steps=max_steps, cpu_seconds=backstop)
        outcomes = self._execute([replace(request, input=example.input) for example in examples])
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
        parameters = read_facts(self._program).parameters
        if not self._problem.contract.strip() or parameters is None:
            return list(examples)
        body = textwrap.indent(self._problem.contract, "    ")
        code = f"{self._program.code}\n\ndef {_CONTRACT}({ast.unparse(parameters)}):\n{body}\n"
        checker = replace(self._program, code=code, entry_point=_CONTRACT)
        outcomes = self._execute([checker.request(e.input, max_steps=MOST_STEPS) for e in examples])
        return [e for e, o in zip(examples, outcomes, strict=True) if o.value is not None]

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
