"""Rows as JSON Lines, which is exact, and as CSV, which a spreadsheet may open."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from deskcheck.errors import BadInput
from deskcheck.store.spreadsheets import as_text
from deskcheck.terminal import printable

Rows = Iterable[Sequence[Any]]

_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|\A\Z')


def plain(value: Any) -> Any:
    """In the types that JSON has."""
    if isinstance(value, dict):
        return {str(key): plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None  # JSON has no NaN
    return value if value is None or isinstance(value, str | int) else str(value)


def require_distinct(names: Sequence[str]) -> None:
    if twice := [name for name in names if names.count(name) > 1]:
        raise BadInput(f'two columns are named "{twice[0]}"; rename one with AS')


def json_lines(names: Sequence[str], rows: Rows) -> Iterator[str]:
    """ASCII only, so a control character is an escape that a JSON reader undoes."""
    require_distinct(names)
    return (json.dumps(plain(dict(zip(names, row, strict=True)))) for row in rows)


class Csv:
    """Unless `verbatim`, text that would act in a spreadsheet or a terminal is made harmless.

    The `csv` module writes NULL and empty text alike, and before Python 3.13 it leaves a lone
    carriage return unquoted, which starts a new row.
    """

    def __init__(self, verbatim: bool = False) -> None:
        self._verbatim = verbatim
        self._changed = 0

    def lines(self, names: Sequence[str], rows: Rows) -> Iterator[str]:
        yield ",".join(map(self._cell, names))
        for row in rows:
            yield ",".join(map(self._cell, row)) or '""'  # readers skip a blank line

    def notes(self) -> list[str]:
        """What the user must be told about the lines so far."""
        note = (
            f"Cells changed so that they stay text in a spreadsheet or a terminal: "
            f"{self._changed:,}. JSON, Parquet and `deskcheck export --verbatim` are exact."
        )
        return [note] if self._changed else []

    def _cell(self, value: Any) -> str:
        if value is None:
            return ""
        if isinstance(value, bool | list | tuple | dict):
            text = json.dumps(plain(value))
        elif isinstance(value, str) and not self._verbatim:
            text = _harmless(value)
            self._changed += text != value
        else:
            text = str(value)
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _harmless(text: str) -> str:
    return as_text("\r\n".join(map(printable, text.split("\r\n"))))
