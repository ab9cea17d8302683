"""False claims about an input: a wrong count of it, or a wrong copy."""

import ast
import re
from dataclasses import replace

from deskcheck.diagnosis.python.categories import COUNTED_FROM, Label
from deskcheck.diagnosis.python.faults import Finding, Slip
from deskcheck.diagnosis.python.outline import Statement
from deskcheck.sandbox.protocol import Change

_SIZE = re.compile(r"len\((?:str\()?(?:abs\()?(\w+)(?:\[0\])?\)+(?: // \d+)?|(\w+)\.count\(.*\)")
_MEASURES = re.compile(r"\blen\(|\.count\(|[]'] \* \d")
_AS_GIVEN = re.compile(r"(?:\w+\W*(?:=|is)|input.*)[^=]*", re.DOTALL)
_CHANGED = re.compile(r"(?i)\b(?:after|now|then|sets?|makes|leaves|iteration)\b[^.\n]*$")


def miscount(slip: Slip) -> Finding | None:
    """It belongs to the statement that measures the input, or else to the first that uses it."""
    run, claim, text = slip.run, slip.claim, slip.text
    if not (inputs := sorted(slip.names & run.inputs.keys())):
        return None
    name = max(inputs, key=lambda one: len(run.inputs[one]))
    constant = len({one.text for one in slip.sightings}) == 1
    alone = slip.names <= run.inputs.keys() and constant and _MEASURES.search(text)
    side_working = not any(text in one.parts for one in run.source.statements)
    measured = _SIZE.fullmatch(text) or (side_working and _is_long(slip, name))
    if not (claim.kind == "size" or (alone and measured)):
        return None
    statement = _measuring(slip, name)
    changes = []
    if statement and text in statement.parts:
        changes.append(Change(statement.line, 0, text, claim.claimed))
    if resized := _resized(name, run.input_values[name], text, run.value(claim.claimed)):
        changes.append(Change(run.steps[run.writes[name][0]].line, 1, "", f"{name} = {resized}"))
    step = run.steps_of[statement.line][0] if statement else None
    label = _label(slip, name)
    return replace(slip.untied, label=label, statement=statement, step=step, changes=(*changes,))


def _measuring(slip: Slip, name: str) -> Statement | None:
    run, text = slip.run, slip.text
    if f"{name}[0]" in text:  # the one item of the input goes by a loop's name for it
        loops = (one for one in run.source.statements if one.is_loop and name in one.reads)
        name = next((min(one.writes) for one in loops if one.writes), name)
    ran = (one for line in run.steps_of if run.steps_of[line] and (one := run.source.at(line)))
    users = sorted((one for one in ran if name in one.reads), key=lambda s: run.steps_of[s.line])

    def fitness(one: Statement) -> tuple[bool, ...]:
        counts = bool(re.search(rf"Counter\({name}\)|\b{name}\.count", one.text))
        if counts or f"len({name})" in one.text:
            return True, counts and ".count(" in text
        return False, not (one.is_guard or "sort" in one.operations), one.line == slip.claim.line

    return max(users, key=fitness, default=None)


def as_miscount(slip: Slip, fault: Finding) -> Finding | None:
    """For the value of a statement such as `n = len(xs)`."""
    value = fault.statement.expression if fault.statement else None
    for part in value.elts if isinstance(value, ast.Tuple) else filter(None, [value]):
        size = _SIZE.fullmatch(re.sub(r" [-+] \d$", "", ast.unparse(part)))
        if size and (name := size[1] or size[2]) in slip.run.inputs:
            return replace(fault, label=_label(slip, name))
    return None


def miscopy(slip: Slip) -> Finding | None:
    """For words that give an argument as it came in, and not as the program has changed it."""
    run, claim, telling = slip.run, slip.claim, slip.telling
    name = min(slip.names)
    if len(slip.names) > 1 or name not in run.inputs:
        return None
    first = run.writes[name][0]
    statement = run.at(first)
    if not (statement and claim.line == statement.line):
        rewritten = any(name in s.writes and s is not statement for s in run.source.statements)
        rewritten = rewritten or len(run.writes[name]) > 1
        opening = not (telling.visited - {0} or claim.during or claim.line)
        plain = _AS_GIVEN.fullmatch(telling.text, claim.start)
        copied = opening and plain and not _CHANGED.search(telling.text[: claim.start][-80:])
        if slip.text != name or claim.kind != "value" or (rewritten and not copied):
            return None
    assigns = claim.kind == "value" and isinstance(slip.node, ast.Name | ast.Subscript)
    change = Change(run.steps[first].line, 1, "", f"{slip.text} = {claim.claimed}")
    true = run.inputs[name] if slip.text == name else slip.untied.true
    subject, changes = slip.untied.subject, (change,) if assigns else ()
    return Finding(("input_misread", None), subject, true, statement, first, changes=changes)


def _is_long(slip: Slip, name: str) -> bool:
    value = slip.run.input_values[name]
    return not isinstance(value, str | list | tuple) or len(value) >= COUNTED_FROM


def _label(slip: Slip, name: str) -> Label:
    counted = _is_long(slip, name) or "//" in slip.text
    return ("computation", "counting") if counted else ("input_misread", None)


def _resized(name: str, value: object, measure: str, size: object) -> str | None:
    """The input as the model has it, if it went on repeating itself."""
    if not (isinstance(value, str | list | tuple) and value and isinstance(size, int)):
        return None
    if found := re.fullmatch(rf"len\({name}\)(?: // (\d+))?", measure):
        size *= int(found[1] or 1)
        return f"({name} * {size // len(value) + 1})[:{size}]"
    if found := re.fullmatch(rf"{name}\.count\((.*)\)", measure):
        at, more = f"{name}.index({found[1]})", f"({size} - {measure})"
        return f"{name}[:{at}] + {name}[{at}:][:1] * {more} + {name}[{at} - min({more}, 0):]"
    return None
