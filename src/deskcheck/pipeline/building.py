"""A sweep's questions with no model: a run that has plans, and nobody to ask."""

from collections.abc import Callable, Sequence

from deskcheck.errors import BadInput, BrokeOff
from deskcheck.pipeline.measuring import measure_cases
from deskcheck.pipeline.plans import write_plan
from deskcheck.pipeline.runs import Run
from deskcheck.pipeline.work import Part
from deskcheck.sandbox.protocol import Environment, Map
from deskcheck.store.files import Store
from deskcheck.studies.study import Context
from deskcheck.sweep import QuestionSweep


def without_models(parts: Sequence[Part], log: Callable[[str], None]) -> list[Part]:
    """The parts that can be built, with a word on each of the others."""
    reasons = {part.label: reason for part in parts if (reason := _why_it_needs_a_model(part))}
    if len(reasons) == len(parts):
        raise BadInput("; ".join(f"{label}: {reason}" for label, reason in reasons.items()))
    for label, reason in reasons.items():
        log(f"warning: {label} is left out: {reason}")
    return [part for part in parts if part.label not in reasons]


def _why_it_needs_a_model(part: Part) -> str | None:
    if part.recipe.study == "hunt":
        return (
            "a hunt's questions follow a model's answers, so run it, export the view `finds`, "
            "and give that file as a data set"
        )
    if part.helpers:
        return (
            f"its questions are made with the help of {', '.join(part.helpers)}, so take the "
            "study's models out, or run the sweep and use `deskcheck export questions`"
        )
    return None


def build(
    store: Store,
    sweep: QuestionSweep,
    parts: Sequence[Part],
    environment: Environment,
    map: Map,
    log: Callable[[str], None],
) -> str:
    """Gives the run's id. Its plans are the very ones that a run with models looks for."""
    recipes = [part.recipe for part in parts]
    run = Run(store, sweep.name, recipes, [], sweep.model_dump(mode="json"), environment)
    plans = [recipe.plan(environment, store) for recipe in recipes]
    for part, plan in zip(parts, plans, strict=True):
        if not plan.exists(store):
            log(f"{part.label}: making the questions")
            write_plan(store, plan, part.make(Context(sweep.seed, map)))
        if fault := plan.fault(store):
            raise BrokeOff(f"{part.label}: {fault}")
        measure_cases(store, plan, map)
    run.start()
    for plan in plans:
        run.list_plan(plan)
    run.mark("finished")
    return run.id
