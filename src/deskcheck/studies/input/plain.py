"""Grades a predicted input in a language whose answers are read as plain values.

The model's own text is never compiled or run. The values are written out again by the language.
"""

import re
from dataclasses import dataclass

from deskcheck.grading.marks import Passage
from deskcheck.grading.quoting import bracket_end, split_at, statements, unquoted
from deskcheck.grading.wrapping import retyped, unwrapped
from deskcheck.languages import Unreadable, language_of, outcome_text
from deskcheck.records import Example, Grade, Question, Verdict
from deskcheck.sandbox.protocol import SCRIPT, Execute
from deskcheck.studies.input.target import MAX_ANSWER_CHARS, MAX_STATEMENTS, InputTarget, as_typed

_DECLARATION = re.compile(r"(?s)[^=(]*?(\w+)(?:\[\])*(?:: [^=]+?)? *=(?!=)(.*)")


@dataclass(frozen=True)
class _Proposal:
    text: str  # as the model wrote it
    arguments: str | None = None  # None where the text is the question's own `expected`
    refused: str | None = None
    computed: bool = False  # the reader worked out some of its values


class PlainTarget(InputTarget[_Proposal]):
    def read(self, passage: Passage) -> _Proposal | None:
        text = unwrapped(passage.text)
        if text == self.question.expected.strip():
            return _Proposal(text)
        if not text or len(text) > MAX_ANSWER_CHARS:
            refusal = _Proposal(text[:200], refused="it is too long")
            return refusal if text and passage.binding else None
        found = self._checked(text, passage)
        if found and found.refused and not text.isascii():
            found = self._checked(retyped(text), passage)
        return None if found and found.refused and passage.rule != "tags" else found

    def tried(self, proposal: _Proposal, execute: Execute) -> Grade:
        return _tried(self.question, proposal, execute)

    def _checked(self, text: str, passage: Passage) -> _Proposal | None:
        program = self.question.case.program
        language, name = language_of(program), re.split(r"\.|::", self.entry_point)[-1]
        calls = unquoted(re.compile(rf"(?<!\w){re.escape(name)}\s*\("), text)
        arguments = text
        if calls and self.entry_point != SCRIPT:
            # The first call of the last line that has one: any other there is among its arguments.
            line = text.rfind("\n", 0, calls[-1].start())
            call = next(call for call in calls if call.start() > line)
            end = bracket_end(text, call.end() - 1)
            if text[end - 1] != ")":
                return None
            arguments = _with_variables(text[call.end() : end - 1], text[: call.start()])
            text = text[call.start() : end] if line < 0 else text
        elif passage.rule == "sentence":
            return None
        try:
            checked = language.checked_input(program, arguments)
        except Unreadable as refusal:
            if self.entry_point == SCRIPT and (typed := as_typed(passage)):
                return _Proposal(text, language.quoted(typed))
            prose = not calls and re.match(r"[A-Za-z]+ [a-z]+ [a-z]", text)
            return None if prose else _Proposal(text, refused=str(refusal))
        said = language.read_prediction(arguments, program.code)
        return _Proposal(text, checked, computed=bool(said and said.computed))


def _with_variables(arguments: str, earlier: str) -> str:
    """With its value in place of each variable that is declared before the call, and left alone."""
    values: dict[str, str] = {}
    for statement in statements(earlier)[-MAX_STATEMENTS:]:
        values = {k: v for k, v in values.items() if not re.search(rf"\b{k}\b", statement)}
        if declared := _DECLARATION.fullmatch(statement):
            values[declared[1]] = declared[2]
    return ",".join(
        values.get(re.sub(r"\A\s*&(?:mut )?", "", part).strip(), part)
        for part in split_at(arguments, ",")
    )


def _tried(question: Question, proposal: _Proposal, execute: Execute) -> Grade:
    case, language = question.case, language_of(question.case.program)
    if proposal.refused:
        return Grade(Verdict.WRONG, proposal.text, details={"refused": proposal.refused})
    if proposal.arguments is None:
        return Grade(Verdict.CORRECT, proposal.text, exact=True)
    [outcome] = language.run(case.program, [Example(proposal.arguments)], execute, "nothing")
    if not language.same_outcome(outcome, case):
        gave = outcome.excluded or outcome_text(outcome)
        return Grade(Verdict.WRONG, proposal.text, details={"gave": gave[:200]})
    exact = language.same_outcome(outcome, case, exact=True)
    return Grade(Verdict.CORRECT, proposal.text, exact, evaluated=not proposal.computed)
