"""How much of the run a model had told rightly, by some point in its text."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from deskcheck.diagnosis.claims import Claim
from deskcheck.diagnosis.python.checker import Check
from deskcheck.diagnosis.python.likeness import DISTINCT_CHARS
from deskcheck.diagnosis.python.reading.prose import LEAPS
from deskcheck.diagnosis.python.run import Execution, Pass
from deskcheck.sandbox.protocol import Sighting

_LEAP_CHARS = 200  # from the last step told to the assertion, when nothing else comes between
_MUCH_LEFT_OUT = 0.4  # of a loop
_MOSTLY_TOLD = 0.6  # the share of steps that may be left out


def bare(text: str) -> str:
    """Without the spaces, quotes and commas in which two spellings of a value differ."""
    return re.sub(r"[\s'\",`]|\{,\}|\\,", "", text)


def _is_much(left: list[Pass], passes: list[Pass]) -> bool:
    return len(left) >= _MUCH_LEFT_OUT * len(passes)


class Telling:
    def __init__(self, run: Execution, checks: list[Check], text: str) -> None:
        """`text` is the reasoning up to that point."""
        self.run, self.text, self._bare = run, text, bare(text)
        self.reached = 0  # the step that the model last spoke of
        self.visited: set[int] = set()
        self._verified: set[int] = set()
        self._followed = 0  # where in the text it last told a step
        for one in checks:
            if one.holds and one.claim.end <= len(text):
                before = len(self.visited)
                self._note(one)
                self._followed = one.claim.end if len(self.visited) > before else self._followed

    def step_of(self, sighting: Sighting) -> int | None:
        return self.run.step_at(sighting.line, sighting.visit)

    def is_told(self, step: int) -> bool:
        changed = self.run.steps[step].changed.values()
        values = [bare(text) for text in changed if text[0] != "<"]
        stated = any(len(value) >= DISTINCT_CHARS and value in self._bare for value in values)
        return stated or step in self._verified

    def untold_behind(self, step: int) -> set[int]:
        """The step, and those on which its value rests that the model did not tell."""
        found, open = {step}, [step]
        while open:
            fresh = [
                s for s in self.run.needs[open.pop()] if s not in found and not self.is_told(s)
            ]
            found.update(fresh)
            open += fresh
        return found

    @cached_property
    def passes(self) -> set[Pass]:
        """The iterations that it spoke of."""
        own = (self.run.pass_at[step] for step in self.visited)
        return {one for inner in own if inner for one in inner.lineage()}

    def leaps_from(self) -> Pass | None:
        """The next iteration, if the text has just left a loop with words such as `and so on`."""
        inside = self.run.pass_at[self.reached] if self.visited else None
        if not (inside and LEAPS.search(self.text, self._followed)):
            return None
        following = {one.previous: one for one in self.run.passes}
        return next(filter(None, map(following.get, inside.lineage())), None)

    def left_loop(self, step: int | None) -> list[Pass]:
        """The untold iterations of the outermost loop on which the step rests, if the model stopped
        following it. None is a step past the trace, in a run too long for anyone to follow."""
        run = self.run
        if left_at := self.leaps_from():
            alike = [p for p in run.passes if (p.loop, p.parent) == (left_at.loop, left_at.parent)]
            left = alike[alike.index(left_at) :]
            if len(self.text) - self._followed < _LEAP_CHARS or _is_much(left, alike):
                return left
        last = len(run.steps) - 1 if step is None else step
        inside = [run.pass_at[one] for one in self.untold_behind(last)]
        loops = Counter(one.outermost.loop for one in inside if one)
        if step is None:
            loops.update(one.outermost.loop for one in run.passes[-1:])
        told = self.passes
        for loop, _ in loops.most_common() if step is None or LEAPS.search(self.text) else ():
            passes = [one for one in run.passes if one.loop is loop and one.first <= last]
            inner = [one for one in run.passes if one.parent and one.parent.loop is loop]
            for some in passes, inner:
                left = [one for one in some if one not in told]
                if len(left) > 1 and (step is None or _is_much(left, some)):
                    return list(dict.fromkeys(one.outermost for one in left))
        return []

    def passed_over(self, step: int, claim: Claim | None = None) -> Iterator[int]:
        """The steps up to this one that a model which tells most of them left out, the last first.

        `claim` is a false one that was tied to the step, and so may have been its telling.
        """
        run = self.run
        acting = [s for s in range(step + 1) if run.steps[s].event == "line" and run.at(s)]
        ends_loop = {s for s in acting if run.steps[s].kind == "for" and not run.steps[s].branch}
        left = [s for s in acting if s not in self.visited and s not in ends_loop]
        elsewhere = claim and claim.during and all(a == b != step for a, b in claim.during)
        if run.steps[step].kind == "for":
            yield step
        if len(left) <= _MOSTLY_TOLD * len(acting) + 1:
            yield from (s for s in reversed(left) if s != step or not claim or elsewhere)

    def _note(self, one: Check) -> None:
        run, claim = self.run, one.claim
        if not one.names:
            if claim.during and claim.expression == "True":
                self.reached = claim.during[0][0]
                self.visited.add(self.reached)
            elif claim.kind == "condition":
                steps = (s for first, last in claim.during for s in range(first, last + 1))
                self.visited.update(s for s in steps if run.steps[s].kind == "if")
            return
        seen = [(step, s) for s in one.sightings if (step := self.step_of(s)) is not None]
        fresh = [pair for pair in seen if pair[1].side != "before"] or seen
        ahead = [pair for pair in fresh if pair[0] >= self.reached and pair[0] not in self.visited]
        for step, sighting in (ahead or fresh)[:1] if claim.kind != "size" else ():
            end = step - 1 if sighting.side == "before" else run.end_of(step)
            is_variable = claim.expression.partition("[")[0].strip() in one.names
            writers = (run.writer(name, end) for name in one.names if is_variable)
            told = {s for s in writers if s is not None}
            statement = run.at(step)
            whole = statement and statement.parts.get(claim.expression) is statement.expression
            if sighting.side == "computed" and statement and (whole or statement.is_test):
                told.add(step)
            self._verified |= told
            self.visited |= told
            self.reached = max(self.reached, step) if not claim.during else step
