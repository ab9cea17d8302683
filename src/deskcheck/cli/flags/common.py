"""What the declarations of all commands share."""

import argparse
from datetime import date
from typing import Protocol


class Command(Protocol):
    """Adds a command, and gives the parser of its flags."""

    def __call__(self, name: str, summary: str, store: bool = True) -> argparse.ArgumentParser: ...


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, not {text!r}")
    return int(text)


def day(text: str) -> date:
    try:
        return date.fromisoformat(f"{text}-01" if len(text) == len("2026-01") else text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a date as 2026-01-31, not {text!r}") from None
