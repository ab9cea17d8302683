"""`deskcheck.grade`: one response, graded as a sweep would grade it, with no store."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from deskcheck.errors import BadInput, suggestion
from deskcheck.grading.thinking import split_thinking
from deskcheck.pipeline.answer_keys import AnswerKey, key_for_call, read_answer_key
from deskcheck.records import Grade, Message, Question, Response, Turn, Verdict, continued
from deskcheck.sandbox.pool import shared_pool
from deskcheck.sandbox.protocol import SANDBOX_KINDS, Execute, Limits, SandboxError, SandboxKind
from deskcheck.studies import STUDIES
from deskcheck.studies.grading import grade as grade_response
from deskcheck.studies.study import Study
from deskcheck.studies.tools import without_tools

Said = str | Sequence[str | Mapping[str, Any]] | None

_LOG = logging.getLogger("deskcheck")


@dataclass(frozen=True)
class Graded:
    verdict: str  # correct, wrong, unparsed or truncated; failed if the fault is the grader's own
    correct: bool
    exact: bool  # correct, and of the same types too
    strict: bool  # correct, marked as the answer, and with no arithmetic left to do
    reward: float  # 1 if correct with no arithmetic left to do, marked or not; or else 0
    read_by: str | None  # the rule that found the answer
    answer: str | None  # as it was read from the response
    expected: str
    reasoning: str  # the last turn's thinking, which was not graded
    details: dict[str, Any]  # as `grade_details` in the `results` view
    next_messages: list[Message] | None  # the next request, if the question has a further turn


def grade(
    response: Said,
    question: Mapping[str, Any] | str | None = None,
    *,
    code: str | None = None,
    input: str | None = None,
    task: Literal["output", "input"] | None = None,
    entry_point: str | None = None,
    language: str | None = None,
    truncated: bool = False,
    starts_in_thinking: bool = False,
    sandbox: SandboxKind = "auto",
) -> Graded:
    """Grades a response to an exported `question`, or to a `task` about `code` and its `input`.

    `response` is the model's text, or its turns so far as texts or chat messages. `question` is a
    row of the `questions` view, or just its `answer_key`. Set `truncated` if the token limit cut
    the response off, and `starts_in_thinking` if the chat template opens the think block itself.

    Any number of threads may call it. No response makes it raise; a question that cannot be
    asked raises BadInput.
    """
    if sandbox not in SANDBOX_KINDS:
        raise BadInput(f'unknown sandbox "{sandbox}"; {suggestion(sandbox, SANDBOX_KINDS)}')
    turns = list(_turns(response, starts_in_thinking)) or [Turn("", "", "")]
    said = Response(tuple(turns), "length" if truncated else "stop")
    if question is not None and (code, input, task, entry_point, language) == (None,) * 5:
        key = _exported(question)
    elif question is None and isinstance(code, str) and isinstance(input, str):
        key = _of_call(code, input, task or "output", entry_point, language or "python", sandbox)
    else:
        raise BadInput("give either an exported question, or `code` and `input` as source text")
    study, execute = STUDIES[key.study], shared_pool(sandbox, key.limits).execute
    asked = without_tools(key.question)  # whoever made the response ran them
    try:
        graded = grade_response(study, asked, said, execute)
        further = None if truncated else _next_messages(study, asked, said, execute)
    except SandboxError:
        raise
    except Exception as error:  # one odd response must not end days of training
        _LOG.exception("the grader of the %s study failed on a response", key.study)
        graded, further = Grade(Verdict.FAILED, details={"error": repr(error)}), None
    return Graded(
        verdict=graded.verdict.value,
        correct=graded.verdict == Verdict.CORRECT,
        exact=graded.exact,
        strict=graded.strict,
        reward=float(graded.verdict == Verdict.CORRECT and graded.evaluated),
        read_by=graded.read_by,
        answer=graded.answer,
        expected=key.question.expected,
        reasoning=turns[-1].reasoning,
        details=dict(graded.details),
        next_messages=further,
    )


def _turns(response: Said, opened: bool) -> Iterator[Turn]:
    for turn in response if isinstance(response, list | tuple) else [response]:
        text, apart = turn, None
        if isinstance(turn, Mapping) and "role" in turn:
            if turn["role"] != "assistant":
                continue
            text = turn.get("content")
            apart = turn.get("reasoning") or turn.get("reasoning_content")
        if not isinstance(text, str | None):
            raise BadInput(
                f"a response is text, or a list of texts or of chat messages, not {text!r:.60}"
            )
        thinking, rest = split_thinking(text or "", opened and not apart)
        yield Turn("", "\n\n".join(filter(None, [apart, thinking])), rest)


def _exported(question: Mapping[str, Any] | str) -> AnswerKey:
    try:
        return read_answer_key(question if isinstance(question, str) else question["answer_key"])
    except (KeyError, IndexError, TypeError):
        raise BadInput(
            "the question has no answer_key; give a row that `deskcheck export questions` wrote, "
            "or `code` and `input` as keywords"
        ) from None


@lru_cache(maxsize=4096)  # training grades many responses to each question
def _of_call(
    code: str, input: str, task: str, entry_point: str | None, language: str, kind: SandboxKind
) -> AnswerKey:
    return key_for_call(
        code, input, task, entry_point, language, shared_pool(kind, Limits()).execute
    )


def _next_messages(
    study: Study[Any], question: Question, said: Response, execute: Execute
) -> list[Message] | None:
    if len(said.turns) <= len(question.follow_ups):
        return continued(question, said.turns, question.follow_ups)
    if question.interactive and study.follow_up:
        return list(study.follow_up(question, said, execute) or ()) or None
    return None
