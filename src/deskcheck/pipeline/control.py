"""What all of a sweep's stages share: the signal to stop, the budgets and the log."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from deskcheck.errors import BrokeOff
from deskcheck.pipeline.budget import Budget
from deskcheck.sandbox.protocol import SandboxError

R = TypeVar("R")

PASSING = (SandboxError, OSError)  # faults that are worth waiting out
RETRY_SECONDS = (2.0, 20.0)
POLL_SECONDS = 0.05


@dataclass
class Control:
    budget: Budget = field(default_factory=Budget)
    log: Callable[[str], None] = lambda _: None
    stop: threading.Event = field(default_factory=threading.Event)

    def check(self) -> None:
        if self.stop.is_set():
            raise BrokeOff("interrupted")

    def pause(self, seconds: float = 2 * POLL_SECONDS) -> None:
        self.stop.wait(seconds)
        self.check()

    def wait_until(self, happened: Callable[[], object]) -> None:
        while not happened():
            self.pause()

    def retrying(self, work: Callable[[], R]) -> R:
        """For work in the middle of a stage that must not start over, as its model would reload."""
        for seconds in RETRY_SECONDS:
            try:
                return work()
            except PASSING:
                self.pause(seconds)
        return work()
