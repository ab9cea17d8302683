"""`deskcheck regrade`: grades stored responses with today's grader, and asks no model."""

import argparse

from deskcheck.flows.local_pool import LocalPool
from deskcheck.pipeline.measuring import measure_plan
from deskcheck.scoring.regrading import answered_by_limits, regrade
from deskcheck.store.compaction import tidy
from deskcheck.store.database import publish
from deskcheck.store.files import Store
from deskcheck.store.location import Location


def run(arguments: argparse.Namespace) -> int:
    Location.of(arguments.store).require_store()
    store, count = Store(arguments.store), 0
    for limits, parts in answered_by_limits(store).items():
        with LocalPool(arguments.sandbox, limits) as pool:
            for answered in parts:
                count += regrade(store, answered, pool.map)
                measure_plan(store, answered.plan, pool.map)  # `score` leaves this out, to be quick
    publish(store)
    tidy(store)
    print(f"Responses graded: {count:,}. Every grade is now from this version's grader.")
    return 0
