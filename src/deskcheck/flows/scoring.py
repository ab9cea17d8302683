"""The stages of `deskcheck score`, from a file of answers to a run in the store."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deskcheck import datasets, terminal
from deskcheck.errors import BadInput
from deskcheck.flows.local_pool import LocalPool
from deskcheck.flows.summary import summary
from deskcheck.pipeline.runs import Run
from deskcheck.sandbox.protocol import Limits
from deskcheck.scoring import matching, recording
from deskcheck.scoring.answers import AnswerFile
from deskcheck.scoring.regrading import limits_by_run
from deskcheck.settings import parse
from deskcheck.store.database import publish
from deskcheck.store.files import Store
from deskcheck.store.location import Location


def by_problem(arguments: argparse.Namespace, pool: LocalPool) -> int:
    answers = AnswerFile(arguments.answers, "id")
    format_, _, path = arguments.dataset.partition(":")
    entry = parse(datasets.DatasetEntry, {"format": format_, "path": path or None}, "--dataset")
    data = datasets.load(entry)
    if data.language != "python":
        raise BadInput(f"{data.name} holds no Python; score answers to it by their question_id")
    inputs = matching.inputs_of(answers, data)
    recipe = matching.recipe_for(data, arguments.task)
    store = Store(arguments.store)
    matched = matching.by_problem(store, data, recipe, inputs, pool.environment(), pool.map)
    subject = recording.subject_for(arguments.model, answers, arguments.answer_pattern)
    run = Run(store, "score", [recipe], [subject], _facts(arguments, Limits()), pool.environment())
    return _score(run, answers, matched, pool)


def by_question(arguments: argparse.Namespace) -> int:
    try:
        answers = AnswerFile(arguments.answers, "question_id")
        Location.of(arguments.store).require_store()
    except BadInput as error:
        raise BadInput(f"{error}. Answers by a problem's id need --dataset and --task") from None
    store = Store(arguments.store)
    matched, asking_runs = matching.by_question(store, answers)
    matching.check_dialogues(answers, matched)
    limits = limits_by_run(store)[asking_runs[0]]
    with LocalPool(arguments.sandbox, limits) as pool:
        subject = recording.subject_for(arguments.model, answers, arguments.answer_pattern)
        run = Run(store, "score", [], [subject], _facts(arguments, limits), pool.environment())
        return _score(run, answers, matched, pool)


def _facts(arguments: argparse.Namespace, limits: Limits) -> dict[str, object]:
    given = {"dataset": arguments.dataset, "task": arguments.task}
    return {"answers": Path(arguments.answers).name, **given, "limits": vars(limits)}


def _score(run: Run, answers: AnswerFile, matched: matching.Matched, pool: LocalPool) -> int:
    if reason := pool.environment().fallback_reason:
        _say(f"{reason}; programs run in the confined local sandbox instead")
    with ThreadPoolExecutor(1) as other_core:
        published = other_core.submit(publish, run.store)  # views only, so it needs no results
        run.start()
        for plan in matched.plans:
            run.list_plan(plan)
        [subject] = run.subjects.values()
        added = recording.record(run, subject, answers, matched, pool.map)
        run.mark("incomplete" if answers.failed else "finished")
        _account_for(answers, matched, added)
        print(summary(run.store.location, run.id))
        published.result()
    return 1 if answers.failed else 0


def _account_for(answers: AnswerFile, matched: matching.Matched, added: int) -> None:
    kept = sum(answers.samples[target] for target in matched.questions)
    _say(f"{kept:,} answers scored, {added:,} of them new to the store")
    if missing := matched.unanswered:
        _say(
            f"missing from the file, and counted in no accuracy: {len(missing):,} of "
            f"{len(missing) + len(matched.questions):,} questions ({matching.listed(missing)})"
        )
    if excluded := [target.id for target in answers.samples if target not in matched.questions]:
        _say(
            f"not scored, since their problems are in `exclusions`: "
            f"{answers.samples.total() - kept:,} answers ({matching.listed(excluded)})"
        )
    if answers.failed:
        _say(f"rows of a failed request, counted in no accuracy: {answers.failed:,}")


def _say(message: str) -> None:
    print(terminal.printable(message), file=sys.stderr, flush=True)
