"""The commands that run sweeps."""

from pathlib import Path

from deskcheck.cli.flags.common import Command, positive
from deskcheck.sandbox.protocol import SANDBOX_KINDS


def declare(command: Command) -> None:
    sub = command("run", "run or resume a sweep")
    sub.add_argument(
        "sweep",
        nargs="?",
        type=Path,
        help="a YAML file, or a shipped sweep such as smoke; default: the starter sweep",
    )
    for flag, into, metavar, summary in (
        ("--model", "models", "MODEL", "a hub id, a folder, or PROVIDER:NAME as openai:gpt-5.2"),
        ("--dataset", "datasets", "FORMAT[:PATH]", "such as cruxeval or programs:ours.csv"),
        ("--study", "studies", "STUDY", "such as output"),
        ("--set", "settings", "KEY=VALUE", "any key of the sweep, as in models.max_tokens=4096"),
    ):
        described = f"{summary}; may be repeated"
        sub.add_argument(
            flag, dest=into, action="append", default=[], metavar=metavar, help=described
        )
    sub.add_argument("--base-url", metavar="URL", help="of an OpenAI-compatible server")
    sub.add_argument("--limit", type=positive, metavar="N", help="programs from each data set")
    sub.add_argument("--sandbox", choices=SANDBOX_KINDS, help="in place of the sweep's own")
    again = "ask its spoiled answers again or, if none is recognised, all of them"
    sub.add_argument("--ask-again", action="append", default=[], metavar="MODEL", help=again)
    sub.add_argument("--dry-run", action="store_true", help="say what would be asked, and stop")

    sub = command("status", "show how far a run is, and whether its driver still lives")
    sub.add_argument("run", nargs="?", metavar="RUN", help="default: the run worked on last")

    command("up", "start a Prefect server and worker for this folder, and deploy", store=False)
    command("down", "stop what `up` started in this folder", store=False)
    command("deploy", "register eval/full and eval/smoke on your Prefect server", store=False)

    command("doctor", "say what this machine has and lacks, and how to mend it")
