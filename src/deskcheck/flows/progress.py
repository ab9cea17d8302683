"""A run's progress: a line in the log, a bar in Prefect's UI, and rows for `deskcheck status`."""

import os
import socket
import threading
import time
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from datetime import UTC, datetime, timedelta
from typing import Any, Self
from uuid import UUID

from prefect.artifacts import create_progress_artifact, update_progress_artifact

from deskcheck.pipeline.postprocessing import Postprocessor
from deskcheck.pipeline.runs import HEARTBEAT_SECONDS, Run
from deskcheck.workers.metering import GpuTime
from deskcheck.workers.scheduler import Scheduler

_FIRST_SECONDS = 3.0


class Progress:
    """Reports from threads of its own, so that a slow Prefect server holds up nothing."""

    def __init__(
        self,
        run: Run,
        processors: Mapping[str, Postprocessor],
        scheduler: Scheduler,
        plans: Collection[Future[Any]],
        bar: bool,
    ) -> None:
        self._run, self._processors = run, processors
        self._scheduler, self._plans = scheduler, plans
        self._log = next(iter(processors.values())).queue.control.log
        self._since = datetime.now(UTC)
        self._artifact: UUID | None = None
        self._over = threading.Event()
        self._threads = [
            threading.Thread(target=copy_context().run, args=(self._repeat, report), daemon=True)
            for report in (self._report, self._draw)[: 1 + bar]
        ]

    def __enter__(self) -> Self:
        self._store(self._rows())
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        for thread in self._threads:
            thread.join(timeout=10 if thread is self._threads[0] else 2)

    def _repeat(self, report: Any) -> None:
        pause, last = _FIRST_SECONDS, False
        while not last:
            last = self._over.wait(pause)
            pause = min(pause * 1.2, HEARTBEAT_SECONDS)
            report()

    def _report(self) -> None:
        self._store(rows := self._rows())
        self._log(self._line(rows))

    def _store(self, rows: list[dict[str, Any]]) -> None:
        with suppress(OSError):  # the stages will report a store that is away or full
            self._run.append("progress", rows)

    def _rows(self) -> list[dict[str, Any]]:
        rows, scheduler, seconds_left = [], self._scheduler, self._seconds_left()
        for name, processor in self._processors.items():
            feeds, queue = processor.queue.feeds(), processor.queue
            stored = sum(feed.missing.answered for feed in feeds)
            hopeless = sum(feed.missing.hopeless for feed in feeds)
            rows.append(
                {
                    "attempt": self._run.attempt,
                    "since": self._since,
                    "host": socket.gethostname(),
                    "pid": os.getpid(),
                    "model": name,
                    "done": stored + sum(feed.answered for feed in feeds) - queue.failed,
                    "failed": queue.failed + hopeless,
                    "known": stored + hopeless + sum(feed.wanted for feed in feeds),
                    "plans_left": sum(not plan.done() for plan in self._plans),
                    "seconds_left": seconds_left,
                    "replicas": scheduler.replicas.get(name, 0),
                    **vars(scheduler.gpu_time.get(name, GpuTime())),
                }
            )
        return rows

    def _seconds_left(self) -> float | None:
        """Before the first answer, the scheduler knows only how long the requests have waited."""
        queues = (processor.queue for processor in self._processors.values())
        answered = any(sum(f.answered for f in queue.feeds()) > queue.failed for queue in queues)
        return self._scheduler.seconds_left if answered else None

    def _line(self, rows: list[dict[str, Any]]) -> str:
        done, failed, known = (sum(row[key] for row in rows) for key in ("done", "failed", "known"))
        queues = [processor.queue for processor in self._processors.values()]
        parts = [f"{done:,} of {known:,} requests"]
        if failed:
            parts.append(f"{failed:,} failed")
        if plans_left := rows[0]["plans_left"]:
            parts.append(f"{plans_left} of {len(self._plans)} plans still to be made")
        if diagnosed := sum(processor.diagnosed for processor in self._processors.values()):
            parts.append(f"{diagnosed:,} diagnosed")
        answered = sum(feed.answered for queue in queues for feed in queue.feeds())
        if answered and (began := self._scheduler.first_ready_at):
            seconds = time.monotonic() - began
            rate, tokens = answered / seconds, sum(queue.tokens for queue in queues)
            parts.append(f"{rate:,.1f}/s" if rate >= 1 else f"{rate * 60:.1f}/min")
            parts += [f"{tokens / seconds:,.0f} tokens/s"] if tokens else []
        if (left := rows[0]["seconds_left"]) and not self._over.is_set():
            parts.append(f"about {timedelta(seconds=round(left))} left")
        return ", ".join(parts)

    def _draw(self) -> None:
        rows = self._rows()
        percent = 100 * sum(row["done"] for row in rows) / max(1, sum(row["known"] for row in rows))
        with suppress(Exception):  # the server is away: the next report catches up
            if self._artifact is None:
                self._artifact = create_progress_artifact(percent, description="requests")  # type: ignore[assignment]
            else:
                update_progress_artifact(self._artifact, percent)
