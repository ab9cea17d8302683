"""What the screens of runs, results and comparisons ask for."""

from collections.abc import Callable, Iterator

from deskcheck.records import Row
from deskcheck.report import contents, runs, side_by_side
from deskcheck.report.reader import Reader

ENDPOINTS: dict[str, Callable[..., object]] = {
    "runs": runs.every_run,
    "about": runs.about,
    "spending": runs.spending,
    "outline": contents.outline,
    "figure": contents.figure,
    "finding": contents.finding,
    "hunt": contents.hunt,
    "cautions": contents.cautions,
    "sides": side_by_side.sides,
    "comparison": side_by_side.comparison,
}


def first_visits(reader: Reader, run: str) -> Iterator[tuple[str, dict[str, str]]]:
    """What is worth working out before anyone asks, in the order in which they will."""
    yield "runs", {}
    yield "figure", {"run": run, "name": "all_history"}
    for figure in contents.outline(reader, run)["figures"]:
        yield "figure", {"run": run, "name": figure["name"]}
    yield "about", {"run": run}
    yield "spending", {}


def embedded_results(reader: Reader, run: str) -> Row:
    """The replies that the one-file report holds."""
    told = {"about": runs.about(reader, run), "spending": runs.spending(reader, run)}
    return {**contents.everything(reader, run), **told}
