"""Any server that speaks OpenAI's completions protocol."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from deskcheck.pipeline.replies import REASONING_KEYS, Reply, read_replies
from deskcheck.records import Completion, Message, ToolSpec
from deskcheck.sweep.models import Model
from deskcheck.workers.engines.engine import NoTools
from deskcheck.workers.engines.hosted.base import with_malformed_call
from deskcheck.workers.engines.hosted.heeding import ENOUGH
from deskcheck.workers.engines.hosted.lean import Lean
from deskcheck.workers.engines.hosted.rejections import Rejection
from deskcheck.workers.engines.hosted.tries import Try
from deskcheck.workers.engines.text import (
    in_chat_form,
    stopped_while_thinking,
    thinking_switch,
    tools_in_chat_form,
)

# As Hermes, Mistral, Llama and DeepSeek open a call, with no answer after it.
_CALL_IN_TEXT = re.compile(
    r"(<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=|<｜tool▁call)(?!.*\[ANSWER\])",
    re.DOTALL,
)
_TEXTS = ("content", "refusal", *REASONING_KEYS)
_ADDED_TO = ("arguments", "text", "summary", "data", *_TEXTS)  # the rest is said once, or repeated


class Chat(Lean):
    """Keeps the name `openai`, under which its answers are stored."""

    needs_key = False
    ours = frozenset({"model", "messages", "prompt", "stop", "n", "echo", "truncate_prompt_tokens"})
    speed_args = frozenset({"stream"})
    takes_raw = effort_without_thinking = True
    always_thinks = True
    ignored_cure = (
        "name the model as deepseek:NAME, ollama:NAME, anthropic:NAME or the like, with no "
        "base_url, or put the server's own switch in engine_args"
    )

    @classmethod
    def check(cls, model: Model) -> None:
        if not (model.base_url or cls.usual_url):
            raise ValueError("the openai engine needs base_url, such as http://127.0.0.1:8000/v1")
        super().check(model)

    async def start(self) -> None:
        await super().start()
        base = urlsplit(self._url)
        path = re.sub(r"(/chat)?/completions$", "", base.path.rstrip("/"))
        route = "/completions" if self.model.raw else "/chat/completions"
        self._url = base._replace(path=path + route).geturl()
        self._stop = list(self.model.stop)
        self._reads_calls, self._unread_calls = False, 0

    async def complete_with_tools(
        self, messages: Sequence[Message], seed: int, tools: Sequence[ToolSpec]
    ) -> Completion:
        if tools and self.model.raw:
            raise NoTools("a raw completion has no tool calls")
        stopping = bool(self._stop)
        completion = await super().complete_with_tools(messages, seed, tools)
        self._reads_calls |= bool(completion.calls)
        unread = tools and completion.finish == "stop" and not completion.calls
        if unread and _CALL_IN_TEXT.search(completion.text):
            return await self._with_call_in_text(completion, tools)
        if stopping and stopped_while_thinking(completion):
            self._stop = []  # this model thinks, so from now on we do the stopping
            error = "a stop string ended the thinking"
            return replace(completion, finish="failed", error=error, fault="broke off")
        return completion

    async def _with_call_in_text(self, reply: Completion, tools: Sequence[ToolSpec]) -> Completion:
        """Either the call is malformed, or the server reads none. Other replies may yet tell."""
        self._unread_calls += 1
        while not self._reads_calls and self._heeding.out and self._unread_calls < ENOUGH:
            await asyncio.sleep(0.05)
        if self._reads_calls:
            return with_malformed_call(reply, tools)
        raise NoTools("the server leaves the model's calls in its text").costing(reply)

    async def _send(self, one: Try) -> Reply:
        body = {"model": self.model.model, **self._prompt(one), **self._dialect(one)}
        streams = self.model.engine_args.get("stream", True)
        if streams and one.sends("stream", r"\bstream(ing)?\b"):
            body["stream"] = True
            if one.sends("usage", "stream_options|include_usage"):
                body["stream_options"] = {"include_usage": True}
        events, streamed = await self._post(self._url, self._with_arguments(body), one)
        whole = _assembled(events) if streamed else events[0]
        choice = whole["choices"][0]
        reply = read_replies({**whole, "choices": [choice]})[0]
        if streamed and not (reply.reason or events[-1].get("done")):
            raise Rejection("broken", "the reply broke off: its stream ended with no finish reason")
        return replace(reply, native=self._native(choice.get("message") or {}))

    def _prompt(self, one: Try) -> dict[str, Any]:
        if self.model.raw:
            text = "\n\n".join(message["content"] for message in one.messages)
            return {"prompt": text, "stop": self._stop or None}
        messages = [in_chat_form(said) | said.get("native", {}) for said in one.messages]
        form = one.named_schema()
        return {
            "messages": messages,
            "tools": tools_in_chat_form(one.tools),
            "response_format": form and {"type": "json_schema", "json_schema": form},
        }

    def _dialect(self, one: Try) -> dict[str, Any]:
        """The settings, as this kind of server spells them."""
        model = self.model
        renamed = r"(?s)(?=.*unsupported).*max_completion_tokens"
        limit = "max_tokens" if one.sends("old name", renamed) else "max_completion_tokens"
        seeded = "seed" not in model.engine_args and one.sends("seed", r"\bseed\b")
        return {
            **one.sampling(),
            limit: model.max_tokens,
            "seed": one.seed if seeded else None,
            "reasoning_effort": model.reasoning_effort,
            "chat_template_kwargs": thinking_switch(model) or None,
        }

    def _native(self, message: dict[str, Any]) -> dict[str, Any] | None:
        """Thinking goes back as it came. Gemini also signs each call, in a field of its own."""
        kept = {
            key: message[key] for key in (*REASONING_KEYS, "reasoning_details") if message.get(key)
        }
        if any("extra_content" in call for call in message.get("tool_calls") or ()):
            kept["tool_calls"] = message["tool_calls"]
        return kept or None

    def _written_in(self, event: Any) -> Iterator[str]:
        for choice in (event.get("choices") or ())[:1]:
            delta = choice.get("delta") or {"content": choice.get("text")}
            yield from {text for key in _TEXTS if isinstance(text := delta.get(key), str)}
            yield from (str(call.get("function")) for call in delta.get("tool_calls") or ())


def _assembled(chunks: list[Any]) -> dict[str, Any]:
    """A stream's chunks, as the one reply that they add up to."""
    whole: dict[str, Any] = {}
    choice: dict[str, Any] = {}
    message: dict[str, Any] = {}
    for chunk in chunks:
        whole |= {key: chunk[key] for key in ("model", "usage") if chunk.get(key)}
        for part in (chunk.get("choices") or ())[:1]:
            choice |= {key: part[key] for key in ("finish_reason", "error") if part.get(key)}
            _add(message, part.get("delta") or {"content": part.get("text")})
    for call in message.get("tool_calls", ()):
        call.pop("index", None)
    return {**whole, "choices": [{**choice, "message": message}]}


def _add(whole: dict[str, Any], delta: dict[str, Any]) -> None:
    for key, value in delta.items():
        had = whole.get(key)
        if key == "content" and had is not None and value and type(had) is not type(value):
            had, value = _blocks(had), _blocks(value)  # Mistral's thinking comes in blocks
            whole[key] = had
        if isinstance(value, dict):
            _add(whole.setdefault(key, {}), value)
        elif isinstance(value, list):
            for item in value:
                _add(_place_of(item, whole.setdefault(key, [])), item)
        elif isinstance(value, str) and isinstance(had, str) and key in _ADDED_TO:
            whole[key] = had + value
        elif value or (had is None and value is not None):
            whole[key] = value


def _blocks(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _place_of(item: dict[str, Any], items: list[Any]) -> Any:
    """An item goes on with the one of its index, unless its type or its id says that it is new."""
    for earlier in reversed(items) if "index" in item else ():
        differs = any(item.get(k) and earlier.get(k) not in (None, item[k]) for k in ("type", "id"))
        if earlier.get("index") == item["index"] and not differs:
            return earlier
    items.append({})
    return items[-1]
