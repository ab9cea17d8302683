"""`deskcheck deploy`: registers the deployments on the user's Prefect server."""

import argparse

from deskcheck.flows import services


def run(_: argparse.Namespace) -> int:
    services.register()
    return 0
