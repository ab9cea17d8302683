"""OpenAI's Responses API, which alone gives a summary of the thinking. Azure serves it too."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, ClassVar

from deskcheck.pipeline.replies import Reply, read_replies
from deskcheck.records import Message
from deskcheck.workers.engines.hosted.batching import Batching
from deskcheck.workers.engines.hosted.rejections import (
    Rejection,
    ended_early,
    error_in_a_reply,
    rejection,
)
from deskcheck.workers.engines.hosted.sdk import Sdk
from deskcheck.workers.engines.hosted.tries import Try

_ENDS = ("response.completed", "response.incomplete", "response.failed")
_OVER = ("completed", "expired", "cancelled", "failed")


class OpenAI(Batching):
    distribution, packages = "openai", ("openai",)
    url_variable = "OPENAI_BASE_URL"
    usual_url: ClassVar[str | None] = "https://api.openai.com/v1"
    sampling = ("temperature", "top_p")
    ours = Sdk.ours | {"input", "max_output_tokens"}

    async def start(self) -> None:
        import openai

        await super().start()
        self._client = self._connected(openai.AsyncOpenAI)
        if self._elsewhere:
            self._client.organization = self._client.project = None

    def _body(self, one: Try) -> dict[str, Any]:
        model = self.model
        effort = (
            model.reasoning_effort or {True: "medium", False: "none", None: None}[model.thinking]
        )
        reasoning = {"effort": effort} if effort else {}
        complaint = "summar" if effort else r"summar|\Wreasoning\W"
        if effort != "none" and one.sends("summary", complaint):
            reasoning["summary"] = "auto"
        sealed = one.tools and effort != "none" and one.sends("sealed", "encrypted content is not")
        form = one.named_schema()
        return self._with_arguments(
            {
                "model": model.model,
                "text": form and {"format": {"type": "json_schema", **form}},
                "input": [item for message in one.messages for item in _items(message)],
                "max_output_tokens": one.max_tokens(),
                "reasoning": reasoning or None,
                "tools": [{"type": "function", **tool, "strict": False} for tool in one.tools]
                or None,
                "include": ["reasoning.encrypted_content"] if sealed else None,
                "store": False,
                **one.sampling(),
            }
        )

    async def _stream(self, one: Try) -> Reply:
        create, body = self._client.responses.create, self._body(one)
        if not one.sends("stream", "verified to stream"):
            whole = await create(extra_body=body)
            one.begins()
            return _read(whole.to_dict(warnings=False))
        async with await create(stream=True, extra_body=body) as events:
            one.begins()
            async for event in events:
                if event.type in _ENDS:
                    return _read(event.response.to_dict(warnings=False))
                if event.type == "error":
                    raise error_in_a_reply(event.to_dict(warnings=False))
                if event.type.endswith(".delta"):
                    one.heard.append(event.delta)
        raise ended_early()

    async def _submit(self, batch: str, bodies: Mapping[str, dict[str, Any]]) -> str:
        route = "/v1/responses"
        lines = (
            json.dumps({"custom_id": id, "method": "POST", "url": route, "body": body}) + "\n"
            for id, body in bodies.items()
        )
        content = (f"{batch}.jsonl", "".join(lines).encode())
        file = await self._client.files.create(file=content, purpose="batch")
        made = await self._client.batches.create(
            input_file_id=file.id,
            endpoint=route,
            completion_window="24h",
            metadata={"deskcheck": batch},
        )
        return str(made.id)

    async def _find(self, batch: str, lines: int, since: datetime) -> list[str]:
        async for listed in self._client.batches.list(limit=100):
            if (listed.metadata or {}).get("deskcheck") == batch:
                return [listed.id]
            if 0 < listed.created_at < since.timestamp():
                break
        return []

    async def _results(self, vendor_id: str) -> dict[str, Callable[[], Reply]] | Rejection | None:
        batch = await self._client.batches.retrieve(vendor_id)
        if batch.status not in _OVER:
            return None
        files = [*filter(None, [batch.output_file_id, batch.error_file_id])]
        if batch.status == "failed" and not files:
            errors = batch.errors.data if batch.errors else None
            return error_in_a_reply(errors[0].to_dict() if errors else "the batch failed")
        found: dict[str, Callable[[], Reply]] = {}
        for file in files:
            content = await self._client.files.content(file)
            for line in map(json.loads, filter(bytes.strip, content.content.splitlines())):
                found[line["custom_id"]] = partial(_read_line, line)
        return found


class Azure(OpenAI):
    keys = Sdk.keys
    key_variables = ("AZURE_OPENAI_API_KEY",)
    url_variable, usual_url = "AZURE_OPENAI_ENDPOINT", None

    @classmethod
    def address(cls, given: str) -> str:
        return re.sub(r"(/openai(/.*)?|/)$", "", given) + "/openai/v1"

    async def start(self) -> None:
        await super().start()
        self._client._custom_headers["api-key"] = self.api_key


def _items(message: Message) -> Iterator[Any]:
    if "call" in message:
        call_id = message["call"]["id"]
        yield {"type": "function_call_output", "call_id": call_id, "output": message["content"]}
    else:
        yield from message.get("native") or [
            {"role": message["role"], "content": message["content"]}
        ]


def _read(response: dict[str, Any]) -> Reply:
    """Nothing is kept at OpenAI, so thinking can go back only where it came sealed."""
    [reply] = read_replies(response)
    thinking = [item for item in response["output"] if item["type"] == "reasoning"]
    parts = (part for item in thinking for part in item.get("content") or item.get("summary") or ())
    sealed = all(item.get("encrypted_content") for item in thinking)
    native = [
        {k: v for k, v in item.items() if v is not None and (sealed or k != "id")}
        for item in response["output"]
        if sealed or item["type"] != "reasoning"
    ]
    return replace(reply, thought="\n\n".join(part["text"] for part in parts), native=native)


def _read_line(line: dict[str, Any]) -> Reply:
    response = line.get("response") or {}
    if line.get("error") or not response:
        raise error_in_a_reply(line.get("error"))
    if response["status_code"] != 200:
        raise rejection(response["status_code"], json.dumps(response["body"]), {})
    return _read(response["body"])
