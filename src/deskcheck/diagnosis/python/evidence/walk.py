"""Walks line-by-line reasoning along the trace, and explains the first step that differs."""

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field, replace

from deskcheck.diagnosis.python.checking.checker import TAKES_BACK
from deskcheck.diagnosis.python.checking.evaluation import Evaluator
from deskcheck.diagnosis.python.checking.run import Execution
from deskcheck.diagnosis.python.evidence.findings import (
    SHORTCUT,
    Fact,
    Finding,
    Label,
    branch_fact,
    branch_label,
    fact,
    statement_label,
)
from deskcheck.diagnosis.python.likeness import agrees
from deskcheck.diagnosis.python.reading.claims import Claim, Prose
from deskcheck.diagnosis.python.reading.entries import TraceEntry

_LEAPS = re.compile(r"\.\.\.|…|\b(?:skip|similar|continu|and so on|repeat|same|again|last)", re.I)
_MAX_JUMP_VISITS = 300


@dataclass(frozen=True)
class Alignment:
    finding: Finding | None
    agreed: int  # entries before it that the trace bears out
    omitted: int  # steps with an effect that those entries passed over
    end: int  # the offset at which the last entry ends


@dataclass(frozen=True)
class _Difference:
    span: tuple[int, int]
    truth: Fact
    true: object = None
    claim: Claim | None = None  # None where it is the branch that differs


