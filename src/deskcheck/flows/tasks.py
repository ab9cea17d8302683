"""Runs stages side by side, each as a Prefect task. One that fails is noted, and the rest go on."""

import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import Any

import duckdb
from prefect import task
from prefect.cache_policies import NO_CACHE
from pyarrow import ArrowException

from deskcheck.errors import BadInput, BrokeOff
from deskcheck.pipeline.control import PASSING, RETRY_SECONDS, Control
from deskcheck.registry import in_plugin_file

_SECONDS_TO_FLUSH = 10
_FORESEEN = (BadInput, BrokeOff, *PASSING, duckdb.Error, ArrowException)


class Tasks:
    def __init__(self, control: Control) -> None:
        self.faults: list[str] = []
        self._control = control
        self._running: list[Future[None]] = []

    def start(
        self,
        name: str,
        work: Callable[[], object],
        then: Callable[[], object] = lambda: None,
        retried: bool = True,
    ) -> None:
        """`then` is called however it ends, so that no stage waits for this one for ever."""
        future: Future[None] = Future()

        def run() -> None:
            try:
                try:
                    self._run(name, work, retried)
                finally:
                    then()
                future.set_result(None)
            except BaseException as error:
                future.set_exception(error)

        self._running.append(future)
        # A daemon, so that a stage that is stuck cannot keep an interrupted run alive.
        threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()

    def join(self) -> None:
        try:
            wait(self._running)
        except BaseException:  # Ctrl-C, or a cancelled Prefect run
            self._control.stop.set()
            wait(self._running, timeout=_SECONDS_TO_FLUSH)
            raise
        for future in self._running:
            future.result()

    def _run(self, name: str, work: Callable[[], object], retried: bool) -> None:
        stop = self._control.stop

        def worth_retrying(_task: Any, _run: Any, state: Any) -> bool:
            passing = isinstance(state.result(raise_on_failure=False), PASSING)
            return retried and passing and not stop.is_set()

        @task(
            name=name.split()[0],
            task_run_name=name.replace("{", "{{").replace("}", "}}"),
            retries=len(RETRY_SECONDS),
            retry_delay_seconds=list(RETRY_SECONDS),
            retry_condition_fn=worth_retrying,
            cache_policy=NO_CACHE,  # the store is the cache
            persist_result=False,
        )
        def stage() -> None:
            work()

        try:
            stage()
        except _FORESEEN as error:
            self._note(f"{name}: {error}")
        except Exception as error:  # a fault of ours or a plugin's: the other stages can still end
            story = "".join(traceback.format_exception(error))
            self._note(f"{name}: {in_plugin_file(story) or story}")

    def _note(self, fault: str) -> None:
        if not self._control.stop.is_set():
            self.faults.append(fault)
            self._control.log(fault)
