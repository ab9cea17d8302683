"""Finds damaged files, and sets them aside so that their work is done again."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from deskcheck.errors import BadInput
from deskcheck.store.files import Store
from deskcheck.store.location import Location
from deskcheck.store.s3 import gone_as_not_found
from deskcheck.store.settling import unsettle

Stamps = dict[str, list[int]]  # each file's size and time

_CHECKED = "checked.json"
_FETCH_BYTES = 8 * 1024**2


def damaged_files(location: Location) -> list[str]:
    """Reads every page of every file against its checksum."""
    damaged = [name for name in _listing(location) if _damaged(location, name)]
    if damaged:  # a rotted file keeps its size and time, so the next sweep would pass it over
        with suppress(OSError, BadInput):
            Store(location.root).delete(_CHECKED)
    return damaged


def require_sound(store: Store) -> None:
    """For work that must not act on a misread file. It writes nothing."""
    if damaged := _newly_damaged(store, _listing(store.location), _checked(store)):
        raise BadInput(
            f"{store.location}/{damaged[0]} is damaged; the next sweep there sets it aside and "
            "does its work again, or move it out of tables/ yourself"
        )


def set_aside_damaged(store: Store, log: Callable[[str], object] = lambda _: None) -> list[str]:
    """Moves them to `damaged/`. A file is read once, and again if its size or time changes."""
    known, listing = _checked(store), _listing(store.location)
    damaged = _newly_damaged(store, listing, known)
    for name in damaged:
        try:
            store.move(name, f"damaged/{name.removeprefix('tables/')}")
        except OSError:
            if store.exists(name):  # else another sweep has moved it
                raise
        del listing[name]
        log(f"{name} is damaged: it is moved to damaged/, and its work will be done again")
    if damaged:
        store.prepare()  # in case it was a table's empty file
        unsettle(store)  # the copies may have been made from it
    if listing != known:
        store.write_bytes(_CHECKED, json.dumps(listing).encode())
    return damaged


def _checked(store: Store) -> Stamps:
    with suppress(OSError, ValueError):
        return dict(json.loads(store.read_bytes(_CHECKED)))
    return {}


def _newly_damaged(store: Store, listing: Stamps, known: Stamps) -> list[str]:
    return [
        name
        for name, stamp in listing.items()
        if known.get(name) != stamp and _damaged(store.location, name)
    ]


def _listing(location: Location) -> Stamps:
    system, root = location.filesystem()
    # A draft's folder may go while this lists it.
    found = system.get_file_info(fs.FileSelector(f"{root}/tables", True, recursive=True))
    return {
        info.path[info.path.rindex("/tables/") + 1 :]: [info.size, info.mtime_ns]
        for info in found
        if info.extension == "parquet"
    }


def _damaged(location: Location, name: str) -> bool:
    try:
        with _on_disk(location, name) as path:
            return not _whole(path)
    except FileNotFoundError:  # compacted since it was listed
        return False


@contextmanager
def _on_disk(location: Location, name: str) -> Iterator[str]:
    """Fetching comes apart from reading, so that a network's fault never condemns a good file."""
    system, root = location.filesystem()
    if location.local:
        yield f"{root}/{name}"
        return
    with tempfile.NamedTemporaryFile() as copy:
        with gone_as_not_found(), system.open_input_file(f"{root}/{name}") as file:
            shutil.copyfileobj(file, copy, _FETCH_BYTES)
        copy.flush()
        yield copy.name


def _whole(path: str) -> bool:
    try:
        with pa.OSFile(path) as file:
            for _ in pq.ParquetFile(file, page_checksum_verification=True).iter_batches(1024):
                pass
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):  # the disk's fault; a bad page's OSError has no number
            raise
        return False
    return True
