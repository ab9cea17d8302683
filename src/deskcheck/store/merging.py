"""Adds to a store what it lacks of another, which is only read.

Each row comes after what it was made from, and the runs come last. So after a kill no new run shows
with part of its answers, and a second try finds what is missing as the first did.
"""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from deskcheck.errors import BadInput
from deskcheck.identity import digest
from deskcheck.store import renumbering
from deskcheck.store.database import Connection, bare, despite_compaction, frugally
from deskcheck.store.files import Store, row_groups
from deskcheck.store.health import require_sound
from deskcheck.store.picking import PLAN_TABLES, Picked, declare, pick, read_rows
from deskcheck.store.removing import REMOVING
from deskcheck.store.schema import TABLES

_REPLY = ("model_id", "prompt_id", "sample_index", "serial")
_ANSWER = ("model_id", "question_id", "sample_index", "serial")
# In the order of their coming, with the columns that make two rows the same. None means all.
KEYS: dict[str, tuple[str, ...] | None] = {
    "programs": None,
    "case_steps": None,
    "traces": ("case_id", "step_limit", "complete", "step"),
    "responses": _REPLY,
    "turns": _REPLY,
    "grades": (*_ANSWER, "grader", "reading", "met_limits"),
    "diagnoses": None,
    "reviews": None,
    "batch_lines": ("batch", "serial"),
    "batches": None,
    "retakes": None,
    "spending": None,
    "progress": None,
    "run_plans": ("run", "time", "dataset", "study", "about"),
    "run_models": None,
    "runs": None,
}
_LARGE = ("traces", "responses", "turns")  # each of the others gets one file, and so comes at once
_FILE_BYTES = 64 * 1024**2

# A plan's id can stand for other questions there: a model wrote them, or a fault cost it some.
_OTHER_QUESTIONS = """
WITH ours AS (SELECT stem, bit_xor(md5_number(question_id)) AS ids FROM our_questions GROUP BY 1),
theirs AS (SELECT stem, bit_xor(md5_number(question_id)) AS ids FROM their_questions GROUP BY 1)
SELECT stem, theirs.ids::VARCHAR FROM ours FULL JOIN theirs USING (stem)
WHERE ours.ids IS DISTINCT FROM theirs.ids
"""
_ENTRIES = """
SELECT DISTINCT model_id, model, sweep FROM {side}_run_models JOIN {side}_runs USING (run)
WHERE model_id IN (SELECT model_id FROM our_run_models
                   INTERSECT SELECT model_id FROM their_run_models)
"""
_HALF_REMOVED = f"""
SELECT run FROM {{side}}_runs WHERE run IN (SELECT run FROM their_runs)
GROUP BY run HAVING arg_max(status, time) = '{REMOVING}'
"""
_RUNS = (
    "SELECT run, run IN (SELECT run FROM our_runs) FROM their_runs GROUP BY run ORDER BY min(time)"
)
_RESPONSES = """
WITH ours AS (FROM our_responses WHERE finish <> 'failed'),
theirs AS (SELECT DISTINCT model_id, prompt_id, sample_index, serial
           FROM ({theirs}) WHERE finish <> 'failed'),
new AS (FROM theirs ANTI JOIN ours USING (model_id, prompt_id, sample_index, serial))
SELECT (SELECT count(*) FROM new), (SELECT count(*) FROM theirs),
       (SELECT count(DISTINCT (model_id, prompt_id, sample_index))
        FROM new SEMI JOIN ours USING (model_id, prompt_id, sample_index))
"""


@dataclass
class Merger:
    """What one store lacks of another."""

    new_runs: list[str]
    known_runs: list[str]
    new_responses: int
    known_responses: int
    answered_twice: int  # requests to which each store has a response of its own
    rows: dict[str, Picked] = field(repr=False)
    plans: dict[str, str] = field(repr=False)  # from each id there to the id here
    moved: renumbering.Moves = field(repr=False)


def plan_merge(store: Store, source: Store) -> Merger:
    """Writes nothing."""
    require_sound(source)
    require_sound(store)
    for info in source.listing("tables"):
        if not info.is_file and info.base_name not in TABLES and source.stems(info.base_name):
            raise BadInput(
                f"{source.location} has the table {info.base_name}, which is from a later "
                "release; upgrade deskcheck"
            )
    with bare(store.location) as connection:
        if store.location.local:  # else it reads S3 already
            source.location.admit(connection)
        stems = {}
        # Against the order of writing: a sweep at work there has stored all that these rows need.
        for table in [*reversed(KEYS), "questions"]:
            for side, which in ("their", source), ("our", store):
                stems[side, table] = declare(connection, f"{side}_{table}", which, table)
        _refuse_half_removed(connection, store, source)
        _refuse_namesakes(connection, store, source)
        ours, theirs = stems["our", "questions"], stems["their", "questions"]
        return frugally(connection, lambda: _planned(connection, ours, theirs))


def merge(store: Store, source: Store) -> Merger:
    """Under the lease `merge`. Either store may be compacted meanwhile."""
    first: list[Merger] = []

    def once() -> None:
        first.append(merger := plan_merge(store, source))
        for plan, name in merger.plans.items():
            _copy_plan(store, source, plan, name, merger)
        for table, picked in merger.rows.items():
            for stem, stems in _files(source, table, picked):
                batches = (b for one in stems for b in read_rows(source, table, one, picked[one]))
                store.write(table, stem, row_groups(table, _as_ours(table, batches, merger)))
        for run in merger.new_runs + merger.known_runs:
            if source.exists(report := f"reports/{run}.html") and not store.exists(report):
                store.write_bytes(report, source.read_bytes(report))

    despite_compaction(once)
    return first[0]


