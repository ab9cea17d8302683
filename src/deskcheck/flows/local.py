"""Runs the flow in this process. Ray and a private Prefect server start side by side."""

import os
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from deskcheck import terminal
from deskcheck.flows import embedded, prefect_private, services
from deskcheck.report.tracking import check_trackers
from deskcheck.store.files import Store
from deskcheck.workers.preflight import LoadedSweep

if TYPE_CHECKING:
    from deskcheck.flows.evaluation import RunResult


def evaluate_here(loaded: LoadedSweep) -> "RunResult":
    check_trackers(loaded.sweep.track)
    store = Store(loaded.location.root)
    terminal.say(f"{loaded.sweep.name}: starting Ray and Prefect")
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with ExitStack() as stack:
        configured = os.environ.get("PREFECT_API_URL")
        server = None if configured else stack.enter_context(embedded.starting())

        from deskcheck.workers.runtime import start_runtime

        runtime = stack.enter_context(start_runtime(loaded, terminal.say))

        from prefect import settings

        from deskcheck.flows.evaluation import evaluate_prepared

        if server and settings.get_current_settings().api.url:  # from a profile or prefect.toml
            server.process.communicate()
            server = None
        if server:
            private: dict[Any, object] = {
                settings.PREFECT_API_URL: server.url,
                settings.PREFECT_LOGGING_TO_API_ENABLED: False,
            }
            stack.enter_context(settings.temporary_settings(private))
            os.environ["no_proxy"] = ",".join(filter(None, [os.getenv("no_proxy"), "127.0.0.1"]))
            stack.callback(prefect_private.drain_events)
            server.wait()
        else:
            services.check_server()
        return evaluate_prepared(loaded, store, runtime, terminal.say, artifacts=server is None)
