"""The commands that make or inspect programs and questions."""

from pathlib import Path

from deskcheck.cli.flags.common import (
    Command,
    day,
    declare_sandbox,
    declare_split,
    declare_sweep,
    positive,
)


def declare(command: Command) -> None:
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

    sub = command(
        "questions", "write a sweep's questions as a data set, with no model", store=False
    )
    declare_sweep(sub)
    sub.add_argument("--out", required=True, metavar="DIR", help="gets a file for each split")
    declare_split(sub)
    sub.add_argument(
        "--layout", choices=["hf", "trl", "verl", "sft"], default="hf", help="default: hf"
    )
    summary = "of a worked answer in sft; default: %(default)s"
    sub.add_argument("--max-characters", type=positive, default=8000, metavar="N", help=summary)
    summary = "processes, each with a sandbox; default: one for each core"
    sub.add_argument("--workers", type=positive, metavar="N", help=summary)
    summary = "also keep the questions in this store, for `score`; default: none"
    sub.add_argument("--store", metavar="PATH_OR_URL", help=summary)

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
    declare_sandbox(sub)
