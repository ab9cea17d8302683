"""DeepSeek, which thinks unless told not to, and ignores what it does not know."""

from tests.vendors.base import BROKEN, Refusal
from tests.vendors.chat_api import ChatVendor

FIELDS = """logprobs max_tokens messages model reasoning_effort response_format stop stream
stream_options temperature thinking tool_choice tools top_logprobs top_p"""  # unconfirmed


def error(message, status=400, type="invalid_request_error"):
    body = {"message": message, "type": type, "param": None, "code": "invalid_request_error"}
    return Refusal(status, {"error": body})


ERRORS = {
    # https://api-docs.deepseek.com/quick_start/error_codes
    "bad key": error("Authentication Fails", 401, "authentication_error"),
    "no credit": error("Insufficient Balance", 402, "unknown_error"),
    "rate limit": error("Rate Limit Reached", 429, "rate_limit_error"),
    "overloaded": error("Server Overloaded", 503, "service_unavailable_error"),
    # https://github.com/666ghj/BettaFish/issues/108
    "blocked": error("Content Exists Risk"),
    "too long": error("This model's maximum context length is 1048576 tokens."),  # unconfirmed
}


class DeepSeek(ChatVendor):
    variables = ("DEEPSEEK_BASE_URL", "DEEPSEEK_API_KEY")
    paths, keep_alive = ("", "/v1"), "keep-alive"
    model = "deepseek-flash"
    models = (model, "deepseek-v4-flash", "deepseek-v4-pro")
    errors, error = ERRORS, staticmethod(error)
    odd = BROKEN | {*ERRORS, "error in 200", "no usage"}

    def check(self, request):  # https://api-docs.deepseek.com/guides/thinking_mode.md
        body = request.body
        if request.model not in self.models:
            raise error("Model Not Exist")
        thinking = body.get("thinking", {"type": "enabled"})
        if thinking not in ({"type": "enabled"}, {"type": "disabled"}):  # wording unconfirmed
            raise error("Failed to deserialize the JSON body into the target type: thinking")
        request.thinking = thinking["type"] == "enabled"
        request.ignored = body.keys() - FIELDS.split()
        if request.thinking:
            request.ignored |= body.keys() & {"temperature", "top_p"}
        self.check_results(request)
        for message in body["messages"] if request.thinking and body.get("tools") else ():
            if message["role"] == "assistant" and message.get("reasoning_content") is None:
                # https://github.com/crewAIInc/crewAI/issues/5878
                request.lost_thinking = True
                raise error(
                    "The `reasoning_content` in the thinking mode must be passed back to the API."
                )

    def thinking(self, request, out, text, last):
        return {"reasoning_content": text}

    def finish(self, reply, out):
        prompt, _, _, cached = out.usage.values()
        reply["usage"]["prompt_cache_hit_tokens"] = cached
        reply["usage"]["prompt_cache_miss_tokens"] = prompt - cached
        if out.odd == "error in 200":  # quoted
            reply["choices"][0]["finish_reason"] = "insufficient_system_resource"
