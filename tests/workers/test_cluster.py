"""Starting the private Ray. Each test has a process of its own, since a process has one Ray."""

import subprocess
import sys

import psutil
import pytest

from tests.command import alive, environment, plant_namesakes

DRIVER = """
import psutil
from deskcheck.workers import cluster
import ray
{before}
with cluster.connect():
    print(ray.get(ray.remote(lambda: __import__("their_plugin").WHOSE).remote()))
    living = [p.name() for p in psutil.Process().children() if p.status() != "zombie"]
    print(living.count("gcs_server"))
"""
FAILS_ONCE = """
from ray._private.node import Node
real = Node.start_raylet
def late(*arguments, **options):
    Node.start_raylet = real
    raise Exception("The current node timed out during startup.")
Node.start_raylet = late
"""
INTERRUPTED = """
import time
from ray._private.node import Node
real = Node.start_raylet
def then_ctrl_c(*arguments, **options):
    real(*arguments, **options)
    children = psutil.Process().children()
    while len(started := [p for child in children for p in child.children()]) < 2:
        time.sleep(0.05)
    print(*(process.pid for process in started))
    raise KeyboardInterrupt
Node.start_raylet = then_ctrl_c
"""
# As on a network disk, where the first import of Ray's agents takes long and the next does not.
COLD = """
import os, sys, time
if sys.orig_argv[-1].startswith("--") and any(a.endswith("agent.py") for a in sys.orig_argv):
    if not os.path.exists("warm"):
        time.sleep(5)
        open("warm", "w").close()
        time.sleep(120)
"""


def drive(folder, before="", **settings):
    (installed := folder / "installed").mkdir(exist_ok=True)
    (installed / "their_plugin.py").write_text("WHOSE = 'installed'")
    (folder / "their_plugin.py").write_text("WHOSE = 'a namesake'")
    plant_namesakes(folder)
    env = environment(**settings)
    env["PYTHONPATH"] = ":".join(filter(None, [str(installed), env.get("PYTHONPATH")]))
    command = [sys.executable, "-P", "-c", DRIVER.format(before=before)]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def test_a_failed_start_is_tried_again_and_workers_import_what_the_driver_would(tmp_path):
    done = drive(tmp_path, FAILS_ONCE)
    assert done.stdout.split() == ["installed", "1"], done.stderr


def test_an_interrupted_start_leaves_none_of_rays_agents(tmp_path):
    agents = [int(pid) for pid in drive(tmp_path, INTERRUPTED).stdout.split()]
    running = {process.pid for process in alive(psutil.process_iter())}
    assert agents and not running.intersection(agents)


@pytest.mark.faults
def test_a_ray_that_is_slower_than_its_own_waits_starts_all_the_same(tmp_path):
    (tmp_path / "installed").mkdir()
    (tmp_path / "installed/sitecustomize.py").write_text(COLD)
    done = drive(tmp_path)
    assert (tmp_path / "warm").exists()
    assert done.stdout.split() == ["installed", "1"], done.stderr


def test_a_ray_that_cannot_start_names_the_cause_and_its_logs(tmp_path):
    cause = drive(tmp_path, RAY_TMPDIR=str(tmp_path / ("long" * 30))).stderr.rpartition("BrokeOff")
    assert "Ray did not start" in cause[2]
    assert "cannot exceed 107 bytes" in cause[2]
    assert f"{tmp_path}/long" in cause[2].splitlines()[-1]
