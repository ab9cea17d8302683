from dataclasses import replace

import pytest

import deskcheck
from deskcheck.errors import BrokeOff
from deskcheck.pipeline import grading
from deskcheck.pipeline.budget import Budget
from deskcheck.pipeline.control import Control
from deskcheck.pipeline.missing import Missing
from deskcheck.pipeline.plans import Plan, write_plan
from deskcheck.pipeline.postprocessing import Postprocessor
from deskcheck.pipeline.queues import ModelQueue, Priority
from deskcheck.pipeline.rows import question_row, read_question
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.records import Case, Message, Program, Question
from deskcheck.sandbox.protocol import Outcome, serial
from deskcheck.store.files import Store
from deskcheck.studies import STUDIES
from tests.support import (
    ENVIRONMENT,
    FAIL,
    ask_scripted,
    oracle,
    problem,
    rows,
    run_study,
    tag,
)

PROBLEMS = [problem(f"p{n}", "def f(n): return n", str(n)) for n in range(3)]


def question(n, **more):
    case = Case(Program(f"p{n}", "def f(n): return n", "f", "kin"), str(n), Outcome(value=str(n)))
    return Question(
        case, "output", "direct", (Message(role="user", content=f"f({n})?"),), str(n), **more
    )


def missing(store, plan, earlier=(), **run_model):
    run_model = RunModel("m", {}, **run_model)
    return Missing(Run(store, "test", [], [run_model], {}, ENVIRONMENT), run_model, plan, earlier)


def counting(asked):
    return {"m": lambda one: asked.append(one) or oracle(one)}


def test_a_question_comes_back_from_its_row_unchanged():
    whole = question(1, details={"a": [1]}, follow_ups=("Sure?",), interactive=True)
    whole = replace(whole, messages=(Message(role="system", content="Hi"), *whole.messages))
    assert read_question(question_row(whole, "d", "output")) == whole


def test_ids_are_the_same_in_every_release():
    row = question_row(question(1), "d", "output")
    assert (row["question_id"], row["prompt_id"]) == (
        "fcbd5437742b17ac901c",
        "8954d8315b632c647e85",
    )
    assert RunModel("m", {"model": "x"}).id == "bc043f28fe64ba35a0ac"


def test_questions_with_one_prompt_share_a_request_within_and_across_plans(tmp_path, execute):
    asked = []
    twins = [*PROBLEMS, problem("twin", "def f(n): return n", "0")]
    views = run_study(tmp_path, execute, "output", twins, counting(asked))
    assert (len(asked), rows(views, "SELECT n FROM accuracy")) == (3, [{"n": 4}])

    store, first, second = Store(tmp_path), Plan("a", "d", "output"), Plan("b", "d", "output")
    write_plan(store, first, [question(1), question(2)])
    write_plan(store, second, [question(2), question(3), question(3)])
    lacking = missing(store, second, [first], samples=2)
    assert [(r.question["input"], r.sample_index) for r in lacking] == [("3", 0), ("3", 1)]


def test_programs_are_asked_in_a_seeded_random_order_with_their_questions_together(tmp_path):
    store, plan = Store(tmp_path), Plan("a", "d", "output")
    write_plan(store, plan, [question(n, salt=salt) for n in range(3000) for salt in "ab"])

    def order(seed):
        asked = [int(r.question["input"]) for r in missing(store, plan, seed=seed, samples=2)]
        assert asked == [n for n in asked[::4] for _ in range(4)]
        return asked[::4]

    assert sorted(order(0)) == list(range(3000))
    assert order(0) == order(0) != order(1)
    assert 1300 < sum(order(0)[:300]) / 300 < 1700  # a stopped run is a fair sample


def test_stored_responses_are_graded_with_no_request_and_the_newest_grader_counts(
    tmp_path, execute, monkeypatch
):
    asked = []
    run_study(tmp_path, execute, "output", PROBLEMS, counting(asked))
    for path in tmp_path.glob("tables/grades/0-*"):
        path.unlink()
    views = run_study(tmp_path, execute, "output", PROBLEMS, counting(asked))
    assert rows(views, "SELECT accuracy, n FROM accuracy") == [{"accuracy": 1, "n": 3}]

    study = STUDIES["output"]
    newer = replace(
        study, judge_version=99, judge=lambda q, r, e: study.judge(replace(q, expected="0"), r, e)
    )
    monkeypatch.setattr(grading, "study_behind", lambda name: newer)
    views = run_study(tmp_path, execute, "output", PROBLEMS, counting(asked))
    assert rows(views, "SELECT accuracy, n FROM accuracy") == [{"accuracy": 1 / 3, "n": 3}]
    assert len(asked) == 3


