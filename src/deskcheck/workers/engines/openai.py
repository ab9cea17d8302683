"""Any server that speaks OpenAI's completions protocol, over aiohttp for its low cost per call."""

import asyncio
import json
import random
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from deskcheck.pipeline.replies import OUT_OF_TOKENS, ending_of, error_message, read_replies
from deskcheck.records import Completion, Message
from deskcheck.sweep.models import Model
from deskcheck.workers.engines.engine import Engine, Misconfigured, Refused
from deskcheck.workers.engines.text import (
    conversation,
    raw_prompt,
    separate,
    stopped_while_thinking,
    thinking_switch,
)

FIRST_DELAY_SECONDS = 0.5  # doubled after each try
LONGEST_DELAY_SECONDS = 20.0
LONGEST_RETRY_AFTER_SECONDS = 600.0
# Tries for one request, by what went wrong last. A server that was there may be restarting.
TRIES = {"absent": 3, "silent": 3, "broken": 6, "busy": 12, "gone": 12}

_SAMPLING = ("top_p", "top_k", "min_p", "presence_penalty", "repetition_penalty")
_OURS = {"model", "messages", "prompt", "stop", "stream", "n", "echo", "truncate_prompt_tokens"}
_TOO_LONG = re.compile(r"context|too (long|large)|max_model_len|maximum.*(length|tokens)", re.I)
_FILTERED = re.compile(r"moderation|content.(filter|policy|management)", re.I)
_NO_MODEL = re.compile(
    r"model_not_found|invalid model|unknown model|model .* not (exist|found)", re.I
)


class _Retry(Exception):
    def __init__(self, kind: str, cause: str, after_seconds: float = 0.0) -> None:
        super().__init__(cause)
        self.kind = kind
        self.after_seconds = after_seconds


class OpenAI(Engine):
    """`engine_args` go into the body of each request; a null one takes that field out."""

    keys = frozenset({"base_url", "api_key_env", "timeout_seconds", "revision"})
    version = f"aiohttp {aiohttp.__version__}"

    @classmethod
    def check(cls, model: Model) -> None:
        if not model.base_url:
            raise ValueError("the openai engine needs base_url, such as http://127.0.0.1:8000/v1")
        for key, value in model.engine_args.items():
            if key in _OURS or (key == "seed" and value is not None):
                raise ValueError(f'engine_args: "{key}" is set by deskcheck')
            if key in ("temperature", "max_tokens", *_SAMPLING) and value is not None:
                raise ValueError(f'engine_args: set "{key}" on the model itself')

    async def start(self) -> None:
        model = self.model
        base = urlsplit(model.base_url or "")
        path = re.sub(r"(/chat)?/completions$", "", base.path.rstrip("/"))
        route = "/completions" if model.raw else "/chat/completions"
        self._url = base._replace(path=path + route).geturl()
        self._body = _fixed_body(model)
        self._stop = list(model.stop)
        self._reached = False
        # aiohttp's own `trust_env` would look for proxies and a .netrc again on every request.
        local = base.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(base.netloc)
        self._proxy = None if local else getproxies().get(base.scheme)
        self._timeout_seconds = model.timeout_seconds or 120 + model.max_tokens / 5
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers={"Authorization": f"Bearer {self.api_key}"} if self.api_key else None,
            timeout=aiohttp.ClientTimeout(total=self._timeout_seconds, sock_connect=15),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def close(self) -> None:
        await self._session.close()

    async def complete(self, messages: Sequence[Message], seed: int) -> Completion:
        model = self.model
        fields: dict[str, Any] = {} if "seed" in model.engine_args else {"seed": seed % 2**31}
        if not model.raw:
            return await self._ask(fields | {"messages": conversation(model, messages)})
        fields["prompt"] = raw_prompt(model, messages)
        if self._stop:
            completion = await self._ask(fields | {"stop": self._stop})
            if not stopped_while_thinking(completion):
                return completion
            self._stop = []  # this model thinks, so from now on we do the stopping
        return await self._ask(fields)

    async def _ask(self, fields: Mapping[str, Any]) -> Completion:
        tries = 0
        while True:
            tries += 1
            try:
                return await self._post({**self._body, **fields})
            except _Retry as error:
                if tries >= TRIES[error.kind] or error.after_seconds > LONGEST_RETRY_AFTER_SECONDS:
                    cause = self._hidden(f"{error} (try {tries})")
                    if error.kind == "absent":
                        raise Misconfigured(f"{cause}; check base_url") from None
                    return Completion(finish="failed", error=cause)
                delay = min(FIRST_DELAY_SECONDS * 2 ** (tries - 1), LONGEST_DELAY_SECONDS)
                await asyncio.sleep(error.after_seconds + delay * random.uniform(0.5, 1))

    async def _post(self, body: Mapping[str, Any]) -> Completion:
        try:
            async with self._session.post(
                self._url, json=body, proxy=self._proxy, allow_redirects=False
            ) as reply:
                self._reached = True
                content = (await reply.read()).decode(errors="replace")
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            kind = "gone" if self._reached else "absent"
            raise _Retry(kind, f"cannot reach {self._url}: {error}") from None
        except TimeoutError:
            cause = f"no reply in {self._timeout_seconds:g} seconds; see timeout_seconds"
            raise _Retry("silent", cause) from None
        except aiohttp.ClientError as error:
            raise _Retry("broken", f"the reply broke off: {type(error).__name__}") from None
        if reply.status == 400 and OUT_OF_TOKENS.search(content):
            return Completion(finish="length", finish_reason="max_tokens")
        if reply.status != 200:
            raise self._rejection(reply.status, content, reply.headers, body)
        try:
            return _read(json.loads(content), self.model)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise _Retry("broken", f"unreadable reply: {self._hidden(content)[:200]!r}") from None

    def _rejection(
        self, status: int, content: str, headers: Mapping[str, str], body: Mapping[str, Any]
    ) -> Exception:
        cause = f"HTTP {status}: {' '.join(self._hidden(_message(content)).split())[:400]}"
        if status in (401, 403) and not _FILTERED.search(content):
            variable = self.model.api_key_env or "OPENAI_API_KEY"
            return Misconfigured(f"{cause}; check the key in {variable}")
        if status == 402 or "insufficient_quota" in content:
            return Misconfigured(cause)
        if status in (408, 409, 425, 429) or status >= 500:
            after = _retry_after(headers)
            return _Retry("busy" if status == 429 or after else "broken", cause, after)
        if "max_completion_tokens" in content and "unsupported" in content.lower():
            if "max_tokens" in self._body:
                self._body["max_completion_tokens"] = self._body.pop("max_tokens")
            if "max_tokens" in body:
                return _Retry("broken", cause)
        if _FILTERED.search(content):
            return Refused(cause)
        if status < 400 or status in (404, 405) or _NO_MODEL.search(cause):
            return Misconfigured(f"{cause}; check model and base_url ({self._url})")
        if status == 413 or _TOO_LONG.search(content):
            return Refused(f"{cause}; lower max_tokens or raise the server's context length")
        return Refused(cause)

    def _hidden(self, text: str) -> str:
        """Servers quote the key that they refuse, and errors are stored."""
        return text.replace(self.api_key, "***") if self.api_key else text


