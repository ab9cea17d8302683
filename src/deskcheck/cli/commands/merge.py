"""`deskcheck merge`: adds another store to this one."""

import argparse
import os
import tempfile
from collections.abc import Iterator

from deskcheck import terminal
from deskcheck.errors import BadInput
from deskcheck.store.compaction import tidy
from deskcheck.store.database import despite_compaction, publish
from deskcheck.store.files import Store
from deskcheck.store.leases import leased
from deskcheck.store.location import Location
from deskcheck.store.merging import Merger, merge, plan_merge


def run(arguments: argparse.Namespace) -> int:
    there, here = Location.of(arguments.source), Location.of(arguments.store)
    try:
        source = Store(there.root, create=False)
    except BadInput as error:
        raise BadInput(str(error).partition("; name one with --store")[0]) from None
    if os.path.realpath(there.root) == os.path.realpath(here.root):
        raise BadInput(f"{there} is the store itself; name the one to merge it into with --store")
    if arguments.dry_run:
        with tempfile.TemporaryDirectory(prefix="deskcheck-") as nothing:
            store = Store(here.root, create=False) if here.holds_a_store() else Store(nothing)
            merger = despite_compaction(lambda: plan_merge(store, source))
    else:
        store = Store(here.root)
        with leased(store, "merge", terminal.say):
            merger = merge(store, source)
            publish(store)
            tidy(store)
    print(terminal.printable("\n".join(_lines(merger))))
    print("Nothing was merged." if arguments.dry_run else f"Merged into {here}.")
    return 0


def _lines(merger: Merger) -> Iterator[str]:
    named = f" ({', '.join(merger.new_runs)})" if 0 < len(merger.new_runs) <= 5 else ""
    yield f"Runs: {len(merger.new_runs):,} new{named}, {len(merger.known_runs):,} in both stores."
    yield f"Responses: {merger.new_responses:,} new, {merger.known_responses:,} in both stores."
    if merger.answered_twice:
        yield (
            f"Requests that each store asked for itself: {merger.answered_twice:,}. "
            "The later response counts, in every run that shares it."
        )
