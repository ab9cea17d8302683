"""Logs a run's metrics to experiment trackers, by step. The store stays the record.

Each tracker is driven from a process of its own, which can be ended if it hangs, and which keeps
its library's threads and exit handlers out of the driver.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from deskcheck.errors import BadInput
from deskcheck.report.tracking.metrics import series_of
from deskcheck.report.tracking.series import Series
from deskcheck.store.files import Store
from deskcheck.store.leases import leased

PATIENCE_SECONDS = 60.0
_SECONDS_A_SERIES = 5.0


def check_trackers(trackers: Sequence[str]) -> None:
    """Before a sweep starts. Each tracker's package and extra have its name."""
    for name in trackers:
        # A bare folder of that name, as wandb itself leaves, passes for a package with no origin.
        if not ((found := find_spec(name)) and found.origin):
            raise BadInput(f"track: {name} is not installed; install deskcheck[{name}]")
    if "tensorboard" in trackers and "://" in os.getenv("TENSORBOARD_LOGGING_DIR", ""):
        raise BadInput("track: TENSORBOARD_LOGGING_DIR must be a folder, not a URL")


def track(store: Store, run: str, trackers: Sequence[str], log: Callable[[str], None]) -> None:
    """Logs all that each tracker lacks of the run's series. A tracker's fault is only reported."""
    with leased(store, "track", log):
        series = series_of(store.location, run)
        with ThreadPoolExecutor() as pool:
            told = {
                name: pool.submit(_tell, name, store, series) for name in dict.fromkeys(trackers)
            }
    for name, lines in told.items():
        for line in lines.result():
            log(f"{name}: {line}")


def _tell(tracker: str, store: Store, series: list[Series]) -> list[str]:
    if not series:
        return ["no model has all its answers yet, so nothing is logged"]
    seconds = PATIENCE_SECONDS + _SECONDS_A_SERIES * len(series)
    with tempfile.TemporaryDirectory(prefix="deskcheck-") as folder:
        given, said, output = (Path(folder, name) for name in ("given", "said", "output"))
        given.write_text(json.dumps([asdict(one) for one in series]))
        said.touch()
        module = f"{__name__}.sending"
        command = [sys.executable, "-P", "-m", module, tracker, str(store.location), folder]
        with output.open("wb") as sink:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink, process_group=0
            )
        try:
            if not process.wait(seconds):
                return said.read_text().splitlines()
            last = output.read_text(errors="replace").strip().rpartition("\n")[2]
            cause = (known.read_text() if (known := Path(folder, "cause")).exists() else last)[:500]
        except subprocess.TimeoutExpired:
            cause = f"it had not finished after {seconds:.0f} seconds"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        failure = f"not up to date: {cause}. The results are stored, and the next run logs the rest"
        return [*said.read_text().splitlines(), failure]
