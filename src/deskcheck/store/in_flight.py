"""The queries that other threads are running, so that one thread can end them all."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import duckdb

_Connection = duckdb.DuckDBPyConnection
_PATIENCE_SECONDS = 10.0  # for a query that a file system holds up


class InFlight:
    def __init__(self) -> None:
        self._connections: dict[object, _Connection | None] = {}  # None while it is opened
        self._stopped = False

    @contextmanager
    def connected(self, connect: Callable[[], _Connection]) -> Iterator[_Connection]:
        key = object()
        self._connections[key] = None
        try:
            if self._stopped:
                raise OSError("deskcheck is stopping")
            with connect() as connection:
                self._connections[key] = connection
                yield connection
        finally:
            del self._connections[key]

    def stop(self) -> None:
        """Refuses new queries, and waits until the others have closed their connections."""
        self._stopped = True
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._connections and time.monotonic() < deadline:
            # Again and again, as an interruption between two statements is forgotten.
            for connection in filter(None, self._connections.copy().values()):
                with suppress(duckdb.Error):  # it may have closed since
                    connection.interrupt()
            time.sleep(0.02)
