"""One model's side of the budget: what its requests hold, and what its replies take."""

from collections.abc import Sequence

from deskcheck.pipeline.budget import Budget, Hold
from deskcheck.pipeline.prices import bytes_in, with_estimate
from deskcheck.pipeline.runs import RunModel
from deskcheck.records import Completion, Message, ToolSpec
from deskcheck.sweep.models import most_tokens_of

# What a chat template, and a vendor's instructions for tools, may add to a prompt.
_TEMPLATE_TOKENS, _TOOL_TOKENS = 64, 1024


class Account:
    """For the thread that asks. With a `batched` model, a lost request is collected later."""

    def __init__(self, budget: Budget, model: RunModel, batched: bool) -> None:
        self._budget, self._prices, self._batched = budget, model.prices, batched
        self._priced = model.prices.most(1, 1, batched) > 0
        self._max_tokens = most_tokens_of(model.identity)
        self._added_tokens = _TEMPLATE_TOKENS + len(
            model.identity.get("system_prompt", "").encode()
        )
        self._prompt_bytes: dict[object, int] = {}
        self._replies, self._tokens, self._cost = 0, 0, 0.0

    @property
    def spent(self) -> str | None:
        return self._budget.spent(self._priced)

    def most(self, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> Hold:
        return self._most(_size(messages, tools))

    def hold(self, key: object, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> bool:
        """Whether the request may be sent now."""
        if not self._budget.limited:
            return True
        size = _size(messages, tools)
        hold, budget = self._most(size), self._budget
        # A batch holds for hours, so it leaves their share to the other models that are asking.
        if self._batched and self._prompt_bytes and budget.passes_a_share(*self._held()):
            return False
        if held := budget.hold(key, hold):
            self._prompt_bytes[key] = size
        return held

    def priced(self, reply: Completion, prompt_characters: int) -> Completion:
        return self._prices.listed(with_estimate(reply, prompt_characters))

    def settle(self, key: object, reply: Completion) -> None:
        """A server that counts more than should be possible is held to that from then on."""
        if not self._budget.limited:
            return
        prompt, completion = reply.prompt_tokens or 0, reply.completion_tokens or 0
        self._added_tokens = max(self._added_tokens, prompt - self._prompt_bytes.pop(key, prompt))
        self._max_tokens = max(self._max_tokens, completion)
        tokens, cost = prompt + completion, self._prices.cost(reply)
        if reply.finish != "failed":
            self._replies += 1
            self._tokens, self._cost = self._tokens + tokens, self._cost + cost
        elif reply.estimated and self._replies:  # more may have been written than arrived
            tokens = max(tokens, self._tokens // self._replies)
            cost = max(cost, self._cost / self._replies)
        self._budget.settle(key, tokens, cost)

    def open(self) -> None:
        self._budget.asking[self] = self._priced

    def close(self) -> None:
        self._budget.asking.pop(self, None)
        end = self._budget.set_aside if self._batched else self._budget.give_up
        while self._prompt_bytes:
            end(self._prompt_bytes.popitem()[0])

    def _held(self) -> tuple[int, float]:
        """Roughly, as the prompts are the lesser part."""
        each, count = self._most(next(iter(self._prompt_bytes.values()))), len(self._prompt_bytes)
        return each.tokens * count, each.cost * count

    def _most(self, prompt_bytes: int) -> Hold:
        prompt = prompt_bytes + self._added_tokens
        cost = self._prices.most(prompt, self._max_tokens, self._batched)
        likely = 0.0 if self._batched else self._cost / max(1, self._replies)
        return Hold(prompt + self._max_tokens, cost, likely)


def _size(messages: Sequence[Message], tools: Sequence[ToolSpec]) -> int:
    return bytes_in(messages, tools) + _TOOL_TOKENS * bool(tools)
