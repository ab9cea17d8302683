"""Google's Gemini API."""

import itertools
import json
from collections.abc import Sequence
from typing import Any

from deskcheck.pipeline.replies import Reply
from deskcheck.records import Message, ToolCall
from deskcheck.workers.engines.hosted.rejections import ended_early
from deskcheck.workers.engines.hosted.sdk import Sdk
from deskcheck.workers.engines.hosted.tries import Try

_OURS = "deskcheck-"  # opens the id of a call that came with none


class Google(Sdk):
    """`engine_args` follow the REST body, as in `{generationConfig: {thinkingConfig: ...}}`."""

    distribution, packages = "google-genai", ("google.genai",)
    key_variables = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    url_variable, usual_url = "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"
    sampling = ("temperature", "top_p", "top_k", "presence_penalty")
    ours = Sdk.ours | {"contents"}

    async def start(self) -> None:
        from google import genai

        await super().start()
        options: Any = {
            "base_url": self._url,
            "headers": dict(self.access.headers),
            "httpx_async_client": self._http,
            "timeout": round(1000 * (self._timeout_seconds + 1)),
            "extra_body": self._with_arguments({}),
        }
        self._client: Any = genai.Client(api_key=self.api_key, vertexai=False, http_options=options)

    def _config(self, one: Try) -> dict[str, Any]:
        model = self.model
        thinking: dict[str, Any] = {}
        if model.reasoning_effort:
            thinking["thinking_level"] = model.reasoning_effort.upper()
        elif model.thinking is not None:
            thinking["thinking_budget"] = -1 if model.thinking else 0  # -1 leaves it to the model
        complaint = "include_?thoughts" if thinking else "think|thoughts"
        if model.thinking is not False and one.sends("summary", complaint):
            thinking["include_thoughts"] = True
        functions = [
            {
                "name": t["name"],
                "description": t["description"],
                "parameters_json_schema": t["parameters"],
            }
            for t in one.tools
        ]
        system = [message["content"] for message in one.messages if message["role"] == "system"]
        return {
            "system_instruction": "\n\n".join(system) or None,
            "max_output_tokens": one.max_tokens(),
            "seed": one.seed if one.sends("seed", r"\bseed\b") else None,
            "thinking_config": thinking or None,
            "response_json_schema": one.schema(),
            "response_mime_type": one.schema() and "application/json",
            "tools": [{"function_declarations": functions}] if functions else None,
            "automatic_function_calling": {"disable": True},
            "automatic_continuation": False,  # or the SDK would pay for more than `max_tokens`
            **one.sampling(),
        }

    async def _stream(self, one: Try) -> Reply:
        chunks = await self._client.aio.models.generate_content_stream(
            model=self.model.model, contents=_contents(one.messages), config=self._config(one)
        )
        parts: list[dict[str, Any]] = []
        last: dict[str, Any] = {}
        reason = None
        async for chunk in chunks:
            one.begins()
            given = chunk.model_dump(mode="json", exclude_none=True)
            last |= given
            if blocked := given.get("prompt_feedback", {}).get("block_reason"):
                reason = f"content_filter: {blocked}"
            for candidate in given.get("candidates", ())[:1]:
                parts += (new := candidate.get("content", {}).get("parts", []))
                one.heard += [part.get("text", "") for part in new]
                reason = candidate.get("finish_reason") or reason
        if not reason:
            raise ended_early()
        return _read(parts, reason, last.get("usage_metadata", {}), last.get("model_version"))


def _contents(messages: Sequence[Message]) -> list[dict[str, Any]]:
    contents: list[dict[str, Any]] = []
    for role, group in itertools.groupby(messages, lambda message: message["role"]):
        if role == "tool":
            contents.append({"role": "user", "parts": list(map(_result, group))})
        elif role != "system":
            speaker = "model" if role == "assistant" else "user"
            contents += [
                {"role": speaker, "parts": one.get("native") or [{"text": one["content"] or " "}]}
                for one in group
            ]
    return contents


def _result(message: Message) -> dict[str, Any]:
    call = message["call"]
    named = {} if call["id"].startswith(_OURS) else {"id": call["id"]}
    response = {"output": message["content"]}
    return {"function_response": {**named, "name": call["name"], "response": response}}


def _read(
    parts: list[dict[str, Any]], reason: str, usage: dict[str, Any], model: str | None
) -> Reply:
    """Thinking is counted beside the answer, and a count of nought is left out."""

    def text(thought: bool) -> str:
        return "".join(p.get("text", "") for p in parts if p.get("thought", False) == thought)

    called = [part["function_call"] for part in parts if "function_call" in part]
    calls = tuple(
        ToolCall(
            id=c.get("id") or f"{_OURS}{n}", name=c["name"], arguments=json.dumps(c.get("args", {}))
        )
        for n, c in enumerate(called)
    )
    thinking, prompt = usage.get("thoughts_token_count", 0), usage.get("prompt_token_count")
    return Reply(
        text(thought=False),
        text(thought=True).strip(),
        reason,
        prompt_tokens=prompt,
        completion_tokens=prompt and usage.get("candidates_token_count", 0) + thinking,
        model=model,
        calls=calls,
        native=[part for part in parts if part.keys() != {"text"} or part["text"]],
        thinking_tokens=prompt and thinking,
        cached_tokens=prompt and usage.get("cached_content_token_count", 0),
    )
