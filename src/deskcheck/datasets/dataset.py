"""Loading a data set: find it, read it, choose its problems and name them by content."""

import hashlib
import heapq
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Protocol

from deskcheck.datasets.entry import DatasetEntry
from deskcheck.datasets.environments import environment_of
from deskcheck.datasets.files import encoded_as
from deskcheck.datasets.format import FORMATS, Download, Format, Placed
from deskcheck.datasets.problems import Metadata, StoredProblems
from deskcheck.errors import BadInput, suggestion
from deskcheck.identity import digest
from deskcheck.records import Exclusion, Problem
from deskcheck.registry import broken
from deskcheck.sandbox.protocol import Limits

# A file that opens with this many bad rows and no good one is refused without reading on.
_HOPELESS_ROWS = 5000


class Problems(Protocol):
    def __iter__(self) -> Iterator[Problem]: ...

    def __len__(self) -> int: ...


@dataclass(frozen=True)
class Dataset:
    name: str
    languages: tuple[str, ...]
    digest: str  # of the chosen problems, whatever file or encoding they came in
    problems: Problems
    exclusions: tuple[Exclusion, ...]
    environment: str = ""
    metadata: Metadata | None = None  # None if its rows have no further columns


def load(
    entry: DatasetEntry,
    seed: int = 0,
    limit: int | None = None,
    limits: Limits = Limits(),  # noqa: B008
) -> Dataset:
    """Read a data set, cut to the smaller of its own limit and `limit`. No code is run."""
    format_ = entry.resolved_format
    path = entry.path or _from_origin(entry.format, format_.origin)
    if not path.exists():
        raise BadInput(f"{path}: no such file or folder")
    environment = environment_of(entry.image, entry.python)
    if not environment and format_.environment:
        environment = format_.environment(path)
    try:
        with encoded_as(entry.encoding):
            problems, exclusions = _gather(format_, path, limits, environment)
    except Exception as error:
        if isinstance(error, BadInput) or not (plugin := FORMATS.file_of(entry.format)):
            raise
        raise broken(plugin.path, error) from None
    if entry.ids is not None:
        _check_ids(entry.ids, problems, exclusions, path)
        problems.keep_only(wanted := set(entry.ids))
        exclusions = [exclusion for exclusion in exclusions if exclusion.problem in wanted]
    if not problems:
        raise BadInput(_nothing_usable(path, exclusions))
    if (count := min(filter(None, (entry.limit, limit, len(problems))))) < len(problems):
        # The ids that hash lowest, so that a larger sample holds a smaller one.
        drawn = set(heapq.nsmallest(count, problems.ids(), key=lambda one: digest(seed, one)))
        left_out = {e.problem for e in exclusions}.intersection(problems.ids()) - drawn
        exclusions = [e for e in exclusions if e.problem not in left_out]
        problems.keep_only(drawn)
    content, left = _digest(problems), tuple(exclusions)
    return Dataset(
        entry.name, problems.languages(), content, problems, left, environment, problems.metadata()
    )


def _from_origin(name: str, origin: Download | Path | None) -> Path:
    if origin is None:
        raise BadInput(f'the format "{name}" needs a path')
    if isinstance(origin, Path):
        return origin
    from deskcheck.datasets.download import fetch  # slow to import

    return fetch(name, origin)


def _gather(
    format_: Format, path: Path, limits: Limits, environment: str
) -> tuple[StoredProblems, list[Exclusion]]:
    problems = StoredProblems()
    exclusions: list[Exclusion] = []
    for item in format_.read(path, limits):
        if isinstance(item, Exclusion):
            exclusions.append(item)
        else:
            where, problem = item if isinstance(item, Placed) else (path.name, item)
            program = replace(problem.program, environment=environment)
            if program.language == "python" and not format_.in_language:
                program = replace(program, language=format_.language)
            if problems.language_of(program.problem) not in (None, program.language):
                program = replace(program, problem=f"{program.problem}.{program.language}")
            problem = replace(problem, program=program)
            name = problem.program.problem
            size = len(problem.program.code.encode(errors="replace"))
            if size > limits.program_bytes:
                detail = f"{where}: {size:,} bytes, and the limit is {limits.program_bytes:,}"
                exclusions.append(Exclusion(name, "the program is too large", detail))
            elif not problems.add(problem):
                detail = f'{where}: an earlier "{name}" has other code, entry point or family'
                exclusions.append(Exclusion(name, "the id names another program", detail))
        if len(exclusions) >= _HOPELESS_ROWS and not problems:
            raise BadInput(
                f"{path}: the first {_HOPELESS_ROWS:,} rows are unusable; {_causes(exclusions)}"
            )
    return problems, exclusions


def _check_ids(
    ids: Sequence[str], problems: StoredProblems, exclusions: list[Exclusion], path: Path
) -> None:
    absent = set(ids).difference(problems.ids(), (exclusion.problem for exclusion in exclusions))
    unknown = [one for one in ids if one in absent]
    if unknown and problems:
        some = list(islice(problems.ids(), 2000))
        hint = suggestion(unknown[0], some)
        if len(hint) > 200:
            hint = f'its ids look like "{some[0]}"'
        listed = ", ".join(f'"{one}"' for one in unknown[:20])
        more = f" and {len(unknown) - 20} more" if len(unknown) > 20 else ""
        raise BadInput(f"{path}: no problem has the id {listed}{more}; {hint}")


def _nothing_usable(path: Path, exclusions: list[Exclusion]) -> str:
    if not exclusions:
        return f"{path}: it holds no programs"
    return f"{path}: nothing in it can be used; {_causes(exclusions)}"


def _causes(exclusions: list[Exclusion]) -> str:
    firsts: dict[str, str] = {}
    for exclusion in exclusions:
        firsts.setdefault(exclusion.reason, exclusion.detail)
    return "; ".join([f"{reason} ({detail})" for reason, detail in firsts.items()][:3])


def _digest(problems: Problems) -> str:
    hashed = hashlib.blake2b(digest_size=10)
    for problem in problems:
        hashed.update(json.dumps(problem, default=_content).encode())
    return hashed.hexdigest()


def _content(record: object) -> dict[str, object]:
    """A field that came after the first release counts only where it is set."""
    return {
        name: value
        for name, value in vars(record).items()
        if name not in ("language", "environment", "metadata")
        and (value or name not in ("setup", "only_effects", "rounded"))
    }
