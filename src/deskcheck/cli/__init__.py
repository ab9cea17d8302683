"""The `deskcheck` command. A command's module is imported only when it runs, to start fast."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date
from importlib import import_module
from pathlib import Path
from threading import current_thread, main_thread

from deskcheck import telemetry, terminal
from deskcheck.errors import BadInput, BrokeOff
from deskcheck.sandbox.protocol import SANDBOX_KINDS, SandboxError

DONE, INCOMPLETE, BAD_INPUT = 0, 1, 2


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="deskcheck",
        description="Measures whether a language model follows what code does when it runs.",
        epilog="Exit status: 0 done, 1 requests failed or the work broke off, 2 bad input.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, store: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if store:
            sub.add_argument(
                "--store", default="results", metavar="PATH_OR_URL", help="default: results"
            )
        return sub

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

    sub = command("score", "grade answers that were made elsewhere")
    sub.add_argument("answers", type=Path, help="rows of id and response, or a tool's log")
    sub.add_argument("--model", metavar="NAME", help="who gave them; default: as the file says")
    sub.add_argument("--dataset", metavar="FORMAT[:PATH]", help="not for rows with a question_id")
    sub.add_argument("--task", choices=["output", "input"], help="what the answers predict")
    sub.add_argument("--answer-pattern", metavar="REGEX", help="its first group is the answer")
    sub.add_argument("--diagnose", action="store_true", help="find where the wrong ones went wrong")
    sub.add_argument("--encoding", metavar="NAME", help="of the answers; default: detected")
    for grading in (sub, command("regrade", "grade stored responses again, with no model")):
        grading.add_argument("--sandbox", choices=SANDBOX_KINDS, default="auto")

    sub = command("diagnose", "find where reasoning made elsewhere went wrong", store=False)
    sub.add_argument("traces", type=Path, help="JSON Lines of id, code (a script) and trace")
    sub.add_argument("--reader", metavar="MODEL", help="reads out the claims; as `run --model`")
    sub.add_argument("--base-url", metavar="URL", help="of an OpenAI-compatible server")
    key = "a key of the reader, as in max_tokens=4096; may be repeated"
    sub.add_argument(
        "--set", dest="settings", action="append", default=[], metavar="KEY=VALUE", help=key
    )
    sub.add_argument("--sandbox", choices=SANDBOX_KINDS, default="auto")

    sub = command("review", "draw diagnoses for a person to check, or take their word back")
    sub.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a sample, filled in")
    sub.add_argument("--reviewer", metavar="NAME", help="who filled it in")
    sub.add_argument("--encoding", metavar="NAME", help="of that file; default: detected")
    sub.add_argument("--out", type=Path, metavar="FILE", help="the CSV file to draw a sample into")
    sub.add_argument("--size", type=positive, metavar="N", help="for each model; default: 50")
    sub.add_argument("--seed", type=int, metavar="N", help="default: 0")
    sub.add_argument("--run", metavar="ID", help="default: the last that has diagnoses")
    sub.add_argument("--model", metavar="NAME", help="default: every model of the run")

    sub = command("sql", "query the store")
    sub.add_argument("query", help='such as "FROM accuracy"; "SHOW TABLES" lists the views')
    sub.add_argument("--format", choices=["table", "csv", "json"], default="table")

    sub = command("export", "write a view or a query as a file, or questions as a data set")
    sub.add_argument("source", metavar="VIEW_OR_QUERY", help="such as accuracy, or questions")
    sub.add_argument("--out", metavar="PATH", help="default: standard output")
    sub.add_argument(
        "--format",
        choices=["parquet", "csv", "jsonl", "markdown", "latex", "dataset"],
        help="default: by the ending of --out, or else csv",
    )
    sub.add_argument("--run", metavar="ID", help="default: all runs; for questions, the latest")
    sub.add_argument("--verbatim", action="store_true", help="leave formulas in CSV as they are")

    sub = command("report", "write one run's findings, figures and failures as one HTML file")
    sub.add_argument(
        "--out", type=Path, default="report.html", metavar="FILE", help="default: report.html"
    )
    sub.add_argument("--run", metavar="ID", help="default: the run that was worked on last")
    show = command("show", "show one answer beside the real execution")
    show.add_argument("id", metavar="ID", help="an id from `results`, or its beginning")
    show.add_argument("--full", action="store_true", help="with the prompts and the whole trace")
    for tracing in (sub, show):
        tracing.add_argument("--sandbox", choices=SANDBOX_KINDS, default="auto")

    summary = "assemble and run a program of the small machine, with its trace"
    actions = command("vm", summary, store=False).add_subparsers(required=True, metavar="ACTION")
    sub = actions.add_parser("run", help=summary, description=summary, allow_abbrev=False)
    sub.add_argument("file", type=Path, help="the assembly; - for standard input")
    sub.add_argument("--input", metavar="VALUES", help="such as 5,7, in place of its .input line")
    sub.add_argument("--states", action="store_true", help="print every state in full")

    sub = command("datasets", "list the data sets, or show how one is read", store=False)
    sub.add_argument("dataset", nargs="?", metavar="FORMAT[:PATH]", help="such as programs:a.csv")
    sub.add_argument("--rows", action="store_true", help="print each input as a JSON line")
    sub.add_argument("--encoding", metavar="NAME", help="such as cp1250; default: detected")

    sub = command("mine", "make a data set of the calls in a repository's tests", store=False)
    sub.add_argument("repository", type=Path, metavar="REPO", help="its folder")
    sub.add_argument("--out", type=Path, required=True, metavar="DIR", help="the data set's folder")
    sub.add_argument("--tests", default="", metavar="CMD", help="default: doctests and pytest")
    where = sub.add_mutually_exclusive_group()
    where.add_argument("--python", type=Path, metavar="PATH", help="default: deskcheck's own")
    where.add_argument("--image", metavar="NAME", help="an image that has its packages")
    sub.add_argument("--since", type=day, metavar="DATE", help="only code that changed since then")
    for flag, default, summary in (
        ("--max-lines", 300, "of the code that a question shows"),
        ("--timeout", 3600, "seconds for all the tests"),
    ):
        described = f"{summary}; default: {default}"
        sub.add_argument(flag, type=positive, default=default, metavar="N", help=described)
    sub.add_argument("--sandbox", choices=SANDBOX_KINDS, default="auto")

    command("doctor", "say what this machine has and lacks, and how to mend it")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    telemetry.apply()
    try:
        with _signals_interrupt():
            command = import_module(f"deskcheck.cli.commands.{arguments.command}")
            status: int = command.run(arguments)
        sys.stdout.flush()
    except BadInput as error:
        return _fail(error, BAD_INPUT)
    except BrokenPipeError:  # as in `deskcheck sql ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return DONE
    except (BrokeOff, SandboxError, OSError) as error:
        return _fail(error, INCOMPLETE)
    except KeyboardInterrupt:
        return _fail("interrupted; what was stored is kept", INCOMPLETE)
    return status


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, not {text!r}")
    return int(text)


def day(text: str) -> date:
    try:
        return date.fromisoformat(f"{text}-01" if len(text) == len("2026-01") else text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a date as 2026-01-31, not {text!r}") from None


@contextmanager
def _signals_interrupt() -> Iterator[None]:
    """SIGTERM and a closed terminal end a command as Ctrl-C does. Under `nohup` it goes on."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the shell and the kernel each send one
        raise KeyboardInterrupt

    with ExitStack() as stack:
        for number in signal.SIGTERM, signal.SIGHUP:
            if signal.getsignal(number) == signal.SIG_DFL and current_thread() is main_thread():
                stack.callback(signal.signal, number, signal.signal(number, interrupt))
        yield


def _fail(cause: object, status: int) -> int:
    terminal.say(f"deskcheck: {cause}")
    return status


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"deskcheck {version('deskcheck')}")
        parser.exit()
