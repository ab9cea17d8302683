"""Shares the requests for one engine among its replicas, with a bounded window and no barrier."""

import itertools
import math
import queue
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from deskcheck.errors import BadInput, BrokeOff
from deskcheck.pipeline.demand import Demand, Role
from deskcheck.records import Message, ToolSpec
from deskcheck.workers.engines import Completion
from deskcheck.workers.failures import FailureWatch
from deskcheck.workers.replica import EngineRequest, EngineResult

# A replica holds this much work beyond its slots, to stay full while the driver is busy.
BACKLOG_SECONDS = 2.0
MOST_BACKLOG = 2048  # over all replicas
REMEMBERED_AFFINITIES = 8192

_PROBE = None  # the key of a request of our own, which is handed on only for what it cost
_TRIVIAL = (Message(role="user", content="Say OK."),)


@dataclass(slots=True)
class _Request:
    client: "Client"
    key: Any
    messages: Sequence[Message]
    seed: int
    affinity: str
    tools: Sequence[ToolSpec] = ()
    deaths: int = 0  # of replicas that held it
    crowd: int = 0  # for a suspect: the most requests that its replica may hold


@dataclass(eq=False)
class Lane:
    """The requests that one ready replica holds."""

    slots: int
    sent: dict[int, _Request] = field(default_factory=dict)
    crowds: dict[int, int] = field(default_factory=dict)  # of the suspects among them

    @property
    def load(self) -> float:
        return len(self.sent) / self.slots

    def holds_less_than(self, most: int) -> bool:
        return len(self.sent) < min([most, *self.crowds.values()])


class Client:
    """One model entry's end of the router: an `Asker`, for a thread other than the scheduler's."""

    def __init__(self, router: "Router", index: int, name: str, adapter: str | None) -> None:
        self.index, self.name, self.adapter = index, name, adapter
        self.pending = 0  # submitted, and not yet returned by `poll`
        self.failure: BrokeOff | BadInput | None = None
        self.demand = Demand(0)  # as the scheduler last saw it
        self.watch = FailureWatch(name)
        self.inbox: queue.SimpleQueue[list[tuple[Any, Completion]]] = queue.SimpleQueue()
        self._router = router
        self._submitted = False

    @property
    def engine_version(self) -> str | None:
        return self._router.engine_version

    @property
    def loaded(self) -> bool:
        return bool(self._router.window)

    @property
    def ended(self) -> bool:
        """Nobody polls it any more, so its `pending` will never fall."""
        return bool(self.failure) or self.demand.over

    @property
    def room(self) -> int:
        """How many more requests it wants now. More may be submitted, and will wait.

        An entry refills the room that its own answers leave, so an author counts only other
        authors' requests, or it could wait for all of another entry's.
        """
        rivals = [client for client in self._router.clients if not client.ended]
        if self.demand.role is Role.AUTHOR:
            rivals = [client for client in rivals if client.demand.role is Role.AUTHOR]
        # A batch holds few adapters, so they take turns. The oldest, which is deleted first, leads.
        ahead = {c.adapter for c in rivals if c.index < self.index and c.demand.waiting > c.pending}
        if len(ahead - {self.adapter}) >= self._router.adapters_at_once:
            return 0
        pending = sum(client.pending for client in rivals)
        return 0 if self.failure else max(0, self._router.window - pending)

    def fail(self, failure: BrokeOff | BadInput) -> None:
        """The first cause is the one that is reported."""
        self.failure = self.failure or failure

    def submit(
        self,
        key: Any,
        messages: Sequence[Message],
        seed: int,
        affinity: str = "",
        tools: Sequence[ToolSpec] = (),
    ) -> None:
        """Requests of one `affinity` share a replica's prefix cache, unless another would idle."""
        self.pending += 1
        self._submitted = True
        self._router.waiting.append(_Request(self, key, messages, seed, affinity, tools))

    def poll(self, timeout: float) -> list[tuple[Any, Completion]]:
        """The answers that have come, after waiting up to `timeout` seconds for the first.

        Raises when the model must be stopped, once every answer in hand is returned.
        """
        if self._submitted:
            self._submitted = False
            self._router.wake()
        failure, answers = self.failure, []
        try:
            answers += self.inbox.get(timeout=0 if failure else timeout)
            while True:
                answers += self.inbox.get_nowait()
        except queue.Empty:
            if failure and not answers:
                raise failure from None
        self.pending -= sum(key is not _PROBE for key, _ in answers)
        return answers


