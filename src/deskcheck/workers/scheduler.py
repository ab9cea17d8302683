"""Keeps the models' queues served: it measures the work left, and does what the policy says."""

import math
import queue
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, replace
from typing import Self

from deskcheck.errors import BadInput, BrokeOff
from deskcheck.pipeline.demand import Demand, Role
from deskcheck.workers import engines, placement, policy, ray_private
from deskcheck.workers.engines import ResolvedModel
from deskcheck.workers.metering import GpuTime, Meter
from deskcheck.workers.policy import Holding, Need, Start
from deskcheck.workers.replica_set import CLOSE_SECONDS, ReplicaSet, ReplicaState, name_of
from deskcheck.workers.router import Client

IDLE_SECONDS = 180.0  # about what a large model takes to load again
_TICK_SECONDS = 0.1
_SURVEY_SECONDS = 1.0  # Ray's count of free GPUs lags by less than this
_LOADS_OF_WORK = 4  # that a model which was given back gathers before it loads again
_LONGEST_GATHERING_SECONDS = 3600.0
_HERE = "here"  # stands for a node, among models that take no GPU


def sharing(models: Iterable[ResolvedModel]) -> list[list[ResolvedModel]]:
    """The entries that each engine serves."""
    groups: dict[object, list[ResolvedModel]] = {}
    for resolved in models:
        model = resolved.model
        key = engines.engine_of(model).load_key(resolved) or resolved.id
        where = model.gpus, model.pipeline_parallel, model.replicas, model.concurrency
        server = model.base_url, model.api_key_env, model.timeout_seconds, str(model.headers)
        limits = model.requests_per_minute, model.tokens_per_minute
        groups.setdefault((model.engine, key, where, server, limits), []).append(resolved)
    return list(groups.values())


def need_of(entries: Sequence[ResolvedModel], role: Role) -> Need:
    """Before anything is measured. A `concurrency` is for all replicas, so more would not help."""
    model = entries[0].model
    fixed = model.replicas or model.concurrency or not model.gpus
    return Need(
        name_of(entries),
        model.gpus or 0,
        model.pipeline_parallel,
        model.replicas or 1,
        (model.replicas or 1) if fixed else 1_000_000,
        role,
    )


@dataclass(eq=False)
class _Served:
    replicas: ReplicaSet
    meter: Meter
    demands: Sequence[Callable[[], Demand]]
    checked: bool = False  # that it can fit the cluster at all
    given_back_at: float | None = None  # when it was unloaded for want of work
    told_to_wait: bool = False


