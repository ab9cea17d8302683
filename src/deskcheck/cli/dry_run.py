"""Says what a sweep would ask. It loads no model and writes nothing to the store."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from deskcheck import terminal
from deskcheck.pipeline.budget import dollars
from deskcheck.pipeline.demand import Role
from deskcheck.pipeline.plans import Plan, write_plan
from deskcheck.pipeline.prices import CHARACTERS_IN_A_TOKEN
from deskcheck.pipeline.rows import read_question
from deskcheck.pipeline.work import Part
from deskcheck.records import Message, Response
from deskcheck.store.database import fetch
from deskcheck.store.files import Store
from deskcheck.store.location import Location
from deskcheck.studies.study import Context
from deskcheck.studies.tools.tags import offer
from deskcheck.workers.policy import Need, planned_order
from deskcheck.workers.preflight import LoadedSweep
from deskcheck.workers.runtime import Runtime, start_runtime
from deskcheck.workers.scheduler import need_of, sharing

_AROUND_A_PROGRAM = 300  # characters of a prompt, about
_DOES = {
    Role.AUTHOR: "writes programs",
    Role.ANSWERER: "answers",
    Role.JUDGE: "answers, and reads mistakes",
}
_SIZES = """
WITH prompts AS (
    SELECT prompt_id, any_value(length(prompt) + coalesce(length(dialogue), 0)) AS characters
    FROM read_parquet($questions) GROUP BY ALL
), answered AS (
    SELECT prompt_id, count(DISTINCT sample_index) AS cached
    FROM _table('responses')
    WHERE model_id = $model AND finish <> 'failed' AND sample_index < $samples GROUP BY ALL
)
SELECT count(*) * $samples AS requests, coalesce(sum(cached), 0) AS cached,
       coalesce(sum(characters * ($samples - coalesce(cached, 0))), 0) AS characters
FROM prompts LEFT JOIN answered USING (prompt_id)
"""
_FIRST_OF_EACH_STYLE = """
SELECT DISTINCT ON (task, style) * FROM _table('questions', stem := $plan) ORDER BY position
"""


def dry_run(loaded: LoadedSweep, log: Callable[[str], None]) -> str:
    with (
        tempfile.TemporaryDirectory(prefix="deskcheck-") as folder,
        start_runtime(loaded, log) as runtime,
    ):
        scratch = Store(Path(folder))
        there = loaded.location.holds_a_store()
        real = Store(loaded.location.root, create=False) if there else scratch
        plans = []
        for part in runtime.parts:
            plans.append(plan := part.recipe.plan(runtime.environment, real))
            if plan.exists(real):
                for table in "exclusions", "questions":
                    name = real.name_of(table, plan.id)
                    scratch.write_bytes(name, real.read_bytes(name))
            else:
                log(f"{part.label}: making the questions")
                if part.helpers:
                    log(f"{part.label}: what {', '.join(part.helpers)} would write is not counted")
                write_plan(
                    scratch, plan, part.make(Context(loaded.sweep.seed, runtime.pool.map, _unasked))
                )
        sizes = [
            [
                plan.dataset,
                plan.study,
                part.most_hunted or plan.size(scratch),
                plan.size(scratch, "exclusions"),
            ]
            for plan, part in zip(plans, runtime.parts, strict=True)
        ]
        if loaded.sweep.repair or any(name for _, name in loaded.sweep.diagnose or ()):
            log("what repair, a reader and a judge ask about the wrong answers is not counted")
        return "\n\n".join(
            [
                terminal.table(["dataset", "study", "questions", "excluded"], sizes),
                _requests(runtime, scratch.location, real.location),
                _order(loaded, runtime),
                *_prompts(plans, scratch.location),
            ]
        )


def _requests(runtime: Runtime, scratch: Location, real: Location) -> str:
    rows: list[list[object]] = []
    costs = []
    hunted = sum(part.most_hunted for part in runtime.parts)
    hunted_characters = sum(map(_hunted_characters, runtime.parts))
    for name, model in runtime.run_models.items():
        [size] = fetch(
            real,
            _SIZES,
            questions=f"{scratch}/tables/questions/*.parquet",
            model=model.id,
            samples=model.samples,
        )
        requests = size["requests"] + hunted
        to_ask = requests - size["cached"]
        prompt_tokens = round((size["characters"] + hunted_characters) / CHARACTERS_IN_A_TOKEN)
        entry = runtime.models[name].model
        most = to_ask * entry.most_tokens
        rows.append([name, requests, size["cached"], to_ask, prompt_tokens, most])
        least, dearest = (model.prices.most(prompt_tokens, n, entry.batch) for n in (0, most))
        free = not (entry.base_url or model.prices.listing)
        unknown = "" if free else "no price is known"
        costs.append(f"{dollars(least)} to {dollars(dearest)}" if model.prices.known else unknown)
    names = ["requests", "cached", "to ask", "prompt tokens, about", "completion tokens, at most"]
    note = "Questions with the same prompt share a request. Tokens are for a dialogue's first turn."
    if hunted:
        note += (
            "\nA hunt is counted at its whole budget, even if the store has some of its answers. "
            "Each find also costs every other model up to 7 requests."
        )
    if any(model.prices.known or model.prices.listing for model in runtime.run_models.values()):
        names.append("cost")
        rows = [[*row, cost] for row, cost in zip(rows, costs, strict=True)]
        note += "\nThe cost runs from the prompts alone to every answer as long as max_tokens."
    return f"{terminal.table(['model', *names], rows)}\n\n{note}"


def _hunted_characters(part: Part) -> float:
    if not part.most_hunted:
        return 0
    code = sum(len(problem.program.code) for problem in part.problems) / part.programs
    return part.most_hunted * (code + _AROUND_A_PROGRAM)


def _order(loaded: LoadedSweep, runtime: Runtime) -> str:
    authors = {name for part in runtime.parts for name in part.helpers}
    judges = {name for _, name in loaded.sweep.diagnose or ()}
    turns: list[Need] = []
    for entries in sharing(runtime.models.values()):
        names = {entry.model.name for entry in entries}
        turns += [need_of(entries, Role.AUTHOR)] if names & authors else []
        turns.append(need_of(entries, Role.JUDGE if judges & names else Role.ANSWERER))
    rows = [
        [
            place,
            need.name,
            _DOES[need.role],
            need.gpus,
            f"{need.replicas}{' or more' * (need.most_replicas > need.replicas)}",
        ]
        for place, need in enumerate(planned_order(turns), 1)
    ]
    return terminal.table(["order", "model", "does", "GPUs each", "replicas"], rows) + (
        "\n\nModels that fit run side by side, and a small one may pass one that does not fit yet."
    )


def _prompts(plans: Sequence[Plan], location: Location) -> list[str]:
    shown: dict[tuple[str, str], str] = {}
    for plan in plans:
        for row in fetch(location, _FIRST_OF_EACH_STYLE, plan=plan.id):
            question = read_question(row)
            turns = [
                message["content"]
                if len(question.messages) == 1
                else f"[{message['role']}]\n{message['content']}"
                for message in question.messages
            ]
            turns += [f"[user, after the reply]\n{text}" for text in question.follow_ups]
            if question.tools:
                turns.append(
                    f"[tools, or where the model has no calls of its own]\n{offer(question.tools)}"
                )
            heading = f"--- {question.task}, style {question.style}, {row['problem']} ---"
            shown.setdefault((question.task, question.style), "\n".join([heading, *turns]))
    return list(shown.values())


def _unasked(model: str, conversations: Sequence[Sequence[Message]]) -> list[Response]:
    return [Response((), "failed", error="not asked in a dry run")] * len(conversations)
