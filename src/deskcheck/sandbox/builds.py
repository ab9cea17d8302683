"""Compiled programs, kept by content in the user's cache for every process and run to share."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from backports import zstd

_MOST_BYTES = 2 << 30


class BuildCache:
    """It is only a saving, so a folder that cannot be used and a damaged file are misses."""

    def __init__(self) -> None:
        home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        self._folder = home / "deskcheck" / "builds"
        self._room = 0  # bytes that may be added before the folder is measured again

    def get(self, key: str) -> bytes | None:
        with suppress(OSError, zstd.ZstdError):
            os.utime(self._folder / key)
            return zstd.decompress((self._folder / key).read_bytes())
        return None

    def put(self, key: str, program: bytes) -> None:
        packed = zstd.compress(program, options={zstd.CompressionParameter.checksum_flag: 1})
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                file.write(packed)
            os.replace(file.name, self._folder / key)
            self._room -= len(packed)
            if self._room < 0:
                self._room = _MOST_BYTES // 50
                self._drop_least_used()

    def _drop_least_used(self) -> None:
        total = 0
        for entry in sorted(os.scandir(self._folder), key=lambda one: -one.stat().st_mtime):
            total += entry.stat().st_size
            if total > _MOST_BYTES:
                os.unlink(entry.path)
