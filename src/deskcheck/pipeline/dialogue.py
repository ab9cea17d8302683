"""One request's way from its first message to its response, over one turn or several."""

import itertools
import json
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from deskcheck.grading import restating
from deskcheck.pipeline.missing import PendingRequest
from deskcheck.pipeline.rows import read_question, read_response, serials, usage_in, usage_of
from deskcheck.records import (
    USUAL,
    Completion,
    Message,
    Question,
    Reading,
    Response,
    Row,
    ToolSpec,
    ToolUse,
    Turn,
    Verdict,
    continued,
)
from deskcheck.sandbox.protocol import Execute, SandboxError
from deskcheck.studies import study_behind
from deskcheck.studies.grading import grade
from deskcheck.studies.tools import TOOLS, input_of, results_of, tags, without_calls, without_tools

_SUMMED = (
    "prompt_tokens",
    "completion_tokens",
    "thinking_tokens",
    "cached_tokens",
    "cost",
    "seconds",
)


@dataclass(frozen=True)
class SandboxStep:
    """A next turn that needs the sandbox: the tools' results, or an interactive study's own."""

    study: str
    question: Question
    response: Response
    said: Sequence[Message]

    def take(self, execute: Execute) -> Sequence[Message] | str | None:
        """The next request, None at the end, or the fault that fails this one dialogue."""
        study = study_behind(self.study)
        try:
            if (calls := self.said[-1].get("calls")) and (tools := study.tools(self.question)):
                return (*self.said, *results_of(calls, tools, execute))
            plain = without_tools(self.question), without_calls(self.response)
            return (study.follow_up and tuple(study.follow_up(*plain, execute) or ())) or None
        except SandboxError:
            raise
        except Exception as error:
            return f"the {self.study} study could not write the next turn: {error!r:.300}"


