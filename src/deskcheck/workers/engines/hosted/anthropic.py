"""Anthropic's Messages API."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from deskcheck.pipeline.replies import Reply, read_replies
from deskcheck.records import Message
from deskcheck.workers.engines.hosted.batching import Batching
from deskcheck.workers.engines.hosted.rejections import ended_early, error_in_a_reply
from deskcheck.workers.engines.hosted.tries import Try

_LEAST_THINKING = 1024
# The fields of a block that may be sent back.
_SENT_BACK = ("type", "text", "thinking", "signature", "data", "id", "name", "input")


class Anthropic(Batching):
    distribution, packages = "anthropic", ("anthropic",)
    key_variables = ("ANTHROPIC_API_KEY",)
    url_variable, usual_url = "ANTHROPIC_BASE_URL", "https://api.anthropic.com"
    sampling = ("temperature", "top_p", "top_k")
    effort_without_thinking = True

    @classmethod
    def address(cls, given: str) -> str:
        return given.rstrip("/").removesuffix("/v1")

    async def start(self) -> None:
        import anthropic

        await super().start()
        self._client = self._connected(anthropic.AsyncAnthropic)

    def _body(self, one: Try) -> dict[str, Any]:
        model, most = self.model, one.max_tokens()
        system = [message["content"] for message in one.messages if message["role"] == "system"]
        tools = [
            {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
            for t in one.tools
        ]
        output: dict[str, Any] = {"effort": effort} if (effort := model.reasoning_effort) else {}
        if schema := one.schema():
            output["format"] = {"type": "json_schema", "schema": schema}
        return self._with_arguments(
            {
                "model": model.model,
                "max_tokens": most,
                "system": "\n\n".join(system) or None,
                "messages": _turns([said for said in one.messages if said["role"] != "system"]),
                "tools": tools or None,
                "thinking": self._thinking(one, most),
                "output_config": output or None,
                **one.sampling(),
            }
        )

    def _thinking(self, one: Try, max_tokens: int) -> dict[str, Any] | None:
        """Generations spell it differently, and each refuses the others' way."""
        if self.model.thinking is None:
            return None
        if not self.model.thinking:
            return {
                "type": "disabled" if one.sends("disabled", "between_tools") else "between_tools"
            }
        if one.sends("adaptive", "adaptive"):
            return {"type": "adaptive", "display": "summarized"}
        return {"type": "enabled", "budget_tokens": max(_LEAST_THINKING, max_tokens * 3 // 4)}

    async def _stream(self, one: Try) -> Reply:
        body = self._body(one)
        needed = {key: body.pop(key) for key in ("model", "max_tokens", "messages")}
        async with self._client.messages.stream(**needed, extra_body=body) as events:
            one.begins()
            async for event in events:
                if event.type in ("text", "thinking"):
                    one.heard.append(getattr(event, event.type))
            message = await events.get_final_message()
        if not message.stop_reason:
            raise ended_early()
        return _read(message.to_dict(warnings=False))

    async def _submit(self, batch: str, bodies: Mapping[str, dict[str, Any]]) -> str:
        lines = [{"custom_id": id, "params": body} for id, body in bodies.items()]
        return str((await self._client.messages.batches.create(requests=lines)).id)

    async def _find(self, batch: str, lines: int, since: datetime) -> list[str]:
        """A batch has no label here, and its lines' ids cannot be read until it has ended."""
        found = []
        async for listed in self._client.messages.batches.list(limit=100):
            if listed.created_at < since:
                break
            if sum(listed.request_counts.to_dict().values()) == lines:
                found.append(listed.id)
        return found

    async def _results(self, vendor_id: str) -> dict[str, Callable[[], Reply]] | None:
        batches = self._client.messages.batches
        if (await batches.retrieve(vendor_id)).processing_status != "ended":
            return None
        lines = await batches.results(vendor_id)
        return {line.custom_id: partial(_read_line, line.result) async for line in lines}


def _turns(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """A round's results make one turn of the user's. An empty text is refused."""
    turns: list[dict[str, Any]] = []
    for role, group in itertools.groupby(messages, lambda message: message["role"]):
        if role == "tool":
            results = [
                {"type": "tool_result", "tool_use_id": one["call"]["id"], "content": one["content"]}
                for one in group
            ]
            turns.append({"role": "user", "content": results})
        else:
            turns += [{"role": role, "content": one.get("native") or _text(one)} for one in group]
    return turns


def _text(message: Message) -> str:
    return message["content"] if message["content"].strip() else "(nothing)"


def _read(message: dict[str, Any]) -> Reply:
    [reply] = read_replies(message)
    native = [
        {key: block[key] for key in _SENT_BACK if key in block}
        for block in message["content"]
        if block["type"] != "text" or block["text"].strip()
    ]
    return replace(reply, native=native)


def _read_line(result: Any) -> Reply:
    given = result.to_dict(warnings=False)
    if given["type"] != "succeeded":
        raise error_in_a_reply(given.get("error") or given["type"])
    return _read(given["message"])
