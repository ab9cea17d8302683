"""A model's one queue, which authoring, the plans, hunts, repairs and judging all feed."""

import itertools
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial

from deskcheck.pipeline.control import Control
from deskcheck.pipeline.demand import Demand, Role
from deskcheck.pipeline.grading import Terms, grade_stored
from deskcheck.pipeline.missing import Missing, PendingRequest
from deskcheck.pipeline.plans import Plan
from deskcheck.pipeline.restating import to_restate
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.sandbox.protocol import Map

_CHUNK = 256
_READ_AHEAD = 2048  # requests of each priority


class Priority(IntEnum):
    AUTHORING = 0
    # Each round of a hunt waits for the last, so they go early and first answers fill the gaps.
    ROUNDS = 1
    FIRST_ANSWERS = 2
    # Last, so that they keep the model busy while its last first answers are diagnosed.
    FOLLOW_UPS = 3


@dataclass(eq=False)
class Feed:
    """One plan's requests, on their way through a queue."""

    plan: Plan
    priority: Priority
    missing: Missing
    wanted: int
    read: int = 0
    answered: int = 0
    stored: int = 0
    exhausted: bool = False
    at_hand: deque[PendingRequest] = field(default_factory=deque)


@dataclass(frozen=True)
class Producer:
    """Something that may still add to a queue."""

    name: str
    priority: Priority
    about: str | None = None  # the model whose first answers it follows up
    waits_for_all: bool = False  # it has nothing until every other model has had its turn


@dataclass(frozen=True)
class Known:
    """What the store says of a model before it is asked."""

    has_answers: bool = True
    lasting_errors: Sequence[str] = ()  # that a request would only meet again
    lasts: Callable[[str | None], bool] = lambda _: False  # whether any error is of that kind


