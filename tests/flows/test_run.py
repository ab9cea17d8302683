"""Whole sweeps through the real command: Prefect, Ray, the sandbox and the store."""

import json
import os
import shutil
import signal
from collections import Counter

import duckdb
import psutil
import pytest

from deskcheck.store.files import Store
from tests.command import (
    alive,
    deskcheck,
    doubling_programs,
    environment,
    finish,
    number_in,
    plant_namesakes,
    served,
    sql,
    start,
    wait_until,
    write_sweep,
)
from tests.scripted_server import Reply, ScriptedServer
from tests.support import tag


def right(request):
    return tag(2 * number_in(request))


def test_a_planted_accuracy_is_measured_exactly_and_nothing_is_asked_twice(tmp_path):
    def three_in_four(request):
        return right(request) if number_in(request) % 4 else tag(-1)

    plant_namesakes(tmp_path)
    (too_long_for_a_socket := tmp_path / ("scratch" * 20)).mkdir()
    data = [doubling_programs(tmp_path, 40)]
    studies = {"output": {"styles": ["direct", "cot"]}}
    key = environment(OPENAI_API_KEY="sk-never-stored", TMPDIR=str(too_long_for_a_socket))
    with ScriptedServer(three_in_four) as server, ScriptedServer(right) as moved:
        sweep = write_sweep(tmp_path, datasets=data, studies=studies, models=[served(server)])
        first = deskcheck(tmp_path, "run", sweep, env=key)
        assert "75.0%" in first.stdout
        assert sql(tmp_path, "SELECT style, accuracy, n FROM accuracy ORDER BY style") == [
            {"style": "cot", "accuracy": 0.75, "n": 40},
            {"style": "direct", "accuracy": 0.75, "n": 40},
        ]
        assert server.count == 80

        with duckdb.connect(tmp_path / "results/deskcheck.duckdb") as analyst:
            models = [served(moved, concurrency=3)]
            write_sweep(tmp_path, datasets=data, studies=studies, models=models)
            assert deskcheck(tmp_path, "run", sweep).stdout == first.stdout
            assert moved.count == 0
            assert sql(tmp_path, "SELECT attempts, answers FROM runs") == [
                {"attempts": 2, "answers": 80}
            ]

            models = [served(server, samples=3), served(moved, "other")]
            write_sweep(tmp_path, datasets=data, studies=studies, models=models)
            plan = deskcheck(tmp_path, "run", sweep, "--dry-run").stdout
            row = next(line for line in plan.splitlines() if line.startswith("| served"))
            assert [cell.strip() for cell in row.split("|")[2:5]] == ["240", "80", "160"]
            assert sum(prompt in plan for prompt in {r.prompt for r in server.requests}) == 2

            deskcheck(tmp_path, "run", sweep)
            assert (server.count, moved.count) == (240, 80)
            assert len({(r.prompt, r.body["seed"]) for r in server.requests}) == 240
            assert analyst.sql("SELECT count(*) FROM results").fetchall() == [(80 + 240 + 80,)]
    stored = json.dumps([sql(tmp_path, f"FROM {view}") for view in ("runs", "results")])
    assert "sk-never-stored" not in stored + first.stderr


@pytest.mark.long
def test_failures_count_in_no_accuracy_and_a_dead_model_stops_no_other(tmp_path):
    mended = []

    def patchy(request):
        if request.body["model"] == "locked" and not mended:
            return Reply("bad key", status=401)
        if number_in(request) < 2 and not mended:
            return Reply("maximum context length is 10 tokens", status=400)
        return {2: "No idea.", 3: Reply(tag(6), finish="length")}.get(
            number_in(request), right(request) + "\x00\ud83d"
        )

    with ScriptedServer(patchy) as server:
        models = [served(server), served(server, "locked")]
        sweep = write_sweep(tmp_path, datasets=[doubling_programs(tmp_path, 10)], models=models)
        done = deskcheck(tmp_path, "run", sweep, status=1)
        assert "2 requests failed" in done.stderr
        assert done.stdout.startswith("The run is incomplete")
        counts = (
            "SELECT accuracy, n, unparsed, truncated, failed FROM accuracy WHERE model='served'"
        )
        assert sql(tmp_path, counts) == [
            {"accuracy": 0.75, "n": 8, "unparsed": 1, "truncated": 1, "failed": 2}
        ]
        assert sql(tmp_path, "SELECT status, unanswered FROM runs") == [
            {"status": "incomplete", "unanswered": 12}
        ]
        mended.append(True)
        before = server.count
        deskcheck(tmp_path, "run", sweep)
        assert server.count - before == 12
    assert sql(tmp_path, counts) == [
        {"accuracy": 0.8, "n": 10, "unparsed": 1, "truncated": 1, "failed": 0}
    ]


