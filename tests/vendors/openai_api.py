"""OpenAI's Responses API with its files and batches, and Azure's v1 endpoint."""

import json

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

# openai/types/responses/response_create_params.py
FIELDS = """background context_management conversation include input instructions max_output_tokens
max_tool_calls metadata model parallel_tool_calls previous_response_id prompt prompt_cache_key
prompt_cache_options prompt_cache_retention reasoning safety_identifier service_tier store stream
stream_options temperature text tool_choice tools top_logprobs top_p truncation user"""

# The default effort, then the others (quoted, or unconfirmed for gpt-5 and o4-mini).
EFFORTS = {
    "gpt-5.2": ["none", "low", "medium", "high", "xhigh"],
    "gpt-5": ["medium", "minimal", "low", "high"],
    "gpt-6-astra": ["medium", "low", "high", "xhigh", "max"],
    "o4-mini": ["medium", "low", "high"],
    "gpt-4o": [],
}


def error(status, message, code=None, param=None, type="invalid_request_error", headers=None):
    body = {"message": message, "type": type, "param": param, "code": code}
    return Refusal(status, {"error": body}, headers)


def unknown(param):  # quoted
    return error(400, f"Unknown parameter: '{param}'.", "unknown_parameter", param)


def unsupported(param):  # https://github.com/OpenHands/software-agent-sdk/issues/1837
    message = f"Unsupported parameter: '{param}' is not supported with this model."
    return error(400, message, None, param)


QUOTA = "You exceeded your current quota, please check your plan and billing details."
LIMIT = "Rate limit reached for gpt-5.2 on requests per min (RPM). Please try again in 300ms."
HINT = {"retry-after-ms": "300", "retry-after": "1"}  # openai/_base_client.py reads both
LONG = "Your input exceeds the context window of this model. Please adjust your input and try again"
FLAGGED = "Invalid prompt: your prompt was flagged as potentially violating our usage policy."
EXPIRED = "This request could not be executed before the completion window expired."  # quoted
ERRORS = {
    # https://www.developersdigest.tech/errors/api/openai-api
    "bad key": error(401, "Incorrect API key provided: sk-***.", "invalid_api_key"),
    "no credit": error(429, QUOTA, "credit_balance_exhausted", type="insufficient_quota"),
    "overloaded": error(
        503, "Overloaded", "server_is_overloaded", None, "service_unavailable_error"
    ),
    # https://docs.llmgateway.io/troubleshooting/openai-429-rate-limit
    "rate limit": error(429, LIMIT, "rate_limit_exceeded", type="requests", headers=HINT),
    # https://github.com/alan-turing-institute/t0-1/issues/69
    "blocked": error(400, FLAGGED, "invalid_prompt"),
    "too long": error(400, LONG + ".", "context_length_exceeded", "input"),  # quoted
}


