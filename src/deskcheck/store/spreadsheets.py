"""What a spreadsheet makes of a cell: how to keep text from being run, and to read it back."""

import re

SPREADSHEET_WORDS = {"TRUE": "True", "FALSE": "False"}

# Spreadsheets skip leading space, and some take the full-width signs too.
_FORMULA = re.compile(r"\t|[\s\ufeff]*+[=+\-@＝＋－＠]")
# A signed number, or an argument list of numbers: it names no function or cell, so it cannot act.
_SIGNED = r"[+-]?[0-9]+(?:\.[0-9]*)?(?:[eE][+-]?[0-9]+)?"
_NUMBER = re.compile(rf"{_SIGNED}(?:, ?{_SIGNED})*")
_STRING = re.compile(r"'(?:[^'\\\n]|\\.)*+'(?![^\s,.;)])")


def as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def as_written(cell: str) -> str:
    """Without the apostrophe that kept it text. A string such as `'-'` opens with its own."""
    added = cell.startswith("'") and _FORMULA.match(cell, 1) and not _STRING.match(cell)
    return cell[1:] if added else cell
