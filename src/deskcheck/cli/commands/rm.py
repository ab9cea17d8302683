"""`deskcheck rm`: removes a run. Like rm itself, it asks only where there is someone to answer."""

import argparse
import sys
from collections.abc import Iterator

from deskcheck import terminal
from deskcheck.errors import BrokeOff
from deskcheck.report.reader import only_match
from deskcheck.store.compaction import tidy
from deskcheck.store.database import despite_compaction
from deskcheck.store.files import Store
from deskcheck.store.leases import leased
from deskcheck.store.removing import Removal, plan_removal, removable, remove


def run(arguments: argparse.Namespace) -> int:
    store = Store(arguments.store, create=False)
    chosen = only_match(arguments.run, removable(store), "run", "FROM runs")
    shown = None
    if arguments.dry_run or (not arguments.yes and sys.stdin and sys.stdin.isatty()):
        # With no lease, so that no sweep waits for a person.
        shown = despite_compaction(lambda: plan_removal(store, chosen))
        if arguments.dry_run:
            print(f"{_described(shown)}\nNothing was removed.")
            return 0
        print(f"{_described(shown)}\nRemove it? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise BrokeOff("nothing was removed")
    with leased(store, "rm", terminal.say):
        removal = despite_compaction(lambda: plan_removal(store, chosen))
        if not shown:
            print(_described(removal), flush=True)
        elif shown.loss != removal.loss:
            raise BrokeOff("the store has changed since you were asked, so nothing was removed")
        remove(store, removal)
        tidy(store)
    print(f"Run {chosen} is removed.")
    return 0


def _described(removal: Removal) -> str:
    return terminal.printable("\n".join(_lines(removal)))


def _lines(removal: Removal) -> Iterator[str]:
    latest, loss = removal.latest, removal.loss
    yield f"Run {latest['run']} of {latest['name']} ({latest['status']}, {latest['time']:%Y-%m-%d})"
    yield "To be removed, as no other run uses them:"
    yield (
        f"  responses: {loss.responses:,}, of {loss.completion_tokens:,} completion tokens, "
        "with their grades and diagnoses"
    )
    if removal.plans:
        yield f"  sets of questions: {len(removal.plans):,}, with their traces"
    if loss.reviews:
        yield f"  reviews: {loss.reviews:,}"
    if loss.open_batches:
        yield f"  batches that are paid for and not yet collected: {loss.open_batches:,}"
    if loss.sharers:
        yield f"To be kept, for {_some(loss.sharers)}:"
        yield f"  responses of the same models: {loss.kept_responses:,}"
    if loss.unfinished:
        yield f"  (all that {_some(loss.unfinished)} could still need in order to finish)"


def _some(runs: list[str]) -> str:
    more = f" and {len(runs) - 3:,} more" if len(runs) > 3 else ""
    return f"run{'s' * (len(runs) > 1)} {', '.join(runs[:3])}{more}"
