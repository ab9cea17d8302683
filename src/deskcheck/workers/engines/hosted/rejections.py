"""What a server means by a reply that is no answer. Statuses alone do not tell."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from deskcheck.pipeline.replies import OUT_OF_TOKENS, error_message

_Fatal = Literal["bad key", "forbidden", "no credit", "no model"]
_Passing = Literal["busy", "broken", "absent", "gone", "silent"]
_OfOneRequest = Literal["blocked", "too long", "too large", "out of tokens", "no tools", "invalid"]
Meaning = _Fatal | _Passing | _OfOneRequest

# In order. Gemini's passing 429 speaks of billing, and OpenRouter's passing 402 of credit.
_WORDS: dict[Meaning, str] = {
    "busy": "in_flight_budget|current in-flight requests",
    "no credit": """insufficient_quota|credit_balance|credit balance|insufficient balance
        |credits are depleted|(spend|usage)_limit|API usage limits|billing_(error|hard_limit)
        |openrouter_(credits|key_limit|\\w+_budget)|key limit exceeded|PerDayPer""",
    "bad key": "API_KEY_INVALID|API key (not valid|expired)|invalid.(x-)?api.key|incorrect api key",
    "too large": "Request too large for .* per min",
    "blocked": """moderation|content.(filter|polic|management|exists risk)|ResponsibleAIPolicy
        |invalid_prompt|was flagged|bio_policy""",
    "no tools": """does not support (tools|function)|support tool use|enable-auto-tool-choice
        |tools param requires|(tools?|function calling)\\W* (is|are) not (supported|enabled)
        |(unsupported|unknown|unrecognized) [\\w ]{0,26}: \\W?tools""",
    "out of tokens": OUT_OF_TOKENS.pattern,
}
_PATTERNS = {k: re.compile(re.sub(r"\n\s*", "", v), re.I) for k, v in _WORDS.items()}
_TOO_LONG = re.compile(
    r"context.(length|window|size|limit)|(exceeds?|longer than) the (\w+ )?context|max_model_len"
    r"|(prompt|input|request|messages?)( is| are)? too (long|large)|input token count"
    r"|maximum (\w+ ){0,2}length|`inputs` tokens",
    re.I,
)
_NO_MODEL = re.compile(
    r"model_not_found|invalid model|not a valid model|unknown model|model .*not (exist|found)", re.I
)


class Rejection(Exception):
    """A try that gave no answer."""

    def __init__(self, meaning: Meaning, cause: str, said: str = "", after: float = 0.0) -> None:
        super().__init__(cause)
        self.meaning = meaning
        self.said = said  # the server's whole reply
        self.after_seconds = after


def rejection(status: int, content: str, headers: Mapping[str, str]) -> Rejection:
    return _read(f"HTTP {status}", status, content, headers)


def error_in_a_reply(error: Any) -> Rejection:
    """For an error under the status 200. Some carry a status of their own."""
    content = json.dumps(error, default=str)
    found = re.search(r'"code": "?([45]\d\d)\b', content)
    status = int(found[1]) if found else 429 if "rate_limit" in content else 500
    if not found and ("invalid_request" in content or _TOO_LONG.search(content)):
        status = 400
    return _read("the server reported", status, content, {})


def ended_early() -> Rejection:
    return Rejection("broken", "the reply broke off: its stream ended early")


def _read(opening: str, status: int, content: str, headers: Mapping[str, str]) -> Rejection:
    after = _delay(headers, content)
    cause = f"{opening}: {' '.join(_message(content).split())[:400]}"
    return Rejection(_meaning(status, content, after), cause, content, after)


def _meaning(status: int, content: str, after_seconds: float) -> Meaning:
    if found := next((k for k, pattern in _PATTERNS.items() if pattern.search(content)), None):
        return found
    if status == 429 or (after_seconds and (status == 402 or status >= 500)):
        return "busy"
    if status in (408, 409, 425) or (status >= 500 and "exceed_context" not in content):
        return "broken"
    if status in (401, 402, 403):
        return "bad key" if status == 401 else "no credit" if status == 402 else "forbidden"
    if status < 400 or status in (404, 405) or _NO_MODEL.search(content):
        return "no model"
    return "too long" if status == 413 or _TOO_LONG.search(content) else "invalid"


def _message(content: str) -> str:
    """Gemini may put its error in a list, and OpenRouter puts the provider's own beside its own."""
    try:
        body = json.loads(content)
        body = body[0] if isinstance(body, list) and body else body
        raw = re.search(r'"raw": ?("(?:[^"\\]|\\.)*")', content)
        return " ".join([error_message(body), *([_message(json.loads(raw[1]))] if raw else [])])
    except (ValueError, RecursionError):
        return content


def _delay(headers: Mapping[str, str], content: str) -> float:
    """In seconds, from a number, a date, or Gemini's RetryInfo."""
    given = {name.lower(): value.strip() for name, value in headers.items()}
    for name, unit in ("retry-after-ms", 1e-3), ("retry-after", 1):
        if re.fullmatch(r"\d+(\.\d+)?", given.get(name, "")):
            return float(given[name]) * unit
    if found := re.search(r'"retryDelay": ?"(\d+(\.\d+)?)s"', content):
        return float(found[1])
    try:
        return max(
            0.0, parsedate_to_datetime(given.get("retry-after", "")).timestamp() - time.time()
        )
    except ValueError:
        return 0.0
