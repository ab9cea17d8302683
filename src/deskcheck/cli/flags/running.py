"""The commands that run sweeps."""

import argparse
from contextlib import suppress

from deskcheck.cli.flags.common import Command, declare_sweep, repeatable, whole


def declare(command: Command) -> None:
    sub = command("run", "run or resume a sweep")
    declare_sweep(sub)
    repeatable(
        sub,
        "--model",
        "models",
        "MODEL",
        "a hub id, a folder, 'ckpt/checkpoint-*' or PROVIDER:NAME",
    )
    sub.add_argument("--base-url", metavar="URL", help="of an OpenAI-compatible server")
    again = "ask its spoiled answers again or, if none is recognised, all of them"
    sub.add_argument("--ask-again", action="append", default=[], metavar="MODEL", help=again)
    sub.add_argument("--dry-run", action="store_true", help="say what would be asked, and stop")

    sub = command("status", "show how far a run is, and whether its driver still lives")
    sub.add_argument("run", nargs="?", metavar="RUN", help="default: the run worked on last")

    sub = command("compare", "compare a model with a baseline, and exit 3 if it regressed")
    named = "a name in the store, or NAME@STEP; a series' name alone is its last step"
    sub.add_argument("model", metavar="MODEL", help=named)
    sub.add_argument("baseline", metavar="BASELINE", help="named in the same way")
    allowed = "the drop in accuracy that is allowed, such as 0.02; default: 0"
    sub.add_argument("--max-drop", type=_share, default=0.0, metavar="D", help=allowed)
    sub.add_argument("--run", metavar="ID", help="that MODEL is from; default: its latest")
    sub.add_argument("--baseline-run", metavar="ID", help="that BASELINE is from")
    listed = "how many lost and how many gained questions to list; default: 10"
    sub.add_argument("--flips", type=whole, default=10, metavar="N", help=listed)

    command("up", "start a Prefect server and worker for this folder, and deploy", store=False)
    command("down", "stop what `up` started in this folder", store=False)
    command("deploy", "register eval/full and eval/smoke on your Prefect server", store=False)

    command("doctor", "say what this machine has and lacks, and how to mend it")


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(
        f"expected a share below 1, as 0.02 for 2 points, not {text!r}"
    )
