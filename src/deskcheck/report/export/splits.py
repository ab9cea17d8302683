"""Which split a question goes to. Related programs share one, and no program ever changes its own.

Programs are related by their family or by their code. They are placed in order. One with no placed
relative goes where its own hash says, one whose relatives are in one split joins them, and one
with relatives in two is left out: placing it would leak, and joining them would move a program.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from deskcheck.datasets.copies import fingerprint, public, public_family
from deskcheck.errors import BadInput
from deskcheck.identity import digest
from deskcheck.records import Program

_NAME = re.compile(r"[A-Za-z0-9_]{1,100}")  # as `datasets` allows, and as a file can be called


@dataclass(frozen=True)
class Shares:
    """`test` comes first and `train` last, so a larger test split holds a smaller one."""

    by_name: tuple[tuple[str, float], ...] = (("test", 1.0),)

    @classmethod
    def read(cls, text: str | None) -> "Shares":
        if text is None:
            return cls()
        try:
            shares = dict(entries := list(map(_entry, text.split(","))))
            if len({name.lower() for name in shares}) < len(entries):
                raise ValueError("a name comes twice")
            if not math.isclose(total := sum(shares.values()), 1):
                raise ValueError(f"the shares add up to {total:g}, not to 1")
        except ValueError as error:
            raise BadInput(f"--split {text}: {error}; write it as train=0.9,test=0.1") from None
        order = sorted(shares, key=lambda name: (name != "test", name == "train", name))
        return cls(tuple((name, shares[name]) for name in order))

    def __str__(self) -> str:
        return ",".join(f"{name}={share!r}" for name, share in self.by_name)

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.by_name]

    def drawn_by(self, anchor: str) -> str:
        place = int(digest("split", anchor)[:12], 16) / 16**12
        for name, share in self.by_name:
            if (place := place - share) < 0:
                return name
        return self.names[-1]


def _entry(text: str) -> tuple[str, float]:
    name, equals, number = (part.strip() for part in text.partition("="))
    if not _NAME.fullmatch(name) or name.lower() == "all":
        raise ValueError(f'"{name}" cannot name a split, which takes letters, digits and _')
    try:
        share = float(number) if equals else 1.0
    except ValueError:
        share = math.nan
    if not 0 < share <= 1:
        raise ValueError(f"the share of {name} must be above 0 and at most 1")
    return name, share


class Kinship(NamedTuple):
    """What relates a program to others."""

    problem: str
    family: str
    code: str  # its fingerprint

    @classmethod
    def of(cls, program: Program) -> "Kinship":
        return cls(program.problem, program.family, fingerprint(program.code, program.language))

    @property
    def links(self) -> tuple[str, str]:
        known = public_family(self.family) or self.family
        return f"family {known}", f"code {self.code}"


class Sides:
    def __init__(self, shares: Shares) -> None:
        self._shares = shares
        self._held: dict[str, str] = {}  # for each link, the split that has it
        self._contested: set[str] = set()  # links that the folder already has in two splits

    def hold(self, kin: Kinship, split: str) -> None:
        """For a program that is already in a split."""
        for link in kin.links:
            if self._held.setdefault(link, split) != split:
                self._contested.add(link)

    def holding(self, kin: Kinship) -> set[str]:
        return {self._held[link] for link in kin.links if link in self._held}

    def place(self, kin: Kinship, generated: bool = False) -> str | None:
        """None if it is related to programs in two splits."""
        sides = self.holding(kin) or {self._shares.drawn_by(_anchor(kin, generated))}
        if len(sides) > 1 or self._contested.intersection(kin.links):
            return None
        self.hold(kin, side := sides.pop())
        return side

    def place_all(self, programs: Iterable[Kinship]) -> None:
        for kin in programs:
            self.place(kin)


def _anchor(kin: Kinship, generated: bool) -> str:
    """What is likeliest to be the same for all relatives, so that their order seldom matters."""
    if known := public(kin.code):
        return known.family
    if family := public_family(kin.family):
        return family
    # A family that is only the program's id says nothing. A hunt's find has its data set before it.
    unnamed = kin.family in (kin.problem, kin.problem.partition("/")[2])
    return kin.code if unnamed and not generated else kin.family
