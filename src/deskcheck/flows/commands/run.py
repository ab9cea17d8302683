"""`deskcheck run`: the flow, started from a terminal."""

import argparse
import os
import shlex
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from deskcheck import terminal
from deskcheck.errors import BadInput
from deskcheck.flows import embedded, prefect_private, services
from deskcheck.flows.job import Job, read_job
from deskcheck.store.files import Store

if TYPE_CHECKING:
    from deskcheck.flows.evaluation import Ending


def run(arguments: argparse.Namespace) -> int:
    if arguments.dry_run and arguments.ask_again:
        raise BadInput("--dry-run cannot count for --ask-again; a run names the spoiled answers")
    job = read_job(
        arguments.sweep,
        arguments.store,
        arguments.limit,
        not arguments.dry_run,
        arguments.sandbox,
        arguments.ask_again,
    )
    if arguments.dry_run:
        from deskcheck.flows.dry_run import dry_run

        print(terminal.printable(dry_run(job, terminal.say)))
        return 0
    ending = _run(job, Store(arguments.store))
    print(ending.summary, flush=True)
    ending.check()
    terminal.say(_next_steps(arguments.store, ending.run, starter=arguments.sweep is None))
    return 0


def _run(job: Job, store: Store) -> "Ending":
    terminal.say(f"{job.sweep.name}: starting Ray and Prefect")
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with ExitStack() as stack:
        configured = os.environ.get("PREFECT_API_URL")
        server = None if configured else stack.enter_context(embedded.starting())

        from deskcheck.flows.rig import rig_for

        rig = stack.enter_context(rig_for(job, terminal.say))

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
        return evaluate_prepared(job, store, rig, terminal.say, artifacts=server is None)


def _next_steps(store: str, run: str, starter: bool) -> str:
    where = "" if store == "results" else f" --store {shlex.quote(store)}"
    command = terminal.as_typed("deskcheck")
    wrong = f"SELECT id, problem, expected, answer FROM results WHERE run = '{run}' AND NOT correct"
    steps = [f'{command} sql "{wrong} LIMIT 10"{where}', f"{command} show ID{where}"]
    if starter:
        steps.append(f"{command} run YOUR-SWEEP.yaml   (docs/sweeps.md has one to copy)")
    return "\nTry next:\n  " + "\n  ".join(steps)
