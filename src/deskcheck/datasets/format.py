"""What a data set's format is, and the table of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from deskcheck.records import Exclusion, Problem
from deskcheck.registry import Registry
from deskcheck.sandbox.protocol import Limits


class Placed(NamedTuple):
    """A problem with its place in a file, for an exclusion to name."""

    where: str
    problem: Problem


Item = Problem | Placed | Exclusion


@dataclass(frozen=True)
class Download:
    """Where a public data set is downloaded from."""

    url: str  # of a folder, with the revision in it
    files: dict[str, str]  # name to the SHA-256 of its bytes


@dataclass(frozen=True)
class Format:
    """`read` gets a file or a folder. Problems that share an id and a program become one."""

    description: str
    read: Callable[[Path, Limits], Iterable[Item]]
    origin: Download | Path | None = None  # with none, the entry must give a path
    language: str = "python"  # of the programs that name no other
    environment: Callable[[Path], str] | None = None  # the one that its files name
    in_language: "Callable[[str], Format] | None" = None  # for an entry that has a `language`


FORMATS: Registry[Format] = Registry(
    "data set format",
    "deskcheck.datasets",
    "FORMAT",
    {
        "starter": "deskcheck.datasets.starter:FORMAT",
        "cruxeval": "deskcheck.datasets.cruxeval:FORMAT",
        "humaneval": "deskcheck.datasets.humaneval:FORMAT",
        "humanevalplus": "deskcheck.datasets.evalplus:HUMANEVAL",
        "mbppplus": "deskcheck.datasets.evalplus:MBPP",
        "livecodebench": "deskcheck.datasets.livecodebench:FORMAT",
        "execbench": "deskcheck.datasets.execbench:FORMAT",
        "honeybadger": "deskcheck.datasets.honeybadger:FORMAT",
        "cruxeval-x": "deskcheck.datasets.multilingual:CRUXEVAL_X",
        "humaneval-x": "deskcheck.datasets.multilingual:HUMANEVAL_X",
        "mined": "deskcheck.datasets.mined:FORMAT",
        "programs": "deskcheck.datasets.programs:FORMAT",
    },
    Format,
)
