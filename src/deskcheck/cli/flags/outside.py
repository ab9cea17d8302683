"""The commands that take in answers, reasoning and reviews made elsewhere."""

from pathlib import Path

from deskcheck.cli.flags.common import Command, declare_sandbox, positive, repeatable


def declare(command: Command) -> None:
    sub = command("score", "grade answers that were made elsewhere")
    sub.add_argument("answers", type=Path, help="rows of id and response, or a tool's log")
    sub.add_argument("--model", metavar="NAME", help="who gave them; default: as the file says")
    sub.add_argument("--dataset", metavar="FORMAT[:PATH]", help="not for rows with a question_id")
    sub.add_argument("--task", choices=["output", "input"], help="what the answers predict")
    sub.add_argument("--answer-pattern", metavar="REGEX", help="its first group is the answer")
    sub.add_argument("--diagnose", action="store_true", help="find where the wrong ones went wrong")
    sub.add_argument("--encoding", metavar="NAME", help="of the answers; default: detected")
    declare_sandbox(sub, command("regrade", "grade stored responses again, with no model"))

    sub = command("diagnose", "find where reasoning made elsewhere went wrong", store=False)
    sub.add_argument("traces", type=Path, help="JSON Lines of id, code (a script) and trace")
    sub.add_argument("--reader", metavar="MODEL", help="reads out the claims; as `run --model`")
    sub.add_argument("--base-url", metavar="URL", help="of an OpenAI-compatible server")
    repeatable(sub, "--set", "settings", "KEY=VALUE", "a key of the reader, as in max_tokens=4096")
    declare_sandbox(sub)

    sub = command("review", "draw diagnoses for a person to check, or take their word back")
    sub.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a sample, filled in")
    sub.add_argument("--reviewer", metavar="NAME", help="who filled it in")
    sub.add_argument("--encoding", metavar="NAME", help="of that file; default: detected")
    sub.add_argument("--out", type=Path, metavar="FILE", help="the CSV file to draw a sample into")
    sub.add_argument("--size", type=positive, metavar="N", help="for each model; default: 50")
    sub.add_argument("--seed", type=int, metavar="N", help="default: 0")
    sub.add_argument("--run", metavar="ID", help="default: the last that has diagnoses")
    sub.add_argument("--model", metavar="NAME", help="default: every model of the run")
