"""A sweep's stages, wired to the models' queues. They all start at once, and none is a barrier."""

import itertools
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, as_completed, wait
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TypeVar

from deskcheck.diagnosis import judge, reader, repair
from deskcheck.errors import BrokeOff
from deskcheck.flows.progress import Progress
from deskcheck.flows.tasks import Tasks
from deskcheck.identity import digest
from deskcheck.pipeline.asking import ask
from deskcheck.pipeline.batches import Batches
from deskcheck.pipeline.consulting import Consultant
from deskcheck.pipeline.control import Control
from deskcheck.pipeline.hunting import HUNT, TRANSFER, Hunts
from deskcheck.pipeline.measuring import measure_plan
from deskcheck.pipeline.plans import Plan, write_plan
from deskcheck.pipeline.postprocessing import FollowUp, Postprocessor
from deskcheck.pipeline.queues import Known, ModelQueue, Priority, Producer
from deskcheck.pipeline.runs import Run
from deskcheck.pipeline.traces import trace_plan
from deskcheck.pipeline.work import Part
from deskcheck.sandbox.protocol import Execute, Map
from deskcheck.store.files import Store
from deskcheck.studies.study import Context
from deskcheck.sweep import Diagnose, Sweep
from deskcheck.workers import engines
from deskcheck.workers.engines.engine import still_too_long
from deskcheck.workers.engines.hosted.batching import BatchClient
from deskcheck.workers.runtime import Runtime
from deskcheck.workers.scheduler import Scheduler

T = TypeVar("T")
R = TypeVar("R")

# Who gets a sandbox first. The plans come after further turns and grading, in the sweep's order.
_ASKING, _PLANS = 0, 1
_HUNTING, _DIAGNOSING, _MEASURING = 1_000_000, 1_000_001, 1_000_002
_VERBS = {":read": "read", ":repair": "repair", ":judge": "label"}


