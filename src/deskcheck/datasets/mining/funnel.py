"""Counts what mining found, and what it dropped and why."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from deskcheck import terminal

_MOST_LISTED = 10


@dataclass
class Funnel:
    passed: int = 0
    failures: list[tuple[str, str]] = field(default_factory=list)  # a test, and why
    test_seconds: float = 0.0
    warnings: list[str] = field(default_factory=list)
    defined: int = 0
    called: set[str] = field(default_factory=set)
    kept: Counter[str] = field(default_factory=Counter)  # by function
    results: Counter[str] = field(default_factory=Counter)  # of the calls kept
    dropped: Counter[tuple[str, str]] = field(default_factory=Counter)  # by function and reason
    details: dict[tuple[str, str], str] = field(default_factory=dict)  # of the first of each

    @property
    def only_effects(self) -> int:
        return self.results["None"]

    def drop(self, function: str, reason: str, detail: str = "") -> None:
        self.called.add(function)
        self.dropped[function, reason] += 1
        self.details.setdefault((function, reason), detail)

    def rows(self) -> Iterator[dict[str, Any]]:
        for (function, reason), calls in sorted(self.dropped.items()):
            example = self.details[function, reason]
            yield {"function": function, "reason": reason, "calls": calls, "example": example}

    def reasons(self) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for (_, reason), calls in self.dropped.items():
            counts[reason] += calls
        return dict(counts.most_common())

    def _commonest(self) -> list[str]:
        asked = self.results - Counter({"None": self.only_effects})
        return [
            terminal.printable(
                f"A model that always answers {result:.60} would score {n / asked.total():.0%}."
            )
            for result, n in asked.most_common(1)
        ]

    def text(self) -> str:
        seconds = f"{self.test_seconds:,.0f} s"
        lines = [f"Tests: {self.passed:,} passed and {len(self.failures):,} failed, in {seconds}."]
        if not (self.passed or self.failures):  # only pytest and doctest report theirs
            lines = [f"Tests: ran for {seconds}."]
        lines += [f"  {test}: {cause}" for test, cause in self.failures[:_MOST_LISTED]]
        if len(self.failures) > _MOST_LISTED:
            lines.append(
                f"  and {len(self.failures) - _MOST_LISTED:,} more, listed in manifest.json"
            )
        lines += [f"Warning: {warning}" for warning in self.warnings]
        kept, lost = self.kept.total(), Counter[str]()
        lost.update(reason for function, reason in self.dropped if function not in self.kept)
        rows: list[list[object]] = [["sampled", kept + self.dropped.total(), len(self.called)]]
        rows += [[f"  {why}", -calls, lost[why] or ""] for why, calls in self.reasons().items()]
        rows.append(["kept", kept, len(self.kept)])
        return "\n".join(
            [
                *map(terminal.printable, lines),
                f"The tests call {len(self.called):,} of {self.defined:,} functions and methods.",
                "",
                terminal.table(["", "calls", "functions"], rows),
                "",
                "Beside a reason, `functions` counts those that it affects and that keep no call.",
                *self._commonest(),
            ]
        )
