"""Marks a grade or a diagnosis that met a limit, so that it is made again under other limits."""

from collections.abc import Sequence

from deskcheck.identity import digest
from deskcheck.sandbox.protocol import Execute, Limits, Outcome, Request

STANDS = "(met_limits IS NULL OR met_limits = $limits)"
"""SQL: whether a stored row holds under the limits whose `limits_id` is `$limits`."""


def limits_id(limits: Limits) -> str:
    return digest(limits.identity)


class LimitWatch:
    """An `Execute`. Once a limit is met, `met_limits` names the limits that were in force."""

    def __init__(self, execute: Execute, limits: Limits) -> None:
        self.met_limits: str | None = None
        self._execute, self._limits = execute, limits

    def __call__(self, requests: Sequence[Request]) -> list[Outcome]:
        outcomes = self._execute(requests)
        if any(map(_met_a_limit, outcomes)):
            self.met_limits = limits_id(self._limits)
        return outcomes


def _met_a_limit(outcome: Outcome) -> bool:
    cut_short = outcome.trace is not None and not outcome.trace.complete
    return cut_short or (outcome.excluded or "").endswith(" limit")
