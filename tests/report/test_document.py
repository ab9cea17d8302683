import json
import re

import pytest

from deskcheck.cli import main
from deskcheck.report import document
from deskcheck.report.document import write_report
from deskcheck.report.failures import MOST_FAILURES
from deskcheck.sandbox.protocol import SandboxError
from deskcheck.store.location import Location
from tests.support import FAIL, oracle, problem, run_study, tag

DOUBLE = "def f(x):\n    return 2 * x\n"
PROBLEMS = [problem(f"p{x}", DOUBLE, str(x)) for x in range(3)]


def wrong(asked):
    return tag(-1)


def data(html):
    return json.loads(re.search('<script id="data"[^>]*>(.*?)</script>', html)[1])


def prose(html):
    main = html[html.index("<main>") : html.index("</main>")]
    return " ".join(re.sub("<[^>]+>", "", main).replace("&#39;", "'").split())


def test_only_the_studies_that_were_run_have_figures(tmp_path, execute):
    run_study(tmp_path, execute, "output", PROBLEMS, {"m": oracle})
    html = write_report(Location.of(tmp_path), None, execute)
    assert [figure["name"] for figure in data(html)["figures"]] == ["ranking"]
    assert "m is right in 100.0%" in prose(html)
    assert "Failures" not in prose(html)


def test_failed_requests_are_neither_a_score_nor_a_failure_to_browse(tmp_path, execute):
    run_study(tmp_path, execute, "output", PROBLEMS, {"m": lambda asked: FAIL})
    html = write_report(Location.of(tmp_path), None, execute)
    assert data(html)["figures"] == data(html)["failures"] == []
    assert "no graded answers" in prose(html)
    assert "3 of 3 requests failed" in prose(html)


def test_the_command_reports_one_run_the_latest_unless_told(tmp_path, execute, capsys):
    views = run_study(tmp_path, execute, "output", PROBLEMS, {"old": wrong})
    [(old,)] = views.sql("SELECT run FROM runs").fetchall()
    run_study(tmp_path, execute, "output", PROBLEMS, {"new": oracle})
    out = tmp_path / "made" / "r.html"
    command = ["report", "--store", str(tmp_path), "--out", str(out), "--sandbox", "local"]

    assert main(command) == 0
    assert capsys.readouterr().out == f"{out}\n"
    latest = data(out.read_text())
    assert ([row["model"] for row in latest["figures"][0]["rows"]], latest["failures"]) == (
        ["new"],
        [],
    )
    assert main([*command, "--run", old[:6]]) == 0
    assert [f["keys"]["model"] for f in data(out.read_text())["failures"]] == ["old"] * 3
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
    assert "no true traces, because no sandbox was available" in prose(out.read_text())


def test_losing_the_sandbox_loses_only_the_traces(tmp_path, execute):
    def lost(requests):
        raise SandboxError("gone")

    run_study(tmp_path, execute, "output", PROBLEMS, {"m": wrong})
    html = write_report(Location.of(tmp_path), None, lost)
    assert len(data(html)["failures"]) == 3
    assert "the sandbox was lost" in prose(html)


def test_a_long_run_is_cut_short_and_says_so(tmp_path, execute):
    code = "def f(n):\n    t = 0\n    for i in range(n):\n        t += i\n    return t\n"
    run_study(tmp_path, execute, "output", [problem("p", code, "400")], {"m": wrong})
    [failure] = data(write_report(Location.of(tmp_path), None, execute))["failures"]
    assert len(failure["steps"]) == 300
    assert failure["caveat"] == "The run goes on after these 300 steps."


@pytest.mark.parametrize("thought", ["", "é" * 17_000], ids=["many", "long"])
def test_a_large_store_gives_a_stated_sample_under_25_mb(tmp_path, execute, thought):
    models = {
        "wordy": lambda asked: f"<think>{thought}</think>{tag(-1)}",
        "rare": lambda asked: oracle(asked) if asked.sample_index else wrong(asked),
    }
    run_study(tmp_path, execute, "output", PROBLEMS, models, samples=210)
    html = write_report(Location.of(tmp_path), None, execute)
    held = [failure["keys"]["model"] for failure in data(html)["failures"]]
    assert len(html.encode()) < 25_000_000
    assert 100 < len(held) < MOST_FAILURES if thought else len(held) == MOST_FAILURES
    assert f"A sample: {len(held)} of the run's 633 incorrect answers" in prose(html)
    assert held.count("rare") == 3


def test_a_figure_that_would_not_fit_is_left_out_aloud(tmp_path, execute, monkeypatch):
    run_study(tmp_path, execute, "output", PROBLEMS, dict.fromkeys("abcd", wrong))
    monkeypatch.setattr(document, "FIGURE_BYTES", 2000)
    html = write_report(Location.of(tmp_path), None, None)
    assert [figure["name"] for figure in data(html)["figures"]] == ["ranking"]
    assert "“comparisons” is left out: it has 12 rows" in prose(html)
