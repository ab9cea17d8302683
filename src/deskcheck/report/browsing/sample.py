"""The answers that a one-file report holds, and the true counts of those that it does not."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from deskcheck.records import Row
from deskcheck.report.answers import ShownAnswer, read_answers
from deskcheck.report.browsing.details import (
    IN_A_FILE,
    add_relatives,
    detail,
    no_trace,
    true_trace,
)
from deskcheck.report.browsing.selection import COLUMNS, GROUPS, PAIRINGS, SHOWN, Pairing, listed
from deskcheck.report.embedding import embedded
from deskcheck.report.reader import Reader
from deskcheck.sandbox.protocol import Execute, Outcome, Request, SandboxError

MOST_INCORRECT, MOST_OTHERS = 600, 200
_MOST_GROUPS = 50_000  # pairs of models grow with their square
_CPU_SECONDS = 0.25  # for one traced call
_BATCH = 8

_PRESENT = """
SELECT count(DISTINCT model) > 1 AS other_model, bool_or(study = 'robustness') AS original,
       bool_or(language NOT IN ('python', 'vm')) AS python, bool_or(diagnosed) AS arm
FROM listed
"""
# So that a search for a program that is not in the sample finds nothing, rather than another one.
_PROGRAMS = f"""
SELECT DISTINCT lower(problem) AS name FROM listed ORDER BY length(name), name LIMIT {_MOST_GROUPS}
"""
_CONSISTENCY = "FROM _run_plans WHERE run = $run AND study = 'consistency'"
# Each group gives its first answer before any gives its second, so that few marks have none.
_FIRSTS = f"""
SELECT id, correct, place FROM (
    SELECT correct, unnest(ids) AS id, generate_subscripts(ids, 1) AS place
    FROM (SELECT correct, min(id, $most) AS ids FROM listed GROUP BY correct, {", ".join(GROUPS)}))
QUALIFY row_number() OVER (PARTITION BY correct ORDER BY place, id) <= $most
"""
_ROWS = f"""
SELECT {SHOWN}, {", ".join(f"{name} AS by_{name}" for name in COLUMNS)} FROM listed WHERE id IN $ids
"""


def sample(reader: Reader, run: str, execute: Execute | None, room_bytes: int) -> dict[str, Any]:
    """`rows` are the answers, each with its `pairs` and `detail`. `tallies` count all the run's."""
    runs = {"run": run, "other_run": run}
    every = listed(whole=bool(reader.rows(_CONSISTENCY, run=run)))
    reader.rows(f"CREATE OR REPLACE TEMP TABLE listed AS {every}", **runs)
    [present] = reader.rows(_PRESENT)
    pairings = [pairing for pairing in PAIRINGS if present[pairing.value or pairing.key]]
    groups = [reader.rows(f"SELECT {', '.join(GROUPS)}, count(*) AS n FROM listed GROUP BY ALL")]
    candidates = reader.rows(_FIRSTS, most=MOST_INCORRECT)
    for pairing in pairings:
        groups.append(_groups_of_pairs(reader, run, pairing))
        candidates += [{**row["first"], "place": 1} for row in groups[-1] if row["flip"] != "same"]
    tallies = [_tally(rows) for rows in groups if 0 < len(rows) <= _MOST_GROUPS]
    programs = [row["name"] for row in reader.rows(_PROGRAMS)]
    room_bytes -= len(embedded([tallies, programs]))
    kept = []
    for row in _rows(reader, run, _chosen(candidates), pairings, tracer := _Tracer(execute)):
        if (size := len(embedded(row)) + 1) <= room_bytes:
            room_bytes -= size
            kept.append(row)
    total = sum(group["n"] for group in groups[0])
    failed = sum(group["n"] for group in groups[0] if group["verdict"] == "failed")
    counts = {"total": total, "failed": failed, "tallies": tallies, "programs": programs}
    return {"rows": kept, "untraced": tracer.absence, **counts}


def _groups_of_pairs(reader: Reader, run: str, pairing: Pairing) -> list[Row]:
    sql = f"""
        SELECT {", ".join(pairing.groups)}, {pairing.key}, flip, count(*) AS n,
               min({{id: id, correct: correct}}) AS first
        FROM ({pairing.sql}) GROUP BY ALL LIMIT {_MOST_GROUPS + 1}"""
    return reader.rows(sql, **_runs(sql, run))


