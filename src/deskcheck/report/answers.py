"""Reads whole answers back from the store: question, response, grade and diagnosis."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from deskcheck.languages import LANGUAGES, language_of
from deskcheck.pipeline.rows import read_question, read_response
from deskcheck.records import Question, Response, Row
from deskcheck.report.reader import Reader, only_match
from deskcheck.sandbox.protocol import SCRIPT, Request

T = TypeVar("T")

_EVERY = "(FROM _answers UNION ALL BY NAME FROM _hunted)"
_ANSWERS = f"""
SELECT a.* EXCLUDE (question_details), question_details AS details,
       r.reasoning, r.response, r.last_prompt, r.earlier_turns, r.finish, r.error
FROM _responses r RIGHT JOIN (FROM {_EVERY} WHERE run = $run AND id IN (SELECT unnest($ids))) a
USING (serial, prompt_id)
"""
_DIAGNOSES = """
SELECT id, category, subcategory, line, statement_kind, evidence, method, confidence,
       span_start, span_end, step - 1 AS step, file, file_line,
       explains, mended, reader, reviewer
FROM diagnoses WHERE run = $run AND id IN (SELECT unnest($ids))
"""
_NAMED = f"SELECT id, run FROM {_EVERY} WHERE starts_with(id, $prefix) LIMIT 2"
_NAMES = ("id", "run", "model", "dataset", "study", "task", "style", "problem", "verdict")


@dataclass(frozen=True)
class ShownPassage:
    """A part of the dialogue. `marked` holds the ends of the wrong claim, if it is here."""

    role: Literal["prompt", "reasoning", "response", "call", "result"]
    text: str
    marked: tuple[int, int] | None = None


@dataclass(frozen=True)
class ShownAnswer:
    names: dict[str, str]  # its id, run, model and so on, as in `results`
    question: Question
    response: Response
    given: str | None  # what was read from the response
    grade_details: Row
    diagnosis: Row | None

    @property
    def on_vm(self) -> bool:
        return self.names["study"] == "vm"

    @property
    def in_python(self) -> bool:
        return self.question.case.program.language == "python" and not self.on_vm

    @property
    def lexer(self) -> str:
        """Pygments knows each built-in language by our name for it."""
        name = self.question.case.program.language
        return name if name in LANGUAGES.built_in and name != "vm" and not self.on_vm else "text"

    @property
    def no_trace(self) -> str:
        return f"only Python is traced, and this is {self.question.case.program.language}."

    def _call(self) -> tuple[str, str]:
        case = self.question.case
        if self.lexer == "text":  # only its language, which may not be here, can write the call
            return "Input", case.input
        if case.program.entry_point == SCRIPT:
            return "Call", f"standard input {case.input}"
        return "Call", f"{case.program.entry_point}({case.input})"

    def facts(self) -> list[tuple[str, str]]:
        """What was asked and what was said, as labelled lines."""
        question, details = self.question, self.grade_details
        if self.on_vm:
            facts = []  # the states stand side by side
        elif question.task == "input":
            facts = [
                ("Set-up", question.case.program.setup),
                ("Target", question.case.outcome.value),
                ("One right answer", question.expected),
                ("Model's answer", self.given or "(none was read)"),
                ("It gives", details.get("gave")),
                ("Refused", details.get("refused")),
            ]
        else:
            facts = [
                ("Set-up", question.case.program.setup),
                self._call(),
                ("Asked about", question.details["subject"] if question.task == "state" else None),
                ("True answer", question.expected),
                ("Model's answer", self.given or "(none was read)"),
            ]
        cut_off = self.response.finish == "length"
        facts.append(("Cut off" if cut_off else "Request failed", self.response.error))
        return [(label, text) for label, text in facts if text]

    def findings(self) -> list[tuple[str, str]]:
        """The diagnosis, as labelled lines."""
        if not (found := self.diagnosis):
            return []
        said = {True: "yes", False: "no", None: None}
        facts = [
            ("Category", ", ".join(filter(None, [found["category"], found["subcategory"]]))),
            ("Place", found["file"] and f"{found['file']}, line {found['file_line']}"),
            ("Evidence", found["evidence"]),
            ("Method", found["method"]),
            ("Explains the answer", said[found["explains"]]),
            ("Mended when told", said[found["mended"]]),
            ("Reader", found["reader"]),
            ("Reviewer", found["reviewer"]),
        ]
        return [(label, text) for label, text in facts if text]

    def passages(self) -> list[ShownPassage]:
        turns, found = self.response.turns, self.diagnosis or {}
        passages = [ShownPassage("prompt", self.question.messages[-1]["content"])]
        for number, turn in enumerate(turns, 1):
            if number > 1 and not turns[number - 2].calls:
                passages.append(ShownPassage("prompt", turn.prompt))
            # The span counts in the last turn's reasoning and response, joined by a new line.
            span = None
            if number == len(turns) and found.get("span_start") is not None:
                span = (found["span_start"], found["span_end"])
            offset = len(turn.reasoning) + 1 if turn.reasoning else 0
            passages.append(
                ShownPassage("reasoning", turn.reasoning, _within(turn.reasoning, span, 0))
            )
            passages.append(ShownPassage("response", turn.text, _within(turn.text, span, offset)))
            for call in turn.calls:
                passages.append(ShownPassage("call", f"{call.tool}:\n{call.input}"))
                passages.append(ShownPassage("result", call.result))
        return [passage for passage in passages if passage.text]

    def tracing(self) -> Request | None:
        case = self.question.case
        if not self.in_python:  # the only language whose traces the report can draw
            return None
        return language_of(case.program).trace_request(case.program, case.input)


def read_answers(
    reader: Reader, run: str, ids: Sequence[str], keep: Callable[[ShownAnswer], T]
) -> list[T]:
    """What `keep` makes of each, in no particular order."""
    diagnoses = {row["id"]: row for row in reader.rows(_DIAGNOSES, run=run, ids=ids)}

    def answer(row: Row) -> ShownAnswer:
        return ShownAnswer(
            {name: row[name] for name in _NAMES},
            read_question(row),
            read_response(row),
            row["answer"],
            json.loads(row["grade_details"] or "{}"),
            diagnoses.get(row["id"]),
        )

    return reader.read(_ANSWERS, lambda row: keep(answer(row)), run=run, ids=ids)


def find_answer(reader: Reader, prefix: str) -> ShownAnswer:
    runs = {row["id"]: row["run"] for row in reader.rows(_NAMED, prefix=prefix)}
    listed_by = "SELECT id, model, problem FROM results WHERE NOT correct"
    name = only_match(prefix, list(runs), "answer", listed_by)
    [answer] = read_answers(reader, runs[name], [name], lambda whole: whole)
    return answer


def _within(text: str, span: tuple[int, int] | None, offset: int) -> tuple[int, int] | None:
    if span is None:
        return None
    start, end = max(0, span[0] - offset), min(len(text), span[1] - offset)
    return (start, end) if start < end else None
