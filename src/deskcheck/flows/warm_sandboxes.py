"""Sandboxes for the Python API: started when first needed, and kept until the process ends."""

import atexit
import logging
import os
import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from deskcheck.sandbox.protocol import Limits, Outcome, Request, SandboxKind

if TYPE_CHECKING:
    from deskcheck.sandbox.launch import Sandbox

_MOST = 8  # beyond this the threads wait on each other, not on the sandboxes
_LOG = logging.getLogger("deskcheck")


class WarmSandboxes:
    """Another starts only when all are busy, and at most one is busy for each core."""

    def __init__(self) -> None:
        self._opened: list[Sandbox] = []
        self._inherited: list[Sandbox] = []
        self._start_afresh()
        os.register_at_fork(after_in_child=self._start_afresh)
        atexit.register(self.close)

    def execute(
        self, kind: SandboxKind, limits: Limits, requests: Sequence[Request]
    ) -> list[Outcome]:
        with self._cores:
            idle = self._idle[kind, limits]
            try:
                sandbox = idle.pop()
            except IndexError:
                sandbox = self._open(kind, limits)
            try:
                return sandbox.execute(requests)
            finally:
                idle.append(sandbox)

    def close(self) -> None:
        self._idle.clear()
        while self._opened:
            self._opened.pop().close()

    def _open(self, kind: SandboxKind, limits: Limits) -> "Sandbox":
        from deskcheck.sandbox.launch import open_sandbox

        sandbox = open_sandbox(kind, limits)
        if sandbox.fallback_reason and not self._opened:
            _LOG.warning("%s; programs run in the confined local sandbox", sandbox.fallback_reason)
        self._opened.append(sandbox)
        return sandbox

    def _start_afresh(self) -> None:
        """A forked child that used or closed its parent's sandboxes would take its replies."""
        self._inherited += self._opened
        self._opened = []
        self._idle: defaultdict[tuple[SandboxKind, Limits], list[Sandbox]] = defaultdict(list)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self._cores = threading.Semaphore(min(cores or 1, _MOST))
