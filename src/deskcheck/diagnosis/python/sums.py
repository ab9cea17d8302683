"""A sum with no variables in it belongs to a statement only if the model was working that out."""

import ast
import re
from collections import Counter
from dataclasses import replace

from deskcheck.diagnosis.python.categories import statement_label
from deskcheck.diagnosis.python.checker import Probing
from deskcheck.diagnosis.python.faults import Finding, Slip
from deskcheck.diagnosis.python.likeness import DISTINCT_CHARS
from deskcheck.diagnosis.python.outline import Statement, operation, parse
from deskcheck.sandbox.protocol import Change, RunProbe, Watch

_STEPS_TRIED = 400
_ON_BITS = frozenset({"bin", "bit_count", "BitAnd", "BitOr", "BitXor", "RShift", "LShift", "Mod"})

Place = tuple[Statement, int | None, str]  # with its step, and the part that has the true value


def worked_out(slip: Slip, probing: Probing) -> Finding | None:
    claim = slip.claim
    if not (place := _by_value(slip, probing) or _by_operands(slip) or _by_a_reader(slip)):
        return None
    statement, step, old = place
    new, label = claim.claimed, slip.untied.label
    if statement.is_test and statement.expression and claim.kind == "condition":
        old, label = ast.unparse(statement.expression), statement_label(statement)
        new = f"not ({old})"
    elif not old:
        node = statement.node
        if isinstance(node, ast.AugAssign) and operation(slip.node) in statement.operations:
            new = f"{ast.unparse(node.target)} = {new}"
        else:
            new = ""
    visit = 0 if step is None else slip.run.visit_at(step)
    changes = (Change(statement.line, visit, old, new),) if new else ()
    return replace(slip.untied, label=label, statement=statement, step=step, changes=changes)


def _by_value(slip: Slip, probing: Probing) -> Place | None:
    """Where the run computes the sum's true value."""
    run, claim, true = slip.run, slip.claim, slip.untied.true
    if claim.kind == "condition" or not parse(true):
        return None
    [outcome] = probing([RunProbe((Watch(true),), seeks=True)])
    hits = [
        (one.line, slip.telling.step_of(one), one.text)
        for w in outcome.watched
        for one in w.sightings[1:]
    ]
    steps = slip.statements()
    hits += [
        (one.line, step, "")
        for step, one in steps
        if isinstance(one.node, ast.AugAssign)
        and true in (run.text_at(name, step) for name in one.writes)
    ]
    order = {step: place for place, (step, _) in reversed(list(enumerate(steps)))}
    fitting = []
    for line, step, part in hits:
        statement = run.statement_of(line, step)
        same = statement and operation(parse(part) or statement.node) == operation(slip.node)
        distinct = len(true) >= DISTINCT_CHARS or (same and _has_operands(slip, step))
        if statement and distinct and claim.line in (None, line):
            fitting.append(
                (
                    (not same, _passes_on(part), order.get(step or -1, len(steps))),
                    (statement, step, part),
                )
            )
    return min(fitting, key=lambda hit: hit[0])[1] if fitting else None


def _passes_on(part: str) -> bool:
    return bool(part) and operation(parse(part)) in (None, "index", "max", "min")


def _by_operands(slip: Slip) -> Place | None:
    """Where the run does the same to the same numbers."""
    inner = ast.walk(slip.node) if slip.claim.kind == "condition" else ()
    wanted = {operation(slip.node), *(operation(n) for n in inner if isinstance(n, ast.BinOp))}
    in_binary = slip.text.startswith("bin(")
    for step, statement in slip.statements()[:_STEPS_TRIED]:
        fits = _ON_BITS & statement.operations if in_binary else wanted <= statement.operations
        if fits and slip.claim.line in (None, statement.line) and _has_operands(slip, step):
            return statement, step, ""
    return None


def _by_a_reader(slip: Slip) -> Place | None:
    statement = slip.run.source.at(slip.claim.line) if slip.claim.line else None
    return (statement, None, "") if statement and statement.operations else None


def _has_operands(slip: Slip, step: int | None) -> bool:
    run = slip.run
    if step is None or (statement := run.at(step)) is None:
        return False
    values = (run.text_at(name, step - 1) or "" for name in statement.reads | statement.writes)
    numbers = Counter(re.findall(r"\d+", slip.claim.expression))
    there = numbers & Counter(re.findall(r"\d+", " ".join([statement.text, *values])))
    return there == numbers or any(len(number) >= DISTINCT_CHARS for number in there)
