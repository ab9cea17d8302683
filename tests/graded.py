"""Stores runs whose grades are given outright, for what is worked out from grades alone."""

from deskcheck.pipeline.plans import Plan, Recipe
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.sandbox.protocol import Environment
from deskcheck.store.files import Store
from deskcheck.studies import STUDIES

_VERDICTS = {1: "correct", 0: "wrong", None: "failed"}


class _Key(RunModel):
    __hash__ = object.__hash__


def checkpoint(step, series="ours", weights=None, settings=None, **more):
    name = series if step is None else f"{series}@{step}"
    identity = {"revision": weights or name, "temperature": 0.6, **(settings or {})}
    return _Key(name, identity, step=step, **more)


def record(folder, models, family_size=1, datasets=("ours",), status="finished", unmade=()):
    """Gives the run's id. `models` maps each to its outcomes, which the data sets share out evenly.

    An outcome is 1, 0, None for a failed request or ... for one never made; or a tuple of samples.
    `unmade` names further data sets, whose questions the run never made.
    """
    store = Store(folder)
    size = max(map(len, models.values())) // len(datasets)
    options = STUDIES["output"].options()
    recipes = [Recipe(name, str(size), "output", options, 0) for name in (*datasets, *unmade)]
    run = Run(store, "test", recipes, models, {}, Environment("local", "3.11.0"))
    run.start()
    ids = []
    for name in datasets:
        plan = Plan(f"{name}-{size}", name, "output")
        questions = [_question(plan, at, at // family_size) for at in range(size)]
        store.write_rows("questions", plan.id, questions)
        run.list_plan(plan)
        ids += [question["question_id"] for question in questions]
    grades = [
        {"model_id": model.id, "question_id": question, "sample_index": sample, "serial": 1}
        | {"grader": 1, "verdict": _VERDICTS[outcome], "answer": str(outcome)}
        for model, outcomes in models.items()
        for question, samples in zip(ids, outcomes, strict=True)
        for sample, outcome in enumerate(samples if isinstance(samples, tuple) else [samples])
        if outcome is not ...
    ]
    if grades:
        store.append("grades", grades)
    run.mark(status)
    return run.id


def _question(plan, at, family):
    return {
        "plan": plan.id,
        "position": at,
        "question_id": f"{plan.dataset}-{at}",
        "task": "output",
        "style": "direct",
        "problem": f"p{at}",
        "family": f"f{family}",
        "variant": "original",
        "input_kind": "regular",
        "input": str(at),
        "expected": "1",
    }
