"""Removes a run, and whatever no other run uses.

Files never change, so the rows that stay are written anew before their old file goes, as in
compaction. Then, so that a kill at any point leaves right figures:

1. The run gets the status `removing`, in a row that also names its models and plans. A second try
   works from that row, which is the last to go.
2. Its rows of each table are gathered in one file, and so vanish at once. Its models go first,
   and with them all of its metrics.
3. Each shared row goes before what it was made from: a grade before its response. So a sweep that
   comes before the second try finds nothing half there.
"""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from deskcheck.errors import BadInput
from deskcheck.identity import digest
from deskcheck.records import Row
from deskcheck.store import settling
from deskcheck.store.database import Connection, connect_for, fetch, frugally, quoted
from deskcheck.store.files import GRACE_SECONDS, Store, row_groups
from deskcheck.store.health import require_sound
from deskcheck.store.picking import (
    PLAN_TABLES,
    RUN_TABLES,
    Picked,
    declare,
    pick,
    read_rows,
    size_of,
)

REMOVING = "removing"

_LATEST = """
SELECT * EXCLUDE (filename) FROM _table('runs') WHERE run = $run ORDER BY time DESC LIMIT 1
"""
_LISTED = """
SELECT (SELECT list(DISTINCT model_id) FROM _table('run_models') WHERE run = $run) AS models,
       (SELECT list(DISTINCT plan) FROM _table('run_plans') WHERE run = $run) AS plans
"""
# Only the answers of the run's own models are in doubt. `fellows` are the other runs' uses of them.
_USES = """
CREATE OR REPLACE TEMP TABLE fellows AS
SELECT DISTINCT run, model_id, samples FROM run_models SEMI JOIN models USING (model_id)
WHERE run <> getvariable('run');

-- A run that was stopped or failed may not have listed all that it asks, and one with a lost plan
-- cannot say.
CREATE OR REPLACE TEMP TABLE undecided AS
FROM fellows
WHERE run NOT IN (SELECT run FROM runs GROUP BY run
                  HAVING arg_max(status, time) IN ('finished', 'incomplete'))
   OR run IN (SELECT run FROM _run_ends WHERE NOT ended)
   OR run IN (SELECT run FROM run_plans ANTI JOIN stored_plans USING (plan));

-- No run lists the plans in which a study asks a model to write programs.
CREATE OR REPLACE TEMP TABLE wanted AS
SELECT model_id, question_id, prompt_id, max(samples) AS samples
FROM (SELECT model_id, samples, plan FROM fellows JOIN run_plans USING (run)
      UNION
      SELECT model_id, 1, plan
      FROM fellows, (SELECT DISTINCT plan FROM questions WHERE task = 'consult'))
JOIN questions USING (plan)
GROUP BY ALL;

CREATE OR REPLACE TEMP TABLE unused AS
SELECT model_id, prompt_id, sample_index
FROM (FROM responses UNION ALL BY NAME FROM turns) r
SEMI JOIN models USING (model_id) ANTI JOIN undecided USING (model_id)
ANTI JOIN wanted w
    ON w.model_id = r.model_id AND w.prompt_id = r.prompt_id AND r.sample_index < w.samples
GROUP BY ALL
HAVING count(*) FILTER (attempt IN (SELECT attempt FROM runs SEMI JOIN fellows USING (run))) = 0;

CREATE OR REPLACE TEMP TABLE unused_plans AS
(FROM plans EXCEPT SELECT plan FROM run_plans WHERE run <> getvariable('run'))
UNION
(SELECT plan FROM questions WHERE task = 'consult'
 EXCEPT
 SELECT plan FROM questions
 SEMI JOIN (FROM responses ANTI JOIN unused USING (model_id, prompt_id, sample_index))
     USING (prompt_id)
 WHERE task = 'consult');

CREATE OR REPLACE TEMP TABLE used_cases AS
SELECT DISTINCT md5(code) AS program_id,
       _case_id(code, entry_point, input, value, raises, setup) AS case_id
FROM questions ANTI JOIN unused_plans USING (plan);
"""
_OF_QUESTIONS = """SEMI JOIN models USING (model_id) ANTI JOIN undecided USING (model_id)
ANTI JOIN wanted w
    ON w.model_id = t.model_id AND w.question_id = t.question_id AND t.sample_index < w.samples"""
_OF_PROMPTS = "SEMI JOIN unused USING (model_id, prompt_id, sample_index)"
# Any run of the model collects a batch that is still open.
_OF_MODELS = "SEMI JOIN models USING (model_id) ANTI JOIN fellows USING (model_id)"
# Which rows of each shared table go, in the order of their going.
SHARED = {
    "reviews": _OF_QUESTIONS,
    "diagnoses": _OF_QUESTIONS,
    "grades": _OF_QUESTIONS,
    "batches": _OF_MODELS,
    "batch_lines": _OF_MODELS,
    "turns": _OF_PROMPTS,
    "responses": _OF_PROMPTS,
    "traces": "ANTI JOIN used_cases USING (case_id)",
    "case_steps": "ANTI JOIN used_cases USING (case_id)",
    "programs": "ANTI JOIN used_cases USING (program_id)",
}
_COUNTS = f"""
WITH theirs AS (
    SELECT DISTINCT model_id, prompt_id, sample_index, serial, completion_tokens,
           unused.model_id IS NOT NULL AS goes
    FROM responses SEMI JOIN models USING (model_id)
    LEFT JOIN unused USING (model_id, prompt_id, sample_index)
    WHERE finish <> 'failed'
)
SELECT count(*) FILTER (goes), coalesce(sum(completion_tokens) FILTER (goes), 0),
       count(*) FILTER (NOT goes),
       (SELECT count(DISTINCT (model_id, question_id, serial)) FROM reviews t {_OF_QUESTIONS}),
       (SELECT count(*) FROM (SELECT batch FROM batches {_OF_MODELS}
                              GROUP BY batch HAVING NOT bool_or(state = 'collected'))),
       (SELECT list(DISTINCT run ORDER BY run) FROM fellows),
       (SELECT list(DISTINCT run ORDER BY run) FROM undecided)
FROM theirs
"""


