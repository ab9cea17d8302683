"""Brings every stored response's grade up to today's grader."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from deskcheck.pipeline.grading import Terms, grade_stored, record_grades
from deskcheck.pipeline.plans import Plan
from deskcheck.pipeline.runs import limits_of
from deskcheck.pipeline.scoring.recording import ENGINE
from deskcheck.records import Reading
from deskcheck.sandbox.protocol import Limits, Map
from deskcheck.store.database import fetch, stream
from deskcheck.store.files import Store
from deskcheck.studies import study_behind
from deskcheck.studies.grading import grader_version

_SWEEPS = "SELECT run, arg_max(sweep, time) AS sweep FROM _table('runs') GROUP BY run"
_ANSWERED = """
SELECT run, plan, dataset, study, about, model_id, samples, engine, reading
FROM _run_plans JOIN _run_models USING (run)
WHERE about IS NULL OR about = model OR _asks_another(study)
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
    terms: Terms


def limits_by_run(store: Store) -> dict[str, Limits]:
    """An input is graded by running it, so under the limits of the run that asked for it."""
    return {
        row["run"]: limits_of(json.loads(row["sweep"])) for row in fetch(store.location, _SWEEPS)
    }


def answered_by_limits(store: Store) -> dict[Limits, list[Answered]]:
    limits = limits_by_run(store)
    found: dict[Limits, dict[Answered, None]] = {}
    for row in fetch(store.location, _ANSWERED):
        plan = Plan(row["plan"], row["dataset"], row["study"], row["about"])
        external = row["engine"] == ENGINE
        terms = Terms(Reading.of(row["reading"]), limits[row["run"]])
        answered = Answered(plan, row["model_id"], row["samples"], external, terms)
        found.setdefault(terms.limits, {})[answered] = None
    return {key: list(distinct) for key, distinct in found.items()}


def regrade(store: Store, answered: Answered, map: Map) -> int:
    """Says how many responses it graded."""
    plan, terms, count = answered.plan, answered.terms, 0
    if not answered.external:
        return grade_stored(store, plan, answered.model_id, answered.samples, map, terms)
    grader = grader_version(study_behind(plan.study))

    def stale() -> Iterable[tuple[str, dict[str, object]]]:
        nonlocal count
        for row in stream(
            store.location,
            _STALE,
            model=answered.model_id,
            grader=grader,
            plan=plan.id,
            reading=terms.reading.id,
        ):
            count += 1
            yield plan.study, row

    record_grades(store, stale(), map, terms)
    return count
