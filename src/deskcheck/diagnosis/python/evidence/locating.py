"""Finds the step of the trace that a claim in prose is about."""

import ast
import re
from collections.abc import Sequence
from functools import lru_cache

from deskcheck.diagnosis.python.checking.checker import Check, Checker
from deskcheck.diagnosis.python.checking.run import Pass
from deskcheck.diagnosis.python.likeness import agrees, likeness
from deskcheck.diagnosis.python.outline import Statement
from deskcheck.languages.python.parsing import squeezed

AT_THE_END = re.compile(r"\b(?:after (?:the|all)|final\w*|the end|ends?|ending|altogether)\b", re.I)


class Locator:
    def __init__(self, checker: Checker) -> None:
        self.checker, self.run, self.prose = checker, checker.run, checker.prose

    def progress(self, check: Check, name: str | None = None) -> int:
        """The step that the model's last true claim, of this variable or of any, had reached."""
        for other in reversed(self.checker.checks):
            claim = other.claim
            about_it = claim.kind == "value" and claim.names and name in (None, claim.subject)
            if about_it and other.holds and claim.end <= check.claim.start:
                return other.matched or 0
        return 0

    def steps(self, check: Check) -> list[int]:
        """The statements run in the claim's window, starting from where the model had got to."""
        steps, reached = self.run.steps, self.progress(check)
        inside = [
            index
            for first, last in check.placed.window
            for index in range(first, min(last + 2, len(steps)))
            if steps[index].event == "line" and (index <= last or steps[index].kind == "while")
        ]
        return sorted(inside, key=lambda index: index <= reached)

    def containing(self, check: Check, expression: str) -> int | None:
        """The first statement in the window that has the expression, or else uses its names."""
        steps = [
            (step, one) for step in self.steps(check)[:400] if (one := self.run.statement(step))
        ]
        text, tests = squeezed(expression), check.claim.kind == "test"
        quoting = (step for step, one in steps if text in squeezed(one.text))
        using = (
            step
            for step, one in steps
            if check.claim.names & one.reads and (one.kind in ("if", "while")) == tests
        )
        return next(quoting, next(using, None))

    def write(self, check: Check, name: str, writes: Sequence[int]) -> int | None:
        """Which of the variable's assignments the claim is about."""
        run, claim = self.run, check.claim
        if not writes:
            return max((step for step, _ in check.readings), default=None)
        changes = {step for step, _ in check.readings}
        if claim.subject != name:  # an item, which most assignments leave alone
            pairs = zip(check.readings, check.readings[1:], strict=False)
            changes = {now[0] for before, now in pairs if not agrees(before[1], now[1])}
            writes = [step for step in writes if step in changes] or writes
        quoted = squeezed(claim.working[0]) if claim.working else "\0"
        writes = [
            s for s in writes if (x := self.run.statement(s)) and quoted in squeezed(x.text)
        ] or writes
        if not check.placed.passes and AT_THE_END.search(self.prose.lead(claim.start)):
            return writes[-1]
        inner = run.pass_at[writes[-1]]
        loops = {one.loop for one in check.placed.passes}
        if loops and inner and inner.previous and inner.loop not in loops and claim.subject == name:
            outer = check.placed.passes[0]  # the outcome of an inner loop that was not told
            return max((s for s in writes if outer.first <= s <= outer.last), default=writes[-1])
        own, reached = self.progress(check, claim.subject), self.progress(check)
        ahead = [s for s in writes if s > max(own, reached)] or [s for s in writes if s > own]
        ahead = ahead or [writes[-1]]
        stated = run.value(claim.stated)
        if claim.subject != name or (own and not check.placed.passes):
            return next((step for step in ahead if step in changes), ahead[0])
        return max(
            ahead[:200], key=lambda step: likeness(run.value(run.text_at(name, step)), stated)
        )

    def gap(self, check: Check, name: str) -> Pass | None:
        """The first of the iterations just before this one that the model passed over."""
        visited, gap = self.checker.focus.visited, None
        for one in check.placed.passes[:1]:
            earlier = one.previous
            while earlier and visited.get(earlier, len(self.prose.text)) > check.claim.start:
                gap, earlier = earlier, earlier.previous
            if gap and one.previous and self.progress(check, name) < one.previous.last:
                carried = self.run.writes(name, [(gap.first, one.previous.last)])
                statements = [
                    statement for step in carried if (statement := self.run.statement(step))
                ]
                if any(_accumulates(statement, name) for statement in statements):
                    return gap
        return None

    def first_untold(self, check: Check, name: str) -> Pass | None:
        """Where the model left off following a loop, if the variable's value rests on one."""
        visited, start = self.checker.focus.visited, check.claim.start
        writers = [one for one in self.run.source.statements if name in one.writes]
        untold = (one for one in self.run.passes if visited.get(one, start) >= start)
        return next(
            (
                one
                for one in untold
                if one.previous and any(w.line > one.loop.line for w in writers)
            ),
            None,
        )

    def guard(self, check: Check, name: str) -> int | None:
        """The test that kept the variable from changing in this iteration."""
        writers = [s for s in self.run.source.statements if name in s.writes]
        tests = [s for s in self.steps(check) if self.run.steps[s].kind == "if"]
        for step in sorted(tests):
            header, taken = self.run.statement(step), self.run.steps[step].branch
            if header and any(w.side_of(header) is (not taken) for w in writers):
                return step
        loops = {one.loop for one in check.placed.passes}
        cut_short = any(w.is_inside(loop) for w in writers for loop in loops)
        return (
            max((s for s in tests if self.run.steps[s].branch), default=None) if cut_short else None
        )


@lru_cache(maxsize=256)
def _operations(node: ast.expr) -> frozenset[str]:
    found = set()
    for inner in ast.walk(node):
        if isinstance(inner, ast.operator | ast.cmpop):
            found.add(type(inner).__name__.removeprefix("Floor"))
        elif isinstance(inner, ast.Call):
            name = (
                inner.func.attr
                if isinstance(inner.func, ast.Attribute)
                else ast.unparse(inner.func)
            )
            found |= {"bin", "count", "Mod", "BitAnd"} if name == "popcount" else {name}
    return frozenset(found)


def resemblance(node: ast.expr, statement: Statement) -> float:
    """From 0 to 1: how far the statement does the same operations as the expression."""
    wanted = _operations(node)
    has = _operations(statement.expression) if statement.expression else frozenset[str]()
    if isinstance(statement.node, ast.AugAssign):
        has |= {type(statement.node.op).__name__.removeprefix("Floor")}
    return len(wanted & has) / (len(wanted | has) + 1)


def _accumulates(statement: Statement, name: str) -> bool:
    plain = isinstance(statement.node, ast.Assign) and isinstance(
        statement.node.targets[0], ast.Name
    )
    return not statement.is_loop and (name in statement.reads or not plain)
