"""Finds the question that each answer of a file is to."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from deskcheck.datasets import Dataset
from deskcheck.errors import BadInput, BrokeOff
from deskcheck.pipeline.plans import Plan, Recipe, write_plan
from deskcheck.pipeline.scoring.answers import AnswerFile, Target
from deskcheck.pipeline.work import Part
from deskcheck.records import Exclusion, Question, Row
from deskcheck.sandbox.protocol import Environment, Execute, Map
from deskcheck.store.database import fetch
from deskcheck.store.files import Store
from deskcheck.studies import STUDIES
from deskcheck.studies.study import Context

# We cannot know the prompts that were used, so these answers are never pooled with a style's.
_EXTERNAL = {"styles": [{"name": "external", "template": "direct"}]}
_MAX_LISTED = 20
_PLANS_HOLDING = """
SELECT dataset, study, plan, any_value(run) AS run, list(DISTINCT question_id) AS held
FROM _questions WHERE question_id IN (SELECT unnest($ids))
GROUP BY dataset, study, plan
"""


@dataclass(frozen=True)
class Matched:
    plans: list[Plan]
    questions: dict[Target, tuple[str, Row]]  # with its study; none where it was excluded
    unanswered: list[str]  # the problem of each question that the file has no answer to


def recipe_for(data: Dataset, task: str, execute: Execute) -> Recipe:
    recipe = Recipe(data.name, data.digest, task, STUDIES[task].options.model_validate(_EXTERNAL))
    return Part(recipe, data).within(execute).recipe


def inputs_of(answers: AnswerFile, data: Dataset) -> dict[Target, str | None]:
    """The input that each answer is about. No code is run, so a bad file is refused at once."""
    inputs: dict[str, list[str]] = {exclusion.problem: [] for exclusion in data.exclusions}
    alike = set()
    for problem in data.problems:
        inputs[problem.program.problem] = own = [example.input for example in problem.examples]
        if len(set(own)) < len(own):
            alike.add(problem.program.problem)
    if unknown := [target.id for target in answers.targets if target.id not in inputs]:
        example = next(iter(data.problems)).program.problem
        raise BadInput(
            f"{answers.path}: {data.name} has no problem with the id {listed(unknown)}; "
            f'its ids look like "{example}"'
        )
    chosen: dict[Target, str | None] = {}
    claimed = set()
    for target in answers.targets:
        own = inputs[target.id]
        if target.id in alike:
            raise BadInput(
                f'{answers.path}: the calls of "{target.id}" in {data.name} differ only in their '
                "set-up lines; give each its own id there"
            )
        named = own if len(own) < 2 else [text for text in own if text.strip() == target.input]
        if own and not named:
            raise BadInput(
                f'{answers.path}: "{target.id}" has {len(own)} inputs in {data.name}, so its rows '
                f"need an `input` column that gives one of them, such as {own[0]:.60}"
            )
        chosen[target] = named[0] if named else None
        if (target.id, chosen[target]) in claimed:
            raise BadInput(
                f'{answers.path}: the rows of "{target.id}" differ in `input`, but {data.name} '
                "has one input for it; remove that column if it holds something else"
            )
        claimed.add((target.id, chosen[target]))
    return chosen


def by_problem(
    store: Store,
    data: Dataset,
    recipe: Recipe,
    inputs: dict[Target, str | None],
    environment: Environment,
    map: Map,
) -> Matched:
    plan = recipe.plan(environment, store)
    if not plan.exists(store):
        write_plan(store, plan, _made(data, recipe, map))
    if fault := plan.fault(store):
        raise BrokeOff(fault)
    targets = {(target.id, text): target for target, text in inputs.items()}
    matched = Matched([plan], {}, [])
    for row in plan.rows(store):
        if target := targets.get((row["problem"], row["input"])):
            matched.questions[target] = plan.study, row
        else:
            matched.unanswered.append(row["problem"])
    return matched


def by_question(store: Store, answers: AnswerFile) -> tuple[Matched, list[str]]:
    """For answers to questions that the store holds. Also gives the runs that asked them."""
    wanted = {target.id for target in answers.targets}
    parts = defaultdict(list)
    for found in fetch(store.location, _PLANS_HOLDING, ids=list(wanted)):
        parts[found["dataset"], found["study"]].append(found)
    known = {name for plans in parts.values() for found in plans for name in found["held"]}
    if unknown := [target.id for target in answers.targets if target.id not in known]:
        raise BadInput(
            f"{answers.path}: the store at {store.location} has no question with the "
            f"question_id {listed(unknown)}"
        )
    matched, runs = Matched([], {}, []), []
    for (dataset, study), candidates in sorted(parts.items()):
        needed = len({name for found in candidates for name in found["held"]})
        whole = {f["plan"]: f["run"] for f in candidates if len(f["held"]) == needed}
        if not whole:
            raise BadInput(
                f"{answers.path}: no one run asked all these questions of {study} on {dataset}; "
                "score each run's answers from a file of their own"
            )
        plan = min((Plan(p, dataset, study) for p in sorted(whole)), key=lambda p: p.size(store))
        matched.plans.append(plan)
        runs.append(whole[plan.id])
        for row in plan.rows(store):
            if row["question_id"] in wanted:
                matched.questions[Target(row["question_id"])] = study, row
            else:
                matched.unanswered.append(row["question_id"])
    return matched, runs


def check_dialogues(answers: AnswerFile, matched: Matched) -> None:
    """An interactive question is graded on all its turns, so its last one alone would be wrong."""
    dialogues = {
        target
        for target, (_, row) in matched.questions.items()
        if json.loads(row["dialogue"] or "{}").get("interactive")
    }
    if dialogues and not answers.has_turns:
        raise BadInput(
            f"{answers.path}: {listed([target.id for target in dialogues])} take several turns; "
            "add an `earlier_turns` column as the `results` view has it, or leave them out"
        )


def listed(names: Collection[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - _MAX_LISTED:,} more" if len(distinct) > _MAX_LISTED else ""
    return ", ".join(f'"{name}"' for name in distinct[:_MAX_LISTED]) + more


def _made(data: Dataset, recipe: Recipe, map: Map) -> Iterator[Question | Exclusion]:
    for item in Part(recipe, data).make(Context(0, map)):
        # Two problems may read the same, and each has answers of its own.
        yield replace(item, salt=item.case.program.problem) if isinstance(item, Question) else item
