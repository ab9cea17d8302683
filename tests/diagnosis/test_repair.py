from functools import partial

import pytest

from deskcheck.diagnosis import judge, repair
from deskcheck.pipeline.diagnosing import diagnose_stored, plan_about, undiagnosed
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.sandbox.protocol import serial
from deskcheck.store.files import Store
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


def test_the_tool_arm_is_asked_in_the_words_and_under_the_id_that_it_was_released_with(
    tmp_path, execute
):
    heard = []

    def insists(asked):
        if asked.question.case.input == "12" and asked.question.details["arm"] == "tool":
            heard[:] = [message["content"] for message in asked.messages]
        return "[CALC]`6 * 7`[/CALC]"

    views = follow_up(tmp_path, execute, ":repair", repair.attempts, insists)
    assert heard[0].endswith(
        "\n\nBefore you answer, you may have small Python expressions evaluated for you. "
        "Write each between [CALC] and [/CALC], end your reply, and you will be told the results. "
        "Use literal values, operators, built-ins, their methods and `math`; the program's own "
        "names, lambdas and comprehensions are not available. You have up to 4 rounds."
    )
    wanted = "the result of `f(12)` between [ANSWER] and [/ANSWER]."
    assert heard[2::2] == [
        *[f"6 * 7 -> 42\n\nAsk for more, or give {wanted}"] * 3,
        f"6 * 7 -> 42\n\nThat was the last round. Give {wanted}",
    ]
    ids = "SELECT min(prompt_id) FROM _repair_attempts WHERE arm = 'tool'"
    assert views.sql(ids).fetchall() == [("1952a3a4f3d30980afb9",)]
