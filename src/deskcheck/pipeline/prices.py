"""What a reply cost, and the most that a request can. `views/_cost.sql` does the same sum."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache

from deskcheck.records import Completion, Message, ToolSpec
from deskcheck.sweep.models import Model

CHARACTERS_IN_A_TOKEN = 3.3  # typical of code
_MILLION = 1e6


@dataclass(frozen=True)
class Prices:
    """The user's, for a million tokens. Without them, the vendor's in the genai-prices package."""

    prompt: float | None = None
    completion: float | None = None
    cached: float | None = None
    listing: tuple[str, str] | None = None  # a provider and its model

    @property
    def given(self) -> bool:
        return self.prompt is not None or self.completion is not None

    @property
    def known(self) -> bool:
        return self.given or bool(self.listing and _dearest(self.listing))

    def listed(self, reply: Completion) -> Completion:
        """With today's list price, which is stored, as the list changes."""
        if reply.cost is not None or not (self.listing and reply.prompt_tokens is not None):
            return reply
        cached = min(reply.prompt_tokens, reply.cached_tokens or 0)
        cost = _list_price(
            self.listing,
            None,
            input_tokens=reply.prompt_tokens,
            output_tokens=reply.completion_tokens or 0,
            cache_read_tokens=cached,
            cache_write_tokens=min(reply.prompt_tokens - cached, reply.cache_write_tokens or 0),
        )
        return replace(reply, cost=cost and cost / (1 + reply.batched))

    def cost(self, reply: Completion) -> float:
        if not self.given:
            return reply.cost or 0.0
        cached, full = reply.cached_tokens or 0, self.prompt or 0
        prompt = ((reply.prompt_tokens or 0) - cached) * full
        prompt += cached * (full if self.cached is None else self.cached)
        total = prompt + (reply.completion_tokens or 0) * (self.completion or 0)
        return total / _MILLION / (1 + reply.batched)

    def most(self, prompt_tokens: float, completion_tokens: float, batched: bool) -> float:
        rates = (self.prompt or 0, self.completion or 0)
        if not self.given and self.listing:
            rates = _dearest(self.listing) or rates
        return (prompt_tokens * rates[0] + completion_tokens * rates[1]) / _MILLION / (1 + batched)


def prices_of(model: Model) -> Prices:
    vendor = model.provider
    listing = (vendor, model.model) if vendor and vendor != "ollama" else None
    return Prices(model.prompt_price, model.completion_price, model.cached_price, listing)


def characters_in(messages: Sequence[Message]) -> int:
    calls = (call["arguments"] for message in messages for call in message.get("calls", ()))
    return sum(len(message["content"]) for message in messages) + sum(map(len, calls))


def bytes_in(messages: Sequence[Message], tools: Sequence[ToolSpec]) -> int:
    """No tokenizer makes more tokens than there are bytes."""
    return len(json.dumps([messages, tools], ensure_ascii=False).encode(errors="replace"))


def with_estimate(reply: Completion, prompt_characters: int) -> Completion:
    """Fills in what the server did not count. A plain failure is taken to be free."""
    written = len(reply.reasoning) + len(reply.text) + sum(len(c["arguments"]) for c in reply.calls)
    free = reply.finish == "failed" and not (written or reply.estimated)
    if free or None not in (reply.prompt_tokens, reply.completion_tokens):
        return reply
    prompt, completion = (
        round(characters / CHARACTERS_IN_A_TOKEN) if counted is None else counted
        for counted, characters in (
            (reply.prompt_tokens, prompt_characters),
            (reply.completion_tokens, written),
        )
    )
    return replace(reply, prompt_tokens=prompt, completion_tokens=completion, estimated=True)


@cache
def _dearest(listing: tuple[str, str]) -> tuple[float, float] | None:
    """Some prices follow the time of day, and a prompt costs more when it is put in a cache."""
    hours = [datetime.now(UTC) + timedelta(hours=hour) for hour in range(24)]
    if _list_price(listing, None, input_tokens=1) is None:
        return None

    def rate(**tokens: int) -> float:
        return max(_list_price(listing, hour, **tokens) or 0 for hour in hours) * _MILLION

    prompt = max(rate(input_tokens=1), rate(input_tokens=1, cache_write_tokens=1))
    return prompt, rate(output_tokens=1)


def _list_price(listing: tuple[str, str], when: datetime | None, **tokens: int) -> float | None:
    from genai_prices import Usage, calc_price  # it holds its list, and fetches nothing

    provider, model = listing
    try:
        found = calc_price(
            Usage(**tokens), model, provider_id=provider, genai_request_timestamp=when
        )
    except LookupError:
        return None
    return float(found.total_price)
