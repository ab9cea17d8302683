import random
import statistics
from dataclasses import replace
from itertools import combinations

import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import deskcheck
from deskcheck.pipeline.consulting import plan_for
from deskcheck.pipeline.measuring import measure_plan
from deskcheck.pipeline.plans import Plan, write_plan
from deskcheck.pipeline.prices import Prices
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.records import Case, Program, Question
from deskcheck.sandbox.protocol import Outcome, serial
from deskcheck.store.files import Store
from tests.support import (
    ENVIRONMENT,
    FAIL,
    CutOff,
    ask_scripted,
    oracle,
    rows,
    run_questions,
    tag,
)


def question(number, code="def f(): return 1", prompt=None):
    case = Case(Program(str(number), code, "f", str(number)), "", Outcome(value="1"))
    messages = ({"role": "user", "content": prompt or f"question {number}"},)
    return Question(case, "output", "direct", messages, "1")


def planted(marks):
    """`marks[problem][sample]` is 1, 0, or None for a request that fails."""

    def model(asked):
        mark = marks[int(asked.question.case.program.problem)][asked.sample_index]
        return FAIL if mark is None else tag(mark)

    return model


def start(folder, *run_models):
    run = Run(Store(folder), "test", [], run_models, {}, ENVIRONMENT)
    run.start()
    return run


def ask(run, run_model, plan, made, model, execute):
    write_plan(run.store, plan, made)
    run.list_plan(plan)
    ask_scripted(run, run_model, plan, model, execute)


def test_comparisons_agree_with_the_paired_t_test_and_holm(tmp_path, execute):
    dice = random.Random(0)

    def mark(rate):
        return None if dice.random() < 0.2 else int(dice.random() < rate)

    rates = {"a": 0.7, "b": 0.6, "c": 0.55, "d": 0.3}
    marks = {name: [[mark(p), mark(p)] for _ in range(150)] for name, p in rates.items()}
    models = {name: planted(marks[name]) for name in rates} | {"down": lambda asked: FAIL}
    views = run_questions(
        tmp_path, execute, "output", [*map(question, range(150))], models, samples=2
    )
    got = {(row["model"], row["other_model"]): row for row in rows(views, "FROM comparisons")}

    def score(samples):
        answered = [one for one in samples if one is not None]
        return statistics.mean(answered) if answered else None

    tests = {}
    for a, b in combinations(rates, 2):
        scores = zip(map(score, marks[a]), map(score, marks[b]), strict=True)
        tests[a, b] = stats.ttest_rel(*zip(*(s for s in scores if None not in s), strict=True))
    corrected = multipletests([test.pvalue for test in tests.values()], method="holm")[1]
    assert len(got) == 12
    for ((a, b), test), p_value in zip(tests.items(), corrected, strict=True):
        low, high = test.confidence_interval()
        for row, ends in (got[a, b], [low, high]), (got[b, a], [-high, -low]):
            assert [row["ci_low"], row["ci_high"]] == pytest.approx(ends, abs=1e-6)
            assert row["delta"] == pytest.approx(sum(ends) / 2)
            assert row["delta"] == pytest.approx(row["accuracy"] - row["other_accuracy"])
            assert row["p_value"] == pytest.approx(p_value, rel=1e-3)
            assert (row["n"], row["pairs"]) == (test.df + 1, 6)


def test_two_runs_of_one_name_are_compared_on_the_questions_that_they_share(tmp_path, execute):
    runs = []
    for step, numbers, marks in (1, range(4), [1, 0, 0, 0]), (2, range(1, 5), [0, 1, 1, 0, 1]):
        run_model = RunModel("ours", {"step": step})
        runs.append(run := start(tmp_path, run_model))
        plan, model = Plan(f"plan{step}", "ours", "output"), planted([[one] for one in marks])
        ask(run, run_model, plan, map(question, numbers), model, execute)
    views = deskcheck.connect(tmp_path)
    earlier, later = (run.id for run in runs)
    sql = "SELECT run, other_run, model, delta, n FROM run_comparisons ORDER BY delta"
    assert views.sql(sql).fetchall() == [
        (earlier, later, "ours", -2 / 3, 3),
        (later, earlier, "ours", 2 / 3, 3),
    ]
    assert rows(views, "FROM comparisons") == []


def test_a_scored_model_is_compared_with_those_of_other_runs(tmp_path, execute):
    marks = {"x": [1, 1, 1, 0], "y": [1, 0, None, 0], "swept": [0, 0, 0, 0], "apart": [1, 1, 1, 1]}
    for name, engine in ("x", "external"), ("y", "external"), ("swept", "vllm"), ("apart", "vllm"):
        run_model = RunModel(name, {"name": name}, engine=engine)
        plan, model = Plan("plan", "ours", "output"), planted([[one] for one in marks[name]])
        ask(start(tmp_path, run_model), run_model, plan, map(question, range(4)), model, execute)
    sql = """SELECT model, other_model, delta, n, pairs FROM run_comparisons
             WHERE delta > 0 ORDER BY ALL"""
    assert deskcheck.connect(tmp_path).sql(sql).fetchall() == [
        ("apart", "x", 1 / 4, 4, 5),
        ("apart", "y", pytest.approx(2 / 3), 3, 5),
        ("x", "swept", 3 / 4, 4, 5),
        ("x", "y", 1 / 3, 3, 5),
        ("y", "swept", 1 / 3, 3, 5),
    ]