def _runs(sql: str, run: str) -> dict[str, str]:
    return {name: run for name in ("run", "other_run") if f"${name}" in sql}


def _tally(groups: list[Row]) -> Row:
    columns = [name for name in groups[0] if name != "first"]
    return {"columns": columns, "rows": [[group[name] for name in columns] for group in groups]}


def _chosen(candidates: list[Row]) -> list[str]:
    """In the order in which they get room: where it runs out, right answers give way first."""

    def turn(row: Row) -> tuple[bool, int, str]:
        return row["correct"] is not False and row["place"] > 1, row["place"], row["id"]

    chosen: dict[str, None] = {}
    left = Counter({True: MOST_INCORRECT, False: MOST_OTHERS})
    for row in sorted(candidates, key=turn):
        if row["id"] not in chosen and left[row["correct"] is False]:
            left[row["correct"] is False] -= 1
            chosen[row["id"]] = None
    return list(chosen)


def _rows(
    reader: Reader, run: str, ids: list[str], pairings: Sequence[Pairing], tracer: "_Tracer"
) -> Iterator[Row]:
    if not ids:
        return
    rows: dict[str, dict[str, Any]] = {
        row["id"]: {name.removeprefix("by_"): value for name, value in row.items()} | {"pairs": []}
        for row in reader.rows(_ROWS, ids=ids)
    }
    reader.rows(
        """CREATE OR REPLACE TEMP TABLE listed AS
           FROM listed WHERE family IN (SELECT family FROM listed WHERE id IN $ids)""",
        ids=ids,
    )
    for pairing in pairings:
        sql = f"SELECT id, {pairing.key}, flip, other FROM ({pairing.sql}) WHERE id IN $ids"
        for pair in reader.rows(sql, ids=ids, **_runs(sql, run)):
            rows[pair["id"]]["pairs"].append({k: v for k, v in pair.items() if k != "id"})
    details = _detailed(reader, run, ids, tracer)
    # An answer is missing if a sweep that is still running has replaced its plan.
    yield from (rows[name] | {"detail": details[name]} for name in ids if name in details)


def _detailed(reader: Reader, run: str, ids: list[str], tracer: "_Tracer") -> dict[str, Row]:
    calls = defaultdict(list)

    def keep(answer: ShownAnswer) -> tuple[Row, dict[str, Any]]:
        shown = detail(answer, IN_A_FILE)
        if request := answer.tracing():
            calls[request].append((shown, answer.question.case.outcome))
        elif not answer.on_vm:
            shown["trace"] = no_trace(answer.no_trace)
        return answer.row, shown

    details = read_answers(reader, run, ids, keep)
    add_relatives(reader, run, details, IN_A_FILE)
    for request, outcome in tracer.outcomes(list(calls)):
        for shown, recorded in calls[request]:
            fault = (shown["diagnosis"] or {}).get("step")
            shown["trace"] = (
                no_trace(outcome)
                if isinstance(outcome, str)
                else true_trace(outcome, recorded, fault, IN_A_FILE)
            )
    return {row["id"]: shown for row, shown in details}


class _Tracer:
    """Only a call's CPU time is limited, so a busy machine gives the same report."""

    def __init__(self, execute: Execute | None) -> None:
        self._execute = execute
        self._lost = "no sandbox was available"
        self.absence: str | None = None  # why some answers have no trace

    def outcomes(self, requests: list[Request]) -> Iterable[tuple[Request, Outcome | str]]:
        for start in range(0, len(requests), _BATCH):
            batch = requests[start : start + _BATCH]
            yield from zip(batch, self._traced(batch), strict=True)

    def _traced(self, batch: list[Request]) -> Sequence[Outcome | str]:
        try:
            if self._execute:
                return self._execute([replace(each, cpu_seconds=_CPU_SECONDS) for each in batch])
        except SandboxError:  # the figures are worth having without it
            self._execute, self._lost = None, "the sandbox was lost"
        self.absence = self._lost
        return [self._lost] * len(batch)
