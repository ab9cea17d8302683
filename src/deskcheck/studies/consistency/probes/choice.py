"""Draws a problem's probes, spread over the dimensions and the implementations."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from random import Random

from deskcheck.records import Case, Exclusion
from deskcheck.sandbox.protocol import Execute
from deskcheck.studies.consistency.probes.confirmation import evaluated, objection
from deskcheck.studies.consistency.probes.copying import Visible
from deskcheck.studies.consistency.probes.kinds import KINDS, edge_of
from deskcheck.studies.consistency.probes.probe import DIMENSIONS, Probe
from deskcheck.studies.consistency.probes.replay import Replay

Drawn = tuple[Probe, ...]
"""One probe, or a true and a false one in random order, of which `Balance` picks one."""

_TRIES_FOR_A_PROBE = 12
_PROBES_FOR_A_CHOICE = 4  # a probe with few possible answers can be guessed, so such are kept rare
_CHOICES = ("truth", "branch")
# Every loop offers a count and a state. The kinds that few programs offer are favoured.
_WEIGHTS = {"compound_condition": 8, "branch": 8, "condition": 3, "expression": 4, "edge_index": 2}


@dataclass(frozen=True, eq=False)
class _Candidate:
    probes: Drawn
    visible: Visible

    @property
    def first(self) -> Probe:
        return self.probes[0]


class Balance:
    """Keeps a data set's true and false answers within one of each other."""

    def __init__(self) -> None:
        self._answers: Counter[str | None] = Counter()

    def pick(self, drawn: Drawn) -> Probe:
        probe = min(drawn, key=lambda one: self._answers[one.answer])
        if probe.form == "truth":
            self._answers[probe.answer] += 1
        return probe


def draw(
    cases: Sequence[Case], count: int, random: Random, execute: Execute
) -> tuple[list[Drawn], list[Exclusion]]:
    """Up to `count` confirmed probes of these traced cases, and those that were not confirmed."""
    pool = [each for case in cases for each in _candidates(case, random)] if count else []
    random.shuffle(pool)
    chosen: list[Drawn] = []
    objections: list[Exclusion] = []
    wanted = cycle(random.sample(DIMENSIONS, len(DIMENSIONS)))
    dimension = next(wanted)
    for _ in range(count * _TRIES_FOR_A_PROBE):
        if not pool or len(chosen) == count:
            break
        fitting = [each for each in pool if dimension in each.first.dimensions] or pool
        kinds = sorted({each.first.kind for each in fitting})
        [kind] = random.choices(kinds, [_WEIGHTS.get(kind, 1) for kind in kinds])
        worn = _Wear(chosen)
        best = min((e for e in fitting if e.first.kind == kind), key=lambda e: worn(e.first))
        pool.remove(best)
        answered = filter(None, (evaluated(probe, execute) for probe in best.probes))
        probes = [probe for probe in answered if best.visible.allows(probe)]
        if not probes or worn.repeats(probes[0]):
            continue
        if against := [found for probe in probes if (found := objection(probe, execute))]:
            objections += against
            continue
        chosen.append(tuple(probes))
        if sum(drawn[0].form in _CHOICES for drawn in chosen) * _PROBES_FOR_A_CHOICE >= count:
            pool = [each for each in pool if each.first.form not in _CHOICES]
        dimension = next(wanted)
    return chosen, objections


class _Wear:
    """Ranks a probe by how much the chosen ones already ask of its line and its implementation."""

    def __init__(self, chosen: Sequence[Drawn]) -> None:
        probes = [drawn[0] for drawn in chosen]
        self._lines = Counter((p.case.program.variant, p.line) for p in probes)
        self._variants = Counter(p.case.program.variant for p in probes)
        self._facts = {_fact(probe) for probe in probes}

    def __call__(self, probe: Probe) -> tuple[int, int, bool]:
        variant = probe.case.program.variant
        once = probe.visits == 1 and probe.kind in ("state", "expression")
        return self._lines[variant, probe.line], self._variants[variant], once

    def repeats(self, probe: Probe) -> bool:
        return _fact(probe) in self._facts


def _fact(probe: Probe) -> tuple[object, ...]:
    """Two implementations often hold the same value on the same input. It is asked for once."""
    if probe.form in ("value", "count"):
        return probe.case.input, probe.answer
    return probe.case.input, probe.case.program.variant, probe.line


def _candidates(case: Case, random: Random) -> Iterator[_Candidate]:
    trace = case.outcome.trace
    if not trace or not trace.complete or case.outcome.raises:
        return
    visible = Visible(case)
    replay = Replay(replace(case, outcome=replace(case.outcome, trace=None)), trace)
    for statement in replay.statements():
        for kind in KINDS:
            probes = list(kind(replay, statement, random))
            if probes and probes[0].form == "truth":
                groups = [tuple(random.sample(probes, len(probes)))]
            else:
                edges = filter(None, [edge_of(probe, random) for probe in probes])
                groups = [(probe,) for probe in (*probes, *edges)]
            yield from (_Candidate(group, visible) for group in groups if visible.allows(group[0]))
