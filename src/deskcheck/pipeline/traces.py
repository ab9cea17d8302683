"""Stores the real execution of a plan's cases, step by step."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from deskcheck.languages import language_of
from deskcheck.pipeline.plans import CASES, Plan
from deskcheck.pipeline.rows import read_program
from deskcheck.records import Row
from deskcheck.sandbox.protocol import Execute, Limits, Map, Request, Trace
from deskcheck.store.database import stream
from deskcheck.store.files import Store, to_arrow

_FILE_BYTES = 32 << 20
_TRACE_CHARACTERS = 64 << 20  # every row repeats its call's variables
# A trace that a lower limit on steps cut short counts as missing.
_MISSING = f"""
FROM ({CASES}) ANTI JOIN (
    SELECT case_id FROM _table('traces')
    GROUP BY case_id, step_limit, complete
    HAVING complete OR step_limit >= $limit OR coalesce(max(step), 0) < step_limit
) USING (case_id)
"""


def trace_plan(store: Store, plan: Plan, map: Map, limits: Limits = Limits()) -> int:  # noqa: B008
    """Traces the cases that have no trace, and says how many. `limits` are those of `map`."""
    rows = stream(store.location, _MISSING, plan=plan.id, limit=limits.trace_steps)
    missing = _with_requests(rows)
    waiting: list[pa.Table] = []
    traced = size = 0
    for steps in map(partial(_traced, limits.trace_steps), missing):
        waiting.append(steps)
        traced, size = traced + 1, size + steps.nbytes
        if size > _FILE_BYTES:
            _write(store, waiting)
            waiting, size = [], 0
    if waiting:
        _write(store, waiting)
    return traced


def _with_requests(cases: Iterable[Row]) -> Iterator[tuple[str, Request]]:
    """The id of each case whose language has traces, and the request for its trace."""
    for case in cases:
        program = read_program(case)
        if request := language_of(program).trace_request(program, case["input"]):
            yield case["case_id"], request


def _write(store: Store, traces: list[pa.Table]) -> None:
    store.write("traces", uuid.uuid4().hex, [pa.concat_tables(traces)])


def _traced(step_limit: int, case: tuple[str, Request], execute: Execute) -> pa.Table:
    case_id, request = case
    [outcome] = execute([request])
    trace = outcome.trace or Trace((), complete=False)
    rows = _rows(trace)
    shared = {
        "case_id": case_id,
        "step_limit": step_limit,
        "complete": trace.complete and len(rows) == len(trace.steps),
    }
    return to_arrow("traces", [shared | row for row in rows or [{}]])


def _rows(trace: Trace) -> list[dict[str, Any]]:
    frames: defaultdict[int, dict[str, str]] = defaultdict(dict)
    rows, room = [], _TRACE_CHARACTERS
    for number, step in enumerate(trace.steps, 1):
        variables = frames[step.frame]
        variables.update(step.changed)
        room -= sum(len(text) for text in variables.values())
        if room < 0:
            break
        rows.append(
            vars(step)
            | {"step": number, "statement_kind": step.kind, "changed": list(step.changed)}
            | {"variables": list(variables.items())}
        )
    return rows
