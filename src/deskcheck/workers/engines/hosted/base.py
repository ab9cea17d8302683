"""What all hosted models share: pacing, retries, and learning which of our defaults they take."""

import asyncio
import random
import re
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from deskcheck.grading.thinking import split_thinking
from deskcheck.pipeline.prices import CHARACTERS_IN_A_TOKEN, characters_in
from deskcheck.pipeline.replies import Reply, ending_of
from deskcheck.records import Completion, Message, ToolCall, ToolSpec
from deskcheck.sweep.models import SAMPLING, Model, nested_items
from deskcheck.workers.engines.engine import Engine, Misconfigured, NoTools, Overflow, Refused
from deskcheck.workers.engines.hosted.heeding import Heeding
from deskcheck.workers.engines.hosted.pacing import Pacer, Ticket
from deskcheck.workers.engines.hosted.rejections import Rejection, error_in_a_reply
from deskcheck.workers.engines.hosted.tries import MAX_TOKENS, Try
from deskcheck.workers.engines.text import conversation, separate

FIRST_DELAY_SECONDS = 0.5  # doubled after each try
LONGEST_DELAY_SECONDS = 20.0
LONGEST_RETRY_AFTER_SECONDS = 600.0
# Tries for one request, by what went wrong last. A server that was there may be restarting.
TRIES = {"absent": 3, "silent": 1, "broken": 6, "busy": 12, "gone": 12}
_FREE_SECONDS = 5.0  # a try that fails sooner, with nothing written, is taken to be unbilled
_THINKING = "think|reasoning|effort|budget"
# How a server's complaint names a key of the model entry.
_CALLED = {"thinking": _THINKING, "reasoning_effort": _THINKING, "max_tokens": MAX_TOKENS}
# Keys of a request's body, at any depth, that say how much the model thinks.
_SETS_THINKING = {"think", "thinking", "effort", "enabled", "thinkingBudget", "thinkingLevel"}
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, AssertionError)


