"""Streams the rows of a query into a file of one format."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from deskcheck.errors import BadInput
from deskcheck.report.export import markup, records
from deskcheck.store.database import Connection
from deskcheck.store.files import grouped

SUFFIXES = {
    ".parquet": "parquet",
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".md": "markdown",
    ".tex": "latex",
}

_BATCH_ROWS = 1024
_ROW_GROUP_BYTES = 32 * 1024**2
_WHOLE = ("tinyint", "smallint", "integer", "bigint", "hugeint")
_NUMBERS = {*_WHOLE, *(f"u{kind}" for kind in _WHOLE), "float", "double", "decimal"}


@dataclass(frozen=True)
class Written:
    rows: int
    notes: Sequence[str] = ()


def write(connection: Connection, query: str, format: str, path: Path, verbatim: bool) -> Written:
    if format == "parquet":
        return _parquet(connection, query, path)
    return _text(connection.execute(query), format, path, verbatim)


def _text(result: Connection, format: str, path: Path, verbatim: bool) -> Written:
    names = [column[0] for column in result.description]
    numeric = [column[1].id in _NUMBERS for column in result.description]
    count = 0

    def rows() -> Iterator[Sequence[Any]]:
        nonlocal count
        for row in itertools.chain.from_iterable(iter(lambda: result.fetchmany(_BATCH_ROWS), [])):
            count += 1
            yield row

    csv = records.Csv(verbatim)
    writers: dict[str, Callable[[], Iterator[str]]] = {
        "csv": lambda: csv.lines(names, rows()),
        "jsonl": lambda: records.json_lines(names, rows()),
        "markdown": lambda: markup.markdown_lines(names, numeric, rows()),
        "latex": lambda: markup.latex_lines(names, numeric, rows()),
    }
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{line}\n" for line in writers[format]())
    return Written(count, csv.notes())


def _parquet(connection: Connection, query: str, path: Path) -> Written:
    import pyarrow as pa
    import pyarrow.parquet as pq

    relation = connection.sql(query)
    records.require_distinct(relation.columns)
    reader, count = relation.to_arrow_reader(_BATCH_ROWS), 0
    try:
        with pq.ParquetWriter(path, reader.schema, compression="zstd") as writer:
            for group in _row_groups(reader):
                writer.write_table(table := pa.Table.from_batches(group))
                count += table.num_rows
    except pa.ArrowNotImplementedError as error:
        raise BadInput(
            f"Parquet cannot hold a column's type; cast it to VARCHAR ({error})"
        ) from None
    return Written(count)


def _row_groups(batches: Iterator[Any]) -> Iterator[list[Any]]:
    try:
        yield from grouped(batches, _ROW_GROUP_BYTES)
    except OSError as error:  # how Arrow passes on the failure of a query
        raise duckdb.Error(str(error)) from None
