"""The records that pass from stage to stage: program, case, question, response, grade."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal, NotRequired, TypedDict

from deskcheck.sandbox.protocol import Outcome, Request

Row = Mapping[str, Any]  # of a table or a query
InputKind = Literal["regular", "edge", "invalid", "mutated"]
Finish = Literal["stop", "length", "failed"]


@dataclass(frozen=True)
class Program:
    problem: str  # the data set's own id
    code: str  # whole, imports included; several files make one listing
    entry_point: str  # `entry_point(input)` is the call; see also `protocol.SCRIPT`
    family: str  # shared by all solutions to one task; intervals are clustered by it
    variant: str = "original"  # or a rewrite's name, or an author's
    atol: float = 0.0  # the data set's own tolerance for floats
    language: str = "python"  # no part of any id: the code and the prompt already tell it
    setup: str = ""  # lines that run before the call, and build its receiver and arguments
    environment: str = ""  # as in `Request`. It is part of a plan's id, and of no other
    rounded: bool = False  # a long float may be answered to six digits; see `same_value`

    def request(self, input: str, **how: Any) -> Request:
        """The call in Python's sandbox. `how` is for the request's other fields."""
        return Request(
            self.code,
            self.entry_point,
            input,
            setup=self.setup,
            environment=self.environment,
            **how,
        )


@dataclass(frozen=True)
class Example:
    """An input that a data set gives. Its `output` is a claim, which we check by running."""

    input: str  # the argument list as source text
    output: str | None = None  # a value's source text, or `raises ValueError`
    kind: InputKind = "regular"
    setup: str = ""  # its own, in place of the program's


@dataclass(frozen=True)
class Problem:
    """A program as its data set gives it."""

    program: Program
    examples: tuple[Example, ...]  # the ones to ask about
    spares: tuple[Example, ...] = ()  # further valid inputs, such as EvalPlus's generated ones
    contract: str = ""  # unindented `assert` lines over the parameters, which valid inputs pass
    statement: str = ""  # what the program is meant to do, where the data set says
    only_effects: bool = False  # its calls return nothing worth asking for
    # The data set's further columns. They reach `results.metadata`, and no study sees them.
    metadata: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def by_setup(self) -> list["Problem"]:
        """The problem once for each set-up that its examples have, with that on its program."""
        groups: dict[str, list[Example]] = {}
        for example in self.examples:
            setup = example.setup or self.program.setup
            groups.setdefault(setup, []).append(replace(example, setup=""))
        return [
            replace(self, program=replace(self.program, setup=setup), examples=tuple(examples))
            for setup, examples in groups.items()
        ] or [self]


@dataclass(frozen=True)
class Case:
    """A program, an input, and what really happens."""

    program: Program
    input: str
    outcome: Outcome
    input_kind: InputKind = "regular"


@dataclass(frozen=True)
class Exclusion:
    problem: str
    reason: str  # a short phrase that many rows share, so that it can be counted
    detail: str = ""
    variant: str | None = None
    input: str | None = None


@dataclass(frozen=True)
class Fault(Exclusion):
    """Left out through an error of ours or a plugin's. The run is incomplete, and the next one
    tries again."""


class ToolSpec(TypedDict):
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON Schema


class ToolCall(TypedDict):
    id: str  # empty for a call between text tags, or one that the server could not read
    name: str
    arguments: str  # as the model wrote them, which should be a JSON object


class Message(TypedDict):
    """Most have only `role` and `content`."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    reasoning: NotRequired[str]
    calls: NotRequired[list[ToolCall]]
    native: NotRequired[Any]  # JSON that the vendor wants back as it was, such as signed thinking
    call: NotRequired[ToolCall]  # the one whose result this is
    schema: NotRequired[dict[str, Any]]  # a JSON Schema for the reply, where an engine can hold it


@dataclass(frozen=True)
class Tools:
    """What a model may call while it answers."""

    names: tuple[str, ...]
    rounds: int = 4  # replies with calls, after each turn of the user's
    native: bool = True  # through the model's own tool calls, where it has any
    style: str = ""  # the question's style without them
    wanted: str | None = None  # for a prompt that offers the tags itself: what it asks for


@dataclass(frozen=True)
class Question:
    """Read back from the store, a question's outcome has `value`, `raises` and `parents` only."""

    case: Case
    task: str
    style: str
    messages: tuple[Message, ...]  # ends with the user's turn
    expected: str  # a correct answer, when put between the answer tags
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON for the grader and the views
    follow_ups: tuple[str, ...] = ()  # fixed user turns, each sent after the model's last reply
    interactive: bool = False  # the study's `follow_up` writes the further turns
    salt: str = ""  # set it to reach the model afresh with messages it has had before
    tools: Tools | None = None
    metadata: str | None = None  # the data set's further columns as JSON; no part of any id


