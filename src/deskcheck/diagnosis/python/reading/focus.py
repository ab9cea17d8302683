"""Follows which iteration a piece of prose is talking about."""

import ast
import re
from collections import defaultdict
from dataclasses import replace
from functools import cached_property

from deskcheck.diagnosis.claims import Claim, Window
from deskcheck.diagnosis.python.likeness import NO_VALUE, agrees, likeness, value_of
from deskcheck.diagnosis.python.reading.phrases import ITERATION
from deskcheck.diagnosis.python.reading.prose import Prose
from deskcheck.diagnosis.python.run import Execution, Pass
from deskcheck.languages.python.values import write_value

# Words after which the model has left the iteration that it last named.
_MOVES_ON = re.compile(
    r"\b(?:[Aa]fter (?:the|all|both|processing|that|which|\d+)|[Ff]inal\w*|(?:[Ii]n|[Aa]t) the end"
    r"|loop (?:ends|terminates|finishes|exits|completes|stops|is (?:over|done))|[Cc]ontinuing"
    r"|[Cc]ontinues? (?:this|like|in|until|for|with)|and so on|[Ss]imilarly|[Ss]ubsequent\w*"
    r"|[Rr]emaining|[Ee]ventually|[Aa]ltogether|[Oo]verall|[Ll]ater|[Ee]arlier|[Pp]revious\w*"
    r"|[Nn]ext (?:iteration|pass|round|time|one)|[Ii]nitial\w*|[Ee]ach|[Ee]very|[Rr]ecall"
    r"|through|[Ff]rom \w+ ?=)\b|\.\.\.|…|</think>|\n\s*(?:#+ |\*\*Step \d)"
)
_HEADING_END = re.compile(r"[`*)\s]*(?:[:,()|]|\n|$)")
_HEADING_LEAD = re.compile(r"(?:^\W*(?:\w\.\W*)?|\b(?:for|at|when|with|iteration \d*)\W*)$", re.I)
_ATTENTION_CHARS = 900
_EXAMPLE_CHARS = 1500
_MOST_PASSES = 40


def place_by_iteration(run: Execution, prose: Prose, claims: list[Claim]) -> list[Claim]:
    """Leaves out what the model only supposes, or says of an example of its own."""
    focus = _Focus(run, prose)
    return [placed for claim in claims if (placed := focus.place(claim))]


