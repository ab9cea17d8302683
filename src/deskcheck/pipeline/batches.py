"""Asks through a vendor's batch API. A batch is in the store before the vendor hears of it.

The next attempt turns what an earlier one left open into stored turns, from which each dialogue
then goes on or ends as any interrupted one does.
"""

import time
import uuid
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Protocol

from deskcheck.errors import BrokeOff
from deskcheck.pipeline.account import Account
from deskcheck.pipeline.asking import ask_into
from deskcheck.pipeline.budget import Hold
from deskcheck.pipeline.dialogue import Dialogue, turn_row
from deskcheck.pipeline.prices import characters_in
from deskcheck.pipeline.queues import ModelQueue
from deskcheck.pipeline.recorder import Recorder
from deskcheck.records import Completion, Message, ToolSpec
from deskcheck.store.database import fetch, stream

MOST_LINES = 10_000  # of a batch
MOST_OUT = 50_000  # in all open batches, unless `concurrency` says
_MOST_CHARACTERS = 20_000_000  # which stays far below the vendors' 200 MB
GATHER_SECONDS = 2.0
FIRST_POLL_SECONDS = 1.0
_LONGEST_POLL_SECONDS = 60.0
_CLOCK_SKEW = timedelta(minutes=10)
LOOKING_SECONDS = 60.0  # for a batch that may have arrived, before it is sent again
_SUBMISSIONS = 8  # in a row that fail
_LOOKS = 60  # in a row that fail, which takes most of an hour
_OPEN = """
SELECT batch, any_value(run) AS run, min(time) AS time, max(lines) AS lines,
       max(most_cost) AS most_cost, max(vendor_id) AS vendor_id,
       bool_or(state = 'missed') AS missed
FROM _table('batches') WHERE model_id = $model
GROUP BY batch HAVING NOT bool_or(state = 'collected') ORDER BY time
"""
_LINES = "SELECT * EXCLUDE (filename, batch) FROM _table('batch_lines', stem := $batch)"
_NAMED = "SELECT DISTINCT vendor_id FROM _table('batches')"


@dataclass(frozen=True)
class Line:
    id: str
    messages: Sequence[Message]
    seed: int
    tools: Sequence[ToolSpec]


@dataclass(frozen=True)
class BatchResults:
    replies: Mapping[str, Completion]  # by the line's id; one that is missing is asked again
    cause: str | None = None  # of what went wrong with the whole
    full: bool = False  # the vendor takes no more until other batches have ended
    gone: bool = False
    stops: bool = False  # no later batch would fare better


class Unavailable(Exception):
    """A fault that should pass."""

    def __init__(self, cause: str, after_seconds: float, may_have_arrived: bool) -> None:
        super().__init__(cause)
        self.after_seconds, self.may_have_arrived = after_seconds, may_have_arrived


class BatchApi(Protocol):
    version: str

    def submit(self, batch: str, lines: Sequence[Line]) -> str: ...
    def find(self, batch: str, lines: int, since: datetime) -> list[str]: ...
    def results(self, vendor_id: str) -> BatchResults | None: ...


@dataclass(eq=False)
class _Batch:
    name: str
    size: int
    time: datetime
    vendor_ids: list[str] | None  # all that it may be; None until the vendor has been asked
    held: dict[str, tuple[Dialogue, Line]] = field(default_factory=dict)
    found: BatchResults = field(default_factory=lambda: BatchResults({}))
    poll_seconds: float = field(default_factory=lambda: FIRST_POLL_SECONDS)
    poll_at: float = 0.0
    sent_at: datetime | None = None  # when the call to submit it failed
    failed_looks: int = 0
    arrived: bool = True  # as far as is known


