"""Stores responses as they arrive, and has them graded on the side."""

import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from deskcheck.errors import BrokeOff
from deskcheck.pipeline.grading import record_grades
from deskcheck.pipeline.missing import PendingRequest
from deskcheck.pipeline.queues import ModelQueue
from deskcheck.pipeline.rows import Key, response_row
from deskcheck.records import Response, Row

_FLUSH_SECONDS = 2.0
_RETRY_SECONDS = (1, 2, 4, 8, 15, 15, 15)
_BACKLOG = 4  # batches waiting for a grade


class Recorder:
    """Asking never waits for grading. What is skipped or fails here, `grade_stored` takes up."""

    def __init__(self, queue: ModelQueue) -> None:
        self._turns: list[Row] = []
        self._queue, self._store, self._log = queue, queue.run.store, queue.control.log
        self._model_id, self._attempt = queue.model.id, queue.run.attempt
        self._waiting: list[tuple[PendingRequest, Row]] = []
        self._flush_at = time.monotonic() + _FLUSH_SECONDS
        self._grader = ThreadPoolExecutor(1, thread_name_prefix="grade")
        self._grading: deque[Future[None]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            self.flush(patient=kind is None)
        finally:
            self._grader.shutdown(wait=kind is None, cancel_futures=kind is not None)

    def add(self, request: PendingRequest, response: Response) -> None:
        question = request.question
        key = Key(
            self._model_id, question["question_id"], question["prompt_id"], request.sample_index
        )
        self._waiting.append((request, response_row(key, response, self._attempt)))
        if self._queue.note_answered(request, response.finish == "failed"):
            self._flush_at = 0.0  # other stages are waiting for this plan

    def add_turn(self, row: Row) -> None:
        self._turns.append({**row, "model_id": self._model_id, "attempt": self._attempt})

    def tick(self) -> None:
        if time.monotonic() >= self._flush_at:
            self.flush()

    def flush(self, patient: bool = True) -> None:
        self._flush_at = time.monotonic() + _FLUSH_SECONDS
        batch = self._waiting
        self._write("turns", self._turns, patient)
        self._turns = []
        self._write("responses", [row for _, row in batch], patient)
        self._waiting = []
        while self._grading and self._grading[0].done():
            self._grading.popleft()
        if batch and len(self._grading) < _BACKLOG:
            self._grading.append(self._grader.submit(self._grade, batch))
        else:
            self._queue.note_stored(request for request, _ in batch)

    def _grade(self, batch: list[tuple[PendingRequest, Row]]) -> None:
        queue = self._queue
        try:
            answers = ((request.plan.study, {**request.question, **row}) for request, row in batch)
            record_grades(self._store, answers, queue.map, queue.terms)
        finally:
            queue.note_stored(request for request, _ in batch)

    def _write(self, table: str, rows: list[Row], patient: bool) -> None:
        """While the store is away or full, these answers are held and nothing more is asked."""
        for seconds in _RETRY_SECONDS if patient else ():
            try:
                return self._store.append(table, rows)
            except OSError as error:
                self._log(f"cannot write to the store, so {len(rows):,} answers are held: {error}")
                time.sleep(seconds)
        try:
            return self._store.append(table, rows)
        except OSError as error:
            raise BrokeOff(f"cannot write to {self._store.location}: {error}") from error