class Scheduler:
    """A thread that owns every replica. Ray must be running for as long as it is open."""

    def __init__(
        self,
        models: Iterable[ResolvedModel],
        demands: Mapping[str, Callable[[], Demand]],
        log: Callable[[str], None],
    ) -> None:
        self.clients: dict[str, Client] = {}
        self.gpu_time: dict[str, GpuTime] = {}
        self.replicas: dict[str, int] = {}  # that each model has, loaded or loading
        self.seconds_left: float | None = None
        self.first_ready_at: float | None = None
        self._log = log
        self._calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._served: dict[str, _Served] = {}
        for entries in sharing(models):
            replicas = ReplicaSet(entries, self._calls.put, log)
            names = [entry.model.name for entry in entries]
            served = _Served(replicas, Meter(replicas), [demands[name] for name in names])
            self._served[replicas.name] = served
            self.clients |= zip(names, replicas.router.clients, strict=True)
            self.gpu_time |= zip(names, served.meter.times, strict=True)
        self._nodes: Counter[str] = Counter()
        self._others: Counter[str] = Counter()  # GPUs that other jobs hold
        self._possible = 0
        self._surveyed = self._changed = -math.inf
        self._taken: Counter[str] = Counter()
        self._closed_at: float | None = None
        self._thread = threading.Thread(target=copy_context().run, args=(self._run,), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed_at = time.monotonic()
        self._thread.join(CLOSE_SECONDS + 5)

    def _run(self) -> None:
        sets = [served.replicas for served in self._served.values()]
        ticked = time.monotonic()
        cause = "the run has ended"
        try:
            while self._closed_at is None or any(replicas.members for replicas in sets):
                with suppress(queue.Empty):
                    self._calls.get(timeout=_TICK_SECONDS / 2)()
                    for _ in range(self._calls.qsize()):
                        self._calls.get_nowait()()
                for replicas in sets:
                    replicas.dispatch()
                if (seconds := time.monotonic() - ticked) >= _TICK_SECONDS:
                    ticked += seconds
                    self._tick(seconds)
        except Exception:  # as when Ray's head is lost; no model may be left waiting for ever
            cause = f"the scheduler failed: {traceback.format_exc()}"
        self.replicas.clear()
        for replicas in sets:
            replicas.fail(BrokeOff(f"model {replicas.name}: stopped, as {cause}"))
            with suppress(Exception):
                replicas.end()

    def _tick(self, seconds: float) -> None:
        needs = []
        for served in self._served.values():
            served.meter.advance(seconds)
            needs.append(self._need(served))
            if served.replicas.slots and self.first_ready_at is None:
                self.first_ready_at = time.monotonic()
            for entry in served.replicas.entries:
                self.replicas[entry.model.name] = len(served.replicas.members)
        on_gpus = [need for need in needs if need.gpus]
        rest = [need for need in needs if not need.gpus]
        on_cpus = [need for need in rest if self._served[need.name].replicas.loads_weights]
        if on_gpus:
            self._survey()
            held = sum((one.gpus for need in on_gpus for one in need.held), self._others)
            queued = sum(need.gpus for need in on_gpus for one in need.held if not one.gpus)
            addable = self._possible - self._nodes.total() - queued
            self._act(on_gpus, policy.decide(on_gpus, self._nodes - held, addable))
            self._fetch_ahead(on_gpus)
        # A model on the CPU uses every core, so those take turns. A served one waits for none.
        for together in [on_cpus, *([need] for need in rest if need not in on_cpus)]:
            self._act(together, _taking_turns(together))
        for served in self._served.values():
            served.replicas.step()
        self.seconds_left = time_left(needs, on_cpus, (self._nodes - self._others).total())

    def _need(self, served: _Served) -> Need:
        replicas, meter = served.replicas, served.meter
        clients = replicas.router.clients
        for client, demand in zip(clients, served.demands, strict=True):
            client.demand = demand()
        demands = [one.demand for one in clients if not one.ended and self._closed_at is None]
        waiting = sum(one.waiting for one in demands)
        # The engine must stay for its last role, unless it is needed as an author now.
        roles = {one.role for one in demands} - {Role.LAST} or {Role.LAST}
        need = need_of(replicas.entries, Role.AUTHOR if Role.AUTHOR in roles else max(roles))
        pace, load = self._pace(served), self._load_seconds(served)

        if served.given_back_at is not None:
            urgent = any(d.waiting and (d.role is Role.AUTHOR or not d.gathering) for d in demands)
            overdue = time.monotonic() - served.given_back_at > _LONGEST_GATHERING_SECONDS
            enough = waiting * (pace or 0) > _LOADS_OF_WORK * load
            due = urgent or enough or (overdue and waiting > 0)
        else:
            due = bool(waiting) or (not replicas.loads and any(one.certain for one in demands))
        if due and not served.checked:
            served.checked = True
            try:
                placement.capacity().check(replicas.model)
            except BadInput as error:
                replicas.fail(error)
                return self._need(served)
        starved = replicas.loads_weights and meter.starved_seconds > max(IDLE_SECONDS, load)
        if starved and not waiting:
            served.given_back_at, due, meter.starved_seconds = time.monotonic(), False, 0.0
            self._log(f"{replicas.name}: idle, so it is unloaded until there is more to ask")
        if not demands or (starved and not waiting):
            for member in list(replicas.members):
                replicas.close(member)

        most = replicas.most_replicas or need.most_replicas
        return replace(
            need,
            replicas=min(need.replicas, most),
            most_replicas=min(most, math.ceil(waiting / (replicas.slots or self._usual_slots()))),
            due=due,
            work_seconds=pace and pace * (waiting + sum(one.expected for one in demands)),
            answer_seconds=(pace or 0) * replicas.slots,
            load_seconds=load,
            held=[
                Holding(
                    member.number,
                    member.gpus,
                    max(load - member.age, load / 10, 1e-3)
                    if member.state < ReplicaState.READY
                    else 0,
                    member.idle_seconds,
                    member.state > ReplicaState.READY,
                )
                for member in replicas.members
            ],
        )

    def _pace(self, served: _Served) -> float | None:
        """Until it is measured, a model on twice the GPUs is taken to be at least twice as slow."""
        own, gpus = served.meter.pace, served.replicas.model.gpus
        if served.meter.settled or not gpus:
            return own
        others = [
            (other.meter.pace or 0) * gpus / theirs
            for other in self._served.values()
            if other.meter.settled and (theirs := other.replicas.model.gpus)
        ]
        return max(own or 0, min(others, default=0)) or None

    def _load_seconds(self, served: _Served) -> float:
        known = (other.replicas.load_seconds or 0 for other in self._served.values())
        return served.replicas.load_seconds or max(known)

    def _usual_slots(self) -> int:
        return max(served.replicas.slots for served in self._served.values()) or 1

    def _survey(self) -> None:
        """Other jobs' GPUs are counted only while ours are steady, as Ray's figures lag."""
        now = time.monotonic()
        members = [one for served in self._served.values() for one in served.replicas.members]
        taken = sum(
            (one.gpus for one in members if one.state >= ReplicaState.LOADING), Counter[str]()
        )
        if taken != self._taken:
            self._taken, self._changed = taken, now
        lost = any(node not in self._nodes for one in members for node in one.gpus)
        if now - self._surveyed < _SURVEY_SECONDS and not lost:
            return
        self._surveyed = now
        self._nodes, self._possible = placement.gpus_by_node(), placement.capacity().gpus
        if now - self._changed >= _SURVEY_SECONDS:
            free = ray_private.available_gpus_by_node()
            self._others = self._nodes - taken - Counter({n: int(f) for n, f in free.items()})
        for served in self._served.values():
            for member in list(served.replicas.members):
                if member.state < ReplicaState.READY and member.gpus.keys() - self._nodes.keys():
                    served.replicas.stop(member)  # or it would wait for that node for ever

    def _act(self, needs: Sequence[Need], actions: Iterable[Start | policy.Stop]) -> None:
        for action in actions:
            served = self._served[action.name]
            replicas = served.replicas
            if isinstance(action, Start):
                served.given_back_at, served.told_to_wait = None, False
                replicas.start(action.nodes if replicas.model.gpus else None)
            else:
                replicas.stop(next(m for m in replicas.members if m.number == action.number))
        holders = [need.name for need in needs if self._served[need.name].replicas.members]
        for need in needs:
            served = self._served[need.name]
            if need.due and holders and not served.replicas.members and not served.told_to_wait:
                served.told_to_wait = True
                self._log(f"{need.name}: waiting for its turn, after {', '.join(holders)}")

    def _fetch_ahead(self, needs: Sequence[Need]) -> None:
        """The next models' weights go to the node that should be free first."""
        running = [need for need in needs if need.staying and not need.staying[0].ready_in]
        if not running:
            return
        first = min(running, key=lambda need: (need.work_seconds or 0) / len(need.staying))
        node = next(iter(first.staying[0].gpus))
        room = self._nodes[node]
        for need in policy.planned_order(needs):
            if need.due and not need.held and need.gpus <= room:
                room -= need.gpus
                if not self._served[need.name].replicas.fetch(node):
                    return  # one at a time, so that the next is ready soonest


def time_left(needs: Sequence[Need], on_cpus: Sequence[Need], gpus: int) -> float | None:
    """`on_cpus` are those of `needs` that take turns. `gpus` are all that the run could have."""
    if any(need.due and need.work_seconds is None for need in needs):
        return None
    if all(need.work_seconds is None for need in needs):  # as while a resumed run makes its plans
        return None

    def replicas(need: Need) -> int:
        grown = min(need.most_replicas, gpus // need.gpus) if need.gpus else 0
        return max(len(need.held), need.replicas, grown)

    def alone(need: Need) -> float:
        return (need.work_seconds or 0) / replicas(need)

    # Between models no GPU is held, and beside a small model's last answers only a few are.
    working = [need for need in needs if need.gpus and need.work_seconds]
    held = sum(need.gpus * len(need.held) for need in working)
    in_use = max([1, held, *(need.gpus * replicas(need) for need in working)])
    together = sum(need.gpus * (need.work_seconds or 0) for need in working) / in_use
    return max(together, sum(map(alone, on_cpus)), *map(alone, needs))


def _taking_turns(needs: Sequence[Need]) -> list[Start | policy.Stop]:
    """For models that take no GPU: the same policy, on one node that each of them fills."""
    whole = math.lcm(*(need.replicas for need in needs))
    shares = [
        replace(
            need,
            gpus=(share := whole // need.replicas),
            held=[replace(one, gpus=Counter({_HERE: share})) for one in need.held],
        )
        for need in needs
    ]
    return policy.decide(shares, {_HERE: whole - sum(n.gpus * len(n.held) for n in shares)})
