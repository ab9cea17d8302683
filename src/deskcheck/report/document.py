"""Puts the one-file report together: the page, with one run's data embedded in it."""

from typing import Any

from deskcheck.records import Row
from deskcheck.report.browsing.sample import sample
from deskcheck.report.browsing.weaknesses import weaknesses
from deskcheck.report.embedding import embedded
from deskcheck.report.reader import Reader, only_match
from deskcheck.report.screens import embedded_results
from deskcheck.report.shell import page, run_choices
from deskcheck.sandbox.protocol import Execute
from deskcheck.store.location import Location

MOST_BYTES = 24_000_000
_FRAME_BYTES = 500_000  # the markup, the styles and the scripts


class _RememberingReader(Reader):
    """Several findings rest on the same rows."""

    def __init__(self, location: Location) -> None:
        super().__init__(location)
        self._known: dict[str, list[Row]] = {}

    def rows(self, sql: str, **parameters: Any) -> list[Row]:
        if (key := repr((sql, parameters))) not in self._known:
            self._known[key] = super().rows(sql, **parameters)
        return self._known[key]


def write_report(location: Location, run: str | None, execute: Execute | None) -> str:
    """The HTML for one run; by default, the one that was worked on last.

    Without `execute`, the answers have no true traces.
    """
    with _RememberingReader(location) as reader:
        runs = {row["run"]: row for row in run_choices(reader)}
        if run is None and not runs:
            return page("deskcheck report", {"runs": []}, live=False).html
        listed_by = "SELECT run, name FROM runs"
        run = next(iter(runs)) if run is None else only_match(run, list(runs), "run", listed_by)
        data = {
            "runs": [runs[run]],
            "results": embedded_results(reader, run),
            "weaknesses": weaknesses(reader, run),
        }
        room = MOST_BYTES - _FRAME_BYTES - len(embedded(data))
        data["answers"] = sample(reader, run, execute, room)
    return page(f"{runs[run]['name']} · deskcheck report", data, live=False).html