def test_costs_add_up_to_what_was_really_spent(tmp_path, execute):
    ours = RunModel("ours", {"n": 1}, prices=Prices(1e6, 1e7))
    judge = RunModel("judge", {"n": 2})
    run = start(tmp_path, ours, judge)
    shared = question(0, prompt="one two three four")

    def model(asked):
        return FAIL if asked.question.case.program.problem == "2" else f"so {tag(1)}"

    ask(run, ours, Plan("a", "ours", "output"), [shared, question(1), question(2)], model, execute)
    ask(run, ours, Plan("b", "ours", "tiers"), [shared], model, execute)
    for run_model, stage, details in (ours, ":repair", {}), (judge, ":judge", {"judge": "judge"}):
        made = [replace(question(5, prompt=f"about {stage} again"), details=details)]
        ask(run, run_model, Plan(stage[1:], "", stage, about="ours"), made, oracle, execute)
    authoring = plan_for(run.store, [[{"role": "user", "content": "write"}]])
    ask_scripted(run, ours, authoring, lambda asked: "def f(): pass", execute)

    views = deskcheck.connect(tmp_path)
    columns = "model, study, n, responses, prompt_tokens, completion_tokens, seconds, cost"
    assert views.sql(f"SELECT {columns} FROM costs ORDER BY ALL").fetchall() == [
        ("judge", "judge", 1, 1, 3, 1, 0.5, None),
        ("ours", "authoring", 1, 1, 1, 3, 0.5, 31),
        ("ours", "output", 2, 1.5, 2 + 2, 1 + 2, 0.75, 34),
        ("ours", "repair", 1, 1, 3, 1, 0.5, 13),
        ("ours", "tiers", 1, 0.5, 2, 1, 0.25, 12),
    ]
    totals = "SELECT sum(prompt_tokens), sum(completion_tokens) FROM "
    assert views.sql(totals + "costs").fetchall() == views.sql(totals + "_responses").fetchall()
    assert views.sql(totals + "runs").fetchall() == [(6, 4)]


def test_thinking_groups_answers_by_powers_of_two(tmp_path, execute):
    said = [tag(1), f"a b {tag(1)}", f"a b c {tag(0)}", CutOff("a b c d e"), "", FAIL]
    models = {"m": lambda asked: said[int(asked.question.case.program.problem)]}
    views = run_questions(tmp_path, execute, "output", [*map(question, range(6))], models)
    sql = "SELECT min_tokens, max_tokens, accuracy, n, unparsed, truncated FROM thinking ORDER BY 1"
    assert views.sql(sql).fetchall() == [
        (0, 1, 0.5, 2, 1, 0),
        (3, 4, 0.5, 2, 0, 0),
        (5, 8, 0, 1, 0, 1),
    ]


def measured(folder, execute, made, marks):
    views = run_questions(folder, execute, "output", made, {"m": planted(marks)})
    [listed] = views.sql("SELECT plan, dataset, study FROM _run_plans").fetchall()
    measure_plan(Store(folder), Plan(*listed), serial(execute))
    return views, Plan(*listed)


def test_program_metrics_join_to_results_and_are_measured_once(tmp_path, execute):
    loop = "def f():\n    # count\n    for n in range(3):\n        if n > 1:\n            return 1"
    long = "def f():\n    for n in range(10**6):\n        pass\n    return 1"
    views, plan = measured(tmp_path, execute, [question(0, loop), question(1, long)], [[1], [1]])
    sql = """SELECT lines, cyclomatic_complexity, steps
             FROM results JOIN program_metrics USING (question_id) ORDER BY problem"""
    assert views.sql(sql).fetchall() == [(4, 3, 7), (4, 2, None)]
    again = []
    measure_plan(Store(tmp_path), plan, lambda work, items: again.extend(items) or iter(()))
    assert again == []


def test_complexity_agrees_with_scipys_mann_whitney(tmp_path, execute):
    dice = random.Random(1)
    sizes = [dice.randrange(8) for _ in range(61)]
    made = [
        question(i, "def f():\n" + "    x = 1 + 2\n" * n + "    return 1")
        for i, n in enumerate(sizes)
    ]
    views, _ = measured(tmp_path, execute, made, [[int(dice.random() > n / 9)] for n in sizes])
    answers = rows(views, "FROM results JOIN program_metrics USING (question_id)")
    found = {row["metric"]: row for row in rows(views, "FROM complexity")}
    assert len(found) == 9
    assert found["lines"]["p_value"] < 0.01 and found["cyclomatic_complexity"]["p_value"] > 0.999
    for metric in found.keys() - {"cyclomatic_complexity", "call_depth", "files"}:
        lost, won = ([a[metric] for a in answers if a["correct"] is side] for side in (False, True))
        test, row = stats.mannwhitneyu(lost, won, method="asymptotic"), found[metric]
        assert (row["u"], row["solved"], row["unsolved"]) == (test.statistic, len(won), len(lost))
        assert row["p_value"] == pytest.approx(test.pvalue, rel=1e-3)
        signs = [(a > b) - (a < b) for a in lost for b in won]
        assert row["effect_size"] == pytest.approx(statistics.mean(signs))
        medians = [statistics.median(won), statistics.median(lost)]
        assert [row["solved_median"], row["unsolved_median"]] == pytest.approx(medians)


def test_complexity_tests_nothing_when_every_problem_is_solved(tmp_path, execute):
    views, _ = measured(tmp_path, execute, [question(0), question(1)], [[1], [1]])
    sql = "SELECT DISTINCT solved, unsolved, effect_size, p_value FROM complexity"
    assert views.sql(sql).fetchall() == [(2, 0, None, None)]
