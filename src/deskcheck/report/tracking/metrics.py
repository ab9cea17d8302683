"""Reads from the views what is to be logged."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from deskcheck.identity import digest
from deskcheck.records import Row
from deskcheck.report.reader import Reader
from deskcheck.report.tracking.series import Point, Series, plain
from deskcheck.store.location import Location


@dataclass(frozen=True)
class _View:
    columns: tuple[str, ...]
    by: str | None = None  # what tells its rows apart, within a slice
    study: str | None = None  # without which it is empty
    test: str = "true"


_SLICE = ("dataset", "study", "task", "style", "perturbed")
_RATE = ("accuracy", "ci_low", "ci_high")
_FINISHED = """run IN (SELECT run FROM _table('runs') GROUP BY run
                       HAVING arg_max(status, time) = 'finished')"""
_VIEWS = {
    "accuracy": _View((*_RATE, "strict_accuracy", "n", "unparsed", "truncated")),
    "pass_at_k": _View(("pass_at_k",), "k", test="k > 1"),
    "costs": _View(("mean_completion_tokens",)),
    # Diagnoses come after the grades, so a run that was stopped may have only some.
    "error_categories": _View(("share",), "category", test=_FINISHED),
    "tiers": _View(_RATE, "input_kind", "tiers"),
    "exceptions": _View(_RATE, "raises", "exceptions"),
    "robustness": _View(("original", "perturbed", "delta"), "perturbation", "robustness"),
    "consistency": _View(("rcs", "i", "i_s", "w", "w_s"), study="consistency"),
    "vm_portrait": _View((*_RATE, "steps_survived"), "tier", "vm"),
}
# Every step of the curves that the run is on, whichever run holds it.
_STEPS = """
SELECT * EXCLUDE (model), model AS series, model || '@' || step AS model FROM history
QUALIFY bool_or(run = $run) OVER (PARTITION BY curve)
"""
# A model with no step is a curve of one point, and other weights under its name are another.
_STEPLESS = """
WITH sets AS (
    SELECT dataset, study, task, style, perturbed, _question_set(question_id) AS asked
    FROM _questions WHERE run = $run GROUP BY ALL
)
SELECT run, model, series, tags, 0 AS step, dataset, study, task, style, perturbed,
       CASE WHEN unanswered = failed AND _nearly_all(n, n + failed) THEN accuracy END AS accuracy,
       left(md5(concat_ws('/', weights, settings, asked)), 8) AS curve, NULL AS delta
FROM accuracy JOIN models USING (run, model)
JOIN sets USING (dataset, study, task, style, perturbed)
WHERE run = $run AND step IS NULL
"""


def series_of(location: Location, run: str) -> list[Series]:
    """Only measures with nearly all their answers are points, since a step is logged once."""
    with Reader(location) as reader:
        slices = reader.rows(_STEPS, run=run)
        slices.sort(key=lambda row: row["step"])
        slices += reader.rows(_STEPLESS, run=run)
        points = defaultdict(list)
        for series, point in (*_of_views(reader, slices), *_deltas(slices)):
            points[series].append(point)
    tags = defaultdict(set)
    for row in slices:
        tags[row["series"]].update(row["tags"])
    return [Series(name, sorted(tags[name]), points[name]) for name in sorted(points)]


def _of_views(reader: Reader, slices: list[Row]) -> Iterator[tuple[str, Point]]:
    held = defaultdict(list)
    for one in slices:
        held[one["run"], one["model"], one["dataset"], one["study"]].append(one)
    runs, studies = sorted({one["run"] for one in slices}), {one["study"] for one in slices}
    for name, view in _VIEWS.items():
        if view.study and view.study not in studies:
            continue
        sql = f"FROM {name} WHERE run IN (SELECT unnest($runs::VARCHAR[])) AND {view.test}"
        for row in reader.rows(f"{sql} ORDER BY model DESC", runs=runs):
            place = {key: row[key] for key in _SLICE if key in row and key not in view.columns}
            of_study = held.get((row["run"], row["model"], row["dataset"], row["study"]), ())
            behind = [one for one in of_study if place.items() <= one.items()]
            if not behind or any(one["accuracy"] is None for one in behind):
                continue
            parts = [_group(place)] if name == "accuracy" else [_group(place), name]
            parts += [plain(str(row[view.by]))] if view.by and row[view.by] is not None else []
            first, *others = sorted(one["curve"] for one in behind)
            curve = digest(first, others)[:8] if others else first
            values = _numbers({column: row[column] for column in view.columns})
            yield behind[0]["series"], Point("/".join(parts), curve, behind[0]["step"], values)


def _deltas(slices: list[Row]) -> Iterator[tuple[str, Point]]:
    """Named for their baseline, which changes if an earlier checkpoint comes late."""
    for row in slices:
        if row["delta"] is not None:
            baseline = plain(row["baseline"].removeprefix(f"{row['series']}@"))
            values = _numbers({key: row[key] for key in ("delta", "delta_low", "delta_high")})
            group = f"{_group(row)}/vs_{baseline}"
            yield row["series"], Point(group, row["curve"], row["step"], values)


def _group(place: Row) -> str:
    task = place.get("task") if place.get("task") != place["study"] else None
    parts = [place["dataset"], place["study"], task, place["style"]]
    parts += ["perturbed"] if place.get("perturbed") else []
    return "/".join(plain(part) for part in parts if part)


def _numbers(row: Row) -> dict[str, float]:
    return {key: float(x) for key, x in row.items() if x is not None and math.isfinite(x)}
