"""The replicas of one engine, seen from the driver: started, spoken to, replaced and ended."""

import itertools
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import ray
from ray import cloudpickle
from ray.exceptions import RayError
from ray.util.placement_group import PlacementGroup, remove_placement_group

from deskcheck.errors import BadInput, BrokeOff
from deskcheck.registry import FILES
from deskcheck.workers import engines, placement
from deskcheck.workers.engines import Engine, ResolvedModel
from deskcheck.workers.replica import Replica, Report, Started, fetch
from deskcheck.workers.router import Lane, Router

START_TRIES = 3
CLOSE_SECONDS = 20
SHORTEST_DRAIN_SECONDS = 5
PATIENCE_SECONDS = 2  # before a replica without GPUs is reported, and again each REMIND_SECONDS
REMIND_SECONDS = 60
SLOW_START_SECONDS = 600  # between reports of a replica that is still fetching or loading
TAKEN_SECONDS = 10  # GPUs that were free and are not granted by then went to another job

_Actor: Any = ray.remote(Replica)
_fetch: Any = ray.remote(num_cpus=0, max_retries=0)(fetch)

Post = Callable[[Callable[[], None]], None]
"""Has the scheduler's thread make a call."""


def name_of(entries: Sequence[ResolvedModel]) -> str:
    names = [entry.model.name for entry in entries]
    return " and ".join(names if len(names) <= 4 else [names[0], f"{len(names) - 1} more"])


class ReplicaState(IntEnum):
    FETCHING = 0  # its GPUs are planned, and not yet taken
    RESERVING = 1
    LOADING = 2
    READY = 3
    DRAINING = 4
    CLOSING = 5


@dataclass(eq=False)
class Member:
    """One replica."""

    number: int
    nodes: tuple[str, ...] | None
    gpus: Counter[str]
    state: ReplicaState = ReplicaState.FETCHING
    since: float = field(default_factory=time.monotonic)
    lane: Lane = field(default_factory=lambda: Lane(1))
    idle_seconds: float = 0.0
    group: PlacementGroup | None = None
    actor: Any = None
    remind_at: float = 0.0
    deferred: frozenset[int] = frozenset()  # entries whose adapters it did not load at its start

    @property
    def age(self) -> float:
        """How long it has been in this state."""
        return time.monotonic() - self.since

    def become(self, state: ReplicaState) -> None:
        self.state, self.since, self.remind_at = state, time.monotonic(), 0.0


