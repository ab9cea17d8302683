"""What all of a sweep's stages share: the signal to stop, the budget and the log."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from deskcheck.errors import BrokeOff
from deskcheck.sandbox.protocol import SandboxError

R = TypeVar("R")

PASSING = (SandboxError, OSError)  # faults that are worth waiting out
RETRY_SECONDS = (2.0, 20.0)
POLL_SECONDS = 0.05


class Interrupted(BrokeOff):
    """The run was told to stop."""


@dataclass
class Control:
    token_budget: int | None = None
    log: Callable[[str], None] = lambda _: None
    stop: threading.Event = field(default_factory=threading.Event)
    tokens: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def spend(self, tokens: int) -> None:
        with self._lock:
            self.tokens += tokens

    @property
    def spent(self) -> bool:
        return self.token_budget is not None and self.tokens >= self.token_budget

    def check(self) -> None:
        if self.stop.is_set():
            raise Interrupted("interrupted")

    def check_may_ask(self) -> None:
        self.check()
        if self.spent:
            raise BrokeOff(
                f"the token_budget of {self.token_budget:,} is spent; "
                "run the sweep again to spend as much again"
            )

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
