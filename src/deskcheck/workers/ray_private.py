"""Every private name of Ray's that we use.

Any release may drop one, so each is looked up when it is needed, and has a fallback or a message.
"""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import ray


def autoscaler_groups() -> list[tuple[Mapping[str, float], int]]:
    """Each kind of node that an autoscaler may add: its resources and how many, or -1 for any.

    Where Ray cannot say, there are none, and a sweep counts only the nodes that are up.
    """
    read = _find("ray._private.state:state.get_cluster_config")
    config = read() if read else None
    groups = config.node_group_configs if config else ()
    return [(dict(group.resources), group.max_count) for group in groups]


def available_gpus_by_node() -> dict[str, float]:
    """The GPUs that are free now on each live node, by its id.

    Where Ray gives only the cluster's total, that is spread evenly, so that as few GPUs as possible
    seem to share a node.
    """
    if read := _find("ray._private.state:available_resources_per_node"):
        return {node: float(free.get("GPU", 0)) for node, free in read().items()}
    alive = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    sizes = {node["NodeID"]: float(node["Resources"].get("GPU", 0)) for node in alive}
    left = float(ray.available_resources().get("GPU", 0))  # type: ignore[no-untyped-call]
    shares = {}
    for done, node in enumerate(sorted(sizes, key=sizes.__getitem__)):
        shares[node] = min(sizes[node], left // (len(sizes) - done))
        left -= shares[node]
    return shares


def _find(name: str) -> Any:
    try:
        return resolve_name(name)
    except (ImportError, AttributeError):
        return None