class ReplicaSet:
    """For the scheduler's thread. No method waits for an engine."""

    def __init__(
        self, entries: Sequence[ResolvedModel], post: Post, log: Callable[[str], None]
    ) -> None:
        self.entries, self.model = entries, entries[0].model
        self.engine = engines.engine_of(self.model)
        self.name = name_of(entries)
        adapters = {entry.model.name: entry.lora_revision for entry in entries}
        self.router = Router(adapters, self.engine.adapters_at_once, lambda: post(lambda: None))
        self.members: list[Member] = []
        self.loads = 0
        self.load_seconds: float | None = None  # of the latest load
        self.slots = 0  # of a replica, once one has started
        self.most_replicas: int | None = None  # once no more can be started
        self._post, self._log = post, log
        self._fetches: dict[str, Future[None]] = {}
        self._failed_starts = 0

    @property
    def loads_weights(self) -> bool:
        return bool(self.engine.loads_weights or self.model.gpus)

    def fetch(self, node: str) -> bool:
        """Whether the weights are on that node. If not, they are now on their way."""
        if self.engine.fetch.__func__ is Engine.fetch.__func__:  # type: ignore[attr-defined]
            return True
        if node not in self._fetches:
            task = _fetch.options(label_selector=placement.on_node(node))
            engine = cloudpickle.dumps(self.engine)  # type: ignore[no-untyped-call]
            idle = self._idle_adapters()
            wanted = [entry for at, entry in enumerate(self.entries) if at not in idle]
            self._fetches[node] = task.remote(FILES, engine, wanted or self.entries[:1]).future()
        return self._fetches[node].done()  # if it failed, so will the start, with the cause

    def start(self, nodes: tuple[str, ...] | None) -> None:
        numbers = {member.number for member in self.members}
        number = next(n for n in itertools.count(1) if n not in numbers)
        stage = (self.model.gpus or 0) // self.model.pipeline_parallel
        self.members.append(Member(number, nodes, Counter((nodes or ()) * stage)))

    def stop(self, member: Member) -> None:
        """It finishes what it holds, for as long as a load takes. The rest is asked again."""
        if member.state is ReplicaState.READY:
            member.become(ReplicaState.DRAINING)
        elif member.state < ReplicaState.READY:
            self._end(member)

    def step(self) -> None:
        for member in list(self.members):
            match member.state:
                case ReplicaState.FETCHING:
                    fetched = [self.fetch(node) for node in member.gpus]
                    if all(fetched):
                        self._launch(member)
                    else:
                        self._report_if_slow(member, "fetching its weights")
                case ReplicaState.RESERVING:
                    self._look_for_gpus(member)
                case ReplicaState.LOADING:
                    self._report_if_slow(member, "starting")
                case ReplicaState.DRAINING:
                    most = max(self.load_seconds or 0, SHORTEST_DRAIN_SECONDS)
                    if not member.lane.sent or member.age > most:
                        self.close(member)
                case ReplicaState.CLOSING if member.age > CLOSE_SECONDS:
                    self._end(member)

    def dispatch(self) -> None:
        ready = {
            member.lane: member for member in self.members if member.state is ReplicaState.READY
        }
        for lane, requests in self.router.dispatch(list(ready)).items():
            ready[lane].actor.send.remote(requests)  # a death is heard of through `collect`

    def close(self, member: Member) -> None:
        """An orderly end frees the GPUs' memory before the next model measures it."""
        if member.state < ReplicaState.READY:
            self._end(member)
        elif member.state < ReplicaState.CLOSING:
            member.become(ReplicaState.CLOSING)
            self._call(member, member.actor.close.remote(), lambda *_: self._end(member))

    def end(self) -> None:
        for member in list(self.members):
            self._end(member)

    def fail(self, failure: BrokeOff | BadInput) -> None:
        for client in self.router.clients:
            client.fail(failure)

    def _idle_adapters(self) -> frozenset[int]:
        """The entries, such as old checkpoints, whose adapters may never be needed."""
        return frozenset(
            client.index
            for client in self.router.clients
            if client.adapter and not (client.demand.waiting or client.demand.certain)
        )

    def _changed(self, member: Member) -> dict[int, BrokeOff]:
        """The entries whose files are no longer those that were pinned."""
        changed = {}
        for at, entry in enumerate(self.entries):
            try:
                engines.check_unchanged(entry, adapter=at not in member.deferred)
            except BrokeOff as error:
                changed[at] = error
        return changed

    def _launch(self, member: Member) -> None:
        model, slots = self.model, None
        if model.concurrency:
            each, extra = divmod(model.concurrency, model.replicas or 1)
            slots = each + ((member.number - 1) % (model.replicas or 1) < extra)
        member.become(ReplicaState.RESERVING)
        member.group = placement.reserve(model, member.nodes) if model.gpus else None
        member.actor = _Actor.options(**placement.actor_options(model, member.group)).remote(FILES)
        member.deferred, access = self._idle_adapters(), engines.access_of(model)
        call = member.actor.start.remote(self.engine, self.entries, access, slots, member.deferred)
        self._call(member, call, self._started)
        self._look_for_gpus(member)

    def _look_for_gpus(self, member: Member) -> None:
        if not member.group or (gpus := placement.granted(self.model, member.group)):
            member.gpus = gpus if member.group else member.gpus
            member.become(ReplicaState.LOADING)
            self.loads += self.loads_weights
            if self.loads_weights:
                again = f", as replica {member.number}" * (member.number > 1)
                loaded = [e for at, e in enumerate(self.entries) if at not in member.deferred]
                self._log(
                    f"{name_of(loaded) or self.name}: loading into {self.model.engine}{again}"
                )
        elif member.nodes and member.age > TAKEN_SECONDS:
            self._end(member)
        elif member.age > PATIENCE_SECONDS + member.remind_at:
            member.remind_at += REMIND_SECONDS
            self._log(
                f"{self.name}: waiting for GPUs that are in use or still to be added "
                f"({self.model.gpus} for replica {member.number})"
            )

    def _report_if_slow(self, member: Member, doing: str) -> None:
        """No time limit would suit both a small model and a terabyte of weights."""
        if member.age > SLOW_START_SECONDS + member.remind_at:
            member.remind_at += SLOW_START_SECONDS
            minutes = round(member.age / 60)
            self._log(
                f"{self.name}: replica {member.number} is still {doing} after {minutes} minutes"
            )

    def _started(self, member: Member, started: Started | str | RayError) -> None:
        if member.state is ReplicaState.RESERVING:
            self._look_for_gpus(member)
        changed = self._changed(member)
        if len(changed) == len(self.entries):
            self._could_not_start(member, str(changed[0]), final=True)
        elif isinstance(started, RayError):
            self._could_not_start(member, _last_words(started), final=False)
        elif isinstance(started, str):
            # An error in a model that has never started is in its settings, and would only recur.
            self._could_not_start(member, started, final=not self.slots)
        else:
            for at, error in changed.items():
                client = self.router.clients[at]
                client.fail(BrokeOff(f"model {client.name}: {error}"))
            self._admit(member, started)

    def _admit(self, member: Member, started: Started) -> None:
        self.load_seconds, self.slots, self._failed_starts = member.age, started.slots, 0
        self.router.engine_version = started.version
        member.lane = Lane(started.slots)
        member.become(ReplicaState.READY)
        self._call(member, member.actor.collect.remote(), self._collected)

    def _could_not_start(self, member: Member, cause: str, final: bool) -> None:
        self._end(member)
        self._failed_starts += 1
        if self._failed_starts < START_TRIES and not final:
            return
        if others := sum(other.state < ReplicaState.DRAINING for other in self.members):
            self.most_replicas = others
            self._log(f"{self.name}: replica {member.number} could not start ({cause})")
        else:
            self.fail(BrokeOff(f"model {self.name} could not start: {cause}"))

    def _collected(self, member: Member, report: Report | RayError) -> None:
        if isinstance(report, RayError):
            report = Report(crashed=_last_words(report))
        self.router.hear(member.lane, report.answers)
        for index, cause in report.unusable.items():
            client = self.router.clients[index]
            client.fail(BrokeOff(f"model {client.name}: {cause}"))
            self.router.forget_failed(member.lane)
        if report.crashed is None:
            self._call(member, member.actor.collect.remote(), self._collected)
            return
        if member.state is ReplicaState.READY:
            self._log(f"{self.name}: replacing replica {member.number} ({report.crashed})")
            self.router.recover(member.lane, member.number, report.crashed)
        self._end(member)

    def _call(self, member: Member, call: Any, then: Callable[[Member, Any], None]) -> None:
        def take(future: Future[Any]) -> None:
            if member in self.members:
                try:
                    result = future.result()
                except RayError as error:
                    result = error
                then(member, result)

        call.future().add_done_callback(lambda future: self._post(lambda: take(future)))

    def _end(self, member: Member) -> None:
        if member in self.members:
            self.members.remove(member)
            self.router.take_back(member.lane)
            if member.actor is not None:
                ray.kill(member.actor)
            if member.group is not None:
                remove_placement_group(member.group)


def _last_words(error: RayError) -> str:
    """Ray's message runs to many lines of ids; the cause is in the last."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[-1][:300]
