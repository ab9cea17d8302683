"""`deskcheck up`, then `prefect deployment run`, on a real Prefect server and worker."""

import asyncio
import json
import os
import shlex
import subprocess
import threading
from pathlib import Path

import httpx
import psutil
import pytest

from tests.command import (
    BIN,
    alive,
    deskcheck,
    doubling_programs,
    environment,
    number_in,
    plant_namesakes,
    served,
    sql,
    wait_until,
    write_sweep,
)
from tests.scripted_server import Reply, ScriptedServer
from tests.support import tag


class Services:
    """In a folder that is no checkout."""

    def __init__(self, folder):
        self.folder, self.state = folder, folder / ".state"
        self.env = environment(PREFECT_HOME=str(folder / "client"))
        plant_namesakes(folder)

    def __call__(self, verb, status=0, **more):
        return deskcheck(self.folder, verb, status=status, env=self.env | more)

    def up(self):
        done = self("up")
        self.url, self.said = done.stdout.strip(), done.stderr

    def prefect(self, *arguments):
        done = subprocess.run(
            [BIN / "prefect", *arguments], cwd=self.folder, env=self.env, capture_output=True
        )
        assert done.returncode == 0, done

    def find(self, kind, **filters):
        return httpx.post(f"{self.url}/{kind}/filter", json=filters, timeout=60).json()

    def start_run(self, folder, name, *options):
        folder = os.path.relpath(folder, self.folder)
        paths = ["-p", f"sweep={folder}/sweep.yaml", "-p", f"store={folder}/results"]
        self.prefect("deployment", "run", "eval/full", "--flow-run-name", name, *paths, *options)
        return self.find("flow_runs", flow_runs={"name": {"any_": [name]}})[0]["id"]

    def state_of(self, run):
        return httpx.get(f"{self.url}/flow_runs/{run}", timeout=60).json()["state_type"]

    def ending(self, run):
        ended = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")
        return wait_until(lambda: (state := self.state_of(run)) in ended and state)

    def processes(self):
        pids = [json.loads(path.read_text())["pid"] for path in self.state.glob("*.json")]
        roots = [psutil.Process(pid) for pid in pids]
        return [p for root in roots for p in (root, *root.children(recursive=True))]


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    services = Services(tmp_path_factory.mktemp("folder"))
    services.up()
    try:
        yield services
    finally:
        started = services.processes()
        services("down")
    assert not alive(started)
    assert not (services.folder / "prefect.toml").exists()


def test_overlapping_runs_of_the_deployment_ask_once_and_show_their_stages(services, tmp_path):
    deployments = {d["name"]: d for d in services.find("deployments")}
    assert deployments.keys() == {"full", "smoke"}
    assert deployments["full"]["schedules"]
    with ScriptedServer(lambda request: tag(2 * number_in(request))) as server:
        write_sweep(tmp_path, datasets=[doubling_programs(tmp_path, 20)], models=[served(server)])
        runs = [services.start_run(tmp_path, name) for name in ("first", "second")]
        assert [services.ending(run) for run in runs] == ["COMPLETED"] * 2
    assert server.count == 20
    assert sql(tmp_path, "SELECT accuracy, n FROM accuracy") == [{"accuracy": 1, "n": 20}]
    stages = {"prepare output on ours", "ask served", "grade served"}
    wait_until(lambda: stages <= {task["name"] for task in services.find("task_runs")})
    artifacts = {one["key"] or one["type"]: one["data"] for one in services.find("artifacts")}
    assert artifacts["progress"] == 100
    assert "100.0%" in artifacts["results"]
    assert Path(artifacts["report"].split("(file://")[1].rstrip(")")).stat().st_size
    assert any("20 of 20" in log["message"] for log in services.find("logs"))


def test_the_schedule_plans_runs(services):
    planned = {"state": {"type": {"any_": ["SCHEDULED"]}}, "tags": {"all_": ["auto-scheduled"]}}
    assert wait_until(lambda: services.find("flow_runs", flow_runs=planned), seconds=90)


def test_the_schedule_is_announced_with_the_command_that_turns_it_off(services):
    assert "weekly schedule of eval/full is ON (cron 0 2 * * 6, timezone UTC)" in services.said
    assert "schedule of eval/smoke" not in services.said
    command = services.said.partition("To turn it off: ")[2].splitlines()[0]
    services.prefect(*shlex.split(command)[1:])
    assert "is ON" not in services("deploy").stderr
    assert not any(s["active"] for d in services.find("deployments") for s in d["schedules"])


