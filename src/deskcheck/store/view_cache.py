"""Keeps the bound and described views between processes. They are the same for every store."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import duckdb

from deskcheck.cache import user_cache
from deskcheck.store import catalog
from deskcheck.store.atomic import replacing

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def kept_or_built(build: Callable[[], bytes]) -> bytes:
    """A DuckDB file. A cache that is stale, damaged or out of reach only costs time."""
    sources = _sources()
    with suppress(OSError, RuntimeError):  # the latter if there is no home folder
        kept = user_cache("views").read_bytes()
        checksum, content = kept[:_CHECKSUM_BYTES], kept[_CHECKSUM_BYTES:]
        if checksum == hashlib.sha256(sources + content).digest():
            return content
    content = build()
    with suppress(OSError, RuntimeError), replacing(user_cache("views")) as draft:
        draft.write_bytes(hashlib.sha256(sources + content).digest() + content)
    return content


def _sources() -> bytes:
    """All that the views are built from."""
    modules = sorted(Path(__file__).parent.glob("*.py"))
    texts = [
        duckdb.__version__,
        *(definition.sql for definition in catalog.everything() if definition.built_in),
    ]
    return "".join(texts).encode() + b"".join(module.read_bytes() for module in modules)
