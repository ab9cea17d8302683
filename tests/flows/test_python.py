"""`deskcheck.run`."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import deskcheck
from tests import command
from tests.scripted_server import Reply, ScriptedServer

TRAINER = """
import asyncio, json, os, signal, sys
import ray
import deskcheck
from deskcheck.workers.cluster import connect

def state():
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    return dict(os.environ), handlers, os.getcwd(), ray.get_runtime_context().get_job_id()

async def as_in_a_notebook():
    return deskcheck.run("sweep.yaml", "ours", set={"models.step": 2, "models.revision": "b"})

print("started")
own_ray = connect()
own_ray.__enter__()
before = state()
first = deskcheck.run(json.loads(sys.argv[1]), store="ours", limit=2)
second = asyncio.run(as_in_a_notebook())
assert state() == before
assert ray.get(ray.remote(lambda: 7).remote()) == 7
print(json.dumps([[one.run, one.store, one.accuracy, str(one)] for one in (first, second)]))
"""


def doubling(request):
    return f"[ANSWER]{2 * command.number_in(request)}[/ANSWER]"


def sweep_for(folder, server, **more):
    data = command.doubling_programs(folder, 3)
    models = [command.served(server, **more)]
    return {"datasets": [data], "studies": ["output"], "models": models, "sandbox": "local"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"sweep": "smok"}, 'did you mean "smoke"'),
        ({"sweep": {"models": ["m"], "studies": ["output"], "sead": 1}}, 'unknown key "sead"'),
        ({"sweep": {"seed": object()}}, "only what YAML can"),
        pytest.param({"sweep": Path("no.yaml")}, "cannot read the sweep", marks=pytest.mark.long),
        pytest.param({"sweep": 7}, "expected a path", marks=pytest.mark.long),
        pytest.param({"sandbox": "none"}, "sandbox: input should be", marks=pytest.mark.long),
    ],
)
def test_bad_input_starts_nothing(tmp_path, monkeypatch, arguments, said):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(deskcheck.BadInput, match=said):
        deskcheck.run(**arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.long
def test_twice_from_a_trainer_with_no_main_guard_and_its_own_ray(tmp_path):
    with ScriptedServer(doubling) as server:
        sweep = sweep_for(tmp_path, server, step=1) | {"track": ["tensorboard"]}
        command.write_sweep(tmp_path, **sweep)
        (tmp_path / "train.py").write_text(TRAINER)
        quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "disabled:"}
        quiet |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        done = subprocess.run(
            [sys.executable, "train.py", json.dumps(sweep)],
            cwd=tmp_path,
            env=command.environment(RANK="0", WORLD_SIZE="8", **quiet),
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    started, said = done.stdout.splitlines()
    assert started == "started"
    for (run, store, rows, summary), name, n in zip(
        json.loads(said), ("served@1", "served@2"), (2, 3), strict=True
    ):
        assert store == str(tmp_path / "ours")
        assert [(r["run"], r["model"], r["accuracy"], r["n"]) for r in rows] == [(run, name, 1, n)]
        assert name in summary
    assert "tensorboard: logged step 2 of served" in done.stderr


@pytest.mark.long
def test_failed_requests_are_an_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def script(request):
        return doubling(request) if command.number_in(request) else Reply("too long", status=400)

    with ScriptedServer(script) as server, pytest.raises(deskcheck.BrokeOff, match="incomplete"):
        deskcheck.run(sweep_for(tmp_path, server))


@pytest.mark.long
def test_the_sweep_ends_with_a_caller_that_is_killed_and_rm_waits_for_that(tmp_path):
    with ScriptedServer(lambda _: Reply("", delay_seconds=600)) as server:
        command.write_sweep(tmp_path, **sweep_for(tmp_path, server))
        code = "import deskcheck; deskcheck.run('sweep.yaml')"
        with subprocess.Popen(
            [sys.executable, "-c", code], cwd=tmp_path, env=command.environment()
        ) as caller:
            try:
                command.wait_until(lambda: server.requests)
                [row] = command.sql(tmp_path, "SELECT run FROM runs")
                assert (
                    "is writing" in command.deskcheck(tmp_path, "rm", row["run"], status=1).stderr
                )
                children = psutil.Process(caller.pid).children(recursive=True)
            finally:
                caller.kill()
        command.wait_until(lambda: not command.alive(children))
    assert command.sql(tmp_path, "SELECT status FROM runs") == [{"status": "interrupted"}]
    command.deskcheck(tmp_path, "rm", row["run"], "--yes")
