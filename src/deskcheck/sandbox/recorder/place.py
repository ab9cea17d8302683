"""Where things are, for the processes that the job starts."""

from __future__ import annotations

import json
import os
from os import O_APPEND, O_CREAT, O_WRONLY, close, getpid, write
from os import open as open_file

WORK = os.environ.get("DESKCHECK_WORK", "")
REPOSITORY = f"{WORK}/repository"
LIMITS = 2000, 50  # of a value's text: its characters and its depth
TOO_LONG = "the call runs too long to follow"
_dumps = json.dumps  # tests patch modules, so what is needed while they run is bound by name


def sources() -> dict[str, str]:
    """The name of each of the repository's own modules, by its file here."""
    with open(f"{WORK}/sources.json") as file:
        return {f"{REPOSITORY}/{path}": name for path, name in json.load(file).items()}


def relative(file: str) -> str:
    return file[len(REPOSITORY) + 1 :]


def note(table: str, **row: object) -> None:
    """At once, as a test may end its process."""
    try:
        descriptor = open_file(f"{WORK}/notes/{table}-{getpid()}", O_WRONLY | O_CREAT | O_APPEND)
        write(descriptor, _dumps(row).encode() + b"\n")
        close(descriptor)
    except OSError:
        return  # a test has used up the descriptors or the room


def notes(table: str) -> list[dict[str, object]]:
    rows = []
    for name in sorted(os.listdir(f"{WORK}/notes"), key=lambda name: (len(name), name)):
        if name.startswith(f"{table}-"):
            with open(f"{WORK}/notes/{name}") as file:
                rows += [json.loads(line) for line in file if line.endswith("}\n")]
    return rows