class Hosted(Engine):
    """`engine_args` go into the body of each request; a null one takes that field out."""

    keys = frozenset(
        {
            *("base_url", "api_key_env", "timeout_seconds", "revision", "headers"),
            *("requests_per_minute", "tokens_per_minute"),
        }
    )
    needs_key = True
    sampling: ClassVar[tuple[str, ...]] = SAMPLING  # the keys that its API has
    ours: ClassVar[frozenset[str]] = frozenset({"model", "messages", "stream", "tools"})
    takes_raw: ClassVar[bool] = False
    effort_without_thinking: ClassVar[bool] = False
    always_thinks: ClassVar[bool] = False
    ignored_cure: ClassVar[str] = "remove it, or choose a model that heeds it"

    @classmethod
    def address(cls, given: str) -> str:
        """From what the user or `url_variable` gives."""
        return given

    @classmethod
    def check(cls, model: Model) -> None:
        for key in (*SAMPLING, "raw"):
            takes = key in cls.sampling or (key == "raw" and cls.takes_raw)
            if not takes and getattr(model, key) is not None and getattr(model, key) is not False:
                raise ValueError(f'the API of {model.provider} has no "{key}"')
        for key, value in model.engine_args.items():
            if key in cls.ours or (key == "seed" and value is not None):
                raise ValueError(f'engine_args: "{key}" is set by deskcheck')
            if key in ("max_tokens", *SAMPLING) and value is not None:
                raise ValueError(f'engine_args: set "{key}" on the model itself')
        switched = model.provider and (model.thinking is not None or model.reasoning_effort)
        for key in (
            _SETS_THINKING & dict(nested_items(model.engine_args)).keys() if switched else ()
        ):
            raise ValueError(f'engine_args: "{key}" would undo thinking or reasoning_effort')
        if model.thinking is False and model.reasoning_effort and not cls.effort_without_thinking:
            raise ValueError("reasoning_effort is for a model that thinks; remove one of the two")

    async def start(self) -> None:
        model, share = self.model, self.model.replicas or 1
        limits = (model.requests_per_minute, model.tokens_per_minute)
        self._pacer = Pacer(*(limit and limit / share for limit in limits))
        self._heeding = Heeding(model, self.always_thinks, self.ignored_cure)
        self._refused: set[str] = set()  # defaults
        self._taken: set[str] = set()  # which no later complaint is then believed about
        self._reached = self._answered = False
        self._most_tokens = model.most_tokens
        self._timeout_seconds = model.timeout_seconds or 120 + model.most_tokens / 5
        given = self.access.url or model.base_url or self.usual_url or ""
        self._url = self.address(given).rstrip("/")

    async def complete(self, messages: Sequence[Message], seed: int) -> Completion:
        return await self.complete_with_tools(messages, seed, ())

    async def complete_with_tools(
        self, messages: Sequence[Message], seed: int, tools: Sequence[ToolSpec]
    ) -> Completion:
        with self._heeding.asking():
            ended = await self._ask(messages, seed, tools)
        return await self._completion(ended) if isinstance(ended, Try) else ended

    @abstractmethod
    async def _send(self, one: Try) -> Reply:
        """Raises Rejection."""

    def _try(self, messages: Sequence[Message], seed: int, tools: Sequence[ToolSpec]) -> Try:
        model = self.model
        return Try(model, conversation(model, messages), seed % 2**31, tools, set(self._refused))

    async def _ask(
        self, messages: Sequence[Message], seed: int, tools: Sequence[ToolSpec]
    ) -> Try | Completion:
        """A try that may have been billed is not repeated here, but by whoever keeps the budget."""
        most_tokens = round(characters_in(messages) / CHARACTERS_IN_A_TOKEN) + self._most_tokens
        tries, suspects, for_room = 0, set[str](), set[str]()
        while True:
            ticket, tokens = await self._pacer.turn(most_tokens), 0
            one, began = self._try(messages, seed, tools), time.monotonic()
            one.left_out |= suspects | for_room
            one.accept = partial(self._accepted, ticket, one, suspects)
            try:
                await self._hear_out(one)
                reply = one.reply
                tokens = (reply.prompt_tokens or 0) + (reply.completion_tokens or 0) or most_tokens
                return one
            except Rejection as error:
                self._reached |= error.meaning not in ("absent", "gone")
                suspects |= (refused := one.refused_default(error) - self._taken)
                for_room |= (crowding := one.crowding_default(error))
                if refused or crowding:
                    continue
                if error.meaning not in TRIES:
                    return self._ending(error, one)
                late = time.monotonic() - began > _FREE_SECONDS and error.meaning == "broken"
                billed = any(one.heard) or one.reply.prompt_tokens or error.meaning == "silent"
                if billed or late:
                    tokens = most_tokens
                    await asyncio.sleep(FIRST_DELAY_SECONDS)
                    return self._broke_off(error, one)
                patient = error.after_seconds <= LONGEST_RETRY_AFTER_SECONDS
                if error.meaning == "busy" and patient:
                    self._pacer.refused(ticket, error.after_seconds)
                tries, last = tries + 1, error
            finally:
                self._pacer.done(ticket, tokens)
            if tries >= TRIES[last.meaning] or not patient:
                cause = self._hidden(f"{last} (try {tries})")
                if last.meaning == "absent":
                    raise Misconfigured(f"{cause}; check {self._address_key}")
                return Completion(finish="failed", error=cause)
            delay = min(FIRST_DELAY_SECONDS * 2 ** (tries - 1), LONGEST_DELAY_SECONDS)
            await asyncio.sleep(last.after_seconds + delay * random.uniform(0.5, 1))

    def _accepted(self, ticket: Ticket, one: Try, suspects: set[str]) -> None:
        """An error may quote the whole request, so a default is given up only once that helps."""
        self._pacer.accepted(ticket)
        self._reached = True
        self._refused |= suspects
        self._taken |= one.defaults.keys()

    async def _hear_out(self, one: Try) -> None:
        try:
            async with asyncio.timeout(self._timeout_seconds):
                one.reply = await self._send(one)
        except TimeoutError:
            cause = f"no reply in {self._timeout_seconds:g} seconds; see timeout_seconds"
            raise Rejection("silent", cause) from None
        except _UNREADABLE as error:
            raise Rejection("broken", f"unreadable reply: {error!r:.200}") from None
        self._require_whole(one)

    def _require_whole(self, one: Try) -> None:
        reply = one.reply
        one.heard = one.heard or [reply.thought, (reply.content or "").strip()]
        if reply.error:
            raise error_in_a_reply(reply.error)
        if ending_of(reply.reason or "") == "failed":
            raise Rejection("broken", f"the server gave up part-way: {reply.reason:.200}")
        said = reply.reason or reply.thought or reply.calls or (reply.content or "").strip()
        if not (said or (reply.completion_tokens or 0) >= self._most_tokens):
            raise Rejection("broken", "the reply is empty, and has no finish reason")

    async def _completion(self, one: Try) -> Completion:
        model, reply, tools = self.model, one.reply, one.tools
        content, ending = reply.content or "", ending_of(reply.reason or "")
        used_up = (reply.completion_tokens or 0) >= self._most_tokens
        cut_off = ending == "length" or (used_up and not (ending and (content or reply.calls)))
        opened = bool(model.thinking) and cut_off and not reply.thought and self.always_thinks
        parts = separate(content, opened, "length" if cut_off else "stop", model.stop)
        completion = replace(
            parts,
            reasoning="\n\n".join(dict.fromkeys(filter(None, [reply.thought, parts.reasoning]))),
            finish_reason=reply.reason,
            served_model=reply.model,
            calls=() if cut_off else reply.calls,
            native=reply.native if tools and not cut_off else None,
            omitted=tuple(sorted(one.left_out & {"temperature", "seed", "max_tokens"})),
            **reply.usage,
        )
        if ending == "refused":
            cause = f"the server's content filter withheld the answer ({reply.reason})"
            raise Refused(cause).costing(completion)
        if not cut_off and not tools and (reply.calls or reply.ends_in_calls):
            cause = "the reply is a tool call, but no tool was offered; give the style `tools`"
            raise Refused(cause).costing(completion)
        if not (cut_off or reply.calls) and reply.ends_in_calls:
            completion = with_malformed_call(completion, tools)
        self._answered = True
        # A vendor's model that was told not to think may still write between tags of its own.
        seen = completion
        if completion.reasoning != reply.thought:
            inline = split_thinking(content)[0] if self.always_thinks else ""
            seen = replace(completion, reasoning=reply.thought or inline, text=content)
        await self._heeding.check(seen, inline=not (reply.thought or reply.thinking_tokens))
        return completion

    def _with_arguments(self, body: Mapping[str, Any]) -> dict[str, Any]:
        return _merged(body, self.model.engine_args)

    def _broke_off(self, error: Rejection, one: Try) -> Completion:
        heard = Completion("", "".join(one.heard), "failed", **one.reply.usage)
        cause, uncounted = self._hidden(str(error)), heard.prompt_tokens is None
        return replace(heard, error=cause, estimated=uncounted, fault="broke off")

    def _ending(self, error: Rejection, one: Try) -> Completion:
        """For a rejection that another try would meet again."""
        cause, model = self._hidden(str(error)), self.model
        match error.meaning:
            case "out of tokens":
                cut_off = Completion(finish="length", finish_reason="max_tokens", estimated=True)
                return replace(cut_off, completion_tokens=model.most_tokens)
            case "forbidden" if self._answered:  # as a firewall answers one odd prompt
                pass
            case "bad key" | "forbidden":
                variable = model.api_key_env or self.key_variables[0]
                raise Misconfigured(f"{cause}; check the key in {variable}")
            case "no credit":
                raise Misconfigured(cause)
            case "no model":
                raise Misconfigured(f"{cause}; check model and {self._address_key} ({self._url})")
            case "no tools" if one.tools:
                raise NoTools(cause)
            case "too long":
                raise Overflow(f"{cause}; lower max_tokens or raise the server's context length")
            case "too large":
                raise Refused(f"{cause}; lower max_tokens")
            case "invalid" if not self._answered:
                written = model.model_fields_set & {*SAMPLING, *_CALLED}
                for key in (*sorted(written), *model.engine_args):
                    if re.search(_CALLED.get(key, re.escape(key)), error.said, re.I):
                        raise Misconfigured(f'it does not take your "{key}": {cause}')
        raise Refused(cause)

    def _unreachable(self, error: BaseException) -> Rejection:
        return Rejection(
            "gone" if self._reached else "absent", f"cannot reach {self._url}: {error}"
        )

    @property
    def _address_key(self) -> str:
        return "base_url" if self.model.base_url else self.url_variable or "base_url"

    def _hidden(self, text: str) -> str:
        """Servers quote the key that they refuse, and errors are stored."""
        for secret in sorted(filter(None, [self.api_key, *self.access.secrets]), key=len)[::-1]:
            text = text.replace(secret, "***")
        return text


def with_malformed_call(completion: Completion, tools: Sequence[ToolSpec]) -> Completion:
    """For a call that the server could not read. It is the model's mistake, and it is told so."""
    call = ToolCall(id="", name=tools[0]["name"], arguments="")
    return replace(completion, calls=(call,), native=None)


def _merged(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(ours)
    for key, value in theirs.items():
        nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merged(merged[key], value) if nested else value
    return {key: value for key, value in merged.items() if value is not None}
