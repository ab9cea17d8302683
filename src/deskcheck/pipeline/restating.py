"""Finds the stored responses that `restate` has yet to ask about."""

from collections.abc import Iterator
from contextlib import suppress

from deskcheck.pipeline.dialogue import Dialogue
from deskcheck.pipeline.grading import GraderFault, Terms, grade_stored
from deskcheck.pipeline.missing import PendingRequest
from deskcheck.pipeline.plans import Plan
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.sandbox.protocol import Map
from deskcheck.store.database import stream
from deskcheck.studies import study_behind
from deskcheck.studies.grading import grader_version

_UNREAD = """
WITH latest AS (
    SELECT prompt_id, max(serial) AS serial FROM _table('responses')
    WHERE model_id = $model AND sample_index < $samples AND finish <> 'failed'
    GROUP BY prompt_id, sample_index
)
SELECT DISTINCT ON (serial) q.*, r.* EXCLUDE (prompt_id), turns
FROM (SELECT question_id, serial FROM _table('grades')
      WHERE model_id = $model AND reading = $reading AND grader >= $grader
        AND verdict IN ('unparsed', 'failed'))
JOIN latest USING (serial)
JOIN _table('questions', stem := $plan) q USING (question_id, prompt_id)
JOIN _responses r USING (serial, prompt_id)
LEFT JOIN _turns_by_prompt($model) USING (prompt_id)
WHERE restatement IS NULL
"""


def to_restate(run: Run, plan: Plan, model: RunModel, map: Map) -> Iterator[PendingRequest]:
    """A request for each stored response that lacks only the further turn of `restate`."""
    store, reading = run.store, model.reading
    if not reading.restate or plan.study.startswith(":"):
        return
    with suppress(GraderFault):  # the stage that grades will report it
        grade_stored(store, plan, model.id, model.samples, map, Terms(reading, run.limits))
    for row in stream(
        store.location,
        _UNREAD,
        plan=plan.id,
        model=model.id,
        samples=model.samples,
        reading=reading.id,
        grader=grader_version(study_behind(plan.study)),
    ):
        request = PendingRequest(plan, row, row["sample_index"], row.pop("turns") or ())
        dialogue = Dialogue(request, reading)
        if not dialogue.question.interactive and (
            dialogue.response.restatement is not None or dialogue.next_step()
        ):
            yield request
