"""`deskcheck sql`: queries the store."""

import argparse
import itertools
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import duckdb

from deskcheck import terminal
from deskcheck.errors import BadInput
from deskcheck.report.export.records import Csv, json_lines
from deskcheck.store.database import connect_to_query, despite_compaction
from deskcheck.store.in_flight import interruptibly

_LONGEST_TABLE = 1000
Rows = Iterator[Sequence[Any]]


def run(arguments: argparse.Namespace) -> int:
    try:
        with connect_to_query(arguments.store, arguments.query) as connection:
            execute = partial(connection.execute, arguments.query)
            result = despite_compaction(lambda: interruptibly(connection, execute))
            if result is None:
                raise BadInput("the query is empty")
            names = [column[0] for column in result.description or ()]
            more = partial(interruptibly, connection, lambda: result.fetchmany(1024))
            rows = itertools.chain.from_iterable(iter(more, []))
            {"table": _table, "csv": _csv, "json": _json}[arguments.format](names, rows)
    except duckdb.Error as error:
        raise BadInput(str(error)) from None
    return 0


def _table(names: list[str], rows: Rows) -> None:
    print(terminal.table(names, itertools.islice(rows, _LONGEST_TABLE)))
    if next(rows, None):
        terminal.say(f"These are the first {_LONGEST_TABLE} rows; --format csv has all.")


def _csv(names: list[str], rows: Rows) -> None:
    csv = Csv()
    sys.stdout.writelines(f"{line}\n" for line in csv.lines(names, rows))
    for note in csv.notes():
        terminal.say(note)


def _json(names: list[str], rows: Rows) -> None:
    records = json_lines(names, rows)
    sys.stdout.write("[")
    for index, record in enumerate(records):
        sys.stdout.write((",\n " if index else "") + record)
    print("]")