class OpenAI(BatchVendor):
    variables = ("OPENAI_BASE_URL", "OPENAI_API_KEY")
    base_path = "/v1"
    model, models = "gpt-5.2", tuple(EFFORTS)
    errors = ERRORS
    odd = BROKEN | {*ERRORS, "error in 200", "no usage", "expired"}
    batch_prefix, cursor = "batch_", "after"
    no_such_batch = error(404, "No batch found with that id.")
    no_such_model = error(404, "The requested model does not exist.", "model_not_found", "model")
    verified = True  # an organisation that is not gets no summaries, nor reasoning models' streams
    enqueued_token_limit = float("inf")

    def __init__(self, script):
        super().__init__(script)
        self.files = {}

    def routes(self):
        return [
            web.post("/v1/responses", self.generate),
            web.post("/v1/files", self.upload),
            web.get("/v1/files/{id}/content", self.download),
            web.delete("/v1/files/{id}", self.download),
            *self.batch_routes("/v1/batches"),
        ]

    def read(self, request, http):
        request.max_tokens = request.body.get("max_output_tokens")
        request.turns = [("system", request.body.get("instructions") or "")]
        for item in items(request):
            role = "tool" if "output" in item else item.get("role", "assistant")
            text = item.get("content") or item.get("output") or item.get("arguments")
            request.turns.append((role, text_of(text)))

    def check(self, request):
        body, reasoning = request.body, request.body.get("reasoning") or {}
        for name in sorted(body.keys() - FIELDS.split()):
            raise unknown(name)
        if request.model not in EFFORTS:
            raise self.no_such_model
        efforts, effort = EFFORTS[request.model], reasoning.get("effort")
        if effort and not efforts:  # quoted, as are the next two
            raise unsupported("reasoning.effort")
        if "reasoning.encrypted_content" in (body.get("include") or ()) and not efforts:
            raise error(400, "Encrypted content is not supported with this model.", None, "include")
        if effort and effort not in efforts:
            *most, last = map(repr, efforts)
            message = f"Unsupported value: '{effort}' is not supported with the '{request.model}' "
            message += f"model. Supported values are: {', '.join(most)}, and {last}."
            raise error(400, message, "unsupported_value", "reasoning.effort")
        request.thinking = bool(efforts) and (effort or efforts[0]) != "none"
        for name in ("temperature", "top_p"):
            # https://github.com/OpenHands/software-agent-sdk/pull/992
            if request.thinking and body.get(name) not in (None, 1):
                raise unsupported(name)
        if request.max_tokens is not None and request.max_tokens < 16:  # unconfirmed
            message = "Invalid 'max_output_tokens': integer below minimum value. Expected >= 16."
            raise error(400, message, "integer_below_min_value", "max_output_tokens")
        for param, asked, what in (
            ("reasoning.summary", reasoning.get("summary"), "generate reasoning summaries"),
            ("stream", request.stream, "stream this model"),
        ):
            if asked and efforts and not self.verified:  # quoted
                message = f"Your organization must be verified to {what}."
                raise error(400, message, "unsupported_value", param)
        for n, tool in enumerate(body.get("tools") or ()):
            if "name" not in tool:  # openai/types/responses/function_tool_param.py
                raise error(400, f"Missing required parameter: 'tools[{n}].name'.")
        self.check_dialogue(request)

    def check_dialogue(self, request):
        seen = set()
        for n, item in enumerate(items(request)):
            for name in item.keys() & {"tool_calls", "tool_call_id", "parsed_arguments"}:
                raise unknown(f"input[{n}].{name}")
            if item.get("type") == "reasoning":
                if "status" in item:
                    raise unknown(f"input[{n}].status")
                if request.body.get("store") is False and not item.get("encrypted_content"):
                    # https://github.com/openai/openai-agents-python/issues/919
                    message = f"Item with id '{item['id']}' not found. Items are not persisted "
                    raise error(404, message + "when `store` is set to false.", None, "input")
                seen.add(item.get("encrypted_content") or item["id"].removeprefix("rs_"))
            seal = item.get("type") == "function_call" and self.thoughts.get(item["call_id"])
            if seal and not seen & {seal, seal[8:]}:
                request.lost_thinking = True
                if item.get("id"):  # quoted
                    message = f"Item '{item['id']}' of type 'function_call' was provided without "
                    raise error(400, message + f"its required 'reasoning' item: 'rs_{seal[8:]}'.")
        calls, outputs = (
            {item["call_id"] for item in items(request) if item.get("type") == kind}
            for kind in ("function_call", "function_call_output")
        )
        for id in calls - outputs:  # unconfirmed
            raise error(400, f"No tool output found for function call {id}.", None, "input")
        for id in outputs - calls:  # https://github.com/router-for-me/CLIProxyAPI/issues/2016
            raise error(400, f"No tool call found for function call output with call_id {id}.")

    def whole(self, request, out):
        output, done = [], {"status": "incomplete" if out.cut_off else "completed"}
        if out.thinking:
            item = {"type": "reasoning", "id": f"rs_{out.seal[8:]}", "summary": []}
            if request.body.get("reasoning", {}).get("summary"):
                item["summary"] = [{"type": "summary_text", "text": out.thinking}]
            output.append(item | {"encrypted_content": out.seal})
        if out.text:
            part = {"type": "output_text", "text": out.text, "annotations": [], "logprobs": []}
            item = {"type": "message", "id": new_id("msg_"), "role": "assistant"}
            output.append(item | done | {"content": [part]})
        for name, arguments, id in out.calls:
            item = {"type": "function_call", "id": new_id("fc_"), "call_id": id, "name": name}
            output.append(item | done | {"arguments": json.dumps(arguments)})
        prompt, completion, thinking, cached = out.usage.values()
        usage = {
            "input_tokens": prompt,
            "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0},
            "output_tokens": completion,
            "output_tokens_details": {"reasoning_tokens": thinking},
            "total_tokens": prompt + completion,
        }
        reply = {"id": new_id("resp_"), "object": "response", "created_at": 0, "error": None}
        reply |= {"model": request.model, "output": output, "usage": usage, **done}
        reply |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        reply["incomplete_details"] = {"reason": "max_output_tokens"} if out.cut_off else None
        if out.odd in (
            "no usage",
            "error in 200",
        ):  # optional in openai/types/responses/response.py
            reply["usage"] = None
        if out.odd == "error in 200":  # openai/types/responses/response_error.py
            failure = {"code": "server_error", "message": "The model failed to generate a response"}
            reply |= {"status": "failed", "error": failure}
        return reply

    def events(self, request, out):
        for n, (kind, fields) in enumerate(steps(self.whole(request, out))):
            yield sse({"type": f"response.{kind}", "sequence_number": n, **fields}, named=True)

    async def upload(self, http):
        self.authorise(http.headers)
        form = await http.post()
        with form["file"].file as file:
            data, name, id = file.read(), form["file"].filename, new_id("file-")
        if form["purpose"] != "batch" or not name.endswith(".jsonl"):  # wording unconfirmed
            raise error(400, "Invalid file format for Batch API. Must be .jsonl")
        self.files[id] = data.decode()
        reply = {"id": id, "object": "file", "bytes": len(data), "created_at": 0, "filename": name}
        return web.json_response(reply | {"purpose": "batch", "status": "processed"})

    async def download(self, http):
        self.authorise(http.headers)
        if (id := http.match_info["id"]) not in self.files:
            raise error(404, f"No such File object: {id}")
        if http.method == "DELETE":
            del self.files[id]
            return web.json_response({"id": id, "object": "file", "deleted": True})
        return web.Response(body=self.files[id].encode())

    async def create(self, http):  # openai/types/batch_create_params.py
        self.authorise(http.headers)
        body = await http.json()
        metadata = body.get("metadata") or {}
        if len(metadata) > 16 or any(len(k) > 64 or len(v) > 512 for k, v in metadata.items()):
            raise error(400, "Invalid 'metadata'.", None, "metadata")
        lines = [json.loads(line) for line in self.files[body["input_file_id"]].split("\n") if line]
        bodies = {line["custom_id"]: line["body"] for line in lines}
        running = [r.body for b in self.batches if b.results is None for r in b.requests.values()]
        enqueued = sum(len(str(b.get("input")).split()) for b in [*bodies.values(), *running])
        limit = f"Enqueued token limit reached for {self.model} in organization org-test. Limit: "
        limit += f"{self.enqueued_token_limit:,} enqueued tokens."
        faults = {  # the last is quoted, and the others' codes are unconfirmed
            "duplicate_custom_id": len(bodies) < len(lines) and "The custom_id is a duplicate.",
            "invalid_url": {line["url"] for line in lines} != {body["endpoint"]} and "Invalid URL.",
            "mismatched_model": len({b["model"] for b in bodies.values()}) > 1 and "Mixed models.",
            "token_limit_exceeded": enqueued > self.enqueued_token_limit and limit,
        }
        failure = next(({"code": c, "message": m} for c, m in faults.items() if m), None)
        return await self.submit(http, body, bodies, failure)

    def line(self, request, out):
        line = {"id": new_id("batch_req_"), "response": None, "error": None}
        if out is None:
            return line | {"error": {"code": "batch_cancelled", "message": "Cancelled."}}
        if isinstance(out, Refusal):
            return line | {"response": {"status_code": out.status, "body": out.body}}
        if out.odd == "expired":
            return line | {"error": {"code": "batch_expired", "message": EXPIRED}}
        return line | {"response": {"status_code": 200, "body": self.whole(request, out)}}

    def describe(self, batch, new=False):  # openai/types/batch.py
        reply = {"id": batch.id, "object": "batch", "created_at": int(batch.created_at)}
        reply |= {"metadata": None, **batch.body, "output_file_id": None, "error_file_id": None}
        lines = batch.results or []
        good = [line for line in lines if (line["response"] or {}).get("status_code") == 200]
        bad = [line for line in lines if line not in good]
        counts = {"total": 0 if new else len(batch.requests), "completed": len(good)}
        reply["request_counts"] = counts | {"failed": len(bad)}
        if new:
            return reply | {"status": "validating"}
        if batch.failure:
            return reply | {"status": "failed", "errors": {"data": [batch.failure]}}
        if batch.results is None:
            return reply | {"status": "in_progress"}
        for name, rows in (("output", good), ("error", bad)):
            if rows:
                reply[f"{name}_file_id"] = id = f"file-{name}-{batch.id}"
                self.files[id] = json_lines(rows)
        status = "expired" if any(line["error"] for line in bad) else "completed"
        return reply | {"status": "cancelled" if batch.cancelled else status}