class Dialogue:
    """`outgoing` and `hear` make one turn, and `next_step` says what follows it.

    One that has stored turns, or a stored response to restate, begins `resumed`, at `next_step`.
    """

    def __init__(self, request: PendingRequest, reading: Reading = USUAL) -> None:
        self.request, self.question = request, read_question(request.question)
        self.response = Response(())
        self.tries = 0  # of this turn
        self._study, self._reading = study_behind(request.plan.study), reading
        self._tools = self._study.tools(self.question)
        self._messages: Sequence[Message] = self.question.messages  # of the next request
        self._said: Sequence[Message] = ()  # the last request, and its reply
        self._by_tags = self._restating = False
        self._serial: int | None = None
        self._after: int | None = None
        if "serial" in request.question:  # from `to_restate`
            self.response = replace(read_response(request.question), error=None)
        for row in _stored_turns(request):
            self._replay(row)
        self.resumed = bool(self.response.turns)

    def outgoing(self, native: bool) -> tuple[Sequence[Message], Sequence[ToolSpec]]:
        """`native` says whether the model may have tool calls of its own."""
        tools, self._serial = self._tools, serials.take()
        if not tools or self._restating:
            return self._as_text(), ()
        self._by_tags = self._by_tags or not (native and tools.native)
        if self._by_tags:
            return self._as_text(), ()
        specs = [TOOLS[name].spec for name in tools.names]
        return tags.for_native_calls(self._messages, tools), specs

    def request_row(self) -> dict[str, Any]:
        """For the request that `outgoing` last gave."""
        same = itertools.takewhile(bool, map(operator.eq, self._said, self._messages))
        kept = sum(same)
        return {
            "prompt_id": self.request.question["prompt_id"],
            "sample_index": self.request.sample_index,
            "serial": self._serial,
            "after": self._after,
            "kept": kept,
            "messages": json.dumps(self._messages[kept:]),
            "by_tags": self._by_tags,
            "restates": self._restating,
        }

    @property
    def may_go_on(self) -> bool:
        """Whether this turn could be followed by another."""
        question = self.question
        further = question.follow_ups or question.interactive or self._reading.restate
        return bool(further or self._tools)

    def hear(self, reply: Completion) -> None:
        before, self._after, self.tries = self.response, self._serial, 0
        spent = replace(before, error=reply.error, **self._usage_with(reply))
        if self._restating:
            # A failure leaves the response whole, for the next run to have restated.
            said = {"stop": reply.text, "length": ""}.get(reply.finish)
            self.response = replace(spent, restatement=said)
            return
        turn = Turn(self._prompt(), reply.reasoning, reply.text)
        if reply.fault == "too long" and before.turns:
            self.response = replace(spent, turns=(*before.turns, turn))
            self._cut_off("out_of_context", f"the dialogue outgrew the context: {reply.error}")
            return
        self.response = replace(
            spent,
            turns=before.turns if reply.finish == "failed" else (*before.turns, turn),
            finish=reply.finish,
            finish_reason=reply.finish_reason,
            served_model=reply.served_model,
        )
        self._said = (*self._messages, self._within_rounds(reply))

    def next_step(self) -> Sequence[Message] | SandboxStep | None:
        """The next request, what must be run to make it, or None if the response is complete."""
        if self._restating or self.response.finish != "stop":
            return None
        calls = self._said and "calls" in self._said[-1]
        if calls or (self.question.interactive and self._study.follow_up):
            return SandboxStep(self.request.plan.study, self.question, self.response, self._said)
        if not self.may_go_on:
            return None
        replies, further = without_calls(self.response).turns, self.question.follow_ups
        if len(replies) <= len(further) and self._said:
            return (*self._said, Message(role="user", content=further[len(replies) - 1]))
        if not (self._reading.restate and self._is_unread()):
            return None
        self._restating = True
        return continued(self.question, replies, (*further, restating.REQUEST))

    def go_on(self, messages: Sequence[Message]) -> None:
        self._messages = messages
        if results := _results_at_end(messages):
            *earlier, last = self.response.turns
            used = tuple(
                ToolUse(call["name"], input_of(call) or call["arguments"], result["content"])
                for result in results
                for call in [result["call"]]
            )
            self.response = replace(self.response, turns=(*earlier, replace(last, calls=used)))

    def _replay(self, row: Row) -> None:
        *added, said = json.loads(row["messages"])
        self.go_on((*self._said[: row["kept"]], *added))
        self._serial, self._by_tags, self._restating = (
            row["serial"],
            row["by_tags"],
            row["restates"],
        )
        reply = Completion(
            said.get("reasoning", ""),
            said["content"],
            row["finish"],
            finish_reason=row["finish_reason"],
            served_model=row["served_model"],
            calls=tuple(said.get("calls", ())),
            native=said.get("native"),
            **usage_in(row),
        )
        self.hear(reply)

    def _as_text(self) -> Sequence[Message]:
        if not (self._said or self._tools):
            return self._messages
        tools = None if self._restating else self._tools
        return tags.as_text(self._messages, tools, len(self.question.messages))

    def _prompt(self) -> str:
        if not (results := _results_at_end(self._messages)):
            return self._messages[-1]["content"]
        told = self._as_text()[-1:] if self._by_tags else results
        return "\n\n".join(one["content"] for one in told)

    def _within_rounds(self, reply: Completion) -> Message:
        """The reply as a message. Calls after the last round cut the dialogue off, or are moot."""
        tools = self._tools
        if not tools or reply.finish != "stop":
            return _message(reply)
        calls = tuple(tags.calls_in(reply.text, tools)) if self._by_tags else reply.calls
        if not calls or tags.rounds_used(self._messages) < tools.rounds:
            return _message(replace(reply, calls=calls))
        if not tags.has_answer(reply.text, tools):
            cause = f"the model still called tools after its {tools.rounds} rounds"
            self._cut_off("out_of_rounds", cause)
        return _message(replace(reply, calls=(), native=None))

    def _cut_off(self, reason: str, cause: str) -> None:
        self.response = replace(self.response, finish="length", finish_reason=reason, error=cause)

    def _usage_with(self, reply: Completion) -> dict[str, Any]:
        """A reply that failed is stored apart, as it is paid for whatever comes after it."""
        before = self.response
        if reply.finish == "failed":
            return {}
        fell_back = ["tools"] if self._by_tags and self._tools and self._tools.native else []
        return {name: _sum(getattr(before, name), getattr(reply, name)) for name in _SUMMED} | {
            "estimated": before.estimated or reply.estimated,
            "batched": reply.batched and (before.batched or not before.turns),
            "omitted": tuple(sorted({*before.omitted, *reply.omitted, *fell_back})),
        }

    def _is_unread(self) -> bool:
        """With no text there is nothing to restate. The arms of a repair must be read alike."""
        name, response = self.request.plan.study, self.response
        if name.startswith(":") or self.question.interactive or not response.text.strip():
            return False
        try:
            graded = grade(self._study, self.question, response, _no_run, self._reading)
        except Exception:  # it has an answer to run, or a fault that grading will report
            return False
        return graded.verdict is Verdict.UNPARSED


def turn_row(request: Row, reply: Completion) -> dict[str, Any]:
    """For the table `turns`, from a dialogue's `request_row`."""
    failed = reply.finish == "failed"
    return {
        **request,
        **usage_of(reply),
        "messages": None
        if failed
        else json.dumps([*json.loads(request["messages"]), _message(reply)]),
        "finish": reply.finish,
        "finish_reason": reply.finish_reason,
        "served_model": reply.served_model,
    }


def _message(reply: Completion) -> Message:
    message = Message(role="assistant", content=reply.text)
    if reply.reasoning:
        message["reasoning"] = reply.reasoning
    if reply.calls:
        message["calls"] = list(reply.calls)
    if reply.native:
        message["native"] = reply.native
    return message


def _stored_turns(request: PendingRequest) -> list[Row]:
    """The latest of the dialogues that were begun, unless a turn of it has been lost."""
    rows = {
        row["serial"]: row for row in request.turns if row["sample_index"] == request.sample_index
    }
    chain, serial = [], max(rows, default=None)
    while serial in rows:
        chain.append(rows[serial])
        serial = rows[serial]["after"]
    return chain[::-1] if serial is None else []


def _results_at_end(messages: Sequence[Message]) -> list[Message]:
    return list(itertools.takewhile(lambda one: one["role"] == "tool", reversed(messages)))[::-1]


def _no_run(*_: object) -> NoReturn:
    raise LookupError("nothing is run while a model waits")


def _sum(a: float | None, b: float | None) -> float | None:
    return b if a is None else a + (b or 0)
