"""Brings every stored response's grade up to today's grader."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from deskcheck.grading.grade import grader_version
from deskcheck.lab import Map
from deskcheck.pipeline.grading import grade_stored, record_grades
from deskcheck.pipeline.plans import Plan
from deskcheck.records import Reading
from deskcheck.sandbox.protocol import Limits
from deskcheck.scoring.recording import ENGINE
from deskcheck.store.database import fetch, stream
from deskcheck.store.files import Store
from deskcheck.studies import study_behind

_SWEEPS = "SELECT run, arg_max(sweep, time) AS sweep FROM _table('runs') GROUP BY run"
_ANSWERED = """
SELECT run, plan, dataset, study, about, model_id, samples, engine, reading
FROM _run_plans JOIN _run_models USING (run)
WHERE about IS NULL OR about = model OR study = ':judge'
ORDER BY ALL
"""
# A file may give two questions that share a prompt an answer each, so the grade names the response.
_STALE = """
WITH stale AS (
    SELECT question_id, serial FROM _table('grades')
    WHERE model_id = $model AND reading = $reading
    GROUP BY ALL HAVING max(grader) < $grader
)
SELECT q.*, r.* EXCLUDE (prompt_id)
FROM stale
JOIN _table('questions', stem := $plan) q USING (question_id)
JOIN _responses r USING (serial, prompt_id)
"""


@dataclass(frozen=True)
class Answered:
    """One model's responses to one plan."""

    plan: Plan
    model_id: str
    samples: int
    external: bool
    reading: Reading


def limits_by_run(store: Store) -> dict[str, Limits]:
    """An input is judged by running it, so under the limits of the run that asked for it."""
    return {
        row["run"]: Limits(**(json.loads(row["sweep"]).get("limits") or {}))
        for row in fetch(store.location, _SWEEPS)
    }


def answered_by_limits(store: Store) -> dict[Limits, list[Answered]]:
    limits = limits_by_run(store)
    found: dict[Limits, dict[Answered, None]] = {}
    for row in fetch(store.location, _ANSWERED):
        plan = Plan(row["plan"], row["dataset"], row["study"], row["about"])
        external, reading = row["engine"] == ENGINE, Reading.of(row["reading"])
        answered = Answered(plan, row["model_id"], row["samples"], external, reading)
        found.setdefault(limits[row["run"]], {})[answered] = None
    return {key: list(distinct) for key, distinct in found.items()}


def regrade(store: Store, answered: Answered, map: Map) -> int:
    """Says how many responses it graded."""
    plan, reading, count = answered.plan, answered.reading, 0
    if not answered.external:
        return grade_stored(store, plan, answered.model_id, answered.samples, map, reading)
    grader = grader_version(study_behind(plan.study))

    def stale() -> Iterable[tuple[str, dict[str, object]]]:
        nonlocal count
        for row in stream(
            store.location,
            _STALE,
            model=answered.model_id,
            grader=grader,
            plan=plan.id,
            reading=reading.id,
        ):
            count += 1
            yield plan.study, row

    record_grades(store, stale(), map, reading)
    return count
