"""Stops a model whose replies show that its server ignores one of the user's settings."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from deskcheck.records import Completion
from deskcheck.sweep.models import Model
from deskcheck.workers.engines.engine import Misconfigured

ENOUGH = 8  # replies that lack something, to conclude that all do


class Heeding:
    """`always_thinks` is false for a vendor whose models may decide that a question needs none."""

    def __init__(self, model: Model, always_thinks: bool, cure: str) -> None:
        self._model, self._cure = model, cure
        self._doubted = bool(model.thinking) and always_thinks
        self.out = 0  # requests in flight
        self._thought = self._plain = 0

    @contextmanager
    def asking(self) -> Iterator[None]:
        self.out += 1
        try:
            yield
        finally:
            self.out -= 1

    async def check(self, reply: Completion, inline: bool = False) -> None:
        """`inline` thinking was found in the text, where a stray tag may only look like it.

        The first replies with no thinking wait for one that has some, so that none is stored under
        a setting that turns out to be ignored.
        """
        model = self._model
        written = (reply.completion_tokens or 0) - (reply.thinking_tokens or 0)
        if "max_tokens" in model.model_fields_set and written > 1.25 * model.most_tokens + 32:
            raise self._ignored(f"max_tokens: {model.max_tokens}", f"has {written} tokens", reply)
        thought = bool(reply.reasoning.strip() or reply.thinking_tokens)
        self._thought += thought
        # Where a template opens the thinking, a reply that is cut off in it has no mark at all.
        self._plain += not thought and reply.finish == "stop"
        off = "thinking: false" if model.thinking is False else None
        off = "reasoning_effort: none" if model.reasoning_effort == "none" else off
        if off and thought and (not inline or self._thought > self._plain):
            raise self._ignored(off, "holds thinking", reply)
        shown = len(reply.text.encode(errors="replace")) + sum(map(len, map(str, reply.calls)))
        if thought or written > shown + 16:  # a server may count thinking that it does not show
            self._doubted = False
        while self._doubted and self.out and self._plain < ENOUGH:
            await asyncio.sleep(0.05)
        if self._doubted and self._plain:
            raise self._ignored("thinking: true", "holds no thinking, nor does any other", reply)

    def _ignored(self, setting: str, sign: str, reply: Completion) -> Misconfigured:
        cause = f'the server ignores "{setting}": its reply {sign}; {self._cure}'
        return Misconfigured(cause).costing(reply)
