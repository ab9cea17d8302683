"""Reads whole answers back from the store: question, response, grade and diagnosis."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from deskcheck.errors import BadInput
from deskcheck.languages import LANGUAGES, language_of
from deskcheck.pipeline.rows import read_question, read_response
from deskcheck.records import Question, Response, Row
from deskcheck.report.reader import Reader, only_match
from deskcheck.sandbox.protocol import SCRIPT, Request

T = TypeVar("T")

_EVERY = "(FROM _answers UNION ALL BY NAME FROM _hunted)"
_ANSWERS = f"""
SELECT DISTINCT ON (id) * EXCLUDE (question_details, prompt, dialogue), question_details AS details
FROM {_EVERY} WHERE run = $run AND id IN $ids
"""
_PROMPTS = """
SELECT DISTINCT ON (prompt_id) prompt_id, prompt, dialogue
FROM _table('questions') WHERE plan IN $plans AND prompt_id IN $prompts
"""
_TEXTS = ("reasoning", "response", "last_prompt", "earlier_turns", "restatement", "finish", "error")
_RESPONSES = f"""
SELECT serial, prompt_id, {", ".join(_TEXTS)} FROM _table('responses') WHERE serial IN $serials
"""
_DIAGNOSES = """
SELECT id, category, subcategory, line, statement_kind, evidence, method, confidence,
       span_start, span_end, step - 1 AS step, file, file_line,
       explains, mended, reader, reviewer, note
FROM diagnoses WHERE run = $run AND id IN $ids
"""
_NAMED = f"SELECT DISTINCT id, run FROM {_EVERY} WHERE starts_with(id, $prefix) LIMIT 2"
_TOLD_APART = ("id", "verdict", "model", "study", "style", "variant", "input")
_OF_A_PROBLEM = """
SELECT id, run, verdict, model, study, style, variant, left(input, 40) AS input,
       count(*) OVER (PARTITION BY run) AS n
FROM _answers JOIN (SELECT run, max(time) AS time FROM _table('runs') GROUP BY run) USING (run)
WHERE problem = $problem QUALIFY time = max(time) OVER ()
ORDER BY correct, model, study, position, id LIMIT 20
"""
_NAMES = ("id", "run", "model", "dataset", "study", "task", "style", "problem", "verdict")


@dataclass(frozen=True)
class ShownPassage:
    """A part of the dialogue. `marked` holds the ends of the wrong claim, if it is here."""

    role: Literal["prompt", "reasoning", "response", "call", "result", "restatement"]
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
    row: Row  # of `_answers` or `_hunted`

    @property
    def on_vm(self) -> bool:
        return self.names["study"] == "vm"

    @property
    def in_python(self) -> bool:
        return self.question.case.program.language == "python" and not self.on_vm

    @property
    def lexer(self) -> str:
        return "text" if self.on_vm else lexer_of(self.question.case.program.language)

    @property
    def no_trace(self) -> str:
        return f"only Python is traced, and this is {self.question.case.program.language}."

    def _call(self) -> tuple[str, str]:
        program, input = self.question.case.program, self.question.case.input
        label = "Input" if self.lexer == "text" else "Call"
        return label, call_text(program.language, program.entry_point, input)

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
            ("Note", found["note"] != found["evidence"] and found["note"]),
        ]
        return [(label, text) for label, text in facts if text]

    def passages(self) -> list[ShownPassage]:
        found = self.diagnosis or {}
        marked = found.get("span_start") is not None
        span = (found["span_start"], found["span_end"]) if marked else None
        return passages_of(self.question.messages[-1]["content"], self.response, span)

    def tracing(self) -> Request | None:
        case = self.question.case
        if not self.in_python:  # the only language whose traces the report can draw
            return None
        return language_of(case.program).trace_request(case.program, case.input)


def lexer_of(language: str) -> str:
    """Pygments knows each built-in language by our name for it."""
    return language if language in LANGUAGES.built_in and language != "vm" else "text"


def call_text(language: str, entry_point: str, input: str) -> str:
    if lexer_of(language) == "text":  # only its language, which may not be here, can write the call
        return input
    return f"standard input {input}" if entry_point == SCRIPT else f"{entry_point}({input})"


def passages_of(
    prompt: str, response: Response, span: tuple[int, int] | None = None
) -> list[ShownPassage]:
    """`span` counts in the last turn's reasoning and response, joined by a new line."""
    turns, passages = response.turns, [ShownPassage("prompt", prompt)]
    for number, turn in enumerate(turns, 1):
        if number > 1 and not turns[number - 2].calls:
            passages.append(ShownPassage("prompt", turn.prompt))
        here = span if number == len(turns) else None
        offset = len(turn.reasoning) + 1 if turn.reasoning else 0
        passages.append(ShownPassage("reasoning", turn.reasoning, _within(turn.reasoning, here, 0)))
        passages.append(ShownPassage("response", turn.text, _within(turn.text, here, offset)))
        for call in turn.calls:
            passages.append(ShownPassage("call", f"{call.tool}:\n{call.input}"))
            passages.append(ShownPassage("result", call.result))
    passages.append(ShownPassage("restatement", response.restatement or ""))
    return [passage for passage in passages if passage.text]