class Batches:
    """One model's. It is the `Asker` of its own `ask`. Making it holds the budget for open ones."""

    loaded = True

    def __init__(self, queue: ModelQueue, most_out: int | None, collects: bool = True) -> None:
        self.engine_version: str | None = None
        self._queue, self._run, self._control = queue, queue.run, queue.control
        self._account = Account(queue.control.budget, queue.model, batched=True)
        self._most_out = most_out or MOST_OUT
        self._gathered: deque[tuple[Dialogue, Line]] = deque()
        self._submit_at = 0.0
        self._open: list[_Batch] = []
        self._heard: list[_Batch] = []  # whose replies are not known to be stored
        self._failure: BrokeOff | None = None
        self._failed_submissions = 0
        self.left_open: list[_Batch] = []
        self._ours: set[str] = set()
        self._missed: set[str] = set()
        for row in fetch(self._run.store.location, _OPEN, model=queue.model.id) if collects else ():
            named = [row["vendor_id"]] if row["vendor_id"] else None
            self.left_open.append(_Batch(row["batch"], row["lines"], row["time"], named))
            if row["missed"]:
                self._missed.add(row["batch"])
            if row["run"] == self._run.id:
                self._ours.add(row["batch"])
                self._control.budget.hold(row["batch"], Hold(cost=row["most_cost"]), sent=True)

    def collect(self, api: BatchApi) -> None:
        """Waits for the batches that earlier attempts left, and stores their replies as turns."""
        self._api, store, prices = api, self._run.store, self._queue.model.prices
        self._say(f"waiting for {len(self.left_open)} of an earlier attempt's batches")
        try:
            while self.left_open:
                for batch in filter(self._look_at, list(self.left_open)):
                    if batch.found.gone and batch.name not in self._missed:
                        self._note(batch, "missed")
                        raise BrokeOff(
                            f"{batch.found.cause}; use the key that submitted it. If the next run "
                            "does not find it either, its requests are paid for again"
                        )
                    rows, cost = [], 0.0
                    for line in stream(store.location, _LINES, batch=batch.name):
                        if reply := batch.found.replies.get(f"{batch.name}-{line['serial']}"):
                            reply = self._account.priced(reply, line.pop("characters"))
                            cost += prices.cost(reply)
                            rows += [turn_row(line, reply)] * bool(reply.prompt_tokens)
                    store.append("turns", rows)
                    self._control.budget.settle(batch.name, 0, cost * (batch.name in self._ours))
                    self._close(batch)
                    self.left_open.remove(batch)
                self._control.pause()
        finally:
            for batch in self.left_open:
                self._control.budget.set_aside(batch.name)

    def ask(self, api: BatchApi) -> None:
        self._api, self.engine_version = api, api.version
        with Recorder(self._queue) as self._recorder:
            ask_into(self._recorder, self._queue, self, self._account)
        for batch in self._heard:
            self._close(batch)
        if self._failure:
            raise self._failure

    @property
    def room(self) -> int:
        out = len(self._gathered) + sum(batch.size for batch in self._open)
        return 0 if self._failure else max(0, min(self._most_out - out, MOST_LINES))

    def submit(
        self,
        key: Dialogue,
        messages: Sequence[Message],
        seed: int,
        affinity: str,
        tools: Sequence[ToolSpec],
    ) -> None:
        self._gathered.append((key, Line("", messages, seed, tools)))
        self._submit_at = max(self._submit_at, time.monotonic() + GATHER_SECONDS)

    def poll(self, timeout: float) -> list[tuple[Dialogue, Completion]]:
        if self._heard:
            self._recorder.flush()
        while self._heard:
            self._close(self._heard.pop())
        if self._failure:
            raise self._failure
        room = min(self._most_out - sum(batch.size for batch in self._open), MOST_LINES)
        worth = min(len(self._gathered), self._most_out // 2 + 1, MOST_LINES)
        if 0 < worth <= room and time.monotonic() >= self._submit_at:
            self._submit(room)
        if not (batch := next(filter(self._look_at, self._open), None)):
            self._control.pause(timeout)
            return []
        self._open.remove(batch)
        self._heard.append(batch)
        return self._replies(batch)

    def _submit(self, room: int) -> None:
        batch, characters, rows = _Batch(uuid.uuid4().hex[:16], 0, datetime.now(UTC), None), 0, []
        most_cost, model = 0.0, self._queue.model
        while self._gathered and batch.size < room and characters < _MOST_CHARACTERS:
            dialogue, line = self._gathered.popleft()
            row = dialogue.request_row() | {"characters": characters_in(line.messages)}
            rows.append(
                row | {"batch": batch.name, "model_id": model.id, "attempt": self._run.attempt}
            )
            id = f"{batch.name}-{row['serial']}"
            batch.held[id] = dialogue, Line(id, line.messages, line.seed, line.tools)
            batch.size, characters = batch.size + 1, characters + len(str(line.messages))
            most_cost += self._account.most(line.messages, line.tools).cost
        self._recorder.flush()  # the turns that these lines follow
        self._run.store.write_rows("batch_lines", batch.name, rows)
        self._note(batch, "prepared", lines=batch.size, most_cost=most_cost)
        try:
            named = self._api.submit(batch.name, [line for _, line in batch.held.values()])
        except Unavailable as error:
            self._failed_submissions += 1
            batch.sent_at = datetime.now(UTC)
            batch.arrived, batch.vendor_ids = False, None if error.may_have_arrived else []
            batch.poll_at = time.monotonic() + max(error.after_seconds, 2**self._failed_submissions)
            batch.found = BatchResults(
                {}, str(error), stops=self._failed_submissions >= _SUBMISSIONS
            )
            self._say(f"a batch was not accepted, and will be sent again if it is lost: {error}")
        except BrokeOff:
            self._close(batch)
            raise
        else:
            self._failed_submissions, batch.vendor_ids = 0, [named]
            batch.poll_at = time.monotonic() + batch.poll_seconds
            self._note(batch, "submitted", vendor_id=named)
            self._say(f"submitted the batch {named}, of {batch.size:,} requests")
        self._open.append(batch)

    def _look_at(self, batch: _Batch) -> bool:
        """Asks the vendor, if that is due, and says whether the batch has ended."""
        if time.monotonic() < batch.poll_at:
            return False
        batch.poll_seconds = min(batch.poll_seconds * 1.2, _LONGEST_POLL_SECONDS)
        batch.poll_at = time.monotonic() + batch.poll_seconds
        try:
            if batch.vendor_ids is None:
                self._search_for(batch)
            for vendor_id in list(batch.vendor_ids or ()):
                self._read(batch, vendor_id)
        except Unavailable as error:
            batch.failed_looks += 1
            if batch.failed_looks >= _LOOKS:
                raise BrokeOff(f"cannot look at a batch, which stays open: {error}") from None
            self._say(f"cannot look at a batch just now: {error}")
            return False
        batch.failed_looks = 0
        return batch.vendor_ids == []

    def _search_for(self, batch: _Batch) -> None:
        """A vendor may list a batch some time after the call that made it has timed out."""
        known = {row["vendor_id"] for row in fetch(self._run.store.location, _NAMED)}
        found = self._api.find(batch.name, batch.size, batch.time - _CLOCK_SKEW)
        overdue = (
            datetime.now(UTC) - (batch.sent_at or batch.time)
        ).total_seconds() > LOOKING_SECONDS
        batch.vendor_ids = [one for one in found if one not in known] or ([] if overdue else None)

    def _read(self, batch: _Batch, vendor_id: str) -> None:
        assert batch.vendor_ids is not None
        if not (results := self._api.results(vendor_id)):
            return
        if results.gone and batch.held:  # this very key has just submitted it
            raise Unavailable(str(results.cause), 0, may_have_arrived=True)
        batch.vendor_ids.remove(vendor_id)
        if all(id.startswith(batch.name) for id in results.replies):
            batch.found, batch.arrived = results, True
            batch.vendor_ids = [] if results.replies else batch.vendor_ids

    def _replies(self, batch: _Batch) -> list[tuple[Dialogue, Completion]]:
        found = batch.found
        if found.stops or (found.full and batch.size == 1 and not self._open):
            self._failure = BrokeOff(f"model {self._queue.model.name}: {found.cause}")
        elif found.full:
            self._most_out = max(1, sum(other.size for other in self._open) + batch.size // 2)
            self._say(f"{found.cause}; going on with {self._most_out:,} requests at a time")
        if (found.full or not batch.arrived) and not self._failure:
            self._gathered.extendleft(reversed(batch.held.values()))
            return []
        error = found.cause or "the batch ended with no reply to this request"
        lost = Completion(finish="failed", error=error, fault="broke off")
        return [(dialogue, found.replies.get(id, lost)) for id, (dialogue, _) in batch.held.items()]

    def _close(self, batch: _Batch) -> None:
        self._note(batch, "collected")
        self._run.store.delete(self._run.store.name_of("batch_lines", batch.name))

    def _note(self, batch: _Batch, state: str, **facts: object) -> None:
        row = {"batch": batch.name, "model_id": self._queue.model.id, "state": state, **facts}
        self._control.retrying(lambda: self._run.append("batches", [row]))

    def _say(self, news: str) -> None:
        self._control.log(f"{self._queue.model.name}: {news}")
