"""A model in this process, for a command that needs a few replies and no cluster."""

import asyncio
import threading
from collections.abc import Coroutine, Sequence
from typing import Any, Self, TypeVar

from deskcheck.errors import BrokeOff
from deskcheck.records import Completion, Message
from deskcheck.sweep.models import Model
from deskcheck.workers import engines
from deskcheck.workers.engines.engine import Crashed, Misconfigured, described, failure, new_engine

T = TypeVar("T")

_TRIES = 3  # of a reply that breaks off


class InProcess:
    """Starts as it is entered. `complete` is for many threads at once, `slots` of them at best."""

    def __init__(self, model: Model, gpus: float) -> None:
        self._resolved = engines.resolve(model, gpus)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self) -> Self:
        model = self._resolved.model
        kind, access = engines.engine_of(model), engines.access_of(model)
        self._started = new_engine(kind, [self._resolved], access)
        self._thread.start()
        try:
            self._run(self._started.start())
            self._engine = self._run(self._started.for_entry(self._resolved))
        except Exception as error:
            raise self._fault(error) from None
        self.slots = model.concurrency or self._started.slots
        return self

    def __exit__(self, *_: object) -> None:
        self._run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def complete(self, messages: Sequence[Message], seed: int) -> Completion:
        """Raises BrokeOff if the model can answer nothing."""
        for _ in range(_TRIES):
            try:
                reply = self._run(self._engine.complete(messages, seed))
            except (Crashed, Misconfigured) as error:
                raise self._fault(error) from None
            except Exception as error:
                reply = failure(error)
            if reply.fault != "broke off":
                break
        return reply

    async def _close(self) -> None:
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await self._started.close()

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _fault(self, error: Exception) -> BrokeOff:
        return BrokeOff(f"model {self._resolved.model.name}: {described(error)}")
