"""OpenRouter, which drops the settings that a model lacks unless it is told not to."""

from collections import namedtuple

from tests.vendors.base import BROKEN, Refusal
from tests.vendors.chat_api import ChatVendor

# `thinks` is "never", "if asked", "by default" or "always". The rows are examples, unconfirmed.
Rules = namedtuple("Rules", "thinks lacks")
MODELS = {
    "qwen/qwen3-32b": Rules("by default", set()),
    "anthropic/claude-sonnet-4.5": Rules("if asked", {"seed"}),
    "openai/gpt-5.2": Rules("if asked", {"temperature", "top_p"}),
    "google/gemini-3.1-pro-preview": Rules("always", set()),
    "google/gemma-2-27b-it": Rules("never", {"reasoning", "tools"}),
}


def error(message, code=400, headers=None, **metadata):
    body = {"code": code, "message": message} | ({"metadata": metadata} if metadata else {})
    return Refusal(code, {"error": body}, headers)


ERRORS = {
    # https://openrouter.ai/docs/api_reference/errors, in unconfirmed words
    "bad key": error("User not found.", 401),
    "blocked": error(
        "This model requires moderation. Your input was flagged.", 403, reasons=["hate"]
    ),
    "rate limit": error("Provider returned error", 429, raw="temporarily rate-limited upstream"),
    "overloaded": error("Provider returned error", 502, raw="Overloaded"),
    # https://github.com/letta-ai/letta-code/issues/4521
    "no credit": error(
        "This request requires more credits, or fewer max_tokens. You requested up to 128000 "
        "tokens, but can only afford 113371.",
        402,
        limit_source="openrouter_credits",
    ),
    # https://openrouter.ai/docs/projects/docs/api_reference/errors-and-debugging; words quoted
    "passing 402": error(
        "This request would exceed your available credits given your current in-flight requests. "
        "Retry after in-flight requests settle, or add credits.",
        402,
        {"Retry-After": "1"},
        reason="in_flight_budget_exhausted",
        limit_source="openrouter_in_flight_budget",
    ),
    # https://www.developersdigest.tech/errors/api/openrouter/403-budget-limit-exceeded
    "spend limit": error("Budget limit exceeded", 403, limit_source="openrouter_key_limit"),
    "too long": error("This endpoint's maximum context length is 131072 tokens."),  # quoted
}


class OpenRouter(ChatVendor):
    variables = ("OPENROUTER_BASE_URL", "OPENROUTER_API_KEY")
    base_path = "/api/v1"
    paths, keep_alive = (base_path,), "OPENROUTER PROCESSING"
    model, models = "qwen/qwen3-32b", tuple(MODELS)
    errors, error = ERRORS, staticmethod(error)
    odd = BROKEN | {*ERRORS, "error in 200", "no usage"}

    def check(self, request):  # https://openrouter.ai/docs/use-cases/reasoning-tokens
        body, reasoning = request.body, request.body.get("reasoning") or {}
        request.max_tokens = body.get("max_completion_tokens", request.max_tokens)
        if not (rules := MODELS.get(request.model)):
            raise error(f"{request.model} is not a valid model ID")
        request.ignored = body.keys() & rules.lacks
        if "tools" in request.ignored:  # unconfirmed
            raise error("No endpoints found that support tool use.", 404)
        if request.ignored and body.get("provider", {}).get("require_parameters"):  # quoted
            raise error("No endpoints found that can handle the requested parameters.", 404)
        if {"effort", "max_tokens"} <= reasoning.keys():
            raise error(
                'Only one of "reasoning.effort" and "reasoning.max_tokens" can be specified'
            )
        effort = reasoning.get("effort", body.get("reasoning_effort"))
        off = reasoning.get("enabled") is False or effort == "none"
        if off and rules.thinks == "always":  # quoted
            raise error("Reasoning is mandatory for this endpoint and cannot be disabled.")
        asked = bool(effort or reasoning.get("enabled") or reasoning.get("max_tokens"))
        request.thinking = not off and {"never": False, "if asked": asked}.get(rules.thinks, True)
        self.check_results(request)
        for message in body["messages"]:
            seals = {detail.get("data") for detail in message.get("reasoning_details") or ()}
            for call in message.get("tool_calls") or ():
                request.lost_thinking |= self.thoughts.get(call["id"]) not in {None, *seals}
        if request.lost_thinking and "gemini" in request.model:
            # https://github.com/massgen/MassGen/issues/624
            raw = "Gemini models require OpenRouter reasoning details to be preserved."
            raise error("Provider returned error", raw=raw, provider_name="Google AI Studio")

    def thinking(self, request, out, text, last):
        shown = not (request.body.get("reasoning") or {}).get("exclude")
        details = [{"type": "reasoning.text", "text": text, "index": 0}] if shown else []
        if last:  # with the same index as the text (unconfirmed)
            details.append({"type": "reasoning.encrypted", "data": out.seal, "index": 0})
        return {"reasoning": text if shown else None, "reasoning_details": details}

    def finish(self, reply, out):
        reply["usage"]["cost"] = reply["usage"]["total_tokens"] / 1e6  # in dollars
        if out.odd == "error in 200":  # https://openrouter.ai/docs/api_reference/errors
            reply |= ERRORS["overloaded"].body
            reply["choices"][0]["finish_reason"] = "error"

    def whole(self, request, out):
        if out.odd == "error in 200" and not request.stream:
            return ERRORS["overloaded"].body
        return super().whole(request, out)
