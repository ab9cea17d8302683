"""Text for a terminal. What a model or a data set wrote must stay text there."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from contextlib import suppress

_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDEST_CELL = 100


def printable(text: str) -> str:
    """With control characters as escapes; new lines and tabs stay."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(message: str) -> None:
    with suppress(OSError):  # a terminal or a pipe that has gone must not end a sweep
        print(printable(message) + "\n", end="", file=sys.stderr, flush=True)  # one write


def discard_output() -> None:
    """Once its reader has gone, as Python would complain again when it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def as_typed(command: str) -> str:
    """How the user calls a command of our environment, which may not be on their PATH."""
    path = os.path.join(sysconfig.get_path("scripts"), command)
    return (
        command if shutil.which(command) else shlex.quote(min(path, os.path.relpath(path), key=len))
    )


def float_text(value: float) -> str:
    return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e12 else f"{value:.2e}"


def table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns that are also a Markdown table. A lone value is never cut short."""
    rows = list(rows)
    widest = None if len(names) == 1 else _WIDEST_CELL
    cells = [[_cell(value, widest) for value in row] for row in [names, *rows]]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    numeric = [any(type(row[i]) in (int, float) for row in rows) for i in range(len(names))]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "| "
        + " | ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        )
        + " |"
        for row in cells
    )


def _cell(value: object, widest: int | None) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return float_text(value)
    text = printable(str(value)).replace("\n", "\\n").replace("\t", "\\t").replace("|", "\\|")
    return text if widest is None or len(text) <= widest else text[: widest - 1] + "…"
