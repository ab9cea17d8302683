"""Follows which iteration a piece of prose is talking about."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from deskcheck.diagnosis.python.checking.run import Execution, Pass, Window
from deskcheck.diagnosis.python.likeness import NO_VALUE, agrees, likeness, value_of
from deskcheck.diagnosis.python.reading.claims import Claim, Prose
from deskcheck.languages.python.values import write_value

# Words after which the model has left the iteration that it last named.
_MOVES_ON = re.compile(
    r"\b(?:[Aa]fter (?:the|all|both|processing|that|which|\d+)|[Ff]inal\w*|(?:[Ii]n|[Aa]t) the end"
    r"|loop (?:ends|terminates|finishes|exits|completes|stops|is (?:over|done))|[Cc]ontinuing"
    r"|[Cc]ontinues? (?:this|like|in|until|for|with)|and so on|[Ss]imilarly|[Ss]ubsequent\w*"
    r"|[Rr]emaining|[Ee]ventually|[Aa]ltogether|[Oo]verall|[Ll]ater|[Ee]arlier|[Pp]revious\w*"
    r"|[Nn]ext (?:iteration|pass|round|time|one)|[Ii]nitial\w*|[Ee]ach|[Ee]very|[Rr]ecall)\b"
    r"|\.\.\.|…|</think>|\n\s*(?:#+ |\*\*Step \d)"
)
_AT_THE_END = re.compile(r"\b(?:in the end|after the loop(?: ends| finishes)?)\b[^:(]{0,30}$", re.I)
_HEADING_END = re.compile(r"[`*)\s]*(?:[:,()|]|\n|$)")
_HEADING_LEAD = re.compile(r"(?:^\W*(?:\w\.\W*)?|\b(?:for|at|when|with|iteration \d*)\W*)$", re.I)
_ATTENTION_CHARS = 900
_EXAMPLE_CHARS = 1500
_MAX_PASSES = 40


@dataclass(frozen=True)
class PlacedClaim:
    claim: Claim
    passes: tuple[Pass, ...]  # the iterations that it may be about; none if it could be any
    window: Window
    heading: bool  # it names the iteration, as `i = 3:` does


class Focus:
    def __init__(self, run: Execution, prose: Prose) -> None:
        self.run, self.prose = run, prose
        self.visited: dict[Pass, int] = {}  # where the text first turns to each iteration
        self._current: list[Pass] = []
        self._named_at = 0
        self._released = False
        self._read_up_to = 0
        self._example_until = 0
        self._inputs_seen: set[str] = set()
        self._first_number = 1
        self._by_target: dict[str, dict[str, list[Pass]]] = defaultdict(lambda: defaultdict(list))
        self._by_number: dict[int, list[Pass]] = defaultdict(list)
        self._index()

    def is_loop_variable(self, name: str) -> bool:
        return name in self._by_target

    def place(self, claims: Iterable[Claim]) -> list[PlacedClaim]:
        """Leaves out what the model only supposes, or says of an example of its own."""
        placed = []
        for claim in claims:
            is_sum = claim.kind == "value" and not claim.names
            if self._is_about_an_example(claim) and not is_sum and claim.kind != "iteration":
                continue
            self._read_on(claim.start)
            heading = self._follow(claim)
            if claim.kind != "iteration" and not heading and self.prose.is_supposed(claim):
                continue
            passes = () if self._released else tuple(self._current)
            window = sorted({(one.first, one.last) for one in passes}) or self.run.whole
            if not passes and claim.names and _AT_THE_END.search(self.prose.lead(claim.start)):
                window = self._after_the_loop()
            placed.append(PlacedClaim(claim, passes, window, heading))
        self._commit()
        return placed

    def _after_the_loop(self) -> Window:
        """From the end of the loop last spoken of, or else of the run's first."""
        one = next(iter(self._current or self.run.passes), None)
        while one and one.next:
            one = one.next
        return [(one.last, len(self.run.steps) - 1)] if one else self.run.whole

    def _index(self) -> None:
        counters = {
            loop: self._counters(loop) for loop in {one.loop.node for one in self.run.passes}
        }
        for one in self.run.passes:
            self._by_number[one.number].append(one)
            for name in one.loop.writes:
                self._by_target[name][self.run.text_at(name, one.first) or ""].append(one)
            for name in counters[one.loop.node]:
                for _, text in self.run.history(name, [(one.first, one.last)]):
                    self._by_target[name][text].append(one)

    @staticmethod
    def _counters(loop: ast.stmt) -> set[str]:
        """The variables that a `while` steps by a constant on every pass."""
        body = loop.body if isinstance(loop, ast.While) else []
        steps = (node for node in body if isinstance(node, ast.AugAssign))
        return {
            node.target.id
            for node in steps
            if isinstance(node.target, ast.Name)
            and isinstance(node.value, ast.Constant)
            and isinstance(node.op, ast.Add | ast.Sub)
        }

    def _is_about_an_example(self, claim: Claim) -> bool:
        if claim.kind == "value" and (given := self.run.inputs.get(claim.subject)):
            true, stated = self.run.value(given), self.run.value(claim.stated)
            if agrees(true, stated):
                self._example_until = 0
                self._inputs_seen.add(claim.subject)
            elif not any(claim.subject in one.writes for one in self.run.source.statements):
                copied = not isinstance(true, int | float) and likeness(true, stated) > 0.8
                if self.prose.follows_example(claim.start, 400) or (
                    claim.subject in self._inputs_seen and not copied
                ):
                    self._example_until = claim.end + _EXAMPLE_CHARS
        return claim.start < self._example_until or self.prose.follows_example(claim.start, 200)

    def _read_on(self, offset: int) -> None:
        if self.prose.row(offset) > self.prose.row(self._named_at):
            self._commit()
        if self._current and not self._released:
            far = offset - self._named_at > _ATTENTION_CHARS
            self._released = far or bool(
                _MOVES_ON.search(self.prose.text, self._read_up_to, offset)
            )
        self._read_up_to = max(self._read_up_to, offset)

    def _commit(self) -> None:
        for one in self._current:
            for outer in one.lineage():
                self.visited.setdefault(outer, self._named_at)

    def _follow(self, claim: Claim) -> bool:
        """Moves to the iteration that the claim names, if it names one."""
        if claim.kind == "iteration":
            number = int(claim.stated)
            self._first_number = 0 if number == 0 else self._first_number
            found = self._nearest(self._by_number.get(number + 1 - self._first_number, []), claim)
        elif claim.kind == "value" and claim.subject in self._by_target:
            by_text = self._by_target[claim.subject]
            found = by_text.get(_canonical(claim.stated), [])
            is_counter = not any(
                claim.subject in some[0].loop.writes for some in list(by_text.values())[:1]
            )
            if is_counter and not self._is_heading(claim):
                return False
            if not found and not self._is_heading(claim):
                return False
            found = self._nearest(found, claim)
        else:
            return False
        if claim.kind != "iteration" and not self._on_same_row(claim):
            self._commit()
        self._current, self._named_at, self._released = found[:_MAX_PASSES], claim.start, False
        if len(found) > _MAX_PASSES:
            self._released = True
        return True

    def _on_same_row(self, claim: Claim) -> bool:
        return self.prose.row(claim.start) == self.prose.row(self._named_at)

    def _is_heading(self, claim: Claim) -> bool:
        lead = self.prose.lead(claim.start)
        opens = not claim.working and _HEADING_LEAD.search(lead[-24:] if len(lead) > 24 else lead)
        ending = _HEADING_END.match(self.prose.text, claim.end)
        return bool(opens and ending and (ending[0].strip("`* \n") or "**" in ending[0]))

    def _nearest(self, passes: list[Pass], claim: Claim) -> list[Pass]:
        """Of the iterations that fit, those that the text would most naturally have come to."""
        around = {outer for one in self._current for outer in one.lineage()}
        here = [one for one in passes if one in around]
        if here and claim.kind != "iteration" and self._just_numbered(claim):
            return here
        onward = [one for one in passes if one.previous in around or one in around]
        inward = [one for one in passes if one.parent in around and one.parent in self._current]
        local = [one for one in passes if one.parent is None or one.parent in around]
        return [*onward, *(one for one in inward if one not in onward)] or local or passes

    def _just_numbered(self, claim: Claim) -> bool:
        """Whether the claim fills out a heading, as in `Iteration 3 (c = 'a')`."""
        heading = self.prose.text[self._named_at : claim.start]
        return len(heading) < 60 and heading.count("=") == 0


def _canonical(literal: str) -> str:
    """The literal as the trace would spell it."""
    value = value_of(literal)
    return literal if value is NO_VALUE else write_value(value)
