"""Keeps a model supplied from its queue, and records what comes back."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from deskcheck.errors import BrokeOff
from deskcheck.pipeline.account import Account
from deskcheck.pipeline.control import POLL_SECONDS
from deskcheck.pipeline.dialogue import Dialogue, SandboxStep, turn_row
from deskcheck.pipeline.prices import characters_in
from deskcheck.pipeline.queues import ModelQueue
from deskcheck.pipeline.recorder import Recorder
from deskcheck.pipeline.rows import serials
from deskcheck.records import Completion, Message, ToolSpec
from deskcheck.store.database import fetch

TRIES = 4  # for a turn whose reply breaks off. Each may be billed, so each passes the budget.
_LOOKED_AT_ONCE = 256
_BEGUN = "SELECT count(*) AS n FROM _turns_by_prompt($model)"

_Decision = Sequence[Message] | str | None


class Asker(Protocol):
    """A model's engine. It has no room while it is not loaded."""

    @property
    def engine_version(self) -> str | None: ...
    @property
    def loaded(self) -> bool: ...
    @property
    def room(self) -> int: ...
    def submit(
        self,
        key: Any,
        messages: Sequence[Message],
        seed: int,
        affinity: str,
        tools: Sequence[ToolSpec],
    ) -> None: ...
    def poll(self, timeout: float) -> Sequence[tuple[Any, Completion]]:
        """The key is None for a request of the asker's own."""


def ask(queue: ModelQueue, asker: Asker) -> None:
    """Until the queue is over. If it raises, the queue is given up and nothing waits for it."""
    with Recorder(queue) as recorder:
        ask_into(recorder, queue, asker, Account(queue.control.budget, queue.model, False))


def ask_into(recorder: Recorder, queue: ModelQueue, asker: Asker, account: Account) -> None:
    threading.Thread(target=queue.read_ahead, daemon=True).start()
    account.open()
    try:
        with closing(account), ThreadPoolExecutor(1, "follow-up") as side:
            _Loop(queue, asker, recorder, account, side).run()
    finally:
        try:
            recorder.flush(patient=False)
        finally:
            queue.abandon()


