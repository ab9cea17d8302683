"""A sweep's asking and grading with its real engines, in this process: no Ray and no Prefect."""

import asyncio
import queue as queues
import threading
from contextlib import closing

import deskcheck
from deskcheck.errors import BrokeOff
from deskcheck.pipeline.asking import ask
from deskcheck.pipeline.batches import Batches
from deskcheck.pipeline.budget import Budget
from deskcheck.pipeline.control import Control
from deskcheck.pipeline.grading import grade_stored
from deskcheck.pipeline.plans import write_plan
from deskcheck.pipeline.prices import prices_of
from deskcheck.pipeline.queues import ModelQueue, Priority
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.pipeline.work import parts_of
from deskcheck.sandbox.protocol import serial
from deskcheck.settings import parse
from deskcheck.store.files import Store
from deskcheck.studies.study import Context
from deskcheck.sweep import Sweep
from deskcheck.workers import engines
from deskcheck.workers.engines.engine import Misconfigured, failure, new_engine
from deskcheck.workers.engines.hosted.batching import BatchClient
from tests.command import doubling_programs
from tests.support import ENVIRONMENT, rows


def started(model):
    """The engine of a checked entry, ready for `start`."""
    engines.check(model)
    entries = [engines.resolve(model, 0)]
    return new_engine(engines.engine_of(model), entries, engines.access_of(model))


class Attempts:
    """Attempts at sweeps of one model, on `count` doubling programs, into one store."""

    def __init__(self, folder, execute, count):
        self.folder, self._map = folder, serial(execute)
        self._data = doubling_programs(folder, count)
        self.log = []

    def __call__(self, model, **keys):
        """Why it stopped, if it did. `interrupt` stops it as Ctrl-C does."""
        given = {"datasets": [self._data], "studies": ["output"], "models": [model], **keys}
        sweep, store = parse(Sweep, given, "sweep", self.folder), Store(self.folder / "results")
        resolved, [part] = engines.resolve(entry := sweep.models[0], 0), parts_of(sweep)
        facts = {"engine": entry.engine, "prices": prices_of(entry), "reading": entry.reading}
        asked = RunModel(entry.name, resolved.identity, entry.samples, **facts)
        run = Run(store, "test", [part.recipe], [asked], {}, ENVIRONMENT)
        run.start()
        self.run, plan = run.id, part.recipe.plan(ENVIRONMENT, store)
        if not plan.exists(store):
            write_plan(store, plan, part.make(Context(0, self._map)))
        run.list_plan(plan)
        with closing(Budget.of(run, sweep.token_budget, sweep.cost_budget)) as budget:
            queue = ModelQueue(run, asked, self._map, Control(budget, self.log.append))
            self.interrupt = queue.control.stop.set
            try:
                _ask(queue, plan, resolved)
            except BrokeOff as error:
                return str(error)
            finally:
                grade_stored(store, plan, asked.id, asked.samples, self._map, queue.terms)
        return None

    def sql(self, query):
        with deskcheck.connect(self.folder / "results") as views:
            return rows(views, query)


def _ask(queue, plan, resolved):
    batches = Batches(queue, resolved.model.concurrency)
    if batches.left_open:
        with closing(BatchClient(resolved)) as api:
            batches.collect(api)
    queue.add(plan, Priority.FIRST_ANSWERS)
    if resolved.model.batch:
        with closing(BatchClient(resolved)) as api:
            batches.ask(api)
    else:
        with closing(_EngineAsker(resolved.model)) as asker:
            ask(queue, asker)


class _EngineAsker:
    engine_version, loaded = "in process", True

    def __init__(self, model):
        self._engine, self._loop = started(model), asyncio.new_event_loop()
        self._answers, self._failure = queues.SimpleQueue(), None
        self.room = model.concurrency or 32
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._call(self._engine.start()).result()

    def close(self):
        async def end():
            for task in asyncio.all_tasks() - {asyncio.current_task()}:
                task.cancel()
            await self._engine.close()

        self._call(end()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    def submit(self, key, messages, seed, affinity, tools):
        async def answer():
            try:
                reply = await self._engine.complete_with_tools(messages, seed, tools)
            except Exception as error:
                reply = failure(error)
                self._failure = error if isinstance(error, Misconfigured) else self._failure
            self._answers.put((key, reply))

        self.room -= 1
        self._call(answer())

    def poll(self, timeout):
        try:
            answers = [self._answers.get(timeout=timeout)]
        except queues.Empty:
            if self._failure:
                raise BrokeOff(self._failure) from None
            return []
        self.room = 0 if self._failure else self.room + 1
        return answers

    def _call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop)