@dataclass(frozen=True)
class Loss:
    """What a removal takes that was paid for, and what it leaves."""

    responses: int
    completion_tokens: int
    kept_responses: int
    reviews: int
    open_batches: int
    sharers: list[str]  # the other runs of its models
    unfinished: list[str]  # those of them for which all of a model's answers are kept


@dataclass(frozen=True)
class Removal:
    latest: Row  # its last row of `runs`
    listed: dict[str, list[str]]  # its models and plans
    rows: dict[str, Picked]  # that go, by table
    plans: list[str]  # that go
    loss: Loss


def removable(store: Store) -> list[str]:
    return [row["run"] for row in fetch(store.location, "SELECT DISTINCT run FROM _table('runs')")]


def plan_removal(store: Store, run: str) -> Removal:
    """Writes nothing."""
    require_sound(store)
    if not (found := fetch(store.location, _LATEST, run=run)):
        raise BadInput(f"the store has no run {run} any more")
    latest, [now] = found[0], fetch(store.location, _LISTED, run=run)
    before = json.loads(latest["sweep"]).get(REMOVING, {})
    listed = {key: sorted({*(now[key] or ()), *before.get(key, ())}) for key in now}
    with connect_for(store.location, "_case_id _run_ends") as connection:
        for table in (*RUN_TABLES, *SHARED, "questions"):
            declare(connection, table, store, table)
        connection.execute(f"SET VARIABLE run = {quoted(run)}")
        for name, column, values in (
            ("models", "model_id", listed["models"]),
            ("plans", "plan", listed["plans"]),
            ("stored_plans", "plan", store.stems("questions")),
        ):
            sql = f"CREATE TEMP TABLE {name} AS SELECT unnest(?::VARCHAR[]) AS {column}"
            connection.execute(sql, [values])
        return frugally(connection, lambda: _planned(connection, latest, listed))


def _planned(connection: Connection, latest: Row, listed: dict[str, list[str]]) -> Removal:
    connection.execute(_USES)
    tests = dict.fromkeys(RUN_TABLES, "WHERE run = getvariable('run')") | SHARED
    rows = {table: pick(connection, f"FROM {table} t {test}") for table, test in tests.items()}
    plans = [plan for (plan,) in connection.execute("FROM unused_plans ORDER BY 1").fetchall()]
    [(responses, tokens, kept, reviews, batches, sharers, unfinished)] = connection.execute(
        _COUNTS
    ).fetchall()
    loss = Loss(responses, tokens, kept, reviews, batches, sharers or [], unfinished or [])
    return Removal(latest, listed, rows, plans, loss)


def remove(store: Store, removal: Removal, grace_seconds: float = GRACE_SECONDS) -> None:
    """Under the lease `rm`, which must have been held since `removal` was planned."""
    run = removal.latest["run"]
    rewritten = [
        _keep_the_rest(store, table, stem, picked, run)
        for table, picked in removal.rows.items()
        for stem in picked
    ]
    whole = f"0-{digest(REMOVING, run)}"
    store.write_rows("runs", whole, [_last_word(removal)])
    gathered = [table for table in RUN_TABLES if table != "runs" and removal.rows[table]]
    for table in gathered:
        picked = removal.rows[table]
        batches = (b for stem in picked for b in read_rows(store, table, stem, picked[stem]))
        store.write(table, whole, row_groups(table, batches))
    if any(rewritten):
        time.sleep(grace_seconds)  # a listing that began before the new files must find the old

    def files_of(table: str) -> Iterator[str]:
        return (store.name_of(table, stem) for stem in removal.rows[table] if stem != whole)

    for name in (
        *(name for table in gathered for name in files_of(table)),
        *(store.name_of(table, whole) for table in gathered),
        f"reports/{run}.html",
        *(name for table in SHARED for name in files_of(table)),
        *(store.name_of(table, plan) for plan in removal.plans for table in PLAN_TABLES[::-1]),
    ):
        store.delete(name)
    settling.forget(store, run)
    for name in *files_of("runs"), f"locks/{run}", store.name_of("runs", whole):
        store.delete(name)


def _last_word(removal: Removal) -> Row:
    sweep = json.loads(removal.latest["sweep"]) | {REMOVING: removal.listed}
    # Not the present, or it would be the latest run, which other commands take by default.
    later = removal.latest["time"] + timedelta(microseconds=1)
    return {**removal.latest, "status": REMOVING, "time": later, "sweep": json.dumps(sweep)}


def _keep_the_rest(store: Store, table: str, stem: str, picked: Picked, run: str) -> bool:
    """Says whether the file has other rows. A second try writes them to the same name."""
    if len(picked[stem]) == size_of(store, table, stem):
        return False
    generation, dash, _ = stem.partition("-")
    name = stem
    while name in picked:
        name = f"{generation}-{digest(name, run)}" if dash else digest(name, run)
    rest = read_rows(store, table, stem, picked[stem], others=True)
    store.write(table, name, row_groups(table, rest))
    return True
