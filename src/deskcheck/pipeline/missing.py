"""Which of a plan's requests the store has no answer to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from deskcheck.pipeline.plans import Plan
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.records import Row
from deskcheck.store.database import fetch, stream

# A prompt that several questions share is asked for the first of them, and graded for the others
# afterwards. That holds across plans too, whose requests may still be in flight.
_REQUESTS = """
WITH prompts AS (
    SELECT prompt_id, min(position) AS position FROM read_parquet($plan)
    ANTI JOIN (SELECT prompt_id FROM read_parquet($earlier)) USING (prompt_id)
    GROUP BY prompt_id
), requests AS (
    SELECT position, sample_index,
           (prompt_id, sample_index) IN (
               SELECT (prompt_id, sample_index) FROM _answered($run) WHERE model_id = $model
           ) AS answered,
           prompt_id IN (
               SELECT prompt_id FROM _table('responses')
               WHERE model_id = $model AND finish = 'failed' AND error IN $lasting
           ) AS hopeless
    FROM prompts, range($samples) AS samples(sample_index)
)
"""
_COUNTS = """
SELECT count(*) FILTER (answered) AS answered,
       count(*) FILTER (NOT answered AND hopeless) AS hopeless,
       count(*) FILTER (NOT answered AND NOT hopeless) AS missing
FROM requests
"""
_MISSING = """
SELECT q.*, sample_indexes, turns
FROM (SELECT position, list(sample_index ORDER BY sample_index) AS sample_indexes
      FROM requests WHERE NOT answered AND NOT hopeless GROUP BY position)
JOIN read_parquet($plan) q USING (position)
LEFT JOIN _turns_by_prompt($model) USING (prompt_id)
ORDER BY md5($seed || '/' || problem), position
"""


@dataclass(frozen=True)
class PendingRequest:
    plan: Plan
    question: Row
    sample_index: int
    turns: Sequence[Row] = ()  # stored ones, of any sample of its prompt


class Missing:
    """Programs come in a seeded random order, so that a stopped run is a fair sample.

    The order is the same for every model, and keeps a program's questions and samples together.
    A prompt that has failed with one of the `lasting` errors is `hopeless`, and is not asked.
    """

    def __init__(
        self,
        run: Run,
        model: RunModel,
        plan: Plan,
        earlier: Sequence[Plan] = (),
        lasting: Sequence[str] = (),
    ) -> None:
        store = run.store
        self._location, self._plan, self._seed = store.location, plan, str(model.seed)
        self._parameters = {
            "run": run.id,
            "plan": plan.file(store),
            "earlier": [one.file(store) for one in (Plan.none(), *earlier)],
            "model": model.id,
            "samples": model.samples,
            "lasting": [*lasting] or ["\0"],
        }
        [counts] = fetch(self._location, _REQUESTS + _COUNTS, **self._parameters)
        self.answered: int = counts["answered"]
        self.hopeless: int = counts["hopeless"]
        self._missing: int = counts["missing"]

    def __len__(self) -> int:
        return self._missing

    def __iter__(self) -> Iterator[PendingRequest]:
        if self._missing:
            sql = _REQUESTS + _MISSING
            for row in stream(self._location, sql, seed=self._seed, **self._parameters):
                turns = row.pop("turns") or ()
                for sample_index in row.pop("sample_indexes"):
                    yield PendingRequest(self._plan, row, sample_index, turns)
