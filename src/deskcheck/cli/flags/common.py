"""What the declarations of all commands share."""

import argparse
from datetime import date
from pathlib import Path
from typing import Protocol

from deskcheck.sandbox.protocol import SANDBOX_KINDS


class Command(Protocol):
    """Adds a command, and gives the parser of its flags."""

    def __call__(self, name: str, summary: str, store: bool = True) -> argparse.ArgumentParser: ...


def declare_sweep(sub: argparse.ArgumentParser) -> None:
    """A sweep's file, and the flags that say what it asks."""
    summary = "a YAML file, or a shipped sweep such as smoke; default: the starter sweep"
    sub.add_argument("sweep", nargs="?", type=Path, help=summary)
    for flag in (
        ("--dataset", "datasets", "FORMAT[:PATH]", "such as cruxeval or programs:ours.csv"),
        ("--study", "studies", "STUDY", "such as output"),
        ("--set", "settings", "KEY=VALUE", "any key of the sweep, as in limits.cpu_seconds=10"),
    ):
        repeatable(sub, *flag)
    sub.add_argument("--limit", type=positive, metavar="N", help="programs from each data set")
    sub.add_argument("--sandbox", choices=SANDBOX_KINDS, help="in place of the sweep's own")


def declare_sandbox(*subs: argparse.ArgumentParser) -> None:
    for sub in subs:
        sub.add_argument("--sandbox", choices=SANDBOX_KINDS, default="auto")


def declare_split(sub: argparse.ArgumentParser) -> None:
    summary = "such as train=0.9,test=0.1, or one name for all the questions; default: test"
    sub.add_argument("--split", metavar="NAME=SHARE,...", help=summary)


def repeatable(
    sub: argparse.ArgumentParser, flag: str, into: str, metavar: str, summary: str
) -> None:
    described = f"{summary}; may be repeated"
    sub.add_argument(flag, dest=into, action="append", default=[], metavar=metavar, help=described)


def whole(text: str, least: int = 0) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"expected a whole number from {least}, not {text!r}")
    return int(text)


def positive(text: str) -> int:
    return whole(text, least=1)


def day(text: str) -> date:
    try:
        return date.fromisoformat(f"{text}-01" if len(text) == len("2026-01") else text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a date as 2026-01-31, not {text!r}") from None
