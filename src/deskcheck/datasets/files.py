"""Finding data files, and opening them as bytes or text, gzipped or not."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import IO, cast

from deskcheck.errors import BadInput
from deskcheck.terminal import printable

UNDECODED = re.compile("[\udc80-\udcff]")  # how `open_text` gives a byte that it could not read

# Code holds too few words to tell one Latin code page from another, so only the commonest is here.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "cp949", "gb18030", "big5"),
)
_SAMPLE_BYTES = 1 << 20
_named: ContextVar[str | None] = ContextVar("encoding", default=None)


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def files_in(path: Path, suffixes: Collection[str]) -> list[Path]:
    """The file itself, or those below a folder that have one of the suffixes and are not hidden."""
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if suffix(file) in suffixes
        and not file.is_dir()
        and not any(part.startswith((".", "__")) for part in file.relative_to(path).parts)
    )


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            zipped = file.peek(2).startswith(b"\x1f\x8b")
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if zipped else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise BadInput(f"{path}: the gzip file is cut short or damaged ({error})") from None
    except OSError as error:
        raise BadInput(f"{path}: cannot be read ({error.strerror or error})") from None


def first_bytes(path: Path, count: int) -> bytes:
    with open_bytes(path) as file:
        return file.read(count)


def known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f'"{name}" is no encoding; name one such as utf-8 or cp1250') from None
    return name


@contextmanager
def encoded_as(encoding: str | None) -> Iterator[None]:
    """Text that is opened inside this block has the user's encoding, whichever format reads it."""
    try:
        token = _named.set(encoding and known_encoding(encoding))
    except ValueError as error:
        raise BadInput(str(error)) from None
    try:
        yield
    finally:
        _named.reset(token)


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Every kind of line end is read as a line feed, as Python reads source code."""
    encoding = _named.get() or _detected(path)
    with open_bytes(path) as file:
        try:
            with io.TextIOWrapper(file, encoding, errors="surrogateescape") as text:
                yield text
        except UnicodeError as error:
            raise BadInput(f"{path}: this is not {encoding} text ({error})") from None


def _detected(path: Path) -> str:
    import chardet

    sample = first_bytes(path, _SAMPLE_BYTES)
    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_CANDIDATES)
    encoding, kind = (found["encoding"] or "ascii").lower(), found["mime_type"]
    if not found["encoding"] and not sample.isascii():
        raise BadInput(f"{path}: this is not text ({kind}); unpack it, or save a workbook as CSV")
    if not encoding.startswith(("utf", "ascii")):
        word = re.search(r"\w{,9}[^\0-\x7f]\w{,9}", sample.decode(encoding, "replace"))
        _announce(
            f"{path}: not Unicode, so it is read as {encoding}, which gives {word and word[0]!r}. "
            "If that is wrong, name its `encoding` or save it as UTF-8"
        )
    return "utf-8" if encoding == "ascii" else encoding


@cache  # a file is opened more than once
def _announce(message: str) -> None:
    print(printable(message), file=sys.stderr)
