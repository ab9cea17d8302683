"""Records as rows of the store's tables, and back."""

import json
import threading
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from deskcheck.identity import digest
from deskcheck.languages import LANGUAGES
from deskcheck.languages.pairing import call_id, echoes, plain_values
from deskcheck.records import (
    Case,
    Completion,
    Grade,
    Message,
    Program,
    Question,
    Response,
    Row,
    Tools,
    ToolUse,
    Turn,
    Verdict,
)
from deskcheck.sandbox.protocol import Outcome
from deskcheck.store.schema import USAGE
from deskcheck.studies import STUDIES


@dataclass(frozen=True)
class Key:
    """Names one answer of one model."""

    model_id: str
    question_id: str
    prompt_id: str
    sample_index: int


def question_row(question: Question, dataset: str, study: str) -> dict[str, Any]:
    case, program = question.case, question.case.program
    *history, last = question.messages
    dialogue = {
        "history": history,
        "follow_ups": question.follow_ups,
        "interactive": question.interactive,
        "tools": question.tools and asdict(question.tools),
        "schema": last.get("schema") and json.dumps(last["schema"]),  # whose order counts
    }
    row: dict[str, Any] = {
        "task": question.task,
        "style": question.style,
        "problem": program.problem,
        "family": program.family,
        "variant": program.variant,
        "code": program.code,
        "entry_point": program.entry_point,
        "input": case.input,
        "input_kind": case.input_kind,
        "prompt": last["content"],
        "expected": question.expected,
        "raises": case.outcome.raises,
        "value": case.outcome.value,
        "parents": case.outcome.parents,
        "atol": float(program.atol),
        "details": _json(question.details),
        "dialogue": _json({key: value for key, value in dialogue.items() if value}),
    }
    if program.setup:
        row["setup"] = program.setup
    # A plugin file has no version to raise: when it changes, its answers are graded again.
    files = STUDIES.file_id(study) + LANGUAGES.file_id(program.language)
    row["question_id"] = digest(dataset, study, row, question.salt, *files)
    row["language"], row["environment"] = program.language, program.environment or None
    values = plain_values(case)
    row["metadata"], row["call_id"] = question.metadata, call_id(values)
    row["echoes"] = echoes(values) if question.task == "output" else []
    # How an interactive dialogue goes on depends on the whole question, not on its first message.
    further = row["question_id"] if question.interactive else question.follow_ups
    offered = [(t.names, t.rounds, t.native)] if (t := question.tools) else []
    row["prompt_id"] = digest(question.messages, further, question.salt, *offered)
    return row


def read_program(row: Row) -> Program:
    """From any row with a question's columns. Its names may be left out."""
    return Program(
        row.get("problem", ""),
        row["code"],
        row["entry_point"],
        row.get("family", ""),
        row.get("variant", ""),
        row.get("atol", 0.0),
        row.get("language", "python"),
        row.get("setup") or "",
        row.get("environment") or "",
    )


def read_question(row: Row) -> Question:
    details = json.loads(row["details"] or "{}")
    program = replace(read_program(row), rounded=details.get("rounded") is True)
    outcome = Outcome(value=row["value"], raises=row["raises"], parents=tuple(row["parents"]))
    dialogue = json.loads(row["dialogue"] or "{}")
    tools, last = dialogue.get("tools"), Message(role="user", content=row["prompt"])
    if "schema" in dialogue:
        last["schema"] = json.loads(dialogue["schema"])
    return Question(
        Case(program, row["input"], outcome, row["input_kind"]),
        row["task"],
        row["style"],
        (*dialogue.get("history", ()), last),
        row["expected"],
        details,
        tuple(dialogue.get("follow_ups", ())),
        dialogue.get("interactive", False),
        tools=tools and Tools(**{**tools, "names": tuple(tools["names"])}),
    )


def response_row(key: Key, response: Response, attempt: str) -> dict[str, Any]:
    *earlier, last = response.turns or [None]
    return {
        "model_id": key.model_id,
        "prompt_id": key.prompt_id,
        "sample_index": key.sample_index,
        "serial": serials.take(),
        "attempt": attempt,
        "reasoning": last and (last.reasoning or None),
        "response": last and last.text,
        "last_prompt": last.prompt if last and earlier else None,
        "earlier_turns": _json([_turn_fields(turn) for turn in earlier if turn]),
        "finish": response.finish,
        "finish_reason": response.finish_reason,
        "served_model": response.served_model,
        "restatement": response.restatement,
        "error": response.error,
        **usage_of(response),
    }


def usage_of(paid: Completion | Response) -> dict[str, Any]:
    return {column: getattr(paid, column) for column in USAGE}


def usage_in(row: Row) -> dict[str, Any]:
    """Earlier releases stored fewer of the columns, and some queries read fewer."""
    found = {column: value for column in USAGE if (value := row.get(column)) is not None}
    return found | {"omitted": tuple(found.get("omitted", ()))}


def read_response(row: Row) -> Response:
    """From a row of `responses` that also holds its question's `prompt`."""
    turns = [
        Turn(**{**turn, "calls": tuple(ToolUse(**call) for call in turn.get("calls", ()))})
        for turn in json.loads(row["earlier_turns"] or "[]")
    ]
    if row["response"] is not None:
        prompt = row["last_prompt"] or row["prompt"]
        turns.append(Turn(prompt, row["reasoning"] or "", row["response"]))
    return Response(
        tuple(turns),
        row["finish"],
        error=row["error"],
        finish_reason=row.get("finish_reason"),
        served_model=row.get("served_model"),
        restatement=row.get("restatement"),
        **usage_in(row),
    )


def grade_row(row: Row, response: Response, grade: Grade, grader: int) -> dict[str, Any]:
    """`row` holds the question's and the response's columns."""
    return {
        "model_id": row["model_id"],
        "question_id": row["question_id"],
        "sample_index": row["sample_index"],
        "serial": row["serial"],
        "grader": grader,
        "verdict": grade.verdict.value,
        "answer": grade.answer,
        "exact": None if grade.verdict == Verdict.FAILED else bool(grade.exact),
        "details": _json(grade.details),
        "read_by": grade.read_by,
        "strict": grade.strict,
        "prompt_tokens": response.prompt_tokens,
        "completion_tokens": response.completion_tokens,
        "reasoning_chars": sum(len(turn.reasoning) for turn in response.turns),
        "seconds": response.seconds,
        "thinking_tokens": response.thinking_tokens,
        "estimated": response.estimated,
    }


def _turn_fields(turn: Turn) -> dict[str, Any]:
    return {key: value for key, value in asdict(turn).items() if value or key != "calls"}


def _json(value: Any) -> str | None:
    if not value:
        return None
    return json.dumps(dict(value) if isinstance(value, Mapping) else value, sort_keys=True)


class _Serials:
    """The time in nanoseconds, but never the same twice."""

    def __init__(self) -> None:
        self._last = 0
        self._lock = threading.Lock()

    def take(self) -> int:
        with self._lock:
            self._last = max(self._last + 1, time.time_ns())
            return self._last


serials = _Serials()
