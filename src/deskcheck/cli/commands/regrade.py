"""`deskcheck regrade`: grades stored responses with today's grader, and asks no model."""

import argparse

from deskcheck.errors import BadInput, BrokeOff
from deskcheck.pipeline.measuring import measure_plan
from deskcheck.pipeline.scoring.regrading import answered_by_limits, regrade
from deskcheck.sandbox.pool import SandboxPool
from deskcheck.store.compaction import tidy
from deskcheck.store.database import publish
from deskcheck.store.files import Store
from deskcheck.store.location import Location


def run(arguments: argparse.Namespace) -> int:
    Location.of(arguments.store).require_store()
    store, count = Store(arguments.store), 0
    passed_over: dict[str, str] = {}
    for limits, parts in answered_by_limits(store).items():
        with SandboxPool(arguments.sandbox, limits) as pool:
            for answered in parts:
                try:
                    count += regrade(store, answered, pool.map)
                except BadInput as error:  # its study is a plugin's, which is broken or not here
                    passed_over[answered.plan.study] = str(error)
                    continue
                measure_plan(store, answered.plan, pool.map)  # `score` leaves this out, to be quick
    publish(store)
    tidy(store)
    if passed_over:
        print(f"Responses graded: {count:,}.")
        causes = "".join(f"\n  {study}: {cause}" for study, cause in passed_over.items())
        raise BrokeOff(f"these studies keep their grades until their sweep is run again:{causes}")
    print(f"Responses graded: {count:,}. Every grade is now from this version's grader.")
    return 0
