"""Whole sweeps on a real GPU with real vLLM: `make test-gpu`. They can share one GPU."""

import re
import subprocess
from importlib.resources import files
from pathlib import Path

import psutil
import pytest
import yaml

from tests.command import alive, deskcheck, finish, sql, start, wait_until, write_sweep
from tests.deploy.test_services import Services
from tests.workers.engines.test_vllm import adapter

pytestmark = pytest.mark.gpu

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEST = {"enforce_eager": True, "gpu_memory_utilization": 0.1, "kv_cache_memory_bytes": 2**31}


def on_vllm(name, **more):
    entry = {"name": name, "model": BASE, "engine": "vllm", "gpus": 1, "engine_args": MODEST}
    return entry | {"temperature": 0, "max_tokens": 24} | more


def answered(folder):
    return sql(folder, "SELECT count(*) AS n FROM results WHERE verdict <> 'failed'")[0]["n"]


def test_the_deployment_runs_every_study_on_two_models_that_take_turns(tmp_path):
    shipped = files("deskcheck.sweep.shipped")
    text = shipped.joinpath("small-model.yaml").read_text()
    sweep = yaml.safe_load(text.replace("few-shot/", f"{shipped}/few-shot/"))
    author = on_vllm("smollm2-135m", temperature=0.2, max_tokens=96)
    other = author | {"name": "other", "engine_args": MODEST | {"dtype": "float16"}}
    write_sweep(tmp_path, **sweep | {"models": [author, other], "limit": 12})
    services = Services(tmp_path)
    services.up()
    try:
        assert services.ending(services.start_run(tmp_path, "on a GPU")) == "COMPLETED"
    finally:
        services("down")

    slices = sql(tmp_path, "SELECT model, study, count(*) AS n FROM results GROUP BY ALL")
    assert answered(tmp_path) == sum(row["n"] for row in slices)
    for name in "smollm2-135m", "other":
        asked = {row["study"] for row in slices if row["model"] == name}
        assert asked >= sweep["studies"].keys() - {"consistency"}  # it may write no right program
    time = {row["model"]: row for row in sql(tmp_path, "FROM gpu_time")}
    print(slices, time)
    assert time["other"]["loads"] == 1 and time["smollm2-135m"]["loads"] <= 2
    assert all(row["working_seconds"] > 0 for row in time.values())


def test_adapters_take_turns_in_one_engine_and_each_answers_as_it_does_in_transformers(tmp_path):
    steps = range(1, 7)  # more than a batch holds
    for step in steps:
        adapter(tmp_path / f"ours/checkpoint-{step}", seed=step)
    ours = [on_vllm("vllm", step=0), on_vllm("vllm", lora="ours/checkpoint-*")]
    theirs = [
        entry | {"name": "transformers", "engine": "transformers", "engine_args": {}}
        for entry in ours
    ]
    sweep = write_sweep(tmp_path, datasets=["starter"], models=[*ours, *theirs])
    deskcheck(tmp_path, "run", sweep)

    # Rounding differs between the engines, so only the openings are compared, and not all agree.
    agreement = sql(
        tmp_path,
        """
        WITH openings AS (
            SELECT series, step, question_id, left(response, 16) AS opening
            FROM results JOIN models USING (run, model)
        )
        SELECT a.step, b.step AS other, avg((a.opening = b.opening)::INT) AS share
        FROM openings a JOIN openings b USING (question_id)
        WHERE a.series = 'vllm' AND b.series = 'transformers' GROUP BY ALL ORDER BY ALL
        """,
    )
    print(agreement)
    for step in 0, *steps:
        shares = {row["other"]: row["share"] for row in agreement if row["step"] == step}
        assert shares.pop(step) > max(0.5, *shares.values()), step
    loads = "SELECT sum(loads)::INT AS loads FROM gpu_time WHERE model LIKE 'vllm@%'"
    assert sql(tmp_path, loads) == [{"loads": 1}]


def engines_of(run):
    ours = alive(psutil.Process(run.pid).children(recursive=True))
    return [process for process in ours if process.name().startswith("VLLM")]


def holders_of_a_gpu():
    query = ["nvidia-smi", "--query-compute-apps=pid", "--format=csv,noheader"]
    return set(map(int, subprocess.check_output(query).split()))


@pytest.mark.parametrize("victim", ["driver", "engine"])
def test_a_killed_process_frees_the_gpu_and_no_answer_is_lost(tmp_path, victim):
    slow = on_vllm("small", temperature=1, samples=10, max_tokens=64, concurrency=16)
    sweep = write_sweep(tmp_path, datasets=["starter"], models=[slow])
    run = start(tmp_path, "run", sweep)
    wait_until(lambda: run.poll() is not None or (engines_of(run) and answered(tmp_path)))
    engines, stored = engines_of(run), sql(tmp_path, "SELECT id, response FROM results")
    assert engines and len(stored) < 400

    (run if victim == "driver" else engines[0]).kill()
    wait_until(lambda: not alive(engines), 60)
    wait_until(lambda: not holders_of_a_gpu() & {engine.pid for engine in engines}, 60)
    done = finish(start(tmp_path, "run", sweep) if victim == "driver" else run)

    assert done.returncode == 0, done.stderr
    results = sql(tmp_path, "SELECT id, response FROM results WHERE verdict <> 'failed'")
    assert len(results) == len({row["id"] for row in results}) == 400
    assert all(row in results for row in stored)


def test_a_model_that_does_not_fit_names_the_cause_and_the_log(tmp_path):
    greedy = on_vllm("greedy", engine_args=MODEST | {"kv_cache_memory_bytes": 2**40})
    sweep = write_sweep(tmp_path, datasets=["starter"], models=[greedy])
    told = " ".join(deskcheck(tmp_path, "run", sweep, status=1).stderr.split())
    print(told)
    assert "out of memory" in told and "root cause" not in told
    assert "out of memory" in Path(re.search(r"Its log is (\S+)", told)[1]).read_text()
