"""Patterns of checkpoints, as `ckpt/checkpoint-*`, and the steps in the names that match."""

import fnmatch
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath

_WILDCARD = re.compile(r"(\*+|\?|\[!?+\]?+[^\]/]*\])")
_LABELLED = re.compile(
    r"(?:steps?|checkpoint|ckpt|iter(?:ation)?)[-_=]?([0-9]{1,18})(?![0-9a-z]|\.[0-9])",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[0-9]+")


@dataclass(frozen=True)
class Match:
    path: Path
    step: int | None
    branch: str  # what the wildcards above the step matched, as `seed1` for `seed*/step-*`


def spells_a_pattern(source: str) -> bool:
    """No hub id does. Brackets in a bare name are not enough: a plugin's model may have them."""
    return "*" in source or ("/" in source and bool(_WILDCARD.search(source)))


def is_pattern(path: str) -> bool:
    """A name that exists means itself, though it holds brackets or a star."""
    return spells_a_pattern(path) and bool(_split(path)[1])


def default_name(pattern: str) -> str:
    return Path(os.path.abspath(folder_of(pattern))).name or "checkpoints"


def folder_of(pattern: str) -> Path:
    return _split(pattern)[0]


def matches(pattern: str) -> list[Match]:
    """By branch and step."""
    folder, parts = _split(pattern)
    found = []
    for hits in _walk(folder, parts):
        depth, step = _step(hits)
        branch = "/".join(hit.string for hit in hits[:depth] if hit.groups())
        found.append(Match(folder.joinpath(*(hit.string for hit in hits)), step, branch))
    return sorted(found, key=lambda match: (match.branch, match.step or 0, match.path))


def _split(path: str) -> tuple[Path, tuple[str, ...]]:
    """The folder before the first wildcard, and the names from there on."""
    parts = PurePath(path).parts
    for at, part in enumerate(parts):
        if _WILDCARD.search(part) and not os.path.lexists(Path(*parts[: at + 1])):
            return Path(*parts[:at]), parts[at:]
    return Path(path), ()


def _walk(folder: Path, parts: tuple[str, ...]) -> Iterator[list[re.Match[str]]]:
    if not parts:
        yield []
        return
    part = parts[0]
    literal = os.path.lexists(folder / part)
    try:
        names = [part] if literal else os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return
    regex = re.compile(re.escape(part) if literal else _regex(part), re.DOTALL)
    for name in names:
        if (hit := regex.fullmatch(name)) and (part.startswith(".") or not name.startswith(".")):
            yield from ([hit, *rest] for rest in _walk(folder / name, parts[1:]))


def _regex(part: str) -> str:
    """As `fnmatch`, but with a group for each run of wildcards."""
    pieces = []
    for at, piece in enumerate(_WILDCARD.split(part)):
        if at % 2 == 0:
            pieces.append(piece and f"){re.escape(piece)}(")
        else:
            pieces.append(fnmatch.translate(piece).removesuffix("\\Z"))
    regex = f"({''.join(pieces)})"
    return regex.removeprefix("()").removesuffix("()")


def _step(hits: list[re.Match[str]]) -> tuple[int, int | None]:
    """With the place of the name that gives it. No number is taken on a guess."""
    last = max(at for at, hit in enumerate(hits) if hit.groups() or at == 0)
    for at, hit in reversed(list(enumerate(hits))):
        for labelled in reversed(list(_LABELLED.finditer(hit.string))):
            if at > last or any(_overlap(labelled.span(1), span) for span in hit.regs[1:]):
                return at, int(labelled[1])
    hit = hits[last]
    numbers = [
        number[0]
        for number in _NUMBER.finditer(hit.string)
        if any(number.start() <= start < end <= number.end() for start, end in hit.regs[1:])
    ]
    return last, int(numbers[0]) if len(numbers) == 1 and len(numbers[0]) <= 18 else None


def _overlap(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]
