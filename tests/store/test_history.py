"""`history` and `models`, against tables worked by hand."""

import duckdb
import pytest
from scipy import stats

import deskcheck
from deskcheck.store import database
from deskcheck.store.files import Store
from deskcheck.store.settling import settle
from tests.graded import checkpoint, record
from tests.support import rows


def history(folder, columns, source="history"):
    with database.connect_to_query(folder, f"FROM {source}") as views:
        return views.sql(f"SELECT {columns} FROM {source} ORDER BY ALL").fetchall()


def test_checkpoints_of_several_runs_are_paired_with_the_first(tmp_path):
    first, last = [1, 0] * 50, [1] * 60 + [0, 1] * 5 + [0] * 30
    record(tmp_path, {checkpoint(20, tags=("sft",)): first, checkpoint(100): first})
    later = record(tmp_path, {checkpoint(100): first, checkpoint(300): last})
    views = deskcheck.connect(tmp_path)
    found = rows(views, "FROM history")
    assert [(r["model"], r["step"], r["tags"], r["accuracy"], r["n"]) for r in found] == [
        ("ours", 20, ["sft"], 0.5, 100),
        ("ours", 100, [], 0.5, 100),
        ("ours", 300, [], 0.65, 100),
    ]
    assert {(r["baseline"], r["baseline_step"]) for r in found} == {("ours@20", 20)}
    assert [found[0][key] for key in ("delta", "delta_low", "delta_high")] == [0, 0, 0]
    assert found[1]["run"] == later
    low, high = stats.ttest_rel(last, first).confidence_interval()
    ours = [found[2][key] for key in ("delta", "delta_low", "delta_high")]
    assert ours == pytest.approx([0.15, low, high], abs=1e-4)

    settle(Store(tmp_path), least_grades=0, grace_seconds=0)
    database.publish(Store(tmp_path))
    with duckdb.connect(tmp_path / "deskcheck.duckdb") as plain:
        assert rows(plain, "FROM history") == found
        tagged = "FROM accuracy JOIN models USING (run, model) WHERE list_contains(tags, 'sft')"
        assert plain.sql(f"SELECT model, series, step {tagged}").fetchall() == [
            ("ours@20", "ours", 20)
        ]


def test_it_agrees_with_accuracy_and_comparisons_on_families_and_samples(tmp_path):
    first = [(i % 2, i % 3 > 0) for i in range(40)]
    second = [(1, None), *((i % 5 > 0, 1) for i in range(39))]
    models = {checkpoint(1, samples=2): first, checkpoint(2, samples=2): second}
    record(tmp_path, models, family_size=3)
    columns = "accuracy, ci_low, ci_high, n, unanswered"
    found = history(tmp_path, f"step, {columns}, delta, delta_low, delta_high")[1]
    [rate] = history(tmp_path, columns, "accuracy WHERE model = 'ours@2'")
    [pair] = history(tmp_path, "delta, ci_low, ci_high", "comparisons WHERE model = 'ours@2'")
    assert found == pytest.approx((2, *rate, *pair))


def test_other_settings_and_other_questions_make_curves_of_their_own(tmp_path):
    record(tmp_path, {checkpoint(1): [0, 0, 0, 0], checkpoint(2): [1, 0, 0, 0]})
    hot = {"temperature": 1.0}
    record(
        tmp_path, {checkpoint(2, settings=hot): [1, 1, 0, 0], checkpoint(3, settings=hot): [1] * 4}
    )
    record(tmp_path, {checkpoint(2): [1, 0, 0, 0, 0], checkpoint(4): [1, 1, 0, 0, 0]})
    found = history(tmp_path, "questions, settings ->> 'temperature', step, baseline_step, delta")
    assert found == [
        (4, "0.6", 1, 1, 0),
        (4, "0.6", 2, 1, 0.25),
        (4, "1.0", 2, 2, 0),
        (4, "1.0", 3, 2, 0.5),
        (5, "0.6", 2, 2, 0),
        (5, "0.6", 4, 2, 0.2),
    ]
    assert history(tmp_path, "count(DISTINCT curve)") == [(3,)]


def test_a_step_that_was_trained_again_shows_its_latest_weights(tmp_path):
    record(tmp_path, {checkpoint(1): [0, 0], checkpoint(2): [1, 1]})
    record(tmp_path, {checkpoint(2, weights="again"): [1, 0]})
    assert history(tmp_path, "step, accuracy, n, retrained") == [
        (1, 0, 2, False),
        (2, 0.5, 2, True),
    ]


def test_an_unfinished_checkpoint_has_no_score_and_is_no_baseline(tmp_path):
    models = {
        checkpoint(1): [1] * 19 + [...],
        checkpoint(2): [1] * 18 + [None] * 2,
        checkpoint(3): [0] * 19 + [None],
        checkpoint(4): [1] * 19 + [0],
    }
    record(tmp_path, models)
    assert history(tmp_path, "step, accuracy, unanswered, baseline_step, delta") == [
        (1, None, 1, None, None),
        (2, None, 2, None, None),
        (3, 0, 1, 3, 0),
        (4, 0.95, 0, 3, 1),
    ]


def test_a_baseline_is_named_in_the_sweep_or_in_the_query(tmp_path):
    record(tmp_path, {checkpoint(None, "base"): [1, 1, 1, 1], checkpoint(1): [0, 0, 0, 0]})
    named = {"baseline": "ours@2"}
    record(tmp_path, {checkpoint(2, **named): [1, 0, 0, 0], checkpoint(3, **named): [1, 1, 1, 0]})
    columns = "step, baseline, baseline_step, delta"
    assert history(tmp_path, columns) == [
        (1, "ours@2", 2, -0.25),
        (2, "ours@2", 2, 0),
        (3, "ours@2", 2, 0.5),
    ]
    assert history(tmp_path, columns, "history_against('base')")[2] == (3, "base", None, -0.25)
    assert history(tmp_path, columns, "history_against('none')")[2] == (3, "none", None, None)
    record(tmp_path, {checkpoint(4): [1, 1, 0, 0]})
    assert history(tmp_path, columns)[3] == (4, "ours@1", 1, 0.5)


def test_new_weights_with_no_answer_yet_do_not_show_the_old_ones_score(tmp_path):
    both = {"datasets": ["a", "b"]}
    record(tmp_path, {checkpoint(1): [1] * 4, checkpoint(2): [1] * 4}, **both)
    again = {
        checkpoint(1, weights="one"): [0, 0, ..., ...],
        checkpoint(2, weights="two"): [...] * 4,
    }
    record(tmp_path, again, status="interrupted", **both)
    assert history(tmp_path, "step, dataset, accuracy, n, unanswered, retrained") == [
        (1, "a", 0, 2, 0, True),
        (1, "b", None, 0, 2, True),
        (2, "a", None, 0, 2, True),
        (2, "b", None, 0, 2, True),
    ]


def test_checkpoints_that_different_releases_graded_are_not_paired(tmp_path):
    def regrade(step):
        grade = {"model_id": checkpoint(step).id, "sample_index": 0, "serial": 1, "grader": 2}
        regraded = [grade | {"question_id": f"ours-{n}", "verdict": "correct"} for n in range(2)]
        Store(tmp_path).append("grades", regraded)

    record(tmp_path, {checkpoint(1): [1, 0], checkpoint(2): [1, 0]})
    regrade(2)
    columns = "step, baseline, delta, delta_low IS NULL"
    assert history(tmp_path, columns) == [(1, "ours@1", 0, False), (2, "ours@1", None, True)]
    regrade(1)
    assert history(tmp_path, columns)[1] == (2, "ours@1", 0, False)
