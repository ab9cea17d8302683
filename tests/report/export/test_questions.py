"""Questions go out, are answered with nothing but the export, and come back in."""

import json
import os
import shutil
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

import deskcheck
from deskcheck.studies import STUDIES
from deskcheck.studies.vm.grading import write_answer
from deskcheck.studies.vm.tasks import excerpt
from tests.support import oracle, problem, rows, run_study, tag

LOAD = """
import datasets, json, sys
loaded = datasets.load_dataset(sys.argv[1])
print(json.dumps({split: part.to_list() for split, part in loaded.items()}))
"""

PLANNED = [name for name in STUDIES.names() if name != "hunt"]  # which asks as it goes


@pytest.fixture(scope="module")
def views(every_study):
    with deskcheck.connect(every_study) as connection:
        yield connection


@pytest.fixture(scope="module")
def questions(views):
    return rows(views, "FROM questions")


def step_by_step(row, turn):
    """Right, and in a rollout one state at a time."""
    if not row["interactive"]:
        return tag(row["expected"])
    truth = excerpt(row["code"])
    return tag(write_answer(truth, "vm_step", truth.states[: turn + 1]))


def converse(row, model):
    turns = [model(row, 0)]
    while deskcheck.grade(turns, row, sandbox="local").next_messages:
        turns.append(model(row, len(turns)))
    return turns


def test_hugging_face_datasets_loads_the_questions(command, every_study, questions, tmp_path):
    command("export", "questions", "--store", every_study, "--out", tmp_path / "set")
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    done = subprocess.run(
        [sys.executable, "-c", LOAD, tmp_path / "set"],
        env=os.environ | offline,
        capture_output=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"test": questions}
    assert "| ours | output | output | rhda | 3 |" in (tmp_path / "set" / "README.md").read_text()


def test_a_row_holds_the_whole_conversation(questions):
    by_style = {row["style"]: row for row in questions if row["study"] == "output"}
    roles = [message["role"] for message in by_style["shown"]["messages"]]
    assert roles == ["user", "assistant", "user"]
    assert [len(by_style[style]["follow_ups"]) for style in ("direct", "rhda")] == [0, 2]
    assert {row["task"] for row in questions if row["interactive"]} == {"vm_rollout"}


@pytest.mark.parametrize("study", PLANNED)
def test_expected_is_a_correct_answer_to_every_question(questions, study):
    graded = [deskcheck.grade(tag(q["expected"]), q) for q in questions if q["study"] == study]
    assert {(one.verdict, one.exact) for one in graded} == {("correct", True)}


def test_answers_made_elsewhere_score_back_in(command, every_study, tmp_path):
    store = shutil.copytree(every_study, tmp_path / "store")
    exported = command("export", "questions", "--store", store, "--format", "jsonl").out
    questions = [json.loads(line) for line in exported.splitlines()]
    most_turns = {}
    with (tmp_path / "answers.jsonl").open("w") as file:
        for row in questions:
            *earlier, last = turns = converse(row, step_by_step)
            most_turns[row["task"]] = max(len(turns), most_turns.get(row["task"], 0))
            right = {"response": last, "earlier_turns": [{"text": text} for text in earlier]}
            for said in (right, {"response": "I cannot say.", "earlier_turns": []}):
                print(json.dumps({"question_id": row["question_id"], **said}), file=file)
    assert most_turns["output"] == most_turns["probe"] == 3 < most_turns["vm_rollout"]

    command("score", file.name, "--model", "away", "--store", store, "--sandbox", "local")
    with deskcheck.connect(store) as views:
        query = "SELECT sample_index, verdict, question_id FROM results WHERE model = 'away'"
        scored = views.sql(query).fetchall()
    assert {row["study"] for row in questions} == set(PLANNED)
    assert sorted(scored) == sorted(
        (*sample, row["question_id"])
        for row in questions
        for sample in ((0, "correct"), (1, "unparsed"))
    )


def test_grade_agrees_with_the_sweep_on_every_stored_answer(views):
    stored = rows(views, "FROM results JOIN (SELECT question_id, answer_key FROM questions) "
                         "USING (question_id) WHERE model = 'parrot'")  # fmt: skip
    assert {row["verdict"] for row in stored} == {"correct", "wrong", "truncated"}
    for row in stored:
        turns = [turn["text"] for turn in json.loads(row["earlier_turns"] or "[]")]
        cut = row["verdict"] == "truncated"
        graded = deskcheck.grade([*turns, row["response"]], row["answer_key"], truncated=cut)
        assert (graded.verdict, graded.answer) == (row["verdict"], row["answer"])
        assert graded.details == json.loads(row["grade_details"] or "{}")
        assert graded.next_messages is None


def test_next_messages_are_what_a_sweep_would_send(tmp_path, execute):
    sent = []

    def model(asked):
        sent.append(list(asked.messages))
        return "<think>Hm.</think>It doubles."

    doubling = [problem("p", "def f(n):\n    return n * 2\n", "3")]
    views = run_study(tmp_path, execute, "output", doubling, {"m": model}, {"styles": ["rhda"]})
    [row] = rows(views, "FROM questions")
    said = ["<think>Hm.</think>It doubles."] * 3
    further = [deskcheck.grade(said[:count], row).next_messages for count in (1, 2, 3)]
    assert [row["messages"], *further] == [*sent, None]


def test_questions_come_from_one_run_and_replace_only_an_export(command, execute, tmp_path):
    store, out = tmp_path / "store", tmp_path / "set"
    problems = [problem(f"p{n}", "def f(n):\n    return n * 2\n", str(n)) for n in range(2)]
    for count in (2, 1):
        views = run_study(store, execute, "output", problems[:count], {"m": oracle})
    [(first,)] = views.sql("SELECT arg_min(run, started) FROM runs").fetchall()

    def exported(*arguments):
        command("export", *arguments, "--store", store, "--out", out)
        return pq.read_table(out / "test.parquet")["problem"].to_pylist()

    assert exported("questions") == ["p0"]
    assert exported("questions", "--run", first[:6]) == ["p0", "p1"]
    backwards = ("FROM questions ORDER BY problem DESC;", "--format", "dataset")
    assert exported(*backwards, "--run", first) == ["p1", "p0"]
    assert "twice" in command("export", *backwards, "--store", store, "--out", out, status=2).err
    (out / "notes.txt").write_text("mine")
    refused = command("export", "questions", "--store", store, "--out", out, status=2)
    assert "other than an export" in refused.err
    assert (out / "notes.txt").read_text() == "mine"
