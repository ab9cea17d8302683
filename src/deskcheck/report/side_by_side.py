"""Two runs or two checkpoints side by side: what `deskcheck compare` says, as data for the page."""

from dataclasses import asdict, replace

from deskcheck.errors import BadInput
from deskcheck.records import Row
from deskcheck.report.comparing import compare
from deskcheck.report.contents import described
from deskcheck.report.figures import SLICE, Figure
from deskcheck.report.reader import Reader

_SIDES = """
SELECT run, name, epoch(started) AS started, model, series, step
FROM models
JOIN (SELECT run, arg_max(name, time) AS name, min(time) AS started
      FROM _table('runs') GROUP BY run) USING (run)
ORDER BY started DESC, run, series, step
"""
_COLUMNS = {"low": "ci_low", "high": "ci_high"}
_CHANGES = Figure(
    "changes",
    "",
    "Each row is a set of questions that both answered. Left of zero, the model does worse than "
    "the baseline. The intervals are widened for the number of rows, so that all of them hold "
    "together 95 times in 100.",
    "",
    "intervals",
    "delta",
    "Accuracy minus the baseline's",
    labels=SLICE,
    slices=(),
    keys=("run", "model", "other_run", "other_model", *SLICE),
    signed=True,
    support="n",
)


def sides(reader: Reader) -> list[Row]:
    """Every model of every run, the latest run first."""
    return reader.rows(_SIDES)


def comparison(reader: Reader, run: str, model: str, other_run: str, other_model: str) -> Row:
    try:
        found = compare(reader, model, other_model, 0, run, other_run, with_flips=False)
    except BadInput as refusal:  # any two can be chosen, and they may share no question
        return {"refusal": str(refusal)}
    names = {"run": run, "model": model, "other_run": other_run, "other_model": other_model}
    rows: list[Row] = [
        names | {_COLUMNS.get(key, key): value for key, value in asdict(one).items()}
        for one in found.differences
    ]
    title = f"{model} against {other_model}"
    if run != other_run:
        title = f"{model} in run {run} against {other_model} in run {other_run}"
    figure = described(replace(_CHANGES, title=title), rows)
    return {"figure": figure, "doubts": found.doubts, "notes": found.notes}
