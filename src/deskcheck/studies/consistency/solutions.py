"""Further implementations that a user brings. A sweep names them as it names a data set."""

import re
from collections.abc import Iterator
from pathlib import Path

from deskcheck.datasets import DatasetEntry, load
from deskcheck.datasets.files import UNDECODED, encoded_as, files_in, open_text, suffix
from deskcheck.datasets.format import Placed
from deskcheck.datasets.reading import each_row
from deskcheck.datasets.rows import FileRow
from deskcheck.errors import BadInput
from deskcheck.languages.python.parsing import with_unix_line_ends
from deskcheck.records import Exclusion, Problem, Program
from deskcheck.settings import Settings


class Solutions(Settings):
    name: str
    programs: tuple[Program, ...]  # an empty `entry_point` is found once the problem is known
    unusable: tuple[Exclusion, ...] = ()


def read_solutions(entry: DatasetEntry) -> Solutions:
    if entry.format == "programs" and entry.path:
        return _own(entry, entry.path)
    data = load(entry)
    if data.languages != ("python",):
        raise BadInput(f'"{data.name}" holds programs that are not Python')
    programs = tuple(problem.program for problem in data.problems)
    return Solutions(name=data.name, programs=programs, unusable=data.exclusions)


def _own(entry: DatasetEntry, path: Path) -> Solutions:
    """Unlike a data set, these need no inputs, and several may have one id."""
    if entry.limit or entry.ids:
        raise BadInput(f"{path}: put `limit` and `ids` on the data set, not on its implementations")
    if not path.exists():
        raise BadInput(f"{path}: no such file or folder")
    with encoded_as(entry.encoding):
        found = list(_sources(path) or _rows(path))
    programs = tuple(dict.fromkeys(one for one in found if isinstance(one, Program)))
    unusable = tuple(one for one in found if isinstance(one, Exclusion))
    if not programs:
        cause = f"; {unusable[0].reason} ({unusable[0].detail})" if unusable else ""
        raise BadInput(f"{path}: it holds no implementations{cause}")
    return Solutions(name=entry.name, programs=programs, unusable=unusable)


def _sources(path: Path) -> list[Program | Exclusion]:
    """A file's path, less `.py`, is its id, and the folder that it is in is its family."""
    found: list[Program | Exclusion] = []
    for file in (file for file in files_in(path, (".py",)) if suffix(file) == ".py"):
        where = file.relative_to(path).as_posix() if path.is_dir() else file.name
        name = re.sub(r"(?i)\.py(\.gz)?$", "", where)
        with open_text(file) as text:
            code = text.read()
        if UNDECODED.search(code):
            found.append(Exclusion(name, "the file is not UTF-8 text", where))
        else:
            found.append(_program(name, code, "", name.rpartition("/")[0]))
    return found


def _rows(path: Path) -> Iterator[Program | Exclusion]:
    def convert(row: FileRow) -> Iterator[Problem]:
        name, entry_point, family = map(row.label, ("id", "entry_point", "family"))
        yield Problem(_program(name, row.text("code"), entry_point, family), ())

    for item in each_row(path, ("id", "code"), convert):
        found = item.problem if isinstance(item, Placed) else item
        yield found.program if isinstance(found, Problem) else found


def _program(name: str, code: str, entry_point: str, family: str) -> Program:
    code = with_unix_line_ends(code).removeprefix("\ufeff").lstrip(" \t")
    return Program(name, code, entry_point, family or name)
