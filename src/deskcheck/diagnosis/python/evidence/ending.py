"""Sets the final answer beside the true one, and beside the last values that the model reached."""

import ast
import re

from deskcheck.diagnosis.python.checking.checker import Checker
from deskcheck.diagnosis.python.checking.run import Execution
from deskcheck.diagnosis.python.evidence.findings import (
    Fact,
    Finding,
    Label,
    branch_fact,
    expression_label,
)
from deskcheck.diagnosis.python.likeness import NO_VALUE, agrees, value_of
from deskcheck.diagnosis.python.outline import Statement
from deskcheck.diagnosis.python.reading.answers import StatedValue, shown
from deskcheck.diagnosis.python.reading.claims import Claim, shortened
from deskcheck.languages import outcome_text

_REPORTING_CALLS = frozenset({"join", "print", "str"})
_DISTINCTIVE_CHARS = 6
_ENDING_CHARS = 700


def result_fact(run: Execution) -> Fact:
    if run.outcome.raises:
        return Fact("the outcome", outcome_text(run.outcome))
    return Fact("the result", outcome_text(run.outcome))


def wrong_exception(checker: Checker, answer: StatedValue) -> Finding | None:
    """An exception that is not raised, or a real one that the model ran past."""
    run, prose, raised = checker.run, checker.prose, checker.run.outcome.raises
    truth = result_fact(run)
    if answer.raises and not raised:
        at = prose.text.find(answer.raises)
        span = (at, at + len(answer.raises)) if at >= 0 else None
        step = _step_near(checker, at) if 0 <= at < answer.start else run.last_step
        said = f"The model says that {answer.raises} is raised, but nothing is: {truth}."
        statement = None if step is None else run.statement(step)
        sentence = "In fact, no exception is raised here."
        return Finding(
            "exception",
            "hallucination",
            "exception",
            said,
            "claim",
            statement,
            step,
            span,
            sentence,
        )
    if (
        raised
        and run.outcome.line
        and (statement := run.source.at(run.source.start_of(run.outcome.line) or 0))
    ):
        message = shortened(run.outcome.message, 80)
        said = (
            f"The model answered {shortened(answer.text)}, but line {statement.line} raises "
            f"{raised}: {message}."
        )
        label: Label = (
            ("indexing", "window") if raised in ("IndexError", "KeyError") else ("native_api", None)
        )
        if raised in ("ZeroDivisionError", "OverflowError"):
            label = ("computation", "special_values")
        step = max(run.visits[statement.line], default=None)
        sentence = f"In fact, line {statement.line} raises {raised}."
        return Finding(
            "missed_exception",
            *label,
            said,
            "claim",
            statement,
            step,
            None,
            sentence,
            truth.value,
            False,
        )
    return None


def _step_near(checker: Checker, offset: int) -> int | None:
    """The statement that the model was discussing at the offset: the one it quoted or came to."""
    run, text = checker.run, checker.prose.text
    start = max(offset - 300, 0)
    nearby = text[start : text.find("\n", offset) if "\n" in text[offset:] else len(text)]
    reached = max(
        (
            c.matched or 0
            for c in checker.checks
            if c.holds and c.claim.names and c.claim.end < offset
        ),
        default=0,
    )
    mentions = {
        statement.line: at + len(statement.text)
        for statement in run.source.statements
        if statement.expression and run.visits[statement.line]
        if (at := nearby.rfind(statement.text)) >= 0
        or (
            len(piece := run.source.text_of(statement.expression)) > 5
            and (at := nearby.rfind(piece)) >= 0
        )
    }
    for named in re.finditer(r"\b[Ll]ine (\d{1,5})", nearby):
        mentions[int(named[1])] = max(named.end(), mentions.get(int(named[1]), 0))
    for line in sorted(mentions, key=mentions.__getitem__, reverse=True):
        if visits := run.visits[line]:
            return next((step for step in visits if step > reached), visits[-1])
    later = (i for i in range(reached + 1, len(run.steps)) if run.steps[i].event == "line")
    return next(later, run.last_step)


def reached_truth(checker: Checker, answer: StatedValue) -> Claim | None:
    """The place where the model had the true result in hand, as its last word before answering."""
    run, prose = checker.run, checker.prose
    true = _true_result(run)
    returned = _returned(run)
    subject = ast.unparse(returned) if isinstance(returned, ast.Name | ast.Subscript) else None
    said = [
        placed.claim
        for placed in checker.placed
        if placed.claim.start < answer.start
        and not checker.is_quotation(placed.claim)
        and (
            placed.claim.kind == "result"
            or placed.claim.subject == subject
            or _is_entry_call(run, placed.claim)
        )
    ]
    for claim in reversed(said):
        stated = run.value(claim.stated)
        if agrees(true, stated):
            later = (c for c in checker.checks if claim.end < c.claim.start < answer.start)
            recent = run.is_short or answer.start - claim.end < 3 * _ENDING_CHARS
            return claim if recent and sum(bool(c.claim.names) for c in later) < 8 else None
        is_the_answer = agrees(stated, answer.value) or stated == answer.text
        if agrees(true, stated) is False and not (claim.kind == "result" and is_the_answer):
            return None
    last = [check for check in checker.checks if check.claim.end <= answer.start][-1:]
    for check in last:  # a closing sum such as `8 * 3 = 24`, which names no variable
        if check.holds and check.is_closed and agrees(true, run.value(check.claim.stated)):
            return check.claim if check.claim.kind == "value" else None
    text = shown(run.outcome).strip()
    at = prose.text.rfind(text, max(answer.start - _ENDING_CHARS - len(text), 0), answer.start)
    if len(text) >= _DISTINCTIVE_CHARS and at >= 0 and text not in run.input:
        edges = prose.text[at - 1 : at] + prose.text[at + len(text) : at + len(text) + 1]
        if not any(edge.isalnum() for edge in edges):
            return Claim("result", "", outcome_text(run.outcome), at, at + len(text))
    return None


