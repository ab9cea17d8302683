"""One connection for all of a report's queries."""

from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

import duckdb

from deskcheck.errors import BadInput
from deskcheck.records import Row
from deskcheck.store import catalog, database
from deskcheck.store.location import Location

T = TypeVar("T")


class Reader:
    def __init__(self, location: Location) -> None:
        location.require_store()
        self.location = location
        self._connection = database.connect_for(location, " ".join(catalog.definitions()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._connection.close()

    def rows(self, sql: str, **parameters: Any) -> list[Row]:
        return self.read(sql, lambda row: row, **parameters)

    def read(self, sql: str, keep: Callable[[Row], T], **parameters: Any) -> list[T]:
        """`keep` sees one row at a time, so it can cut down long ones."""

        def once() -> list[T]:
            return [keep(row) for row in stream(self._connection, sql, parameters)]

        try:
            return database.despite_compaction(lambda: database.frugally(self._connection, once))
        except duckdb.IOException as error:
            raise OSError(str(error)) from error


def stream(connection: database.Connection, sql: str, parameters: Row) -> Iterator[Row]:
    result = connection.execute(sql, parameters)
    names = [column[0] for column in result.description]
    while batch := result.fetchmany(32):
        yield from (dict(zip(names, row, strict=True)) for row in batch)


def only_match(prefix: str, names: list[str], what: str, listed_by: str) -> str:
    """Ids are long, so any beginning that names just one will do."""
    matching = sorted(name for name in names if prefix and name.startswith(prefix))
    if not matching:
        raise BadInput(
            f'the store has no {what} "{prefix}"; deskcheck sql "{listed_by}" lists them'
        )
    if len(matching) > 1:
        raise BadInput(
            f'"{prefix}" begins more than one {what}, such as {" and ".join(matching[:2])}'
        )
    return matching[0]
