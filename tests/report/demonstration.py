"""One run of several studies, answered by scripted models of known skill."""

import random

from deskcheck.diagnosis import repair
from deskcheck.identity import digest
from deskcheck.pipeline.diagnosing import diagnose_stored, plan_about
from deskcheck.pipeline.plans import Recipe, write_plan
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.sandbox.protocol import serial
from deskcheck.store.files import Store
from deskcheck.studies import STUDIES
from deskcheck.studies.study import Context
from deskcheck.studies.tools.styles import questions_of, read_options
from tests.support import ENVIRONMENT, FAIL, CutOff, ask_scripted, problem, tag

PROBLEMS = [
    problem(
        f"p{n}",
        f"def f(xs, k):\n    total = {n}\n    for x in xs:\n        if x > k:\n"
        f"            total += x\n    return total // k + xs[{n % 2}]\n",
        f"[{n}, 5, 2], 3",
    )
    for n in range(1, 4)
]
STUDY_OPTIONS = {
    "output": {"styles": ["direct", "cot"]},
    "input": {},
    "tiers": {},
    "robustness": {"inputs": 1, "rewrites": ["neutral_names"]},
    "exceptions": {"per_program": 1},
    "consistency": {"min_implementations": 1, "inputs": 1, "probes": 1, "rewrites": []},
    "vm": {"per_tier": 2, "tiers": ["straight_line", "loop"], "length": 3},
}


def sweep(
    folder, execute, problems, studies, models, name="demonstration", diagnose=False, then=None
):
    """`studies` maps names to options, and `then` is a last stage. Gives the run's id."""
    store, plans = Store(folder), []
    recipes = []
    for study, given in studies.items():
        options = read_options(STUDIES[study], given, study)
        dataset, asked = ("generated", []) if study == "vm" else ("ours", problems)
        recipes.append(Recipe(dataset, digest(repr(asked)), study, options, 0))
        plans.append(recipes[-1].plan(ENVIRONMENT, store))
        context = Context(0, serial(execute))
        write_plan(store, plans[-1], questions_of(STUDIES[study], asked, options, context))
    run_models = [RunModel(model, {"scripted": model}) for model in models]
    run = Run(store, name, recipes, run_models, {}, ENVIRONMENT)
    run.start()
    for plan in plans:
        run.list_plan(plan)
        for run_model in run_models:
            ask_scripted(run, run_model, plan, models[run_model.name], execute)
    for run_model in run_models if diagnose else ():
        diagnose_stored(run, run_model.name, serial(execute))
        plan = plan_about(store, run.id, run_model.name, ":repair", repair.attempts)
        run.list_plan(plan)
        ask_scripted(run, run_model, plan, models[run_model.name], execute)
    if then:
        then(run, run_models)
    run.mark("finished")
    return run.id


def model(skill, thought="line 2: total = 99"):
    """Right with this chance, and less often on what is unusual."""

    def answer(asked):
        question, case = asked.question, asked.question.case
        dice = random.Random(f"{skill} {question.messages}")
        unusual = case.program.variant != "original" or case.input_kind != "regular"
        if dice.random() < skill * (0.75 if unusual else 1):
            return tag(question.expected)
        if (luck := dice.random()) < 0.1:
            return FAIL if luck < 0.02 else CutOff(thought) if luck < 0.06 else thought
        return f"<think>{thought}</think>So: {tag(_wrong(question, dice))}"

    return answer


def _wrong(question, dice):
    if question.task.startswith("vm_"):
        places = [i for i, character in enumerate(question.expected) if character.isdigit()]
        at = dice.choice(places)
        digit = (int(question.expected[at]) + 1) % 10
        return f"{question.expected[:at]}{digit}{question.expected[at + 1 :]}"
    if question.task == "input":
        return f"{question.case.program.entry_point}(None)"
    return dice.choice(["-77", "-77", "raises ValueError", "raises TypeError"])


MODELS = {"careful": model(0.9), "hasty": model(0.3)}
