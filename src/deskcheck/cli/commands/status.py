"""`deskcheck status`: how far a run is, read from the store alone."""

import argparse
import socket
from collections.abc import Sequence
from datetime import timedelta

from deskcheck import terminal
from deskcheck.errors import BadInput
from deskcheck.pipeline.runs import HEARTBEAT_SECONDS
from deskcheck.records import Row
from deskcheck.report.reader import only_match
from deskcheck.report.summary import summary
from deskcheck.store.database import fetch
from deskcheck.store.location import Location
from deskcheck.store.lock import is_held

_LATEST_FIRST = "SELECT run FROM _table('runs') GROUP BY run ORDER BY max(time) DESC"
_RUN = """
SELECT run, name, status, answers - failed AS answered, unanswered FROM runs WHERE run = $run
"""
_PROGRESS = """
WITH latest AS (SELECT arg_max(attempt, time) AS attempt FROM _table('runs') WHERE run = $run)
SELECT DISTINCT ON (model) model, host, pid, done, known, failed, plans_left, seconds_left,
       replicas, epoch(now()) - epoch(time) AS age, g.* EXCLUDE (run, model)
FROM _table('progress') JOIN latest USING (attempt) JOIN gpu_time g USING (run, model)
ORDER BY model, time DESC
"""
_SILENT_SECONDS = 2.5 * HEARTBEAT_SECONDS


def run(arguments: argparse.Namespace) -> int:
    location = Location.of(arguments.store)
    location.require_store()
    runs = [row["run"] for row in fetch(location, _LATEST_FIRST)]
    if not runs:
        raise BadInput(f"the store at {location} holds no run yet")
    chosen = only_match(arguments.run, runs, "run", "FROM runs") if arguments.run else runs[0]
    [facts] = fetch(location, _RUN, run=chosen)
    models = fetch(location, _PROGRESS, run=chosen)
    lives = facts["status"] == "started" and _driver_lives(location, chosen, models)
    parts = [_headline(facts, models, lives), _table(models, lives), summary(location, chosen)]
    print(terminal.printable("\n\n".join(filter(None, parts))))
    return 0


def _driver_lives(location: Location, run: str, models: Sequence[Row]) -> bool:
    """Its lock is the proof. Another machine's may not show, so there its last report counts."""
    if is_held(location, run):
        return True
    elsewhere = bool(models) and not (location.local and models[0]["host"] == socket.gethostname())
    return elsewhere and bool(models[0]["age"] < _SILENT_SECONDS)


def _headline(facts: Row, models: Sequence[Row], lives: bool) -> str:
    last, state = (models or [{}])[0], f"is {facts['status']}"
    if lives:
        state = "is running, and its driver is alive"
        if last:
            state += f" (process {last['pid']} on {last['host']}, heard {_span(last['age'])} ago)"
    elif facts["status"] == "started":
        state = "has stopped: its driver is gone. Run the sweep again to resume it"
    answered = facts["answered"]
    lines = [
        f"Run {facts['run']} of {facts['name']} {state}.",
        f"{answered:,} of {answered + facts['unanswered']:,} answers are stored and graded.",
    ]
    if last.get("plans_left"):
        lines.append(f"Plans that are still to be made, and to add to these: {last['plans_left']}.")
    if lives and (last.get("seconds_left") or 0) <= last.get("age", 0):
        lines.append("The time left is not known yet.")
    elif lives:
        lines.append(f"About {_span(last['seconds_left'] - last['age'])} is left.")
    return "\n".join(lines)


def _table(models: Sequence[Row], lives: bool) -> str:
    if not models:
        return ""
    names = ["model", "requests done", "of", "failed", "replicas", "loads"]
    spent = ("loading", "working", "idle")
    rows = [
        [
            *(row[key] for key in ("model", "done", "known", "failed")),
            row["replicas"] * lives,
            row["loads"],
            *(_span(row[f"{kind}_seconds"]) for kind in spent),
        ]
        for row in models
    ]
    table = terminal.table([*names, *(f"GPU time {kind}" for kind in spent)], rows)
    return f"{table}\n\nRequests include authoring, repairs and labels, and a shared prompt once."


def _span(seconds: float) -> timedelta:
    return timedelta(seconds=round(max(0, seconds)))
