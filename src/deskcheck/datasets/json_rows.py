"""Rows from JSON Lines, or from a JSON document in the shapes that pandas and people write.

DuckDB and Arrow would give a column one type, and here `5` and `"5"` mean different things.
"""

import json
import re
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from deskcheck.datasets.files import UNDECODED, open_text, suffix
from deskcheck.datasets.rows import NOT_TEXT, FileRow, Unpack, column_name
from deskcheck.errors import BadInput, Unusable

_SPACE = re.compile(r"[\s,\ufeff]*")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of a key that comes twice, `json` would silently keep the last."""
    if len(plain := dict(pairs)) < len(pairs):
        for key, value in pairs:
            if plain[key] != value:
                raise ValueError(f'the key "{key}" comes twice')
    return plain


_DECODER = json.JSONDecoder(object_pairs_hook=_object, strict=False)


def read(path: Path, columns: Collection[str], unpack: Unpack | None) -> Iterator[FileRow]:
    with open_text(path) as file:
        # Files that were joined with `cat` have a byte-order mark in the middle.
        stripped = ((n, line.lstrip("\ufeff").strip()) for n, line in enumerate(file, 1))
        lines = (pair for pair in stripped if pair[1] and not pair[1].startswith(("#", "//")))
        first = list(islice(lines, 2))
        if _is_lines(path, [line for _, line in first]):
            for number, line in chain(first, lines):
                yield _line(f"{path.name}, line {number}", line)
            return
    documents = ((unpack and unpack(d)) or _records(d, columns) for d in _documents(path))
    for number, record in enumerate(chain.from_iterable(documents), 1):
        yield _row(f"{path.name}, item {number}", record)


def _is_lines(path: Path, first: list[str]) -> bool:
    if len(first) < 2 or first[0].startswith("[") or first[0].endswith(("{", "[")):
        return False
    return suffix(path) != ".json" or all(re.fullmatch(r"\{.*\},?", line) for line in first)


def _line(where: str, line: str) -> FileRow:
    if UNDECODED.search(line):
        return FileRow(where, {}, NOT_TEXT)
    try:
        return _row(where, _DECODER.decode(line.removesuffix(",")))
    except (ValueError, RecursionError) as error:
        return FileRow(
            where, {}, Unusable("the row is not valid JSON", str(error).replace("line 1 ", ""))
        )


def _documents(path: Path) -> Iterator[Any]:
    """One, or several in a row as `jq` prints them."""
    with open_text(path) as file:
        text = file.read()
    if bad := UNDECODED.search(text):
        line = text.count("\n", 0, bad.start()) + 1
        raise BadInput(f"{path}, line {line}: this is not UTF-8 text; {NOT_TEXT.cause}")
    end = 0
    while (start := _SPACE.match(text, end)) and start.end() < len(text):
        try:
            document, end = _DECODER.raw_decode(text, start.end())
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{path}: not valid JSON: {error}") from None
        yield document


def _records(document: Any, columns: Collection[str]) -> list[Any]:
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or not document:
        return [document]
    values = list(document.values())
    if set(columns) <= {column_name(key) for key in document}:
        # By column, as pandas and Hugging Face write it, or else a single row.
        if all(isinstance(v, dict) for v in values):
            return [{k: v.get(index) for k, v in document.items()} for index in values[0]]
        if all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
            return [dict(zip(document, cells, strict=True)) for cells in zip(*values, strict=True)]
        return [document]
    if all(isinstance(v, dict) for v in values):
        id_column = next(iter(columns))
        return [
            row if id_column in map(column_name, row) else {id_column: key, **row}
            for key, row in document.items()
        ]
    lists = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    return lists[0] if len(lists) == 1 else [document]


def _row(where: str, record: Any) -> FileRow:
    if not isinstance(record, dict):
        return FileRow(where, {}, Unusable("the row is not a JSON object", f"it is {record!r:.60}"))
    try:
        return FileRow(where, _object([(column_name(key), value) for key, value in record.items()]))
    except ValueError as error:
        return FileRow(where, {}, Unusable("the row has a key twice", str(error)))
