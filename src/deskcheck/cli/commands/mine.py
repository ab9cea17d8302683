"""`deskcheck mine`: a data set from the calls that a repository's tests make."""

import argparse
import shlex
import sys
from functools import partial
from pathlib import Path

from deskcheck.datasets.environments import environment_of
from deskcheck.datasets.mining import Options, mine
from deskcheck.errors import BrokeOff
from deskcheck.sandbox.pool import SandboxPool
from deskcheck.sandbox.protocol import Limits
from deskcheck.sandbox.repositories import record


def run(arguments: argparse.Namespace) -> int:
    python = arguments.python or (None if arguments.image else Path(sys.executable))
    environment = environment_of(arguments.image, python)
    options = Options(environment, arguments.since, arguments.max_lines)

    test = partial(record, arguments.sandbox, environment, arguments.tests, arguments.timeout)
    with SandboxPool(arguments.sandbox, Limits(), environment) as pool:
        pool.environment()  # so that a missing one is named before anything is copied
        funnel = mine(arguments.repository, arguments.out, options, test, pool.map)
    print(funnel.text())
    if not funnel.kept:
        raise BrokeOff("no call could be kept, so nothing was written")
    results, out = funnel.kept.total() - funnel.only_effects, shlex.quote(f"mined:{arguments.out}")
    print(
        f"\nWritten to {arguments.out}. Calls for `output`: {results:,}. "
        f"Calls for `state` alone: {funnel.only_effects:,}.\n"
        f"Next: deskcheck run --dataset {out} --study output --model MODEL"
    )
    return 0
