"""`deskcheck questions`, as a user runs it."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pyarrow.parquet as pq
import pytest
import yaml

import deskcheck
from tests import command as shell
from tests.report.export.every_study import STUDY_OPTIONS
from tests.report.export.test_questions import LOAD
from tests.support import rows, tag

HALVES = ("--split", "train=0.5,test=0.5")


def program(n, **more):
    return {"id": f"p{n}", "code": f"def f(x):\n    return x * {n} + 77\n", "input": "3", **more}


@pytest.fixture
def questions(command, tmp_path, monkeypatch):
    """Writes `programs` as the data set `ours`, and its questions to the folder `out`."""
    monkeypatch.chdir(tmp_path)

    def run(programs, *flags, status=0):
        (tmp_path / "ours.jsonl").write_text("".join(json.dumps(row) + "\n" for row in programs))
        usual = "--dataset", "programs:ours.jsonl", "--sandbox", "local", "--out", "out"
        return command("questions", *usual, "--workers", 1, *flags, status=status)

    return run


def read(folder="out"):
    files = (name for name in sorted(os.listdir(folder)) if name.endswith(".parquet"))
    return {name[:-8]: pq.read_table(f"{folder}/{name}").to_pylist() for name in files}


def sides(folder="out"):
    return {row["problem"]: split for split, held in read(folder).items() for row in held}


def test_the_questions_are_a_runs_and_take_no_model_ray_or_prefect(every_study, tmp_path):
    sweep = {
        "datasets": [{"format": "programs", "path": "ours.jsonl"}],
        "studies": {**STUDY_OPTIONS, "hunt": {}},
        "models": [{"model": "nowhere/checkpoint-*", "base_url": "http://127.0.0.1:9"}],
        "diagnose": {"reader": "absent"},
    }
    for name in "ours.jsonl", "other.jsonl":
        (tmp_path / name).write_bytes((every_study.parent / name).read_bytes())
    (tmp_path / "sweep.yaml").write_text(yaml.safe_dump(sweep))
    shell.plant_namesakes(tmp_path)
    (barred := tmp_path / "barred").mkdir()  # in the workers too
    for name in "ray", "prefect", "torch":
        (barred / f"{name}.py").write_text(f"raise SystemExit('{name} was imported')")
    path = os.pathsep.join(filter(None, [str(barred), os.environ.get("PYTHONPATH")]))
    flags = "sweep.yaml", "--out", "out", "--sandbox", "local"
    done = shell.deskcheck(tmp_path, "questions", *flags, env=shell.environment(PYTHONPATH=path))

    with deskcheck.connect(every_study) as views:
        asked = rows(views, "FROM questions")
    [written] = read(tmp_path / "out").values()
    unmeasured = dict.fromkeys(("run", "steps", "depth"))
    assert [row | unmeasured for row in written] == [row | unmeasured for row in asked]
    assert all(row["steps"] and row["depth"] and row["tier"] for row in written)
    assert "hunt on ours is left out" in done.stderr
    assert "the code is not valid Python" in done.stdout
    assert not (tmp_path / "results").exists()


def test_trainers_get_only_what_one_turn_can_ask(questions):
    styles = "studies.output.styles=[cot, rhda, {name: cot, tools: [python]}]"
    looping = program(1, code="def g(n):\n    return n and g(n - 1)\n", entry_point="g")
    said = questions([looping], "--layout", "trl", "--set", styles)
    [[row]] = read().values()
    assert ("several turns" in said.out, "offers tools" in said.out) == (True, True)
    assert (row["style"], row["steps"], row["depth"], row["tier"]) == ("cot", 4, 4, "regular")
    assert [message["role"] for message in row["prompt"]] == ["user"]
    assert deskcheck.grade(tag(0), row["answer_key"], sandbox="local").strict
    # Names that GRPOTrainer passes to a reward function itself, or reads from a row.
    assert not row.keys() & {
        *("prompts", "completions", "completion_ids", "trainer_state", "log_extra", "log_metric"),
        *("messages", "completion", "label", "tools", "image", "images", "environment"),
    }


def test_verl_and_sft_rows_and_the_machines_difficulty(questions):
    flags = "--study", "output", "--study", "vm", "--set"
    flags += ("studies.vm={per_tier: 1, tiers: [call], tasks: [vm_step, vm_final], styles: [cot]}",)
    questions([program(2)], "--layout", "verl", *flags)
    first, step, whole = read()["test"]
    assert first["data_source"] == "deskcheck/ours/output"
    assert [row["extra_info"]["index"] for row in (first, step, whole)] == [0, 1, 2]
    assert deskcheck.grade(tag(83), first["reward_model"]["ground_truth"], sandbox="local").strict
    assert (step["steps"], whole["tier"]) == (1, "call")
    assert whole["depth"] > 1

    said = questions([program(2)], "--layout", "sft", *flags)
    bare, _, worked = (row["completion"] for row in read()["test"])
    assert bare == [{"role": "assistant", "content": tag(83)}]
    assert worked[0]["content"].count("\nStep ") == whole["steps"] - 1
    assert "studies.output.styles=[cot]" in said.err


def test_the_data_grows_and_nothing_moves_or_leaks(questions):
    programs = [program(n, family=f"family{n // 2}") for n in range(16)]
    questions(programs, *HALVES)
    before = sides()
    assert len(before) == 16
    assert all(before[f"p{n}"] == before[f"p{n + 1}"] for n in range(0, 16, 2))
    train, test = (next(p for p in programs if before[p["id"]] == s) for s in ("train", "test"))
    renamed = {**test, "id": "renamed", "family": "new", "code": test["code"].replace("x", "y")}
    bridge = {**train, "id": "bridge", "code": test["code"]}

    # In the same folder, even if the newcomers stand first.
    said = questions([bridge, renamed, *programs], *HALVES)
    assert sides() == before | {"renamed": "test"}
    assert "its family is in one split and its code in another" in said.out

    # In another folder, with another seed and only a sample.
    flags = "--out", "again", "--limit", "12", "--set", "seed=5"
    questions([*programs, bridge, renamed], *HALVES, *flags)
    assert len(sides("again")) >= 11
    assert sides("again").items() <= sides().items()


def test_one_split_never_replaces_another(questions, tmp_path):
    questions([program(1), program(2)], "--split", "train", "--layout", "trl")
    train = (tmp_path / "out" / "train.parquet").read_bytes()
    said = questions([program(2), program(3)], "--layout", "trl")
    assert "1 of the questions in test" in said.err
    refused = questions([program(3)], status=2)
    assert "another layout" in refused.err
    nothing = questions([program(4, input="1 / 0")], "--layout", "trl", status=2)
    assert "not an argument list that evaluates" in nothing.err
    assert (tmp_path / "out" / "train.parquet").read_bytes() == train
    assert sorted(os.listdir("out")) == ["README.md", "test.parquet", "train.parquet"]

    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    load = [sys.executable, "-c", LOAD, "out"]
    loaded = subprocess.run(load, env=os.environ | offline, capture_output=True, check=True)
    assert json.loads(loaded.stdout) == read()


def test_a_store_keeps_the_questions_for_score_and_export(questions, command, tmp_path):
    questions([program(n) for n in range(8)], "--store", "kept", *HALVES)
    answers = [
        {"question_id": row["question_id"], "response": tag(row["expected"])}
        for row in read()["test"]
    ]
    command("export", "questions", "--store", "kept", "--out", "exported", *HALVES)
    assert read("exported") == read()
    command("export", "questions", "--store", "kept", "--out", "exported")
    assert read("exported")["train"] == read()["train"]

    (tmp_path / "answers.jsonl").write_text("".join(json.dumps(row) + "\n" for row in answers))
    command("score", "answers.jsonl", "--store", "kept", "--model", "m", "--sandbox", "local")
    with deskcheck.connect("kept") as views:
        assert views.sql("SELECT accuracy, n FROM accuracy").fetchall() == [(1, len(answers))]


def test_training_on_a_copy_of_a_public_test_set_is_warned_of(questions, shared):
    lines = (shared / "data" / "cruxeval" / "cruxeval.jsonl").read_text().splitlines()
    copy = json.loads(lines[0]) | {"id": "mine"}
    copy["code"] = copy["code"].replace("output", "found")
    idiom = program(1, code="def f(a, b):\n    return a + b\n", input="1, 2")  # HumanEval/53
    said = questions([copy, idiom], "--layout", "trl")
    assert "humaneval" not in said.err
    assert "1 of the questions in test.parquet" in said.err
    assert "public test set cruxeval" in said.err
    assert "public" not in questions([copy], "--layout", "trl", "--split", "test").err


@pytest.mark.long
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_no_process_outlives_the_command(tmp_path, ending):
    shell.doubling_programs(tmp_path, 50_000)
    flags = "--dataset", "programs:ours.jsonl", "--sandbox", "local", "--out", "out"
    process = shell.start(tmp_path, "questions", *flags)
    while "making the questions" not in process.stderr.readline():
        assert process.poll() is None
    children = psutil.Process(process.pid).children(recursive=True)
    (os.killpg if ending == signal.SIGINT else os.kill)(process.pid, ending)
    shell.finish(process)
    shell.wait_until(lambda: not shell.alive(children))
    assert not (tmp_path / "out").exists()
