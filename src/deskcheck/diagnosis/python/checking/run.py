"""The real execution, indexed: each variable's history, each loop's passes, each call."""

import ast
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from deskcheck.diagnosis.python.likeness import NO_VALUE, value_of
from deskcheck.diagnosis.python.outline import Outline, Statement
from deskcheck.diagnosis.python.reading.terms import parse
from deskcheck.sandbox.protocol import Outcome, Step

Window = Sequence[tuple[int, int]]
"""Stretches of the trace, each from its first step to its last."""

_SHORT_RUN_STEPS = 80
_SHORT_INPUT_CHARS = 80


@dataclass(eq=False)
class Pass:
    """One iteration of a loop, with all that it calls."""

    loop: Statement
    number: int  # counted from 1 each time the loop starts
    first: int  # its header's step
    last: int
    parent: "Pass | None"
    previous: "Pass | None"
    next: "Pass | None" = None

    def lineage(self) -> Iterator["Pass"]:
        current: Pass | None = self
        while current is not None:
            yield current
            current = current.parent


@dataclass
class Invocation:
    function: str
    arguments: dict[str, str]
    first: int
    last: int = -1
    value: str | None = None


@dataclass
class _Frame:
    call: Invocation
    values: dict[str, str] = field(default_factory=dict)
    passes: list[Pass] = field(default_factory=list)  # the open ones, outermost first


