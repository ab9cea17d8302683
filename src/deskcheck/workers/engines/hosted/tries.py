"""One try at a request, and which of our defaults it carries."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from deskcheck.pipeline.replies import Reply
from deskcheck.records import Message, ToolSpec
from deskcheck.sweep.models import SAMPLING, Model
from deskcheck.workers.engines.hosted.rejections import Rejection

MAX_TOKENS = r"max_?(output_?|completion_)?tokens"  # as a server's complaint names it
_NO_SCHEMAS = r"schema|format\b|structured|grammar|json.?mode|mime.?type|requested parameters"
_SMALLER = (4096, 2048)  # for a model that refuses our `max_tokens`
_LIMITS = ("max_tokens", "fewer tokens")


@dataclass
class Try:
    model: Model
    messages: Sequence[Message]
    seed: int
    tools: Sequence[ToolSpec]
    left_out: set[str]  # defaults
    accept: Callable[[], None] = lambda: None
    accepted: bool = False
    defaults: dict[str, str] = field(default_factory=dict)  # those sent, with their complaints
    heard: list[str] = field(default_factory=list)  # what has been streamed
    reply: Reply = field(default_factory=Reply)  # once it has ended

    def sends(self, default: str, complaint: str) -> bool:
        """Whether to send something that the user did not write. `complaint` finds its refusal."""
        if default not in self.left_out:
            self.defaults[default] = complaint
        return default not in self.left_out

    def sampling(self) -> dict[str, object]:
        model = self.model
        given = {key: value for key in SAMPLING if (value := getattr(model, key)) is not None}
        ours = "temperature" in given and "temperature" not in model.model_fields_set
        if ours and not self.sends("temperature", "temperature"):
            del given["temperature"]
        return given

    def schema(self) -> dict[str, Any] | None:
        """What the reply is to be held to. The prompt asks for the same form in words."""
        wanted = self.messages[-1].get("schema") if self.messages else None
        return wanted if wanted and self.sends("schema", _NO_SCHEMAS) else None

    def named_schema(self) -> dict[str, Any] | None:
        """The schema as OpenAI's APIs take it."""
        schema = self.schema()
        return schema and {"name": "reply", "strict": True, "schema": schema}

    def max_tokens(self) -> int:
        most = self.model.max_tokens
        if "max_tokens" in self.model.model_fields_set or self.sends(_LIMITS[0], MAX_TOKENS):
            return most
        return _SMALLER[0] if self.sends(_LIMITS[1], MAX_TOKENS) else _SMALLER[1]

    def refused_default(self, error: Rejection) -> set[str]:
        """The default that the server complains of, if any."""
        named = (name for name, sign in self.defaults.items() if re.search(sign, error.said, re.I))
        return {name} if error.meaning == "invalid" and (name := next(named, None)) else set()

    def crowding_default(self, error: Rejection) -> set[str]:
        """Our `max_tokens`, if the server counts it among what does not fit the context."""
        sent = self.defaults.keys() & _LIMITS if error.meaning == "too long" else set()
        return sent if sent and str(self.max_tokens()) in error.said else set()

    def begins(self) -> None:
        """To be called as the reply begins."""
        if not self.accepted:
            self.accepted = True
            self.accept()
