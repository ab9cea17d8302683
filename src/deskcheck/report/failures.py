"""The failures that a report holds: which ones, and each as the data that the page shows."""

import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Any

from pygments.lexers import get_lexer_by_name
from pygments.token import Token

from deskcheck.errors import BadInput
from deskcheck.records import Row
from deskcheck.report.answers import ShownAnswer, ShownPassage, read_answers
from deskcheck.report.embedding import embedded
from deskcheck.report.reader import Reader
from deskcheck.report.wording import lines_of, shortened, trace_caveat, what_happened
from deskcheck.sandbox.protocol import Execute, Outcome, Request, SandboxError
from deskcheck.studies.vm.side_by_side import side_by_side

MOST_FAILURES = 600
_TRACING_SECONDS = 5.0
_CPU_SECONDS = 0.25  # for one traced call
_BATCH = 8
_STEPS = 300  # or as far as the diagnosed step, up to:
_STEPS_TO_A_FAULT = 2000
_PASSAGES = 40
_PASSAGE_CHARS = 16_000
_CODE_LINES = 600
_LINE_CHARS = 400
_VALUE_CHARS = 200

# The columns are named as in the views, so that a figure's row is a filter on them. Each group
# gives its first failure before any gives its second, so that few marks in a figure have none.
_SAMPLE = """
WITH failures AS (
    SELECT id, model, dataset, study, task, style, perturbed, variant, input_kind, raises,
           if(input_kind = 'mutated', 'inputs', variant) AS perturbation,
           if(raises IS NULL, 'returns', 'raises') AS call,
           CASE WHEN study = 'exceptions' THEN coalesce(grade_details ->> 'predicted',
                if(verdict = 'wrong', 'returns', 'no answer')) END AS predicted,
           CASE WHEN study = 'consistency' AND NOT perturbed
                THEN question_details ->> 'author' END AS author,
           CASE WHEN study = 'vm' THEN question_details ->> 'tier' END AS tier,
           category, statement_kind
    FROM (FROM _answers WHERE run = $run AND NOT correct)
    LEFT JOIN (SELECT id, category, statement_kind FROM diagnoses WHERE run = $run) USING (id)
), groups AS (
    SELECT * EXCLUDE (id), min(id, $most) AS ids FROM failures GROUP BY ALL
)
SELECT * EXCLUDE (ids, place)
FROM (SELECT *, unnest(ids) AS id, generate_subscripts(ids, 1) AS place FROM groups)
ORDER BY place, id LIMIT $most
"""
_COUNT = "SELECT count(*) AS n FROM _answers WHERE run = $run AND NOT correct"
_CLASSES = {
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.String: "string",
    Token.Number: "number",
    Token.Comment: "comment",
    Token.Name.Builtin: "builtin",
    Token.Name.Function: "defined",
    Token.Name.Class: "defined",
}


@dataclass(frozen=True)
class Sample:
    failures: list[dict[str, Any]]
    total: int
    untraced: str | None  # why no failure has a trace


def sample(reader: Reader, run: str, execute: Execute | None, room_bytes: int) -> Sample:
    keys = {row["id"]: row for row in reader.rows(_SAMPLE, run=run, most=MOST_FAILURES)}
    if not keys:
        return Sample([], 0, None)
    total = len(keys) if len(keys) < MOST_FAILURES else reader.rows(_COUNT, run=run)[0]["n"]
    entries, calls = {}, {}

    def keep(answer: ShownAnswer) -> None:
        name = answer.names["id"]
        entries[name] = _entry(answer, keys[name])
        if request := answer.tracing():
            calls[name] = request, answer.question.case.outcome
        elif not answer.on_vm:
            entries[name] |= {"steps": [], "caveat": f"There is none: {answer.no_trace}"}

    read_answers(reader, run, list(keys), keep)
    tracer, kept = _Tracer(execute), []
    # An answer is missing if a sweep that is still running has replaced its plan.
    for batch in _batches([name for name in keys if name in entries]):
        tracer.run([calls[name][0] for name in batch if name in calls])
        for name in batch:
            entry = entries.pop(name)
            if name in calls:
                entry |= tracer.trace(*calls[name], (entry["diagnosis"] or {}).get("step"))
            if (size := len(embedded(entry)) + 1) <= room_bytes:
                room_bytes -= size
                kept.append(entry)
    return Sample(kept, total, tracer.absence if calls else None)


