"""Runs the program with one small change, to see whether the model's answer comes out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

from deskcheck.diagnosis.python.likeness import DISTINCT_CHARS
from deskcheck.diagnosis.python.misreadings import Misreading, misconceptions, omission
from deskcheck.diagnosis.python.outline import Statement
from deskcheck.diagnosis.python.reading.answers import StatedValue
from deskcheck.diagnosis.python.run import Execution
from deskcheck.sandbox.protocol import Change, Execute, Request, RunProbe

_SHORT_RUN_STEPS = 300  # in a longer one, a change seldom gives the very same answer
_MOST_CHANGES = 40


@dataclass(frozen=True)
class Counterfactuals:
    run: Execution
    answer: StatedValue | None
    request: Request
    execute: Execute

    @property
    def is_distinct(self) -> bool:
        return self.answer is not None and len(self.answer.text) >= DISTINCT_CHARS

    def explains(self, changes: Sequence[Change]) -> bool | None:
        """None if there is nothing to try."""
        return any(self._give_the_answer(changes)) if changes and self.answer else None

    def omitted(self, steps: Iterable[int]) -> Misreading | None:
        return self._only_cause(filter(None, (omission(self.run, step) for step in steps)))

    def misconceived(
        self, statements: Iterable[Statement], visits: Iterable[int] = (0,)
    ) -> Misreading | None:
        run = self.run
        if not self.is_distinct:
            return None
        ran = product((one for one in statements if run.steps_of[one.line]), visits)
        return self._only_cause(found for pair in ran for found in misconceptions(run, *pair))

    def _give_the_answer(self, changes: Sequence[Change]) -> list[bool]:
        """A changed loop may never end. Counting its steps stops it alike on any machine."""
        run, bounded = self.run, self.request
        if run.complete:
            bounded = replace(bounded, max_steps=20 * run.outcome.steps + 2000)
        outcomes = self.execute([replace(bounded, probe=RunProbe(change=one)) for one in changes])
        return [bool(self.answer and self.answer.is_given_by(one)) for one in outcomes]

    def _only_cause(self, tried: Iterable[Misreading]) -> Misreading | None:
        """The first that gives the answer, unless a change to another line does too. To leave out
        an iteration, or the one thing that it does, is the same fault."""
        run = self.run
        if not (self.answer and run.complete and len(run.steps) <= _SHORT_RUN_STEPS):
            return None
        some = list(islice(tried, _MOST_CHANGES))
        gives = self._give_the_answer([one.change for one in some])
        hits = [one for one, hit in zip(some, gives, strict=True) if hit]
        first = min(hits, key=lambda one: one.step, default=None)
        outer = first and run.at(first.step)
        others = (run.at(one.step) for one in hits if one.change.line != (outer and outer.line))
        return first if outer and all(one and one.is_inside(outer) for one in others) else None
