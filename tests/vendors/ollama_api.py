"""Ollama's own API, which cuts a long prompt without a word."""

import json

from aiohttp import web

from tests.vendors.base import BROKEN, Refusal, Vendor, halves, json_lines

# ChatRequest in ollama/_types.py, and two fields that it lacks.
FIELDS = "format keep_alive logprobs messages model options stream think tools truncate shift"
MODELS = {  # architecture, the context that it was trained for, capabilities
    "qwen3:8b": ("qwen3", 40960, ["completion", "tools", "thinking"]),
    "gpt-oss:20b": ("gptoss", 131072, ["completion", "tools", "thinking"]),
    "llama3.1:8b": ("llama", 131072, ["completion", "tools"]),
    "gemma3:4b": ("gemma3", 131072, ["completion"]),
}


def error(message, status=400):
    return Refusal(status, {"error": message})


def too_long(tokens, context):  # quoted from 0.33, which passes on llama.cpp's reply as a string
    message = f"request ({tokens} tokens) exceeds the available context size ({context} tokens)"
    inner = {"code": 400, "message": message + ", try increasing it"}
    inner |= {"type": "exceed_context_size_error", "n_prompt_tokens": tokens, "n_ctx": context}
    return error(json.dumps({"error": inner}))


def model_of(name):
    if name not in MODELS:
        raise error(f"model '{name}' not found", 404)
    return MODELS[name]


ERRORS = {
    "too long": too_long(8889, 4096),
    "overloaded": error("server busy, please try again.", 503),  # unconfirmed
}
STOPPED = error("an error was encountered while running the model", 500)  # unconfirmed


class Ollama(Vendor):
    variables = ("OLLAMA_HOST",)
    stream_type = "application/x-ndjson"
    model, models = "qwen3:8b", tuple(MODELS)
    errors = ERRORS
    odd = BROKEN | {*ERRORS, "error in 200", "no usage"}
    num_ctx = 4096  # for a request that sets none: https://github.com/ollama/ollama/issues/17889

    def routes(self):
        return [web.post("/api/chat", self.generate), web.post("/api/show", self.show)]

    def authorise(self, headers):
        pass

    async def show(self, http):  # ShowResponse in ollama/_types.py
        kind, context, capabilities = model_of((await http.json()).get("model"))
        info = {"general.architecture": kind, f"{kind}.context_length": context}
        return web.json_response({"model_info": info, "capabilities": capabilities})

    def read(self, request, http):
        body = request.body
        request.stream = body.get("stream") is not False
        request.turns = [(m["role"], m.get("content") or "") for m in body.get("messages", ())]
        request.max_tokens = max(0, (body.get("options") or {}).get("num_predict", 0)) or None

    def check(self, request):
        body, think = request.body, request.body.get("think")
        kind, trained, capabilities = model_of(request.model)
        request.ignored = body.keys() - FIELDS.split()
        if think and "thinking" not in capabilities:  # quoted from server/routes.go
            raise error(f'"{request.model}" does not support thinking')
        if body.get("tools") and "tools" not in capabilities:
            # https://github.com/ollama/ollama/issues/9680
            raise error(f"registry.ollama.ai/library/{request.model} does not support tools")
        # That gpt-oss ignores `false` is unconfirmed.
        request.thinking = "thinking" in capabilities and (think is not False or kind == "gptoss")
        for message in body["messages"]:
            for call in message.get("tool_calls") or ():
                request.lost_thinking |= request.thinking and not message.get("thinking")
                if not isinstance(call["function"]["arguments"], dict):  # ollama/_types.py
                    raise error("json: cannot unmarshal string into ToolCallFunction.arguments")
        context = min((body.get("options") or {}).get("num_ctx") or self.num_ctx, trained)
        self.fit(request, context)

    def fit(self, request, context):  # https://github.com/ollama/ollama/pull/17944
        body, turns = request.body, request.turns
        if request.prompt_tokens > context and body.get("truncate") is False:
            raise too_long(request.prompt_tokens, context)
        # The oldest messages go first, but for the system's and the last: server/prompt.go.
        while request.prompt_tokens > context:
            older = [turn for turn in turns[:-1] if turn[0] != "system"]
            if older:
                turns.remove(older[0])
            elif body.get("shift") is False:  # quoted
                raise error("the prompt is longer than the context length currently available")
            else:  # half is kept: https://github.com/ollama/ollama/issues/17889
                turns[:] = [(turns[-1][0], " ".join(turns[-1][1].split()[-context // 2 :]))]
            request.truncated = True
        if body.get("shift") is False:  # or the window slides, and the reply goes on
            room = max(1, context - request.prompt_tokens)
            request.max_tokens = min(request.max_tokens or room, room)

    def whole(self, request, out):  # ChatResponse in ollama/_types.py
        if out.odd == "error in 200" and not request.stream:  # which only a stream can carry
            request.status = 500
            raise STOPPED
        message = {"role": "assistant", "content": out.text}
        message |= {"thinking": out.thinking} if out.thinking else {}
        for name, arguments, id in out.calls:
            call = {"id": id, "function": {"name": name, "arguments": arguments}}
            message.setdefault("tool_calls", []).append(call)
        reply = {"model": request.model, "message": message, "done": True}
        reply["done_reason"] = "length" if out.cut_off else "stop"
        if out.odd != "no usage":
            reply["prompt_eval_count"], reply["eval_count"], _, _ = out.usage.values()
        return reply

    def events(self, request, out):
        reply, empty = self.whole(request, out), {"role": "assistant", "content": ""}
        message = reply["message"]
        pieces = [{k: half} for k in ("thinking", "content") for half in halves(message.get(k, ""))]
        pieces += [{"tool_calls": [call]} for call in message.get("tool_calls", ())]
        for piece in pieces:
            yield json_lines([{"model": request.model, "message": empty | piece, "done": False}])
        # A line may be an error: ollama/_client.py
        yield json_lines(
            [STOPPED.body if out.odd == "error in 200" else reply | {"message": empty}]
        )
