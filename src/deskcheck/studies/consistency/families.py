"""Gathers each problem's solutions, from the data set and from the user's files."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from deskcheck.records import Exclusion, Problem, Program
from deskcheck.studies.consistency.solutions import Solutions

Provenance = Literal["dataset", "file", "author", "rewrite"]


@dataclass(frozen=True)
class Implementation:
    program: Program
    source: Provenance
    author: str | None  # a model, a file, or `original` for the data set; None for a rewrite

    def dropped(self, reason: str, detail: str = "", input: str | None = None) -> Exclusion:
        return Exclusion(self.program.problem, reason, detail, self.program.variant, input)


@dataclass(frozen=True)
class Family:
    members: tuple[Problem, ...]
    brought: tuple[Implementation, ...]


def families(problems: Iterable[Problem], files: Sequence[Solutions]) -> Iterator[Family]:
    """Each family as soon as its last member has been read, so that few are held at once."""
    by_name = defaultdict(list)
    for file in files:
        for program in file.programs:
            brought = Implementation(replace(program, variant=file.name), "file", file.name)
            for name in _names(program):
                by_name[name].append(brought)
    sizes = Counter(problem.program.family for problem in _asked(problems))
    waiting: defaultdict[str, list[Problem]] = defaultdict(list)
    for problem in _asked(problems):
        family = problem.program.family
        waiting[family].append(problem)
        if len(waiting[family]) == sizes[family]:
            members = tuple(waiting.pop(family))
            names = [name for member in members for name in _names(member.program)]
            matched = dict.fromkeys(one for name in names for one in by_name.get(name, ()))
            yield Family(members, tuple(matched))


def unused(problems: Iterable[Problem], files: Sequence[Solutions]) -> Iterator[Exclusion]:
    """The files' damaged rows, and each file that has nothing for this data set."""
    names = {name for problem in problems for name in _names(problem.program)} if files else set()
    for file in files:
        if any(name in names for program in file.programs for name in _names(program)):
            yield from (replace(row, variant=file.name) for row in file.unusable)
        else:
            detail = "an implementation's id or family must be its problem's id or family"
            yield Exclusion("", "the implementations fit no problem", detail, file.name)


def _asked(problems: Iterable[Problem]) -> Iterator[Problem]:
    return (problem.by_setup()[0] for problem in problems if not problem.only_effects)


def _names(program: Program) -> tuple[str, str]:
    return program.problem, program.family
