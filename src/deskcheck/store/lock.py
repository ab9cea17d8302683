"""Keeps two attempts at one run from doing the same work at once."""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from deskcheck.store.location import Location


@contextmanager
def exclusive(location: Location, name: str, waiting: Callable[[], None]) -> Iterator[None]:
    """The kernel frees the lock of a killed process.

    An object store has no locks, nor do some network file systems. Overlapping attempts there
    may ask a question twice, and the views still count it once.
    """
    if not location.local:
        yield
        return
    path = Path(location.root, "locks", name)
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        with suppress(OSError):
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                waiting()
                fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_held(location: Location, name: str) -> bool:
    """As far as this machine can see."""
    with suppress(OSError), Path(location.root, "locks", name).open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
