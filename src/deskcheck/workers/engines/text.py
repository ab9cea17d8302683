"""From messages to a prompt, and from generated text to thinking and answer."""

import itertools
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from deskcheck.grading.thinking import split_thinking
from deskcheck.records import Completion, Finish, Message, ToolSpec
from deskcheck.sweep.models import Model
from deskcheck.workers.engines.engine import Refused, TooLong

_MARKS_THINKING = re.compile(r"think|channel|<\|message\|>", re.IGNORECASE)
_OPENS_THINKING = re.compile(
    r"(<(seed:)?think(ing)?>|\[THINK\]|<\|channel>thought|<\|START_THINKING\|>)\s*$"
)
_TAIL_TOKENS = 16
_SPECIMEN = "def f(a, b):\n    if a != b:\n\treturn ' ' . join([a , 'x  y'])"

# The token ids that ask for the assistant's next turn, from messages and a template's options.
Chat = Callable[[list[Message], dict[str, Any]], Sequence[int]]


def conversation(model: Model, messages: Sequence[Message]) -> list[Message]:
    """The messages under the entry's system prompt. Many templates take only one system turn."""
    if model.system_prompt is None:
        return list(messages)
    system = [model.system_prompt, *(m["content"] for m in messages if m["role"] == "system")]
    others = (m for m in messages if m["role"] != "system")
    return [Message(role="system", content="\n\n".join(system)), *others]


def in_chat_form(message: Message) -> dict[str, Any]:
    """As OpenAI's chat protocol writes it, which chat templates follow too."""
    written: dict[str, Any] = {"role": message["role"], "content": message["content"]}
    if "call" in message:
        written["tool_call_id"] = message["call"]["id"]
    if "calls" in message:
        written["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {
                    "name": call["name"],
                    "arguments": json.dumps(as_object(call["arguments"]), ensure_ascii=False),
                },
            }
            for call in message["calls"]
        ]
    return written


def tools_in_chat_form(tools: Sequence[ToolSpec]) -> list[dict[str, Any]] | None:
    return [{"type": "function", "function": dict(tool)} for tool in tools] or None


def as_object(arguments: str) -> dict[str, Any]:
    """Servers and templates take only an object, so anything else goes back as an empty one."""
    try:
        value = json.loads(arguments)
        json.dumps(value, ensure_ascii=False).encode()  # an escape may hide a lone surrogate
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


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
    tail: str  # its last few tokens as text, where a template may begin the thinking

    @property
    def opens_thinking(self) -> bool:
        return bool(_OPENS_THINKING.search(self.tail))


