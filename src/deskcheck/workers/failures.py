"""Tells a model that cannot answer from questions that cannot be answered."""

from collections import Counter

from deskcheck.errors import BrokeOff

FEWEST_FAILURES = 4
REFUSALS_BEFORE_PROBE = 32
DEATHS_UNPROVEN = 8  # of one replica in a row; cornering one fatal question takes about five
DEATHS_PROVEN = 32  # once the model has answered; each sample of a fatal question adds one or two


class FailureWatch:
    """Counts what has gone wrong since the last answer, and raises BrokeOff when it is too much."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._most_deaths = DEATHS_UNPROVEN
        self._probe_at = REFUSALS_BEFORE_PROBE
        self._failures = self._refusals = 0
        self._deaths: Counter[int] = Counter()

    def answered(self) -> None:
        self._failures = self._refusals = 0
        self._most_deaths = DEATHS_PROVEN
        self._deaths.clear()

    def failed(self, slots: int) -> bool:
        """Whether to probe the model with a trivial question.

        No count of failures proves a fault: a resumed run opens with all that failed before.
        """
        self._failures += 1
        # A whole window: with fewer, quick failures would outrun slow answers.
        return self._failures % max(FEWEST_FAILURES, slots) == 0

    def refused(self) -> bool:
        """Likewise. Refusals cost little, so they are probed ever more rarely."""
        self._refusals += 1
        if self._refusals < self._probe_at:
            return False
        self._probe_at *= 8
        return True

    def probe_failed(self, cause: str | None) -> None:
        self._stop("requests keep failing, even a trivial one", cause)

    def died(self, replica: int, cause: str) -> None:
        self._deaths[replica] += 1
        if self._deaths[replica] >= self._most_deaths:
            self._stop(f"its engine died {self._deaths[replica]} times in a row", cause)

    def _stop(self, why: str, cause: str | None) -> None:
        raise BrokeOff(f"model {self._name}: stopped, as {why}: {cause}")