@dataclass(frozen=True, slots=True)
class Completion:
    """What an engine gives for one request."""

    reasoning: str = ""
    text: str = ""
    finish: Finish = "stop"
    prompt_tokens: int | None = None  # cached ones included
    completion_tokens: int | None = None  # thinking included
    seconds: float | None = None
    error: str | None = None
    finish_reason: str | None = None  # the server's own word, which `finish` was read from
    served_model: str | None = None  # the name that the server reported
    calls: tuple[ToolCall, ...] = ()
    native: Any = None  # as in `Message`
    thinking_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    estimated: bool = False  # the server did not count the tokens
    batched: bool = False  # and so at half the price
    cost: float | None = None  # in dollars, as the vendor reports it or lists it
    omitted: tuple[str, ...] = ()  # defaults of ours that the model does not take
    fault: Literal["broke off", "too long", "no tools"] | None = None  # of a failed one


@dataclass(frozen=True)
class ToolUse:
    tool: str
    input: str
    result: str


@dataclass(frozen=True)
class Turn:
    prompt: str  # the last user message of the request, or the results of the tools
    reasoning: str
    text: str  # what followed the thinking
    calls: tuple[ToolUse, ...] = ()


def continued(question: Question, turns: Iterable[Turn], prompts: Iterable[str]) -> list[Message]:
    """The question, then each reply with the user's next turn, for as long as there are both."""
    messages = list(question.messages)
    for turn, prompt in zip(turns, prompts, strict=False):
        messages.append(Message(role="assistant", content=turn.text))
        messages.append(Message(role="user", content=prompt))
    return messages


@dataclass(frozen=True)
class Response:
    """All that a model said to one question. Only a failed one can have no turns."""

    turns: tuple[Turn, ...]
    finish: Finish = "stop"  # of the last turn
    prompt_tokens: int | None = None  # summed over the turns; None when nobody counted
    completion_tokens: int | None = None
    seconds: float | None = None
    error: str | None = None
    finish_reason: str | None = None  # of the last turn, in the server's own word
    served_model: str | None = None  # the name that the server reported
    restatement: str | None = None  # the reply to `restate`'s further turn, which is not in `turns`
    thinking_tokens: int | None = None
    cached_tokens: int | None = None
    estimated: bool = False  # in any turn
    batched: bool = False  # in every turn
    cost: float | None = None
    omitted: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.turns[-1].text if self.turns else ""


@dataclass(frozen=True)
class Reading:
    """How a model's answers are read. It is no part of a response's id, but it is of a grade's."""

    answer_pattern: str | None = None
    restate: bool = False

    def __post_init__(self) -> None:
        if self.answer_pattern is None:
            return
        try:
            groups = re.compile(self.answer_pattern).groups
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        if not groups:
            raise ValueError("put a group around the answer, as in 'Result: (.*)'")
        if "\b" in self.answer_pattern:
            raise ValueError("in double quotes \\b is a backspace; use single quotes")

    @property
    def id(self) -> str:
        """Empty for the defaults. It spells the settings out, so that they can be read back."""
        chosen = {key: value for key, value in asdict(self).items() if value}
        return json.dumps(chosen) if chosen else ""

    @classmethod
    def of(cls, id: str | None) -> "Reading":
        return cls(**json.loads(id or "{}"))


USUAL = Reading()


class Verdict(StrEnum):
    CORRECT = "correct"
    WRONG = "wrong"
    UNPARSED = "unparsed"
    TRUNCATED = "truncated"
    FAILED = "failed"


@dataclass(frozen=True)
class Grade:
    verdict: Verdict
    answer: str | None = None  # as the reader took it from the response
    exact: bool = False  # correct, and of the same types too
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON for the views
    read_by: str | None = None  # the rule that found the answer; see docs/grading.md
    evaluated: bool = True  # False for an answer such as `6 * 7`, which leaves the work to us

    def __post_init__(self) -> None:
        if not (isinstance(self.verdict, Verdict) and isinstance(self.answer, str | None)):
            raise TypeError("a Grade takes a Verdict, and an answer that is text or None")

    @property
    def strict(self) -> bool:
        marked = self.read_by in ("pattern", "tags", "box", "label")
        return self.verdict is Verdict.CORRECT and marked and self.evaluated
