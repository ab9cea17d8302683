"""Grades stored responses, with no model."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from deskcheck.errors import BrokeOff
from deskcheck.pipeline.limits import STANDS, LimitWatch, limits_id
from deskcheck.pipeline.plans import Plan
from deskcheck.pipeline.rows import grade_row, read_question, read_response
from deskcheck.records import USUAL, Reading, Row
from deskcheck.sandbox.protocol import Execute, Limits, Map, SandboxError
from deskcheck.store.database import fetch, stream
from deskcheck.store.files import Store
from deskcheck.studies import study_behind
from deskcheck.studies.grading import grade, grader_version

_ROWS_IN_A_FILE = 20_000
_UNGRADED = f"""
WITH latest AS (
    SELECT prompt_id, sample_index,
           coalesce(max(serial) FILTER (finish <> 'failed'), max(serial)) AS serial
    FROM _table('responses')
    WHERE model_id = $model AND sample_index < $samples
    GROUP BY ALL
), ungraded AS (
    SELECT question_id, prompt_id, serial
    FROM _table('questions', stem := $plan) JOIN latest USING (prompt_id)
    ANTI JOIN (SELECT question_id, serial FROM _table('grades')
               WHERE model_id = $model AND reading = $reading AND grader >= $grader
                 AND {STANDS})
        USING (question_id, serial)
)
"""
_WITH_TEXT = """
SELECT q.*, r.* EXCLUDE (prompt_id)
FROM ungraded
JOIN _responses r USING (serial, prompt_id)
JOIN _table('questions', stem := $plan) q USING (question_id)
"""


class GraderFault(BrokeOff):
    """A study's grader raised."""


@dataclass(frozen=True)
class Terms:
    """What a grade depends on, besides the response, its question and the grader."""

    reading: Reading = USUAL
    limits: Limits = Limits()  # noqa: RUF009  # frozen

    @property
    def parameters(self) -> dict[str, str]:
        return {"reading": self.reading.id, "limits": limits_id(self.limits)}


def grade_stored(
    store: Store, plan: Plan, model_id: str, samples: int, map: Map, terms: Terms
) -> int:
    """Grades the responses that have no grade from today's grader, and says how many."""
    parameters = {
        "plan": plan.id,
        "model": model_id,
        "samples": samples,
        "grader": grader_version(study_behind(plan.study)),
        **terms.parameters,
    }
    [found] = fetch(store.location, _UNGRADED + "SELECT count(*) AS n FROM ungraded", **parameters)
    if found["n"]:
        rows = stream(store.location, _UNGRADED + _WITH_TEXT, **parameters)
        record_grades(store, ((plan.study, row) for row in rows), map, terms)
    return int(found["n"])


def record_grades(store: Store, answers: Iterable[tuple[str, Row]], map: Map, terms: Terms) -> None:
    """Each answer is its study's name, and a row with its question's and its response's columns."""
    faults: list[str] = []

    def graded() -> Iterator[dict[str, Any]]:
        for outcome in map(partial(_graded, terms), answers):
            if isinstance(outcome, str):
                faults.append(outcome)
            else:
                yield outcome

    remaining = graded()
    while rows := list(itertools.islice(remaining, _ROWS_IN_A_FILE)):
        store.append("grades", rows)
    if faults:
        raise GraderFault(
            f"{len(faults)} responses are stored but could not be graded, and count in no "
            f"accuracy. This is a fault in the study's grader: {faults[0]}"
        )


def _graded(terms: Terms, answer: tuple[str, Row], execute: Execute) -> dict[str, Any] | str:
    name, row = answer
    study = study_behind(name)
    response, watch = read_response(row), LimitWatch(execute, terms.limits)
    try:
        given = grade(study, read_question(row), response, watch, terms.reading)
        stored = grade_row(row, response, given, grader_version(study))
    except SandboxError:
        raise
    except Exception as error:  # our fault must not become the model's verdict, nor stop the rest
        return f"{error!r} on question {row['question_id']}"
    return stored | {"reading": terms.reading.id, "met_limits": watch.met_limits}
