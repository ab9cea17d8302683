"""Says which paired differences are regressions. docs/checkpoints.md gives the reasons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

Verdict = Literal["regression", "unclear", "ok", "better", "not judged"]

ALPHA = 0.05
_POWER_Z = 0.841621  # the normal quantile of 80%
_MOST_DEGREES = 2000  # beyond which Student's t hardly moves
_ROUNDING = 1e-9


@dataclass(frozen=True)
class SliceKey:
    dataset: str
    study: str
    task: str
    style: str
    perturbed: bool

    @property
    def label(self) -> str:
        parts = dict.fromkeys([self.dataset, self.study, self.task, self.style])
        return " ".join([*parts, *["perturbed"] * self.perturbed])


@dataclass(frozen=True)
class PairedSlice(SliceKey):
    """Two models on the questions of one slice that both answered."""

    n: int
    families: int
    accuracy: float | None
    baseline_accuracy: float | None
    delta: float | None
    error: float | None  # of delta, clustered by family; None for fewer than two
    lost: int
    gained: int
    shared: int  # questions that both were to answer
    whole: bool  # nearly all of them were


@dataclass(frozen=True)
class Difference(PairedSlice):
    low: float | None = None  # all of a comparison's intervals hold together, 95 times in 100
    high: float | None = None
    detectable: float | None = None  # the smallest true drop that is flagged 4 times in 5
    verdict: Verdict = "not judged"


def judged(slices: Sequence[PairedSlice], max_drop: float) -> list[Difference]:
    """With Bonferroni's correction for the slices that are tested, and for nothing else."""
    tested = sum(one.whole and one.error is not None for one in slices)
    return [_judged(one, max_drop, tested) for one in slices]


def _judged(one: PairedSlice, max_drop: float, tested: int) -> Difference:
    if not one.whole or one.error is None or one.delta is None:
        return Difference(**vars(one))
    t = student_t(ALPHA / tested, min(one.families - 1, _MOST_DEGREES))
    low, high = max(-1.0, one.delta - t * one.error), min(1.0, one.delta + t * one.error)
    verdict: Verdict = "better" if low > 0 else "ok"
    if one.delta < -max_drop - _ROUNDING:
        verdict = "regression" if high < 0 else "unclear"
    detectable = _detectable(one.delta, one.error, one.families, t, max_drop)
    return Difference(**vars(one), low=low, high=high, detectable=detectable, verdict=verdict)


def _detectable(
    delta: float, error: float, families: int, t: float, max_drop: float
) -> float | None:
    """A drop adds a variance of its own to the error, most of all if whole families fail."""
    seen = abs(delta) * (1 - abs(delta))
    for thousandths in range(1, 1001):
        drop = thousandths / 1000
        then = math.sqrt(error**2 + max(0, drop * (1 - drop) - seen) / families)
        if drop >= max(t * then, max_drop) + _POWER_Z * then:
            return drop
    return None


@cache
def student_t(p: float, degrees: int) -> float:
    """For the two-sided p-value `p`, by bisection of the angle atan(t / sqrt(degrees))."""
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        low, high = (angle, high) if _within(angle, degrees) < 1 - p else (low, angle)
    return math.sqrt(degrees) * math.tan(high)


def _within(angle: float, degrees: int) -> float:
    """The probability of a smaller angle, which is a finite series for whole degrees of freedom."""
    odd, cosine = degrees % 2, math.cos(angle)
    total, term = 0.0, cosine if odd else 1.0
    for power in range(odd, degrees - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total
