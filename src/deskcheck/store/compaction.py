"""Merges a table's small files, beside readers and other writers.

The merged file appears before its sources go, so no row is ever missing. For that moment rows
stand twice, which the views allow for. Two compactions at once can also only double rows. A query
that has listed a file and finds it gone fails aloud; ours then run again.
"""

import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import duckdb
import pyarrow as pa

from deskcheck.store import settling
from deskcheck.store.files import GRACE_SECONDS, Store, row_groups

_TABLES = (
    *("responses", "turns", "grades", "diagnoses", "reviews"),
    *("runs", "run_models", "run_plans", "progress", "batches", "spending"),
)
_MANY = 64  # files of one generation
_LARGE_BYTES = 64 * 1024**2  # such a file is left alone
_EVERY_SECONDS = 900.0
_AWAY_OR_DAMAGED = (OSError, duckdb.Error)  # which writers, and the check for damage, will report


def compact(store: Store, many: int = _MANY, grace_seconds: float = GRACE_SECONDS) -> None:
    """A file's name opens with its generation, so each row is rewritten only a few times."""
    merged: list[str] = []
    for table in _TABLES:
        generations: dict[int, list[tuple[str, int]]] = defaultdict(list)
        for info in store.files(table):
            stem = info.base_name.removesuffix(".parquet")
            generation = stem.partition("-")[0]
            if generation.isdecimal() and info.size < _LARGE_BYTES:
                generations[int(generation)].append((store.name_of(table, stem), info.size))
        for number, files in generations.items():
            for names in _groups(files) if len(files) >= many else ():
                # Another sweep has merged them, one is damaged and the next attempt names it, or
                # one has a later release's columns, which must not be dropped.
                with suppress(FileNotFoundError, ValueError):
                    stem = f"{number + 1}-{uuid.uuid4().hex}"
                    store.write(table, stem, row_groups(table, _batches(store, names)))
                    merged += names
    if merged:
        # A listing is not instant. One that began before the merged file must still find these.
        time.sleep(grace_seconds)
    for name in merged:
        store.delete(name)


@contextmanager
def compacting(store: Store) -> Iterator[None]:
    """Compacts and settles now and then while the block runs, and when it ends well."""
    over = threading.Event()

    def keep_tidy() -> None:
        earlier: set[str] = set()
        while not over.wait(_EVERY_SECONDS):
            with suppress(*_AWAY_OR_DAMAGED):
                compact(store)
                settling.settle(store, only=earlier)  # the models that have stopped answering
                earlier = settling.stamps(store)

    tidier = threading.Thread(target=keep_tidy, daemon=True)
    tidier.start()
    try:
        yield
    finally:
        over.set()
    tidier.join()
    tidy(store)


def tidy(store: Store) -> None:
    """For when the writing is over. The results are whole without it."""
    with suppress(*_AWAY_OR_DAMAGED):
        compact(store)
        settling.settle(store)


def _groups(files: list[tuple[str, int]]) -> Iterator[list[str]]:
    names, total = [], 0
    for name, size in files:
        names.append(name)
        if (total := total + size) >= _LARGE_BYTES:
            yield names
            names, total = [], 0
    if len(names) > 1:
        yield names


def _batches(store: Store, names: list[str]) -> Iterator[pa.RecordBatch]:
    for name in names:
        with store.parquet(name) as file:
            yield from file.iter_batches(1024, use_threads=False)
