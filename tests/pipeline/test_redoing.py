"""What a fault of ours or a limit decided is not kept for ever."""

from dataclasses import replace

import pytest

import deskcheck
from deskcheck.diagnosis.python import diagnoser
from deskcheck.errors import BrokeOff
from deskcheck.pipeline.diagnosing import diagnose_stored, undiagnosed
from deskcheck.pipeline.plans import Recipe, write_plan
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import Limits, serial
from deskcheck.store.files import Store
from deskcheck.studies import STUDIES
from deskcheck.studies.study import Context
from tests.support import ENVIRONMENT, ask_scripted, problem, rows, tag

MODEL = RunModel("m", {})
SMALL = Limits(memory_mb=128)
LARGE_INPUT = problem("large", "def f(n):\n    return len(bytearray(n)) > 0", "1")


def attempt(folder, study, problems, execute, model, limits=SMALL):
    store, options = Store(folder), STUDIES[study].options()
    plan = Recipe("ours", "", study, options).plan(ENVIRONMENT, store)
    if not plan.exists(store):
        write_plan(
            store, plan, STUDIES[study].questions(problems, options, Context(0, serial(execute)))
        )
    run = Run(store, "test", [], [MODEL], {"limits": vars(limits)}, ENVIRONMENT)
    run.start()
    run.list_plan(plan)
    ask_scripted(run, MODEL, plan, model, execute)
    return run, plan


def column(folder, sql):
    return [value for row in rows(deskcheck.connect(folder), sql) for value in row.values()]


def test_a_fault_in_a_study_is_no_exclusion_and_the_next_run_tries_again(tmp_path, execute):
    problems = [problem(name, f"def f(n):\n    return n + {name}", "1") for name in "12"]

    def faulty(requests):
        if any("n + 2" in request.code for request in requests):
            raise ValueError("planted")
        return execute(requests)

    for _ in range(2):
        run, plan = attempt(tmp_path, "output", problems, faulty, lambda _: tag(2))
        assert "of 2, and the next run tries again: ValueError('planted')" in plan.fault(run.store)
        assert column(tmp_path, "SELECT problem FROM results") == ["1"]
        assert column(tmp_path, "FROM exclusions") == []
    run, plan = attempt(tmp_path, "output", problems, execute, lambda _: tag(2))
    assert plan.fault(run.store) is None
    assert column(tmp_path, "SELECT problem FROM results ORDER BY ALL") == ["1", "2"]
    assert attempt(tmp_path, "output", problems, faulty, None)[1] == plan


def test_a_fault_in_a_diagnosis_is_raised_and_not_stored(tmp_path, execute, monkeypatch):
    run, _ = attempt(tmp_path, "output", [LARGE_INPUT], execute, lambda _: f"So {tag(False)}")
    monkeypatch.setattr(diagnoser, "read_claims", lambda *_: {}["planted"])
    with pytest.raises(BrokeOff, match="KeyError"):
        diagnose_stored(run, "m", serial(execute))
    assert len(list(undiagnosed(run, "m"))) == 1


def test_a_grade_that_met_a_limit_is_made_again_only_when_the_limit_changes(tmp_path):
    answers = iter([tag("f(200_000_000)")])  # so it cannot be asked twice
    verdicts = []
    for limits in SMALL, SMALL, Limits():
        with open_sandbox("local", limits) as sandbox:
            attempt(
                tmp_path, "input", [LARGE_INPUT], sandbox.execute, lambda _: next(answers), limits
            )
        verdicts += column(tmp_path, "SELECT verdict FROM results")
    assert verdicts == ["wrong", "wrong", "correct"]
    assert column(tmp_path, "SELECT count(*) FROM _table('grades')") == [2]


def test_a_diagnosis_that_met_a_limit_is_made_again_when_the_limit_changes(tmp_path, execute):
    program = problem("p", "def f(n):\n    big = bytes(200_000_000)\n    return n + 1", "1")
    said = f"n + 1 = 3, so {tag(3)}"
    run, _ = attempt(tmp_path, "output", [program], execute, lambda _: said)
    with open_sandbox("local", SMALL) as sandbox:
        diagnose_stored(run, "m", serial(sandbox.execute))
    assert "memory limit" in column(tmp_path, "SELECT evidence FROM diagnoses")[0]
    assert list(undiagnosed(run, "m")) == []
    run.limits = replace(SMALL, memory_mb=512)
    diagnose_stored(run, "m", serial(execute))
    assert column(tmp_path, "SELECT line FROM diagnoses") == [3]
