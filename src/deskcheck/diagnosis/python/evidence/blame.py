"""Traces a false claim back to the statement, and the execution of it, that the model got wrong."""

import ast
import re
from dataclasses import replace

from deskcheck.diagnosis.python.checking.checker import Check, Checker
from deskcheck.diagnosis.python.evidence.findings import (
    MISCOUNTED_FROM,
    SHORTCUT,
    Fact,
    Finding,
    Label,
    branch_fact,
    branch_label,
    expression_label,
    fact,
    statement_label,
)
from deskcheck.diagnosis.python.evidence.locating import Locator, resemblance
from deskcheck.diagnosis.python.likeness import NO_VALUE, agrees, likeness
from deskcheck.diagnosis.python.outline import Statement
from deskcheck.diagnosis.python.reading.claims import Claim
from deskcheck.diagnosis.python.reading.terms import FUNCTIONS, is_literal, parse
from deskcheck.languages.python.parsing import squeezed

_SKIPPED: Label = ("skipping", "iterations")
_COMPUTED: Label = ("computation", None)
_CHANGE = re.compile(
    r"\b(?:after|becomes|now|so|then|sets?|makes|leaves|gives|line|sort\w*|step)\b|→|->|\S\s*#",
    re.I,
)


class Blame:
    def __init__(self, checker: Checker) -> None:
        self.checker, self.run, self.prose = checker, checker.run, checker.prose
        self.locator = Locator(checker)

    def finding(self, check: Check) -> Finding:
        claim = check.claim
        if check.is_closed:
            found = self._closed(check)
        elif claim.kind in ("length", "count"):
            found = self._input_size(check, check.readings[0][1])
        elif claim.kind == "test":
            found = self._test(check)
        elif claim.kind == "passes":
            step, number = check.readings[0]
            truth = Fact("the number of iterations", str(number), f"on line {self._line(step)}")
            short = isinstance(number, int) and int(claim.stated) < number
            label: Label = ("skipping", "iterations") if short else branch_label(self._at(step))
            found = self._found("passes", check, label, truth, step)
        elif claim.kind == "element":
            owners = (s for s in self.locator.steps(check) if self._has(s, ast.Subscript))
            truth = Fact(f"the item at {claim.subject}", repr(self._true(check)))
            found = self._found("element", check, ("indexing", "window"), truth, next(owners, None))
        elif check.placed.heading:
            found = self._no_such_pass(check)
        else:
            found = self._value(check)
            if self.checker.focus.is_loop_variable(claim.subject) and not check.placed.passes:
                found = replace(found, firm=False)  # `i = 105` may be a letter's code
        firm = found.firm and not check.elsewhere and not self._is_dropped(claim)
        return replace(found, firm=firm)

    def _is_dropped(self, claim: Claim) -> bool:
        """Long thinking tries much that it never uses. A value that counts comes up again."""
        later = self.prose.text[claim.end :]
        if self.run.is_short or "</think>" not in later:
            return False
        value = squeezed(claim.stated).replace(",", "").strip("'").removeprefix("0b")
        return value not in squeezed(later).replace(",", "")

    def _found(
        self, kind: str, check: Check, label: Label, truth: Fact, step: int | None
    ) -> Finding:
        claim = check.claim
        evidence = f'The model wrote "{self.prose.quote(claim.start, claim.end)}", but {truth}.'
        return Finding(
            kind,
            *label,
            evidence,
            "claim",
            None if step is None else self._at(step),
            step,
            (claim.start, claim.end),
            truth.sentence,
            truth.value,
        )

    def _at(self, step: int) -> Statement | None:
        return self.run.statement(step)

    def _line(self, step: int) -> int:
        return self.run.steps[step].line

    def _has(self, step: int, kind: type[ast.AST]) -> bool:
        statement = self._at(step)
        root = statement.expression if statement else None
        return root is not None and any(isinstance(node, kind) for node in ast.walk(root))

    def _true(self, check: Check) -> object:
        """Of the subject's true values, the one that the model most nearly wrote."""
        stated = self.run.value(check.claim.stated)
        values = [true for _, true in check.readings if true is not NO_VALUE]
        rivals = [true for true in values if agrees(true, stated) is False] or values
        return rivals[0] if check.is_closed else max(rivals, key=lambda v: likeness(v, stated))

    def _closed(self, check: Check) -> Finding:
        claim, true = check.claim, self._true(check)
        node = parse(claim.subject) or ast.Constant(None)
        subject = claim.subject.replace(" / ", " // ") if isinstance(true, int) else claim.subject
        if "^" not in self.run.source.code:
            subject = subject.replace(" ^ ", " ** ")
        truth = fact(subject, true)
        step = self._closest_statement(check, node)
        if claim.kind == "test":
            header = None if step is None else self._at(step)
            computed = any(isinstance(inner, ast.BinOp | ast.Call) for inner in ast.walk(node))
            if header is None or header.kind not in ("if", "while"):
                return self._found("comparison", check, ("computation", "arithmetic"), truth, step)
            kind = "computed_test" if computed else "comparison"
            return self._found(kind, check, branch_label(header), truth, step)
        found = self._found("sum", check, expression_label(node, true), truth, step)
        if not self.run.complete and not check.placed.passes:  # it may lie past the kept trace
            alike = (s for s in self.run.source.statements if s.kind in ("basic", "print"))
            statement = max(alike, key=lambda one: resemblance(node, one), default=None)
            if statement is None or resemblance(node, statement) <= 0:
                return replace(found, statement=None, step=None)
            if statement is not found.statement:
                return replace(found, statement=statement, step=None)
        return found

    def _closest_statement(self, check: Check, node: ast.expr) -> int | None:
        """The statement that a sum with no variables in it was working out."""
        claim, steps = check.claim, self.locator.steps(check)
        for other in self.checker.checks:
            around = other.claim.names and other.claim.start < claim.start < other.claim.end
            spoiled = other.claim.kind == "value" and not (other.holds or other.placed.heading)
            if around and spoiled and (step := self._value(other).step) is not None:
                return step
        numbers = set(re.findall(r"\d+", claim.subject))
        scores: dict[int, float] = {}
        for step in steps[:400]:
            statement = self._at(step)
            if statement is None or statement.expression is None:
                continue
            score = resemblance(node, statement)
            if (statement.kind in ("if", "while")) == (claim.kind == "test"):
                score += 0.1 if claim.kind == "value" else 1
            names = statement.reads | statement.writes
            operands = {self.run.text_at(name, step - 1) for name in names}
            operands |= set(re.findall(r"\d+", statement.text))
            scores[step] = score + len(numbers & operands) / (len(numbers) + 1)
        return max(scores, key=scores.__getitem__, default=None)

    def _input_size(self, check: Check, true: object) -> Finding:
        claim, run = check.claim, self.run
        counted = claim.kind == "count"
        item = claim.subject or "the pattern"
        subject = f"the count of {item} in the input" if counted else "the input's length"
        truth = fact(claim.subject, true) if claim.names else Fact(subject, repr(true))
        users = [
            index
            for index, step in enumerate(run.steps[:200])
            if step.event == "line" and (one := self._at(index)) and one.reads & run.inputs.keys()
        ]
        measuring = [
            s for s in users if (one := self._at(s)) and "len(" in one.text and not counted
        ]
        size = len(run.longest_input) if counted else true
        long = isinstance(size, int) and size >= MISCOUNTED_FROM
        label: Label = ("computation", "counting") if long else ("input_misread", None)
        step = next(iter(measuring or users), None)
        found = self._found("input_count" if counted else "input_length", check, label, truth, step)
        return replace(found, firm=likeness(true, run.value(claim.stated)) > 0.5)

    def _test(self, check: Check) -> Finding:
        claim, reached = check.claim, self.locator.progress(check)
        headers = [s for s, _ in check.readings if self.run.steps[s].branch is not None]
        header = self.locator.containing(check, claim.subject) if claim.subject else None
        if header is None and not claim.subject:
            ifs = [step for step in headers if self.run.steps[step].kind == "if"] or headers
            header = next((step for step in ifs if step >= reached), ifs[0])
        statement = None if header is None else self._at(header)
        where = "" if header is None else f"at {self.run.where(header)}"
        truth = fact(claim.subject, claim.stated != "True", where)
        if header is not None and not claim.subject:
            truth = branch_fact(self.run, header)
        return self._found("test", check, branch_label(statement), truth, header)

    def _value(self, check: Check) -> Finding:
        claim, run, true = check.claim, self.run, self._true(check)
        node = parse(claim.subject) or ast.Constant(None)
        name = _variable_of(node)
        if name is None or name in run.source.functions:
            step = self.locator.containing(check, claim.subject)
            label = expression_label(node, true)
            if name:
                label = ("control_flow", "if_condition") if isinstance(true, bool) else _COMPUTED
                step = max(check.readings[0][0] - 1, 0)
            return self._found(
                "call" if name else "part", check, label, fact(claim.subject, true), step
            )
        if name in run.inputs and self._is_unchanged(check, name):
            return self._input(check, node, check.readings[0][1])
        if isinstance(node, ast.Subscript) and not self._item_writes(check, name):
            step = self.locator.containing(check, f"{name}[")
            return self._found(
                "element", check, ("indexing", "window"), fact(claim.subject, true), step
            )
        return self._assignment(check, name, true)

    def _is_unchanged(self, check: Check, name: str) -> bool:
        if not self.run.writes(name, self.run.whole):
            return True
        claim = check.claim
        earlier = [c.claim for c in self.checker.checks if c.claim.end <= claim.start]
        opening = all(one.names <= self.run.inputs.keys() - {name} for one in earlier)
        told = self.prose.lead(claim.start) + self.prose.text[claim.start : claim.end]
        return opening and not (claim.working or check.placed.passes or _CHANGE.search(told))

    def _item_writes(self, check: Check, name: str) -> list[int]:
        writes = self.run.writes(name, check.placed.window)
        return [s for s in writes if (one := self._at(s)) and f"{name}[" in one.text.split("=")[0]]

    def _input(self, check: Check, node: ast.expr, true: object) -> Finding:
        truth = fact(check.claim.subject, true)
        if isinstance(node, ast.Call):
            return self._input_size(check, true)
        if isinstance(node, ast.Subscript):
            step = self.locator.containing(check, f"{_variable_of(node)}[")
            return self._found("element", check, ("indexing", "window"), truth, step)
        step = self.run.history(check.claim.subject, self.run.whole)[0][0]
        return self._found("input", check, ("input_misread", None), truth, step)

    def _assignment(self, check: Check, name: str, true: object) -> Finding:
        claim, run = check.claim, self.run
        writes = run.writes(name, check.placed.window)
        if gap := self.locator.gap(check, name):
            truth = fact(claim.subject, true, f"in iteration {check.placed.passes[0].number}")
            found = self._found("gap", check, self._leap(check), truth, gap.first)
            return replace(found, evidence=f"{found.evidence} It left out iteration {gap.number}.")
        if not writes and (guard := self.locator.guard(check, name)) is not None:
            label = branch_label(self._at(guard))
            return self._found("branch", check, label, branch_fact(run, guard), guard)
        step = self.locator.write(check, name, writes)
        statement = None if step is None else self._at(step)
        if step is None or statement is None:
            return self._found("value", check, _COMPUTED, fact(claim.subject, true), None)
        at_step = [value for since, value in check.readings if since <= step]
        true = at_step[-1] if at_step and at_step[-1] is not NO_VALUE else true
        truth = fact(claim.subject, true, f"after {run.where(step)}")
        if _measures_input(statement, run.inputs):
            return replace(self._input_size(check, true), statement=statement, step=step)
        if not check.placed.passes and self._leap(check) != _SKIPPED:
            untold = self.locator.first_untold(check, name)
            if untold is not None:
                return self._found("shortcut", check, self._leap(check), truth, untold.first)
        if self._is_invented(check):
            return self._found("invented", check, ("hallucination", "numbers"), truth, step)
        return self._found("value", check, statement_label(statement, true), truth, step)

    def _leap(self, check: Check) -> Label:
        start = check.claim.start
        guessed = SHORTCUT.search(self.prose.text, max(start - 250, 0), start)
        return ("lack_of_verification", None) if guessed else _SKIPPED

    def _is_invented(self, check: Check) -> bool:
        """Whether the working brings in a number that is nowhere in the run or the text so far.

        A long one is more likely a product that was worked in the head.
        """
        claim = check.claim
        operands = re.findall(r"\b\d{2,4}\b", claim.working[-1]) if claim.working else []
        earlier = self.prose.text[: claim.start].replace(",", "") + self.run.source.code
        return any(
            number not in earlier and not any(number in text for text in self.run.texts)
            for number in operands[:8]
        )

    def _no_such_pass(self, check: Check) -> Finding:
        """The model names an iteration that never happens."""
        run, claim = self.run, check.claim
        visited = self.checker.focus.visited
        own = [one for one in run.passes if claim.subject in one.loop.writes] or run.passes
        seen = [one for one in own if visited.get(one, claim.start) < claim.start]
        last = final = max(seen, key=visited.__getitem__) if seen else own[0]
        while final.next:
            final = final.next
        tests = [s for s in range(final.first, final.last + 1) if run.steps[s].kind == "if"]
        ended = run.steps[min(final.last + 1, len(run.steps) - 1)]
        ran_out = ended.line == final.loop.line and ended.branch is False
        stated = run.value(claim.stated)
        counted = isinstance(stated, int) and (
            final.loop.kind == "while" or "range(" in final.loop.text
        )
        if tests and not ran_out and (counted or last is final):
            label = branch_label(self._at(tests[-1])) if last is final else _SKIPPED
            found = self._found("overrun", check, label, branch_fact(run, tests[-1]), tests[-1])
            return replace(found, evidence=f"{found.evidence} The loop ends there.")
        if last is final and seen:
            label = (
                ("indexing", "window")
                if counted and final.loop.kind == "for"
                else branch_label(final.loop)
            )
            step = min(final.last + 1, len(run.steps) - 1)
            truth = Fact("the loop", "over", f"after iteration {final.number}")
            return self._found("extra_pass", check, label, truth, step)
        due = (last.next if seen else None) or last
        true = run.value(run.text_at(claim.subject, due.first))
        truth = fact(
            claim.subject, None if true is NO_VALUE else true, f"at {run.where(due.first)}"
        )
        return self._found("wrong_item", check, ("indexing", "window"), truth, due.first)


def _variable_of(node: ast.expr) -> str | None:
    """The variable that `x`, `x[3]` or `len(x)` is about, or the function that is called."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Subscript(value=owner):
            return _variable_of(owner) if isinstance(owner, ast.Name | ast.Subscript) else None
        case ast.Call(func=ast.Name(id="len"), args=[ast.Name(id=name)]):
            return name
        case ast.Call(func=ast.Name(id=name), args=arguments) if name not in FUNCTIONS:
            return (
                name if all(is_literal(a) or isinstance(a, ast.Name) for a in arguments) else None
            )
    return None


def _measures_input(statement: Statement, inputs: dict[str, str]) -> bool:
    match statement.expression:
        case ast.Call(func=ast.Name(id="len"), args=[ast.Name(id=name)]):
            return name in inputs
    return False