@dataclass
class _Loop:
    queue: ModelQueue
    asker: Asker
    recorder: Recorder
    account: Account
    side: ThreadPoolExecutor
    _engine_version: str | None = None
    _explained: bool = False
    _any_begun: bool | None = None
    _ready: deque[Dialogue] = field(default_factory=deque)  # waiting for room in the budget
    _sent: dict[Dialogue, int] = field(default_factory=dict)  # with the request's characters
    _undecided: list[tuple[Dialogue, SandboxStep]] = field(default_factory=list)
    _deciding: deque[tuple[list[Dialogue], Future[list[_Decision]]]] = field(default_factory=deque)

    def run(self) -> None:
        queue = self.queue
        while not (demand := queue.demand()).over:
            queue.control.check()
            while self._deciding and self._deciding[0][1].done():
                dialogues, decided = self._deciding.popleft()
                for dialogue, decision in zip(dialogues, decided.result(), strict=True):
                    self._go_on(dialogue, decision)
            if demand.waiting and (cause := self.account.spent):
                self._wind_up(cause)
            else:
                self._send_ready()
                busy = sum(len(dialogues) for dialogues, _ in self._deciding) // 2
                self._begin(0 if self._ready else self.asker.room - busy)
                self._send_ready()
            if demand.waiting or self._sent:
                self._receive(POLL_SECONDS / 5 if self._deciding else POLL_SECONDS)
            else:
                time.sleep(POLL_SECONDS)
            self._decide()
            self.recorder.tick()

    def _wind_up(self, cause: str) -> None:
        """What is under way may finish, and so may a dialogue whose stored turns complete it."""
        queue = self.queue
        if self._any_begun is None:
            [begun] = fetch(queue.run.store.location, _BEGUN, model=queue.model.id)
            self._any_begun = begun["n"] > 0
        if self._any_begun and not queue.all_taken():
            self._begin(_LOOKED_AT_ONCE)
        elif not (self._deciding or (self._sent and self.asker.loaded)):
            raise BrokeOff(cause)
        self._ready.clear()

    def _begin(self, most: int) -> None:
        for request in self.queue.take(most):
            dialogue = Dialogue(request, self.queue.model.reading)
            if dialogue.resumed:
                self._go_on(dialogue, dialogue.next_step())
            else:
                self._ready.append(dialogue)

    def _send_ready(self) -> None:
        while self._ready:
            dialogue = self._ready[0]
            messages, tools = dialogue.outgoing(self.queue.native_tools)
            if not self.account.hold(dialogue, messages, tools):
                self._explain_waiting()
                return
            request, turn = self._ready.popleft().request, len(dialogue.response.turns)
            seed = self.queue.model.seed_for(
                request.question["prompt_id"], request.sample_index, turn
            )
            self._sent[dialogue] = characters_in(messages)
            self.asker.submit(dialogue, messages, seed, request.question["problem"], tools)

    def _explain_waiting(self) -> None:
        if not self._explained:
            self._explained = True
            self.queue.control.log(
                f"{self.queue.model.name}: the budget allows {len(self._sent):,} of its requests "
                "at a time, as each is counted at max_tokens until it is answered"
            )

    def _receive(self, timeout: float) -> None:
        queue = self.queue
        for dialogue, reply in self.asker.poll(timeout):
            reply = self.account.priced(reply, self._sent.pop(dialogue, 0))
            queue.tokens += (reply.prompt_tokens or 0) + (reply.completion_tokens or 0)
            if dialogue:
                self._hear(dialogue, reply)
            elif reply.prompt_tokens:  # the asker's own request, which is stored only for its cost
                unused = replace(reply, finish="failed")
                self.recorder.add_turn(turn_row({"serial": serials.take()}, unused))
            self.account.settle(dialogue, reply)
        if self._engine_version != (version := self.asker.engine_version):
            self._engine_version = version
            queue.control.retrying(lambda: queue.run.note_engine(queue.model.name, version))

    def _hear(self, dialogue: Dialogue, reply: Completion) -> None:
        queue, failed = self.queue, reply.finish == "failed"
        request = dialogue.request_row() if failed or dialogue.may_go_on else {}
        if failed and (reply.prompt_tokens or reply.completion_tokens):
            self.recorder.add_turn(turn_row(request, reply))
        if reply.fault == "no tools":
            if queue.native_tools:
                queue.control.log(f"{queue.model.name}: tools go through text tags ({reply.error})")
            queue.native_tools = False
            self._ready.appendleft(dialogue)
        elif reply.fault == "broke off" and dialogue.tries + 1 < TRIES:
            dialogue.tries += 1
            self._ready.appendleft(dialogue)
        else:
            dialogue.hear(reply)
            if step := dialogue.next_step():
                self.recorder.add_turn(turn_row(request, reply))
            self._go_on(dialogue, step)

    def _go_on(self, dialogue: Dialogue, step: _Decision | SandboxStep) -> None:
        if isinstance(step, SandboxStep):
            self._undecided.append((dialogue, step))
        elif isinstance(step, str):
            self.recorder.add(
                dialogue.request, replace(dialogue.response, finish="failed", error=step)
            )
        elif step:
            dialogue.go_on(step)
            self._ready.appendleft(dialogue)
        else:
            self.recorder.add(dialogue.request, dialogue.response)

    def _decide(self) -> None:
        if self._undecided:
            queue, steps = self.queue, [step for _, step in self._undecided]
            decided = self.side.submit(
                queue.control.retrying, lambda: list(queue.map(SandboxStep.take, steps))
            )
            self._deciding.append(([dialogue for dialogue, _ in self._undecided], decided))
            self._undecided = []
