"""The commands that show results to people."""

from pathlib import Path

from deskcheck.cli.flags.common import Command
from deskcheck.sandbox.protocol import SANDBOX_KINDS


def declare(command: Command) -> None:
    sub = command("report", "write one run's findings, figures and failures as one HTML file")
    sub.add_argument(
        "--out", type=Path, default="report.html", metavar="FILE", help="default: report.html"
    )
    sub.add_argument("--run", metavar="ID", help="default: the run that was worked on last")
    show = command("show", "show one answer beside the real execution")
    show.add_argument("id", metavar="ID", help="an id from `results`, or its beginning")
    show.add_argument("--full", action="store_true", help="with the prompts and the whole trace")
    for tracing in (sub, show):
        tracing.add_argument("--sandbox", choices=SANDBOX_KINDS, default="auto")
