"""The stages of `deskcheck score`, from a file of answers to a run in the store."""

import argparse
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deskcheck import datasets, terminal
from deskcheck.errors import BadInput
from deskcheck.pipeline.runs import Run
from deskcheck.pipeline.scoring import matching, recording
from deskcheck.pipeline.scoring.answers import AnswerFile, Sheet
from deskcheck.pipeline.scoring.finder import Finder
from deskcheck.pipeline.scoring.regrading import limits_by_run
from deskcheck.report.summary import summary
from deskcheck.sandbox.pool import SandboxPool
from deskcheck.sandbox.protocol import Limits
from deskcheck.settings import parse
from deskcheck.store.database import fetch, publish
from deskcheck.store.files import Store
from deskcheck.store.leases import leased
from deskcheck.store.location import Location
from deskcheck.studies import STUDIES
from deskcheck.sweep.overrides import dataset_keys

_CATEGORIES = """
SELECT model, category, sum(mistakes)::BIGINT AS mistakes FROM error_categories WHERE run = $run
GROUP BY ALL ORDER BY model, mistakes DESC, category
"""


def by_problem(arguments: argparse.Namespace, pool: SandboxPool) -> int:
    data = datasets.load(parse(datasets.DatasetEntry, dataset_keys(arguments.dataset), "--dataset"))
    if not all(map(STUDIES[arguments.task].takes, data.languages)):
        raise BadInput(f"{data.name} holds no calls; score answers to it by their question_id")
    finder = Finder(arguments.answers, data)
    answers = AnswerFile(arguments.answers, arguments.model, arguments.encoding, finder.find)
    if others := answers.tasks - {arguments.task, ""}:
        raise BadInput(f"{answers.path}: it holds answers of the task {min(others)}")
    if finder.unseen:
        terminal.say(
            f"warning: the file shows other code than {data.name} has for "
            f"{matching.listed(finder.unseen)}; check that this is the data set that was asked"
        )
    inputs = matching.inputs_of(answers, data)
    recipe = matching.recipe_for(data, arguments.task, pool.execute)
    store = Store(arguments.store)
    with leased(store, "write", terminal.say):
        matched = matching.by_problem(store, data, recipe, inputs, pool.environment(), pool.map)
        run_models = recording.run_models_for(answers, arguments.answer_pattern)
        run = Run(
            store, "score", [recipe], run_models, _facts(arguments, Limits()), pool.environment()
        )
        return _score(run, answers, matched, pool, arguments.diagnose)


def by_question(arguments: argparse.Namespace) -> int:
    try:
        answers = AnswerFile(arguments.answers, arguments.model, arguments.encoding)
        Location.of(arguments.store).require_store()
    except BadInput as error:
        raise BadInput(f"{error}. Answers by a problem's id need --dataset and --task") from None
    store = Store(arguments.store)
    with leased(store, "write", terminal.say):
        matched, asking_runs = matching.by_question(store, answers)
        matching.check_dialogues(answers, matched)
        limits = limits_by_run(store)[asking_runs[0]]
        with SandboxPool(arguments.sandbox, limits) as pool:
            run_models = recording.run_models_for(answers, arguments.answer_pattern)
            run = Run(store, "score", [], run_models, _facts(arguments, limits), pool.environment())
            return _score(run, answers, matched, pool, arguments.diagnose)


def _facts(arguments: argparse.Namespace, limits: Limits) -> dict[str, object]:
    given = {"dataset": arguments.dataset, "task": arguments.task}
    return {"answers": Path(arguments.answers).name, **given, "limits": vars(limits)}


def _score(
    run: Run, answers: AnswerFile, matched: matching.Matched, pool: SandboxPool, diagnose: bool
) -> int:
    with ThreadPoolExecutor(1) as other_core:
        published = other_core.submit(publish, run.store)  # views only, so it needs no results
        run.start()
        for plan in matched.plans:
            run.list_plan(plan)
        for name, model in run.run_models.items():
            added = recording.record(run, model, answers, matched, pool.map)
            prefix = f"{name}: " if len(run.run_models) > 1 else ""
            for line in _account_for(answers.sheets[name], matched, added):
                terminal.say(prefix + line)
            if diagnose:
                from deskcheck.pipeline.diagnosing import diagnose_stored  # slow to import

                diagnose_stored(run, name, pool.map)
        if answers.other_models:
            terminal.say(f"not scored: the rows of {matching.listed(answers.other_models)}")
        failed = any(sheet.failed for sheet in answers.sheets.values())
        run.mark("incomplete" if failed else "finished")
        print(summary(run.store.location, run.id))
        if diagnose:
            print(f"\n{_diagnoses(run)}")
        published.result()
    return 1 if failed else 0


def _account_for(sheet: Sheet, matched: matching.Matched, added: int) -> Iterator[str]:
    kept = sum(sheet.samples[target] for target in matched.questions)
    yield f"{kept:,} answers scored, {added:,} of them new to the store"
    if missing := matched.unanswered + [t.id for t in matched.questions if t not in sheet.samples]:
        asked = len(matched.unanswered) + len(matched.questions)
        yield (
            f"missing from the file, and counted in no accuracy: {len(missing):,} of "
            f"{asked:,} questions ({matching.listed(missing)})"
        )
    if excluded := [target.id for target in sheet.samples if target not in matched.questions]:
        yield (
            f"not scored, since their problems are in `exclusions`: "
            f"{sheet.samples.total() - kept:,} answers ({matching.listed(excluded)})"
        )
    if sheet.failed:
        yield f"rows of a failed request, counted in no accuracy: {sheet.failed:,}"


def _diagnoses(run: Run) -> str:
    if not (rows := fetch(run.store.location, _CATEGORIES, run=run.id)):
        return "There is no wrong output prediction to diagnose."
    table = terminal.table(list(rows[0]), (list(row.values()) for row in rows))
    return f"{table}\n\nThe `diagnoses` view has the line and the evidence for each mistake."
