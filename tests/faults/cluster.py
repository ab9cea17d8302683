"""A Ray cluster on loopback: a head, and nodes that each have a GPU and a sandbox."""

import json
import os
import secrets
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import psutil

from deskcheck import telemetry
from tests.command import alive, environment, wait_until


@dataclass
class Node:
    id: str
    raylet: psutil.Process
    docker: Path  # its own link to the engine's socket, so that it alone can lose Docker


class Cluster:
    """`folder` must have a short path, as Ray's sockets go in it."""

    def __init__(self, folder, docker, **settings):
        self.nodes = []
        self._folder, self._docker = folder, docker
        # Where Ray finds this file, it asks no cloud metadata address where it runs.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        self.env = environment(
            **telemetry.SETTINGS,
            **settings,
            HOME=str(folder),
            DOCKER_HOST=f"unix://{docker.socket}",
            RAY_TMPDIR=str(folder),
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
            RAY_AUTH_MODE="token",
            RAY_AUTH_TOKEN=secrets.token_hex(32),
        )

    def __enter__(self):
        with (self._folder / "log").open("w") as log:
            self._keeper = subprocess.Popen(
                [sys.executable, "-m", __name__],
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )
        self.env["RAY_ADDRESS"] = self._start({}, num_cpus=0)["address"]
        assert self.env["RAY_ADDRESS"].startswith("127.0.0.1:")
        return self

    def __exit__(self, *_):
        kill_with_children(psutil.Process(self._keeper.pid))
        self._keeper.communicate()

    def add(self, **settings):
        link = self._folder / f"docker-{secrets.token_hex(4)}"
        link.symlink_to(self._docker.socket)
        settings["DOCKER_HOST"] = f"unix://{link}"
        started = self._start(settings, num_gpus=1, resources={"sandbox": 1})
        self.nodes.append(Node(started["id"], psutil.Process(started["raylet"]), link))
        return self.nodes[-1]

    def kill(self, node):
        self.nodes.remove(node)
        kill_with_children(node.raylet)
        wait_until(lambda: not alive([node.raylet]))

    def settle(self):
        """Waits until Ray has noticed every death."""
        self._tell(None)

    def mend(self):
        """Back to two sound nodes."""
        for node in self.nodes:
            if not node.docker.is_symlink():
                node.docker.symlink_to(self._docker.socket)
        while len(self.nodes) < 2:
            self.add()
        self.settle()

    def _start(self, settings, **options):
        return self._tell([settings, options])

    def _tell(self, order):
        print(json.dumps(order), file=self._keeper.stdin, flush=True)
        for line in self._keeper.stdout:
            if line.startswith("{"):
                return json.loads(line)
        raise AssertionError((self._folder / "log").read_text())


def kill_with_children(process):
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()


def _keep():
    """Ray reads its settings on import, so the cluster is kept by a process of its own."""
    from ray import cluster_utils

    cluster = cluster_utils.Cluster()
    for line in sys.stdin:
        order = json.loads(line)
        print(json.dumps(_add(cluster, *order) if order else _settle(cluster)), flush=True)


def _add(cluster, settings, options):
    with patch.dict(os.environ, settings), patch("ray._private.node.Node.start_api_server"):
        node = cluster.add_node(node_ip_address="127.0.0.1", include_dashboard=False, **options)
    return {"id": node.node_id, "raylet": _raylet(node).pid, "address": cluster.address}


def _settle(cluster):
    cluster.worker_nodes = {node for node in cluster.worker_nodes if _raylet(node).poll() is None}
    cluster.wait_for_nodes(timeout=120)
    return {}


def _raylet(node):
    return node.all_processes["raylet"][0].process


if __name__ == "__main__":
    _keep()
