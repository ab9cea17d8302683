"""Chooses a few inputs that between them take every branch of every implementation."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from deskcheck.languages import outcome_text
from deskcheck.languages.python.syntax import parse
from deskcheck.records import Case, Example, Exclusion
from deskcheck.sandbox.protocol import Arc, Execute
from deskcheck.studies.consistency.agreement import agrees, is_steady
from deskcheck.studies.consistency.families import Implementation
from deskcheck.studies.consistency.implementations import Selection
from deskcheck.truth import settle

UNREACHED = "no input takes one of the branches"
NO_SMALL_INPUT = "no input is small enough to follow"
_MOST_STEPS = 3000
_MOST_CHARACTERS = 1000  # of an input and its outcome
_MOST_TRIED = 60
_MOST_EXPLORED = 2
_COMFORTABLE_STEPS = (25, 300)


@dataclass(frozen=True)
class TracedImplementation:
    """An implementation, and its traced case for each chosen input."""

    implementation: Implementation
    cases: tuple[Case, ...]

    def missed(self) -> list[tuple[int, bool]]:
        """The ways out of an `if`, and into a loop, that no case takes."""
        wanted = set()
        for node in ast.walk(parse(self.implementation.program.code)):
            if isinstance(node, ast.For | ast.While):
                wanted.add((node.lineno, True))
            elif isinstance(node, ast.If) and "__name__" not in ast.unparse(node.test):
                wanted |= {(node.lineno, True), (node.lineno, False)}
        traces = filter(None, (case.outcome.trace for case in self.cases))
        return sorted(wanted - {(step.line, step.branch) for t in traces for step in t.steps})


@dataclass(frozen=True)
class _Trial:
    case: Case
    arcs: frozenset[tuple[str, Arc]]  # each with its implementation's variant
    steps: int  # of the slowest implementation


class Cover:
    def __init__(self, selection: Selection, count: int, random: Random, execute: Execute) -> None:
        self._selection, self._count = selection, count
        self._random, self._execute = random, execute
        self._trials: dict[str, _Trial | None] = {}
        self._settled: dict[tuple[str, str], Case | Exclusion] = {}

    def rows(self) -> list[TracedImplementation]:
        """Empty if no input can be asked of all the implementations."""
        rows = self._rows()
        if wanting := [row.implementation for row in rows if row.missed()]:
            for implementation in wanting[:_MOST_EXPLORED]:
                self._selection.explore(implementation)
            rows = self._rows()
        return rows

    def _rows(self) -> list[TracedImplementation]:
        self._try_new_cases()
        while chosen := self._chosen():
            kept = self._selection.kept
            grid = [[self._traced(one, case) for case in chosen] for one in kept]
            faults = [
                (one, case, cell)
                for one, cells in zip(kept, grid, strict=True)
                for case, cell in zip(chosen, cells, strict=True)
                if isinstance(cell, Exclusion)
            ]
            if not faults:
                return [
                    TracedImplementation(
                        one, tuple(cell for cell in cells if isinstance(cell, Case))
                    )
                    for one, cells in zip(kept, grid, strict=True)
                ]
            one, case, exclusion = faults[0]
            if is_steady(case, self._execute):
                self._selection.drop(one, exclusion)  # the reference is steady here, and it is not
            else:
                self._trials[case.input] = None
        return []

    def _try_new_cases(self) -> None:
        new = [
            case
            for case in self._selection.cases
            if case.input not in self._trials
            and len(case.input) + len(outcome_text(case.outcome)) <= _MOST_CHARACTERS
        ]
        self._random.shuffle(new)
        trials = [_Trial(case, frozenset(), 0) for case in new[:_MOST_TRIED]]
        self._trials |= dict.fromkeys(case.input for case in new[:_MOST_TRIED])
        for program in (one.program for one in self._selection.kept):
            requests = [
                program.request(t.case.input, watch="arcs", max_steps=_MOST_STEPS) for t in trials
            ]
            trials = [
                _Trial(
                    trial.case,
                    trial.arcs | {(program.variant, arc) for arc in outcome.arcs},
                    max(trial.steps, outcome.steps),
                )
                for trial, outcome in zip(trials, self._execute(requests), strict=True)
                if agrees(outcome, trial.case)
            ]
        self._trials |= {trial.case.input: trial for trial in trials}

    def _chosen(self) -> list[Case]:
        """A greedy cover of the arcs, then up to the count with outcomes that are not yet there."""
        variants = {one.program.variant for one in self._selection.kept}
        left = [trial for trial in self._trials.values() if trial and variants]
        uncovered = {arc for trial in left for arc in trial.arcs if arc[0] in variants}
        chosen: list[Case] = []

        def merit(trial: _Trial) -> tuple[int, bool, bool, bool]:
            fewest, most = _COMFORTABLE_STEPS
            fresh = not any(agrees(trial.case.outcome, case) for case in chosen)
            return len(trial.arcs & uncovered), fresh, trial.steps <= most, trial.steps >= fewest

        while left and (uncovered or len(chosen) < self._count):
            best = max(left, key=merit)
            left.remove(best)
            uncovered -= best.arcs
            chosen.append(best.case)
        return chosen

    def _traced(self, implementation: Implementation, case: Case) -> Case | Exclusion:
        key = implementation.program.variant, case.input
        if key not in self._settled:
            example = Example(case.input, kind=case.input_kind)
            [self._settled[key]] = settle(implementation.program, [example], self._execute, "trace")
        return self._settled[key]


def gaps(rows: Sequence[TracedImplementation]) -> list[Exclusion]:
    return [
        row.implementation.dropped(
            UNREACHED,
            "the implementation is asked, but never goes this way: "
            + ", ".join(f"line {line} {str(way).lower()}" for line, way in missed),
        )
        for row in rows
        if (missed := row.missed())
    ]
