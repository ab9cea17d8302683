"""Anthropic's Messages API, and its message batches."""

import json
import re
from collections import Counter, namedtuple
from datetime import UTC, datetime

from aiohttp import web

from tests.vendors.base import (
    BROKEN,
    BatchVendor,
    Refusal,
    halves,
    json_lines,
    new_id,
    sse,
    text_of,
)

# anthropic/types/message_create_params.py, and the sampling settings that older models take.
FIELDS = """cache_control container max_tokens messages metadata model output_config service_tier
stop_sequences stream system thinking tool_choice tools temperature top_k top_p"""

# `modes` are the values of thinking.type, the default first.
# https://platform.claude.com/docs/en/build-with-claude/thinking/reference/configuration
Rules = namedtuple("Rules", "modes samples max_tokens", defaults=[False, 128000])
MODELS = {
    "claude-opus-4-7": Rules(["disabled", "adaptive"]),
    "claude-opus-4-6": Rules(["disabled", "adaptive", "enabled"], True),
    "claude-sonnet-4-5": Rules(["disabled", "enabled"], True, 64000),
    "claude-haiku-4-5": Rules(["disabled", "enabled"], True, 64000),
    "claude-sonnet-5": Rules(["adaptive", "disabled"]),
    "claude-sonnet-5-5": Rules(["adaptive", "between_tools"]),
    "claude-opus-5-5": Rules(["adaptive"]),
}


def error(message, status=400, type="invalid_request_error", headers=None, **more):
    body = {"type": "error", "error": {"type": type, "message": message, **more}}
    return Refusal(status, body | {"request_id": "req_test"}, headers)


SPENT = {"error_code": "enforced_spend_limit_reached"}
LIMIT = "This request would exceed the rate limit for your organization."
ERRORS = {
    # https://www.developersdigest.tech/errors/api/anthropic-api
    "bad key": error("invalid x-api-key", 401, "authentication_error"),
    "rate limit": error(LIMIT, 429, "rate_limit_error", {"retry-after": "1"}),  # whole seconds
    "overloaded": error("Overloaded", 529, "overloaded_error"),
    # Both quoted.
    "no credit": error("Your credit balance is too low to access the Anthropic API."),
    "spend limit": error(
        "You have reached your API usage limits.", 429, "rate_limit_error", details=SPENT
    ),
    # https://github.com/anthropics/claude-code/issues/12186
    "too long": error("prompt is too long: 208310 tokens > 200000 maximum"),
}


