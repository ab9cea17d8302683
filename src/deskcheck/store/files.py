"""The store's files, in a folder or an object store. A file appears whole or not at all."""

import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from deskcheck.errors import BadInput
from deskcheck.records import Row
from deskcheck.store.atomic import replacing
from deskcheck.store.location import FORMAT, Location, check_format
from deskcheck.store.s3 import gone_as_not_found
from deskcheck.store.schema import DEFAULTS, TABLES

EMPTY = "empty"  # a glob that matches nothing is an error, so each table has a file with no rows
GRACE_SECONDS = 5.0  # longer than a query takes to list the files of all its tables
_ROW_GROUP_BYTES = 16 * 1024**2
_ONE_REQUEST_BYTES = 4 * 1024**2
_SURROGATE = re.compile("[\ud800-\udfff]")


class Store:
    """Opens the store at a path or URL for writing, and creates it if it is not there.

    Without `create` it must be there, and opening it writes nothing.
    """

    def __init__(self, location: str | Path, create: bool = True) -> None:
        self.location = Location.of(location)
        self._fs, self._root = self.location.filesystem()
        if not create:
            self.location.require_store()
            return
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
        return [info for info in self.listing(f"tables/{table}") if info.extension == "parquet"]

    def listing(self, folder: str) -> list[fs.FileInfo]:
        found = self._fs.get_file_info(fs.FileSelector(self._path(folder), allow_not_found=True))
        return sorted(found, key=lambda info: info.path)

    def stems(self, table: str) -> list[str]:
        """Of the files that may hold rows."""
        stems = (info.base_name.removesuffix(".parquet") for info in self.files(table))
        return [stem for stem in stems if stem != EMPTY]

    @contextmanager
    def parquet(self, name: str) -> Iterator[pq.ParquetFile]:
        with gone_as_not_found(), self._fs.open_input_file(self._path(name)) as file:
            yield pq.ParquetFile(file, page_checksum_verification=True)

    def append(self, table: str, rows: Sequence[Row]) -> None:
        if rows:
            self.write_rows(table, f"0-{uuid.uuid4().hex}", rows)

    def write_rows(self, table: str, stem: str, rows: Sequence[Row]) -> None:
        self.write(table, stem, [to_arrow(table, rows)])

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
        with gone_as_not_found(), self._fs.open_input_stream(self._path(name)) as stream:
            return bytes(stream.read())

    def write_bytes(self, name: str, content: bytes) -> None:
        with self.creating(name) as sink:
            sink.write(content)

    def move(self, name: str, to: str) -> None:
        if self.location.local:
            self._fs.create_dir(os.path.dirname(self._path(to)))
        self._fs.move(self._path(name), self._path(to))

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.delete_file(self._path(name))

    @contextmanager
    def creating(self, name: str) -> Iterator[IO[bytes]]:
        path = self._path(name)
        if self.location.local:
            with replacing(Path(path)) as draft, pa.OSFile(str(draft), "wb") as sink:
                yield sink
            return
        # Closing an upload that broke off publishes what it has, unless that is a single request.
        with tempfile.SpooledTemporaryFile(_ONE_REQUEST_BYTES) as buffer:
            yield buffer
            small = buffer.tell() <= _ONE_REQUEST_BYTES
            buffer.seek(0)
            first = path if small else f"{path}.{uuid.uuid4().hex}.partial"
            try:
                with self._fs.open_output_stream(first, compression=None) as sink:
                    shutil.copyfileobj(buffer, sink, _ONE_REQUEST_BYTES)
                if not small:
                    self._fs.move(first, path)
            except BaseException:
                if not small:
                    with suppress(OSError):
                        self._fs.delete_file(first)
                raise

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
    schema = TABLES[table]
    if unknown := set(part.column_names) - set(schema.names):
        raise ValueError(f"{table} has no column {min(unknown)}")
    columns: dict[str, pa.ChunkedArray] = {name: part[name] for name in part.column_names}
    for field in schema:
        column = columns.setdefault(field.name, pa.nulls(len(part), field.type))
        if field.name in DEFAULTS and column.null_count:
            columns[field.name] = column.fill_null(DEFAULTS[field.name])
    return pa.table(columns, schema)


def row_groups(table: str, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Small batches, joined into parts of a good size for `Store.write`."""
    for group in grouped(batches, _ROW_GROUP_BYTES):
        yield pa.concat_tables(completed(table, pa.table(b)) for b in group).combine_chunks()


def grouped(batches: Iterable[pa.RecordBatch], least_bytes: int) -> Iterator[list[pa.RecordBatch]]:
    """Only the last group may be smaller."""
    group, size = [], 0
    for batch in batches:
        group.append(batch)
        if (size := size + batch.nbytes) >= least_bytes:
            yield group
            group, size = [], 0
    if group:
        yield group


def storable(value: Any) -> Any:
    """UTF-8 has no lone surrogates. Written as an escape, one means the same inside a literal."""
    if isinstance(value, str):
        return _SURROGATE.sub(lambda match: f"\\u{ord(match[0]):04x}", value)
    return value
