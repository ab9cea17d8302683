"""Chat Completions, which DeepSeek and OpenRouter both speak: openai/types/chat/."""

import json

from aiohttp import web

from tests.vendors.base import Vendor, halves, new_id, sse, text_of


class ChatVendor(Vendor):
    """A subclass adds its `thinking` to a message, and its own fields to a reply (`finish`)."""

    def routes(self):
        return [web.post(path + "/chat/completions", self.generate) for path in self.paths]

    def read(self, request, http):
        messages = request.body.get("messages", ())
        request.turns = [(message["role"], text_of(message.get("content"))) for message in messages]
        request.max_tokens = request.body.get("max_tokens")

    def check_results(self, request):
        messages = request.body["messages"]
        calls = {call["id"] for message in messages for call in message.get("tool_calls") or ()}
        if calls != {m.get("tool_call_id") for m in messages if m["role"] == "tool"}:  # unconfirmed
            raise self.error(
                "An assistant message with 'tool_calls' must be followed by tool messages "
                "responding to each 'tool_call_id'."
            )

    def whole(self, request, out):
        message = {"role": "assistant", "content": out.text}
        message |= self.thinking(request, out, out.thinking, last=True) if out.thinking else {}
        for index, (name, arguments, id) in enumerate(out.calls):
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": index, "id": id, "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(call)
        finish = "length" if out.cut_off else "tool_calls" if out.calls else "stop"
        prompt, completion, thinking, cached = out.usage.values()
        usage = {"prompt_tokens": prompt, "prompt_tokens_details": {"cached_tokens": cached}}
        usage |= {"completion_tokens": completion, "total_tokens": prompt + completion}
        if thinking:
            usage["completion_tokens_details"] = {"reasoning_tokens": thinking}
        reply = {"id": new_id("gen-"), "object": "chat.completion", "created": 0, "usage": usage}
        reply["model"] = request.model
        reply["choices"] = [{"index": 0, "message": message, "finish_reason": finish}]
        self.finish(reply, out)
        if out.odd == "no usage":  # optional in openai/types/chat/chat_completion.py
            del reply["usage"]
        return reply

    def events(self, request, out):
        reply = self.whole(request, out) | {"object": "chat.completion.chunk"}
        (choice,) = reply.pop("choices")
        last = {key: reply.pop(key) for key in ("usage", "error") if key in reply}
        deltas, thoughts = [{"role": "assistant", "content": ""}], halves(out.thinking)
        for n, half in enumerate(thoughts, 1):
            deltas.append(self.thinking(request, out, half, last=n == len(thoughts)))
        deltas += [{"content": half} for half in halves(out.text)]
        for call in choice.pop("message").get("tool_calls", ()):
            deltas.append(
                {"tool_calls": [call | {"function": call["function"] | {"arguments": ""}}]}
            )
            for half in halves(call["function"]["arguments"]):
                piece = {"index": call["index"], "function": {"arguments": half}}
                deltas.append({"tool_calls": [piece]})
        yield f": {self.keep_alive}\n\n"
        for delta in deltas:
            yield sse(reply | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]})
        yield sse(reply | last | {"choices": [choice | {"delta": {"content": ""}}]})
        yield "data: [DONE]\n\n"
