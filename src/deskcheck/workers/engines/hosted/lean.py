"""Asks over aiohttp, for its low cost per call."""

import json
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from deskcheck.workers.engines.access import is_loopback
from deskcheck.workers.engines.hosted.base import Hosted
from deskcheck.workers.engines.hosted.rejections import Rejection, error_in_a_reply, rejection
from deskcheck.workers.engines.hosted.tries import Try


class Lean(Hosted):
    version = f"aiohttp {aiohttp.__version__}"

    async def start(self) -> None:
        await super().start()
        # aiohttp's own `trust_env` would look for proxies and a .netrc again on every request.
        base = urlsplit(self._url)
        direct = is_loopback(self._url) or proxy_bypass(base.netloc)
        self._proxy = None if direct else getproxies().get(base.scheme)
        headers = {"authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers=headers | dict(self.access.headers),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=15),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def close(self) -> None:
        await self._session.close()

    @abstractmethod
    def _written_in(self, event: Any) -> Iterable[str]:
        """The text that one event of a stream adds."""

    async def _post(self, url: str, body: Mapping[str, Any], one: Try) -> tuple[list[Any], bool]:
        """The reply's JSON objects, and whether they were a stream. A server may not stream."""
        parts, broken = [], None
        try:
            async with self._session.post(
                url, json=body, proxy=self._proxy, allow_redirects=False
            ) as reply:
                if reply.status != 200:
                    raise rejection(reply.status, await reply.text(errors="replace"), reply.headers)
                one.begins()
                async for part in reply.content.iter_any():
                    parts.append(part)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise self._unreachable(error) from None
        except aiohttp.ClientError as error:
            broken = Rejection("broken", f"the reply broke off: {type(error).__name__}")
        finally:  # also at the time limit, so that what was written is counted
            events, streamed = _events(b"".join(parts).decode(errors="replace"))
            if streamed:
                one.heard += [text for event in events for text in self._written_in(event)]
        if broken:
            raise broken
        if not events:
            raise Rejection("broken", f"unreadable reply: {b''.join(parts)[:200]!r}")
        for event in events:
            if event.get("error") or event.get("object") == "error":
                raise error_in_a_reply(event)
        return events, streamed


def _events(content: str) -> tuple[list[Any], bool]:
    """One JSON object, server-sent events, or JSON lines up to any that was cut short."""
    try:
        return [json.loads(content)], False
    except ValueError:
        lines = (line.removeprefix("data:").strip() for line in content.split("\n"))
    events = []
    for line in lines:
        # Some builds of llama.cpp send a field named "error".
        line = f'{{"error": {line[6:]}}}' if line.startswith("error:") else line
        line = '{"done": true}' if line == "[DONE]" else line
        try:
            events += [json.loads(line)] if line.startswith("{") else []
        except ValueError:
            return [*events, {"error": f"unreadable reply: {line[:200]!r}"}], True
    return events, True
