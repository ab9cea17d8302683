"""Ties a false claim to the statement, and the execution of it, that the model got wrong."""

import ast
from collections.abc import Iterable
from dataclasses import replace

from deskcheck.diagnosis.python.categories import statement_label
from deskcheck.diagnosis.python.checker import Probing
from deskcheck.diagnosis.python.faults import UNVERIFIED, Finding, Slip
from deskcheck.diagnosis.python.inputs import as_miscount, miscopy, miscount
from deskcheck.diagnosis.python.likeness import DISTINCT_CHARS
from deskcheck.diagnosis.python.outline import Statement, operation
from deskcheck.diagnosis.python.sums import worked_out
from deskcheck.diagnosis.python.telling import bare
from deskcheck.sandbox.protocol import Change

_CARRIED_CHARS = 600
_STEPS_UNTOLD = 3


def blame(slip: Slip, later: Iterable[Slip], probing: Probing) -> Finding:
    """`later` are the next few false claims."""
    run, claim = slip.run, slip.claim
    if not _stands_alone(slip) and (skipped := slip.untied.skipping(slip.telling, claim.skips)):
        return skipped
    if not slip.names:
        return worked_out(slip, probing) or _carried_on(slip, later, probing) or slip.untied
    asserted = claim.kind == "value" and not claim.line and slip.telling.leaps_from()
    if asserted and (left := slip.untied.abandoning(slip.telling, run.last_step)):
        return left
    return miscount(slip) or miscopy(slip) or _of_a_statement(slip)


def is_tied(slip: Slip, fault: Finding, explains: bool | None) -> bool:
    """Whether prose had followed the run up to the step. If not, the first error may lie in the
    steps between, or the words may be about another."""
    run, telling, statement = slip.run, slip.telling, fault.statement
    if not slip.names or _is_of_an_input(fault) or (fault.label == UNVERIFIED and explains):
        return True
    indexing = {
        s for s in run.source.statements if "index" in s.operations and slip.names <= s.reads
    }
    if isinstance(slip.node, ast.Subscript) and indexing == {statement}:
        return True
    if not statement or fault.step is None or (gap := fault.step - telling.reached) < 0:
        return False
    behind = [run.at(step) for step in telling.untold_behind(fault.step) if step != fault.step]
    # A running total is as wrong when the model misjudged how often the statement runs.
    if statement.accumulates and any(one.is_test for one in statement.ancestors()):
        return bool(slip.claim.during) and statement not in behind and gap <= _STEPS_UNTOLD
    others = [s for s in behind if s and s is not statement and not (s.is_given or s.is_loop)]
    return gap <= _STEPS_UNTOLD or bool(explains and not others)


def _stands_alone(slip: Slip) -> bool:
    """Whether it is wrong whatever was left out before it: a sum, a test of a call, or what one
    iteration writes."""
    run, claim = slip.run, slip.claim
    own = run.source.at(claim.line) if claim.line else None
    if not (own and slip.names):
        return not slip.names and claim.kind == "value"
    written = slip.text.partition("[")[0] in own.writes and claim.kind == "value"
    in_a_loop = claim.visit not in (0, -1) and any(s.line == claim.skips for s in own.ancestors())
    return (written and in_a_loop) or bool(
        own.is_test and own.operations & run.source.functions.keys()
    )


def _is_of_an_input(fault: Finding) -> bool:
    return fault.label[0] == "input_misread" or fault.label[1] == "counting"


def _carried_on(slip: Slip, later: Iterable[Slip], probing: Probing) -> Finding | None:
    """A wrong sum belongs to the statement into whose value it goes."""
    claim, fault = slip.claim, slip.untied
    for other in later:
        within = other.claim.start <= claim.start < other.claim.end
        near = other.claim.start - claim.end < _CARRIED_CHARS
        if other.names and (within or (near and len(bare(claim.claimed)) >= DISTINCT_CHARS)):
            onward = blame(other, (), probing)
            if onward.statement and onward.statement.operations:
                label = onward.label if onward.label == UNVERIFIED else fault.label
                return replace(
                    onward, label=label, subject=fault.subject, true=fault.true, where=""
                )
    return None


def _of_a_statement(slip: Slip) -> Finding:
    claim, telling = slip.claim, slip.telling
    fault = _written(slip) or _computed(slip)
    if fault is None:
        return slip.untied
    worked = claim.line or claim.during or telling.text.count("=", claim.start) > 1
    if worked or fault.step is None or _is_of_an_input(fault):
        return fault
    return fault.abandoning(telling, fault.step) or fault


def _written(slip: Slip) -> Finding | None:
    """A variable's value, or an item's, belongs to the statement that had last written it."""
    run, seen, name = slip.run, slip.meant, slip.text.partition("[")[0]
    if not isinstance(slip.node, ast.Name | ast.Subscript) or seen.side == "computed":
        return None
    step = slip.telling.step_of(seen)
    if step is not None:
        step = run.writer(name, step - 1 if seen.side == "before" else run.end_of(step))
    statement = run.statement_of(seen.line, step)
    if not statement or statement.is_definition or name not in slip.names:
        return None
    if step is None and name not in statement.writes:
        return None
    rebinds = isinstance(statement.node, ast.Assign) and isinstance(
        statement.node.targets[0], ast.Name
    )
    if isinstance(slip.node, ast.Subscript) and rebinds and statement.line != slip.claim.line:
        return None  # an item of it was misread
    visit = seen.visit if step is None else run.visit_at(step)
    change = Change(statement.line, visit, "", f"{slip.text} = {slip.claim.claimed}")
    fault = _at(slip, "after", statement, step, change)
    label = statement_label(statement, slip.true, run.source.functions)
    return as_miscount(slip, fault) or replace(fault, label=label)


def _computed(slip: Slip) -> Finding | None:
    """Any other belongs to the statement that evaluates it, or one like it."""
    run, claim, seen = slip.run, slip.claim, slip.meant
    step = slip.telling.step_of(seen)
    statement = run.statement_of(seen.line, step)
    named = statement and statement.line == claim.line and not statement.is_definition
    if not (statement and (named or slip.text in statement.parts)):
        names, wanted = slip.names, operation(slip.node)
        if wanted in run.source.functions:
            names = frozenset({wanted})
        alike = (s for s in slip.statements() if wanted in s[1].operations and names & s[1].reads)
        step, statement = next(alike, (None, None))
    if statement is None:
        return None
    visit = seen.visit if step is None else run.visit_at(step)
    change = Change(statement.line, visit, slip.text, f"({slip.text}, {claim.claimed})[1]")
    fault = _at(slip, "at", statement, step, change)
    if statement.is_test and (claim.kind == "condition" or isinstance(slip.true, bool)):
        return replace(fault, label=statement_label(statement))
    return fault


def _at(slip: Slip, side: str, statement: Statement, step: int | None, change: Change) -> Finding:
    where = f"{side} {f'line {statement.line}' if step is None else slip.run.where(step)}"
    acts = not change.old or change.old in statement.parts
    changes = (change,) if acts else ()
    return replace(slip.untied, statement=statement, step=step, where=where, changes=changes)
