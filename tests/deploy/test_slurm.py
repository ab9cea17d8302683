"""The Slurm script with a real Ray and a stand-in `srun`, on a network that has only loopback."""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from deskcheck import telemetry
from deskcheck.workers.replica import LINGER_SECONDS
from tests import command
from tests.scripted_server import ScriptedServer
from tests.support import tag

ROOT = Path(__file__).resolve().parents[2]
SRUN = """#!/bin/bash
# Runs each task on this machine. Ray lets a node join only with its clusters turned on.
while [[ $1 == --* ]]; do
    [[ $1 == --ntasks=* ]] && tasks=${1#*=}
    shift
done
trap 'kill $(jobs -p); wait' TERM
for task in $(seq "$tasks"); do
    SLURMD_NODENAME=node$task RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=1 "$@" --num-cpus=1 &
    sleep 8  # real tasks are on different machines, so they cannot race for a socket
done
wait
"""


def test_reports_are_turned_off_before_ray_starts(tmp_path):
    # The script's next step after its exports, which here shows them and ends the job.
    (tmp_path / "mktemp").write_text("#!/bin/sh\nenv >seen\nexit 9\n")
    (tmp_path / "mktemp").chmod(0o755)
    env = {name: value for name, value in os.environ.items() if name not in telemetry.SETTINGS}
    env |= {"SLURM_JOB_ID": "1", "SLURMD_NODENAME": "localhost"}
    env["PATH"] = os.pathsep.join([str(tmp_path), str(command.BIN), env["PATH"]])
    script = [ROOT / "infra/slurm/sweep.sbatch", "sweep.yaml"]
    assert subprocess.run(script, cwd=tmp_path, env=env, check=False).returncode == 9
    seen = set((tmp_path / "seen").read_text().splitlines())
    assert [
        name for name, value in telemetry.SETTINGS.items() if f"{name}={value}" not in seen
    ] == []


@pytest.mark.faults
@pytest.mark.skipif(os.geteuid() != 0, reason="namespaces need root")
def test_a_job_that_runs_out_of_time_leaves_no_process_and_the_next_resumes(tmp_path):
    (tmp_path / "hosts").write_text("127.0.0.1 localhost node0\n")
    (tmp_path / "srun").write_text(SRUN)
    (tmp_path / "srun").chmod(0o755)
    setup = 'ip link set lo up && mount --bind "$1/hosts" /etc/hosts && exec "$0" -m "$2" "$1"'
    inside = ["sh", "-c", setup, sys.executable, tmp_path, "tests.deploy.test_slurm"]
    apart = ["unshare", "--net", "--mount", "--pid", "--kill-child", "--mount-proc"]
    subprocess.run([*apart, *inside], cwd=ROOT, check=True, timeout=500)


def submit(folder, job):
    settings = command.environment(
        PATH=f"{folder}:{command.BIN}:{os.environ['PATH']}",
        SLURM_JOB_ID=str(job),
        SLURM_JOB_NUM_NODES="2",
        SLURMD_NODENAME="node0",
        SANDBOXES="1",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    )
    script = [ROOT / "infra/slurm/sweep.sbatch", "sweep.yaml"]
    return subprocess.Popen(script, cwd=folder, env=settings)


def others():
    """In a process namespace of our own, that is all that the job started."""
    return command.alive(p for p in psutil.process_iter() if p.pid != os.getpid())


def raylets():
    found = []
    for process in others():
        with suppress(psutil.NoSuchProcess):
            found += [process] * (process.name() == "raylet")
    return found


def two_jobs(folder):
    async def stalling(request):
        if request.number == 5:
            await asyncio.sleep(600)
        return tag(2 * command.number_in(request))

    with ScriptedServer(stalling) as server:
        data = [command.doubling_programs(folder, 12)]
        models = [command.served(server, concurrency=1)]
        command.write_sweep(folder, datasets=data, models=models, sandbox="local")

        command.plant_namesakes(folder)
        scratch = set(Path("/tmp").glob("deskcheck.*"))
        job = submit(folder, 1)
        command.wait_until(lambda: server.count == 6 or job.poll() is not None)
        assert len(raylets()) == 3  # the head and two nodes
        time.sleep(10 * LINGER_SECONDS)  # until the fifth answer has left its replica
        job.terminate()
        assert job.wait(120) == 143
        command.wait_until(lambda: not others(), 30)

        assert submit(folder, 2).wait() == 0
        command.wait_until(lambda: not others(), 30)
        assert server.count == 13  # only the request in flight was asked twice
    assert set(Path("/tmp").glob("deskcheck.*")) == scratch
    for number in 1, 2:
        [kept] = folder.glob(f"slurm-{number}-logs/*")
        assert {node.name for node in kept.iterdir()} == {"head", "node1", "node2"}
        assert any("Replica" in log.read_text() for log in kept.glob("*/worker-*.out"))
    assert command.sql(folder, "SELECT accuracy, n FROM accuracy") == [{"accuracy": 1, "n": 12}]


if __name__ == "__main__":
    two_jobs(Path(sys.argv[1]))