class Execution:
    def __init__(self, source: Outline, input: str, outcome: Outcome) -> None:
        self.source, self.input, self.outcome = source, input, outcome
        self.steps: tuple[Step, ...] = outcome.trace.steps if outcome.trace else ()
        self.complete = bool(outcome.trace and outcome.trace.complete)
        self.passes: list[Pass] = []
        self.calls: list[Invocation] = []
        self.pass_at: list[Pass | None] = []  # for each step, the innermost pass that holds it
        self.visits: dict[int, list[int]] = defaultdict(list)  # a line's steps
        self._times: dict[str, list[int]] = defaultdict(list)
        self._texts: dict[str, list[str]] = defaultdict(list)
        self._values: dict[str, object] = {}
        self._index()

    @property
    def whole(self) -> Window:
        return [(0, len(self.steps) - 1)]

    @property
    def is_short(self) -> bool:
        """Whether a model can be expected to tell every step."""
        small = all(len(text) <= _SHORT_INPUT_CHARS for text in self.inputs.values())
        return self.complete and len(self.steps) <= _SHORT_RUN_STEPS and small

    @property
    def is_script(self) -> bool:
        return bool(self.calls) and self.calls[0].function == "<module>"

    def statement(self, step: int) -> Statement | None:
        return self.source.at(self.steps[step].line, self.steps[step].kind)

    def value(self, text: str | None) -> object:
        if text is None:
            return NO_VALUE
        if text not in self._values:
            self._values[text] = value_of(text)
        return self._values[text]

    def text_at(self, name: str, step: int) -> str | None:
        """A variable's text just after the step."""
        place = bisect_right(self._times.get(name, ()), step)
        return self._texts[name][place - 1] if place else None

    def history(self, name: str, window: Window) -> list[tuple[int, str]]:
        """Each value that the variable has in the window, with the step that gave it."""
        times, texts = self._times.get(name, []), self._texts.get(name, [])
        found: list[tuple[int, str]] = []
        for first, last in window:
            start, stop = max(bisect_right(times, first) - 1, 0), bisect_right(times, last)
            found += zip(times[start:stop], texts[start:stop], strict=True)
        return found

    def writes(self, name: str, window: Window) -> list[int]:
        """The steps in the window that assign to the variable or change it."""
        return [
            step
            for step in self._writes.get(name, ())
            if any(first <= step <= last for first, last in window)
        ]

    @cached_property
    def _writes(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for index, step in enumerate(self.steps):
            if step.event == "line" and (statement := self.statement(index)):
                assigned = statement.writes if step.branch is not False else frozenset()
                for name in assigned | step.changed.keys():
                    found[name].append(index)
        return found

    def visit_number(self, step: int) -> int:
        """Which execution of its statement the step is. A `for` counts only the items it takes."""
        this = self.steps[step]
        earlier = (self.steps[index] for index in self.visits[this.line] if index < step)
        return 1 + sum(
            other.kind == this.kind and not (other.kind == "for" and other.branch is False)
            for other in earlier
        )

    @cached_property
    def inputs(self) -> dict[str, str]:
        """The entry point's arguments; in a script, the literals that its top level assigns."""
        given = next((call.arguments for call in self.calls if call.arguments), {})
        if self.is_script:
            for index, step in enumerate(self.steps):
                statement = self.statement(index) if step.frame == 0 else None
                if statement and isinstance(statement.node, ast.Assign) and not statement.reads:
                    sized = {k: v for k, v in step.changed.items() if len(v) > len("[1, 2]")}
                    given = sized | given
        return {name: text for name, text in given.items() if name != "self"}

    @cached_property
    def input_values(self) -> dict[str, object]:
        """Arguments too long for the trace to show are read from the input's own text."""
        values = {name: self.value(text) for name, text in self.inputs.items()}
        if NO_VALUE in values.values():
            call = parse(f"f({self.input}\n)")
            given = call.args if isinstance(call, ast.Call) else []
            for name, node in zip(values, given, strict=False):
                values[name] = value_of(ast.unparse(node))
        return values

    @property
    def longest_input(self) -> Collection[object]:
        sized = (value for value in self.input_values.values() if isinstance(value, Collection))
        return max(sized, key=len, default="")

    @cached_property
    def texts(self) -> set[str]:
        """Every value that a variable takes."""
        return {text for texts in self._texts.values() for text in texts}

    @cached_property
    def sequences(self) -> list[object]:
        """Each variable's first and last value, where that is a text or a container."""
        ends = {text for texts in self._texts.values() for text in texts[:1] + texts[-1:]}
        return [self.value(text) for text in sorted(ends) if text[0] in "[({'\"dC"]

    @cached_property
    def last_step(self) -> int | None:
        """The last statement that the outermost call ran."""
        own = (i for i, s in enumerate(self.steps) if s.frame == 0 and s.event == "line")
        return max(own, default=None) if self.complete else None

    def where(self, step: int) -> str:
        """`line 4`, and within a loop `line 4 in iteration 2`."""
        here, inside = self.steps[step], self.pass_at[step]
        if inside is None:
            return f"line {here.line}"
        numbers = [f"iteration {one.number}" for one in inside.lineage()][:2]
        return f"line {here.line} in " + " of outer ".join(numbers)

    def _index(self) -> None:
        frames: dict[int, _Frame] = {}
        stack: list[_Frame] = []
        for index, step in enumerate(self.steps):
            if step.frame not in frames:
                given = dict(step.changed) if step.event == "call" else {}
                frames[step.frame] = _Frame(Invocation(step.function, given, index))
                self.calls.append(frames[step.frame].call)
            frame = frames[step.frame]
            if not stack or stack[-1] is not frame:
                del stack[step.depth :]
                stack.append(frame)
                self._record(frame.values, index)  # a caller's variables come back into view
            frame.values |= step.changed
            self._record(step.changed, index)
            frame.call.last = index
            if step.event == "return":
                frame.call.value = step.value
            elif step.event == "line":
                self.visits[step.line].append(index)
                self._follow_loops(index, stack)
            self.pass_at.append(next((f.passes[-1] for f in reversed(stack) if f.passes), None))
            if inside := self.pass_at[-1]:
                inside.last = index
        for one in reversed(self.passes):
            if one.parent:
                one.parent.last = max(one.parent.last, one.last)

    def _record(self, values: dict[str, str], index: int) -> None:
        for name, text in values.items():
            texts = self._texts[name]
            if not texts or texts[-1] != text:
                self._times[name].append(index)
                texts.append(text)

    def _follow_loops(self, index: int, stack: list[_Frame]) -> None:
        statement, passes = self.statement(index), stack[-1].passes
        if statement is None:
            return
        previous = None
        while passes and not statement.is_inside(passes[-1].loop):
            previous = passes.pop()
        if statement.is_loop and self.steps[index].branch:
            previous = previous if previous and previous.loop is statement else None
            parent = next((f.passes[-1] for f in reversed(stack) if f.passes), None)
            number = previous.number + 1 if previous else 1
            passes.append(Pass(statement, number, index, index, parent, previous))
            self.passes.append(passes[-1])
            if previous:
                previous.next = passes[-1]
