"""A reader for many threads, which remembers its rows and follows the store as it changes."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import duckdb
import psutil

from deskcheck.errors import BadInput
from deskcheck.records import Row
from deskcheck.report.reader import Reader, stream
from deskcheck.report.viewer.index import Index, Listing, listing
from deskcheck.store.database import despite_compaction
from deskcheck.store.in_flight import InFlight
from deskcheck.store.location import Location

T = TypeVar("T")

_REMEMBERED = 1000
_QUICK_SECONDS = 0.3  # a query that took longer is renewed in the background
_LOOK_SECONDS = 1.0  # the least time between two looks at the store
_REST = 3  # following a sweep takes at most a quarter of the time
_MEMORY_SHARE, _LEAST_BYTES = 1 / 8, 10**9  # beyond it DuckDB spills to a temporary folder


@dataclass(frozen=True)
class _Remembered:
    rows: list[Row]
    state: int  # of the store, when the query began
    seconds: float


class LiveReader(Reader):
    """`version` rises whenever some query would give other rows than it last did."""

    def __init__(self, location: Location) -> None:
        super().__init__(location)
        limit = max(_LEAST_BYTES, int(psutil.virtual_memory().total * _MEMORY_SHARE))
        self._connection.execute(f"SET memory_limit = '{limit}B'")
        self.version = 0
        self.trouble: str | None = None  # why the last look at the store failed
        self.files: Listing = {}
        self._state = 0
        self._index: Index | None = None
        self._remembered: OrderedDict[str, _Remembered] = OrderedDict()
        self._outdated: dict[str, tuple[str, Row]] = {}
        self._running: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._in_flight = InFlight()
        self._lock = threading.Lock()
        self._looked, self._wanted, self._closed = (threading.Event() for _ in range(3))
        self._follower = threading.Thread(target=self._follow, daemon=True)
        self._follower.start()

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self._wanted.set()
        self._in_flight.stop()
        while self._follower.is_alive():
            self._connection.interrupt()
            self._follower.join(0.02)
        super().__exit__(*exception)

    def keep_up(self) -> None:
        """The store is followed only while some page says this."""
        self._wanted.set()

    def forget(self) -> None:
        """After a write of our own, which no page may be left to miss."""
        with self._lock:
            self._remembered.clear()
            self._state += 1
            self.version += 1

    def rows(self, sql: str, **parameters: Any) -> list[Row]:
        key = repr((sql, parameters))
        with self._lock:
            if known := self._remembered.get(key):
                self._remembered.move_to_end(key)
                if known.state == self._state:
                    return known.rows
                if known.seconds > _QUICK_SECONDS:
                    self._outdated[key] = sql, parameters
                    return known.rows
        return self._renewed(key, sql, parameters)

    def read(self, sql: str, keep: Callable[[Row], T], **parameters: Any) -> list[T]:
        self._looked.wait()
        if not self.files:
            raise OSError(self.trouble or "cannot read the store")
        with self._in_flight.connected(self._connection.cursor) as cursor:
            return despite_compaction(
                lambda: [keep(row) for row in stream(cursor, sql, parameters)]
            )

    def _renewed(self, key: str, sql: str, parameters: Row) -> list[Row]:
        self._looked.wait()
        with self._lock:
            running = self._running.setdefault(key, threading.Lock())
        with running:  # a second thread that wants the same rows waits for the first
            state, start = self._state, time.monotonic()
            if (known := self._remembered.get(key)) and known.state == state:
                return known.rows
            rows = self.read(sql, lambda row: row, **parameters)
            with self._lock:
                self._remembered[key] = _Remembered(rows, state, time.monotonic() - start)
                while len(self._remembered) > _REMEMBERED:
                    self._remembered.popitem(last=False)
            return rows

    def _follow(self) -> None:
        look_again = 0.0
        while not self._closed.is_set():
            start = time.monotonic()
            try:
                self._renew_outdated()
                if start >= look_again:
                    despite_compaction(self._look)
                    self.trouble, look_again = None, time.monotonic() + _LOOK_SECONDS
            except (OSError, duckdb.Error, BadInput) as error:
                self.trouble = f"cannot read the store: {error}".partition("\n")[0]
            finally:
                first = not self._looked.is_set()
                self._looked.set()
            look_again += 0 if first else _REST * (time.monotonic() - start)
            self._wanted.wait()
            self._wanted.clear()

    def _look(self) -> None:
        if (files := listing(self.location)) != self.files:
            self._index = self._index or Index(self._connection)
            self._index.update(files)
            with self._lock:
                self.files = files
                self._state += 1
                self.version += 1

    def _renew_outdated(self) -> None:
        with self._lock:
            outdated, self._outdated = self._outdated, {}
        for key, (sql, parameters) in outdated.items():
            before = self._remembered.get(key)
            if before and before.state != self._state:
                self.version += self._renewed(key, sql, parameters) != before.rows