def items(request):
    given = request.body.get("input", [])
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


def steps(reply):  # openai/types/responses/response_stream_event.py
    begun = {"status": "in_progress", "output": [], "usage": None, "error": None}
    yield "created", {"response": reply | begun | {"incomplete_details": None}}
    for index, item in enumerate(reply["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        empty = {"summary": [], "content": [], "arguments": "", "encrypted_content": None}
        blank = {key: empty.get(key, value) for key, value in item.items()}
        yield "output_item.added", {"output_index": index, "item": blank}
        for kind, text_kind, where, parts in (
            ("reasoning_summary", "reasoning_summary", {"summary_index": 0}, item.get("summary")),
            ("content", "output", {"content_index": 0, "logprobs": []}, item.get("content")),
        ):
            for part in parts or ():
                yield f"{kind}_part.added", at | where | {"part": part | {"text": ""}}
                for half in halves(part["text"]):
                    yield f"{text_kind}_text.delta", at | where | {"delta": half}
                yield f"{text_kind}_text.done", at | where | {"text": part["text"]}
                yield f"{kind}_part.done", at | where | {"part": part}
        for half in halves(item.get("arguments", "")):
            yield "function_call_arguments.delta", at | {"delta": half}
        yield "output_item.done", {"output_index": index, "item": item}
    yield reply["status"], {"response": reply}


DENIED = "Access denied due to invalid subscription key or wrong API endpoint."
FILTERED = "The response was filtered due to the prompt triggering Azure OpenAI's content "
THROTTLED = (
    "Requests have exceeded the rate limit of your current pricing tier. Please retry after "
)
THROTTLED += "1 second. Please go here: https://aka.ms/oai/quotaincrease to increase the limit."


class Azure(OpenAI):
    """Its deployments are named after their models, and it has no batches here."""

    variables = ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY")
    base_path = "/"
    errors = ERRORS | {
        # https://github.com/SciSharp/BotSharp/issues/386
        "bad key": Refusal(401, {"error": {"code": "401", "message": DENIED}}),
        # https://docs.litellm.ai/docs/errors/azure/content-filter
        "blocked": error(400, FILTERED + "management policy.", "content_filter"),
        # Unconfirmed, as is the missing deployment.
        "rate limit": Refusal(429, {"error": {"code": "429", "message": THROTTLED}}, HINT),
    }
    odd = OpenAI.odd - {"no credit", "expired"}
    no_such_model = error(
        404, "The API deployment for this resource does not exist.", "DeploymentNotFound"
    )

    def routes(self):
        # https://learn.microsoft.com/de-de/azure/foundry/openai/api-version-lifecycle
        return [web.post("/openai/v1/responses", self.generate)]

    def authorise(self, headers):
        if headers.get("api-key") != self.key:
            super().authorise(headers)
