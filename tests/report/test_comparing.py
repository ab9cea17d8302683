"""`deskcheck compare`, on stores whose grades are given."""

import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from scipy import stats

import deskcheck
from deskcheck.cli import main
from deskcheck.report.comparing import compare
from deskcheck.report.gate import PairedSlice, judged, student_t
from deskcheck.report.reader import Reader
from deskcheck.store.database import fetch
from deskcheck.store.files import Store
from deskcheck.store.location import Location
from tests.graded import checkpoint, record

BEFORE = [1] * 70 + [0] * 30
WORSE = [0] * 20 + [1] * 55 + [0] * 25  # loses 20 and gains 5


@pytest.fixture
def gate(tmp_path, capsys):
    def run(*words):
        status = main(["compare", *words, "--store", str(tmp_path)])
        return status, "".join(capsys.readouterr())

    return run


def test_a_regression_across_runs_exits_3_and_lists_what_flipped(tmp_path, gate):
    record(tmp_path, {checkpoint(1): BEFORE})
    record(tmp_path, {checkpoint(2): WORSE})
    found = compare(Reader(Location.of(tmp_path)), "ours", "ours@1", 0.02)
    [one] = found.differences
    low, high = stats.ttest_rel(WORSE, BEFORE).confidence_interval()
    assert (one.n, one.lost, one.gained, one.verdict) == (100, 20, 5, "regression")
    assert (one.accuracy, one.baseline_accuracy, one.delta, one.low, one.high) == pytest.approx(
        (0.55, 0.7, -0.15, low, high), abs=1e-4
    )
    assert [flip.problem for flip in found.flips] == [f"p{n}" for n in (*range(20), *range(70, 75))]
    ids = [found.flips[0].id, found.flips[0].baseline_id]
    sql = "SELECT model, problem, correct FROM results WHERE list_contains(?, id) ORDER BY 1"
    assert deskcheck.connect(tmp_path).execute(sql, [ids]).fetchall() == [
        ("ours@1", "p0", True),
        ("ours@2", "p0", False),
    ]
    status, said = gate("ours@2", "ours@1", "--max-drop", "0.02")
    assert status == 3
    assert ids[0] in said
    assert "Lost (10 of 20)" in said
    assert said.endswith("Regression: accuracy fell by more than 0.02 on ours output direct.\n")
    assert gate("ours@2", "ours@1", "--max-drop", "0.15")[0] == 0  # no more than the margin


def test_a_closed_pipe_does_not_turn_a_regression_into_a_pass(tmp_path):
    record(tmp_path, {checkpoint(1): BEFORE, checkpoint(2): WORSE})
    reading, writing = os.pipe()
    os.close(reading)
    script = "import sys, deskcheck.cli; sys.exit(deskcheck.cli.main())"
    command = [sys.executable, "-c", script, "compare", "ours@2", "ours@1", "--store", tmp_path]
    assert subprocess.run(command, stdout=writing, check=False).returncode == 3
    os.close(writing)


def measured(delta, error, n=400, whole=True):
    return PairedSlice("d", "s", "t", "c", False, n, n, 0.5, 0.5, delta, error, 0, 0, n, whole)


def test_it_corrects_for_the_slices_that_it_tests_and_no_others():
    near, same, untested = measured(-0.042, 0.02), measured(0, 0.02), measured(0, 0.02, whole=False)
    assert [one.verdict for one in judged([near, untested], 0)] == ["regression", "not judged"]
    assert [one.verdict for one in judged([near, same], 0)] == ["unclear", "ok"]
    assert judged([measured(0.1, 0.02)], 0)[0].verdict == "better"


def test_the_detectable_drop_follows_the_error_and_the_margin():
    def detectable(error, max_drop):
        return judged([measured(0, error)], max_drop)[0].detectable

    assert detectable(0.02, 0) == 0.067  # (1.966 + 0.842) * sqrt(0.02**2 + 0.067 * 0.933 / 400)
    assert detectable(0.02, 0.1) == 0.122
    assert detectable(0.004, 0) == 0.025  # ten of 400 questions must flip


@pytest.mark.parametrize("degrees", [1, 2, 3, 10, 99, 2000])
def test_the_quantile_is_scipys(degrees):
    for p in 0.05, 0.001:
        assert student_t(p, degrees) == pytest.approx(stats.t.isf(p / 2, degrees))


def test_other_checkpoints_do_not_blunt_it(tmp_path):
    slightly = [0] * 16 + [1] * 59 + [0] * 25
    record(tmp_path, {checkpoint(1): BEFORE, checkpoint(2): slightly})
    second = compare(Reader(Location.of(tmp_path)), "ours@2", "ours@1").differences
    record(
        tmp_path, {checkpoint(step): BEFORE for step in range(3, 50)} | {checkpoint(50): slightly}
    )
    assert compare(Reader(Location.of(tmp_path)), "ours@50", "ours@1").differences == second
    assert second[0].verdict == "regression"


@pytest.mark.parametrize(
    ("outcomes", "status", "words"),
    [
        ([None] * 6 + BEFORE[6:], 1, "both answered 94 of 100 questions"),
        ([...] * 100, 1, "both answered 0 of 100 questions"),
        ([None] * 5 + BEFORE[5:], 0, "5 unanswered questions are left out"),
        ([1, 1], 1, "too few questions"),
    ],
)
def test_what_it_cannot_judge_does_not_pass(tmp_path, gate, outcomes, status, words):
    record(tmp_path, {checkpoint(1): BEFORE})
    record(tmp_path, {checkpoint(2): outcomes})
    found, said = gate("ours@2", "ours@1")
    assert (found, words in said, "No regression" in said) == (status, True, not status)


