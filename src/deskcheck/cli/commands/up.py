"""`deskcheck up`: a Prefect server and worker for the working folder."""

import argparse

from deskcheck.flows import services


def run(_: argparse.Namespace) -> int:
    print(services.up())
    return 0
