"""Stores a file's answers as one model's responses, with their grades."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from deskcheck.identity import digest
from deskcheck.pipeline.grading import Terms, record_grades
from deskcheck.pipeline.limits import STANDS
from deskcheck.pipeline.rows import Key, response_row
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.pipeline.scoring.answers import AnswerFile
from deskcheck.pipeline.scoring.matching import Matched
from deskcheck.records import Reading, Row
from deskcheck.sandbox.protocol import Map
from deskcheck.store.database import stream
from deskcheck.store.schema import USAGE
from deskcheck.studies import study_behind
from deskcheck.studies.grading import grader_version

ENGINE = "external"
_BATCH_CHARACTERS = 50_000_000
_BATCH_ROWS = 20_000
_GRADED = f"""
SELECT question_id, sample_index,
       coalesce(max(grader) FILTER (reading = $reading AND {STANDS}), -1) AS grader
FROM _table('grades') WHERE model_id = $model GROUP BY ALL
"""
_DECIDES_A_GRADE = (
    "question_id",
    "response",
    "reasoning",
    "earlier_turns",
    "finish",
    "restatement",
)
_OF_EACH_SAMPLE = ("sample_index", "serial", *USAGE)


def run_models_for(answers: AnswerFile, answer_pattern: str | None) -> list[RunModel]:
    """A model is known by what it said, so other answers under its name are another run."""
    return [
        RunModel(
            name,
            {"answers": digest(sheet.checksum)},
            max(sheet.samples.values()),
            engine=ENGINE,
            reading=Reading(answer_pattern),
        )
        for name, sheet in answers.sheets.items()
    ]


def record(run: Run, model: RunModel, answers: AnswerFile, matched: Matched, map: Map) -> int:
    """Adds what the store lacks, and says how many answers that was."""
    store, model_id, added = run.store, model.id, 0
    terms = Terms(model.reading, run.limits)
    graders = {
        (row["question_id"], row["sample_index"]): row["grader"]
        for row in stream(store.location, _GRADED, model=model_id, **terms.parameters)
    }
    today = {plan.study: grader_version(study_behind(plan.study)) for plan in matched.plans}

    def ungraded() -> Iterator[tuple[str, Row]]:
        for author, answer in answers:
            if author != model.name or answer.target not in matched.questions:
                continue
            study, question = matched.questions[answer.target]
            name, index = question["question_id"], answer.sample_index
            if graders.get((name, index), -1) < today[study]:
                key = Key(model_id, name, question["prompt_id"], index)
                row = response_row(key, answer.response, run.attempt)
                # Not the time: if this is stored again after a crash, it is the same response.
                row["serial"] = (int(model_id, 16) + int(name, 16) + index) % 2**62
                yield study, {**question, **row}

    for batch in _batches(ungraded()):
        new = [row for _, row in batch if (row["question_id"], row["sample_index"]) not in graders]
        store.append("responses", new)
        record_grades(store, batch, partial(_each_distinct_once, map), terms)
        added += len(new)
    return added


def _batches(answers: Iterable[tuple[str, Row]]) -> Iterator[list[tuple[str, Row]]]:
    remaining = iter(answers)
    while True:
        batch, size = [], 0
        for study, row in itertools.islice(remaining, _BATCH_ROWS):
            batch.append((study, row))
            size += len(row["response"] or "") + len(row["reasoning"] or "")
            if size > _BATCH_CHARACTERS:
                break
        if not batch:
            return
        yield batch


def _each_distinct_once(map: Map, work: Callable[..., Any], items: Iterable[Any]) -> Iterator[Any]:
    """A `Map` for `record_grades`. At a low temperature, most samples repeat another."""
    keyed = [(tuple(item[1][column] for column in _DECIDES_A_GRADE), item) for item in items]
    distinct = dict(keyed)
    grades = dict(zip(distinct, map(work, distinct.values()), strict=True))
    for key, (_, row) in keyed:
        if isinstance(grade := grades[key], str):
            yield grade
        else:
            yield grade | {column: row[column] for column in _OF_EACH_SAMPLE if column in grade}
