"""Where a replica runs: what the cluster can give, and the reservation of its GPUs."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ray
from ray.util.placement_group import PlacementGroup, placement_group, placement_group_table
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from deskcheck.errors import BadInput
from deskcheck.sweep.models import Model
from deskcheck.workers import engines, ray_private

_UNLIMITED_NODES = 1_000_000


@dataclass(frozen=True)
class Capacity:
    """The GPUs that the cluster has, or that its autoscaler may add."""

    nodes: Counter[int]  # how many nodes have each number of GPUs

    @property
    def gpus(self) -> int:
        return sum(size * count for size, count in self.nodes.items())

    def check(self, model: Model) -> None:
        """Refuse what could only be waited for in vain."""
        if not model.gpus:
            return
        stage = model.gpus // model.pipeline_parallel
        replicas = model.replicas or 1
        wanted, largest = model.gpus * replicas, max(self.nodes, default=0)
        room = sum(size // stage * count for size, count in self.nodes.items())
        if wanted > self.gpus:
            cause = (
                f"needs {wanted} GPU{'s' * (wanted > 1)} ({replicas} x {model.gpus}), "
                f"and the cluster has {self.gpus}; "
            ) + ("lower gpus or replicas" if self.gpus else "join one with GPUs by RAY_ADDRESS")
        elif stage > largest:
            cause = (
                f"needs {stage} GPUs on one node, and the largest has {largest}; "
                "lower gpus, or span nodes with pipeline_parallel"
            )
        elif wanted // stage > room:
            cause = (
                f"needs {wanted // stage} sets of {stage} GPUs, each on one node, "
                f"and the nodes hold {room}; lower replicas"
            )
        else:
            return
        raise BadInput(f"model {model.name}: {cause}")


def capacity() -> Capacity:
    possible: Counter[int] = Counter()
    for resources, most in ray_private.autoscaler_groups():
        possible[math.floor(resources.get("GPU", 0))] += _UNLIMITED_NODES if most < 0 else most
    nodes = Counter(gpus_by_node().values()) | possible
    del nodes[0]
    return Capacity(nodes)


def gpus_by_node() -> Counter[str]:
    """Of the nodes that are up, in use or not."""
    alive = (node for node in ray.nodes() if node["Alive"])  # type: ignore[no-untyped-call]
    return +Counter({node["NodeID"]: int(node["Resources"].get("GPU", 0)) for node in alive})


def reserve(model: Model, nodes: Sequence[str] | None) -> PlacementGroup:
    """One replica's GPUs, granted all together so that no two replicas each hold a part.

    `nodes` has one for each stage. No autoscaler adds a node for a request that names its nodes.
    """
    sizes = _bundles(model)
    each = len(sizes) // model.pipeline_parallel
    where = [on_node(node) for node in nodes or () for _ in range(each)]
    group: PlacementGroup = placement_group(
        [{"GPU": size} for size in sizes],
        strategy="PACK",
        bundle_label_selector=where or None,
    )
    return group


def granted(model: Model, group: PlacementGroup) -> Counter[str]:
    """The GPUs on each node, or none while Ray has not found them."""
    table = placement_group_table(group)
    if table["state"] != "CREATED":
        return Counter()
    return Counter(list(table["bundles_to_node_id"].values()) * _bundles(model)[0])


def on_node(node: str) -> dict[str, str]:
    return {"ray.io/node-id": node}


def _bundles(model: Model) -> list[int]:
    gpus = model.gpus or 0
    return [gpus] if model.pipeline_parallel == 1 else [1] * gpus


def actor_options(model: Model, group: PlacementGroup | None) -> dict[str, Any]:
    # No CPUs: sandboxes may hold them all, and a replica must never wait for one.
    options: dict[str, Any] = {"num_cpus": 0}
    if group is not None:
        # Across nodes the engine starts a worker of its own in each bundle, and they take the GPUs.
        spans_nodes = model.pipeline_parallel > 1
        options["num_gpus"] = 0 if spans_nodes else model.gpus
        options["scheduling_strategy"] = PlacementGroupSchedulingStrategy(group, 0, spans_nodes)
    elif engines.is_served_here(model):
        options["label_selector"] = on_node(ray.get_runtime_context().get_node_id())
    else:
        options["scheduling_strategy"] = "SPREAD"
    return options
