"""Where an engine's GPU time goes, and how fast it answers."""

from collections import Counter
from dataclasses import dataclass

from deskcheck.workers.replica_set import ReplicaSet, ReplicaState
from deskcheck.workers.router import Lane


@dataclass
class GpuTime:
    loads: int = 0
    loading_seconds: float = 0.0
    working_seconds: float = 0.0
    idle_seconds: float = 0.0


class Meter:
    """Entries that share an engine split its work. The first bears its loads and its idleness."""

    def __init__(self, replicas: ReplicaSet) -> None:
        self.times = [GpuTime() for _ in replicas.entries]
        self.starved_seconds = 0.0  # loaded with no request in hand, less the time with some
        self._replicas = replicas
        self._full_seconds = 0.0  # of a replica with every slot in use
        self._running_seconds = 0.0

    def advance(self, seconds: float) -> None:
        members, first = self._replicas.members, self.times[0]
        first.loads = self._replicas.loads
        for member in members:
            gpu_seconds = member.gpus.total() * seconds
            if member.state is ReplicaState.LOADING:
                first.loading_seconds += gpu_seconds
            elif member.lane.sent:
                member.idle_seconds = 0.0
                self._full_seconds += seconds * min(1.0, member.lane.load)
                for index, share in self._shares(member.lane).items():
                    self.times[index].working_seconds += gpu_seconds * share
            elif member.state >= ReplicaState.READY:
                member.idle_seconds += seconds
                first.idle_seconds += gpu_seconds
        if any(member.lane.sent for member in members):
            self._running_seconds += seconds
            self.starved_seconds = max(0.0, self.starved_seconds - seconds)
        elif any(member.state is ReplicaState.READY for member in members):
            self.starved_seconds += seconds
        else:
            self.starved_seconds = 0.0

    def _shares(self, lane: Lane) -> dict[int, float]:
        """Each entry's part of what the replica holds."""
        if len(self.times) == 1:
            return {0: 1.0}
        held = Counter(request.client.index for request in lane.sent.values())
        return {index: count / len(lane.sent) for index, count in held.items()}

    @property
    def settled(self) -> bool:
        """Whether the slow answers have had their say, and not only the quick ones."""
        return 0 < self._replicas.slots <= self._replicas.router.answered

    @property
    def pace(self) -> float | None:
        """The seconds of one replica that a request takes. Until `settled` it is too low."""
        replicas = self._replicas
        if not self.settled and self._running_seconds <= (replicas.load_seconds or 0) / 2:
            return None
        in_slots = sum(min(len(one.lane.sent), one.lane.slots) for one in replicas.members)
        return self._full_seconds / max(1.0, replicas.router.answered + in_slots / 2)
