"""Says who is at work on a store, so that nothing is removed from under them.

An object store has no locks, nor do some network file systems. So each process keeps a small file
fresh while it works. It writes its own before it looks for others, and so of two that start
together at least one sees the other.
"""

import json
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from deskcheck.errors import BrokeOff
from deskcheck.store.files import Store
from deskcheck.store.lock import is_held

Work = Literal["write", "merge", "rm", "track"]

STALE_SECONDS = 120.0
_RENEW_SECONDS = 20.0
_LOOK_SECONDS = 1.0
_EXCLUDES: dict[Work, set[str]] = {
    "write": {"rm"},
    "merge": {"rm", "merge"},
    "rm": {"rm", "merge", "write"},
    "track": {"track"},  # or two sweeps that end together would log the same steps
}


@dataclass(frozen=True)
class _Holder:
    work: str
    who: str


@contextmanager
def leased(store: Store, work: Work, log: Callable[[str], None]) -> Iterator[None]:
    """Waits for work that is short. A sweep may take days, so `rm` does not wait for one."""
    name = f"locks/{work}-{uuid.uuid4().hex}.json"
    facts = {"host": socket.gethostname(), "pid": os.getpid(), "machine": _machine()}
    content = json.dumps(facts | {"started": _started(os.getpid())}).encode()
    over = threading.Event()

    def renew() -> None:
        while not over.wait(_RENEW_SECONDS):
            with suppress(OSError):  # the work itself will report a store that is away
                store.write_bytes(name, content)

    renewer = threading.Thread(target=renew, daemon=True)
    try:
        _take(store, work, name, content, log)
        renewer.start()
        yield
    finally:
        over.set()
        if renewer.is_alive():
            renewer.join()
        with suppress(OSError):
            store.delete(name)


def _take(store: Store, work: Work, name: str, content: bytes, log: Callable[[str], None]) -> None:
    said = False
    while True:
        store.write_bytes(name, content)
        others = [other for other in _holders(store, name) if other.work in _EXCLUDES[work]]
        if not others:
            return
        if writers := [other for other in others if other.work == "write"]:
            raise BrokeOff(
                f"{writers[0].who} is writing to {store.location}, so nothing was removed; "
                "try again when it has ended"
            )
        store.delete(name)
        if not said:
            log(f"waiting for {others[0].who} to finish with the store ({others[0].work})")
            said = True
        time.sleep(_LOOK_SECONDS * random.uniform(0.5, 1.5))  # or two would keep meeting


def _holders(store: Store, own: str) -> Iterator[_Holder]:
    """The others that live. The leases of the dead are deleted on the way."""
    files = {f"locks/{info.base_name}": info for info in store.listing("locks") if info.is_file}
    now = files.pop(own).mtime  # by the store's clock, which is the same for all machines
    for name, info in files.items():
        if info.extension != "json":
            if is_held(store.location, info.base_name):  # release 0.1.0 takes no lease
                yield _Holder("write", f"run {info.base_name}")
            continue
        try:
            facts = json.loads(store.read_bytes(name))
        except (FileNotFoundError, ValueError):
            continue
        lives = (now - info.mtime).total_seconds() < STALE_SECONDS
        if facts["machine"] == _machine():  # where it shows as gone, or as only suspended
            started = _started(facts["pid"])
            lives = started is not None and (lives or started == facts["started"])
        if lives:
            who = f"process {facts['pid']} on {facts['host']}"
            yield _Holder(info.base_name.partition("-")[0], who)
        else:
            with suppress(OSError):
                store.delete(name)


def _machine() -> str:
    """Within which a process id means one process. Containers may share a host name."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {os.readlink('/proc/self/ns/pid')} {os.getuid()}"
    except OSError:
        return socket.gethostname()


def _started(pid: int) -> float | None:
    """In seconds since the machine's start, which setting the clock does not change."""
    with suppress(psutil.Error):
        if (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
            return round(float(process.create_time() - psutil.boot_time()), 2)
    return None
