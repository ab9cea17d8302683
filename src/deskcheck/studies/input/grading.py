"""Grades a predicted input by running it."""

import ast
import re
from dataclasses import dataclass, replace

from deskcheck.grading.marks import Passage
from deskcheck.grading.quoting import outer_marks, statements
from deskcheck.grading.wrapping import retyped, unwrapped
from deskcheck.languages import Unreadable, outcome_text
from deskcheck.languages.python.parsing import PARSE_ERRORS, parse_expression
from deskcheck.languages.python.predictions import read_prediction
from deskcheck.languages.python.running import observe
from deskcheck.languages.python.undone import computes, converts
from deskcheck.languages.python.values import (
    read_value,
    same_outcome,
    same_value,
)
from deskcheck.languages.python.values.building import CONSTANTS
from deskcheck.records import Case, Grade, Program, Question, Verdict
from deskcheck.sandbox.protocol import SCRIPT, Execute
from deskcheck.studies.input.guard import NotAnInput, checked_arguments
from deskcheck.studies.input.lead_up import TooInvolved, with_lead_up
from deskcheck.studies.input.target import MAX_ANSWER_CHARS, MAX_STATEMENTS, InputTarget, as_typed

_LEAD = re.compile(r"\A(?:>>> *)?(?:assert |(?i:input|answer|call): *)?")
_PRINTED = re.compile(r"\Aprint\((.*)\)(?: *#.*)?\Z", re.DOTALL)
_JOINS = ("==", "->", "=>", "→", "=", "is", "returns")


@dataclass(frozen=True)
class _Proposal:
    text: str  # as the model wrote it
    call: ast.Call | None = None  # None where the text is the question's own `expected`
    refused: str | None = None  # why it was not parsed
    folded: bool = False  # a script's input that we worked out, as `'a' * 3`


class PythonTarget(InputTarget[_Proposal]):
    def read(self, passage: Passage) -> _Proposal | None:
        return (_stdin if self.entry_point == SCRIPT else _proposal)(self.question, passage)

    def tried(self, proposal: _Proposal, execute: Execute) -> Grade:
        return _tried(self.question.case, proposal, execute)


def _tried(case: Case, proposal: _Proposal, execute: Execute) -> Grade:
    program = case.program
    script = program.entry_point == SCRIPT
    if proposal.refused:
        return Grade(Verdict.WRONG, proposal.text, details={"refused": proposal.refused})
    if proposal.call is None:
        return Grade(Verdict.CORRECT, proposal.text, exact=True)
    try:
        arguments = checked_arguments(proposal.call, program, case.input)
    except NotAnInput as refusal:
        return Grade(Verdict.WRONG, proposal.text, details={"refused": str(refusal)})
    except PARSE_ERRORS:
        return Grade(Verdict.UNPARSED, proposal.text)
    # Compared out here: an answer that could see the target could simply return it.
    [outcome] = observe([program.request(arguments)], execute)
    if not same_outcome(outcome, case.outcome, program.atol, printed=script):
        gave = outcome.excluded or outcome_text(outcome)
        return Grade(Verdict.WRONG, proposal.text, details={"gave": gave[:200]})
    exact = script or _same_types(outcome_text(outcome), outcome_text(case.outcome), program)
    undone = computes(proposal.call, case.input) or (
        proposal.folded if script else converts(proposal.text) and not converts(case.input)
    )
    return Grade(Verdict.CORRECT, proposal.text, exact, evaluated=not undone)


def _same_types(got: str, target: str, program: Program) -> bool:
    try:
        return same_value(read_value(got), read_value(target), program.atol, exact=True)
    except Unreadable:
        return got == target


def _proposal(question: Question, passage: Passage) -> _Proposal | None:
    """A call of the function, alone or in an assertion; or else a bare argument list."""
    text = unwrapped(passage.text)
    own_input, tagged = question.case.input.strip(), passage.rule == "tags"
    if text == question.expected.strip() or (text and text == own_input and tagged):
        return _Proposal(text)
    most = MAX_ANSWER_CHARS + 2 * (len(own_input) + len(outcome_text(question.case.outcome)))
    if len(text) > most:
        reason = f"it has {len(text):,} characters, and the limit is {most:,}"
        return _Proposal(text[:200], refused=reason) if passage.binding else None
    for form in dict.fromkeys((text, retyped(text))):
        lines = statements(unwrapped(form))[-MAX_STATEMENTS:]
        for index in reversed(range(len(lines))):
            if found := _stated_call(lines[index], question.case.program.entry_point, tagged):
                # In prose, `f(x)` speaks of any argument.
                vague = not (tagged or index) and found.call and not _is_plain(found.call)
                return None if vague else _after(lines[:index], found)
    for form in dict.fromkeys((text, retyped(text))):
        call = _call(f"f({form}\n)", "f") if form else None
        if call and (tagged or (passage.rule != "sentence" and _is_plain(call))):
            return _Proposal(form, call)
    return None


def _after(earlier: list[str], proposal: _Proposal) -> _Proposal | None:
    if proposal.call is None:
        return proposal
    try:
        lines, call = with_lead_up(earlier, proposal.call)
    except TooInvolved:
        return None
    return replace(proposal, text="; ".join([*lines, proposal.text]), call=call)


def _stated_call(statement: str, entry_point: str, tagged: bool) -> _Proposal | None:
    body = _PRINTED.sub(r"\1", _LEAD.sub("", statement))
    join = next((mark for mark in outer_marks(body) if mark[0] in _JOINS), None)
    sides = (body[: join.start()], body[join.end() :]) if join else (body, "0")
    sides = unwrapped(sides[0].strip("` ")), unwrapped(sides[1])
    for side, result in (sides, sides[::-1]):
        # The target is the one that was asked for, whatever result is stated. But prose in its
        # place, as in "f(4) == 26 fails", shows that this is no answer.
        if (call := _call(side, entry_point)) and (tagged or parse_expression(result)):
            return _Proposal(side, call)
    return None


def _call(text: str, entry_point: str) -> ast.Call | None:
    """The one call that `text` is. Text that closes the bracket and goes on is no such thing."""
    method = entry_point.rpartition(".")[2]
    receiver = r"(?:\w+\.)?" if "." in entry_point else ""  # as in `self.solve(1)`
    callee = re.match(rf"(?:{re.escape(entry_point)}|{receiver}{re.escape(method)})(?=\s*\()", text)
    match parse_expression("f" + text[callee.end() :]) if callee else None:
        case ast.Call(ast.Name()) as call:
            return call
    return None


def _is_plain(call: ast.Call) -> bool:
    """Outside the tags, a word or two of prose also parses as an argument list."""
    words = [getattr(one, "id", "") for one in call.args if isinstance(one, ast.Name | ast.Compare)]
    return all(word in CONSTANTS or word.isupper() for word in words)


def _stdin(question: Question, passage: Passage) -> _Proposal | None:
    """A script's input: a string literal, or between the tags the very text."""
    text = unwrapped(passage.text)
    if text == question.expected.strip():
        return _Proposal(text)
    said = read_prediction(text, "")
    literal = said if said and isinstance(said.value, str) else None
    value = literal.value if literal else as_typed(passage) if text else None
    if not isinstance(value, str):
        return None
    call = ast.Call(ast.Name("f"), [ast.Constant(value)], [])
    return _Proposal(repr(value), call, folded=bool(literal and literal.computed))
