"""`deskcheck run`: the flow, started from a terminal."""

import argparse
import shlex
from dataclasses import fields

from deskcheck import terminal
from deskcheck.errors import BadInput
from deskcheck.flows.local import evaluate_here
from deskcheck.sweep.overrides import Overrides
from deskcheck.workers.preflight import load_sweep


def run(arguments: argparse.Namespace) -> int:
    if arguments.dry_run and arguments.ask_again:
        raise BadInput("--dry-run cannot count for --ask-again; a run names the spoiled answers")
    overrides = Overrides(**{key.name: getattr(arguments, key.name) for key in fields(Overrides)})
    loaded = load_sweep(
        arguments.sweep,
        arguments.store,
        arguments.limit,
        not arguments.dry_run,
        arguments.sandbox,
        arguments.ask_again,
        overrides,
    )
    if arguments.dry_run:
        from deskcheck.cli.dry_run import dry_run

        print(terminal.printable(dry_run(loaded, terminal.say)))
        return 0
    result = evaluate_here(loaded)
    print(result.summary, flush=True)
    result.check()
    starter = arguments.sweep is None and not overrides.name_the_work
    terminal.say(_next_steps(arguments.store, result.run, starter, "hunt" in loaded.sweep.studies))
    return 0


def _next_steps(store: str, run: str, starter: bool, hunted: bool) -> str:
    where = "" if store == "results" else f" --store {shlex.quote(store)}"
    command = terminal.as_typed("deskcheck")
    wrong = f"SELECT id, problem, expected, answer FROM results WHERE run = '{run}' AND NOT correct"
    if hunted:
        wrong = f"SELECT id, problem, failing_input, answer FROM weaknesses WHERE run = '{run}'"
    steps = [f'{command} sql "{wrong} LIMIT 10"{where}', f"{command} show ID{where}"]
    if starter:
        steps.append(f"{command} run YOUR-SWEEP.yaml   (docs/sweeps.md has one to copy)")
    return "\nTry next:\n  " + "\n  ".join(steps)
