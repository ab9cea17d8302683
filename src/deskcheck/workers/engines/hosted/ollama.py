"""Ollama's own API. Its SDK cannot send `truncate`, without which long prompts are cut silently."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from deskcheck.pipeline.prices import CHARACTERS_IN_A_TOKEN, bytes_in, characters_in
from deskcheck.pipeline.replies import Reply, read_replies
from deskcheck.records import Message
from deskcheck.sweep.models import Model
from deskcheck.workers.engines.hosted.lean import Lean
from deskcheck.workers.engines.hosted.rejections import Rejection, ended_early
from deskcheck.workers.engines.hosted.tries import Try
from deskcheck.workers.engines.text import as_object, tools_in_chat_form

_PORT = 11434
_LEAST_PROMPT = 4096  # tokens. Each change of the context loads the model again.


class Ollama(Lean):
    key_variables = ("OLLAMA_API_KEY",)
    needs_key = False
    url_variable, usual_url = "OLLAMA_HOST", f"http://127.0.0.1:{_PORT}"
    ours = Lean.ours | {"truncate", "shift"}
    always_thinks = True
    slots = 4  # it answers one at a time unless it is told otherwise

    @classmethod
    def address(cls, given: str) -> str:
        """OLLAMA_HOST is also what the server listens on, so it may be `0.0.0.0` or `:11434`."""
        if "://" in given:
            return given
        parts = urlsplit(f"//{given}")
        host = "127.0.0.1" if parts.hostname in (None, "0.0.0.0") else parts.hostname or ""
        return f"http://{f'[{host}]' if ':' in host else host}:{parts.port or _PORT}{parts.path}"

    @classmethod
    def check(cls, model: Model) -> None:
        super().check(model)
        given = model.engine_args
        if "num_ctx" in given or not isinstance(given.get("options", {}), dict):
            raise ValueError("engine_args: write Ollama's options as {options: {num_ctx: 32768}}")

    async def start(self) -> None:
        await super().start()
        self._url = re.sub(r"/(v1|api)$", "", self._url)
        self._longest: int | None = None
        self._context = 0

    async def _send(self, one: Try) -> Reply:
        model, settings = self.model, one.sampling()
        settings["repeat_penalty"] = settings.pop("repetition_penalty", None)
        options = {key: value for key, value in settings.items() if value is not None}
        options |= {"seed": one.seed, "num_predict": model.max_tokens}
        body = self._with_arguments(
            {
                "model": model.model,
                "messages": list(map(_message, one.messages)),
                "tools": tools_in_chat_form(one.tools),
                "format": one.schema(),
                "think": model.reasoning_effort or model.thinking,
                "options": options | {"num_ctx": await self._context_for(one)},
                "truncate": False,
                "shift": False,
            }
        )
        # Older servers know no `truncate`, so the prompt's size is judged before and after.
        context = min(body["options"].get("num_ctx") or self._context, self._longest or 2**30)
        too_long = Rejection("too long", f"the prompt passes the context of {context} tokens")
        if characters_in(one.messages) / CHARACTERS_IN_A_TOKEN > context:
            raise too_long
        events, _ = await self._post(f"{self._url}/api/chat", body, one)
        if not (last := events[-1]).get("done"):
            raise ended_early()
        read = last.get("prompt_eval_count", 0)
        if bytes_in(one.messages, one.tools) > context and (
            read > context - 8 or abs(read - context / 2) < 8
        ):
            raise too_long
        parts = [event.get("message") or {} for event in events]
        message = {
            key: "".join(part.get(key) or "" for part in parts) for key in ("content", "thinking")
        }
        calls = [call for part in parts for call in part.get("tool_calls") or ()]
        [reply] = read_replies({**last, "usage": last, "message": {**message, "tool_calls": calls}})
        return replace(reply, reason=reply.reason or "stop")

    async def _context_for(self, one: Try) -> int:
        """Enough for any prompt so far and its answer, up to what the model was trained for."""
        if self._longest is None:
            asked = self._try((), 0, ())
            [shown], _ = await self._post(
                f"{self._url}/api/show", {"model": self.model.model}, asked
            )
            facts = shown.get("model_info") or {}
            self._longest = next((v for k, v in facts.items() if k.endswith(".context_length")), 0)
        prompt = max(_LEAST_PROMPT, 1 << bytes_in(one.messages, one.tools).bit_length())
        self._context = max(self._context, prompt + self.model.most_tokens)
        return min(self._context, self._longest or self._context)

    def _written_in(self, event: Any) -> Iterator[str]:
        message = event.get("message") or {}
        yield from (message.get(key) or "" for key in ("thinking", "content"))


def _message(message: Message) -> dict[str, Any]:
    written: dict[str, Any] = {"role": message["role"], "content": message["content"]}
    if "call" in message:
        written["tool_name"] = message["call"]["name"]
    if "calls" in message:
        written["thinking"] = message.get("reasoning", "")
        written["tool_calls"] = [
            {"function": {"name": call["name"], "arguments": as_object(call["arguments"])}}
            for call in message["calls"]
        ]
    return written
