"""Diagnoses a model's wrong output predictions, and makes the plans that follow them up."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from functools import partial
from typing import Any

from deskcheck.diagnosis import DIAGNOSER_VERSION, Diagnosis, diagnose
from deskcheck.diagnosis.reader import shortfall
from deskcheck.diagnosis.reader.prompt import windows
from deskcheck.diagnosis.reader.replies import claims_in
from deskcheck.diagnosis.records import Mistake, written
from deskcheck.errors import BrokeOff
from deskcheck.identity import digest
from deskcheck.pipeline.limits import STANDS, LimitWatch, limits_id
from deskcheck.pipeline.plans import Plan, write_plan
from deskcheck.pipeline.rows import read_question, read_response
from deskcheck.pipeline.runs import Run
from deskcheck.records import Question, Row
from deskcheck.sandbox.protocol import Execute, Limits, Map, SandboxError
from deskcheck.store.database import fetch, stream
from deskcheck.store.files import Store
from deskcheck.studies import study_behind

_ROWS_IN_A_FILE = 500
_SECONDS_IN_A_FILE = 4.0
_WRONG = """
WITH wrong AS (
    SELECT * FROM _answers
    LEFT JOIN (FROM _diagnoses WHERE run = $run AND model = $model)
        USING (run, model, model_id, question_id, sample_index, serial, answer)
    WHERE run = $run AND model = $model AND task = 'output' AND verdict = 'wrong'
      AND language = 'python'  -- the only one that has a diagnoser
)
"""
_WITH_TEXT = """
SELECT w.*, question_details AS details, reasoning, response, last_prompt, earlier_turns, finish,
       error
FROM wrong w JOIN _responses r USING (serial, prompt_id)
"""
_CURRENT = f"FROM _table('diagnoses') WHERE diagnoser = $diagnoser AND {STANDS}"
_UNDIAGNOSED = f"""
{_WRONG} FROM ({_WITH_TEXT})
ANTI JOIN ({_CURRENT} AND reader_id IS NULL)
    USING (model_id, question_id, sample_index, serial, answer)
WHERE $plans IS NULL OR list_contains($plans, plan)
"""
_NEWLY_READ = f"""
{_WRONG}, replies AS (
    SELECT question_id, sample_index, max(serial) AS reader_serial,
           list({{part: part, text: response}} ORDER BY part) AS replies
    FROM (SELECT question_id, sample_index, serial, prompt_id, part FROM _follow_ups
          WHERE run = $run AND model = $model AND stage = ':read' AND verdict <> 'failed')
    JOIN (SELECT serial, prompt_id, response FROM _responses) USING (serial, prompt_id)
    GROUP BY ALL
)
SELECT *, $reader AS reader_id
FROM (SELECT * EXCLUDE (reader_id, reader_serial) FROM ({_WITH_TEXT}))
JOIN replies USING (question_id, sample_index)
ANTI JOIN ({_CURRENT} AND reader_id = $reader)
    USING (model_id, question_id, sample_index, serial, answer, reader_serial)
"""
_REPLIES = """
SELECT count(*) AS replies, count(*) FILTER (verdict = 'truncated') AS cut_off,
       count(*) FILTER (verdict = 'unparsed') AS unreadable
FROM _follow_ups WHERE run = $run AND model = $model AND stage = ':read'
"""
# What a reader is asked does not depend on the diagnosis, which its replies will change.
_FINGERPRINT = """
SELECT bit_xor(md5_number(concat_ws('/', question_id, sample_index, serial, answer,
           if($stage = ':read', NULL, diagnoser || evidence)))) AS fingerprint
FROM wrong WHERE diagnoser IS NOT NULL
"""


class DiagnoserFault(BrokeOff):
    """The diagnoser raised."""


def diagnose_stored(run: Run, model: str, map: Map) -> None:
    for _ in diagnose_rows(run, undiagnosed(run, model), map):
        pass


def diagnose_read(run: Run, model: str, map: Map) -> None:
    """Again, with the reader's claims, each mistake of which it has read every window."""
    rows = _stale(run, model, _NEWLY_READ, reader=run.run_models[model].reader_id)
    for _ in diagnose_rows(run, filter(_is_read_whole, rows), map):
        pass