class Stages:
    def __init__(self, sweep: Sweep, run: Run, runtime: Runtime, control: Control) -> None:
        self._sweep, self._run, self._runtime, self._control = sweep, run, runtime, control
        self._tasks = Tasks(control)
        self._plans: dict[Future[Plan | None], Part] = {Future(): part for part in runtime.parts}
        self._queues = {
            name: ModelQueue(run, model, self._map(_ASKING), control, self._known(name))
            for name, model in runtime.run_models.items()
        }
        # Set once the batches that an earlier attempt left open are in the store.
        self._collected = {name: threading.Event() for name in self._queues}

    def run(self, bars: bool) -> list[str]:
        """Gives the faults that it met."""
        queues = self._queues
        with tempfile.TemporaryDirectory(prefix="deskcheck-") as folder:
            scratch = Store(folder)
            processors = {
                name: Postprocessor(queues[name], self._follow_ups(name), scratch)
                for name in queues
            }
            consultants = [Consultant(queues, part.helpers) for part in self._plans.values()]
            hunts = {
                future: Hunts(part, queues, scratch)
                for future, part in self._plans.items()
                if part.most_hunted
            }
            for queue in queues.values():
                for part in self._plans.values():
                    queue.expect(_source(part))
            demands = {name: queue.demand for name, queue in queues.items()}
            replicated = [one for one in self._runtime.models.values() if not one.model.batch]
            scheduler = Scheduler(replicated, demands, self._control.log)
            with Progress(self._run, processors, scheduler, self._plans, bars), scheduler:
                self._start_plans(consultants)
                self._start_models(processors, scheduler)
                self._start_hunts(hunts)
                self._tasks.start("measure", self._measure)
                self._tasks.join()
        return self._tasks.faults + [fault for name in queues for fault in self._hopeless(name)]

    def _start_plans(self, consultants: list[Consultant]) -> None:
        """One plain plan goes before those that need authors, so that every model has work."""
        parts = list(self._plans.values())
        plain = [part for part in parts if not part.helpers]
        order = plain[:1] + [part for part in parts if part.helpers] + plain[1:]
        for (future, part), consultant in zip(self._plans.items(), consultants, strict=True):
            priority = _PLANS + [id(one) for one in order].index(id(part))

            def end(
                future: Future[Plan | None] = future, consultant: Consultant = consultant
            ) -> None:
                consultant.close()
                if not future.done():
                    future.set_result(None)

            prepare = partial(self._prepare, future, consultant, self._map(priority))
            self._tasks.start(f"prepare {part.label}", prepare, end)

    def _start_models(self, processors: dict[str, Postprocessor], scheduler: Scheduler) -> None:
        start = self._tasks.start
        # Two names for one model would otherwise both ask what neither has stored yet.
        ends: dict[str, list[threading.Event]] = {}
        batches = self._batches()
        for name, processor in processors.items():
            queue, collected = processor.queue, self._collected[name]
            before, repaired = ends.get(queue.model.id, []), threading.Event()
            ends[queue.model.id] = [processor.all_graded, repaired]
            asking = partial(self._ask, name, scheduler, batches.get(name), collected)
            start(f"ask {name}", asking, queue.abandon, retried=False)
            feed = partial(self._feed, queue, [collected, *before])
            start(f"queue {name}", feed, partial(self._fed, queue))
            start(f"grade {name}", processor.grade, processor.all_graded.set)
            if self._sweep.diagnose or self._sweep.repair:
                diagnose = partial(processor.diagnose, self._map(_DIAGNOSING))
                start(f"diagnose {name}", diagnose, processor.all_diagnosed.set)
            ended = {":repair": repaired, ":read": processor.all_read}
            for follow_up in processor.follow_ups:
                work = partial(processor.follow_up, follow_up)
                if follow_up.stage == ":read":
                    work = partial(processor.read, follow_up, self._map(_DIAGNOSING))
                end = partial(_end, follow_up, ended.get(follow_up.stage))
                start(f"{_VERBS[follow_up.stage]} {name}", work, end)
            if not self._sweep.repair:
                repaired.set()

    def _start_hunts(self, hunts: dict[Future[Plan | None], Hunts]) -> None:
        for (future, each), name in itertools.product(hunts.items(), self._queues):
            where = f"{name} on {self._plans[future].recipe.dataset}"
            hunt = partial(each.hunt, name, future, self._collected[name], self._map(_HUNTING))
            self._tasks.start(f"hunt {where}", hunt, partial(each.end, HUNT, name))
            transfer = partial(each.transfer, name)
            self._tasks.start(f"transfer {where}", transfer, partial(each.end, TRANSFER, name))

    def _batches(self) -> dict[str, Batches]:
        """Before any model is asked, so that the budget knows of every open batch."""
        found: dict[str, Batches] = {}
        for name, queue in self._queues.items():
            model = self._runtime.models[name].model
            if "batch" in engines.engine_of(model).keys:
                twin = any(self._queues[other].model.id == queue.model.id for other in found)
                found[name] = Batches(queue, model.concurrency, collects=not twin)
        return found

    def _ask(
        self, name: str, scheduler: Scheduler, batches: Batches | None, collected: threading.Event
    ) -> None:
        """Open batches are collected even if `batch` has been turned off since."""
        resolved = self._runtime.models[name]
        try:
            if batches and batches.left_open:
                with closing(BatchClient(resolved)) as api:
                    batches.collect(api)
        finally:
            collected.set()
        if batches and resolved.model.batch:
            with closing(BatchClient(resolved)) as api:
                batches.ask(api)
        else:
            ask(self._queues[name], scheduler.clients[name])

    def _prepare(self, future: Future[Plan | None], consultant: Consultant, map: Map) -> None:
        store, log, part = self._run.store, self._control.log, self._plans[future]
        plan = part.recipe.plan(self._runtime.environment, store)
        if not plan.exists(store):
            log(f"{part.label}: making the questions")
            made = part.make(Context(part.recipe.seed, map, consultant))
            if part.helpers:
                made = iter(list(made))
            # A plan made while requests failed gets a name of its own, so the next run tries again.
            if consultant.failures:
                plan = replace(plan, id=digest(plan.id, self._run.attempt))
            write_plan(store, plan, made)
        self._run.list_plan(plan)
        excluded = plan.size(store, "exclusions")
        size = f"up to {part.most_hunted:,}" if part.most_hunted else f"{plan.size(store):,}"
        log(f"{part.label}: {size} questions, {excluded:,} excluded")
        future.set_result(plan)
        if fault := plan.fault(store):
            raise BrokeOff(fault)

    def _feed(self, queue: ModelQueue, after: Iterable[threading.Event]) -> None:
        self._control.wait_until(lambda: all(event.is_set() for event in after))
        ready = [future for future in self._plans if future.done()]
        for future in ready:
            self._add(queue, future)
        for future in as_completed(self._plans.keys() - ready):
            self._add(queue, future)
        feeds = queue.feeds(Priority.FIRST_ANSWERS)
        if any(feed.missing.answered for feed in feeds) and not any(f.wanted for f in feeds):
            self._control.log(f"{queue.model.name}: the store has all its first answers")

    def _add(self, queue: ModelQueue, future: Future[Plan | None]) -> None:
        if plan := future.result():
            queue.add(plan, Priority.FIRST_ANSWERS)
        queue.release(_source(self._plans[future]))

    def _fed(self, queue: ModelQueue) -> None:
        wait(self._plans)  # they may still ask it to write
        for part in self._plans.values():
            queue.release(_source(part))

    def _measure(self) -> None:
        wait(self._plans)
        store, map = self._run.store, self._map(_MEASURING)
        for future, part in self._plans.items():
            if plan := future.result():
                measure_plan(store, plan, map)
                if self._sweep.traces:
                    trace_plan(store, plan, map, part.recipe.limits)

    def _follow_ups(self, name: str) -> list[FollowUp]:
        queues, diagnose = self._queues, self._sweep.diagnose or Diagnose()
        found: list[FollowUp] = []
        reading = None
        if asked := diagnose.reader:
            questions = partial(reader.questions, asked)
            found.append(reading := FollowUp(":read", name, queues[asked], questions, (asked,)))
        if self._sweep.repair:
            found.append(FollowUp(":repair", name, queues[name], repair.attempts, (), reading))
        if asked := diagnose.judge:
            questions = partial(judge.questions, asked)
            found.append(FollowUp(":judge", name, queues[asked], questions, (asked,), reading))
        return found

    def _known(self, name: str) -> Known:
        run_models, model = self._runtime.run_models, self._runtime.models[name].model
        asked, errors = self._run.history(run_models[name].id)
        twin = next(one for one in run_models if run_models[one].id == run_models[name].id) != name
        # A server's context can change with no word in the sweep, and asking it loads nothing.
        loads = engines.engine_of(model).loads_weights or model.gpus

        def lasts(error: str | None) -> bool:
            return bool(loads) and still_too_long(error, model)

        return Known(asked or twin, list(filter(lasts, errors)), lasts)

    def _hopeless(self, name: str) -> Iterator[str]:
        queue = self._queues[name]
        if count := sum(feed.missing.hopeless for feed in queue.feeds()):
            yield (
                f"model {name}: {count:,} requests count in no accuracy, and were not asked again "
                f"because they would fail as before: {queue.known.lasting_errors[0]}"
            )
        if errors := list(queue.unrestated.values()):
            yield (
                f"model {name}: {len(errors):,} answers stay unparsed, and were not restated "
                f"because that would fail as before: {errors[0]}"
            )

    def _map(self, priority: int) -> Map:
        def map(work: Callable[[T, Execute], R], items: Iterable[T], /) -> Iterator[R]:
            for result in self._runtime.pool.map(work, items, priority):
                self._control.check()
                yield result

        return map


def _end(follow_up: FollowUp, done: threading.Event | None) -> None:
    follow_up.queue.release(follow_up.source)
    if done:
        done.set()


def _source(part: Part) -> Producer:
    return Producer(part.label, Priority.FIRST_ANSWERS)