def _fixed_body(model: Model) -> dict[str, Any]:
    named = ("model", "max_tokens", "temperature", "reasoning_effort", *_SAMPLING)
    body: dict[str, Any] = {key: getattr(model, key) for key in named} | model.engine_args
    if switch := thinking_switch(model):
        body["chat_template_kwargs"] = switch | (body.get("chat_template_kwargs") or {})
    return {key: value for key, value in body.items() if value is not None}


def _read(body: Any, model: Model) -> Completion:
    reply = read_replies({**body, "choices": body["choices"][:1]})[0]
    ending = ending_of(reply.reason or "")
    if ending == "refused":
        raise Refused(f"the server's content filter withheld the answer ({reply.reason})")
    content = reply.content or ""
    used_up = (reply.completion_tokens or 0) >= model.max_tokens and not (ending and content)
    cut_off = ending == "length" or used_up
    if ending == "failed" or reply.error:
        raise _Retry("broken", f"the server gave up part-way: {reply.error or reply.reason:.200}")
    if not (cut_off or reply.reason or reply.thought or content.strip()):
        raise _Retry("broken", "the reply is empty, and has no finish reason")
    opened = bool(model.thinking) and cut_off and not reply.thought
    parts = separate(content, opened, "length" if cut_off else "stop", model.stop)
    return replace(
        parts,
        reasoning="\n\n".join(dict.fromkeys(filter(None, [reply.thought, parts.reasoning]))),
        prompt_tokens=reply.prompt_tokens,
        completion_tokens=reply.completion_tokens,
        finish_reason=reply.reason,
        served_model=reply.model,
    )


def _message(content: str) -> str:
    try:
        return error_message(json.loads(content))
    except (ValueError, RecursionError):
        return content


def _retry_after(headers: Mapping[str, str]) -> float:
    """In seconds, from a number or a date."""
    value = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return 0.0
