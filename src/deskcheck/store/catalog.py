"""Finds the `.sql` files that define the views, and reads their descriptions.

A file is named for the view that it creates. A name that starts with `_` is not public. Its
opening comment is the view's description, then a `-- column: description` line for each column
that the glossary lacks. Other packages name a module in the `deskcheck.views` entry-point group,
and the `.sql` files beside that module are read too. One of theirs that is broken is named and left
out.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from importlib.resources import files
from pathlib import Path

from deskcheck.terminal import printable

_WORD = re.compile(r"\w+")
_COMMENT = re.compile(r"--.*")
_DEFINED = re.compile(r"CREATE OR REPLACE (?:VIEW|MACRO) (\w+)")
_COLUMN = re.compile(r"([a-z_][a-z0-9_]*): (.*)")


@dataclass(frozen=True)
class Definition:
    path: Path
    built_in: bool
    sql: str
    description: str
    columns: dict[str, str]

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def public(self) -> bool:
        return not self.name.startswith("_")


@cache
def definitions() -> dict[str, Definition]:
    """By the name of each view or macro that they create."""
    found: dict[str, Definition] = {}
    for definition in [*(_read(path, True) for path in _paths("deskcheck")), *_plugged_in()]:
        names = _DEFINED.findall(definition.sql)
        if taken := found.keys() & names:
            leave_out(definition.path, f"{min(taken)} is already defined")
        elif not names:
            leave_out(definition.path, f"it has no CREATE OR REPLACE VIEW {definition.name}")
        else:
            found |= dict.fromkeys(names, definition)
    return found


@cache
def leave_out(source: object, cause: str) -> None:
    """Says so once in a process."""
    print(printable(f"deskcheck: the views of {source} are left out: {cause}"), file=sys.stderr)


def needed_by(sql: str) -> list[Definition]:
    """The definitions that a query may use, each after those that it uses."""
    return _in_order(mentioned(sql))


def everything() -> list[Definition]:
    return _in_order(definitions())


def mentioned(sql: str) -> set[str]:
    return set(_WORD.findall(sql.lower()))


def _paths(package: str) -> list[Path]:
    return sorted(Path(str(files(package))).rglob("*.sql"))


def _plugged_in() -> Iterator[Definition]:
    paths: dict[Path, None] = {}
    for point in entry_points(group="deskcheck.views"):
        try:
            paths |= dict.fromkeys(_paths(point.module))
        except (Exception, SystemExit) as error:  # importing it may raise anything
            leave_out(point.module, repr(error))
    for path in paths:
        try:
            yield _read(path, False)
        except (OSError, UnicodeError) as error:
            leave_out(path, str(error))


def _in_order(names: Iterable[str]) -> list[Definition]:
    known = definitions()
    ordered: dict[str, Definition] = {}
    entered: set[str] = set()

    def visit(definition: Definition) -> None:
        if definition.name not in entered:
            entered.add(definition.name)
            for name in sorted(_used(definition.sql) & known.keys()):
                visit(known[name])
            ordered[definition.name] = definition

    for name in sorted(known.keys() & set(names)):
        visit(known[name])
    return list(ordered.values())


def _used(sql: str) -> set[str]:
    # Not every mention: a column may share its name with a view, as `accuracy` does.
    code = _COMMENT.sub("", sql)
    sources = re.findall(r"\b(?:FROM|JOIN)\s+(\w+)", code, re.IGNORECASE)
    return {*sources, *re.findall(r"(\w+)\(", code), *re.findall(r"\b_\w+", code)}


def _read(path: Path, built_in: bool) -> Definition:
    sql = path.read_text(encoding="utf-8-sig")
    entries: dict[str, list[str]] = {"": []}
    current = ""
    for line in sql.splitlines():
        if not line.startswith("--"):
            break
        text = line.removeprefix("--").removeprefix(" ")
        if column := _COLUMN.fullmatch(text):
            current, text = column.groups()
        entries.setdefault(current, []).append(text.strip())
    joined = {name: " ".join(filter(None, lines)) for name, lines in entries.items()}
    return Definition(path, built_in, sql, joined.pop(""), joined)
