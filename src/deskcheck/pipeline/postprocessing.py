"""Grades and diagnoses a model's answers while it is still being asked, and follows them up."""

import itertools
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from deskcheck.diagnosis.records import Mistake
from deskcheck.pipeline.diagnosing import (
    DiagnoserFault,
    diagnose_read,
    diagnose_rows,
    plan_about,
    reader_shortfall,
    undiagnosed,
)
from deskcheck.pipeline.grading import GraderFault
from deskcheck.pipeline.plans import Plan, write_plan
from deskcheck.pipeline.queues import ModelQueue, Priority, Producer
from deskcheck.records import Question
from deskcheck.sandbox.protocol import Map
from deskcheck.store.files import Store

_SHORTEST_PAUSE_SECONDS = 1.0
_PAUSE_FOR_A_QUERY = 10  # times as long as the search for new mistakes took
_MOST_HELD = 2000  # mistakes, before their follow-ups join a queue that is not short of work


@dataclass(frozen=True)
class FollowUp:
    """A later stage, which asks a model about each of `about`'s mistakes."""

    stage: str
    about: str
    queue: ModelQueue
    questions: Callable[[Mistake], Iterable[Question]]
    options: tuple[object, ...] = ()
    after: "FollowUp | None" = None  # the reading that its diagnoses wait for

    @property
    def source(self) -> Producer:
        waits = self.after is not None and self.after.queue is not self.queue
        return Producer(f"{self.stage} {self.about}", Priority.FOLLOW_UPS, self.about, waits)


class Postprocessor:
    """One model's. `grade`, `diagnose` and `follow_up` run side by side, and may be retried."""

    def __init__(self, queue: ModelQueue, follow_ups: Sequence[FollowUp], scratch: Store) -> None:
        self.queue, self.follow_ups = queue, follow_ups
        self.diagnosed = 0
        self.all_graded, self.all_diagnosed = threading.Event(), threading.Event()
        self.all_read = threading.Event()
        self._run, self._control, self._scratch = queue.run, queue.control, scratch
        self._current: list[Plan] = []  # whose stored answers have today's grades
        self._held: list[Mistake] = []
        self._drafts, self._drafted_at = 0, 0.0
        self._made = {one: 0 for one in follow_ups if not one.after}  # drafted as mistakes come
        for follow_up in follow_ups:
            follow_up.queue.expect(follow_up.source)

    def grade(self) -> None:
        """What was not graded as it came: old answers, shared prompts and any backlog."""
        queue, closed = self.queue, 0
        faults: dict[Plan, str] = {}  # one study's grader must not leave the others ungraded

        def grade(plan: Plan) -> None:
            try:
                queue.grade(plan, queue.model.samples)
            except GraderFault as fault:
                faults[plan] = str(fault)

        while True:
            last = queue.has_every_plan()
            feeds = queue.feeds(Priority.FIRST_ANSWERS)
            while closed < len(feeds) and queue.is_through(feeds[closed]):
                grade(feeds[closed].plan)
                closed += 1
            for index in range(len(self._current), len(feeds)):
                if index >= closed and feeds[index].missing.answered:
                    grade(feeds[index].plan)
                self._current.append(feeds[index].plan)
            if last and closed == len(feeds):
                break
            self._control.pause()
        if faults:
            raise GraderFault("\n  ".join(faults.values()))

    def diagnose(self, map: Map) -> None:
        while not self.all_graded.is_set():
            seen, seconds = self._stored(), 0.0
            if seen:
                with suppress(DiagnoserFault):  # the last round meets it again
                    seconds = self._diagnose_new(map)
            paused = time.monotonic()
            while not self.all_graded.is_set():
                waited, new = time.monotonic() - paused, self._stored() - seen
                # At this pace, the queue would run dry during another such pause.
                urgent = bool(self.follow_ups) and self.queue.demand().waiting <= new
                self._queue_held(now=urgent)
                rested = urgent or waited >= seconds * _PAUSE_FOR_A_QUERY
                if new and rested and waited >= _SHORTEST_PAUSE_SECONDS:
                    break
                self._control.pause()
        self._diagnose_new(map)

    def follow_up(self, follow_up: FollowUp) -> None:
        """The whole plan, which the views show. Most of it has been asked already."""
        queue, store = follow_up.queue, self._run.store
        self._control.wait_until((self.all_read if follow_up.after else self.all_diagnosed).is_set)
        plan = plan_about(
            store,
            self._run.id,
            follow_up.about,
            follow_up.stage,
            follow_up.questions,
            *follow_up.options,
        )
        self._run.list_plan(plan)
        feed = queue.add(plan, Priority.FOLLOW_UPS)
        queue.release(follow_up.source)
        queue.wait_for(feed)
        queue.grade(plan)

    def read(self, reading: FollowUp, map: Map) -> None:
        self.follow_up(reading)
        diagnose_read(self._run, reading.about, map)
        if warning := reader_shortfall(self._run, reading.about):
            self._control.log(f"{reading.about}: {warning}")

    def _stored(self) -> int:
        """Grows whenever there may be new mistakes."""
        feeds = self.queue.feeds(Priority.FIRST_ANSWERS)[: len(self._current)]
        return sum(feed.stored + feed.missing.answered for feed in feeds)

    def _diagnose_new(self, map: Map) -> float:
        """Says how long the search for them took."""
        began = time.monotonic()
        stored = sum(feed.stored for feed in self.queue.feeds(Priority.FIRST_ANSWERS))
        rows = undiagnosed(self._run, self.queue.model.name, list(self._current))
        first = list(itertools.islice(rows, 1))
        seconds = time.monotonic() - began
        for mistakes in diagnose_rows(self._run, itertools.chain(first, rows), map):
            self._control.check()
            self.diagnosed += len(mistakes)
            self._held += mistakes if self.follow_ups else []
            self._queue_held()
        self._queue_held(now=self.all_graded.is_set())
        for follow_up, made in self._made.items():
            whole = self.diagnosed * made / max(1, self.diagnosed - len(self._held))
            whole *= max(1.0, self.queue.estimate_first_answers() / max(1, stored))
            follow_up.queue.expect(follow_up.source, whole - made)
        return seconds

    def _queue_held(self, now: bool = False) -> None:
        """Each draft is compared with all the earlier ones, so they are made ever more rarely."""
        if not self._held or not (
            now
            or len(self._held) >= _MOST_HELD
            or time.monotonic() - self._drafted_at >= self._drafts * _SHORTEST_PAUSE_SECONDS / 2
        ):
            return
        for follow_up in self._made:
            draft = Plan(uuid.uuid4().hex, "", follow_up.stage, follow_up.about, self._scratch)
            questions = (made for one in self._held for made in follow_up.questions(one))
            write_plan(self._scratch, draft, questions)
            self._made[follow_up] += follow_up.queue.add(draft, Priority.FOLLOW_UPS).wanted
        self._held, self._drafts, self._drafted_at = [], self._drafts + 1, time.monotonic()
