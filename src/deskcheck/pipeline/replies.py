"""A model's reply as servers and vendors write it. Sweeps and `score` read it the same way."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

from deskcheck.records import ToolCall

Ending = Literal["stop", "length", "refused", "failed"]

_SPELLINGS: dict[Ending, str] = {
    "stop": """stop stopped end_turn stop_sequence stop_token stop_criteria complete completed
        finished done eos eos_token end_of_text tool_calls tool_call tool_use function_call
        malformed_function_call""",
    "length": """length max_tokens max_token max_output_tokens max_completion_tokens max_new_tokens
        max_length model_length context_length context_length_exceeded token_limit error_limit limit
        model_context_window_exceeded reasoning_deadline_exceeded truncated""",
    "refused": """content_filter content_filtered refusal guardrail_intervened safety recitation
        blocklist prohibited_content spii model_armor error_toxic sensitive""",
    "failed": """failed error abort aborted cancelled canceled expired timeout network_error
        insufficient_system_resource""",
}
_ENDINGS = {word.replace("_", ""): end for end, all in _SPELLINGS.items() for word in all.split()}
# OpenAI's HTTP 400 for a model whose thinking took every token.
OUT_OF_TOKENS = re.compile("could not finish the message", re.IGNORECASE)

_COUNT = re.compile(r"\s*([0-9]{1,9})(\.0*)?\s*")
_PROMPT_TOKENS = ("prompt_tokens", "input_tokens", "prompt_eval_count")
_COMPLETION_TOKENS = ("completion_tokens", "output_tokens", "eval_count")
# Anthropic and Inspect count these beside `input_tokens`, and OpenAI within it.
_CACHED_TOKENS = (
    *("cache_read_input_tokens", "cache_creation_input_tokens"),
    *("input_tokens_cache_read", "input_tokens_cache_write"),
)
REASONING_KEYS = ("reasoning", "reasoning_content", "thinking")
_REASON_KEYS = ("finish_reason", "stop_reason", "done_reason")
_TEXT_KEYS = ["text", "content", "refusal", *REASONING_KEYS, "summary"]


@dataclass(frozen=True)
class Reply:
    content: str | None = None  # None if there was none, which an empty one is not
    thought: str = ""  # thinking that came in a field of its own
    reason: str | None = None  # why it ended, in the server's own word
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    model: str | None = None
    error: str | None = None
    calls: tuple[ToolCall, ...] = ()
    native: Any = None  # as in `Message`
    thinking_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost: float | None = None

    @property
    def usage(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key.endswith(("tokens", "cost"))}

    @property
    def ends_in_calls(self) -> bool:
        return bool(
            re.search("(tool_(calls?|use)|function_call)$", self.reason or "", re.IGNORECASE)
        )


@lru_cache(maxsize=256)
def ending_of(reason: str) -> Ending | None:
    """None for an unknown one. `FinishReason.MAX_TOKENS` and `content_filter: SPII` are known."""
    words = (re.sub("[^a-z]", "", part) for part in re.split("[.,:(/]", reason.lower()))
    found = [_ENDINGS[word] for word in words if word in _ENDINGS]
    return max(found, key=lambda end: end != "stop", default=None)


def read_replies(body: Mapping[str, Any]) -> list[Reply]:
    """One for each choice of a completion, or the one of a message or of OpenAI's Responses API.

    A body of another shape raises TypeError, LookupError or AttributeError.
    """
    choices = body["choices"] if body.get("choices") is not None else [body]
    usage = body.get("usage") or {}
    prompt_tokens, completion_tokens = token_counts(usage)
    return [
        replace(
            _choice(choice),
            prompt_tokens=prompt_tokens,
            completion_tokens=completion_tokens if len(choices) == 1 else None,
            model=first_text(body, "model"),
            **_details(usage, completion_tokens) if len(choices) == 1 else {},
        )
        for choice in choices
    ]


def token_counts(usage: Mapping[str, Any]) -> tuple[int | None, int | None]:
    prompt, completion = _count(usage, *_PROMPT_TOKENS), _count(usage, *_COMPLETION_TOKENS)
    if prompt is not None and _count(usage, "prompt_tokens") is None:
        prompt += sum(_count(usage, key) or 0 for key in _CACHED_TOKENS)
    if prompt is not None and completion is not None:
        # Gemini's and xAI's chat endpoints count thinking in the total alone.
        completion = max(completion, (_count(usage, "total_tokens") or 0) - prompt)
    return prompt, completion


def _details(usage: Mapping[str, Any], completion_tokens: int | None) -> dict[str, Any]:
    flat = dict(usage)
    for inner in usage.values():
        flat |= inner if isinstance(inner, dict) else {}
    if beside := (completion_tokens or 0) - (_count(usage, *_COMPLETION_TOKENS) or 0):
        flat["beside"] = beside
    cost = usage.get("cost")  # OpenRouter's, in dollars, beside what the user's own key is billed
    if isinstance(cost, int | float) and usage.get("is_byok"):
        cost += flat.get("upstream_inference_cost") or 0
    return {
        "thinking_tokens": _count(flat, "reasoning_tokens", "thinking_tokens", "beside"),
        "cached_tokens": _count(
            flat, "cached_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens"
        ),
        "cache_write_tokens": _count(flat, "cache_write_tokens", "cache_creation_input_tokens"),
        "cost": float(cost) if isinstance(cost, int | float) and cost >= 0 else None,
    }


def reason_in(given: Mapping[str, Any]) -> str | None:
    nested = given.get("finish_reason")  # SGLang's is an object
    return (
        first_text(nested, "type") if isinstance(nested, dict) else first_text(given, *_REASON_KEYS)
    )


def first_text(given: Mapping[str, Any], *keys: str) -> str | None:
    texts = (given.get(key) for key in keys)
    return next((text.strip() for text in texts if isinstance(text, str) and text.strip()), None)


def error_message(error: Any) -> str:
    while isinstance(error, dict) and (inner := error.get("error") or error.get("message")):
        error = inner
    return str(error)


def _count(usage: Mapping[str, Any], *keys: str) -> int | None:
    """A table or a data frame gives a count as text, or as `12.0`."""
    for key in keys:
        if key in usage and (found := _COUNT.fullmatch(str(usage[key]))):
            return int(found[1])
    return None


def _choice(choice: Mapping[str, Any]) -> Reply:
    message = choice.get("message") or choice
    content = next(
        (message[k] for k in ("content", "output", "text") if message.get(k) is not None), None
    )
    thought = first_text(message, *REASONING_KEYS) or ""
    calls = [*(message.get("tool_calls") or ()), *filter(None, [message.get("function_call")])]
    if isinstance(content, list):
        calls += [block for block in content if block["type"] in ("tool_use", "function_call")]
        thinking = (_text(b, "thinking") for b in content if b["type"] in REASONING_KEYS)
        thought, content = thought or "\n\n".join(filter(None, thinking)), _text(content)
    if not isinstance(content, str | None):
        raise TypeError("not text")
    reason = reason_in(choice)
    if choice.get("object") == "response":
        reason = first_text(choice.get("incomplete_details") or {}, "reason") or choice["status"]
    error = error_message(choice["error"]) if choice.get("error") else None
    said = message.get("refusal") if content is None else content
    return Reply(
        said, thought, reason, error=error, calls=tuple(map(_call, calls, range(len(calls))))
    )


def _call(given: Mapping[str, Any], number: int) -> ToolCall:
    inner = given["function"] if isinstance(given.get("function"), dict) else given
    arguments = inner.get("arguments", inner.get("input", {}))
    return ToolCall(
        id=first_text(given, "call_id", "id") or f"call{number:05}",
        name=first_text(inner, "name", "function") or "",
        arguments=arguments if isinstance(arguments, str) else json.dumps(arguments),
    )


def _text(part: Any, kind: Literal["text", "thinking"] = "text") -> str:
    """The answer, or else the thinking, in a block of content or a list of blocks."""
    if isinstance(part, str):
        return part
    if isinstance(part, list):
        return "".join(_text(block, kind) for block in part)
    if kind == "text" and part["type"] not in ("text", "output_text", "message", "refusal"):
        return ""
    keys = ["summary"] if part.get("redacted") else _TEXT_KEYS
    return _text(next(filter(None, map(part.get, keys)), ""), kind)
