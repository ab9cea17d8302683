import os
import signal
from contextlib import ExitStack
from pathlib import Path, PosixPath

import pytest
from hypothesis import HealthCheck, settings

from deskcheck import telemetry
from deskcheck.sandbox.protocol import serial
from deskcheck.studies.study import Context
from tests.public_data import FETCHED

telemetry.apply()
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # likewise under nohup
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


class Fetched(PosixPath):
    """What `make test-data` gives. A test skips when it asks for a set that is not published."""

    def __truediv__(self, name):
        path = Path(self, name)
        parts = path.relative_to(FETCHED).parts
        if not FETCHED.joinpath(*parts[:2]).exists():
            pytest.skip(f"{'/'.join(parts[:2])} has no public source")
        return Fetched(path) if len(parts) < 2 else path


@pytest.fixture(scope="session")
def shared():
    """The public benchmarks and the hard cases beside the checkout, or else the fetched ones."""
    if SHARED.is_dir():
        return SHARED
    if not FETCHED.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run `make test-data` first")
    return Fetched(FETCHED)


@pytest.fixture(scope="session")
def execute():
    from deskcheck.sandbox.launch import open_sandbox

    with open_sandbox("local") as sandbox:
        yield sandbox.execute


@pytest.fixture
def context(execute):
    return Context(seed=0, map=serial(execute))


@pytest.fixture(scope="session")
def ray_cluster():
    """A real Ray, told that it has two GPUs."""
    from deskcheck.workers.cluster import connect

    with connect(gpus=2):
        yield


@pytest.fixture
def vendor(monkeypatch):
    """Starts an imitation of a vendor's API, and points the environment at it."""
    from tests.vendors import VENDORS

    def start(name, script):
        for sdk in "anthropic", "google.genai", "openai":
            pytest.importorskip(sdk)
        server = running.enter_context(VENDORS[name](script))
        for variable, value in server.env.items():
            monkeypatch.setenv(variable, value)
        return server

    with ExitStack() as running:
        yield start
