"""`deskcheck compare`: a model against a baseline, as a gate for CI."""

import argparse
from collections.abc import Iterator

from deskcheck import terminal
from deskcheck.cli import DONE, INCOMPLETE, REGRESSION
from deskcheck.report.comparing import Comparison, Flip, compare
from deskcheck.report.gate import Difference
from deskcheck.report.reader import Reader
from deskcheck.report.wording import shortened
from deskcheck.store.location import Location

_COLUMNS = [
    *("slice", "n", "baseline", "model", "delta", "interval"),
    *("lost", "gained", "detectable", "verdict"),
]


def run(arguments: argparse.Namespace) -> int:
    with Reader(Location.of(arguments.store)) as reader:
        found = compare(
            reader,
            arguments.model,
            arguments.baseline,
            arguments.max_drop,
            arguments.run,
            arguments.baseline_run,
        )
    status = REGRESSION if found.regressed else INCOMPLETE if found.doubts else DONE
    try:
        print(terminal.printable("\n\n".join(_paragraphs(found, arguments.flips))), flush=True)
    except BrokenPipeError:  # piped into `head`, it must still give its verdict
        terminal.discard_output()
    return status


def _paragraphs(found: Comparison, most_flips: int) -> Iterator[str]:
    ours, theirs = found.model, found.baseline
    yield f"{ours.name} (run {ours.run}) against {theirs.name} (run {theirs.run})"
    yield terminal.table(_COLUMNS, map(_row, found.differences))
    tested = sum(one.verdict != "not judged" for one in found.differences)
    corrected = f", corrected for {tested} slices" * (tested > 1)
    yield (
        f"Intervals are paired, at 95%{corrected}. "
        "A true drop of `detectable` is caught 4 times in 5."
    )
    lost = [flip for flip in found.flips if flip.score < flip.baseline_score]
    gained = sorted(found.flips[len(lost) :], key=lambda flip: flip.baseline_score - flip.score)
    for title, flips in ("Lost", lost), ("Gained", gained):
        if shown := flips[:most_flips]:
            part = f"{len(shown)} of " * (len(shown) < len(flips))
            yield f"{title} ({part}{len(flips):,}); `deskcheck show ID` explains one:"
            names = ["id", "slice", "problem", "input", "baseline", "model"]
            yield terminal.table(names, map(_flip_row, shown))
    if found.notes:
        yield "\n".join(f"Note: {note}." for note in found.notes)
    yield "\n".join(_conclusion(found))


def _row(one: Difference) -> list[object]:
    def text(value: float | None, sign: str = "") -> str:
        return "" if value is None else f"{value:{sign}.3f}"

    interval = "" if one.low is None else f"{text(one.low, '+')} to {text(one.high, '+')}"
    scores = text(one.baseline_accuracy), text(one.accuracy), text(one.delta, "+")
    detectable = text(one.detectable) or "none"
    return [one.label, one.n, *scores, interval, one.lost, one.gained, detectable, one.verdict]


def _flip_row(flip: Flip) -> list[object]:
    problem = flip.problem if flip.variant == "original" else f"{flip.problem} ({flip.variant})"
    scores = (
        {0.0: "wrong", 1.0: "right"}.get(score, f"{score:.0%} right")
        for score in (flip.baseline_score, flip.score)
    )
    return [flip.id, flip.label, problem, shortened(flip.input, 30), *scores]


def _conclusion(found: Comparison) -> Iterator[str]:
    margin = f" by more than {found.max_drop:g}" * (found.max_drop > 0)
    for doubt in found.doubts:
        yield f"Cannot judge: {doubt}."
    if dropped := [one.label for one in found.differences if one.verdict == "regression"]:
        yield f"Regression: accuracy fell{margin} on {'; '.join(dropped)}."
    elif not found.doubts:
        yield "No regression was found."
        if unclear := [one.label for one in found.differences if one.verdict == "unclear"]:
            yield f"Accuracy fell{margin} on {'; '.join(unclear)}, but chance could explain that."