def read_answers(
    reader: Reader, run: str, ids: Sequence[str], keep: Callable[[ShownAnswer], T]
) -> list[T]:
    """What `keep` makes of each, in no particular order."""
    rows = reader.rows(_ANSWERS, run=run, ids=ids) if ids else []
    wrong = [row["id"] for row in rows if row["verdict"] == "wrong"]
    found = reader.rows(_DIAGNOSES, run=run, ids=wrong) if wrong else []
    diagnoses = {row["id"]: row for row in found}

    def answer(row: Row, whole: Row) -> ShownAnswer:
        return ShownAnswer(
            {name: row[name] for name in _NAMES},
            read_question(whole),
            read_response(whole),
            row["answer"],
            json.loads(row["grade_details"] or "{}"),
            diagnoses.get(row["id"]),
            row,
        )

    return with_texts(reader, rows, lambda row, whole: keep(answer(row, whole)))


def with_texts(reader: Reader, rows: Sequence[Row], keep: Callable[[Row, Row], T]) -> list[T]:
    """Calls `keep` with each graded row, and with a copy that holds its prompt and its response.

    The rows need `plan`, `prompt_id` and `serial`. Responses are read one at a time.
    """
    if not rows:
        return []
    plans, prompts, serials = (
        sorted({r[c] for r in rows}) for c in ("plan", "prompt_id", "serial")
    )
    found = reader.read(_PROMPTS, lambda row: row, plans=plans, prompts=prompts)
    asked = {row["prompt_id"]: row for row in found}
    waiting = defaultdict(list)
    for row in rows:
        if row["prompt_id"] in asked:  # unless a running sweep has just replaced the plan
            waiting[row["serial"], row["prompt_id"]].append(row)
    kept: list[T] = []

    def take(said: Row) -> None:  # compaction may give a response twice
        for row in waiting.pop((said["serial"], said["prompt_id"]), ()):
            kept.append(keep(row, {**row, **asked[row["prompt_id"]], **said}))

    reader.read(_RESPONSES, take, serials=serials)
    for serial, prompt_id in list(waiting):
        take({"serial": serial, "prompt_id": prompt_id, **dict.fromkeys(_TEXTS)})
    return kept


def find_answer(reader: Reader, prefix: str) -> ShownAnswer:
    """By the beginning of its id, or by its problem's name if that has one answer."""
    runs = {row["id"]: row["run"] for row in reader.rows(_NAMED, prefix=prefix)}
    runs = runs or _of_the_problem(reader, prefix)
    listed_by = "SELECT id, model, problem FROM results WHERE NOT correct"
    name = next(iter(runs)) if len(runs) == 1 and prefix else ""
    name = name or only_match(prefix, list(runs), "answer", listed_by)
    for answer in read_answers(reader, runs[name], [name], lambda whole: whole):
        return answer
    raise BadInput(f"the question of answer {name} has just been replaced by a running sweep")


def _of_the_problem(reader: Reader, problem: str) -> dict[str, str]:
    """In the latest run that has any."""
    rows = reader.rows(_OF_A_PROBLEM, problem=problem)
    if len(rows) > 1:
        lines = ["  ".join(row[name] for name in _TOLD_APART) for row in rows]
        more = [f"and {left:,} more"] if (left := rows[0]["n"] - len(rows)) else []
        heading = f'"{problem}" has {rows[0]["n"]:,} answers; name one by its id:'
        raise BadInput("\n  ".join([heading, *lines, *more]))
    return {row["id"]: row["run"] for row in rows}


def _within(text: str, span: tuple[int, int] | None, offset: int) -> tuple[int, int] | None:
    if span is None:
        return None
    start, end = max(0, span[0] - offset), min(len(text), span[1] - offset)
    return (start, end) if start < end else None
