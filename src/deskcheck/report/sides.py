"""Finds the two sets of answers that a comparison's names stand for."""

import json
from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import Any

from deskcheck.errors import BadInput, suggestion
from deskcheck.report.reader import Reader, only_match

_LISTED = """
SELECT run, model AS name, series, step, weights, settings, model_id, reading,
       coalesce(identity ->> 'revision', identity ->> 'answers') IS NOT NULL AS pinned,
       coalesce(finished, false) AS finished, coalesce(ended, false) AS ended
FROM models
JOIN (SELECT run, model, model_id, reading, identity FROM _run_models) USING (run, model)
LEFT JOIN _run_ends USING (run)
-- By the run's time, as a model is listed again whenever its engine has loaded.
ORDER BY max(listed_at) OVER (PARTITION BY run) DESC, run, step DESC
"""
# By the runs' lists of plans, of which a schedule makes few.
_SHARED = """
WITH lists AS (
    SELECT plans, list(run) AS runs
    FROM (SELECT run, list(plan ORDER BY plan) AS plans FROM _run_plans
          WHERE about IS NULL AND run IN (SELECT unnest($runs)) GROUP BY run)
    GROUP BY plans
), held AS (
    SELECT runs[1] AS list, question_id
    FROM (SELECT runs, unnest(plans) AS plan FROM lists) JOIN _table('questions') USING (plan)
), counts AS (
    SELECT a.list, b.list AS other, count(*) AS questions
    FROM held a JOIN held b USING (question_id) GROUP BY ALL
)
SELECT a.runs, b.runs AS others, questions
FROM counts JOIN lists a ON a.runs[1] = list JOIN lists b ON b.runs[1] = other
"""


@dataclass(frozen=True)
class Side:
    """A model in one run."""

    run: str
    name: str
    series: str
    step: int | None
    weights: str
    settings: str
    model_id: str
    reading: str
    pinned: bool  # its weights are known by more than a server's name for them
    finished: bool  # these two are its run's, from `_run_ends`
    ended: bool

    @property
    def answers(self) -> tuple[str, str]:
        return self.model_id, self.reading

    def settings_unlike(self, other: "Side") -> list[str]:
        ours: dict[str, Any] = json.loads(self.settings)
        theirs: dict[str, Any] = json.loads(other.settings)
        return sorted(key for key in {*ours, *theirs} if ours.get(key) != theirs.get(key))


def find_sides(
    reader: Reader, model: str, baseline: str, run: str | None, baseline_run: str | None
) -> tuple[Side, Side, str | None]:
    """With another run, if one would pair the two on further questions.

    A name means the weights and the questions that it had last, so that older weights or a smaller
    trial never pass in their place.
    """
    listed = [Side(**row) for row in reader.rows(_LISTED)]
    ours, theirs = _named(listed, model, run), _named(listed, baseline, baseline_run)
    if ours[0] == theirs[0]:
        raise BadInput(
            f'both sides are "{ours[0].name}" in run {ours[0].run}; to compare it with an '
            "earlier model of that name, give --baseline-run"
        )
    ours = [side for side in ours if side.answers == ours[0].answers]
    theirs = [side for side in theirs if side.weights == theirs[0].weights]
    shared = Counter[tuple[str, str]]()  # how many questions two runs have in common
    for row in reader.rows(_SHARED, runs=[side.run for side in (*ours, *theirs)]):
        shared.update(dict.fromkeys(product(row["runs"], row["others"]), row["questions"]))
    pairs = [(side, other) for side in ours if (other := _likest(side, theirs, shared))]
    if not pairs:
        raise BadInput(
            f"{ours[0].name} (run {ours[0].run}) and {theirs[0].name} (run {theirs[0].run}) share "
            "no question; evaluate both with the same data sets, studies and seed"
        )
    latest, ended = pairs[0][0].run, [pair for pair in pairs if pair[0].ended]
    # A schedule's next run may be going, and lists the same checkpoints again.
    covering = (pair for pair in ended if shared[latest, pair[0].run] == shared[latest, latest])
    side, other = next(covering, pairs[0])
    further = (a.run for a, b in ended if shared[a.run, b.run] > shared[a.run, side.run])
    return side, other, next(further, None)


def _likest(side: Side, theirs: list[Side], shared: Counter[tuple[str, str]]) -> Side | None:
    return max(
        (one for one in theirs if shared[side.run, one.run] and one != side),
        key=lambda one: (
            one.settings == side.settings,
            one.ended,
            shared[side.run, one.run],
            one.run == side.run,
        ),
        default=None,
    )


def _named(listed: list[Side], name: str, run: str | None) -> list[Side]:
    """The latest first."""
    if run is not None:
        run = only_match(run, list({side.run for side in listed}), "run", "FROM runs")
        listed = [side for side in listed if side.run == run]
    found = [side for side in listed if name in (side.name, side.series)]
    if not found:
        where = f"run {run}" if run else "the store"
        names = {side.name for side in listed}
        steps = {side.step for side in listed if side.series == name.rpartition("@")[0]}
        known = ", ".join(map(str, sorted(step for step in steps if step is not None)))
        advice = f"its steps are {known}" if known else suggestion(name, names)
        raise BadInput(f'{where} has no model "{name}"; {advice}')
    if all(side.name != name for side in found if side.run == found[0].run):
        last = max(found, key=lambda side: -1 if side.step is None else side.step)
        if last.name != found[0].name:
            raise BadInput(
                f'"{name}" may mean {found[0].name}, the last of the latest run, or {last.name}; '
                "give the step"
            )
        name = last.name
    return [side for side in found if side.name == name]
