"""Reads the states that a model claims, grades them, and keeps a rollout going."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from deskcheck.grading.reader import tagged
from deskcheck.languages.vm.comparison import Excerpt, first_deviation, score_fields, slips
from deskcheck.languages.vm.machine import stopped
from deskcheck.languages.vm.notation import write_state, write_trace
from deskcheck.languages.vm.reader import Garbled, read_states
from deskcheck.languages.vm.state import State
from deskcheck.records import Grade, Message, Question, Response, Verdict
from deskcheck.sandbox.protocol import Execute
from deskcheck.studies.vm.prompts import run_prompt
from deskcheck.studies.vm.tasks import excerpt, truth_of

ONE_STATE = ("vm_step", "vm_final")

_TAGS = re.compile(r"\[/?ANSWER\]", re.I)
# The reader wraps `0xC000` to -16384, which is a step of the machine's.
_OTHER_BASE = re.compile(r"[=:] ?[+-]?(?:0[xbo]|\d[0-9a-f]*h\b)", re.I)


def grade_answer(question: Question, response: Response, execute: Execute) -> Grade:
    truth, claimed = truth_of(question), claimed_states(question, response)
    if not claimed:
        return Grade(Verdict.UNPARSED)
    true = asked_states(truth, question.task)
    score = score_fields(truth.program, truth.before, true, claimed)
    details: dict[str, Any] = {
        "fields_right": score.fields_right,
        "changed_right": score.changed_right,
        "final_right": claimed[-1] == true[-1],
    }
    if question.task != "vm_final":
        details |= _process(truth, claimed)
    correct = claimed == true
    answer = write_answer(truth, question.task, claimed)
    verdict = Verdict.CORRECT if correct else Verdict.WRONG
    texts = _texts(response) if question.task == "vm_rollout" else [response.text]
    evaluated = not (correct and any(_OTHER_BASE.search(answer_text(text)) for text in texts))
    return Grade(verdict, answer, correct, details, evaluated=evaluated)


def follow_up(question: Question, response: Response, execute: Execute) -> list[Message] | None:
    """Hands the model its own last state, right or wrong, for as many steps as the true run has."""
    truth = truth_of(question)
    claimed, answered = _rollout(question.case.program.code, _texts(response))
    if not answered or len(claimed) >= len(truth.steps) or stopped(truth.program, claimed[-1]):
        return None
    if any(isinstance(held, Garbled) for held in claimed[-1].values()):
        return None
    prompt = run_prompt(truth.program, claimed[-1], len(claimed), question.task, question.style)
    return [Message(role="user", content=prompt)]


def claimed_states(question: Question, response: Response) -> list[State]:
    if question.task == "vm_rollout":
        return list(_rollout(question.case.program.code, _texts(response))[0])
    truth = truth_of(question)
    states = read_states(answer_text(response.text), truth.program, truth.before)
    return states[-1:] if question.task in ONE_STATE else states


def asked_states(truth: Excerpt, task: str) -> list[State]:
    return truth.states[-1:] if task in ONE_STATE else truth.states


def write_answer(truth: Excerpt, task: str, states: Sequence[State]) -> str:
    if task in ONE_STATE:
        return write_state(truth.program, states[-1])
    return write_trace(truth.program, states)


def _process(truth: Excerpt, claimed: Sequence[State]) -> dict[str, Any]:
    judged = list(slips(truth, claimed))
    details = {"judged": len(judged), "slips": sum(judged), "survived": len(truth.steps)}
    if (deviation := first_deviation(truth, claimed)) is None:
        return details
    real, remaining = deviation.true_step, iter(truth.states)
    return details | {
        "survived": deviation.step - 1 - truth.done,
        "abridged": all(state in remaining for state in claimed),  # true states, and in order
        "step": deviation.step,
        "kind": deviation.kind.value,
        "field": deviation.field,
        "opcode": real and real.opcode,
        "instruction": real and real.instruction and real.instruction.text,
    }


def _rollout(code: str, texts: Sequence[str]) -> tuple[Sequence[State], bool]:
    """The states of all the turns, and whether the last turn gave any."""
    claimed: list[State] = []
    for text in texts:
        before = claimed[-1] if claimed else excerpt(code).before
        states = _turn(code, text, tuple(before.items()), len(claimed))
        if not states:
            return claimed, False
        claimed += states
    return claimed, bool(claimed)


@lru_cache(maxsize=16384)  # or each turn would read all the turns before it again
def _turn(code: str, text: str, before: tuple[tuple[str, Any], ...], done: int) -> list[State]:
    return read_states(answer_text(text), excerpt(code).program, dict(before), done)


def _texts(response: Response) -> list[str]:
    return [turn.text for turn in response.turns]


def answer_text(text: str) -> str:
    block = tagged(text)
    return _TAGS.sub("", text) if block is None else block
