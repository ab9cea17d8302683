"""Joins the user's Ray cluster, or starts a private one."""

import logging
import os
import secrets
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import ray

from deskcheck.errors import BadInput, BrokeOff
from deskcheck.workers import ray_is_embedded, ray_private

# Some of Ray's waits for its own processes are fixed at 15 or 30 s, which a first import from a
# network disk can pass. The next try finds those files in the page cache.
_TRIES = 3


@contextmanager
def connect(gpus: int | None = None) -> Iterator[None]:
    """Ray's processes end with the thread that enters this, so it must outlive the work."""
    if ray.is_initialized():
        yield
        return
    try:
        if ray_is_embedded():
            _start(gpus)
        else:
            _join(os.environ["RAY_ADDRESS"])
        yield
    finally:
        ray.shutdown()


def resource(name: str) -> float:
    """How much of it the whole cluster has now, in use or not."""
    return float(ray.cluster_resources().get(name, 0))


def _start(gpus: int | None) -> None:
    if "RAY_AUTH_TOKEN_PATH" not in os.environ:  # or Ray saves a token in the user's home
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    before = set(psutil.Process().children())
    for tries_left in reversed(range(_TRIES)):
        try:
            with ray_private.no_api_server(), _spared_a_hang_up():
                # Only small batches pass through the object store.
                _init("local", num_gpus=gpus, include_dashboard=False, object_store_memory=2**29)
            return
        except BadInput:
            raise
        except BaseException as error:  # Ray raises a bare Exception when its node is late
            _shut_down_half_started(set(psutil.Process().children()) - before)
            if not isinstance(error, Exception):
                raise
            if not tries_left:
                logs = Path(os.getenv("RAY_TMPDIR") or os.getenv("TMPDIR") or "/tmp", "ray")
                raise BrokeOff(
                    f"Ray did not start in {_TRIES} tries: {error}\n"
                    f"Its logs are in {logs}/session_latest/logs; RAY_TMPDIR moves them"
                ) from error


def _join(address: str) -> None:
    try:
        _init(address)
    except Exception as error:  # its type depends on how far Ray got
        raise BrokeOff(f"cannot join the Ray cluster at RAY_ADDRESS={address}: {error}") from error


def _init(address: str, **options: Any) -> None:
    with ray_private.no_sigterm_handler():
        ray.init(
            address,
            job_config=ray_private.job_with_drivers_imports(),
            logging_level=logging.ERROR,
            log_to_driver=False,
            **options,
        )


@contextmanager
def _spared_a_hang_up() -> Iterator[None]:
    """A closed terminal signals all its processes, but the driver needs Ray's to store its work."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])  # children inherit it
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _shut_down_half_started(children: set[psutil.Process]) -> None:
    """Ray forgets the processes of a start that failed, or ends only the parents among them."""
    started = []
    for child in children:
        with suppress(psutil.Error):
            if any(word.startswith(ray.__path__[0] + os.sep) for word in child.cmdline()):
                started += [*child.children(recursive=True), child]
    ray.shutdown()
    for process in started:
        with suppress(psutil.Error):
            process.kill()
