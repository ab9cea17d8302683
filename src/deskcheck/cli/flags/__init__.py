"""Every command's flags. They stand apart from the commands, which are slow to import."""

import argparse

from deskcheck.cli.flags import data, outside, pages, running, store

_GROUPS = (running, store, pages, outside, data)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="deskcheck",
        description="Measures whether a language model follows what code does when it runs.",
        epilog="Exit status: 0 done, 1 requests failed or the work broke off, 2 bad input, "
        "3 a regression.",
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

    for group in _GROUPS:
        group.declare(command)
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"deskcheck {version('deskcheck')}")
        parser.exit()
