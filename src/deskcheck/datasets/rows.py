"""A row of a data file, whatever its format."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from deskcheck.errors import Unusable
from deskcheck.records import Exclusion

SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
Unpack = Callable[[Any], list[Any] | None]  # the records of a JSON document whose shape it knows


class Struct(dict[str, Any]):
    """A Parquet struct without its nulls, for the file cannot say which of them were written."""

    with_nulls: dict[str, Any]


NOT_TEXT = Unusable("the row is not UTF-8 text", "save the file as UTF-8, or name its `encoding`")


@contextmanager
def within_pythons_limits() -> Iterator[None]:
    """Python parses some code that it then cannot walk or write: a long chain, a huge number."""
    try:
        yield
    except (RecursionError, MemoryError, OverflowError, ValueError) as error:
        raise Unusable("the row is more than Python can process", f"{error!r:.200}") from None


@dataclass(frozen=True)
class FileRow:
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

    def further(self, used: Collection[str]) -> dict[str, Any]:
        """Its other columns, less the empty cells."""
        cells = self.fields.items()
        return {name: cell for name, cell in cells if name not in used and cell not in (None, "")}

    def exclusion(self, problem: str, fault: Unusable) -> Exclusion:
        detail = ": ".join(filter(None, [self.where, fault.cause]))
        return Exclusion(problem or self.where, fault.reason, detail)


@lru_cache(maxsize=1024)
def column_name(header: str) -> str:
    """`Entry Point`, `entry-point` and `entryPoint` are all `entry_point`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower()
    return "_".join(re.findall(r"[^\W_]+", words))