@dataclass
class Walk:
    run: Execution
    prose: Prose
    entries: list[TraceEntry]
    order: tuple[int, ...]
    lag: int  # 1 where the model gives the state before each line, not after
    place: int = 0  # in `order`: the first step not yet reached
    agreed: int = 0
    omitted: int = 0
    owed: list[int] = field(default_factory=list)  # omitted steps whose effects are not yet shown
    stated: set[int] = field(default_factory=set)  # tests whose outcome the model stated

    def __post_init__(self) -> None:
        self.evaluator = Evaluator(self.run)
        self.places: dict[int, list[int]] = defaultdict(list)
        for place, step in enumerate(self.order):
            self.places[self.run.steps[step].line].append(place)
        self.reported = {line for entry in self.entries for line in entry.lines}
        self.followed = {
            self.run.steps[self.order[self.places[n][0]]].function
            for n in self.reported
            if self.places[n]
        }

    def align(self) -> Alignment:
        resume = 0
        for index, entry in enumerate(self.entries):
            if index < resume:
                continue
            ahead = self._ahead(entry)
            difference = self._difference(entry, self.order[ahead[0]]) if ahead else None
            if ahead and difference is None and self._turning(entry, ahead[0]) is None:
                self._advance(entry, ahead[0])
            elif self._repeats(entry):
                continue
            elif (mended := self._mended(index, ahead)) is not None:
                resume = mended
            elif (landing := self._jump(index, ahead)) is not None:
                self._advance(entry, landing)
            elif ahead or self.run.complete:
                finding = self._explain(index, ahead, difference)
                if finding is not None:
                    return Alignment(finding, self.agreed, self.omitted, self.entries[-1].end)
        return Alignment(None, self.agreed, self.omitted, self.entries[-1].end)

    def _ahead(self, entry: TraceEntry) -> list[int]:
        found = []
        for line in entry.lines:
            first = bisect_left(self.places[line], self.place)
            found += self.places[line][first : first + _MAX_JUMP_VISITS]
        return sorted(found)

    def _repeats(self, entry: TraceEntry) -> bool:
        """Whether the entry says more about a step already reached, such as a call's result."""
        steps = self.run.steps
        recent = self.order[self.place - 1] if self.place else None
        if recent is None:
            return False
        callers = (
            s for s in reversed(self.order[: self.place]) if steps[s].depth < steps[recent].depth
        )
        again = [recent, *[next(callers, recent)] * (steps[recent].depth > 0)]
        return any(
            steps[step].line in entry.lines and self._difference(entry, step) is None
            for step in again
        )

    def _difference(self, entry: TraceEntry, step: int) -> _Difference | None:
        run, here = self.run, self.run.steps[step]
        if here.kind == "if" and self._has_inline_body(step) and here.branch:
            shown = step + 1  # `if x: y = 1` is two steps and one line
        else:
            shown = step
        if here.branch is not None and entry.branch not in (None, here.branch):
            return _Difference((entry.start, entry.end), branch_fact(run, step))
        statement = run.statement(shown)
        claims = list(entry.values)
        match statement.node if statement else None:
            case ast.AugAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]) if entry.bare:
                claims.append(
                    Claim("value", name, entry.bare, entry.start, entry.end, frozenset({name}))
                )
        for claim in claims:
            moment = shown - self.lag
            readings = self.evaluator.readings(claim.subject, [(moment, moment)])
            if self.lag and not readings:
                readings = self.evaluator.readings(claim.subject, [(shown, shown)])
                if readings:  # it shows what the line has yet to assign
                    return _Difference(
                        (claim.start, claim.end), fact(claim.subject, None), None, claim
                    )
            if readings and agrees(readings[-1][1], run.value(claim.stated)) is False:
                truth = fact(claim.subject, readings[-1][1], f"after {run.where(shown)}")
                return _Difference((claim.start, claim.end), truth, readings[-1][1], claim)
        if statement and isinstance(statement.node, ast.Return):
            return self._wrong_result(entry, shown)
        return None

    def _has_inline_body(self, step: int) -> bool:
        steps = self.run.steps
        return step + 1 < len(steps) and steps[step + 1].line == steps[step].line

    def _wrong_result(self, entry: TraceEntry, step: int) -> _Difference | None:
        run, frame = self.run, self.run.steps[step].frame
        claim = entry.result or (
            entry.bare and Claim("result", "", entry.bare, entry.start, entry.end)
        )
        true = run.value(run.calls[frame].value) if frame < len(run.calls) else None
        if claim and agrees(true, run.value(claim.stated)) is False:
            truth = replace(fact("", true, f"at {run.where(step)}"), subject="the value returned")
            return _Difference((claim.start, claim.end), truth, true, claim)
        return None

    def _has_effect(self, step: int) -> bool:
        here, statement = self.run.steps[step], self.run.statement(step)
        if statement is None or here.function not in self.followed:
            return False
        if here.kind == "for":
            return bool(here.branch) and here.line in self.reported
        return bool(here.changed) or isinstance(statement.node, ast.Break | ast.Return)

    def _advance(self, entry: TraceEntry, place: int) -> None:
        steps, step = self.run.steps, self.order[place]
        passed = [one for one in self.order[self.place : place] if self._has_effect(one)]
        shown = {name for claim in entry.values for name in claim.names}
        self.omitted += len(passed)
        self.owed = [
            one
            for one in (*self.owed, *passed)
            if steps[one].kind == "for" or not steps[one].changed.keys() <= shown
        ]
        if shown & steps[step].changed.keys() and steps[step].kind == "basic":
            self.owed = [one for one in self.owed if steps[one].kind != "for" or len(self.owed) > 1]
        if entry.branch is not None:
            self.stated.add(step)
        inline = steps[step].kind == "if" and self._has_inline_body(step)
        self.place, self.agreed = place + 1 + (inline and bool(entry.values)), self.agreed + 1

    def _turning(self, entry: TraceEntry, place: int) -> int | None:
        """The test at which the program turned away from the entry's statement, if it just did."""
        statement = self.run.source.at(min(entry.lines)) if len(entry.lines) == 1 else None
        for step in self.order[max(self.place - 1, 0) : place] if statement else ():
            header, taken = self.run.statement(step), self.run.steps[step].branch
            unstated = taken is not None and step not in self.stated
            if statement and header and unstated and statement.side_of(header) is (not taken):
                return step
            if self._has_effect(step) and step != self.order[self.place - 1]:
                break
        return None

    def _between(self, index: int) -> str:
        start = self.entries[index - 1].end if index else max(self.entries[0].start - 200, 0)
        return self.prose.text[start : self.entries[index].end]

    def _mended(self, index: int, ahead: list[int]) -> int | None:
        """The entry from which the model does this step again, and rightly."""
        for later in range(index + 1, min(index + 30, len(self.entries))) if ahead else ():
            entry, gap = self.entries[later], (self.entries[index].start, self.entries[later].end)
            if (
                entry.lines == self.entries[index].lines
                and TAKES_BACK.search(self.prose.text, *gap)
                and self._difference(entry, self.order[ahead[0]]) is None
            ):
                return later
        return None

    def _jump(self, index: int, ahead: list[int]) -> int | None:
        """Where the model lands if it says that it leaps ahead, or starts over."""
        entry, between = self.entries[index], self._between(index)
        gap = between[: len(between) - (entry.end - entry.start)]
        landings = list(ahead) if _LEAPS.search(gap) or re.search(r"(?i)iteration \d", gap) else []
        if TAKES_BACK.search(gap) or "</think>" in gap or (not ahead and gap.strip()):
            landings += [p for line in entry.lines for p in self.places[line][:_MAX_JUMP_VISITS]]
        if (
            not _LEAPS.search(gap)
            and ahead
            and not TAKES_BACK.search(gap)
            and "</think>" not in gap
        ):
            landings = [p for p in landings if entry.values and self._starts_pass(p)]
        return next((p for p in landings if self._difference(entry, self.order[p]) is None), None)

    def _starts_pass(self, place: int) -> bool:
        return self.run.steps[self.order[place]].kind == "for"

    def _explain(
        self, index: int, ahead: list[int], difference: _Difference | None
    ) -> Finding | None:
        run, entry = self.run, self.entries[index]
        place = ahead[0] if ahead else len(self.order)
        span = (entry.start, entry.end)
        if (turning := self._turning(entry, place)) is not None:
            label = branch_label(run.statement(turning))
            return self._found("branch", label, span, branch_fact(run, turning), turning)
        gap = [step for step in self.order[self.place : place] if self._has_effect(step)]
        if not ahead:
            return self._strayed(entry, gap)
        assert difference is not None
        step = self.order[place]
        if (missed := self._cause_among([*self.owed, *gap], step, difference)) is not None:
            return self._left_out(index, missed, difference)
        return self._wrong_step(step, difference)

    def _strayed(self, entry: TraceEntry, gap: list[int]) -> Finding | None:
        """The model runs a statement that the program never comes to again."""
        run, span = self.run, (entry.start, entry.end)
        rest = self.order[max(self.place - 1, 0) :]
        tests = [s for s in rest if run.steps[s].branch is not None and s not in self.stated]
        if tests and (not gap or tests[0] < gap[0]):
            label = branch_label(run.statement(tests[0]))
            return self._found("branch", label, span, branch_fact(run, tests[0]), tests[0])
        if gap:
            truth = Fact("the next statement", f"line {run.steps[gap[0]].line}")
            return self._found("gap", ("skipping", "statement"), span, truth, gap[0])
        return None

    def _cause_among(self, omitted: list[int], step: int, difference: _Difference) -> int | None:
        """The first omitted step on which the wrong value rests."""
        run, statement = self.run, self.run.statement(step)
        needs = set(difference.claim.names if difference.claim else ())
        needs |= statement.reads if statement else set()
        for one in omitted:
            here = run.steps[one]
            usual = (
                here.line in self.reported or self.omitted + len(omitted) <= 2 + self.agreed // 3
            )
            if usual and (here.changed.keys() & needs or not here.changed or here.kind == "for"):
                return one
        return None

    def _left_out(self, index: int, step: int, difference: _Difference) -> Finding:
        run, statement = self.run, self.run.statement(step)
        inside = run.pass_at[step]
        guard = step - 1
        if run.steps[guard].kind == "if" and run.steps[guard].branch is not None:
            header = run.statement(guard)
            if statement and header and statement.is_inside(header) and guard not in self.stated:
                truth = branch_fact(run, guard)
                return self._found("branch", branch_label(header), difference.span, truth, guard)
        label: Label = ("skipping", "statement")
        reached = self.order[self.place - 1] if self.place else -1
        resumed = self.order[self._ahead(self.entries[index])[0]]
        if inside and (inside.first == step or reached < inside.first <= inside.last < resumed):
            step, label = inside.first, ("skipping", "iterations")
        if SHORTCUT.search(self._between(index)):
            label = ("lack_of_verification", None)
        found = self._found("gap", label, difference.span, difference.truth, step)
        return replace(found, evidence=f"{found.evidence} It left out {run.where(step)}.")

    def _wrong_step(self, step: int, difference: _Difference) -> Finding:
        run, claim, span, truth = self.run, difference.claim, difference.span, difference.truth
        statement, here = run.statement(step), run.steps[step]
        if here.kind == "for" and here.branch and (claim is None or self._is_later(claim, step)):
            return self._found("gap", ("skipping", "iterations"), span, truth, step)
        if claim is None or statement is None or (here.kind == "for" and not here.branch):
            return self._found("test", branch_label(statement), span, truth, step)
        if claim.names and not claim.names & (statement.writes | here.changed.keys()):
            # The line leaves the variable alone, so the model has carried in a wrong value.
            name = min(claim.names)
            writes = run.writes(name, [(0, step)])
            if not writes and claim.subject.startswith(f"{name} ["):
                return self._found("element", ("indexing", "window"), span, truth, step)
            if not writes and name in run.inputs:
                return self._found("input", ("input_misread", None), span, truth, step)
            if writes and here.kind == "basic":
                step, statement = writes[-1], run.statement(writes[-1]) or statement
        elif self._is_stale(claim, step):
            return self._found("stale", ("skipping", "statement"), span, truth, step)
        return self._found("value", statement_label(statement, difference.true), span, truth, step)

    def _is_later(self, claim: Claim, header: int) -> bool:
        """Whether the model gives the loop's variable the value that a later pass gives it."""
        one, stated = self.run.pass_at[header], self.run.value(claim.stated)
        while one and (one := one.next) and claim.subject in one.loop.writes:
            if agrees(self.run.value(self.run.text_at(claim.subject, one.first)), stated):
                return True
        return False

    def _is_stale(self, claim: Claim, step: int) -> bool:
        """Whether a container is written as it was before the statement changed it."""
        before = self.run.value(self.run.text_at(claim.subject, step - 1))
        return not isinstance(before, int) and bool(agrees(before, self.run.value(claim.stated)))

    def _found(
        self, kind: str, label: Label, span: tuple[int, int], truth: Fact, step: int
    ) -> Finding:
        evidence = f'The model wrote "{self.prose.quote(*span)}", but {truth}.'
        statement = self.run.statement(step)
        return Finding(
            kind, *label, evidence, "alignment", statement, step, span, truth.sentence, truth.value
        )
