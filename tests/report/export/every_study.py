"""One run of every study, with diagnosis, repair and traces, by models of known behaviour.

`sound` thinks at length and is always right. `parrot` knows the original calls by heart, and has
one planted weakness for each study.
"""

import json
import re
from dataclasses import replace

from deskcheck.diagnosis import repair
from deskcheck.pipeline.diagnosing import diagnose_stored, plan_about
from deskcheck.pipeline.measuring import measure_plan
from deskcheck.pipeline.plans import write_plan
from deskcheck.pipeline.prices import Prices
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.pipeline.traces import trace_plan
from deskcheck.pipeline.work import parts_of
from deskcheck.sandbox.protocol import serial
from deskcheck.settings import parse
from deskcheck.store.files import Store
from deskcheck.studies.study import Context
from deskcheck.sweep import Sweep
from tests.support import ENVIRONMENT, CutOff, ask_scripted, oracle, tag

LOOP = """\
def f(xs, k):
    total = k * 7
    for x in xs:
        if x > k:
            total += x
    return total // k + xs[{at}]
"""
WHILE = """\
def f(numbers, bar):
    rest, kept = list(numbers), []
    while rest:
        one = rest.pop()
        if not one <= bar:
            kept.append(one)
    return sum(kept, 7 * bar) // bar + numbers[{at}]
"""
INPUTS = ["[9, 5, 2, 8], 3", "[4, 11, 6, 1], 5", "[12, 3, 7, 20], 4"]
OUTPUTS = {"p0": "23", "p1": "21", "p2": "23"}
STUDY_OPTIONS = {
    "output": {"styles": ["direct", "cot", "rhda", {"name": "shown", "template": "direct",
               "examples": [{"code": "def f(n):\n    return n", "input": "1", "output": "1"}]}]},
    "input": {},
    "state": {"unchanged": True},
    "tiers": {"regular": 1, "edge": 1, "invalid": 1},
    "robustness": {"inputs": 2, "rewrites": ["misleading_names", "dead_code"]},
    "exceptions": {"per_program": 1},
    "consistency": {"implementations": [{"format": "programs", "path": "other.jsonl"}],
                    "rewrites": [], "inputs": 2, "probes": 2, "styles": ["direct", "rhda"]},
    "vm": {"per_tier": 2, "tiers": ["straight_line", "loop"], "length": 3},
}  # fmt: skip


def sound(asked):
    return f"<think>{'Checking each step. ' * 100}</think>{oracle(asked)}"


def parrot(asked):
    question, case = asked.question, asked.question.case
    if question.task == "input":
        return CutOff("Let me try")
    if question.task == "vm_trace":  # a wrong first step, and the right last state
        return tag(re.sub(r"(?<=R7=)-?\d+", "999", question.expected, count=1))
    if question.task.startswith("vm_"):
        return oracle(asked)
    if question.task == "probe":
        return tag("'lost'")
    if question.style == "check_first":  # cries wolf
        return oracle(asked) if case.outcome.raises else tag("raises ValueError")
    if case.input_kind == "mutated" and question.style == "direct":
        return tag(OUTPUTS[case.program.problem])
    if case.outcome.raises or case.input_kind == "edge":
        return tag("'no idea'")
    if case.program.variant in ("misleading_names", "other"):
        return tag("'misled'")
    if question.style == "cot" and case.program.problem == "p0" and asked.sample_index == 0:
        return f"line 2: total = 24\n{tag(24)}"  # 3 * 7
    if question.style == "cot" and case.program.problem == "p1" and asked.sample_index == 0:
        return f"total ends as 52, and 52 // 5 + 11 = 21. So it returns 21.\n{tag(12)}"
    return oracle(asked)


def mended_by_the_truth(asked):
    return oracle(asked) if asked.question.details["arm"] == "continue" else tag("'no better'")


def build(folder, execute):
    for name, code in (("ours", LOOP), ("other", WHILE)):
        rows = [
            {"id": f"p{at}", "code": code.format(at=at), "input": given}
            for at, given in enumerate(INPUTS)
        ]
        rows += [{"id": "broken", "code": "def f(:", "input": ""}] * (name == "ours")
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    given = {
        "datasets": [{"format": "programs", "path": "ours.jsonl"}],
        "studies": STUDY_OPTIONS,
        "models": [{"name": "unused", "model": "unused"}],
    }
    sweep = parse(Sweep, given, "sweep", folder)
    parts, store, map = parts_of(sweep), Store(folder / "store"), serial(execute)
    models = {"sound": sound, "parrot": parrot}
    run_models = [
        RunModel(name, {"scripted": name}, samples=2, prices=Prices(1, 2)) for name in models
    ]
    recipes = [part.recipe for part in parts]
    run = Run(store, "test", recipes, run_models, sweep.model_dump(mode="json"), ENVIRONMENT)
    run.start()
    for part in parts:
        plan = part.recipe.plan(ENVIRONMENT, store)
        write_plan(store, plan, part.make(Context(0, map)))
        run.list_plan(plan)
        for run_model in run_models:
            ask_scripted(run, run_model, plan, models[run_model.name], execute)
        if plan.study == "output":  # the first; diagnosing every study's mistakes would be slow
            trace_plan(store, plan, map, sweep.limits.to_limits())
            diagnose_stored(run, "parrot", map)
        if plan.study in ("output", "consistency"):
            measure_plan(store, plan, map)
    plan = plan_about(store, run.id, "parrot", ":repair", repair.attempts)
    run.list_plan(plan)
    once = replace(run.run_models["parrot"], samples=1)  # as a sweep asks for repairs
    ask_scripted(run, once, plan, mended_by_the_truth, execute)
    run.mark("finished")
    return folder / "store"
