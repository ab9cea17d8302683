"""Chooses rows of a store's files with SQL, and reads just those.

DuckDB sees only the columns that decide. The rows themselves pass through PyArrow, a few at a
time, which verifies their checksums.
"""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from deskcheck.errors import BadInput
from deskcheck.store import scans
from deskcheck.store.database import Connection, quoted, unglobbed
from deskcheck.store.files import EMPTY, Store, completed

Picked = dict[str, pa.Array]  # the numbers of some rows, by their file's stem

# What belongs to one run. The rest is shared by content.
RUN_TABLES = ("run_models", "run_plans", "progress", "spending", "retakes", "runs")
# A plan has a file in each, under its id. It is whole once the last is there.
PLAN_TABLES = ("faults", "exclusions", "questions")


def declare(connection: Connection, view: str, store: Store, table: str) -> list[str]:
    """Makes a view of the files that a table has now, and gives their stems.

    Each row has its `stem` and `file_row_number`.
    """
    stems = store.stems(table)
    names = [store.name_of(table, stem) for stem in stems]
    paths = (
        quoted(unglobbed(f"{store.location}/{name}"))
        for name in names or [store.name_of("runs", EMPTY)]  # DuckDB needs some file
    )
    connection.execute(
        f"""CREATE OR REPLACE VIEW {view} AS
        SELECT * EXCLUDE (filename), parse_filename(filename, true) AS stem
        {scans.numbered(table, f"[{', '.join(paths)}]")}"""
    )
    return stems


def pick(connection: Connection, rows_sql: str) -> Picked:
    sql = f"SELECT stem, list(file_row_number) FROM ({rows_sql}) GROUP BY stem ORDER BY stem"
    stems, numbers = connection.sql(sql).to_arrow_table().columns
    return {stem.as_py(): some.values for stem, some in zip(stems, numbers, strict=True)}


def size_of(store: Store, table: str, stem: str) -> int:
    with store.parquet(store.name_of(table, stem)) as file:
        return int(file.metadata.num_rows)


def read_rows(
    store: Store, table: str, stem: str, numbers: pa.Array | None = None, others: bool = False
) -> Iterator[pa.RecordBatch]:
    """With today's columns: all of a file's rows, or those of these numbers, or the `others`."""
    name, start = store.name_of(table, stem), 0
    with store.parquet(name) as file:
        chosen = None
        if numbers is not None:
            chosen = pc.is_in(pa.arange(0, file.metadata.num_rows), numbers)
            chosen = pc.invert(chosen) if others else chosen
        for batch in file.iter_batches(1024, use_threads=False):
            part = batch if chosen is None else batch.filter(chosen.slice(start, len(batch)))
            start += len(batch)
            try:
                yield from completed(table, pa.table(part)).to_batches()
            except ValueError as error:  # which would be lost
                raise BadInput(
                    f"{store.location}/{name} is from a later release ({error}); upgrade deskcheck"
                ) from None
