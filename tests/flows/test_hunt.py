"""Hunts through the real command."""

import itertools
import json
import math
import random
import re
import signal
from collections import Counter

import pytest

from tests import gpu_engine
from tests.command import deskcheck, environment, served, sql, start, wait_until, write_sweep
from tests.report.browser import chromium, visiting
from tests.scripted_server import Reply, ScriptedServer
from tests.support import tag

PROGRAMS = 6
FINDS = "SELECT * EXCLUDE (run, id, passing_id) FROM weaknesses ORDER BY model, problem, weakness"


def remainders(folder):
    rows = [
        {"id": f"p{n}", "code": f"def f(n):\n    return n % {n + 3}\n", "input": "17"}
        for n in range(PROGRAMS)
    ]
    (folder / "ours.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return [{"format": "programs", "path": "ours.jsonl"}]


def reply(request):
    """All but `sound` take a remainder as C does. Each slips now and then, by the seed."""
    divisor = int(re.search(r"% (\d+)\n```", request.prompt)[1])
    n = int(request.prompt.rpartition("\nf(")[2].partition(")")[0])
    if random.Random(request.body["seed"]).random() < 0.03:
        return tag(99)
    return tag(n % divisor if request.body["model"] == "sound" else int(math.fmod(n, divisor)))


def test_models_on_one_gpu_hunt_in_turn_and_are_asked_each_others_finds(tmp_path):
    env = environment(
        PYTHONPATH=gpu_engine.install(tmp_path / "plugins"), RAY_OVERRIDE_RESOURCES='{"GPU": 1}'
    )
    with ScriptedServer(reply) as server:
        sweep = write_sweep(
            tmp_path,
            datasets=remainders(tmp_path),
            studies={"output": {}, "hunt": {"budget": 24, "rewrites": []}},
            models=[gpu_engine.on_gpus(server, name, gpus=1) for name in ("c", "sound", "java")],
        )
        done = deskcheck(tmp_path, "run", sweep, env=env)
    turns = [pid for pid, _ in itertools.groupby(r.body["pid"] for r in server.requests)]
    loads = Counter(
        model for model, _ in {(r.body["model"], r.body["pid"]) for r in server.requests}
    )
    assert len(turns) == len(set(turns)) and max(loads.values()) <= 2
    assert "idle, so it is unloaded" not in done.stderr
    assert "with a find" in done.stdout

    [found] = sql(
        tmp_path,
        """SELECT (SELECT list(t ORDER BY t) FROM (
                       SELECT model, programs, weak_programs, n <= 24 * programs AS kept FROM hunts
                   ) t) AS hunts,
                  (SELECT list(w) FROM weaknesses w) AS weaknesses,
                  (SELECT list(t) FROM weakness_transfer t) AS transfers,
                  (SELECT list(DISTINCT study) FROM results) AS studies,
                  (SELECT sum(responses) FROM costs) AS paid,
                  (SELECT status FROM runs) AS status""",
    )
    assert [list(row.values()) for row in found["hunts"]] == [
        ["c", PROGRAMS, PROGRAMS, True],
        ["java", PROGRAMS, PROGRAMS, True],
        ["sound", PROGRAMS, 0, True],
    ]
    assert {row["failing_input"] for row in found["weaknesses"]} == {"-1"}
    # Where a model slips on 1, the partner can be a negative multiple, on which it is right.
    apart = [row for row in found["weaknesses"] if not row["passing_input"].startswith("-")]
    assert len(apart) > PROGRAMS
    assert all("`n` is negative" in row["operations"][0] for row in apart)
    assert {(row["model"], row["other_model"], row["transfers"]) for row in found["transfers"]} >= {
        ("c", "java", True),
        ("java", "c", True),
        ("c", "sound", False),
    }
    assert (found["studies"], found["status"]) == (["output"], "finished")
    assert found["paid"] == pytest.approx(server.count)

    first = found["weaknesses"][0]
    assert "f(-1)" in deskcheck(tmp_path, "show", first["id"], "--sandbox", "local").stdout
    [report] = tmp_path.glob("results/reports/*.html")
    with chromium() as browser, visiting(browser) as (page, complaints):
        page.goto(f"{report.as_uri()}#/weaknesses")
        shown = page.locator(".weakness").first.inner_text()
    assert complaints == []
    assert all(words in shown for words in ("Fails", "f(-1)", "Passes", "is negative", "Shares it"))


@pytest.mark.long
def test_a_killed_hunt_and_one_with_failed_requests_resume_to_the_same_finds(tmp_path):
    trouble = []

    def troubled(request):
        if "slow" in trouble:
            return Reply(reply(request), delay_seconds=0.5)
        refused = "refusing" in trouble and request.body["seed"] % 9 == 0
        return Reply("no", status=400) if refused else reply(request)

    def asked(requests):
        return {(request.prompt, request.body["seed"]) for request in requests}

    with ScriptedServer(reply) as calm, ScriptedServer(troubled) as server:
        keys = {"datasets": remainders(tmp_path), "studies": {"hunt": {"rewrites": []}}}
        sweep = write_sweep(tmp_path, models=[served(calm, "c")], **keys)
        deskcheck(tmp_path, "run", sweep, "--store", "calm")
        wanted = sql(tmp_path, FINDS, "--store", "calm")
        assert len(wanted) == PROGRAMS

        write_sweep(tmp_path, models=[served(server, "c")], **keys)
        trouble[:] = ["slow"]
        running = start(tmp_path, "run", sweep)
        wait_until(lambda: server.count > 60)
        running.send_signal(signal.SIGKILL)
        running.communicate()

        trouble[:] = ["refusing"]
        assert "hunts stopped early" in deskcheck(tmp_path, "run", sweep, status=1).stderr
        assert sql(tmp_path, "SELECT unfinished > 0 AS stopped FROM hunts") == [{"stopped": True}]
        trouble.clear()
        deskcheck(tmp_path, "run", sweep)
        assert sql(tmp_path, FINDS) == wanted
        assert asked(server.requests) == asked(calm.requests)

        paid = server.count
        write_sweep(
            tmp_path, models=[served(server, "c"), served(server, "twin", model="c")], **keys
        )
        deskcheck(tmp_path, "run", sweep)
        assert server.count == paid
        assert len(sql(tmp_path, "FROM weaknesses WHERE model = 'twin'")) == PROGRAMS

    deskcheck(tmp_path, "export", "finds", "--out", "finds.jsonl")
    with ScriptedServer(reply) as server:
        data = [{"format": "programs", "path": "finds.jsonl"}]
        sweep = write_sweep(tmp_path, datasets=data, models=[served(server, "c")])
        deskcheck(tmp_path, "run", sweep, "--store", "suite")
    query = (
        "SELECT metadata ->> 'side' AS side, count(*) AS n, mode(correct) AS mostly FROM results"
    )
    assert sql(tmp_path, f"{query} GROUP BY ALL ORDER BY ALL", "--store", "suite") == [
        {"side": "failing", "n": PROGRAMS, "mostly": False},
        {"side": "passing", "n": PROGRAMS, "mostly": True},
    ]
