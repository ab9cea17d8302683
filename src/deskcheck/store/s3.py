"""An S3 store's client, and the same client as a file system for DuckDB.

DuckDB's own S3 support is an extension that it would download, with credentials of its own.
"""

import fnmatch
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from fsspec import AbstractFileSystem
from pyarrow import BufferReader, NativeFile, fs

_SCHEME = "s3://"
_GONE = re.compile("AWS Error (NO_SUCH_KEY|RESOURCE_NOT_FOUND)")
_CONNECT_SECONDS = 5
_SILENCE_SECONDS = 8  # for each of a request's three tries
_SMALL_BYTES = 1024**2  # cheaper to fetch whole than column by column


def client() -> fs.S3FileSystem:
    return fs.S3FileSystem(
        endpoint_override=os.getenv("AWS_ENDPOINT_URL_S3") or os.getenv("AWS_ENDPOINT_URL") or None,
        region=os.getenv("AWS_REGION") or os.getenv("AWS_DEFAULT_REGION") or None,
        connect_timeout=_CONNECT_SECONDS,
        request_timeout=_SILENCE_SECONDS,
        allow_delayed_open=True,  # a small file goes up in one request
    )


@contextmanager
def gone_as_not_found() -> Iterator[None]:
    """A file that goes between two requests is, to PyArrow, an error like any other."""
    try:
        yield
    except OSError as error:
        if _GONE.search(str(error)):
            raise FileNotFoundError(f"No such file: {error}") from error
        raise


class ForDuckDB(AbstractFileSystem):  # type: ignore[misc]
    """Neither fsspec's wrapper of PyArrow nor s3fs: with both, DuckDB's threads get each other's
    bytes. docs/store.md has the comparison."""

    protocol = "s3"
    cachable = False

    def __init__(self) -> None:
        super().__init__()
        self._client = client()
        self._listed: dict[str, dict[str, fs.FileInfo]] = {}  # by folder, then by name

    def glob(self, path: str, **_: Any) -> list[str]:
        """Only the last part of the path is a pattern."""
        escaped, pattern = _split(path)
        folder = re.sub(r"\[([*?[])\]", r"\1", escaped)
        found = self._client.get_file_info(fs.FileSelector(folder, allow_not_found=True))
        files = self._listed[folder] = {info.base_name: info for info in found if info.is_file}
        return [f"{folder}/{name}" for name in sorted(fnmatch.filter(files, pattern))]

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        return {"name": path, "size": self._file(path).size, "type": "file"}

    def modified(self, path: str) -> datetime:
        when: datetime = self._file(path).mtime
        return when

    def isdir(self, path: str) -> bool:
        return False

    def open(self, path: str, mode: str = "rb", **_: Any) -> Any:
        if mode != "rb":
            raise PermissionError(f"cannot write {path}: this connection only reads from S3")
        file = self._client.open_input_file(path.removeprefix(_SCHEME))
        if file.size() > _SMALL_BYTES:
            return _Shared(file)
        with gone_as_not_found(), file:
            return _Shared(BufferReader(file.read()))

    def _file(self, path: str) -> fs.FileInfo:
        folder, name = _split(path)
        info = self._listed.get(folder, {}).get(name)
        info = info or self._client.get_file_info(f"{folder}/{name}")
        if not info.is_file:
            raise FileNotFoundError(f"No such file: {path}")
        return info


class _Shared:
    """A file for several threads. DuckDB's each seek and then read, with no lock around the two."""

    def __init__(self, file: NativeFile) -> None:
        self._file = file
        self._position = 0
        self._sought: dict[int, int] = {}  # by thread, until it reads
        self.close = file.close

    def seek(self, position: int) -> None:
        self._position = self._sought[threading.get_ident()] = position

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        start = self._sought.pop(threading.get_ident(), None)
        if start is None:  # read as a stream, by one thread at a time but not always the same
            start = self._position
            self._sought.clear()
        with gone_as_not_found():
            data: bytes = self._file.read_at(size, start)
        self._position = start + len(data)
        return data


def _split(path: str) -> tuple[str, str]:
    folder, _, name = path.removeprefix(_SCHEME).rpartition("/")
    return folder, name