def test_an_interrupted_run_and_unlike_graders_do_not_pass(tmp_path, gate):
    record(tmp_path, {checkpoint(1): BEFORE})
    record(tmp_path, {checkpoint(2): BEFORE}, status="interrupted")
    grade = {"model_id": checkpoint(2).id, "question_id": "ours-0", "sample_index": 0, "serial": 1}
    Store(tmp_path).append("grades", [{**grade, "grader": 2, "verdict": "correct"}])
    status, said = gate("ours@2", "ours@1")
    assert (status, "was interrupted" in said, "deskcheck regrade" in said) == (1, True, True)


def test_names_that_cannot_be_compared_are_bad_input(tmp_path, gate):
    record(tmp_path, {checkpoint(1): BEFORE, checkpoint(9): BEFORE})
    record(tmp_path, {checkpoint(2): BEFORE}, datasets=["other"])
    for words, cause in [
        (("ours@3", "ours@1"), 'no model "ours@3"; its steps are 1, 2, 9'),
        (("ours@2", "ours@1"), "share no question"),
        (("ours@1", "ours@1"), "--baseline-run"),
        (("ours", "ours@1"), "may mean ours@2, the last of the latest run, or ours@9"),
    ]:
        status, said = gate(*words)
        assert (status, cause in said) == (2, True), said
    with pytest.raises(SystemExit):
        gate("ours@9", "ours@1", "--max-drop", "2")


def test_a_name_means_its_latest_weights_and_the_baseline_its_likest_settings(tmp_path, gate):
    hot = {"temperature": 1.0}
    first = record(tmp_path, {checkpoint(None): BEFORE, checkpoint(None, "base"): BEFORE})
    record(tmp_path, {checkpoint(None, "base", settings=hot): WORSE})
    record(tmp_path, {checkpoint(None, weights="retrained"): WORSE})
    assert gate("ours", "base")[0] == 3
    assert gate("ours", "base", "--run", first[:6])[0] == 0
    assert gate("ours", "ours", "--baseline-run", first)[0] == 3
    record(tmp_path, {checkpoint(None, settings={"top_p": 0.5}): BEFORE})
    assert "settings differ too" in gate("ours", "base")[1]


def test_an_earlier_run_stands_in_for_an_unfinished_one_only_with_all_its_questions(tmp_path, gate):
    record(tmp_path, {checkpoint(1): BEFORE, checkpoint(2): BEFORE})
    scheduled = {checkpoint(1): BEFORE, checkpoint(2): BEFORE, checkpoint(3): [...] * 100}
    record(tmp_path, scheduled, status="started")
    assert gate("ours@2", "ours@1")[0] == 0
    larger = {checkpoint(1): BEFORE + [1] * 100, checkpoint(2): BEFORE + [...] * 100}
    record(tmp_path, larger, status="interrupted")
    status, said = gate("ours@2", "ours@1")
    assert (status, "was interrupted" in said) == (1, True)


def test_it_names_the_run_that_holds_questions_which_it_leaves_out(tmp_path, gate):
    full = record(tmp_path, {checkpoint(1): BEFORE, checkpoint(2): WORSE})
    assert "--run" not in gate("ours@2", "ours@1")[1]
    record(tmp_path, {checkpoint(1): BEFORE, checkpoint(2): BEFORE}, datasets=["other"])
    assert f"other questions, which `--run {full}` compares" in gate("ours@2", "ours@1")[1]
    assert gate("ours@2", "ours@1", "--run", full)[0] == 3


def test_a_run_that_failed_to_make_some_of_its_questions_does_not_pass(tmp_path, gate):
    models = {checkpoint(1): BEFORE, checkpoint(2): BEFORE}
    record(tmp_path, models, status="incomplete", unmade=["other"])
    status, said = gate("ours@2", "ours@1")
    assert (status, "so it may lack questions" in said) == (1, True)
    record(tmp_path, models, status="incomplete")
    assert gate("ours@2", "ours@1")[0] == 0


def test_two_names_for_one_set_of_answers_pass_only_if_the_weights_are_known(tmp_path, gate):
    served = {"revision": None, "model": "policy"}
    record(tmp_path, {checkpoint(None, "base", settings=served): BEFORE})
    record(tmp_path, {checkpoint(2, settings=served): BEFORE})
    status, said = gate("ours@2", "base")
    assert (status, "its own `revision`" in said) == (1, True)
    record(tmp_path, {checkpoint(3, weights="w"): BEFORE, checkpoint(4, weights="w"): BEFORE})
    assert gate("ours@4", "ours@3")[0] == 0


def test_a_series_name_is_its_last_step_whichever_engine_loaded_last(tmp_path, gate):
    record(tmp_path, {checkpoint(1): BEFORE, checkpoint(2): WORSE})
    [row] = fetch(Location.of(tmp_path), "FROM _table('run_models') WHERE step = 1")
    row.pop("filename", None)
    Store(tmp_path).append("run_models", [row | {"time": datetime.now(UTC)}])
    assert gate("ours", "ours@1")[0] == 3


def test_a_series_is_judged_across_merged_stores_and_after_a_removal(tmp_path, gate):
    first = record(tmp_path, {checkpoint(1): BEFORE})
    record(other := tmp_path / "other", {checkpoint(2): WORSE, checkpoint(3): BEFORE})
    assert main(["merge", str(other), "--store", str(tmp_path)]) == 0
    assert (gate("ours@2", "ours@1")[0], gate("ours", "ours@1")[0]) == (3, 0)
    assert main(["rm", first, "--yes", "--store", str(tmp_path)]) == 0
    assert gate("ours", "ours@1")[0] == 2
    found = fetch(Location.of(tmp_path), "SELECT step, delta FROM history")
    assert found == [{"step": 2, "delta": 0}, {"step": 3, "delta": pytest.approx(0.15)}]
