"""`deskcheck down`: ends what `deskcheck up` started in the working folder."""

import argparse

from deskcheck import terminal
from deskcheck.flows import services


def run(_: argparse.Namespace) -> int:
    if not services.down():
        terminal.say("nothing that `deskcheck up` started in this folder is running")
    return 0
