"""The commands that show results to people."""

import argparse
from pathlib import Path

from deskcheck.cli.flags.common import Command, declare_sandbox


def declare(command: Command) -> None:
    sub = command("report", "write one run's findings, figures and answers as one HTML file")
    sub.add_argument(
        "--out", type=Path, default="report.html", metavar="FILE", help="default: report.html"
    )
    sub.add_argument("--run", metavar="ID", help="default: the run that was worked on last")
    show = command("show", "show one answer beside the real execution")
    show.add_argument("id", metavar="ID", help="an id from `results`, its beginning, or a problem")
    show.add_argument("--full", action="store_true", help="with the prompts and the whole trace")
    view = command("view", "explore the whole store in a browser, also while a sweep runs")
    view.add_argument(
        "--port", type=_port, default=7433, metavar="N", help="default: 7433; 0 takes a free one"
    )
    view.add_argument(
        "--host", default="127.0.0.1", help="default: 127.0.0.1; any but loopback needs a token"
    )
    view.add_argument("--token", help="a secret that visitors need; default: $DESKCHECK_VIEW_TOKEN")
    declare_sandbox(sub, show, view)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to 65535, not {text!r}")
    return int(text)
