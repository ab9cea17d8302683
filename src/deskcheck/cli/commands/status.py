"""`deskcheck status`: how far a run is, read from the store alone."""

import argparse
import time
from collections.abc import Sequence
from datetime import timedelta

from deskcheck import terminal
from deskcheck.errors import BadInput
from deskcheck.records import Row
from deskcheck.report.reader import only_match
from deskcheck.report.runs import PROGRESS, driver_lives
from deskcheck.report.summary import summary
from deskcheck.store.database import fetch
from deskcheck.store.location import Location

_LATEST_FIRST = "SELECT run FROM _table('runs') GROUP BY run ORDER BY max(time) DESC"
_RUN = """
SELECT run, name, status, answers - failed AS answered, unanswered FROM runs WHERE run = $run
"""


def run(arguments: argparse.Namespace) -> int:
    location = Location.of(arguments.store)
    location.require_store()
    runs = [row["run"] for row in fetch(location, _LATEST_FIRST)]
    if not runs:
        raise BadInput(f"the store at {location} holds no run yet")
    chosen = only_match(arguments.run, runs, "run", "FROM runs") if arguments.run else runs[0]
    [facts] = fetch(location, _RUN, run=chosen)
    models = fetch(location, PROGRESS, run=chosen)
    lives = facts["status"] == "started" and driver_lives(location, chosen, models)
    parts = [_headline(facts, models, lives), _table(models, lives), summary(location, chosen)]
    print(terminal.printable("\n\n".join(filter(None, parts))))
    return 0


def _headline(facts: Row, models: Sequence[Row], lives: bool) -> str:
    last, state = (models or [{}])[0], f"is {facts['status']}"
    age = time.time() - last["heard"] if last else 0
    if lives:
        state = "is running, and its driver is alive"
        if last:
            state += f" (process {last['pid']} on {last['host']}, heard {_span(age)} ago)"
    elif facts["status"] == "started":
        state = "has stopped: its driver is gone. Run the sweep again to resume it"
    answered = facts["answered"]
    lines = [
        f"Run {facts['run']} of {facts['name']} {state}.",
        f"{answered:,} of {answered + facts['unanswered']:,} answers are stored and graded.",
    ]
    if last.get("plans_left"):
        lines.append(f"Plans that are still to be made, and to add to these: {last['plans_left']}.")
    if lives and models and not last["plans_left"] and all(map(_is_through, models)):
        lines.append("No request is waiting.")
    elif lives and (last.get("seconds_left") or 0) <= age:
        lines.append("The time left is not known yet.")
    elif lives:
        lines.append(f"About {_span(last['seconds_left'] - age)} is left.")
    return "\n".join(lines)


def _is_through(model: Row) -> bool:
    return bool(model["done"] + model["failed"] >= model["known"])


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
