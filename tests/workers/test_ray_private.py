"""What we take from Ray's private names, with them and on a Ray that lacks them."""

import pytest
import ray
from ray.util.placement_group import placement_group, remove_placement_group

from deskcheck.errors import BadInput
from deskcheck.workers import ray_private
from tests.command import wait_until


@pytest.mark.parametrize("lacking", [False, True])
def test_a_nodes_free_gpus_follow_its_reservations(ray_cluster, monkeypatch, lacking):
    if lacking:
        monkeypatch.delattr("ray._private.state.available_resources_per_node")
    node = ray.get_runtime_context().get_node_id()
    for taken in (1, 2):
        wait_until(lambda: ray_private.available_gpus_by_node() == {node: 2}, 30)
        group = placement_group([{"GPU": taken}])
        try:
            assert group.wait(30)  # Ray loses the GPUs of a group removed while it commits them
            left = {node: 2 - taken}
            wait_until(lambda left=left: ray_private.available_gpus_by_node() == left, 30)
        finally:
            remove_placement_group(group)


def test_a_ray_that_hides_its_autoscaler_has_only_the_nodes_that_are_up(monkeypatch):
    monkeypatch.delattr("ray._private.state.GlobalState.get_cluster_config")
    assert ray_private.autoscaler_groups() == []


def test_a_ray_whose_cloud_probe_cannot_be_left_out_is_not_started(monkeypatch):
    monkeypatch.delattr("ray._private.node.Node.start_api_server")
    with pytest.raises(BadInput, match="set RAY_ADDRESS"):
        ray_private.no_api_server()
