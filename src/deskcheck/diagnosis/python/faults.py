"""A false claim in its setting, and the fault that it shows."""

import ast
from dataclasses import dataclass, replace
from functools import cached_property

from deskcheck.diagnosis.claims import Claim
from deskcheck.diagnosis.python.categories import Label, expression_label
from deskcheck.diagnosis.python.likeness import agrees, likeness
from deskcheck.diagnosis.python.outline import Statement, parse
from deskcheck.diagnosis.python.reading.prose import shortened
from deskcheck.diagnosis.python.run import Execution
from deskcheck.diagnosis.python.telling import Telling
from deskcheck.sandbox.protocol import Change, Sighting

UNVERIFIED: Label = ("lack_of_verification", None)


@dataclass(frozen=True)
class Finding:
    label: Label
    subject: str  # what the model was wrong about, as code in backticks or in words
    true: str
    statement: Statement | None = None
    step: int | None = None
    where: str = ""  # such as "after line 4 in iteration 2"
    changes: tuple[Change, ...] = ()  # each makes the run go on from the model's value
    note: str = ""

    def skipping(self, telling: Telling, line: int | None) -> "Finding | None":
        """As the fault of a loop or a recursion that a reader says was passed over."""
        run = telling.run
        loop = run.source.at(line) if line and run.visits[line] else None
        if not (loop and (loop.is_loop or loop.reads & run.source.functions.keys())):
            return None
        if loop.is_loop and sum(one.loop is loop for one in set(run.passes) - telling.passes) < 2:
            return None
        note = f"It did not follow line {loop.line} to get there."
        first = run.visits[loop.line][0]
        return replace(self, label=UNVERIFIED, statement=loop, step=first, note=note)

    def abandoning(self, telling: Telling, step: int | None) -> "Finding | None":
        """As the fault of a loop behind the step, if the text leaves off following one."""
        if not (left := telling.left_loop(step)):
            return None
        loop, more = left[0].loop, " or more" * (step is None)
        many = f"{len(left):,}{more} iterations" if len(left) > 1 or more else "an iteration"
        note = f"It did not follow {many} of the loop on line {loop.line}."
        return replace(self, label=UNVERIFIED, statement=loop, step=left[0].first, note=note)


@dataclass(frozen=True)
class Slip:
    run: Execution
    claim: Claim
    names: frozenset[str]  # the program's, on which it depends
    sightings: tuple[Sighting, ...]
    telling: Telling  # up to its end

    @cached_property
    def node(self) -> ast.expr:
        written = self.claim.expression
        meant = written if "^" in self.run.source.code else written.replace(" ^ ", " ** ")
        return parse(meant) or ast.Constant(None)

    @cached_property
    def text(self) -> str:
        return ast.unparse(self.node)

    @cached_property
    def meant(self) -> Sighting:
        """Of the moments at which it is false, the one that the model was speaking of."""
        run, claim, telling = self.run, self.claim, self.telling
        claimed = run.value(claim.claimed)
        rivals = [s for s in self.sightings if agrees(run.value(s.text), claimed) is False]

        def fitness(one: Sighting) -> tuple[float, ...]:
            step, statement = telling.step_of(one), run.source.at(one.line)
            writes = statement and statement.writes & self.names and not statement.is_given
            own = one.side == "computed" or (one.side == "after" and bool(writes))
            fresh = step is None or (step >= telling.reached and not telling.is_told(step))
            near = 0.0 if claim.during else round(likeness(run.value(one.text), claimed), 1)
            return one.line == claim.line, own, fresh, near, -(step or 0)

        return max(rivals or self.sightings, key=fitness) if self.names else self.sightings[0]

    @cached_property
    def true(self) -> object:
        return self.run.value(self.meant.text)

    @cached_property
    def untied(self) -> Finding:
        said = str(bool(self.true)) if self.claim.kind == "condition" else self.meant.text
        return Finding(
            expression_label(self.node, self.true, self.run.source.functions),
            f"`{shortened(self.text, 80)}`",
            said,
        )

    def statements(self) -> list[tuple[int, Statement]]:
        """The steps that it may be about, the likeliest first."""
        run, reached = self.run, self.telling.reached
        stretches = self.claim.during or ((reached, len(run.steps) - 1), (0, reached))
        steps = (step for first, last in stretches for step in range(first, last + 1))
        found = ((step, run.at(step)) for step in steps if run.steps[step].event == "line")
        return [(step, one) for step, one in found if one and not one.is_definition]