def _true_result(run: Execution) -> object:
    true = value_of(run.outcome.value or "")
    if run.is_script and isinstance(true, str):
        inner = value_of(true.strip())
        return true.strip() if inner is NO_VALUE else inner
    return true


def _is_entry_call(run: Execution, claim: Claim) -> bool:
    return bool(run.calls) and claim.subject.startswith(f"{run.calls[0].function} (")


def _last_statement(run: Execution) -> Statement | None:
    return None if run.last_step is None else run.statement(run.last_step)


def _returned(run: Execution) -> ast.expr | None:
    statement = _last_statement(run)
    match statement and statement.node:
        case ast.Return(value=value):
            return value
        case ast.Expr(value=ast.Call(func=ast.Name(id="print"), args=[value])):
            return value
    return None


def misreport(checker: Checker, answer: StatedValue, reached: Claim) -> Finding:
    run, prose, truth = checker.run, checker.prose, result_fact(checker.run)
    evidence = (
        f'The model reached "{prose.quote(reached.start, reached.end)}", which is right, but '
        f"answered {shortened(answer.text)}; {truth}."
    )
    later = [
        p.claim for p in checker.placed if p.claim.kind == "result" and p.claim.start >= reached.end
    ]
    start = min([answer.start, *(claim.start for claim in later)])
    span = (start, len(prose.text.rstrip())) if start < len(prose.text.rstrip()) else None
    return Finding(
        "misreport",
        "misreporting",
        None,
        evidence,
        "claim",
        _last_statement(run),
        run.last_step,
        span,
        truth.sentence,
        truth.value,
    )


def _mention(checker: Checker, true: str, start: int, end: int) -> Claim | None:
    """A long value written out with no name, as in "the list is now [...]"."""
    if not len(true) >= 2 * _DISTINCTIVE_CHARS or true in checker.run.inputs.values():
        return None
    for spelling in (true, true.replace(", ", ","), true.replace("'", '"')):
        if (at := checker.prose.text.rfind(spelling, start, end)) >= 0:
            return Claim("value", "", true, at, at + len(spelling))
    return None


def missed_exit(checker: Checker, answer: StatedValue) -> Finding | None:
    """The program leaves a loop by `return`, in an iteration that the model passed over."""
    run, visited = checker.run, checker.focus.visited
    exit = None if run.last_step is None else run.pass_at[run.last_step]
    if exit is None or exit in visited or not any(one.loop is exit.loop for one in visited):
        return None
    tests = [
        s
        for s in range(exit.first, exit.last)
        if run.steps[s].kind == "if" and run.steps[s].frame == 0
    ]
    if not tests or run.steps[tests[-1]].branch is None:
        return None
    truth = branch_fact(run, tests[-1])
    evidence = (
        f"The model answered {shortened(answer.text)} and never looked at iteration "
        f"{exit.number}, where the program returns: {truth}."
    )
    return Finding(
        "missed_exit",
        "skipping",
        "iterations",
        evidence,
        "claim",
        exit.loop,
        exit.first,
        None,
        truth.sentence,
        truth.value,
    )


def wrong_last_step(checker: Checker, answer: StatedValue) -> Finding | None:
    """The model had right all that the last statement uses, and still came to a wrong result."""
    run, statement, returned = checker.run, _last_statement(checker.run), _returned(checker.run)
    if statement is None or returned is None or run.last_step is None:
        return None
    used = {name for name in statement.reads & run.source.variables if run.writes(name, run.whole)}
    last = {
        check.claim.subject: check
        for check in checker.checks
        if check.claim.subject in used and check.claim.start < answer.start
    }
    right = []
    for name in used:
        true = run.text_at(name, run.last_step) or ""
        claim = last[name].claim if name in last else None
        if claim is None or not agrees(run.value(true), run.value(claim.stated)):
            claim = _mention(checker, true, claim.end if claim else 0, answer.start)
        if claim is None:
            return None
        right.append(claim)
    if not right:
        return None
    latest = max(right, key=lambda claim: claim.end)
    found = misreport(checker, answer, latest)
    called = ast.unparse(returned.func).rpartition(".")[2] if isinstance(returned, ast.Call) else ""
    plain = isinstance(returned, ast.Name | ast.Tuple | ast.List | ast.JoinedStr)
    if plain or called in _REPORTING_CALLS:
        return found
    label = expression_label(returned, _true_result(run))
    return Finding(
        "last_step",
        *label,
        found.evidence,
        "claim",
        statement,
        run.last_step,
        found.span,
        found.correction,
        found.true_value,
    )
