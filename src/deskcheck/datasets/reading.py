"""Reads a data file, in whichever of JSON Lines, JSON, CSV, TSV or Parquet it comes."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from deskcheck.datasets import json_rows, table_rows
from deskcheck.datasets.files import files_in, first_bytes, open_text, suffix
from deskcheck.datasets.format import Item, Placed
from deskcheck.datasets.rows import SUFFIXES, FileRow, Unpack, within_pythons_limits
from deskcheck.errors import BadInput, Unusable
from deskcheck.records import Problem


def each_row(
    path: Path,
    columns: Sequence[str],
    convert: Callable[[FileRow], Iterable[Problem]],
    name: Callable[[FileRow], str] | None = None,
    used: Collection[str] = (),
) -> Iterator[Item]:
    """Convert the rows of a file or folder. The id is the first column, or what `name` gives.

    Any column that is neither among `columns` nor `used` becomes metadata.
    """
    for file in files_in(path, SUFFIXES):
        for row in read_rows(file, columns):
            problem = name(row) if name else row.label(columns[0])
            try:
                if row.damage:
                    raise row.damage
                if not problem:
                    found = ", ".join(row.fields)[:200]
                    raise Unusable(f"the row has no {columns[0]}", f"its columns are {found}")
                with within_pythons_limits():
                    items = list(convert(row))
                for item in items:
                    further = {**row.further((*columns, *used)), **item.metadata}
                    yield Placed(row.where, replace(item, metadata=further))
            except Unusable as fault:
                yield row.exclusion(problem, fault)


def read_rows(
    path: Path, columns: Collection[str], unpack: Unpack | None = None
) -> Iterator[FileRow]:
    """`columns` are the ones that a file must have: they tell its header from a title above it."""
    start = first_bytes(path, 64)
    if start.startswith(b"version https://git-lfs"):
        raise BadInput(f"{path}: this is a Git LFS pointer; fetch the data with `git lfs pull`")
    if start.startswith(b"PAR1") or suffix(path) == ".parquet":
        return table_rows.read_parquet(path, columns)
    with open_text(path) as file:
        head = file.read(65536).lstrip("\ufeff").lstrip()
    if not head:
        raise BadInput(f"{path}: the file is empty")
    if re.match(r'[\[\s]*\{\s*["}]', head) or suffix(path) in (".json", ".jsonl", ".ndjson"):
        return json_rows.read(path, columns, unpack)
    return table_rows.read_delimited(path, columns)