class _Tracer:
    """Traces each distinct call once, until its time is spent."""

    def __init__(self, execute: Execute | None) -> None:
        self._execute = execute
        self._deadline = time.monotonic() + _TRACING_SECONDS
        self._outcomes: dict[Request, Outcome] = {}
        self._stopped = "" if execute else "no sandbox was available"

    @property
    def absence(self) -> str | None:
        return None if self._outcomes else self._stopped

    def run(self, requests: list[Request]) -> None:
        if not self._stopped and time.monotonic() > self._deadline:
            self._stopped = "the report's time for tracing was spent"
        new = [request for request in dict.fromkeys(requests) if request not in self._outcomes]
        if self._stopped or not self._execute or not new:
            return
        try:
            outcomes = self._execute([replace(each, cpu_seconds=_CPU_SECONDS) for each in new])
        except SandboxError:  # the figures are worth having without it
            self._stopped = "the sandbox was lost"
            return
        self._outcomes.update(zip(new, map(_beginning, outcomes), strict=True))

    def trace(self, request: Request, recorded: Outcome, fault: int | None) -> dict[str, Any]:
        outcome = self._outcomes.get(request)
        if outcome is None:
            return {"steps": [], "caveat": f"There is no trace here: {self._stopped}."}
        steps = outcome.trace.steps[: max(_STEPS, (fault or 0) + 20)] if outcome.trace else ()
        return {
            "steps": [[s.line, s.frame, what_happened(s), list(s.changed.items())] for s in steps],
            "caveat": trace_caveat(outcome, len(steps), recorded),
        }


def _beginning(outcome: Outcome) -> Outcome:
    """All of a traced run that a page can show."""
    if not (trace := outcome.trace):
        return outcome
    steps = tuple(
        replace(
            step,
            changed={name: shortened(text, _VALUE_CHARS) for name, text in step.changed.items()},
            value=step.value and shortened(step.value, _VALUE_CHARS),
        )
        for step in trace.steps[:_STEPS_TO_A_FAULT]
    )
    complete = trace.complete and len(steps) == len(trace.steps)
    return replace(outcome, stdout="", trace=replace(trace, steps=steps, complete=complete))


def _entry(answer: ShownAnswer, keys: Row) -> dict[str, Any]:
    passages = answer.passages()
    if (extra := len(passages) - _PASSAGES) > 0:
        passages[_PASSAGES // 2 : -_PASSAGES // 2] = [
            ShownPassage("prompt", f"[…{extra:,} passages…]")
        ]
    return {
        "keys": {**keys, **answer.names},
        "expected": shortened(answer.question.expected, 60),
        "given": shortened(answer.given or "", 60),
        "facts": [(label, shortened(text, 1000)) for label, text in answer.facts()],
        "code": _highlighted(answer.question.case.program.code, answer.lexer),
        "passages": [{"role": each.role, "parts": _parts(each)} for each in passages],
        "diagnosis": answer.diagnosis,
        "findings": answer.findings(),
        "vm": _both_traces(answer) if answer.on_vm else None,
    }


def _parts(passage: ShownPassage) -> list[str]:
    """Before the wrong claim, the claim, and after it; or the whole text."""
    text = passage.text
    if not passage.marked:
        return [shortened(text, _PASSAGE_CHARS)]
    start, end = passage.marked
    return [shortened(p, _PASSAGE_CHARS // 2) for p in (text[:start], text[start:end], text[end:])]


def _both_traces(answer: ShownAnswer) -> dict[str, Any]:
    try:
        both = side_by_side(answer.question, answer.response)
    except BadInput as error:  # a program that this version's assembler no longer takes
        return {"rows": [], "summary": str(error)}
    first = next((place for place, row in enumerate(both.rows) if row.first), 0)
    rows = both.rows[max(0, first - _STEPS // 2) :][:_STEPS]
    cut = f"\nShown: {len(rows)} of {len(both.rows):,} steps." if len(rows) < len(both.rows) else ""
    return {"rows": [asdict(row) for row in rows], "summary": both.summary + cut}


@lru_cache(maxsize=256)
def _highlighted(code: str, language: str) -> list[list[tuple[str, str]]]:
    """For each line, its pieces with their CSS classes."""
    source = lines_of(code)
    text = "\n".join(shortened(line, _LINE_CHARS) for line in source[:_CODE_LINES])
    lexer = get_lexer_by_name(language)
    lines: list[list[tuple[str, str]]] = [[]]
    for _, token, value in lexer.get_tokens_unprocessed(text):
        name = next((_CLASSES[kind] for kind in token.split() if kind in _CLASSES), "")
        for number, piece in enumerate(value.split("\n")):
            if number:
                lines.append([])
            if lines[-1] and lines[-1][-1][0] == name:
                piece = lines[-1].pop()[1] + piece
            lines[-1].append((name, piece))
    if len(source) > _CODE_LINES:
        lines.append([("comment", f"[…{len(source) - _CODE_LINES:,} more lines…]")])
    return lines


def _batches(names: list[str]) -> Iterator[list[str]]:
    remaining = iter(names)
    while batch := list(islice(remaining, _BATCH)):
        yield batch
