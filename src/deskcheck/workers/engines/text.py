"""From messages to a prompt, and from generated text to thinking and answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from deskcheck.grading.thinking import split_thinking
from deskcheck.models import Model
from deskcheck.records import Finish, Message
from deskcheck.workers.engines.engine import Completion, TooLong

_MARKS_THINKING = re.compile(r"think|<\|(channel|message)\|>", re.IGNORECASE)
_OPENS_THINKING = re.compile(r"(<(seed:)?think(ing)?>|\[THINK\])\s*$")


def conversation(model: Model, messages: Sequence[Message]) -> list[Message]:
    """The messages under the entry's system prompt. Many templates take only one system turn."""
    if model.system_prompt is None:
        return list(messages)
    system = [model.system_prompt, *(m["content"] for m in messages if m["role"] == "system")]
    others = (m for m in messages if m["role"] != "system")
    return [Message(role="system", content="\n\n".join(system)), *others]


def raw_prompt(model: Model, messages: Sequence[Message]) -> str:
    return "\n\n".join(message["content"] for message in conversation(model, messages))


def thinking_switch(model: Model) -> dict[str, Any]:
    """Chat templates know the switch by one of two names."""
    if model.thinking is None:
        return {}
    return {"enable_thinking": model.thinking, "thinking": model.thinking}


def separate(raw: str, opened: bool, finish: Finish, stop: Sequence[str] = ()) -> Completion:
    """Split off the thinking. Stop strings count only in what follows it."""
    reasoning, text = split_thinking(raw, opened)
    if ends := [at for string in stop if (at := text.find(string)) >= 0]:
        return Completion(reasoning, text[: min(ends)], "stop")
    return Completion(reasoning, text, finish)


def stopped_while_thinking(completion: Completion) -> bool:
    return completion.finish == "stop" and bool(completion.reasoning) and not completion.text


@dataclass(frozen=True)
class Prompt:
    tokens: list[int]
    opens_thinking: bool


class Prompter:
    """Renders prompts for the engines that hold the model's own tokenizer."""

    def __init__(
        self, model: Model, tokenizer: Any, context: int | None, raise_it: str = ""
    ) -> None:
        self._model = model
        self._tokenizer = tokenizer
        self._context = context
        self._advice = "lower max_tokens" + (f" or raise {raise_it}" if raise_it else "")
        added = getattr(tokenizer, "added_tokens_decoder", {})
        special = {*tokenizer.all_special_ids, *(n for n, token in added.items() if token.special)}
        self._silent = {n for n in special if not _MARKS_THINKING.search(tokenizer.decode([n]))}
        self._options = thinking_switch(model)
        if model.reasoning_effort:
            self._options["reasoning_effort"] = model.reasoning_effort
        if context is not None and model.max_tokens >= context:
            raise ValueError(
                f"max_tokens ({model.max_tokens}) leaves no room for a prompt "
                f"in the context of {context} tokens; {self._advice}"
            )
        if not model.raw:
            self._check_template()

    def __call__(self, messages: Sequence[Message]) -> Prompt:
        model = self._model
        text = raw_prompt(model, messages) if model.raw else self._chat(messages, self._options)
        # A template writes its own start token. No tokenizer takes a lone surrogate.
        tokens = self._tokenizer.encode(
            text.encode(errors="backslashreplace").decode(),
            add_special_tokens=model.raw,
            truncation=False,
        )
        if self._context is not None and len(tokens) + model.max_tokens > self._context:
            raise TooLong(len(tokens), model.max_tokens, self._context, self._advice)
        return Prompt(list(tokens), bool(_OPENS_THINKING.search(text[-100:])))

    def decode(self, tokens: Sequence[int]) -> str:
        """Without the special tokens, but for those that mark out the thinking."""
        kept = [token for token in tokens if token not in self._silent]
        text: str = self._tokenizer.decode(kept, skip_special_tokens=False)
        return text

    def _chat(self, messages: Sequence[Message], options: dict[str, Any]) -> str:
        text: str = self._tokenizer.apply_chat_template(
            conversation(self._model, messages),
            tokenize=False,
            add_generation_prompt=True,
            **options,
        )
        return text

    def _check_template(self) -> None:
        """A template ignores what it does not know, which would mislabel a whole run."""
        if getattr(self._tokenizer, "chat_template", True) is None:
            raise ValueError("the model has no chat template; for a base model set raw: true")
        model, hello = self._model, [Message(role="user", content="Hello")]
        asked = self._chat(hello, self._options)

        def heeded(**other: object) -> bool:
            return self._chat(hello, self._options | other) != asked

        if model.thinking is not None:
            opposite = not model.thinking
            always_thinks = model.thinking and _OPENS_THINKING.search(asked)
            if not always_thinks and not heeded(enable_thinking=opposite, thinking=opposite):
                raise ValueError('the chat template has no thinking switch; remove "thinking"')
        other_effort = "high" if model.reasoning_effort == "low" else "low"
        if model.reasoning_effort and not heeded(reasoning_effort=other_effort):
            raise ValueError('the chat template takes no effort; remove "reasoning_effort"')
