"""One response, graded with no store: `grade` as a sweep would, and the rewards for trainers."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from deskcheck.errors import BadInput, suggestion
from deskcheck.grading.commitment import holds_another_value, stands_by_one_answer
from deskcheck.grading.thinking import ends_in_thinking, split_thinking
from deskcheck.pipeline.answer_keys import AnswerKey, key_for_call, read_answer_key
from deskcheck.records import Grade, Message, Question, Response, Turn, Verdict, continued
from deskcheck.sandbox.pool import shared_pool
from deskcheck.sandbox.protocol import SANDBOX_KINDS, Execute, Limits, SandboxError, SandboxKind
from deskcheck.studies import STUDIES
from deskcheck.studies.grading import grade as grade_response
from deskcheck.studies.output.part_marks import TrueLine, share_right, true_lines
from deskcheck.studies.output.prompts import asks_for_trace
from deskcheck.studies.study import Study
from deskcheck.studies.tools import without_tools
from deskcheck.studies.vm import rewarding as vm
from deskcheck.truth import trace

Said = str | Sequence[str | Mapping[str, Any]] | None

_LOG = logging.getLogger("deskcheck")
_SILENCE = Turn("", "", "")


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
    _check(sandbox)
    turns = [turn for _, turn in _turns(response, starts_in_thinking)] or [_SILENCE]
    if question is not None and (code, input, task, entry_point, language) == (None,) * 5:
        key = _exported(question)
    elif question is None and isinstance(code, str) and isinstance(input, str):
        key = _of_call(code, input, task or "output", entry_point, language or "python", sandbox)
    else:
        raise BadInput("give either an exported question, or `code` and `input` as source text")
    return _graded(key, Response(tuple(turns), "length" if truncated else "stop"), sandbox)


def trl_reward(
    completions: Sequence[Said],
    answer_key: Sequence[str | None],
    *,
    part_marks: bool = False,
    starts_in_thinking: bool = False,
    sandbox: SandboxKind = "auto",
    **columns: Any,
) -> list[float | None]:
    """A reward function for TRL's trainers. Set its options with `functools.partial`.

    A row with no `answer_key`, as of another data set in a mixture, gets None, which TRL skips.
    """
    if isinstance(completions, str) or len(completions) != len(answer_key):
        raise BadInput("give a list of completions, and a list with the answer_key of each")

    def reward(said: Said, key: str | None) -> float | None:
        return None if key is None else _reward(said, key, part_marks, starts_in_thinking, sandbox)

    if not any(key and _exported(key).question.task == "input" for key in answer_key):
        return list(map(reward, completions, answer_key))
    with ThreadPoolExecutor() as threads:  # a predicted input waits for one of the sandboxes
        return list(threads.map(reward, completions, answer_key))


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: str,
    extra_info: Mapping[str, Any] | None = None,
    *,
    part_marks: bool = False,
    starts_in_thinking: bool = False,
    sandbox: SandboxKind = "auto",
    **from_verl: Any,
) -> float:
    """A reward function for verl. Set its options with `reward_kwargs`."""
    return _reward(solution_str, ground_truth, part_marks, starts_in_thinking, sandbox)


def _reward(
    response: Said, answer_key: str, part_marks: bool, opened: bool, sandbox: SandboxKind
) -> float:
    _check(sandbox)
    key = _exported(answer_key)
    question = key.question
    if question.follow_ups or question.interactive:
        raise BadInput(
            f"the {question.style} question about {question.case.program.problem} takes several "
            "turns, and a trainer asks one; `deskcheck questions --layout trl` leaves such ones out"
        )
    *_, (raw, turn) = ("", _SILENCE), *_turns(response, opened)
    graded = _graded(key, Response((turn,)), sandbox)
    may_earn = graded.strict or (part_marks and graded.verdict == Verdict.WRONG)
    if not may_earn or ends_in_thinking(raw):
        return 0.0
    answer = graded.answer or ""
    if key.study == "vm":
        if not vm.is_one_attempt(turn.text, question, answer):
            return 0.0
        return 1.0 if graded.strict else vm.share_right(question, graded.details)
    if not stands_by_one_answer(turn.text, question, answer, holds_another_value):
        return 0.0
    if graded.strict:
        return 1.0
    if asks_for_trace(question):
        return share_right(turn.text, _true_lines(answer_key, sandbox))
    return 0.0


@lru_cache(maxsize=256)
def _true_lines(answer_key: str, sandbox: SandboxKind) -> list[TrueLine]:
    key = _exported(answer_key)
    found = trace(key.question.case, shared_pool(sandbox, key.limits).execute)
    return true_lines(found) if found and found.complete else []


def _check(sandbox: str) -> None:
    if sandbox not in SANDBOX_KINDS:
        raise BadInput(f'unknown sandbox "{sandbox}"; {suggestion(sandbox, SANDBOX_KINDS)}')


def _graded(key: AnswerKey, said: Response, sandbox: SandboxKind) -> Graded:
    study, execute = STUDIES[key.study], shared_pool(sandbox, key.limits).execute
    asked = without_tools(key.question)  # whoever made the response ran them
    try:
        graded = grade_response(study, asked, said, execute)
        further = None if said.finish == "length" else _next_messages(study, asked, said, execute)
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
        reasoning=said.turns[-1].reasoning,
        details=dict(graded.details),
        next_messages=further,
    )


def _turns(response: Said, opened: bool) -> Iterator[tuple[str, Turn]]:
    """Each of the model's turns, as it was written and with its thinking set apart."""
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
        yield text or "", Turn("", "\n\n".join(filter(None, [apart, thinking])), rest)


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
