from functools import partial

import pytest

from deskcheck.diagnosis import judge, repair
from deskcheck.diagnosis.repair import calculator
from deskcheck.pipeline.diagnosing import diagnose_stored, plan_about, undiagnosed
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.records import Response, Turn
from deskcheck.sandbox.protocol import serial
from deskcheck.store.files import Store
from deskcheck.studies import STUDIES
from tests.support import ENVIRONMENT, ask_scripted, oracle, problem, rows, run_study, tag

CODE = "def f(a):\n    b = a * 7\n    c = b + 1\n    return c\n"
PROBLEMS = [problem(f"p{a}", CODE, str(a)) for a in range(12, 18)]


def slips(asked):
    """Multiplies wrongly in line 2, but for p17, where it adds wrongly in the last step."""
    a = int(asked.question.case.input)
    b = a * 7 + (10 if a < 17 else 0)
    c = b + (1 if a < 17 else 3)
    return f"line 2: b = {b}\nline 3: c = {c}\n{tag(c)}"


def follow_up(folder, execute, stage, questions, model):
    """Runs a later stage on the mistakes of `slips`."""
    views = run_study(folder, execute, "output", PROBLEMS, {"m": slips})
    store, run_model = Store(folder), RunModel("m", {"scripted": "m"})
    run = Run(store, "test", [], [run_model], {}, ENVIRONMENT)
    [(run.id,)] = views.sql("SELECT run FROM runs").fetchall()
    assert len(list(undiagnosed(run, "m"))) == len(PROBLEMS)
    diagnose_stored(run, "m", serial(execute))
    assert len(list(undiagnosed(run, "m"))) == 0
    plan = plan_about(store, run.id, "m", stage, questions)
    run.list_plan(plan)
    ask_scripted(run, run_model, plan, model, execute)
    return views


def calculates(asked):
    last = asked.messages[-1]["content"]
    if "[CALC]" in last:
        return f"[CALC]{asked.question.case.input} * 7[/CALC]"
    if " -> " in last:
        return tag(int(last.split(" -> ")[1].split()[0]) + 1)
    return slips(asked)


def listens(asked):
    _, told, correction = asked.messages[-1]["content"].partition("what comes next.")
    true_b = str(int(asked.question.case.input) * 7)
    return oracle(asked) if told and true_b in correction else slips(asked)


@pytest.mark.parametrize(
    ("model", "fixed", "gain"),
    [
        (calculates, {"retry": 0, "tool": 1, "continue": 0}, {"tool": 1, "continue": 0}),
        (listens, {"retry": 0, "tool": 0, "continue": 1}, {"tool": 0, "continue": 1}),
        (oracle, {"retry": 1, "tool": 1, "continue": 1}, {"tool": 0, "continue": 0}),
    ],
)
def test_each_arm_measures_what_it_claims(tmp_path, execute, model, fixed, gain):
    views = follow_up(tmp_path, execute, ":repair", repair.attempts, model)
    found = {row["arm"]: row for row in rows(views, "FROM repairs WHERE category = 'computation'")}
    assert {arm: row["fixed"] for arm, row in found.items()} == fixed
    assert {arm: row["gain"] for arm, row in found.items()} == {"retry": None, **gain}
    # Telling p17 its true `c` is telling it the answer.
    assert [(row["n"], row["given_away"]) for row in (found["retry"], found["continue"])] == [
        (6, 0),
        (5, 1),
    ]
    assert rows(views, "SELECT accuracy, n FROM accuracy") == [{"accuracy": 0, "n": 6}]


def test_continue_keeps_the_reasoning_up_to_the_slip_and_no_further(tmp_path, execute):
    views = follow_up(tmp_path, execute, ":repair", repair.attempts, oracle)
    [(prompt,)] = views.sql("SELECT prompt FROM repair_attempts WHERE gives_away").fetchall()
    assert "line 2: b = 119" in prompt
    assert "122" not in prompt
    assert rows(views, "SELECT line, count(*) AS n FROM diagnoses GROUP BY 1 ORDER BY 1") == [
        {"line": 2, "n": 5},
        {"line": 3, "n": 1},
    ]
    assert views.sql("SELECT category, share, n FROM error_categories").fetchall() == [
        ("computation", 1, 6)
    ]


def test_a_judges_labels_are_kept_apart(tmp_path, execute):
    def labels(asked):
        return {"12": tag("Control flow"), "13": "Hard to say."}.get(
            asked.question.case.input, tag("computation")
        )

    views = follow_up(tmp_path, execute, ":judge", partial(judge.questions, "m"), labels)
    query = "SELECT category, agrees, count(*) FROM model_labels GROUP BY ALL ORDER BY ALL"
    assert views.sql(query).fetchall() == [
        ("computation", True, 4),
        ("control_flow", False, 1),
        (None, None, 1),
    ]
    assert views.sql("SELECT DISTINCT category FROM diagnoses").fetchall() == [("computation",)]


@pytest.fixture
def question(context):
    study = STUDIES["output"]
    return next(iter(study.questions(PROBLEMS, study.options(), context)))


@pytest.mark.parametrize(
    ("expression", "told"),
    [
        ("math.gcd(12, 18) << 2  # a comment", "-> 24"),
        ("1, 'ab'[::-1]", "-> (1, 'ba')"),
        ("[][0]", "raises IndexError"),
        ("f(12)", "the name f is not available"),
        ("(lambda a: a * 7 + 1)(12)", "not available"),
        ("[a * 7 + 1 for a in [12]]", "not available"),
        ("eval('1')", "the name eval is not available"),
        ("().__class__", "not available"),
        ("import os", "not a Python expression"),
    ],
)
def test_the_calculator_takes_expressions_but_not_programs(question, execute, expression, told):
    response = Response((Turn("", "", f"[CALC]{expression}[/CALC]"),))
    assert told in calculator.follow_up(question, response, execute)[-1]["content"]


def test_the_calculator_closes_after_its_last_round(question, execute):
    turns = (Turn("", "", "[CALC]1[/CALC]"),) * calculator.ROUNDS
    assert "last round" in calculator.follow_up(question, Response(turns), execute)[-1]["content"]
    assert calculator.follow_up(question, Response((*turns, turns[0])), execute) is None
