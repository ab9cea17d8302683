"""`deskcheck regrade`: grades stored responses with today's grader, and asks no model."""

import argparse
from contextlib import suppress

from deskcheck import terminal
from deskcheck.errors import BadInput, BrokeOff
from deskcheck.pipeline.grading import GraderFault
from deskcheck.pipeline.measuring import measure_plan
from deskcheck.pipeline.scoring.regrading import answered_by_limits, regrade
from deskcheck.sandbox.pool import SandboxPool
from deskcheck.store.compaction import tidy
from deskcheck.store.database import publish
from deskcheck.store.files import Store
from deskcheck.store.leases import leased
from deskcheck.store.location import Location


def run(arguments: argparse.Namespace) -> int:
    Location.of(arguments.store).require_store()
    store = Store(arguments.store)
    with leased(store, "write", terminal.say):
        return _regrade(store, arguments)


def _regrade(store: Store, arguments: argparse.Namespace) -> int:
    count = 0
    passed_over: dict[str, str] = {}
    for limits, parts in answered_by_limits(store).items():
        with SandboxPool(arguments.sandbox, limits) as pool:
            for answered in parts:
                try:
                    count += regrade(store, answered, pool.map)
                except (BadInput, GraderFault) as error:  # it needs a broken or absent plugin
                    passed_over[answered.plan.study] = str(error)
                    continue
                # `score` leaves this out, to be quick. A plugin's language may not be here.
                with suppress(BadInput):
                    measure_plan(store, answered.plan, pool.map)
    publish(store)
    tidy(store)
    if passed_over:
        print(f"Responses graded: {count:,}.")
        causes = "".join(f"\n  {study}: {cause}" for study, cause in passed_over.items())
        raise BrokeOff(f"these studies keep their grades until their sweep is run again:{causes}")
    print(f"Responses graded: {count:,}. Every grade is now from this version's grader.")
    return 0
