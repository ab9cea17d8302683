"""Runs with what the demonstration lacks: tools, turns, a hunt, and real models' long reasoning."""

import gzip
import json

from deskcheck.languages.python.values import read_value
from deskcheck.pipeline.plans import Plan, write_plan
from deskcheck.records import Verdict
from deskcheck.sandbox.protocol import SCRIPT
from deskcheck.studies.hunt.options import Options
from deskcheck.studies.hunt.search import Hunt, for_others
from tests.report import demonstration
from tests.report.demonstration import sweep
from tests.support import ask_scripted, oracle, problem, tag

REMAINDERS = (
    "def f(xs, k):\n    total = 0\n    for x in xs:\n        total += x % k\n    return total"
)
LARGE_ITEMS = demonstration.PROBLEMS[0].program.code
PROBLEMS = [
    problem("sample_75", REMAINDERS, "[14, 3, 25, 8], 4"),
    problem("sample_752", LARGE_ITEMS, "[1, 5, 2], 3"),
]
STUDIES = {
    "output": {"styles": ["rhda", {"name": "cot", "tools": ["python"]}]},
    "robustness": {"inputs": 1, "rewrites": ["mix"]},
    "consistency": {"min_implementations": 1, "min_complexity": 1, "inputs": 1, "probes": 1}
    | {"rewrites": ["for_to_while"], "styles": ["rhda"]},
}
REAL_ROWS = 2


def _is_weak(question):
    case = question.case
    if case.program.problem != "sample_75":
        return False
    return case.program.variant != "original" or any(x < 0 for x in read_value(case.input)[0])


def brittle(asked):
    """Wrong on negative items and on rewrites of one program. It uses a tool if it has one."""
    if asked.question.tools and len(asked.messages) == 1:
        return "I will run it. [RUN]print(6 * 7)[/RUN]"
    return f"A Zebra crossed. {tag(-77)}" if _is_weak(asked.question) else oracle(asked)


def varied_run(folder, execute):
    models = {"brittle": brittle, "sound": oracle}

    def hunt(run, run_models):
        options = Options(rewrites=(), budget=20)
        search, verdicts = Hunt.of(PROBLEMS[0], options, options.styles[0], None, 0, execute), []
        while questions := search.step(verdicts, execute):
            verdicts = [Verdict.WRONG if _is_weak(one) else Verdict.CORRECT for one in questions]
        record = list(search.record())
        stages = {":hunt": record, ":transfer": filter(None, map(for_others, record))}
        for model, (stage, made) in zip(run_models, stages.items(), strict=True):
            plan = Plan(stage[1:], "ours", stage, model.name)
            write_plan(run.store, plan, made)
            run.list_plan(plan)
            ask_scripted(run, model, plan, models[model.name], execute)

    return sweep(folder, execute, PROBLEMS, STUDIES, models, "varied", diagnose=True, then=hunt)


def real_reasoning(shared, count=REAL_ROWS):
    """The longest traces of the public set, each with its program."""
    with gzip.open(shared / "data/reasoning-errors/labelled_dev.jsonl.gz", "rt") as file:
        rows = {row["code"]: row for row in map(json.loads, file) if "</think>" in row["trace"]}
    return sorted(rows.values(), key=lambda row: -len(row["trace"]))[:count]


def real_run(folder, execute, rows):
    problems = [
        problem(f"{row['q_id']}#{n}", row["code"], "''", entry_point=SCRIPT)
        for n, row in enumerate(rows)
    ]
    said = {row["code"]: row["trace"] for row in rows}
    models = {"recorded": lambda asked: said[asked.question.case.program.code]}
    studies = {"output": {"styles": ["cot"]}}
    return sweep(folder, execute, problems, studies, models, "real", diagnose=True)
