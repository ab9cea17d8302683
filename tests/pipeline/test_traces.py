import shutil

import deskcheck
from deskcheck.pipeline.plans import Plan
from deskcheck.pipeline.traces import trace_plan
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import Limits, serial
from deskcheck.store.files import Store
from tests.support import oracle, problem, run_study

CODE = "def f(n):\n    x = 1\n    for i in range(n):\n        x *= 3\n    return 6 // n + x"


def planned(folder, execute, *inputs):
    problems = [problem("triple", CODE, *inputs)]
    views = run_study(
        folder, execute, "output", problems, {"m": oracle}, {"styles": ["direct", "cot"]}
    )
    [(plan,)] = views.sql("SELECT plan FROM _run_plans").fetchall()
    return Store(folder), Plan(plan, "ours", "output"), views


def test_an_analyst_can_ask_what_x_was_at_a_step(tmp_path, execute):
    store, plan, views = planned(tmp_path, execute, "7", "0")
    assert trace_plan(store, plan, serial(execute)) == 2
    # The call, `x = 1`, then the header and the body by turns: step 11 is the fifth header.
    assert views.sql(
        """SELECT style, step, line, iteration, changed, variables['x'], complete
           FROM results JOIN traces USING (run, dataset, problem, variant, code, input)
           WHERE step IN (11, 12) AND style = 'cot' ORDER BY step"""
    ).fetchall() == [("cot", 11, 3, 5, ["i"], "81", True), ("cot", 12, 4, 5, ["x"], "243", True)]
    raised = "SELECT input, line, value FROM traces WHERE event = 'exception'"
    assert views.sql(raised).fetchall() == [("0", 5, "ZeroDivisionError")]


def test_a_case_is_traced_once_and_a_step_counts_once(tmp_path, execute):
    store, plan, views = planned(tmp_path, execute, "1")
    assert [trace_plan(store, plan, serial(execute)) for _ in range(2)] == [1, 0]
    for file in store.files("traces"):
        shutil.copy(file.path, file.path.replace(".parquet", "-again.parquet"))
    steps = views.sql("SELECT step FROM traces ORDER BY step").fetchall()
    assert steps == [(n,) for n in range(1, 8)]


def test_a_cut_trace_says_so_until_the_limit_is_raised(tmp_path, execute):
    store, plan, _ = planned(tmp_path, execute, "20")
    extent = "SELECT complete, count(*) FROM traces GROUP BY ALL"
    tight = Limits(trace_steps=10)
    with open_sandbox("local", tight) as sandbox:
        assert [trace_plan(store, plan, serial(sandbox.execute), tight) for _ in range(2)] == [1, 0]
    assert deskcheck.connect(tmp_path).sql(extent).fetchall() == [(False, 10)]
    assert trace_plan(store, plan, serial(execute)) == 1
    assert deskcheck.connect(tmp_path).sql(extent).fetchall() == [(True, 45)]
