"""Keeps a model supplied from its queue, and records what comes back."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from deskcheck.pipeline.control import POLL_SECONDS
from deskcheck.pipeline.dialogue import Dialogue, EngineTurn, study_follow_up
from deskcheck.pipeline.queues import ModelQueue
from deskcheck.pipeline.recorder import Recorder
from deskcheck.records import Message


class Asker(Protocol):
    """A model's engine. It has no room while it is not loaded."""

    @property
    def engine_version(self) -> str | None: ...
    @property
    def loaded(self) -> bool: ...
    @property
    def room(self) -> int: ...
    def submit(self, key: Any, messages: Sequence[Message], seed: int, affinity: str) -> None: ...
    def poll(self, timeout: float) -> Sequence[tuple[Any, EngineTurn]]: ...


def ask(queue: ModelQueue, asker: Asker) -> None:
    """Until the queue is over. If it raises, the queue is given up and nothing waits for it."""
    threading.Thread(target=queue.read_ahead, daemon=True).start()
    try:
        with Recorder(queue) as recorder, ThreadPoolExecutor(1, "follow-up") as side:
            _Loop(queue, asker, recorder, side).run()
    finally:
        queue.abandon()


@dataclass
class _Loop:
    queue: ModelQueue
    asker: Asker
    recorder: Recorder
    side: ThreadPoolExecutor
    _engine_version: str | None = None
    _sent: dict[int, Dialogue] = field(default_factory=dict)
    _keys: Iterator[int] = field(default_factory=itertools.count)
    _deciding: deque[tuple[list[Dialogue], Future[list[Sequence[Message] | str | None]]]] = field(
        default_factory=deque
    )

    def run(self) -> None:
        queue, control = self.queue, self.queue.control
        while not (demand := queue.demand()).over:
            control.check()
            while self._deciding and self._deciding[0][1].done():
                dialogues, decided = self._deciding.popleft()
                for dialogue, messages in zip(dialogues, decided.result(), strict=True):
                    self._go_on(dialogue, messages)
            if demand.waiting and not (self.asker.loaded and (self._sent or self._deciding)):
                control.check_may_ask()  # a spent budget lets only those under way finish
            room = 0 if control.spent else self.asker.room
            room -= sum(len(dialogues) for dialogues, _ in self._deciding) // 2
            for request in queue.take(room):
                self._send(Dialogue(request, queue.model.reading))
            if demand.waiting or self._sent:
                self._receive(POLL_SECONDS / 5 if self._deciding else POLL_SECONDS)
            else:
                time.sleep(POLL_SECONDS)
            self.recorder.tick()

    def _send(self, dialogue: Dialogue) -> None:
        request, key = dialogue.request, next(self._keys)
        turn, prompt_id = len(dialogue.response.turns), request.question["prompt_id"]
        seed = self.queue.model.seed_for(prompt_id, request.sample_index, turn)
        self._sent[key] = dialogue
        self.asker.submit(key, dialogue.messages, seed, request.question["problem"])

    def _receive(self, timeout: float) -> None:
        queue, undecided, tokens = self.queue, [], 0
        for key, completion in self.asker.poll(timeout):
            dialogue = self._sent.pop(key)
            dialogue.hear(completion)
            tokens += (completion.prompt_tokens or 0) + (completion.completion_tokens or 0)
            if completion.finish != "stop":
                self._go_on(dialogue, None)
            elif dialogue.question.interactive:
                undecided.append(dialogue)
            else:
                self._go_on(dialogue, dialogue.fixed_follow_up())
        queue.tokens += tokens
        queue.control.spend(tokens)
        if self._engine_version != (version := self.asker.engine_version):
            self._engine_version = version
            queue.control.retrying(lambda: queue.run.note_engine(queue.model.name, version))
        if undecided:
            states = [(d.request.plan.study, d.question, d.response) for d in undecided]
            decided = self.side.submit(
                queue.control.retrying, lambda: list(queue.map(study_follow_up, states))
            )
            self._deciding.append((undecided, decided))

    def _go_on(self, dialogue: Dialogue, messages: Sequence[Message] | str | None) -> None:
        if isinstance(messages, str):
            failed = replace(dialogue.response, finish="failed", error=messages)
            self.recorder.add(dialogue.request, failed)
        elif messages:
            dialogue.messages = messages
            self._send(dialogue)
        else:
            self.recorder.add(dialogue.request, dialogue.response)