def test_an_up_that_fails_on_the_folders_own_deployments_ends_only_what_it_started(services):
    before = {path.name: path.read_text() for path in services.state.glob("*.json")}
    (own := services.folder / "deploy/prefect.yaml").parent.mkdir()
    own.write_text("deployments: [{name: ours, entrypoint: 'nowhere:flow'}]")
    try:
        assert "deploy/prefect.yaml: Prefect did not register" in services("up", status=1).stderr
    finally:
        own.unlink()
    assert {path.name: path.read_text() for path in services.state.glob("*.json")} == before
    assert len(alive(services.processes())) >= 2


def test_deploy_and_down_say_when_there_is_no_server(tmp_path):
    nowhere = Services(tmp_path)
    assert "deskcheck up" in nowhere("deploy", status=2).stderr
    assert "nothing" in nowhere("down").stderr


def stalling_from(limit, mended):
    async def script(request):
        while request.number >= limit and not mended.is_set():
            await asyncio.sleep(0.1)
        return tag(2 * number_in(request))

    return script


@pytest.mark.faults
def test_a_cancelled_run_stops_asking_and_resumes(services, tmp_path):
    mended = threading.Event()
    with ScriptedServer(stalling_from(10, mended)) as server:
        models = [served(server, concurrency=4)]
        write_sweep(tmp_path, datasets=[doubling_programs(tmp_path, 30)], models=models)
        run = services.start_run(tmp_path, "cancelled")
        wait_until(lambda: server.count == 14)
        state = {"state": {"type": "CANCELLING", "name": "Cancelling"}}
        httpx.post(f"{services.url}/flow_runs/{run}/set_state", json=state).raise_for_status()
        assert services.ending(run) == "CANCELLED"
        wait_until(lambda: server.in_flight == 0)
        mended.set()
        assert services.ending(services.start_run(tmp_path, "resumed")) == "COMPLETED"
    assert server.count == 30 + 4
    assert sql(tmp_path, "SELECT accuracy, n FROM accuracy") == [{"accuracy": 1, "n": 30}]


# Prefect renews a lease every 225 seconds. This makes it every 3, in the flow's process alone.
HURRIED = """
import os, sys
if "PREFECT__FLOW_RUN_ID" in os.environ and "prefect" in " ".join(sys.orig_argv[1:3]):
    from prefect.concurrency import _leases
    _leases._RENEWAL_FRACTION = 0.01
"""


@pytest.mark.faults
def test_a_lease_is_kept_on_disk_and_a_run_that_loses_it_goes_on(services, tmp_path):
    def logged(words):
        found = services.find("logs", logs={"flow_run_id": {"any_": [run]}})
        return any(words in log["message"] for log in found)

    (tmp_path / "sitecustomize.py").write_text(HURRIED)
    hurried = "env=" + json.dumps({"PYTHONPATH": str(tmp_path)})
    mended = threading.Event()
    with ScriptedServer(stalling_from(10, mended)) as server:
        models = [served(server, concurrency=4)]
        write_sweep(tmp_path, datasets=[doubling_programs(tmp_path, 30)], models=models)
        run = services.start_run(tmp_path, "leaseless", "--job-variable", hurried)
        wait_until(lambda: server.count == 14)
        state = httpx.get(f"{services.url}/flow_runs/{run}", timeout=60).json()["state"]
        lease = state["state_details"]["deployment_concurrency_lease_id"]
        assert list(services.state.rglob(f"{lease}.json"))
        release = f"{services.url}/v2/concurrency_limits/decrement-with-lease"
        httpx.post(release, json={"lease_id": lease}, timeout=60).raise_for_status()
        wait_until(lambda: logged("lost this run's lease") or services.state_of(run) != "RUNNING")
        mended.set()
        assert services.ending(run) == "COMPLETED"
    assert server.count == 30


@pytest.mark.faults
def test_a_sweep_goes_on_while_the_prefect_server_is_away(services, tmp_path):
    def slow(request):
        return Reply(tag(2 * number_in(request)), delay_seconds=1)

    with ScriptedServer(slow) as server:
        models = [served(server, concurrency=2)]
        write_sweep(tmp_path, datasets=[doubling_programs(tmp_path, 160)], models=models)
        run = services.start_run(tmp_path, "alone")
        wait_until(lambda: server.count >= 10)
        prefect = psutil.Process(json.loads((services.state / "server.json").read_text())["pid"])
        prefect.kill()
        wait_until(lambda: server.count >= 90)
        services.up()
        assert services.ending(run) == "COMPLETED"
    assert server.count == 160
    assert sql(tmp_path, "SELECT accuracy, n FROM accuracy") == [{"accuracy": 1, "n": 160}]
