"""Asks through a vendor's SDK, which is imported only when the engine starts."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any, ClassVar

import httpx2

from deskcheck.pipeline.replies import Reply
from deskcheck.workers.engines.access import is_loopback
from deskcheck.workers.engines.hosted.base import Hosted
from deskcheck.workers.engines.hosted.rejections import Rejection, error_in_a_reply, rejection
from deskcheck.workers.engines.hosted.tries import Try


class Sdk(Hosted):
    """The SDKs share one HTTP client of ours, so that their errors can be read alike."""

    distribution: ClassVar[str]

    async def start(self) -> None:
        await super().start()
        self.version = f"{self.distribution} {version(self.distribution)}"
        self._http = httpx2.AsyncClient(
            timeout=httpx2.Timeout(self._timeout_seconds + 1, connect=15),
            limits=httpx2.Limits(max_connections=None),
            trust_env=not is_loopback(self._url),
            event_hooks={"response": [_raise_unless_accepted]},
        )

    async def close(self) -> None:
        await self._http.aclose()

    def _connected(self, kind: Any) -> Any:
        """A client of OpenAI's or Anthropic's SDK, which are built alike."""
        client = kind(
            api_key=self.api_key,
            base_url=self._url,
            default_headers=self.access.headers,
            http_client=self._http,
            max_retries=0,
        )
        if self._elsewhere:
            client._custom_headers = dict(self.access.headers)
        return client

    @property
    def _elsewhere(self) -> bool:
        """Whether the headers that an SDK takes from the environment are meant for another host."""
        return bool(self.model.base_url) or self.model.provider == "azure"

    @abstractmethod
    async def _stream(self, one: Try) -> Reply: ...

    async def _send(self, one: Try) -> Reply:
        with self._as_rejections():
            return await self._stream(one)

    @contextmanager
    def _as_rejections(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            for cause in _causes(error):
                if isinstance(cause, Rejection):
                    raise cause from None
                if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
                    raise self._unreachable(cause) from None
                if isinstance(cause, httpx2.HTTPError):
                    kind = type(cause).__name__
                    raise Rejection("broken", f"the reply broke off: {kind}") from None
            # An error event in a stream, as OpenAI's and Anthropic's SDKs hold it, or Google's.
            if said := getattr(error, "body", None) or getattr(error, "details", None):
                raise error_in_a_reply(said) from None
            raise Rejection("broken", f"unreadable reply: {error!r:.200}") from None


async def _raise_unless_accepted(response: httpx2.Response) -> None:
    """A redirect too, which would take the key to another host."""
    if not response.is_success:
        content = (await response.aread()).decode(errors="replace")
        raise rejection(response.status_code, content, response.headers)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
