"""The rows of a data file, in whichever of JSON Lines, JSON, CSV, TSV or Parquet it comes."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from deskcheck.datasets.files import files_in, first_bytes, open_text, suffix
from deskcheck.datasets.format import Found, Placed
from deskcheck.errors import BadInput
from deskcheck.records import Exclusion, Problem

SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
SPREADSHEET_WORDS = {"TRUE": "True", "FALSE": "False"}
Unpack = Callable[[Any], list[Any] | None]  # the records of a JSON document whose shape it knows


class Struct(dict[str, Any]):
    """A Parquet struct without its nulls, for the file cannot say which of them were written."""

    with_nulls: dict[str, Any]


class Unusable(Exception):
    """This row cannot be used, though others may be. `reason` is a phrase that many rows share."""

    def __init__(self, reason: str, cause: str = "") -> None:
        super().__init__(reason, cause)
        self.reason = reason
        self.cause = cause


NOT_TEXT = Unusable("the row is not UTF-8 text", "save the file as UTF-8, or name its `encoding`")


@contextmanager
def within_pythons_limits() -> Iterator[None]:
    """Python parses some code that it then cannot walk or write: a long chain, a huge number."""
    try:
        yield
    except (RecursionError, MemoryError, OverflowError, ValueError) as error:
        raise Unusable("the row is more than Python can process", f"{error!r:.200}") from None


@dataclass(frozen=True)
class Row:
    where: str  # the file's name and the place in it
    fields: dict[str, Any]  # by `column_name`
    damage: Unusable | None = None  # set if the row could not be read
    typed: bool = True  # False in CSV and TSV, where every cell is text

    def text(self, column: str) -> str:
        value = self.fields.get(column)
        if value is None:
            given = ", ".join(name for name, cell in self.fields.items() if cell is not None)
            raise Unusable(f"the row has no {column}", f"it has {given:.200}")
        if not isinstance(value, str):
            raise Unusable(f"the row's {column} is not text", f"it is {value!r:.60}")
        return value

    def label(self, column: str) -> str:
        """An id or a name, which a spreadsheet may have turned into a number. Empty if absent."""
        value = self.fields.get(column)
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if not isinstance(value, str | int | float) or value != value:
            return ""
        return str(value).strip().encode(errors="backslashreplace").decode()

    def exclusion(self, problem: str, fault: Unusable) -> Exclusion:
        detail = ": ".join(filter(None, [self.where, fault.cause]))
        return Exclusion(problem or self.where, fault.reason, detail)


@lru_cache(maxsize=1024)
def column_name(header: str) -> str:
    """`Entry Point`, `entry-point` and `entryPoint` are all `entry_point`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower()
    return "_".join(re.findall(r"[^\W_]+", words))


def each_row(
    path: Path,
    columns: Sequence[str],
    convert: Callable[[Row], Iterable[Problem | Exclusion]],
    name: Callable[[Row], str] | None = None,
) -> Iterator[Found]:
    """Convert the rows of a file or folder. The id is the first column, or what `name` gives."""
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
                    yield item if isinstance(item, Exclusion) else Placed(row.where, item)
            except Unusable as fault:
                yield row.exclusion(problem, fault)


def read_rows(path: Path, columns: Collection[str], unpack: Unpack | None = None) -> Iterator[Row]:
    """`columns` are the ones that a file must have: they tell its header from a title above it."""
    from deskcheck.datasets import json_rows, table_rows  # they import this module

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
