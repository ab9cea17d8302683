"""What a wrong final answer shows, when every earlier claim holds."""

import ast
import re
from dataclasses import replace

from deskcheck.diagnosis.claims import Claim
from deskcheck.diagnosis.python.categories import statement_label
from deskcheck.diagnosis.python.checker import Check
from deskcheck.diagnosis.python.faults import Finding
from deskcheck.diagnosis.python.likeness import agrees
from deskcheck.diagnosis.python.outline import Statement
from deskcheck.diagnosis.python.reading.answers import StatedValue, shown
from deskcheck.diagnosis.python.reading.phrases import numbers_in
from deskcheck.diagnosis.python.reading.terms import is_literal
from deskcheck.diagnosis.python.run import Execution
from deskcheck.diagnosis.python.telling import Telling, bare
from deskcheck.diagnosis.records import has_reasoning
from deskcheck.languages import outcome_text
from deskcheck.languages.python.parsing import squeezed

_ENDING_CHARS, _CLOSING_CHARS = 500, 120
_LONG_ANSWER = 40
_RUN_CHARS = 4


def ending(
    run: Execution, answer: StatedValue, claims: list[Claim], checks: list[Check], telling: Telling
) -> Finding | None:
    """An invented exception, a right result copied wrongly, or a loop left for an assertion."""
    fault, results = _of_the_result(run), [one for one in claims if one.kind == "result"]
    if answer.raises and not run.outcome.raises:
        named = (run.source.at(c.line) for c in results if c.line and answer.raises in c.claimed)
        blamed = next(named, None) or _accused(run, telling.text, answer.raises)
        step = next(iter(run.steps_of[blamed.line]), None) if blamed else None
        return replace(fault, label=("hallucination", "exception"), statement=blamed, step=step)
    if note := _miscopied(run, answer, results, checks, telling):
        return replace(fault, label=("misreporting", None), note=note)
    if skipped := next(filter(None, (fault.skipping(telling, one.skips) for one in results)), None):
        return skipped
    read = any(one.line for one in results)  # by a reader, who saw no loop left out
    if read or not (run.steps and has_reasoning(telling.text)):
        return None
    return fault.abandoning(telling, run.last_step)


def last_untold(run: Execution, claims: list[Claim], telling: Telling) -> Finding | None:
    """The statement that a reader ties the wrong result to, or the only one that it can be."""
    if run.last_step is None or not has_reasoning(telling.text):
        return None
    behind = {step: run.at(step) for step in sorted(telling.untold_behind(run.last_step))}
    working = {one: step for step, one in behind.items() if one and _computes(one)}
    named = [one.line for one in claims if one.kind == "result"]
    tied = [one for one in working if one.line in named]
    alone = sum(_computes(one) for one in run.source.statements if not one.is_definition) == 1
    only = len(working) == 1 and not next(iter(working)).accumulates
    if not (tied or (only and (telling.visited or named or alone))):
        return None
    statement = (tied or list(working))[-1]
    note = f"Every claim that could be checked before line {statement.line} holds."
    label = statement_label(statement, run.value(run.outcome.value), run.source.functions)
    step = working[statement]
    return replace(_of_the_result(run), label=label, statement=statement, step=step, note=note)


def _of_the_result(run: Execution) -> Finding:
    last = run.last_step
    statement = None if last is None else run.at(last)
    return Finding(("unknown", None), "the result", outcome_text(run.outcome), statement, last)


def _computes(statement: Statement) -> bool:
    value = statement.expression
    plain = value is None or isinstance(value, ast.Name) or is_literal(value)
    return not plain or isinstance(statement.node, ast.AugAssign | ast.Delete)


def _accused(run: Execution, text: str, exception: str) -> Statement | None:
    """The statement that the model quotes as it first names the exception."""
    before = squeezed(text[: max(text.find(exception), 0)][-300:])
    quoted = [
        (before.rfind(part) + len(part), len(part), one.line)
        for one in run.source.statements
        for part in map(squeezed, (one.text, *one.parts))
        if part in before and not part.isidentifier() and len(part) > 3 and one.parts
    ]
    return run.source.at(max(quoted)[2]) if quoted else None


def _miscopied(
    run: Execution, answer: StatedValue, results: list[Claim], checks: list[Check], telling: Telling
) -> str | None:
    true, text = run.value(run.outcome.value), shown(run.outcome)
    recent = max(0, answer.start - _ENDING_CHARS - len(text))
    results = sorted((c for c in results if c.end <= answer.start), key=lambda claim: claim.end)
    if any(one.line and bare(one.claimed) == bare(answer.text) for one in results):
        return None  # a reader finds the wrong result in the reasoning already
    values = [
        c.claim
        for c in checks
        if c.holds and c.claim.kind == "value" and c.claim.expression != "True"
    ]
    said = max((*results, *values), key=lambda claim: claim.end, default=None)
    statements = {squeezed(one.text) for one in run.source.statements}
    reached = any(
        claim.end > recent
        and agrees(true, run.value(claim.claimed))
        and squeezed(telling.text[claim.start : claim.end]).strip("`") not in statements
        for claim in filter(None, (said, *results[-1:]))
    )
    distinct = len(text) >= _LONG_ANSWER // 4 and bare(text) not in bare(answer.text + run.input)
    closing = numbers_in(telling.text[-_CLOSING_CHARS:])
    reached = reached or (
        len(text) > 2
        and text in closing - numbers_in(f"{run.source.code} {run.input}")
        and answer.text not in closing
    )
    if reached or (distinct and bare(text) in bare(telling.text[recent:])):
        return "The model had reached that result, and gave another."
    if _without_quotes(text) == _without_quotes(answer.text):
        return "The answer differs from it only in its quotes."
    if len(text) >= _LONG_ANSWER and _skeleton(text) == _skeleton(answer.text):
        return "The answer differs from it only in how often it repeats itself."
    return None


def _without_quotes(text: str) -> str:
    """Or the spaces after its commas."""
    return re.sub(r"['\"`]|(?<=,) ", "", text)


def _skeleton(text: str) -> set[str]:
    """Its runs of a few characters, which no repeat adds to."""
    text = _without_quotes(text)
    return {text[at : at + _RUN_CHARS] for at in range(len(text))}
