"""A sweep over five languages, and what a user does with it afterwards."""

import json

import pytest

import deskcheck as package
from tests.command import BIN, deskcheck, environment, served, sql, write_sweep
from tests.scripted_server import ScriptedServer
from tests.support import tag
from tests.toolchains import NATIVE, require

HALVES = {
    "python": "def f(n):\n    return int(n / 2)",
    "javascript": "function f(n) {\n  return Math.trunc(n / 2);\n}",
    "java": "static int f(int n) {\n    return n / 2;\n}",
    "cpp": "int f(int n) {\n    return n / 2;\n}",
    "rust": "fn f(n: i32) -> i32 {\n    n / 2\n}",
}


@pytest.fixture
def halves(tmp_path, execute):
    for language in NATIVE:
        require(language, execute)
    rows = [{"id": "half", "language": k, "code": v, "input": "-7"} for k, v in HALVES.items()]
    (tmp_path / "ours.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return {"format": "programs", "path": "ours.jsonl"}


def test_a_model_that_floors_in_java_is_found_out(tmp_path, halves):
    def floors_in_java(request):
        return tag(-4 if "```java\n" in request.prompt else -3)

    with ScriptedServer(floors_in_java) as server:
        sweep = {"datasets": [halves], "studies": ["output", "state"], "models": [served(server)]}
        deskcheck(tmp_path, "run", write_sweep(tmp_path, **sweep))
    deltas = sql(tmp_path, "SELECT language, delta FROM languages WHERE study = 'output'")
    assert {row["language"]: row["delta"] for row in deltas} == {
        "python": None,
        "javascript": 0,
        "java": -1,
        "cpp": 0,
        "rust": 0,
    }
    untraced = sql(tmp_path, "FROM exclusions WHERE study = 'state' AND reason LIKE '%trace%'")
    assert len(untraced) == len(NATIVE)

    [wrong] = sql(tmp_path, "FROM results WHERE language = 'java'")
    shown = deskcheck(tmp_path, "show", wrong["id"]).stdout
    assert "f(-7)" in shown and "only Python is traced" in shown
    deskcheck(tmp_path, "report", "--out", "report.html")
    assert "Other languages against Python" in (tmp_path / "report.html").read_text()

    deskcheck(tmp_path, "export", "questions", "--out", "questions.jsonl")
    exported = map(json.loads, (tmp_path / "questions.jsonl").read_text().splitlines())
    [question] = [one for one in exported if one["question_id"] == wrong["question_id"]]
    assert package.grade("[ANSWER]-3L[/ANSWER]", question).verdict == "correct"


def test_answers_made_elsewhere_are_scored(tmp_path, halves):
    (tmp_path / "answers.csv").write_text("id,response\nhalf.java,-3L\nhalf.rust,-4\n")
    flags = ["--dataset", "programs:ours.jsonl", "--task", "output", "--model", "m"]
    deskcheck(tmp_path, "score", "answers.csv", *flags)
    verdicts = {row["language"]: row["verdict"] for row in sql(tmp_path, "FROM results")}
    assert verdicts == {"java": "correct", "rust": "wrong"}


def test_grade_takes_a_language(halves):
    call = {"code": HALVES["rust"], "input": "-7", "language": "rust", "sandbox": "local"}
    assert package.grade("[ANSWER]-3[/ANSWER]", **call).verdict == "correct"
    assert package.grade("[ANSWER]f(-6)[/ANSWER]", task="input", **call).verdict == "correct"
    assert package.grade("[ANSWER]f(-8)[/ANSWER]", task="input", **call).verdict == "wrong"


def test_a_missing_toolchain_is_named_and_nothing_starts(tmp_path, halves):
    bare = environment(PATH=str(BIN), DOCKER_HOST=f"unix://{tmp_path}/none")
    assert "`rustc` is not on PATH" in " ".join(
        deskcheck(tmp_path, "doctor", env=bare).stdout.split()
    )
    with ScriptedServer(lambda request: "") as server:
        sweep = write_sweep(tmp_path, datasets=[halves], models=[served(server)])
        refused = deskcheck(tmp_path, "run", sweep, status=2, env=bare).stderr
    assert "toolchain" in refused and "deploy/" in refused
    assert not server.requests and not (tmp_path / "results").exists()