class ModelQueue:
    """Thread-safe. It is over once every source has been released and all is stored."""

    def __init__(
        self, run: Run, model: RunModel, map: Map, control: Control, known: Known | None = None
    ) -> None:
        self.run, self.model, self.map, self.control = run, model, map, control
        self.terms = Terms(model.reading, run.limits)
        self.known = known or Known()
        self.failed = self.tokens = 0
        self.unrestated: dict[int, str] = {}  # by response: the lasting error of its further turn
        self.native_tools = True  # until its model is found to have none
        self.abandoned = False  # its model can answer no more
        self.authoring: list[Callable[[], bool]] = []  # whether a plan now needs it to write
        self._feeds: dict[str, Feed] = {}
        self._sources: dict[Producer, float | None] = {}
        self._changed = threading.Condition()
        self._adding = threading.Lock()
        self._fault: BaseException | None = None

    # For the stages that feed it

    def expect(self, source: Producer, requests: float | None = None) -> None:
        """With no number, a plan is taken to be as large as the others."""
        with self._changed:
            self._sources[source] = requests

    def release(self, source: Producer) -> None:
        with self._changed:
            self._sources.pop(source, None)

    def add(self, plan: Plan, priority: Priority) -> Feed:
        """Only first answers have several samples."""
        first = priority is Priority.FIRST_ANSWERS
        model = self.model if first else replace(self.model, samples=1)
        with self._adding:
            if plan.id not in self._feeds:
                earlier = [feed.plan for feed in self._sharing(priority)]
                missing = Missing(self.run, model, plan, earlier, self.known.lasting_errors)
                feed = Feed(plan, priority, missing, len(missing))
                feed.exhausted = not (missing or (first and model.reading.restate))
                with self._changed:
                    self._feeds[plan.id] = feed
                    self._changed.notify_all()
            return self._feeds[plan.id]

    def feeds(self, priority: Priority | None = None) -> list[Feed]:
        with self._changed:
            return [feed for feed in self._feeds.values() if priority in (None, feed.priority)]

    def is_through(self, feed: Feed) -> bool:
        """Whether all is stored that will be. Earlier plans may hold prompts that it shares."""
        ahead = [*itertools.takewhile(lambda f: f is not feed, self._sharing(feed.priority)), feed]
        return self.abandoned or all(f.exhausted and f.stored == f.wanted for f in ahead)

    def wait_for(self, feed: Feed) -> None:
        self.control.wait_until(lambda: self.is_through(feed))

    def grade(self, plan: Plan, samples: int = 1) -> None:
        """Grades the stored responses to the plan that have no grade from today's grader."""
        grade_stored(self.run.store, plan, self.model.id, samples, self.map, self.terms)

    def _sharing(self, priority: Priority) -> list[Feed]:
        """Those whose prompts a plan of this priority may hold too. A round's are all its own."""
        return [] if priority is Priority.ROUNDS else self.feeds(priority)

    def has_every_plan(self) -> bool:
        with self._changed:
            return all(source.priority is not Priority.FIRST_ANSWERS for source in self._sources)

    def estimate_first_answers(self) -> float:
        """In this attempt, with those of the plans that are still being made."""
        with self._changed:
            sizes = [feed.wanted for feed in self.feeds(Priority.FIRST_ANSWERS)]
            unmade = sum(source.priority is Priority.FIRST_ANSWERS for source in self._sources)
            return sum(sizes) * (1 + unmade / max(1, len(sizes)))

    # For the scheduler

    def demand(self) -> Demand:
        with self._changed:
            feeds, first = self.feeds(), self.feeds(Priority.FIRST_ANSWERS)
            waiting = sum(feed.wanted - feed.answered for feed in feeds)
            unread = not all(feed.exhausted for feed in feeds)
            if self.abandoned or not (waiting or unread or self._sources):
                return Demand(0, over=True)
            of_others = [s for s in self._sources if s.about not in (None, self.model.name)]
            role = Role.JUDGE if of_others else Role.ANSWERER
            if self._sources and not waiting and all(s.waits_for_all for s in self._sources):
                role = Role.LAST
            if any(needed() for needed in self.authoring):
                role = Role.AUTHOR
            unmade = self.estimate_first_answers() - sum(feed.wanted for feed in first)
            # Its own mistakes are no reason to wait while it has first answers to give.
            stuck = any(feed.answered < feed.wanted for feed in first)
            in_rounds = any(s.priority is Priority.ROUNDS for s in self._sources)
            return Demand(
                waiting,
                unmade + sum(requests or 0 for requests in self._sources.values()),
                role,
                certain=not self.known.has_answers and not self.has_every_plan(),
                gathering=not in_rounds
                and any(s.about != self.model.name or not stuck for s in self._sources),
            )

    # For the stage that asks

    def read_ahead(self) -> None:
        """For a thread of its own, so that reading a plan holds up no response."""
        readers: dict[Feed, Iterator[PendingRequest]] = {}
        try:
            while feed := self._next_to_read():
                if feed not in readers:
                    readers[feed] = self.control.retrying(partial(self._opened, feed))
                chunk = list(itertools.islice(readers[feed], _CHUNK))
                with self._changed:
                    feed.at_hand.extend(chunk)
                    feed.read += len(chunk)
                    feed.exhausted = len(chunk) < _CHUNK
                    # Another sweep may have answered some since they were counted.
                    feed.wanted = feed.read if feed.exhausted else max(feed.wanted, feed.read)
                if feed.exhausted:
                    del readers[feed]
        except BaseException as error:  # raised again by `take`, in the thread that can act
            self._fault = error

    def take(self, most: int) -> list[PendingRequest]:
        if self._fault:
            raise self._fault
        taken: list[PendingRequest] = []
        with self._changed:
            for feed in sorted(self._feeds.values(), key=lambda f: f.priority) if most > 0 else ():
                count = min(most - len(taken), len(feed.at_hand))
                taken += [feed.at_hand.popleft() for _ in range(count)]
                if feed.priority is Priority.AUTHORING and not feed.exhausted:
                    break  # or other requests would fill the window ahead of it
            if taken:
                self._changed.notify_all()
        return taken

    def all_taken(self) -> bool:
        """Whether no more first answers can come, unless some that were taken are answered."""
        with self._changed:
            authoring = any(f.answered < f.wanted for f in self.feeds(Priority.AUTHORING))
            drained = all(feed.exhausted and not feed.at_hand for feed in self.feeds())
            return drained and (authoring or self.has_every_plan())

    def note_answered(self, request: PendingRequest, failed: bool) -> bool:
        """Whether it was the last of its plan."""
        feed = self._feeds[request.plan.id]
        feed.answered += 1
        self.failed += failed
        return feed.exhausted and feed.answered == feed.wanted

    def note_stored(self, requests: Iterable[PendingRequest]) -> None:
        with self._changed:
            for plan, count in Counter(request.plan.id for request in requests).items():
                self._feeds[plan].stored += count

    def abandon(self) -> None:
        with self._changed:
            self.abandoned = True
            self._changed.notify_all()

    def _next_to_read(self) -> Feed | None:
        with self._changed:
            while not self.abandoned:
                for priority in Priority:
                    feeds = self.feeds(priority)
                    unread = next((feed for feed in feeds if not feed.exhausted), None)
                    if unread and sum(len(feed.at_hand) for feed in feeds) < _READ_AHEAD:
                        return unread
                self._changed.wait()
        return None

    def _opened(self, feed: Feed) -> Iterator[PendingRequest]:
        """A query has run by the time its first row is taken, so its faults show here."""
        parts = [self._to_restate(feed.plan), iter(feed.missing)]
        return itertools.chain(*[itertools.chain(list(itertools.islice(p, 1)), p) for p in parts])

    def _to_restate(self, plan: Plan) -> Iterator[PendingRequest]:
        for request in to_restate(self.run, plan, self.model, self.map):
            stored = request.question
            if self.known.lasts(stored["error"]):
                self.unrestated[stored["serial"]] = stored["error"]
            else:
                yield request
