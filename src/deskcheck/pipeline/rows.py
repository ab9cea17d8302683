"""Records as rows of the store's tables, and back."""

import json
import threading
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from deskcheck.identity import digest
from deskcheck.languages import LANGUAGES
from deskcheck.records import Case, Grade, Message, Program, Question, Response, Row, Turn, Verdict
from deskcheck.sandbox.protocol import Outcome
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
    # A plugin file has no version to raise: when it changes, its answers are graded again.
    files = STUDIES.file_id(study) + LANGUAGES.file_id(program.language)
    row["question_id"] = digest(dataset, study, row, question.salt, *files)
    row["language"] = program.language
    # How an interactive dialogue goes on depends on the whole question, not on its first message.
    further = row["question_id"] if question.interactive else question.follow_ups
    row["prompt_id"] = digest(question.messages, further, question.salt)
    return row


def read_question(row: Row) -> Question:
    program = Program(
        row["problem"],
        row["code"],
        row["entry_point"],
        row["family"],
        row["variant"],
        row["atol"],
        row.get("language", "python"),
    )
    outcome = Outcome(value=row["value"], raises=row["raises"], parents=tuple(row["parents"]))
    dialogue = json.loads(row["dialogue"] or "{}")
    return Question(
        Case(program, row["input"], outcome, row["input_kind"]),
        row["task"],
        row["style"],
        (*dialogue.get("history", ()), Message(role="user", content=row["prompt"])),
        row["expected"],
        json.loads(row["details"] or "{}"),
        tuple(dialogue.get("follow_ups", ())),
        dialogue.get("interactive", False),
    )


def response_row(key: Key, response: Response, attempt: str) -> dict[str, Any]:
    *earlier, last = response.turns or [None]
    return {
        "model_id": key.model_id,
        "prompt_id": key.prompt_id,
        "sample_index": key.sample_index,
        "serial": _serials.take(),
        "attempt": attempt,
        "reasoning": last and (last.reasoning or None),
        "response": last and last.text,
        "last_prompt": last.prompt if last and earlier else None,
        "earlier_turns": _json([asdict(turn) for turn in earlier if turn]),
        "finish": response.finish,
        "finish_reason": response.finish_reason,
        "served_model": response.served_model,
        "restatement": response.restatement,
        "error": response.error,
        "prompt_tokens": response.prompt_tokens,
        "completion_tokens": response.completion_tokens,
        "seconds": response.seconds,
    }


def read_response(row: Row) -> Response:
    """From a row of `responses` that also holds its question's `prompt`."""
    turns = [Turn(**turn) for turn in json.loads(row["earlier_turns"] or "[]")]
    if row["response"] is not None:
        prompt = row["last_prompt"] or row["prompt"]
        turns.append(Turn(prompt, row["reasoning"] or "", row["response"]))
    return Response(
        tuple(turns),
        row["finish"],
        row["prompt_tokens"],
        row["completion_tokens"],
        row["seconds"],
        row["error"],
        row.get("finish_reason"),
        row.get("served_model"),
        row.get("restatement"),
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
    }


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


_serials = _Serials()
