"""Keeps a copy of a large store's results with all the joins made, so that views answer at once.

A copy holds one model's answers, with their ids in one run. Each other run adds only its own ids.
The copies are a cache: `views/_asked.sql` passes over one that is outdated or gone.
"""

import secrets
import time
from collections.abc import Collection

from deskcheck.records import Row
from deskcheck.store.database import fetch, write_query
from deskcheck.store.files import GRACE_SECONDS, Store

TABLES = ("settlements", "settled_ids", "settled")
_LEAST_GRADES = 200_000  # with fewer, the views are quick as they are
_SIZE = "SELECT count(*) AS grades FROM _table('grades')"
_STANDING = """
SELECT run, model, stamp, any_value(ids) AS ids, list(plan) FILTER (about IS NULL) AS plans,
       max(any_value(copy)) OVER (PARTITION BY stamp) AS copy
FROM _asked GROUP BY run, model, stamp
"""
_ANSWERS = """
WITH asked AS MATERIALIZED (FROM _asked WHERE stamp = $stamp)
SELECT $copy AS copy, $first AS number,
       _answer_id($run, $model, question_id, sample_index) AS id, * EXCLUDE (stamp)
FROM _counted('asked')
"""
_NUMBERED = """
SELECT * REPLACE (number + row_number() OVER () AS number)
FROM (FROM whole ORDER BY serial)  -- so a part reads few of the responses
"""
_WITH_RESPONSES = "FROM _with_responses('part')"
_IDS = """
SELECT $ids AS ids, plan, number, _answer_id($run, $model, question_id, sample_index) AS id
FROM _table('settled', stem := $copy)
WHERE plan IN (SELECT unnest($plans::VARCHAR[]))
"""


def stamps(store: Store) -> set[str]:
    """A model whose stamp stays the same is getting no new grades."""
    return {row["stamp"] for row in fetch(store.location, _STANDING)}


def settle(
    store: Store,
    only: Collection[str] | None = None,
    least_grades: int = _LEAST_GRADES,
    grace_seconds: float = GRACE_SECONDS,
) -> None:
    """Writes the copies that are missing, or `only` those of some stamps, and drops old ones."""
    if fetch(store.location, _SIZE)[0]["grades"] < least_grades:
        return
    standing = fetch(store.location, _STANDING)
    _drop(store, keeping={row["stamp"] for row in standing})
    copies = {row["stamp"]: row["copy"] for row in standing}
    made = []
    for row in standing:
        stamp = row["stamp"]
        if not row["ids"] and (only is None or stamp in only):
            write = _with_ids if copies[stamp] else _with_copy
            if settlement := write(store, {**row, "copy": copies[stamp]}):
                made.append(settlement)
                copies[stamp] = settlement["copy"]
    if made:
        time.sleep(grace_seconds)  # a query that finds the settlement must have listed its files
    for settlement in made:
        store.write_rows("settlements", settlement["ids"], [settlement])


def unsettle(store: Store) -> None:
    _drop(store, keeping=())


def forget(store: Store, run: str) -> None:
    """Drops what only a removed run needed. A copy that was made for it may serve others."""
    sql = "SELECT ids FROM _table('settlements') WHERE run = $run"
    for row in fetch(store.location, sql, run=run):
        for table in "settled_ids", "settlements":
            store.delete(store.name_of(table, row["ids"]))
    if any(map(store.stems, TABLES)):
        _drop(store, keeping=stamps(store))


def _with_copy(store: Store, row: Row) -> Row | None:
    """None if no answer has the stamp just now. It may come back: another sweep's compaction
    doubles grades for a moment, and an empty copy would then hide all the model's answers."""
    copy = _name(row["stamp"])
    given = {key: row[key] for key in ("run", "model", "stamp")}
    given |= {"copy": copy, "first": secrets.randbits(62)}
    if write_query(store, "settled", copy, _ANSWERS, _NUMBERED, _WITH_RESPONSES, **given):
        return {**row, "copy": copy, "ids": copy}
    store.delete(store.name_of("settled", copy))
    return None


def _with_ids(store: Store, row: Row) -> Row:
    ids = _name(row["stamp"])
    given = {key: row[key] for key in ("run", "model", "copy", "plans")}
    write_query(store, "settled_ids", ids, _IDS, ids=ids, **given)
    return {**row, "ids": ids}


def _name(stamp: str) -> str:
    return f"{stamp}-{secrets.token_hex(4)}"


def _drop(store: Store, keeping: Collection[str]) -> None:
    for table in TABLES:
        for stem in store.stems(table):
            if stem.partition("-")[0] not in keeping:
                store.delete(store.name_of(table, stem))
