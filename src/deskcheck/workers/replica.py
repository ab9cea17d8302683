"""The actor that holds one engine. Requests and answers cross Ray in batches, as a call is dear."""

import asyncio
import contextlib
import os
import pickle
import subprocess
import time
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from deskcheck.records import Message, ToolSpec
from deskcheck.registry import PluginFile, adopt
from deskcheck.workers.engines import (
    Completion,
    Crashed,
    Engine,
    Misconfigured,
    Refused,
    ResolvedModel,
)
from deskcheck.workers.engines.access import Access
from deskcheck.workers.engines.engine import described, failure, new_engine
from deskcheck.workers.engines.weights import check_pinned

LINGER_SECONDS = 0.1  # how long an answer waits for company, while the engine has work in hand

# A ticket, the entry's index, messages, a seed and tools.
EngineRequest = tuple[int, int, Sequence[Message], int, Sequence[ToolSpec]]


class EngineResult(NamedTuple):
    ticket: int
    completion: Completion
    refused: bool = False


@dataclass(frozen=True)
class Started:
    version: str
    slots: int


@dataclass(frozen=True)
class Report:
    answers: Sequence[EngineResult] = ()
    crashed: str | None = None  # the cause; whatever the replica has not answered is lost
    unusable: Mapping[int, str] = field(default_factory=dict)  # why an entry can answer nothing


class Replica:
    def __init__(self, plugins: dict[str, PluginFile]) -> None:
        adopt(plugins)
        self._queued: deque[EngineRequest] = deque()
        self._running: set[asyncio.Task[None]] = set()
        self._entries: dict[int, Engine] = {}
        self._answers: list[EngineResult] = []
        self._crashed: str | None = None
        self._unusable: dict[int, str] = {}
        self._preparing = asyncio.Lock()
        self._any = asyncio.Event()
        self._urgent = asyncio.Event()

    async def start(
        self,
        engine: type[Engine],
        entries: Sequence[ResolvedModel],
        access: Access,
        slots: int | None,
        deferred: Collection[int],
    ) -> Started | str:
        """A string is the cause of a failure. The `deferred` entries are prepared when asked."""
        _take_children_along()
        try:
            self._engine = new_engine(engine, entries, access)
            await self._engine.start()
        except Exception as error:
            return described(error)
        for index, entry in enumerate(entries):
            if index not in deferred:
                await self._prepare(index, entry)
        self._slots = slots or self._engine.slots
        return Started(self._engine.version, self._slots)

    async def send(self, requests: Sequence[EngineRequest]) -> None:
        self._queued.extend(requests)
        for _ in range(min(len(self._queued), self._slots - len(self._running))):
            self._running.add(asyncio.create_task(self._fill_slot()))

    async def collect(self) -> Report:
        """A long poll: waits for an answer, then for more unless the backlog is running out."""
        await self._any.wait()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._urgent.wait(), LINGER_SECONDS)
        self._any.clear()
        self._urgent.clear()
        answers, self._answers = self._answers, []
        return Report(answers, self._crashed, self._unusable)

    async def close(self) -> None:
        self._queued.clear()
        for task in self._running:
            task.cancel()
        await self._engine.close()

    async def _prepare(self, index: int, entry: ResolvedModel, check: bool = False) -> None:
        try:
            try:
                engine = await self._engine.for_entry(entry)
            finally:  # the driver has checked only what was loaded at the start
                if check:
                    await asyncio.to_thread(check_pinned, entry.model.lora, entry.lora_revision)
            self._entries[index] = engine
        except Exception as error:
            self._give_up(index, error)

    async def _prepare_late(self, index: int) -> None:
        async with self._preparing:
            if index not in self._entries and index not in self._unusable:
                await self._prepare(index, self._engine.entries[index], check=True)

    async def _fill_slot(self) -> None:
        while self._queued and not self._crashed:
            ticket, entry, messages, seed, tools = self._queued.popleft()
            if entry not in self._entries:
                await self._prepare_late(entry)
            if entry in self._unusable:
                continue
            try:
                answer = await self._answer(ticket, self._entries[entry], messages, seed, tools)
                self._answers.append(answer)  # looked up only now: `collect` swaps the list
            except Misconfigured as error:
                if error.paid:
                    self._answers.append(EngineResult(ticket, failure(error), refused=True))
                self._give_up(entry, error)
            except Crashed as error:
                self._crashed = self._crashed or described(error)
            self._any.set()
            if self._crashed or len(self._answers) >= len(self._queued):
                self._urgent.set()
        # Not in a done-callback: a batch that arrived before it ran would find no slot free.
        self._running.discard(asyncio.current_task())

    async def _answer(
        self,
        ticket: int,
        engine: Engine,
        messages: Sequence[Message],
        seed: int,
        tools: Sequence[ToolSpec],
    ) -> EngineResult:
        began, refused = time.perf_counter(), False
        try:
            if tools:
                completion = await engine.complete_with_tools(messages, seed, tools)
            else:
                completion = await engine.complete(messages, seed)
        except (Crashed, Misconfigured):
            raise
        except Exception as error:
            completion = failure(error)
            refused = isinstance(error, Refused)
        return EngineResult(
            ticket, replace(completion, seconds=time.perf_counter() - began), refused
        )

    def _give_up(self, entry: int, error: Exception) -> None:
        self._unusable.setdefault(entry, described(error))
        self._any.set()
        self._urgent.set()


def fetch(plugins: dict[str, PluginFile], engine: bytes, entries: Sequence[ResolvedModel]) -> None:
    """A task for the node on which a replica is about to start.

    The engine comes pickled, since a plugin's class cannot be read before its file is adopted.
    """
    adopt(plugins)
    pickle.loads(engine).fetch(entries)  # noqa: S301  # from the driver, as Ray would send it


def _take_children_along() -> None:
    """However this process ends, end all that it started: a stray vLLM process strands a GPU."""
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    lifeline, held = os.pipe()
    # The shell reads until the pipe's only writer is gone, then kills its own group, which is ours.
    subprocess.Popen(["/bin/sh", "-c", "trap '' INT TERM HUP; read _; kill -9 0"], stdin=lifeline)
    os.close(lifeline)
    writers = [held]
    os.register_at_fork(after_in_child=lambda: os.close(writers.pop()) if writers else None)
