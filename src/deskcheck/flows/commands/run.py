"""`deskcheck run`: the flow, started from a terminal."""

import argparse
import os
import shlex
import shutil
import signal
import sys
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

from deskcheck import terminal
from deskcheck.errors import BrokeOff
from deskcheck.flows import embedded
from deskcheck.flows.job import Job, read_job
from deskcheck.store.files import Store

if TYPE_CHECKING:
    from deskcheck.flows.evaluation import Ending
    from deskcheck.flows.rig import Rig


def run(arguments: argparse.Namespace) -> int:
    job = read_job(
        arguments.sweep, arguments.store, arguments.limit, not arguments.dry_run, arguments.sandbox
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if arguments.dry_run:
        from deskcheck.flows.dry_run import dry_run

        print(terminal.printable(dry_run(job, _say)))
        return 0
    ending = _run(job, Store(arguments.store))
    print(ending.summary, flush=True)
    ending.check()
    _say(_next_steps(arguments.store, ending.run, starter=arguments.sweep is None))
    return 0


def _run(job: Job, store: Store) -> "Ending":
    _say(f"{job.sweep.name}: starting Ray and Prefect")
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with ExitStack() as stack:
        configured = os.environ.get("PREFECT_API_URL")
        server = None if configured else stack.enter_context(embedded.starting())

        from deskcheck.flows.rig import rig_for

        rig = stack.enter_context(rig_for(job, _say))

        from prefect import settings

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
            stack.callback(_drain_events)
        return _in_flow(job, store, rig, server)


def _in_flow(job: Job, opened: Store, rig: "Rig", server: embedded.Server | None) -> "Ending":
    from prefect import flow, get_client, get_run_logger

    from deskcheck.flows.evaluation import attempt

    endings = []

    @flow(name="eval", persist_result=False)
    def evaluate(sweep: str, store: str, limit: int | None) -> None:
        logger = get_run_logger()

        def log(message: str) -> None:
            logger.info(message)
            _say(message)

        endings.append(attempt(job, opened, rig, log, artifacts=server is None))
        endings[0].check()

    if server:
        server.wait()
    elif problem := (client := get_client(sync_client=True)).api_healthcheck():
        raise BrokeOff(
            f"cannot reach the Prefect server at {client.api_url} ({problem}); "
            "start it, or unset PREFECT_API_URL to run without one"
        )
    try:
        evaluate(str(job.path), str(opened.location), job.sweep.limit)
    except Exception as error:
        if not endings:
            raise
        if not endings[0].faults:
            _say(f"the results are stored, but Prefect could not be told: {error}")
    return endings[0]


def _drain_events() -> None:
    """Or Prefect would try at exit to send them to a server that is gone."""
    from prefect.events.worker import EventsWorker

    EventsWorker.drain_all(timeout=5)


def _say(message: str) -> None:
    with suppress(OSError):  # a terminal or a pipe that has gone must not end the sweep
        print(terminal.printable(message), file=sys.stderr, flush=True)


def _next_steps(store: str, run: str, starter: bool) -> str:
    where = "" if store == "results" else f" --store {shlex.quote(store)}"
    command = "deskcheck" if shutil.which("deskcheck") else os.path.relpath(sys.argv[0])
    wrong = f"SELECT id, problem, expected, answer FROM results WHERE run = '{run}' AND NOT correct"
    steps = [f'{command} sql "{wrong} LIMIT 10"{where}', f"{command} show ID{where}"]
    if starter:
        steps.append(f"{command} run YOUR-SWEEP.yaml   (docs/sweeps.md has one to copy)")
    return "\nTry next:\n  " + "\n  ".join(steps)
