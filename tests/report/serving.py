"""The viewer in this process, on a free loopback port."""

from contextlib import contextmanager

from deskcheck.report.viewer.endpoints import Endpoints
from deskcheck.report.viewer.guard import Guard
from deskcheck.report.viewer.live import LiveReader
from deskcheck.report.viewer.server import bound, serving
from deskcheck.store.location import Location


@contextmanager
def served(folder, execute=None, token=None):
    """Gives its address, without the token."""
    guard = Guard("127.0.0.1", token)
    with (
        bound(guard, 0) as listener,
        LiveReader(Location.of(folder)) as reader,
        serving(Endpoints(reader, lambda: execute), guard, listener),
    ):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
