"""One request's way from its first message to its response, over one turn or several."""

from collections.abc import Sequence
from typing import Protocol

from deskcheck.pipeline.missing import Request
from deskcheck.pipeline.rows import read_question
from deskcheck.records import Finish, Message, Question, Response, Turn
from deskcheck.sandbox.protocol import Execute
from deskcheck.studies import study_behind


class Completion(Protocol):
    """What an engine gives for one turn."""

    @property
    def reasoning(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def finish(self) -> Finish: ...
    @property
    def prompt_tokens(self) -> int | None: ...
    @property
    def completion_tokens(self) -> int | None: ...
    @property
    def seconds(self) -> float | None: ...
    @property
    def error(self) -> str | None: ...
    @property
    def finish_reason(self) -> str | None: ...
    @property
    def served_model(self) -> str | None: ...


class Dialogue:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.question = read_question(request.question)
        self.messages: Sequence[Message] = self.question.messages
        self.response = Response(())

    def hear(self, completion: Completion) -> None:
        before = self.response
        turn = Turn(self.messages[-1]["content"], completion.reasoning, completion.text)
        self.response = Response(
            before.turns if completion.finish == "failed" else (*before.turns, turn),
            completion.finish,
            _sum(before.prompt_tokens, completion.prompt_tokens),
            _sum(before.completion_tokens, completion.completion_tokens),
            (before.seconds or 0) + (completion.seconds or 0),
            completion.error,
            completion.finish_reason,
            completion.served_model,
        )

    def fixed_follow_up(self) -> Sequence[Message] | None:
        turn = len(self.response.turns) - 1
        if turn >= len(self.question.follow_ups):
            return None
        return (
            *self.messages,
            Message(role="assistant", content=self.response.text),
            Message(role="user", content=self.question.follow_ups[turn]),
        )


def study_follow_up(
    state: tuple[str, Question, Response], execute: Execute
) -> Sequence[Message] | None:
    study, question, response = state
    follow_up = study_behind(study).follow_up
    return follow_up(question, response, execute) if follow_up else None


def _sum(a: int | None, b: int | None) -> int | None:
    return b if a is None else a + (b or 0)
