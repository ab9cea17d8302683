"""A vendor's batch API, as the driver uses it. It needs no replica."""

import asyncio
from abc import abstractmethod
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from deskcheck.errors import BrokeOff
from deskcheck.pipeline.batches import BatchResults, Line, Unavailable
from deskcheck.pipeline.replies import Reply
from deskcheck.records import Completion, ToolSpec
from deskcheck.workers import engines
from deskcheck.workers.engines.engine import Misconfigured, Refused, ResolvedModel, failure
from deskcheck.workers.engines.hosted.base import TRIES, Try
from deskcheck.workers.engines.hosted.rejections import Rejection
from deskcheck.workers.engines.hosted.sdk import Sdk

T = TypeVar("T")


class Batching(Sdk):
    keys = Sdk.keys | {"batch"}

    @abstractmethod
    def _body(self, one: Try) -> dict[str, Any]: ...

    @abstractmethod
    async def _submit(self, batch: str, bodies: Mapping[str, dict[str, Any]]) -> str:
        """The vendor's id for a new batch of these lines."""

    @abstractmethod
    async def _find(self, batch: str, lines: int, since: datetime) -> list[str]:
        """The ids that a batch may have been given, when the reply to `_submit` was not heard."""

    @abstractmethod
    async def _results(self, vendor_id: str) -> dict[str, Reply | Rejection] | Rejection | None:
        """None while it runs. A Rejection is that of the whole batch."""


class BatchClient:
    """A `BatchApi`, for one thread at a time."""

    def __init__(self, resolved: ResolvedModel) -> None:
        engine = engines.engine_of(resolved.model)
        assert issubclass(engine, Batching)
        access = engines.access_of(resolved.model)
        self._engine = engine(resolved, access.key)
        self._engine.access = access
        self._loop = asyncio.new_event_loop()
        self._tries: dict[str, Try] = {}
        self._run(self._engine.start())
        self.version = self._engine.version

    def close(self) -> None:
        self._run(self._engine.close())
        self._loop.close()

    def submit(self, batch: str, lines: Sequence[Line]) -> str:
        tries = {line.id: self._engine._try(line.messages, line.seed, line.tools) for line in lines}
        bodies = {id: self._engine._body(one) for id, one in tries.items()}
        self._tries |= {id: replace(one, messages=()) for id, one in tries.items()}
        return self._run(self._engine._submit(batch, bodies))

    def find(self, batch: str, lines: int, since: datetime) -> list[str]:
        return self._run(self._engine._find(batch, lines, since))

    def results(self, vendor_id: str) -> BatchResults | None:
        return self._run(self._read(vendor_id))

    async def _read(self, vendor_id: str) -> BatchResults | None:
        try:
            with self._engine._as_rejections():
                given = await self._engine._results(vendor_id)
        except Rejection as error:
            if error.meaning != "no model":
                raise
            return BatchResults({}, f"the vendor does not know the batch {vendor_id}", gone=True)
        if given is None:
            return None
        if isinstance(given, Rejection):
            cause, full = self._engine._hidden(str(given)), "token_limit_exceeded" in given.said
            return BatchResults({}, cause, full=full, stops=not full)
        replies, stop = {}, None
        for id, reply in given.items():
            try:
                replies[id] = replace(await self._completion(id, reply), batched=True)
            except (Refused, Misconfigured) as error:
                replies[id] = replace(failure(error), batched=True)
                stop = str(error) if isinstance(error, Misconfigured) else stop
        return BatchResults(replies, stop, stops=bool(stop))

    async def _completion(self, id: str, reply: Reply | Rejection) -> Completion:
        """An earlier attempt's line is made again, to know what of ours it may have held."""
        engine = self._engine
        if not (one := self._tries.pop(id, None)):
            offered = isinstance(reply, Rejection) or bool(reply.calls)
            tools = [ToolSpec(name="", description="", parameters={})] * offered
            engine._body(one := replace(engine._try((), 0, tools), refused=set()))
        if isinstance(reply, Reply):
            return await engine._completion(reply, one.tools)
        engine._refused |= (default := one.refused_default(reply))
        if default or reply.meaning in TRIES:
            return Completion(finish="failed", error=engine._hidden(str(reply)), fault="broke off")
        return engine._ending(reply, one)

    def _run(self, call: Coroutine[Any, Any, T]) -> T:
        engine = self._engine
        try:
            with engine._as_rejections():
                return self._loop.run_until_complete(call)
        except Rejection as error:
            cause = engine._hidden(str(error))
            if error.meaning in TRIES:
                raise Unavailable(cause, error.after_seconds) from None
            try:
                engine._ending(error, engine._try((), 0, ()))
            except (Refused, Misconfigured) as ending:
                cause = str(ending)
            raise BrokeOff(f"model {engine.model.name}: {cause}") from None
