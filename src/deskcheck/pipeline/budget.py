"""`token_budget` and `cost_budget`, which all of a run's models share.

A request is held at the most that it can take until its reply comes. One is sent only while what
is spent and held is below the budget, so the last one is all that can pass it.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from deskcheck.pipeline.runs import Run
from deskcheck.store.database import fetch

_AHEAD = 0.01  # of the budget is charged ahead, so that an attempt needs about 100 rows

# An attempt with no budget left no account, so it is charged for the replies that it stored.
_SPENT = """
WITH ours AS (SELECT DISTINCT attempt FROM _table('runs') WHERE run = $run),
accounts AS (
    SELECT attempt, arg_max(cost, time) AS cost FROM _table('spending')
    WHERE run = $run GROUP BY ALL
), replies AS (
    SELECT DISTINCT ON (serial) *
    FROM (FROM _table('responses') WHERE finish <> 'failed' UNION ALL BY NAME FROM _open_turns)
    SEMI JOIN ours USING (attempt) ANTI JOIN accounts USING (attempt)
)
SELECT coalesce(sum(cost), 0) AS cost FROM (
    SELECT cost FROM accounts
    UNION ALL
    SELECT _cost(prompt_tokens, completion_tokens, cached_tokens, batched, cost,
                 prompt_price, completion_price, cached_price)
    FROM replies
    JOIN (SELECT DISTINCT ON (model_id) * FROM _run_models WHERE run = $run) USING (model_id)
)
"""


@dataclass(frozen=True)
class Hold:
    tokens: int = 0
    cost: float = 0.0
    likely_cost: float = 0.0  # which is charged if the reply is never heard


class Budget:
    """Thread-safe. `record` stores what this attempt is to be charged if it is killed now."""

    def __init__(
        self,
        tokens: int | None = None,
        cost: float | None = None,
        spent_before: float = 0.0,
        record: Callable[[float], None] = lambda _: None,
    ) -> None:
        self.limited = tokens is not None or cost is not None
        self.asking: dict[object, bool] = {}  # the models' accounts, and whether each has a price
        self._most_tokens, self._most_cost = tokens, cost
        self._before, self._record = spent_before, record
        self._tokens, self._cost, self._recorded = 0, 0.0, 0.0
        self._holds: dict[object, Hold] = {}
        self._held_tokens, self._held_cost, self._likely_cost = 0, 0.0, 0.0
        self._lock = threading.Lock()

    @classmethod
    def of(cls, run: Run, tokens: int | None, cost: float | None) -> "Budget":
        if cost is None:
            return cls(tokens)
        [spent] = fetch(run.store.location, _SPENT, run=run.id)

        def record(charge: float) -> None:
            run.append("spending", [{"attempt": run.attempt, "cost": charge}])

        return cls(tokens, cost, spent["cost"], record)

    def hold(self, key: object, hold: Hold, sent: bool = False) -> bool:
        """Whether the request may be sent now. One that was `sent` already is held anyway."""
        with self._lock:
            if not sent and self._passed(hold.cost > 0, self._held_tokens, self._held_cost):
                return False
            self._holds[key] = hold
            self._count(hold, 1)
            return True

    def settle(self, key: object, tokens: int, cost: float) -> None:
        with self._lock:
            self._tokens += tokens
            self._cost += cost
            with suppress(OSError):  # the next `hold` meets it, with no paid reply in hand
                self._count(self._holds.pop(key, Hold()), -1)

    def give_up(self, key: object) -> None:
        """For a request whose reply will never be heard, though it may be billed."""
        self.settle(key, 0, self._holds.get(key, Hold()).likely_cost)

    def set_aside(self, key: object) -> None:
        """For a batch that stays open: what it holds is gone until a later attempt collects it."""
        with self._lock:
            self._before += (hold := self._holds.pop(key, Hold())).cost
            self._count(hold, -1)

    def passes_a_share(self, tokens: int, cost: float) -> bool:
        """Whether one model would hold more than its part of what is left."""
        priced = list(self.asking.values())
        return bool(self._passed(cost > 0, tokens * len(priced), cost * sum(priced)))

    def spent(self, priced: bool) -> str | None:
        """Why a model can be asked nothing more, if so. A free one outlasts `cost_budget`."""
        return self._passed(priced, 0, 0.0)

    def close(self) -> None:
        with self._lock:
            if self._recorded:
                self._record(self._cost + self._likely_cost)

    def _passed(self, priced: bool, tokens: int, cost: float) -> str | None:
        if self._most_tokens is not None and self._tokens + tokens >= self._most_tokens:
            return (
                f"the token_budget of {self._most_tokens:,} is spent; "
                "run the sweep again to spend as much again"
            )
        total = self._before + self._cost
        if priced and self._most_cost is not None and total + cost >= self._most_cost:
            return (
                f"the cost_budget of {dollars(self._most_cost)} is spent ({dollars(total)} over "
                "all attempts at this run); raise it to go on"
            )
        return None

    def _count(self, hold: Hold, sign: int) -> None:
        self._held_tokens += sign * hold.tokens
        self._held_cost += sign * hold.cost
        self._likely_cost += sign * hold.likely_cost
        if not self._holds:  # or rounding would leave a little held for ever
            self._held_cost = self._likely_cost = 0.0
        if self._most_cost and (charge := self._cost + self._likely_cost) > self._recorded:
            self._record(ahead := charge + _AHEAD * self._most_cost)
            self._recorded = ahead


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.4f}"