def _planned(connection: Connection, ours: Iterable[str], theirs: Iterable[str]) -> Merger:
    differing, held = dict(connection.execute(_OTHER_QUESTIONS).fetchall()), set(ours)
    plans = {p: digest(p, differing[p]) if p in held and p in differing else p for p in theirs}
    moved = renumbering.moves(connection)
    columns = zip(*((*there, here) for there, here in moved.items()), strict=True)
    schema = pa.schema({"owner": pa.string(), "there": pa.int64(), "here": pa.int64()})
    connection.register("moved", pa.table(list(map(list, columns)) or [[], [], []], schema))
    rows = {table: pick(connection, _lacking(table)) for table in KEYS}
    runs = connection.execute(_RUNS).fetchall()
    sql = _RESPONSES.format(theirs=_renumbered("responses"))
    [(new, stored, twice)] = connection.execute(sql).fetchall()
    new_runs, known_runs = ([run for run, known in runs if known == k] for k in (False, True))
    return Merger(new_runs, known_runs, new, stored - new, twice, rows, plans, moved)


def _renumbered(table: str) -> str:
    sql = f"FROM their_{table}"
    for column, owner in renumbering.SERIALS.get(table, {}).items():
        sql = f"""SELECT t.* REPLACE (coalesce(here, t."{column}") AS "{column}") FROM ({sql}) t
                  LEFT JOIN moved ON owner = t.{owner} AND there = t."{column}" """
    return sql


def _lacking(table: str) -> str:
    """Each row once, though compaction or a kill has left it in two files."""
    columns = ", ".join(f'"{name}"' for name in KEYS[table] or TABLES[table].names)
    key = f"md5_number(row({columns})::VARCHAR) AS key"
    return f"""SELECT DISTINCT ON (key) stem, file_row_number
               FROM (SELECT stem, file_row_number, {key} FROM ({_renumbered(table)}))
               ANTI JOIN (SELECT {key} FROM our_{table}) USING (key)
               ORDER BY stem"""


def _files(source: Store, table: str, picked: Picked) -> Iterator[tuple[str, list[str]]]:
    """The stem of each file to write, and those of the files that it is made from."""
    if table == "batch_lines":  # which are found by their batch's name
        yield from ((stem, [stem]) for stem in picked)
        return
    sizes = {info.base_name: info.size for info in source.files(table)} if table in _LARGE else {}
    groups, total = defaultdict(list), 0
    for stem in picked:
        groups[total // _FILE_BYTES].append(stem)
        total += sizes.get(f"{stem}.parquet", 0)
    yield from ((f"0-{uuid.uuid4().hex}", stems) for stems in groups.values())


def _copy_plan(store: Store, source: Store, plan: str, name: str, merger: Merger) -> None:
    if store.exists(store.name_of("questions", name)):
        return
    for table in PLAN_TABLES:
        if source.exists(source.name_of(table, plan)):
            batches = _as_ours(table, read_rows(source, table, plan), merger)
            store.write(table, name, row_groups(table, batches))
        elif store.exists(left := store.name_of(table, name)):  # by an attempt that was stopped
            store.delete(left)


def _as_ours(
    table: str, batches: Iterable[pa.RecordBatch], merger: Merger
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        if "plan" in batch.schema.names:
            plans = pa.array(
                [merger.plans.get(p, p) for p in batch["plan"].to_pylist()], pa.string()
            )
            batch = batch.set_column(batch.schema.get_field_index("plan"), "plan", plans)
        yield renumbering.renumbered(table, batch, merger.moved)


def _refuse_half_removed(connection: Connection, store: Store, source: Store) -> None:
    for side, which in ("their", source), ("our", store):
        for (run,) in connection.execute(_HALF_REMOVED.format(side=side)).fetchall():
            raise BadInput(
                f"run {run} is half removed from {which.location}; "
                f"`deskcheck rm {run}` on that store finishes it"
            )


def _refuse_namesakes(connection: Connection, store: Store, source: Store) -> None:
    """A server cannot say which weights it holds, so one id may stand for two checkpoints.

    Two entries are one model only if they share a name, which includes the step. An address shows
    nothing: each node has its own localhost, and one server takes each new checkpoint.
    """
    ours, theirs = (_served(connection, side) for side in ("our", "their"))
    for model_id in sorted(ours.keys() & theirs.keys()):
        here, there = ours[model_id], theirs[model_id]
        if _names(here).isdisjoint(_names(there)):
            raise BadInput(
                f'"{there[0]["name"]}" in {source.location} and "{here[0]["name"]}" in '
                f'{store.location} were both served as "{here[0]["model"]}", so merged they would '
                "share one set of answers. If their weights are the same, run the sweep again in "
                f"{source.location} with `same_as: {here[0]['name']}`; if not, keep them apart"
            )


def _served(connection: Connection, side: str) -> dict[str, list[dict[str, str]]]:
    entries = defaultdict(list)
    for model_id, name, sweep in sorted(connection.execute(_ENTRIES.format(side=side)).fetchall()):
        for entry in json.loads(sweep).get("models", ()):
            # A vendor's name for a model is one model, unless it was given steps.
            stepped = entry.get("step") is not None and str(entry.get("engine")).endswith("-api")
            if entry["name"] == name and (entry.get("base_url") or stepped):
                entries[model_id].append(entry)
    return entries


def _names(entries: list[dict[str, str]]) -> set[str]:
    return {name for entry in entries for name in (entry["name"], entry.get("same_as")) if name}