class _Focus:
    def __init__(self, run: Execution, prose: Prose) -> None:
        self.run, self.prose = run, prose
        self._current: list[Pass] = []
        self._released = False
        self._named_at = self._read_up_to = self._example_until = 0
        self._inputs_seen: set[str] = set()
        self._first_number = 1
        self._by_target: dict[str, dict[str, list[Pass]]] = defaultdict(lambda: defaultdict(list))
        self._by_number: dict[int, list[Pass]] = defaultdict(list)
        for one in run.passes:
            self._by_number[one.number].append(one)
            for name in one.loop.writes:
                self._by_target[name][run.text_at(name, one.first) or ""].append(one)
            for name in _counters(one.loop.node):
                for step in one.first, one.last:
                    self._by_target[name][run.text_at(name, step) or ""].append(one)

    def place(self, claim: Claim) -> Claim | None:
        is_closed = claim.kind == "value" and not self.run.source.variables_in(claim.expression)
        if claim.expression != ITERATION and self._is_about_an_example(claim) and not is_closed:
            return None
        if self._current and not self._released:
            moves_on = _MOVES_ON.search(self.prose.text, self._read_up_to, claim.start)
            self._released = claim.start - self._named_at > _ATTENTION_CHARS or bool(moves_on)
        self._read_up_to = max(self._read_up_to, claim.start)
        if self._follow(claim):
            return self._heading(claim)
        if self.prose.is_supposed(claim):
            return None
        during = () if self._released or claim.kind == "size" else self._window()
        if claim.kind == "condition" and not claim.expression:
            return self._with_test(replace(claim, during=during))
        return replace(claim, during=during)

    def _window(self) -> Window:
        return tuple(sorted({(one.first, one.last) for one in self._current}))

    def _heading(self, claim: Claim) -> Claim | None:
        """A numbered iteration claims nothing but that the model has come to it."""
        if claim.expression != ITERATION:
            return replace(claim, during=self._window()) if self._current else None
        return replace(claim, expression="True", claimed="True", during=self._window()[:1])

    @cached_property
    def _has_inner_tests(self) -> bool:
        """Whether the program has conditions other than the whole test of an `if` or a `while`."""
        parts = ast.BoolOp | ast.IfExp | ast.comprehension
        return any(isinstance(node, parts) for node in ast.walk(self.run.source.tree))

    def _with_test(self, claim: Claim) -> Claim | None:
        """Names the test behind words such as `the condition fails`, unless they are ambiguous."""
        run = self.run
        if self._has_inner_tests:
            return None
        steps = [s for a, b in claim.during or run.whole for s in range(a, b + 1)]
        headers = [one for s in steps if run.steps[s].branch is not None and (one := run.at(s))]
        headers.sort(key=lambda one: one.kind != "if")
        tests = [ast.unparse(one.expression) for one in headers if one.is_test and one.expression]
        first, *others = dict.fromkeys(tests) or [""]
        return replace(claim, expression=first, others=tuple(others)) if first else None

    def _is_about_an_example(self, claim: Claim) -> bool:
        run, name = self.run, claim.expression
        if claim.kind == "value" and name in run.inputs:
            true, claimed = run.input_values[name], run.value(claim.claimed)
            if agrees(true, claimed):
                self._example_until = 0
                self._inputs_seen.add(name)
            elif not any(name in one.writes for one in run.source.statements):
                copied = not isinstance(true, int | float) and likeness(true, claimed) > 0.8
                other = name in self._inputs_seen and not copied
                if other or self.prose.follows_example(claim.start, 400):
                    self._example_until = claim.end + _EXAMPLE_CHARS
        return claim.start < self._example_until or self.prose.follows_example(claim.start, 200)

    def _follow(self, claim: Claim) -> bool:
        """Moves to the iteration that the claim names, if it names one."""
        if claim.expression == ITERATION:
            number = int(claim.claimed)
            self._first_number = 0 if number == 0 else self._first_number
            found = self._by_number.get(number + 1 - self._first_number, [])
        elif claim.kind == "value" and claim.expression in self._by_target:
            value = value_of(claim.claimed)
            by_text = self._by_target[claim.expression]
            found = by_text.get(claim.claimed if value is NO_VALUE else write_value(value), [])
            is_item = bool(found) and claim.expression in found[0].loop.writes
            if not (is_item or self._is_heading(claim)):
                return False
        else:
            return False
        found = self._nearest(found, claim)
        self._current, self._named_at = found[:_MOST_PASSES], claim.start
        self._released = len(found) > _MOST_PASSES
        return True

    def _is_heading(self, claim: Claim) -> bool:
        worked = self.prose.text.count("=", claim.start, claim.end) > 1
        opens = not worked and _HEADING_LEAD.search(self.prose.lead(claim.start)[-24:])
        ending = _HEADING_END.match(self.prose.text, claim.end)
        return bool(opens and ending and (ending[0].strip("`* \n") or "**" in ending[0]))

    def _nearest(self, passes: list[Pass], claim: Claim) -> list[Pass]:
        """Of the iterations that fit, those that the text would most naturally have come to."""
        around = {outer for one in self._current for outer in one.lineage()}
        here = [one for one in passes if one in around]
        heading = self.prose.text[self._named_at : claim.start]
        if here and claim.expression != ITERATION and len(heading) < 60 and "=" not in heading:
            return here  # it fills out a heading, as in `Iteration 3 (c = 'a')`
        onward = [one for one in passes if one.previous in around or one in around]
        inward = [one for one in passes if one.parent in self._current and one not in onward]
        local = [one for one in passes if one.parent is None or one.parent in around]
        return [*onward, *inward] or local or passes


def _counters(loop: ast.stmt) -> list[str]:
    """The variables that a `while` steps by a constant on every pass."""
    return [
        node.target.id
        for node in (loop.body if isinstance(loop, ast.While) else ())
        if isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Add | ast.Sub)
        if isinstance(node.target, ast.Name) and isinstance(node.value, ast.Constant)
    ]
