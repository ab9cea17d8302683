"""Ends queries that are under way, which DuckDB does only when another thread asks it to."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TypeVar

import duckdb

R = TypeVar("R")

_Connection = duckdb.DuckDBPyConnection
_PATIENCE_SECONDS = 10.0  # for a query that a file system holds up


def interruptibly(connection: _Connection, read: Callable[[], R]) -> R:
    """So that Ctrl-C ends the query. Inside DuckDB, the main thread may never see a signal."""
    if threading.current_thread() is not threading.main_thread():
        return read()
    outcome: Future[R] = Future()

    def work() -> None:
        try:
            outcome.set_result(read())
        except BaseException as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=work, daemon=True).start()
        return outcome.result()
    finally:
        _interrupt(lambda: [] if outcome.done() else [connection])


class InFlight:
    """The queries that other threads are running, so that one thread can end them all."""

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
        _interrupt(lambda: list(self._connections.copy().values()))


def _interrupt(busy: Callable[[], list[_Connection | None]]) -> None:
    """Again and again, as an interruption between two statements is forgotten."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (connections := busy()) and time.monotonic() < deadline:
        for connection in filter(None, connections):
            with suppress(duckdb.Error):  # it may have closed since
                connection.interrupt()
        time.sleep(0.02)
