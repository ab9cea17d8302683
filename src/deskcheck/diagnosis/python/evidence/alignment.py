"""Lays line-by-line reasoning beside the trace, in whichever order and numbering it uses."""

import ast
from dataclasses import replace

from deskcheck.diagnosis.python.checking.run import Execution
from deskcheck.diagnosis.python.evidence.walk import Alignment, Walk
from deskcheck.diagnosis.python.reading.claims import Prose
from deskcheck.diagnosis.python.reading.entries import TraceEntry


def align(run: Execution, prose: Prose, entries: list[TraceEntry]) -> Alignment | None:
    """None if the reasoning does not go line by line."""
    entries = _renumbered(run, entries)
    if len(entries) < 2:
        return None
    rows = range(prose.row(entries[0].start), prose.row(entries[-1].end) + 1)
    written = sum(bool(prose.text[slice(*prose.row_span(row))].strip()) for row in rows)
    covered = sum(prose.row(entry.end) - prose.row(entry.start) + 1 for entry in entries)
    telling = sum(bool(e.values or e.bare or e.result) or e.branch is not None for e in entries)
    if covered < 0.6 * written or telling < 0.5 * len(entries):
        return None
    orders = dict.fromkeys((_as_begun(run), _as_finished(run)))
    walks = [
        (Walk(run, prose, entries, order, lag).align(), lag) for lag in (0, 1) for order in orders
    ]
    # A fault that leaves a value unchanged looks like a lag, so a lag must explain clearly more.
    best, _ = max(walks, key=lambda walk: (walk[0].agreed - 3.5 * walk[1], -walk[0].omitted))
    lines = [min(entry.lines) for entry in entries]
    listing = lines == sorted(set(lines)) and any(len(run.visits[line]) > 2 for line in lines)
    if listing and not all(entry.numbered for entry in entries):
        return None  # the code annotated once, not an execution
    return best


def _renumbered(run: Execution, entries: list[TraceEntry]) -> list[TraceEntry]:
    """Models count lines from the `def`, or from 0, as well as from the top."""

    def moved(entry: TraceEntry, shift: int) -> TraceEntry:
        if not entry.numbered:
            return entry
        line = run.source.start_of(min(entry.lines) + shift)
        return replace(entry, lines=frozenset({line} if line else ()))

    def fit(shift: int) -> int:
        score = 0
        for entry in entries[:40]:
            for statement in filter(None, map(run.source.at, moved(entry, shift).lines)):
                score += any(claim.names & statement.writes for claim in entry.values)
                score += entry.branch is not None and statement.kind in ("if", "while")
                score += entry.result is not None and isinstance(statement.node, ast.Return)
        return score

    first = run.steps[0].line if run.steps else 1
    shift = max(dict.fromkeys((0, first - 1, first, 1, -1)), key=fit)
    statements = {
        s.line
        for s in run.source.statements
        if not isinstance(s.node, ast.FunctionDef | ast.ClassDef)
    }
    return [one for entry in entries if (one := moved(entry, shift)).lines & statements]


def _as_begun(run: Execution) -> tuple[int, ...]:
    return tuple(index for index, step in enumerate(run.steps) if step.event == "line")


def _as_finished(run: Execution) -> tuple[int, ...]:
    """A statement that calls a function, after the steps of that call."""
    order: list[int] = []
    open_steps: list[int] = []
    for index in _as_begun(run):
        while open_steps and run.steps[open_steps[-1]].depth >= run.steps[index].depth:
            order.append(open_steps.pop())
        open_steps.append(index)
    return (*order, *reversed(open_steps))