def reader_shortfall(run: Run, model: str) -> str | None:
    [counts] = fetch(run.store.location, _REPLIES, run=run.id, model=model)
    return shortfall(**counts)


def undiagnosed(run: Run, model: str, plans: Sequence[Plan] | None = None) -> Iterator[Row]:
    return _stale(run, model, _UNDIAGNOSED, plans=plans and [plan.id for plan in plans])


def diagnose_rows(run: Run, rows: Iterable[Row], map: Map) -> Iterator[list[Mistake]]:
    """Yields the mistakes as their diagnoses are stored."""
    rows, sent = itertools.tee(rows)
    part: list[tuple[Row, Row]] = []
    faults: list[str] = []
    began = time.monotonic()

    def stored() -> list[Mistake]:
        run.store.append("diagnoses", [diagnosis for _, diagnosis in part])
        return [_mistake({**row, **diagnosis}) for row, diagnosis in part]

    for row, outcome in zip(rows, map(partial(_diagnosed, run.limits), sent), strict=True):
        if isinstance(outcome, str):
            faults.append(outcome)
        else:
            part.append((row, outcome))
        if len(part) >= _ROWS_IN_A_FILE or time.monotonic() - began > _SECONDS_IN_A_FILE:
            yield stored()
            part, began = [], time.monotonic()
    yield stored()
    if faults:
        raise DiagnoserFault(
            f"{len(faults)} wrong answers could not be diagnosed, and the next run tries again. "
            f"This is a fault in deskcheck: {faults[0]}"
        )


def plan_about(
    store: Store,
    run: str,
    model: str,
    stage: str,
    questions: Callable[[Mistake], Iterable[Question]],
    *options: object,
) -> Plan:
    """A later stage's questions about each of a model's mistakes."""
    [found] = fetch(store.location, _WRONG + _FINGERPRINT, run=run, model=model, stage=stage)
    name = digest(stage, study_behind(stage).version, options, found["fingerprint"])
    plan = Plan(name, "", stage, about=model)
    if not plan.exists(store):
        sql = f"{_WRONG} {_WITH_TEXT} WHERE diagnoser IS NOT NULL ORDER BY plan, position"
        rows = stream(store.location, sql, run=run, model=model)
        write_plan(store, plan, (made for row in rows for made in questions(_mistake(row))))
    return plan


def _stale(run: Run, model: str, sql: str, **more: object) -> Iterator[Row]:
    terms = {"diagnoser": DIAGNOSER_VERSION, "limits": limits_id(run.limits)}
    return stream(run.store.location, sql, run=run.id, model=model, **terms, **more)


def _is_read_whole(row: Row) -> bool:
    return len(row["replies"]) == len(list(windows(written(read_response(row)))))


def _diagnosed(limits: Limits, row: Row, execute: Execute) -> dict[str, Any] | str:
    case, text = read_question(row).case, written(read_response(row))
    watch = LimitWatch(execute, limits)
    try:
        claims = claims_in([(one["part"], one["text"]) for one in row.get("replies", ())], text)
        found = diagnose(case.program, case.input, text, row["answer"], watch, claims)
    except SandboxError:
        raise
    except Exception as error:  # our fault must not be kept as a finding, nor stop the rest
        return f"{error!r:.300} on question {row['question_id']}"
    start, end = found.span or (None, None)
    keys = {k: row[k] for k in ("model_id", "question_id", "sample_index", "serial", "answer")}
    made_under = {"diagnoser": DIAGNOSER_VERSION, "met_limits": watch.met_limits}
    if "replies" in row:
        made_under |= {key: row[key] for key in ("reader_id", "reader_serial")}
    return keys | vars(found) | made_under | {"span_start": start, "span_end": end}


def _mistake(row: Row) -> Mistake:
    span = None if row["span_start"] is None else (row["span_start"], row["span_end"])
    stored = {field.name: row[field.name] for field in fields(Diagnosis) if field.name != "span"}
    return Mistake(
        read_question(row),
        read_response(row),
        Diagnosis(**stored, span=span),
        {"question_id": row["question_id"], "sample_index": row["sample_index"]},
        f"{row['prompt_id']}/{row['sample_index']}",
    )