def test_a_judge_that_crashes_marks_no_answer_wrong(tmp_path, execute, monkeypatch):
    study = STUDIES["output"]

    def brittle(question, response, execute):
        assert question.expected != "1"
        return study.judge(question, response, execute)

    monkeypatch.setattr(grading, "study_behind", lambda name: replace(study, judge=brittle))
    with pytest.raises(BrokeOff, match="1 responses are stored but could not be graded"):
        run_study(tmp_path, execute, "output", PROBLEMS, {"m": oracle})
    assert rows(deskcheck.connect(tmp_path), "SELECT accuracy, n FROM accuracy") == [
        {"accuracy": 1, "n": 2}
    ]


def test_one_studys_broken_judge_leaves_no_other_study_ungraded(tmp_path, execute, monkeypatch):
    store, run_model = Store(tmp_path), RunModel("m", {})
    run = Run(store, "test", [], [run_model], {}, ENVIRONMENT)
    plans = [Plan("a", "d", "tiers"), Plan("b", "d", "output")]
    run.start()
    for n, plan in enumerate(plans):
        write_plan(store, plan, [question(n)])
        run.list_plan(plan)
        ask_scripted(run, run_model, plan, oracle, execute)
    for path in tmp_path.glob("tables/grades/0-*"):
        path.unlink()
    broken = {"tiers": replace(STUDIES["tiers"], judge=None), "output": STUDIES["output"]}
    monkeypatch.setattr(grading, "study_behind", broken.get)
    queue = ModelQueue(run, run_model, serial(execute), Control())
    for plan in plans:
        queue.add(plan, Priority.FIRST_ANSWERS)
    with pytest.raises(BrokeOff, match="could not be graded"):
        Postprocessor(queue, [], store).grade()
    assert rows(deskcheck.connect(tmp_path), "SELECT study FROM results") == [{"study": "output"}]


def test_a_failure_counts_once_and_not_after_it_was_answered(tmp_path, execute):
    store, plan, run_model = Store(tmp_path), Plan("a", "d", "output"), RunModel("m", {})
    write_plan(store, plan, map(question, range(3)))
    run = Run(store, "test", [], [run_model], {}, ENVIRONMENT)
    ask_scripted(run, run_model, plan, lambda _: FAIL, execute)
    ask_scripted(run, run_model, plan, lambda a: FAIL if a.question.expected < "2" else "", execute)
    assert run.failures() == (2, "planted failure")


def test_a_dialogue_is_graded_on_its_last_turn_and_keeps_the_rest(tmp_path, execute):
    def comes_round(asked):
        return oracle(asked) if len(asked.messages) == 5 else tag(-1)

    views = run_study(
        tmp_path, execute, "output", PROBLEMS[:1], {"m": comes_round}, {"styles": ["rhda"]}
    )
    [row] = rows(views, "SELECT *, json_array_length(earlier_turns) AS earlier FROM results")
    assert (row["correct"], row["earlier"], row["completion_tokens"]) == (True, 2, 3)
    assert "Amend" in row["prompt"]


def test_a_later_stage_that_asks_for_one_sample_leaves_the_runs_count_alone(tmp_path, execute):
    store, plan, run_model = Store(tmp_path), Plan("a", "d", "output"), RunModel("m", {}, samples=3)
    write_plan(store, plan, [question(1)])
    run = Run(store, "test", [], [run_model], {}, ENVIRONMENT)
    ask_scripted(run, replace(run_model, samples=1), plan, oracle, execute)
    assert rows(deskcheck.connect(tmp_path), "SELECT samples FROM _run_models") == [{"samples": 3}]


def test_a_spent_budget_stops_the_asking_and_keeps_the_answers(tmp_path, execute):
    store, plan, run_model = Store(tmp_path), Plan("a", "d", "output"), RunModel("m", {})
    write_plan(store, plan, map(question, range(50)))
    run = Run(store, "test", [], [run_model], {}, ENVIRONMENT)
    with pytest.raises(BrokeOff, match="token_budget of 20 is spent"):
        ask_scripted(run, run_model, plan, oracle, execute, Control(Budget(20)), room=5)
    assert len(missing(store, plan)) == 40  # each request costs two tokens


def test_a_question_made_twice_stands_once_however_far_apart(tmp_path):
    def question(name, given):
        case = Case(Program(name, "def f(n): return n", "f", name), given, Outcome(value=given))
        return Question(case, "output", "direct", (Message(role="user", content=given),), given)

    made = [question(*pair) for pair in ("a1", "a1", "b1", "a2", "a1", "b1", "b2")]
    store, plan = Store(tmp_path), Plan("plan", "ours", "output")
    write_plan(store, plan, made)
    stored = list(plan.rows(store))
    assert [row["problem"] + row["input"] for row in stored] == ["a1", "b1", "a2", "b2"]
    assert [row["position"] for row in stored] == [0, 1, 2, 3]
