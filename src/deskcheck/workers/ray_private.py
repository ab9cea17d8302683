"""Every private name of Ray's that we use.

Any release may drop one, so each is looked up when it is needed, and has a fallback or a message.
"""

import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import ray
from ray.job_config import JobConfig

from deskcheck.errors import BadInput


def no_sigterm_handler() -> AbstractContextManager[object]:
    """Ray's own would exit at once, with answers unwritten and the run left as running."""
    name = "ray._private.utils.set_sigterm_handler"
    return patch(name) if _find(name) else nullcontext()


def no_api_server() -> AbstractContextManager[object]:
    """With the dashboard and usage reports off, its only job is to ask cloud metadata addresses."""
    name = "ray._private.node.Node.start_api_server"
    if not _find(name):
        raise BadInput(
            f"Ray {ray.__version__} cannot be kept from asking cloud metadata addresses where it "
            "runs; install an earlier one, or start Ray yourself and set RAY_ADDRESS"
        )
    return patch(name)


def job_with_drivers_imports() -> JobConfig:
    """Ray puts the working folder first on its workers' import path, even where the driver has not.

    A `deskcheck.py` there, or a plugin's namesake, would then run in place of the installed one.
    """

    class OnlyTheDrivers(list[str]):
        def extend(self, folders: Iterable[str]) -> None:
            searched = {os.path.realpath(folder) for folder in sys.path}
            super().extend(one for one in folders if os.path.realpath(one) in searched)

    config = JobConfig()
    config._py_driver_sys_path = OnlyTheDrivers()  # harmless to a Ray that does not read it
    return config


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
    left = float(ray.available_resources().get("GPU", 0))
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
