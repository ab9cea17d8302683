"""What `deskcheck mine` wrote: a folder with a row for each call, and a manifest."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from deskcheck.datasets import programs
from deskcheck.datasets.environments import environment_of
from deskcheck.datasets.format import Format, Item
from deskcheck.datasets.reading import each_row
from deskcheck.datasets.rows import FileRow
from deskcheck.errors import BadInput
from deskcheck.records import Problem
from deskcheck.sandbox.protocol import Limits

PROBLEMS, MANIFEST = "problems.jsonl", "manifest.json"
VERSION = 1
_REQUIRED = ("id", "files", "entry_point", "input")


def read(path: Path, limits: Limits) -> Iterator[Item]:
    rows = path / PROBLEMS if path.is_dir() else path
    if not rows.exists():
        raise BadInput(f"{path}: it has no {PROBLEMS}; make one with `deskcheck mine`")
    used = (*programs.OPTIONAL, "only_effects")
    return each_row(rows, _REQUIRED, partial(_problem, limits), used=used)


def _problem(limits: Limits, row: FileRow) -> Iterator[Problem]:
    for problem in programs.from_row(limits, row):
        program = replace(problem.program, rounded=True)
        yield replace(problem, program=program, only_effects=row.fields.get("only_effects") is True)


def environment(path: Path) -> str:
    """The one that it was mined in, if any of its programs needs a package."""
    folder = path if path.is_dir() else path.parent
    if not (file := folder / MANIFEST).exists():
        return ""
    try:
        manifest = json.loads(file.read_bytes())
        version, packages = int(manifest["version"]), ", ".join(manifest["packages"])
        image, python = manifest["image"], manifest["python"] and Path(manifest["python"])
    except (ValueError, TypeError, KeyError) as error:
        raise BadInput(f"{file}: it is damaged ({error!r:.100}); mine again") from None
    if version > VERSION:
        raise BadInput(f"{file}: a later deskcheck wrote it; upgrade deskcheck")
    # An interpreter starts unconfined, so a data set may not bring its own.
    if python and not (python.is_absolute() and python.is_file() and _is_outside(python, folder)):
        raise BadInput(
            f"{folder}: its programs need {packages}, and the Python that it was mined with "
            f"({python}) is not here; give the data set a `python` or an `image` that has them"
        )
    return environment_of(image, python)


def _is_outside(python: Path, folder: Path) -> bool:
    return not any(
        one.resolve().is_relative_to(folder.resolve()) for one in (python, python.parent)
    )


FORMAT = Format(
    "Calls that `deskcheck mine` recorded in a repository", read, environment=environment
)