class Anthropic(BatchVendor):
    variables = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY")
    model, models = "claude-opus-4-7", tuple(MODELS)
    errors = ERRORS
    odd = BROKEN | {*ERRORS, "error in 200", "blocked", "expired"}
    call_prefix, batch_prefix, cursor = "toolu_", "msgbatch_", "after_id"
    no_such_batch = error("The requested resource could not be found.", 404, "not_found_error")

    def routes(self):
        return [
            web.post("/v1/messages", self.generate),
            web.get("/v1/messages/batches/{id}/results", self.download),
            *self.batch_routes("/v1/messages/batches"),
        ]

    def authorise(self, headers):
        if headers.get("x-api-key") != self.key:
            super().authorise(headers)  # anthropic/_client.py sends the key as a bearer token
        if "anthropic-version" not in headers:
            raise error("anthropic-version: header is required")

    def read(self, request, http):
        request.max_tokens = request.body.get("max_tokens")
        request.turns = [("system", text_of(request.body.get("system")))]
        for message in request.body.get("messages", ()):
            for block in blocks(message):
                role = "tool" if block["type"] == "tool_result" else message["role"]
                text = block.get("text") or block.get("content") or str(block.get("input", ""))
                request.turns.append((role, text_of(text)))

    def check(self, request):
        body = request.body
        for name in sorted(body.keys() - FIELDS.split()):  # wording unconfirmed
            raise error(f"{name}: Extra inputs are not permitted")
        if request.batched and request.stream:
            raise error("stream: Streaming is not supported in batches")
        if not (rules := MODELS.get(request.model)):
            raise error(f"model: {request.model}", 404, "not_found_error")
        if request.max_tokens is None:
            raise error("max_tokens: Field required")
        if request.max_tokens > rules.max_tokens:
            # https://github.com/anthropics/claude-code/issues/11302
            raise error(
                f"max_tokens: {request.max_tokens} > {rules.max_tokens}, which is the maximum "
                f"allowed number of output tokens for {request.model}"
            )
        mode = check_thinking(body, rules)
        request.thinking = mode in ("adaptive", "enabled")
        sampling = [name for name in ("temperature", "top_p", "top_k") if name in body]
        for name in sampling:  # all quoted
            if body[name] != 1 and not rules.samples:
                raise error(f"`{name}` is deprecated for this model.")
        if request.thinking and body.get("temperature", 1) != 1:
            raise error("`temperature` may only be set to 1 when thinking is enabled.")
        if sampling[:2] == ["temperature", "top_p"]:
            message = "`temperature` and `top_p` cannot both be specified for this model."
            raise error(message + " Please use only one.")
        for n, tool in enumerate(body.get("tools", ())):  # anthropic/types/tool_param.py
            if "input_schema" not in tool:
                raise error(f"tools.{n}.custom.input_schema: Field required")
        self.check_dialogue(request, mode)

    def check_dialogue(self, request, mode):
        # https://platform.claude.com/docs/en/build-with-claude/thinking/reference/tool-use
        waiting = set()
        for n, message in enumerate([*request.body["messages"], {"role": "user", "content": []}]):
            content, at = blocks(message), f"messages.{n}"
            if message["role"] not in ("user", "assistant"):
                raise error(f'messages: Unexpected role "{message["role"]}".')
            if any(block["type"] == "text" and not block["text"] for block in content):
                raise error("messages: text content blocks must be non-empty")
            if any("parsed_output" in block for block in content):
                raise error(f"{at}.content.0.text.parsed_output: Extra inputs are not permitted")
            if waiting != {b["tool_use_id"] for b in content if b["type"] == "tool_result"}:
                message = "`tool_use` ids were found without `tool_result` blocks immediately after"
                raise error(f"{at}: {message}: {', '.join(waiting)}.")
            waiting = {block["id"] for block in content if block["type"] == "tool_use"}
            for seal in {self.thoughts[id] for id in waiting & self.thoughts.keys()}:
                if (first := content[0])["type"] == "thinking":
                    if first.get("signature") != seal:
                        raise error(f"{at}.content.0: Invalid `signature` in `thinking` block")
                    continue
                request.lost_thinking = True
                if (
                    mode == "enabled"
                ):  # https://velog.io/@jungseonw00/claude-thinking-signature-tool-use
                    message = "Expected `thinking` or `redacted_thinking`, but found"
                    raise error(f"{at}.content.0.type: {message} `{first['type']}`.")

    def whole(self, request, out):
        if out.odd == "error in 200":  # which only a stream can carry
            request.status = 529
            raise ERRORS["overloaded"]
        return self.message(request, out)

    def message(self, request, out):  # anthropic/types/message.py
        content = []
        if out.thinking:
            # Omitted by default from 4.7 on: https://github.com/mako-ai/mako/pull/374
            default = "summarized" if MODELS[request.model].samples else "omitted"
            display = request.body.get("thinking", {}).get("display") or default
            summary = out.thinking if display == "summarized" else ""
            content.append({"type": "thinking", "thinking": summary, "signature": out.seal})
        if out.text:
            content.append({"type": "text", "text": out.text})
        for name, arguments, id in out.calls:
            content.append({"type": "tool_use", "id": id, "name": name, "input": arguments})
        prompt, completion, thinking, cached = out.usage.values()
        usage = {"input_tokens": prompt - cached, "cache_read_input_tokens": cached}
        usage |= {"cache_creation_input_tokens": 0, "output_tokens": completion}
        usage["output_tokens_details"] = {"thinking_tokens": thinking}
        stop = "max_tokens" if out.cut_off else "tool_use" if out.calls else "end_turn"
        reply = {"id": new_id("msg_"), "type": "message", "role": "assistant", "usage": usage}
        reply |= {"model": request.model, "content": content, "stop_reason": stop}
        if out.odd == "blocked":  # anthropic/types/refusal_stop_details.py
            details = {"type": "refusal", "category": "cyber", "explanation": None}
            reply |= {"stop_reason": "refusal", "stop_details": details}
        return reply

    def events(self, request, out):  # anthropic/types/raw_message_stream_event.py
        def event(kind, **fields):
            return sse({"type": kind, **fields}, named=True)

        reply = self.message(request, out)
        stop = {key: reply.pop(key, None) for key in ("stop_reason", "stop_details")}
        usage = {key: reply["usage"].pop(key) for key in ("output_tokens", "output_tokens_details")}
        reply["usage"]["output_tokens"] = 1
        yield event("message_start", message=reply | {"content": [], "stop_reason": None})
        yield event("ping")
        for index, block in enumerate(reply["content"]):
            empty = {"text": "", "thinking": "", "signature": "", "input": {}}
            blank = {key: empty.get(key, value) for key, value in block.items()}
            yield event("content_block_start", index=index, content_block=blank)
            deltas = [
                (k, k, half) for k in ("thinking", "text") for half in halves(block.get(k, ""))
            ]
            if "signature" in block:
                deltas.append(("signature", "signature", block["signature"]))
            if "input" in block:
                deltas += [
                    ("input_json", "partial_json", h) for h in halves(json.dumps(block["input"]))
                ]
            for kind, key, piece in deltas:
                delta = {"type": f"{kind}_delta", key: piece}
                yield event("content_block_delta", index=index, delta=delta)
            yield event("content_block_stop", index=index)
        if out.odd == "error in 200":  # anthropic/_streaming.py
            yield sse(ERRORS["overloaded"].body, named=True)
            return
        yield event("message_delta", delta=stop, usage=usage)
        yield event("message_stop")

    async def create(self, http):
        self.authorise(http.headers)
        body = await http.json()
        for name in body.keys() - {"requests"}:  # anthropic/types/messages/batch_create_params.py
            raise error(f"{name}: Extra inputs are not permitted")
        bodies = {line["custom_id"]: line["params"] for line in body["requests"]}
        if not 0 < len(bodies) == len(body["requests"]):
            raise error("requests: `custom_id`s must be unique within a batch.")
        for n, id in enumerate(bodies):  # https://velog.io/@jun2k5/prompt-17-batches.md
            if not re.fullmatch(pattern := "^[a-zA-Z0-9_-]{1,64}$", id):
                raise error(f"requests.{n}.custom_id: String should match pattern '{pattern}'")
        return await self.submit(http, body, bodies)

    def line(self, request, out):  # anthropic/types/messages/message_batch_result.py
        if out is None:
            return {"result": {"type": "canceled"}}
        if isinstance(out, Refusal):
            return {"result": {"type": "errored", "error": out.body}}
        if out.odd == "error in 200":
            return self.line(request, ERRORS["overloaded"])
        if out.odd == "expired":
            return {"result": {"type": "expired"}}
        return {"result": {"type": "succeeded", "message": self.message(request, out)}}

    def describe(self, batch, new=False):  # anthropic/types/messages/message_batch.py
        ended = batch.results is not None
        counts = dict.fromkeys(("succeeded", "errored", "canceled", "expired"), 0)
        counts |= Counter(line["result"]["type"] for line in batch.results or ())
        return {
            "id": batch.id,
            "type": "message_batch",
            "created_at": datetime.fromtimestamp(batch.created_at, UTC).isoformat(),
            "expires_at": datetime.fromtimestamp(batch.created_at + 86400, UTC).isoformat(),
            "processing_status": "ended" if ended else "in_progress",
            "request_counts": counts | {"processing": 0 if ended else len(batch.requests)},
            "results_url": f"{self.url}/v1/messages/batches/{batch.id}/results" if ended else None,
        }

    async def download(self, http):
        if (results := self.find(http).results) is None:
            raise self.no_such_batch
        return web.Response(body=json_lines(results).encode())


def blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def check_thinking(body, rules):
    thinking = body.get("thinking", {"type": rules.modes[0]})
    mode, adaptive = thinking["type"], "adaptive" in rules.modes
    if mode == "adaptive" and not adaptive:  # quoted, as are the next two
        raise error("adaptive thinking is not supported on this model")
    if body.get("output_config", {}).get("effort") and not adaptive:
        raise error("This model does not support the effort parameter.")
    if mode == "disabled" and "between_tools" in rules.modes:
        raise error(
            'To turn thinking off on this model, send "thinking": {"type": "between_tools"} '
            'instead of {"type": "disabled"}.'
        )
    if mode not in rules.modes:  # https://github.com/Sylinko/Everywhere/issues/410
        raise error(
            f'"thinking.type.{mode}" is not supported for this model. Use "thinking.type.adaptive" '
            'and "output_config.effort" to control thinking behavior.'
        )
    # The rest are rules of anthropic/types/*_param.py, in unconfirmed words.
    fields = {"adaptive": ["display"], "enabled": ["display", "budget_tokens"]}.get(mode, [])
    for name in thinking.keys() - {"type", *fields}:
        raise error(f"thinking.{mode}.{name}: Extra inputs are not permitted")
    if mode == "enabled" and thinking.get("budget_tokens", 0) < 1024:
        raise error("thinking.enabled.budget_tokens: Input should be greater than or equal to 1024")
    if mode == "enabled" and thinking["budget_tokens"] >= body["max_tokens"]:
        raise error("`max_tokens` must be greater than `thinking.budget_tokens`.")
    efforts = (None, "low", "medium", "high", "xhigh", "max")
    if body.get("output_config", {}).get("effort") not in efforts:
        raise error(f"output_config.effort: Input should be one of {efforts[1:]}")
    return mode
