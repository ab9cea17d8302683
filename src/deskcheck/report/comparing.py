"""One model against a baseline, question by question. They may be from different runs."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

from deskcheck.records import Row
from deskcheck.report.gate import Difference, PairedSlice, SliceKey, judged
from deskcheck.report.reader import Reader
from deskcheck.report.sides import Side, find_sides

_SLICE = "dataset, study, task, style, perturbed"
_PAIRED = f"""
WITH sides AS MATERIALIZED (
    SELECT run, model, dataset, study, about, model_id, reading, samples, plan, stamp, copy
    FROM _asked
    WHERE about IS NULL AND (run, model) IN (($run, $model), ($baseline_run, $baseline))
), scores AS MATERIALIZED (
    SELECT *, answers / samples AS answered
    FROM _scores('sides') JOIN (SELECT run, model, samples FROM _run_models) USING (run, model)
), pairs AS MATERIALIZED (
    SELECT q.*, a.score, b.score AS baseline_score, a.score - b.score AS lead,
           a.answered, b.answered AS baseline_answered, a.grader <> b.grader AS graded_apart,
           CASE WHEN lead < 0 THEN a.wrong_sample ELSE a.right_sample END AS shown,
           CASE WHEN lead < 0 THEN b.right_sample ELSE b.wrong_sample END AS baseline_shown
    FROM (SELECT {_SLICE}, family, problem, variant, input, question_id, position
          FROM _questions WHERE run = $run) q
    SEMI JOIN (FROM _questions WHERE run = $baseline_run) USING (question_id)
    LEFT JOIN (FROM scores WHERE run = $run AND model = $model) a USING (question_id)
    LEFT JOIN (FROM scores WHERE run = $baseline_run AND model = $baseline) b USING (question_id)
), by_family AS (
    SELECT {_SLICE}, count(*) AS shared, count(lead) AS size, coalesce(sum(lead), 0) AS k,
           sum(score) FILTER (lead IS NOT NULL) AS ours,
           sum(baseline_score) FILTER (lead IS NOT NULL) AS theirs,
           count(*) FILTER (lead < 0) AS lost, count(*) FILTER (lead > 0) AS gained,
           sum(least(answered, baseline_answered)) FILTER (lead IS NOT NULL) AS answered,
           bool_or(graded_apart) AS graded_apart
    FROM pairs
    GROUP BY {_SLICE}, family
), slices AS (
    SELECT {_SLICE}, sum(size) AS n, _families(size) AS families, _mean(ours, size) AS accuracy,
           _mean(theirs, size) AS baseline_accuracy, _mean(k, size) AS delta,
           _delta(k, size)[1].error AS error, sum(lost) AS lost, sum(gained) AS gained,
           sum(shared) AS shared, _nearly_all(coalesce(sum(answered), 0), sum(shared)) AS whole,
           bool_or(graded_apart) AS graded_apart
    FROM by_family
    GROUP BY {_SLICE}
), flipped AS (
    SELECT {_SLICE},
           list({{problem: problem, variant: variant, input: input, question_id: question_id,
                 score: score, baseline_score: baseline_score,
                 id: _answer_id($run, $model, question_id, shown),
                 baseline_id: _answer_id($baseline_run, $baseline, question_id, baseline_shown)}}
                ORDER BY position) AS flips
    FROM pairs
    WHERE lead <> 0 AND $with_flips
    GROUP BY {_SLICE}
)
FROM slices LEFT JOIN flipped USING ({_SLICE}) ORDER BY {_SLICE}
"""
_PLANNED = """
SELECT count(*) FILTER (run = $run) AS ours, count(*) FILTER (run = $baseline_run) AS theirs
FROM _questions WHERE run IN ($run, $baseline_run)
"""


@dataclass(frozen=True)
class Flip(SliceKey):
    """A question on which the two differ. A score is the share of its samples that are correct."""

    problem: str
    variant: str
    input: str
    question_id: str
    score: float
    baseline_score: float
    id: str  # in `results`, of a sample that shows the change
    baseline_id: str


@dataclass(frozen=True)
class Comparison:
    model: Side
    baseline: Side
    max_drop: float
    differences: list[Difference]
    flips: list[Flip]  # the largest losses first
    doubts: list[str]  # why it cannot say that nothing regressed
    notes: list[str]

    @property
    def regressed(self) -> bool:
        return any(one.verdict == "regression" for one in self.differences)


def compare(
    reader: Reader,
    model: str,
    baseline: str,
    max_drop: float = 0.0,
    run: str | None = None,
    baseline_run: str | None = None,
    with_flips: bool = True,
) -> Comparison:
    """Each name is a model's, NAME@STEP, or a series' for its last step."""
    ours, theirs, further = find_sides(reader, model, baseline, run, baseline_run)
    runs = {"run": ours.run, "baseline_run": theirs.run}
    rows = reader.rows(
        _PAIRED, **runs, model=ours.name, baseline=theirs.name, with_flips=with_flips
    )
    differences = judged([PairedSlice(**_picked(PairedSlice, row)) for row in rows], max_drop)
    flips = [Flip(**_picked(SliceKey, row), **flip) for row in rows for flip in row["flips"] or ()]
    flips.sort(key=lambda flip: flip.score - flip.baseline_score)
    doubts = list(_doubts(ours, theirs, differences))
    notes = list(_notes(ours, theirs, differences))
    if further:
        notes.append(f"they were also asked other questions, which `--run {further}` compares")

    [planned] = reader.rows(_PLANNED, **runs)
    shared = sum(one.shared for one in differences)
    for side, other, size in (ours, theirs, planned["ours"]), (theirs, ours, planned["theirs"]):
        if size > shared:
            # A run that did not finish may lack them because it failed to make them.
            (notes if other.finished else doubts).append(
                f"{size - shared:,} of the {size:,} questions of {side.name} are left out, as they "
                f"are not in run {other.run}{'' if other.finished else ', which did not finish'}"
            )
    if any(row["graded_apart"] for row in rows):
        doubts.append("the two were graded by different releases; run `deskcheck regrade`")
    return Comparison(ours, theirs, max_drop, differences, flips, doubts, notes)


def _picked(kind: type[SliceKey], row: Row) -> Row:
    return {field.name: row[field.name] for field in fields(kind)}


def _doubts(ours: Side, theirs: Side, differences: list[Difference]) -> Iterator[str]:
    if not ours.ended:
        yield f"run {ours.run} is still going, was interrupted or failed, so it may lack questions"
    if ours.answers == theirs.answers and not ours.pinned:
        yield (
            "both were served under one name, so they share one set of answers; if their weights "
            f"differ, give {ours.name} its own `revision` and run it again"
        )
    for one in differences:
        if not one.whole:
            yield (
                f"{one.label}: over 5% of the requests failed or were never made; both answered "
                f"{one.n:,} of {one.shared:,} questions"
            )
    if all(one.whole and one.detectable is None for one in differences):
        yield "there are too few questions to detect a drop of any size"


def _notes(ours: Side, theirs: Side, differences: list[Difference]) -> Iterator[str]:
    if ours.answers == theirs.answers and ours.pinned:
        yield "the two have the same weights and settings, so they share one set of answers"
    if keys := ours.settings_unlike(theirs):
        yield f"their settings differ too: {', '.join(keys)}"
    for one in differences:
        if one.whole and one.error is None:
            yield f"{one.label}: a single family cannot be tested"
        elif one.whole and one.n < one.shared:
            yield f"{one.label}: {one.shared - one.n:,} unanswered questions are left out"