class Prompter:
    """One entry's prompts and replies, for the engines that hold the model's own tokenizer.

    A chat prompt never passes through text of ours: some tokenizers cannot read their own control
    tokens back from it.
    """

    def __init__(
        self, model: Model, tokenizer: Any, chat: Chat, context: int | None, raise_it: str = ""
    ) -> None:
        self._model = model
        self._tokenizer = tokenizer
        self._chat = chat
        self._context = context
        self._advice = "lower max_tokens" + (f" or raise {raise_it}" if raise_it else "")
        added = getattr(tokenizer, "added_tokens_decoder", None)
        added = added if isinstance(added, dict) else {}  # Mistral's has none, or a method
        special = {*tokenizer.all_special_ids, *(n for n, token in added.items() if token.special)}
        self._special = {n: tokenizer.decode([n], skip_special_tokens=False) for n in special}
        self._silent = {n for n, text in self._special.items() if not _MARKS_THINKING.search(text)}
        self.options = thinking_switch(model)
        if model.reasoning_effort:
            self.options["reasoning_effort"] = model.reasoning_effort
        if context is not None and model.max_tokens >= context:
            raise ValueError(
                f"max_tokens ({model.max_tokens}) leaves no room for a prompt "
                f"in the context of {context} tokens; {self._advice}"
            )
        _check_tokenizer(tokenizer)
        if not model.raw:
            self._check_template()

    def __call__(self, messages: Sequence[Message]) -> Prompt:
        return self.within_context(self._prompt(messages, self.options))

    def within_context(self, prompt: Prompt) -> Prompt:
        size, max_tokens = len(prompt.tokens), self._model.max_tokens
        if self._context is not None and size + max_tokens > self._context:
            raise TooLong(size, max_tokens, self._context, self._advice)
        return prompt

    def render(self, turns: list[Any], options: dict[str, Any]) -> Prompt:
        """Turns that are already in chat form, through the template."""
        try:
            tokens = list(self._chat(turns, options))
        except Exception as error:  # a template raises whatever it likes
            raise Refused(f"the chat template refuses the prompt: {error}") from error
        return self._with_tail(tokens)

    def decode(self, tokens: Sequence[int], all_special: bool = False) -> str:
        """Of the special tokens, only those that mark out the thinking, unless `all_special`."""
        kept = tokens if all_special else [n for n in tokens if n not in self._silent]
        # Told to keep special tokens, Mistral's SentencePiece gives pieces in place of text.
        return "".join(
            "".join(map(self._special.__getitem__, run))
            if special
            else self._tokenizer.decode(list(run), skip_special_tokens=True)
            for special, run in itertools.groupby(kept, self._special.__contains__)
        )

    def _prompt(self, messages: Sequence[Message], options: dict[str, Any]) -> Prompt:
        if self._model.raw:
            text = encodable(raw_prompt(self._model, messages))
            tokens = self._tokenizer.encode(text, add_special_tokens=True, truncation=False)
            return self._with_tail(tokens)
        turns = [
            Message(role=turn["role"], content=encodable(turn["content"]))
            for turn in conversation(self._model, messages)
        ]
        return self.render(turns, options)

    def _with_tail(self, tokens: list[int]) -> Prompt:
        tail = self._tokenizer.decode(tokens[-_TAIL_TOKENS:], skip_special_tokens=False)
        return Prompt(tokens, tail)

    def _check_template(self) -> None:
        """A template ignores what it does not know, which would mislabel a whole run."""
        model, hello = self._model, [Message(role="user", content="Hello")]
        try:
            asked = self._prompt(hello, self.options)
        except Refused as refusal:
            lacks = getattr(self._tokenizer, "chat_template", True) is None
            if lacks and re.search("chat.template", str(refusal.__cause__)):
                raise ValueError(
                    "the model has no chat template; for a base model set raw: true"
                ) from None
            raise ValueError(str(refusal)) from None

        def heeded(**other: object) -> bool:
            try:
                return self._prompt(hello, self.options | other) != asked
            except Refused:
                return True

        if model.thinking is not None:
            opposite = not model.thinking
            always_thinks = model.thinking and asked.opens_thinking
            if not always_thinks and not heeded(enable_thinking=opposite, thinking=opposite):
                raise ValueError('the chat template has no thinking switch; remove "thinking"')
        efforts = (heeded(reasoning_effort=effort) for effort in ("low", "high"))
        if model.reasoning_effort and not any(efforts):
            raise ValueError('the chat template takes no effort; remove "reasoning_effort"')


def _check_tokenizer(tokenizer: Any) -> None:
    """Some releases of Transformers load some tokenizers so that they drop every space."""
    tokens = tokenizer.encode(_SPECIMEN, add_special_tokens=False)
    back = tokenizer.decode(tokens, skip_special_tokens=True)
    if back.strip() != _SPECIMEN:
        raise ValueError(
            f"the tokenizer garbles code: {_SPECIMEN!r} comes back as {back!r}; upgrade "
            'transformers, or set "tokenizer_class" to "PreTrainedTokenizerFast" in the '
            "checkpoint's tokenizer_config.json"
        )


def encodable(text: str) -> str:
    """No tokenizer takes a lone surrogate."""
    return text.encode(errors="backslashreplace").decode()
