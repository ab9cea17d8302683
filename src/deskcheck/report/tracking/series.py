"""What is logged of one series, and which of it a tracker still lacks."""

import math
import re
from dataclasses import dataclass, field
from typing import Protocol

from deskcheck.identity import digest

Values = dict[int, dict[str, float]]  # by step, and then by the metric's name

_PLAIN = re.compile(r"[A-Za-z0-9_-]{1,32}")


@dataclass(frozen=True)
class Point:
    """One row of a view."""

    group: str  # what its metrics' names open with
    curve: str  # the same for points that may be joined by a line
    step: int
    values: dict[str, float]


@dataclass(frozen=True)
class Series:
    name: str
    tags: list[str]
    points: list[Point]


@dataclass(frozen=True)
class Logged:
    values: Values = field(default_factory=dict)
    curves: dict[str, str] = field(default_factory=dict)  # that has each group's plain names


class TrackerRun(Protocol):
    """The run that a tracker has, or will have, for one series."""

    where: str
    logged: Logged

    def add(self, new: Logged) -> None: ...


def lacking(series: Series, logged: Logged) -> tuple[Logged, list[int]]:
    """What to add, and the steps that were logged with other values than they now have.

    A group's first curve takes its plain names for good. Another gets its own, so that no line
    joins figures from other questions or settings.
    """
    new, changed = Logged(), set()
    for point in series.points:
        first = logged.curves.get(point.group) or new.curves.setdefault(point.group, point.curve)
        group = point.group if first == point.curve else f"{point.group}/curve_{point.curve}"
        for column, value in point.values.items():
            name = f"{group}/{column}"
            if (before := logged.values.get(point.step, {}).get(name)) is None:
                new.values.setdefault(point.step, {})[name] = value
            elif not math.isclose(before, value, rel_tol=1e-6, abs_tol=1e-9):  # some keep 32 bits
                changed.add(point.step)
    return new, sorted(changed)


def joined(before: Logged, new: Logged) -> Logged:
    steps = sorted(before.values.keys() | new.values.keys())
    values = {step: before.values.get(step, {}) | new.values.get(step, {}) for step in steps}
    return Logged(values, before.curves | new.curves)


def plain(name: str) -> str:
    """As part of a name that every tracker and file system takes. Two names stay two."""
    if _PLAIN.fullmatch(name):
        return name
    stem = "_".join(re.findall(r"[A-Za-z0-9_-]+", name))
    return f"{stem[:25]}-{digest(name)[:6]}".lstrip("-")
