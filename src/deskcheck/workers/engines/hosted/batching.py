"""A vendor's batch API, as the driver uses it. It needs no replica."""

import asyncio
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

from deskcheck.errors import BrokeOff
from deskcheck.pipeline.batches import BatchResults, Line, Unavailable
from deskcheck.pipeline.replies import Reply
from deskcheck.records import Completion, ToolSpec
from deskcheck.workers import engines
from deskcheck.workers.engines.engine import (
    Misconfigured,
    Refused,
    ResolvedModel,
    failure,
    new_engine,
)
from deskcheck.workers.engines.hosted.base import TRIES
from deskcheck.workers.engines.hosted.rejections import Rejection
from deskcheck.workers.engines.hosted.sdk import Sdk
from deskcheck.workers.engines.hosted.tries import Try


class Batching(Sdk):
    """Its methods raise `Unavailable`, or BrokeOff for a fault that will not pass."""

    keys = Sdk.keys | {"batch"}

    async def start(self) -> None:
        await super().start()
        self._lines: dict[str, Try] = {}

    async def submit(self, batch: str, lines: Sequence[Line]) -> str:
        tries = {line.id: self._try(line.messages, line.seed, line.tools) for line in lines}
        bodies = {id: self._body(one) for id, one in tries.items()}
        self._lines |= {id: replace(one, messages=()) for id, one in tries.items()}
        with self._calling():
            return await self._submit(batch, bodies)

    async def find(self, batch: str, lines: int, since: datetime) -> list[str]:
        with self._calling():
            return await self._find(batch, lines, since)

    async def results(self, vendor_id: str) -> BatchResults | None:
        with self._calling():
            try:
                with self._as_rejections():
                    given = await self._results(vendor_id)
            except Rejection as error:
                if error.meaning != "no model":
                    raise
                cause = f"the vendor does not know the batch {vendor_id}"
                return BatchResults({}, cause, gone=True)
        if isinstance(given, Rejection):
            full = "token_limit_exceeded" in given.said
            return BatchResults({}, self._hidden(str(given)), full=full, stops=not full)
        if given is None:
            return None
        replies, stop = {}, None
        for id, read in given.items():
            try:
                reply = await self._line(id, read)
            except (Refused, Misconfigured) as error:
                reply, stop = (
                    failure(error),
                    str(error) if isinstance(error, Misconfigured) else stop,
                )
            replies[id] = replace(reply, batched=True)
        return BatchResults(replies, stop, stops=bool(stop))

    @abstractmethod
    def _body(self, one: Try) -> dict[str, Any]: ...

    @abstractmethod
    async def _submit(self, batch: str, bodies: Mapping[str, dict[str, Any]]) -> str:
        """The vendor's id for a new batch of these lines."""

    @abstractmethod
    async def _find(self, batch: str, lines: int, since: datetime) -> list[str]:
        """The ids that a batch may have been given, when the reply to `_submit` was not heard."""

    @abstractmethod
    async def _results(self, vendor_id: str) -> dict[str, Callable[[], Reply]] | Rejection | None:
        """How to read each line, which may raise. None while it runs, or the whole's rejection."""

    async def _line(self, id: str, read: Callable[[], Reply]) -> Completion:
        ours = self._lines.pop(id, None)
        one = ours or self._try((), 0, ())
        if not ours:  # an earlier attempt's, which may have carried any default
            one.left_out.clear()
            self._body(one)
        try:
            with self._as_rejections():
                one.reply = read()
            if not ours and one.reply.calls:
                one.tools = [ToolSpec(name="", description="", parameters={})]
            self._require_whole(one)
        except Rejection as error:
            self._refused |= (default := one.refused_default(error) - self._taken)
            if default or error.meaning in TRIES:
                return replace(self._broke_off(error, one), estimated=False)
            return self._ending(error, one)
        self._taken |= one.defaults.keys() if ours else set()
        return await self._completion(one)

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            with self._as_rejections():
                yield
            self._reached = True
        except Rejection as error:
            cause = self._hidden(str(error))
            if error.meaning == "absent":
                cause += f"; check {self._address_key}"
            elif error.meaning in TRIES:
                raise Unavailable(cause, error.after_seconds, error.meaning == "broken") from None
            else:
                try:
                    self._ending(error, self._try((), 0, ()))
                except (Refused, Misconfigured) as ending:
                    cause = str(ending)
            raise BrokeOff(f"model {self.model.name}: {cause}") from None


class BatchClient:
    """The `BatchApi` of a model's engine, for one thread at a time."""

    def __init__(self, resolved: ResolvedModel) -> None:
        engine, access = engines.engine_of(resolved.model), engines.access_of(resolved.model)
        assert issubclass(engine, Batching)
        self._engine = new_engine(engine, [resolved], access)
        self._loop = asyncio.new_event_loop()
        self._run = self._loop.run_until_complete
        self._run(self._engine.start())
        self.version = self._engine.version

    def close(self) -> None:
        self._run(self._engine.close())
        self._loop.close()

    def submit(self, batch: str, lines: Sequence[Line]) -> str:
        return self._run(self._engine.submit(batch, lines))

    def find(self, batch: str, lines: int, since: datetime) -> list[str]:
        return self._run(self._engine.find(batch, lines, since))

    def results(self, vendor_id: str) -> BatchResults | None:
        return self._run(self._engine.results(vendor_id))
