"""The store's files, in a folder or an object store. A file appears whole or not at all."""

import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from deskcheck.errors import BadInput
from deskcheck.store.location import FORMAT, Location, check_format
from deskcheck.store.s3 import gone_as_not_found
from deskcheck.store.schema import DEFAULTS, TABLES

Row = Mapping[str, Any]
EMPTY = "empty"  # a glob that matches nothing is an error, so each table has a file with no rows
_ONE_REQUEST_BYTES = 4 * 1024**2
_SURROGATE = re.compile("[\ud800-\udfff]")


class Store:
    """Opens the store at a path or URL for writing, and creates it if it is not there."""

    def __init__(self, location: str | Path) -> None:
        self.location = Location.of(location)
        self._fs, self._root = self.location.filesystem()
        try:
            self.prepare()
        except OSError as error:
            raise BadInput(f"cannot write a store at {self.location}: {error}") from None

    def prepare(self) -> None:
        if self.exists("store.json"):
            check_format(self.location, self.read_bytes("store.json"))
        for table in TABLES:
            if not self.exists(self.name_of(table, EMPTY)):
                self.write(table, EMPTY, [])
        if not self.exists("store.json"):
            self.write_bytes("store.json", json.dumps({"format": FORMAT}).encode())

    @staticmethod
    def name_of(table: str, stem: str) -> str:
        return f"tables/{table}/{stem}.parquet"

    def exists(self, name: str) -> bool:
        return bool(self._fs.get_file_info(self._path(name)).type == fs.FileType.File)

    def files(self, table: str) -> list[fs.FileInfo]:
        found = self._fs.get_file_info(fs.FileSelector(self._path(f"tables/{table}")))
        return sorted((f for f in found if f.extension == "parquet"), key=lambda f: f.path)

    @contextmanager
    def parquet(self, name: str) -> Iterator[pq.ParquetFile]:
        with gone_as_not_found(), self._fs.open_input_file(self._path(name)) as file:
            yield pq.ParquetFile(file, page_checksum_verification=True)

    def append(self, table: str, rows: Sequence[Row]) -> None:
        if rows:
            self.write(table, f"0-{uuid.uuid4().hex}", [to_arrow(table, rows)])

    def write(self, table: str, stem: str, parts: Iterable[pa.Table]) -> None:
        """One file, streamed from its parts."""
        with (
            self.creating(self.name_of(table, stem)) as sink,
            pq.ParquetWriter(
                sink, TABLES[table], compression="zstd", write_page_checksum=True
            ) as writer,
        ):
            for part in parts:
                writer.write_table(completed(table, part))

    def read_bytes(self, name: str) -> bytes:
        with self._fs.open_input_stream(self._path(name)) as stream:
            return bytes(stream.read())

    def write_bytes(self, name: str, content: bytes) -> None:
        with self.creating(name) as sink:
            sink.write(content)

    def move(self, name: str, to: str) -> None:
        self._make_folder(self._path(to))
        self._fs.move(self._path(name), self._path(to))

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.delete_file(self._path(name))

    @contextmanager
    def creating(self, name: str) -> Iterator[IO[bytes]]:
        path = self._path(name)
        if self.location.local:
            with self._drafting(path) as sink:
                yield sink
            return
        # Closing an upload that broke off publishes what it has, unless that is a single request.
        with tempfile.SpooledTemporaryFile(_ONE_REQUEST_BYTES) as spool:
            yield spool
            small = spool.tell() <= _ONE_REQUEST_BYTES
            spool.seek(0)
            if small:
                content = spool.read()
                with self._fs.open_output_stream(path, compression=None) as sink:
                    sink.write(content)
            else:
                with self._drafting(path) as sink:
                    shutil.copyfileobj(spool, sink)

    @contextmanager
    def _drafting(self, path: str) -> Iterator[pa.NativeFile]:
        draft = f"{path}.{uuid.uuid4().hex}.partial"
        try:
            self._make_folder(path)
            with self._fs.open_output_stream(draft, compression=None) as sink:
                yield sink
            if self.location.local:
                with open(draft, "rb") as written:
                    os.fsync(written.fileno())  # or a power cut leaves an empty file in its place
            self._fs.move(draft, path)
        except BaseException:
            with suppress(OSError):
                self._fs.delete_file(draft)
            raise

    def _make_folder(self, path: str) -> None:
        if self.location.local:
            self._fs.create_dir(os.path.dirname(path))

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}"


def to_arrow(table: str, rows: Sequence[Row]) -> pa.Table:
    try:
        return pa.Table.from_pylist(rows, TABLES[table])
    except UnicodeEncodeError:
        mended = [{key: storable(value) for key, value in row.items()} for row in rows]
        return pa.Table.from_pylist(mended, TABLES[table])


def completed(table: str, part: pa.Table) -> pa.Table:
    """With each of today's columns, in their order."""
    whole = pa.concat_tables([TABLES[table].empty_table(), part], promote_options="default")
    columns = [
        column.fill_null(DEFAULTS[name]) if name in DEFAULTS and column.null_count else column
        for name, column in zip(whole.column_names, whole.columns, strict=True)
    ]
    return pa.table(columns, names=whole.column_names)


def storable(value: Any) -> Any:
    """UTF-8 has no lone surrogates. Written as an escape, one means the same inside a literal."""
    if isinstance(value, str):
        return _SURROGATE.sub(lambda match: f"\\u{ord(match[0]):04x}", value)
    return value
