"""Takes a reviewer's word, from a file or from the viewer, into the table `reviews`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, get_args

from deskcheck.datasets.reading import read_rows
from deskcheck.datasets.rows import FileRow, column_name
from deskcheck.diagnosis.python.outline import Outline
from deskcheck.diagnosis.records import Category
from deskcheck.errors import BadInput, Unusable, suggestion
from deskcheck.records import Row
from deskcheck.report.reader import Reader
from deskcheck.report.review import FILLED_IN, ID_PREFIX
from deskcheck.store.files import Store
from deskcheck.store.spreadsheets import as_written

T = TypeVar("T")

_NEEDED = ("id", "our_category", "our_line", "category", "line")
_AGREES = ("ok", "yes", "y", "true")
_KEY = ("model_id", "question_id", "sample_index", "serial")
_FAULTS_SHOWN = 20
_ANSWERS = f"""
SELECT id, {", ".join(_KEY)}, code, category, line
FROM _our_mistakes WHERE id IN (SELECT unnest($ids))
"""
_outline = lru_cache(maxsize=1)(Outline)  # a row needs its program's more than once


@dataclass(frozen=True)
class Corrections:
    reviews: list[dict[str, Any]]
    partial: int  # rows with a finding of ours that was not judged


def read_corrections(reader: Reader, path: Path) -> Corrections:
    """All or nothing: one error names every row that must be mended."""
    rows = list(read_rows(path, _NEEDED))
    answers = {row["id"]: row for row in reader.rows(_ANSWERS, ids=[_id(row) for row in rows])}
    reviews: dict[str, dict[str, Any]] = {}
    faults, partial = [], 0
    for row in rows:
        try:
            if row.damage:
                raise row.damage
            if (answer := answers.get(_id(row))) is None:
                raise Unusable(
                    f'the store has no diagnosis "{row.label("id"):.40}"', "check --store"
                )
            cells = {name: as_written(row.label(name)) for name in (*_NEEDED, *FILLED_IN)}
            review = _review(cells, answer)
            unnamed = answer["category"] != "unknown" and not review["category"]
            partial += bool(unnamed or (answer["line"] and not review["placed"]))
            said = review["category"] or review["placed"] or review["note"]
            if said and reviews.setdefault(_id(row), review) != review:
                raise Unusable("an earlier row has the same id, and says otherwise")
        except Unusable as fault:
            faults.append(f"{row.where}: {_worded(fault)}")
    if faults:
        more = [f"and {left:,} more"] if (left := len(faults) - _FAULTS_SHOWN) > 0 else []
        raise BadInput("\n  ".join(["nothing was stored:", *faults[:_FAULTS_SHOWN], *more]))
    return Corrections(list(reviews.values()), partial)


def read_correction(reader: Reader, cells: Mapping[str, str]) -> dict[str, Any]:
    """One review, given as the cells of a row of such a file."""
    try:
        for answer in reader.rows(_ANSWERS, ids=[cells["id"]]):
            return _review(cells, answer)
        raise Unusable(f'the store has no diagnosis "{cells["id"]:.40}"')
    except Unusable as fault:
        raise BadInput(f"nothing was stored: {_worded(fault)}") from None


def store_reviews(store: Store, reviews: Sequence[Row], reviewer: str) -> None:
    signed = {"reviewer": reviewer, "time": datetime.now(UTC)}
    store.append("reviews", [{**review, **signed} for review in reviews])


def _worded(fault: Unusable) -> str:
    return "; ".join(filter(None, [fault.reason, fault.cause]))


def _id(row: FileRow) -> str:
    return row.label("id").lower().removeprefix(ID_PREFIX)


def _review(cells: Mapping[str, str], answer: Row) -> dict[str, Any]:
    """To agree that we found nothing is no word on what there is to find."""
    categories = _word(cells, "category", answer["category"], _category)
    lines = _word(cells, "line", answer["line"], lambda cell: _line(cell, answer["code"]))
    line = lines[0] if lines else None
    statement = _outline(answer["code"]).at(line) if line else None
    return {
        **{key: answer[key] for key in _KEY},
        "category": categories[0] if categories else None,
        "placed": bool(lines),
        "line": line,
        "statement_kind": statement.kind if statement else None,
        "note": cells["note"] or None,
    }


def _word(cells: Mapping[str, str], aspect: str, ours: T, read: Callable[[str], T]) -> list[T]:
    """The reviewer's own value, if they give or confirm one."""
    cell = cells[aspect]
    if cell and cell.lower() not in _AGREES:
        return [read(cell)]
    if read(cells[f"our_{aspect}"]) != ours:  # it was typed over, or diagnosed anew since
        raise Unusable(f"our_{aspect} is not what the store has", f"write yours out under {aspect}")
    return [ours] if cell and ours not in (None, "unknown") else []


def _category(cell: str) -> str:
    if (name := column_name(cell)) not in get_args(Category):
        raise Unusable(
            f'"{cell:.40}" is no category', suggestion(name, ["ok", *get_args(Category)])
        )
    return name


def _line(cell: str, code: str) -> int | None:
    """A statement is named by its first line."""
    if cell.lower() in ("", "none", "-"):
        return None
    if not (number := re.fullmatch(r"(?i)(?:line )?(\d{1,9})(?:[.,]0+)?", cell)):
        raise Unusable(f'"{cell:.40}" is no line', "write ok, one number, or none")
    try:
        line = _outline(code).start_of(int(number[1]))
    except SyntaxError:
        raise Unusable("a line can be named only in Python code", "write none") from None
    if line is None:
        raise Unusable(f"line {number[1]} of the code holds no statement")
    return line
