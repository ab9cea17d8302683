"""Which model holds which GPUs: a plain function of the work left and the cluster.

Models start in `planned_order`, and a smaller one may pass one that does not fit. None starts
before a model of an earlier role, because it could not finish without that one and would have to
load twice. GPUs that no waiting model can use go to the model that would otherwise end last.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from deskcheck.pipeline.demand import Role

Gpus = Counter[str]  # how many on each node


@dataclass(frozen=True)
class Holding:
    """A replica."""

    number: int
    gpus: Gpus  # none while it waits in Ray's queue
    ready_in: float = 0.0  # seconds
    idle_seconds: float = 0.0
    leaving: bool = False


@dataclass(frozen=True)
class Need:
    """A model's claim on the GPUs. Seconds are those of one replica."""

    name: str
    gpus: int  # for each replica
    stages: int = 1  # a stage's GPUs are on one node
    replicas: int = 1  # that it must have
    most_replicas: int = 1  # that it may have, and could fill
    role: Role = Role.ANSWERER
    due: bool = True  # it is worth loading now
    work_seconds: float | None = None  # unknown until it has been measured
    answer_seconds: float = 0.0
    load_seconds: float = 0.0
    held: Sequence[Holding] = ()

    @property
    def staying(self) -> list[Holding]:
        return [one for one in self.held if one.gpus and not one.leaving]


class Start(NamedTuple):
    name: str
    nodes: tuple[str, ...] | None  # one for each stage, or None to wait in Ray's queue


class Stop(NamedTuple):
    name: str
    number: int


def planned_order(needs: Iterable[Need]) -> list[Need]:
    """Large before small, since the small ones fill gaps. One that lost a replica goes on first."""
    return sorted(needs, key=lambda need: (need.role, not need.staying, -need.gpus * need.replicas))


def decide(needs: Sequence[Need], free: Mapping[str, int], addable: int = 0) -> list[Start | Stop]:
    """`free` is by node. `addable` is how many more GPUs an autoscaler could bring."""
    plan = _Plan(planned_order(needs), Counter(free), addable)
    for need in plan.needs:
        plan.trim(need)
    waiting: list[Need] = []
    for need in plan.needs:
        # An author keeps its place while its requests are still being made.
        wanted = need.due or need.role is Role.AUTHOR
        passing = any(other.role < need.role for other in waiting)
        if wanted and not passing and not plan.provide(need) and not need.staying:
            waiting.append(need)
    # An author that is about to make way for another would load in vain.
    if not any(need.role is Role.AUTHOR for need in waiting):
        plan.grow()
    return plan.actions


class _Plan:
    def __init__(self, needs: list[Need], free: Gpus, addable: int) -> None:
        self.needs = needs
        self.actions: list[Start | Stop] = []
        self._free, self._addable = +free, addable
        self._soon = sum((h.gpus for n in needs for h in n.held if h.leaving), +free)
        self._staying = {need.name: need.staying for need in needs}

    def trim(self, need: Need) -> None:
        """An added replica with nothing to do goes, unless enough work is on its way."""
        staying = self._staying[need.name]
        for one in staying[::-1]:
            others = [other for other in staying if other is not one]
            if len(others) < need.replicas or not (one.idle_seconds or one.ready_in):
                continue
            ends_without_it = _finish(need, others) <= (one.ready_in or need.load_seconds)
            if ends_without_it or one.idle_seconds > need.load_seconds:
                self._stop(need, one)

    def provide(self, need: Need) -> bool:
        """Whether the replicas that it must have are there, or have their GPUs set aside."""
        missing = need.replicas - len(self._staying[need.name])
        queued = sum(not one.gpus and not one.leaving for one in need.held)
        to_start = max(0, missing - queued) if need.due else 0
        if missing <= 0:
            return True
        if (places := _fit(need, missing, self._free)) is not None:
            self.actions += [Start(need.name, nodes) for nodes in places[:to_start]]
            self._set_aside(_gpus(need, places), now=True)
            return True
        if (places := self._take_back(need, missing)) is None:
            # With nothing of ours to wait for, the GPUs are another job's or their node is lost.
            alone = not self.actions and not any(other.held for other in self.needs)
            if alone or to_start * need.gpus <= self._addable:
                self._addable -= to_start * need.gpus
                self.actions += [Start(need.name, None)] * to_start
            return False
        self._set_aside(_gpus(need, places), now=False)
        return True

    def grow(self) -> None:
        while growing := [need for need in self.needs if self._is_worth_a_load(need)]:
            need = max(growing, key=lambda need: _finish(need, self._staying[need.name]))
            [nodes] = places = _fit(need, 1, self._free) or []
            self.actions.append(Start(need.name, nodes))
            self._staying[need.name].append(Holding(0, _gpus(need, places), need.load_seconds))
            self._set_aside(_gpus(need, places), now=True)

    def _is_worth_a_load(self, need: Need) -> bool:
        """The new replica must work for as long as it loads, and for a whole answer."""
        staying = self._staying[need.name]
        if not need.replicas <= len(staying) < need.most_replicas or not _fit(need, 1, self._free):
            return False
        finish = _finish(need, [*staying, Holding(0, Counter(), need.load_seconds)])
        working = finish - need.load_seconds
        return need.work_seconds is not None and working >= max(
            need.load_seconds, need.answer_seconds
        )

    def _take_back(self, need: Need, count: int) -> list[tuple[str, ...]] | None:
        """From added replicas, then from models of a later role, which must load again anyway."""
        latest_first = [other for other in reversed(self.needs) if other is not need]
        added = [(n, one) for n in latest_first for one in self._staying[n.name][n.replicas :]]
        later = [
            (other, one)
            for other in latest_first
            if other.role > need.role and need.due
            for one in self._staying[other.name][: other.replicas]
        ]
        room = sum((one.gpus for _, one in added + later), self._soon)
        if _fit(need, count, room) is None:
            return None
        for other, one in reversed(added + later):
            if _fit(need, count, room - one.gpus) is None:
                self._stop(other, one)
            else:
                room = room - one.gpus
        return _fit(need, count, room)

    def _stop(self, need: Need, one: Holding) -> None:
        self.actions.append(Stop(need.name, one.number))
        self._staying[need.name].remove(one)
        self._soon = self._soon + one.gpus

    def _set_aside(self, gpus: Gpus, now: bool) -> None:
        self._soon = self._soon - gpus
        self._free = self._free - gpus if now else self._free & self._soon


def _finish(need: Need, replicas: Sequence[Holding]) -> float:
    """In how many seconds these would be through the work."""
    if need.work_seconds is None:
        return float("inf")
    waits = sorted(one.ready_in for one in replicas)
    return min((need.work_seconds + sum(waits[:n])) / n for n in range(1, len(waits) + 1))


def _fit(need: Need, count: int, free: Gpus) -> list[tuple[str, ...]] | None:
    """Each stage goes on the fullest node that holds it, which keeps whole nodes for the large."""
    size, left, nodes = need.gpus // need.stages, Counter(free), []
    for _ in range(count * need.stages):
        fitting = [node for node in left if left[node] >= size]
        if not fitting:
            return None
        nodes.append(node := min(fitting, key=lambda node: (left[node], node)))
        left[node] -= size
    return [
        tuple(nodes[start : start + need.stages]) for start in range(0, len(nodes), need.stages)
    ]


def _gpus(need: Need, places: Iterable[tuple[str, ...]]) -> Gpus:
    return Counter([node for nodes in places for node in nodes] * (need.gpus // need.stages))
