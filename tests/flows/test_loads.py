"""How often models are loaded, and what a user is told of it, through the commands."""

import json
import signal

import pytest

from tests import gpu_engine
from tests.command import (
    deskcheck,
    doubling_programs,
    environment,
    sql,
    start,
    wait_until,
    write_sweep,
)
from tests.sleeping_engine import sleeping

LOADS = "SELECT model, loads FROM gpu_time"


def on_logical_gpus(folder, count):
    return environment(
        PYTHONPATH=gpu_engine.install(folder / "plugins"),
        RAY_OVERRIDE_RESOURCES=json.dumps({"GPU": count}),
    )


def loads(folder):
    return {row["model"]: row["loads"] for row in sql(folder, LOADS)}


@pytest.mark.long
def test_a_model_loads_once_and_an_author_or_a_judge_at_most_twice(tmp_path):
    env = on_logical_gpus(tmp_path, 2)
    sizes = {"small": 1, "judge": 1, "plain": 2, "author": 1, "large-author": 2}
    sweep = write_sweep(
        tmp_path,
        datasets=[doubling_programs(tmp_path, 3), {"format": "starter", "limit": 2}],
        studies={"output": {}, "consistency": {"authors": ["author", "large-author"]}, "input": {}},
        models=[sleeping(name, gpus) | {"replicas": 1} for name, gpus in sizes.items()],
        diagnose={"judge": "judge"},
        repair=True,
    )
    planned = deskcheck(tmp_path, "run", sweep, "--dry-run", env=env).stdout
    table = planned.partition("| order")[2].partition("\n\n")[0]
    assert [line.split("|")[2].strip() for line in table.splitlines()[2:]] == [
        *("large-author", "author"),
        *("plain", "large-author", "small", "author", "judge"),
    ]

    deskcheck(tmp_path, "run", sweep, env=env)
    counts = loads(tmp_path)
    assert counts["small"] == counts["plain"] == 1
    assert all(1 <= counts[name] <= 2 for name in ("author", "large-author", "judge"))
    assert len(sql(tmp_path, "SELECT DISTINCT model FROM repairs")) == len(sizes)


@pytest.mark.long
def test_a_prompt_that_can_never_fit_does_not_load_the_model_again(tmp_path):
    env = on_logical_gpus(tmp_path, 1)
    data = doubling_programs(tmp_path, 2)
    with open(tmp_path / data["path"], "a") as file:
        code = f"def f(n):\n    return n  # {'long ' * 1000}"
        file.write(json.dumps({"id": "long", "code": code, "input": "1"}) + "\n")

    def run(context, status):
        model = sleeping("m", max_model_len=context) | {"max_tokens": 10}
        sweep = write_sweep(tmp_path, datasets=[data], models=[model])
        return deskcheck(tmp_path, "run", sweep, status=status, env=env).stderr

    run(2000, status=1)
    assert "pass the context of 2000 tokens" in run(2000, status=1)
    assert loads(tmp_path) == {"m": 1}
    run(9000, status=0)
    assert loads(tmp_path) == {"m": 2}


@pytest.mark.long
def test_a_restatement_that_can_never_fit_does_not_load_the_model_again(tmp_path):
    env = on_logical_gpus(tmp_path, 1)
    model = sleeping("m", max_model_len=2000, wrong=0, unread="Well, perhaps. " * 200)
    model |= {"max_tokens": 10, "restate": True}
    sweep = write_sweep(tmp_path, datasets=[doubling_programs(tmp_path, 2)], models=[model])
    deskcheck(tmp_path, "run", sweep, status=1, env=env)
    said = deskcheck(tmp_path, "run", sweep, status=1, env=env).stderr
    assert loads(tmp_path) == {"m": 1}
    assert "2 answers stay unparsed" in said


@pytest.mark.long
def test_status_follows_a_live_run_and_says_when_its_driver_is_gone(tmp_path):
    model = sleeping("m", answer_seconds=3) | {"replicas": 1}
    sweep = write_sweep(tmp_path, datasets=[doubling_programs(tmp_path, 600)], models=[model])
    driver = start(tmp_path, "run", sweep, env=on_logical_gpus(tmp_path, 1))
    try:
        wait_until(lambda: list(tmp_path.glob("results/tables/grades/0-*")))
        wait_until(lambda: len(sql(tmp_path, "SELECT problem FROM results")) >= 20)
        live = wait_until(
            lambda: "is left" in (said := deskcheck(tmp_path, "status").stdout) and said
        )
    finally:
        driver.send_signal(signal.SIGKILL)
        driver.communicate()
    assert f"its driver is alive (process {driver.pid}" in live
    assert "of 600 answers are stored and graded" in live and "accuracy" in live
    assert "its driver is gone" in deskcheck(tmp_path, "status").stdout
    # A stopped run is a sample of the whole, and not its first rows.
    asked = [int(row["problem"][1:]) for row in sql(tmp_path, "SELECT problem FROM results")]
    assert len(asked) < 600 and max(asked) > 400