@pytest.mark.long
def test_an_ended_run_leaves_no_process_and_resumes_with_no_duplicate(tmp_path):
    open_below, order = [20], []

    def stalling(request):
        if (number := number_in(request)) not in order:
            order.append(number)
        stall = order.index(number) >= open_below[0]
        return Reply(right(request), delay_seconds=3600 * stall)

    def stored():
        return sql(tmp_path, "SELECT count(*) AS n FROM results")[0]["n"]

    with ScriptedServer(stalling) as server:
        data = [doubling_programs(tmp_path, 80)]
        sweep = write_sweep(tmp_path, datasets=data, models=[served(server, concurrency=4)])
        for end in signal.SIGKILL, signal.SIGINT, signal.SIGHUP:
            gentle = end != signal.SIGKILL
            before = server.count
            running = start(tmp_path, "run", sweep)
            wait_until(lambda before=before: server.count >= before + 24 or running.poll())  # noqa: B023
            wait_until(lambda: stored() == open_below[0])
            live = deskcheck(tmp_path, "status").stdout
            assert "its driver is alive" in live and "100.0%" in live
            assert f"{open_below[0]} of 80 answers" in live
            family = psutil.Process(running.pid).children(recursive=True)
            (os.killpg if gentle else os.kill)(running.pid, end)  # as a terminal does
            assert finish(running).returncode == (1 if gentle else -9)
            wait_until(lambda family=family: not alive(family), seconds=90)
            status = "interrupted" if gentle else "started"
            assert sql(tmp_path, "SELECT status FROM runs") == [{"status": status}]
            ended = "is interrupted" if gentle else "its driver is gone"
            assert ended in deskcheck(tmp_path, "status").stdout
            open_below[0] += 20
        deskcheck(tmp_path, "run", sweep)
    asked_twice = {n for n, times in Counter(map(number_in, server.requests)).items() if times > 1}
    in_flight = {order[20 * end + n] for end in (1, 2, 3) for n in range(4)}
    assert asked_twice == in_flight
    assert sql(tmp_path, "SELECT accuracy, n FROM accuracy") == [{"accuracy": 1, "n": 80}]


def test_the_starter_sweep_runs_on_a_real_model_which_a_repeat_does_not_load(tmp_path):
    pytest.importorskip("transformers")
    first = deskcheck(tmp_path, "run", "--limit", 3)
    assert "loading into" in first.stderr
    assert "Try next" in first.stderr
    results = sql(tmp_path, "FROM results")
    assert len(results) == 3
    assert all(row["response"] and row["completion_tokens"] > 0 for row in results)
    assert sql(tmp_path, "SELECT count(*) > 3 AS kept FROM traces") == [{"kept": True}]
    [model] = sql(tmp_path, "SELECT models FROM runs")[0]["models"]
    assert len(model["revision"]) == 40
    assert model["engine_version"]
    assert "loading into" not in deskcheck(tmp_path, "run", "--limit", 3).stderr


@pytest.mark.long
def test_a_dry_run_counts_the_real_token_limit_and_adds_nothing_to_an_older_store(tmp_path):
    Store(tmp_path / "results")
    shutil.rmtree(tmp_path / "results/tables/turns")
    before = sorted(tmp_path.glob("results/**/*"))
    with ScriptedServer(lambda request: "") as server:
        model = served(server, engine_args={"max_completion_tokens": 5000})
        data = [doubling_programs(tmp_path, 2)]
        sweep = write_sweep(tmp_path, datasets=data, studies=["output"], models=[model])
        plan = deskcheck(tmp_path, "run", sweep, "--dry-run").stdout
    row = next(line for line in plan.splitlines() if line.startswith("| served"))
    assert (row.split("|")[6].strip(), sorted(tmp_path.glob("results/**/*"))) == ("10000", before)
