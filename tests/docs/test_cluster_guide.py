"""The guide's own `ray start` commands, on a network that has only loopback.

Its machines are all this one. The sandbox is the local one, and the two large models are a scripted
server behind simulated GPUs. Ray's daemons end with the test's process namespace.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests import gpu_engine
from tests.command import sql
from tests.docs.pages import ROOT
from tests.docs.reader import follow, not_run
from tests.scripted_server import ScriptedServer
from tests.support import tag


@pytest.mark.long
@pytest.mark.skipif(os.geteuid() != 0, reason="namespaces need root")
def test_the_guide_to_clusters_on_two_ray_nodes(tmp_path):
    from huggingface_hub import constants, snapshot_download

    snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "model.*"])
    inside = ["sh", "-c", 'ip link set lo up && exec "$0" -m "$1" "$2"', sys.executable]
    apart = ["unshare", "--net", "--pid", "--kill-child", "--mount-proc"]
    env = os.environ | {"HF_HUB_CACHE": constants.HF_HUB_CACHE, "HF_HUB_OFFLINE": "1"}
    command = [*apart, *inside, "tests.docs.test_cluster_guide", tmp_path]
    subprocess.run(command, cwd=ROOT, env=env, check=True)

    assert len(not_run("guides/cluster.md")) == 1  # installing
    assert sql(tmp_path, "SELECT n FROM accuracy") == [{"n": 8}]
    store = "--store", tmp_path / "shared"
    assert sql(tmp_path, "SELECT DISTINCT status FROM runs", *store) == [{"status": "finished"}]
    worked = "SELECT DISTINCT model FROM gpu_time WHERE working_seconds > 0 ORDER BY ALL"
    assert sql(tmp_path, worked, *store) == [{"model": "r1-32b"}, {"model": "r1-7b"}]


def as_a_reader(folder):
    small = "--node-ip-address=127.0.0.1 --num-cpus=1 --object-store-memory=200000000"
    with ScriptedServer(lambda _: tag(0)) as server, tempfile.TemporaryDirectory() as ray:
        swap = {
            "head-node": "127.0.0.1",
            "ulimit -n 65536": "ulimit -n hard",
            "ray start --head": f"ray start --head {small}",
            # Ray lets a node join only with its clusters turned on.
            "ray start --address": "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=1 "
            f"ray start {small} --num-gpus=3 --address",
            '"sandbox": 8': '"sandbox": 1',
            "deskcheck run": "deskcheck run --sandbox local",
            " smoke": " smoke --set models.gpus=0",
            "[cruxeval]": "[{format: starter, limit: 6}]",
            "max_tokens: 16384": f"engine: on-gpus, base_url: '{server.url}'",
            "/shared/results": folder / "shared",
            "2>&1 &": "2>&1 & wait $!",
        }
        env = {
            "HOME": str(folder),
            "PYTHONPATH": gpu_engine.install(folder / "plugins"),
            "RAY_TMPDIR": ray,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        follow("guides/cluster.md", folder, swap, env)


if __name__ == "__main__":
    as_a_reader(Path(sys.argv[1]))
