import json
import re
import time

import pytest

from deskcheck.cli import main
from deskcheck.report import contents
from deskcheck.report.browsing.sample import MOST_INCORRECT, MOST_OTHERS
from deskcheck.report.document import write_report
from deskcheck.sandbox.protocol import SandboxError
from deskcheck.store.location import Location
from tests.support import FAIL, oracle, problem, run_study, tag

DOUBLE = "def f(x):\n    return 2 * x\n"
PROBLEMS = [problem(f"p{x}", DOUBLE, str(x)) for x in range(3)]


def wrong(asked):
    return tag(-1)


def data(html):
    return json.loads(re.search('<script id="data"[^>]*>(.*?)</script>', html)[1])


def figures(html):
    return data(html)["results"]["figure"]


def held(html):
    return data(html)["answers"]["rows"]


def cautions(html):
    return " ".join(one["text"] for one in data(html)["results"]["cautions"])


def test_only_the_studies_that_were_run_have_figures(tmp_path, execute):
    run_study(tmp_path, execute, "output", PROBLEMS, {"m": oracle})
    html = write_report(Location.of(tmp_path), None, execute)
    assert list(figures(html)) == ["ranking"]
    assert [row["verdict"] for row in held(html)] == ["correct"] * 3


def test_failed_requests_are_no_score(tmp_path, execute):
    run_study(tmp_path, execute, "output", PROBLEMS, {"m": lambda asked: FAIL})
    html = write_report(Location.of(tmp_path), None, execute)
    assert figures(html) == {}
    assert [row["verdict"] for row in held(html)] == ["failed"] * 3
    assert "3 of 3 requests failed" in cautions(html)


def test_the_command_reports_one_run_the_latest_unless_told(tmp_path, execute, capsys):
    views = run_study(tmp_path, execute, "output", PROBLEMS, {"old": wrong})
    [(old,)] = views.sql("SELECT run FROM runs").fetchall()
    run_study(tmp_path, execute, "output", PROBLEMS, {"new": oracle})
    out = tmp_path / "made" / "r.html"
    command = ["report", "--store", str(tmp_path), "--out", str(out), "--sandbox", "local"]

    assert main(command) == 0
    assert capsys.readouterr().out == f"{out}\n"
    assert [row["model"] for row in figures(out.read_text())["ranking"]["rows"]] == ["new"]
    assert main([*command, "--run", old[:6]]) == 0
    assert [row["model"] for row in held(out.read_text())] == ["old"] * 3
    assert main([*command, "--run", "nope"]) == 2
    assert 'no run "nope"' in capsys.readouterr().err
    assert main([*command, "--out", str(tmp_path)]) == 2
    assert "cannot write" in capsys.readouterr().err


def test_the_command_works_with_no_sandbox_and_says_so(tmp_path, execute, capsys, monkeypatch):
    run_study(tmp_path, execute, "output", PROBLEMS, {"m": wrong})
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    out = tmp_path / "r.html"
    assert main(["report", "--store", str(tmp_path), "--out", str(out), "--sandbox", "docker"]) == 0
    assert "no true traces" in capsys.readouterr().err
    assert data(out.read_text())["answers"]["untraced"] == "no sandbox was available"


def test_losing_the_sandbox_loses_only_the_traces(tmp_path, execute):
    def lost(requests):
        raise SandboxError("gone")

    run_study(tmp_path, execute, "output", PROBLEMS, {"m": wrong})
    html = write_report(Location.of(tmp_path), None, lost)
    caveats = [row["detail"]["trace"]["caveat"] for row in held(html)]
    assert caveats == ["There is no trace: the sandbox was lost."] * 3


def test_a_slow_machine_loses_no_trace(tmp_path, execute, monkeypatch):
    problems = [problem(f"p{x}", DOUBLE, str(x)) for x in range(20)]
    run_study(tmp_path, execute, "output", problems, {"m": wrong})
    clock, late = time.monotonic, [0]
    monkeypatch.setattr(time, "monotonic", lambda: clock() + late[0])

    def slow(requests):
        outcomes = execute(requests)
        late[0] += 3600
        return outcomes

    html = write_report(Location.of(tmp_path), None, slow)
    assert [len(row["detail"]["trace"]["steps"]) for row in held(html)] == [3] * 20


def test_a_long_run_is_cut_short_and_says_so(tmp_path, execute):
    code = "def f(n):\n    t = 0\n    for i in range(n):\n        t += i\n    return t\n"
    run_study(tmp_path, execute, "output", [problem("p", code, "400")], {"m": wrong})
    [row] = held(write_report(Location.of(tmp_path), None, execute))
    trace = row["detail"]["trace"]
    assert len(trace["steps"]) == 300
    assert trace["caveat"] == "The run goes on after these 300 steps."


@pytest.mark.parametrize("thought", ["", "é" * 17_000], ids=["many", "long"])
def test_a_large_store_gives_a_stated_sample_under_25_mb(tmp_path, execute, thought):
    models = {
        "wordy": lambda asked: f"<think>{thought}</think>{tag(-1)}",
        "rare": lambda asked: oracle(asked) if asked.sample_index else wrong(asked),
    }
    run_study(tmp_path, execute, "output", PROBLEMS, models, samples=210)
    html = write_report(Location.of(tmp_path), None, execute)
    wrongs = [row["model"] for row in held(html) if row["verdict"] == "wrong"]
    assert len(html.encode()) < 25_000_000
    assert 100 < len(wrongs) < MOST_INCORRECT if thought else len(wrongs) == MOST_INCORRECT
    assert thought or len(held(html)) == MOST_INCORRECT + MOST_OTHERS
    assert data(html)["answers"]["total"] == 1260
    assert wrongs.count("rare") == 3


def test_a_figure_that_would_not_fit_is_left_out_aloud(tmp_path, execute, monkeypatch):
    run_study(tmp_path, execute, "output", PROBLEMS, dict.fromkeys("abcd", wrong))
    monkeypatch.setattr(contents, "FIGURE_BYTES", 3500)
    html = write_report(Location.of(tmp_path), None, None)
    assert list(figures(html)) == ["ranking"]
    assert "“Head to head” is left out: it has 12 rows" in cautions(html)