class Router:
    """For the scheduler's thread. Its clients only add to `waiting`, and read."""

    def __init__(
        self, adapters: Mapping[str, str | None], adapters_at_once: int, wake: Callable[[], None]
    ) -> None:
        """`adapters` has each entry's name, and what names its adapter."""
        self.clients = [Client(self, at, *entry) for at, entry in enumerate(adapters.items())]
        self.adapters_at_once = adapters_at_once
        self.waiting: deque[_Request] = deque()
        self.window = 0  # how many requests are worth having here and in the replicas
        self.engine_version: str | None = None
        self.answered = 0
        self.wake = wake
        self._suspects: deque[_Request] = deque()
        self._homes: OrderedDict[str, Lane] = OrderedDict()
        self._tickets = itertools.count()
        self._recent = 0.0  # answers in about the last BACKLOG_SECONDS
        self._recent_at = time.monotonic()

    def dispatch(self, lanes: Sequence[Lane]) -> dict[Lane, list[EngineRequest]]:
        """What to send to each of the replicas that take requests."""
        share = int(min(self._recent, MOST_BACKLOG) / max(1, len(lanes)))
        backlog = {lane: max(math.ceil(lane.slots / 16), share) for lane in lanes}
        self.window = sum(lane.slots + 2 * backlog[lane] for lane in lanes)
        batches: dict[Lane, list[EngineRequest]] = {}
        for lane, request in self._routes({lane: lane.slots + backlog[lane] for lane in lanes}):
            if request.client.ended:
                continue
            lane.sent[ticket := next(self._tickets)] = request
            if request.crowd:
                lane.crowds[ticket] = request.crowd
            job = (ticket, request.client.index, request.messages, request.seed, request.tools)
            batches.setdefault(lane, []).append(job)
        return batches

    def hear(self, lane: Lane, answers: Iterable[EngineResult]) -> None:
        now = time.monotonic()
        self._recent *= math.exp((self._recent_at - now) / BACKLOG_SECONDS)
        self._recent_at = now
        heard: dict[Client, list[tuple[Any, Completion]]] = {}
        stopped: list[tuple[Client, BrokeOff]] = []
        for ticket, completion, refused in answers:
            if not (request := lane.sent.pop(ticket, None)):
                continue
            lane.crowds.pop(ticket, None)
            heard.setdefault(request.client, []).append((request.key, completion))
            try:
                self._weigh(lane, request, completion, refused)
            except BrokeOff as error:  # the rest of the batch is still worth keeping
                stopped.append((request.client, error))
        for client, batch in heard.items():
            client.inbox.put(batch)
        for client, failure in stopped:
            client.fail(failure)

    def take_back(self, lane: Lane) -> None:
        """What a replica that was stopped had not answered goes out again first."""
        self.waiting.extendleft(reversed(lane.sent.values()))
        lane.sent, lane.crowds = {}, {}

    def recover(self, lane: Lane, replica: int, cause: str) -> None:
        """Sends again what a dead replica held.

        One death is usually the node's. Requests that see a second go again in ever smaller
        crowds, until the one that kills the engine does so alone.
        """
        lost = list(lane.sent.values())
        lane.sent, lane.crowds = {}, {}
        for request in lost:
            request.deaths += 1
            if request.deaths == 1:
                self.waiting.appendleft(request)
            elif len(lost) > 1:
                request.crowd = max(1, len(lost) // 8)
                self._suspects.append(request)
            elif request.key is not _PROBE:
                error = f"the engine died on this question, also when asked alone: {cause}"
                request.client.inbox.put([(request.key, Completion(finish="failed", error=error))])
        for client in {request.client for request in lost} or self.clients:
            try:
                client.watch.died(replica, cause)
            except BrokeOff as failure:
                client.fail(failure)

    def forget_failed(self, lane: Lane) -> None:
        """A replica does not answer for an entry that it has found unusable."""
        for ticket in [t for t, request in lane.sent.items() if request.client.failure]:
            del lane.sent[ticket]
            lane.crowds.pop(ticket, None)

    def _routes(self, limits: dict[Lane, int]) -> Iterator[tuple[Lane, _Request]]:
        lanes = list(limits)
        if lanes and self._suspects:  # one replica sees to them, and the others go on
            first, *lanes = lanes
            while self._suspects and first.holds_less_than(self._suspects[0].crowd):
                yield first, self._suspects.popleft()
        while self.waiting:
            roomy = [lane for lane in lanes if lane.holds_less_than(limits[lane])]
            if not roomy:
                return
            request = self.waiting.popleft()
            lane = min(roomy, key=lambda lane: lane.load)
            home = self._homes.get(request.affinity)
            # A full replica still takes the rest of a program, while no other has an empty slot.
            if home in lanes and home.holds_less_than(limits[home] + home.slots // 4):
                lane = home if home.load < 1 or lane.load >= 1 else lane
            if request.affinity and lane is not home:
                self._homes[request.affinity] = lane
                if len(self._homes) > REMEMBERED_AFFINITIES:
                    self._homes.popitem(last=False)
            yield lane, request

    def _weigh(self, lane: Lane, request: _Request, completion: Completion, refused: bool) -> None:
        watch = request.client.watch
        if completion.finish != "failed":
            self._recent += 1
            self.answered += 1
            watch.answered()
        elif request.key is _PROBE:
            watch.probe_failed(completion.error)
        elif completion.fault == "no tools":
            return
        elif watch.refused() if refused else watch.failed(lane.slots):
            self.waiting.appendleft(_Request(request.client, _PROBE, _TRIVIAL, 0, ""))
