"""The real execution, indexed: each variable's history, each line's visits, each loop's passes."""

import ast
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from deskcheck.diagnosis.claims import Window
from deskcheck.diagnosis.python.likeness import NO_VALUE, value_of
from deskcheck.diagnosis.python.outline import Outline, Statement, parse
from deskcheck.sandbox.protocol import Outcome, Step


@dataclass(eq=False)
class Pass:
    """One iteration of a loop, with all that it calls."""

    loop: Statement
    number: int  # counted from 1 each time the loop starts
    first: int  # its header's step
    last: int
    parent: "Pass | None"
    previous: "Pass | None"

    @property
    def outermost(self) -> "Pass":
        return self.parent.outermost if self.parent else self

    def lineage(self) -> Iterator["Pass"]:
        current: Pass | None = self
        while current is not None:
            yield current
            current = current.parent


@dataclass
class _Frame:
    values: dict[str, str] = field(default_factory=dict)
    writers: dict[str, int] = field(default_factory=dict)  # the step that last wrote each name
    passes: list[Pass] = field(default_factory=list)  # the open ones, outermost first
    statement: int | None = None  # the step that is under way


class Execution:
    def __init__(self, source: Outline, input: str, outcome: Outcome) -> None:
        self.source, self.input, self.outcome = source, input, outcome
        self.steps: tuple[Step, ...] = outcome.trace.steps if outcome.trace else ()
        self.complete = bool(outcome.trace and outcome.trace.complete)
        self.whole: Window = ((0, len(self.steps) - 1),)
        self.passes: list[Pass] = []
        self.pass_at: list[Pass | None] = []  # for each step, the innermost pass that holds it
        self.steps_of: dict[int, list[int]] = defaultdict(list)  # by line, its first statement's
        self.visits: dict[int, list[int]] = defaultdict(list)  # by line, as a probe counts them
        self.writes: dict[str, list[int]] = defaultdict(list)
        self.needs: dict[int, list[int]] = defaultdict(list)  # the steps whose values a step uses
        self._ends: dict[int, int] = {}
        self._history: dict[str, tuple[list[int], list[str]]] = defaultdict(lambda: ([], []))
        self._values: dict[str, object] = {}
        self._index()

    @property
    def is_script(self) -> bool:
        return bool(self.steps) and self.steps[0].function == "<module>"

    def at(self, step: int) -> Statement | None:
        return self.source.at(self.steps[step].line, self.steps[step].kind)

    def statement_of(self, line: int, step: int | None) -> Statement | None:
        """The one that ran at the step or, where the step is not known, the line's first."""
        return self.source.at(line) if step is None else self.at(step)

    def end_of(self, step: int) -> int:
        """The last step of the calls that the statement makes."""
        return self._ends.get(step, step)

    def step_at(self, line: int, visit: int) -> int | None:
        steps = self.visits[line]
        return steps[visit - 1] if 0 < visit <= len(steps) else None

    def visit_at(self, step: int) -> int:
        return bisect_right(self.visits[self.steps[step].line], step)

    def visits_in(self, line: int, first: int, last: int) -> tuple[int, int]:
        steps = self.visits[line]
        return bisect_left(steps, first) + 1, bisect_right(steps, last)

    def value(self, text: str | None) -> object:
        if text is None:
            return NO_VALUE
        if text not in self._values:
            self._values[text] = value_of(text)
        return self._values[text]

    def text_at(self, name: str, step: int) -> str | None:
        """A variable's text just after the step."""
        steps, texts = self._history[name]
        place = bisect_right(steps, step)
        return texts[place - 1] if place else None

    def writer(self, name: str, step: int) -> int | None:
        """The step that had last written the variable by then."""
        place = bisect_right(self.writes[name], step)
        return self.writes[name][place - 1] if place else None

    @cached_property
    def inputs(self) -> dict[str, str]:
        """The entry point's arguments; in a script, also the literals at its top level."""
        given = next((s.changed for s in self.steps if s.event == "call" and s.changed), {})
        for index, step in enumerate(self.steps if self.is_script else ()):
            statement = self.at(index) if step.frame == 0 else None
            if statement and isinstance(statement.node, ast.Assign) and not statement.reads:
                given = {k: v for k, v in step.changed.items() if len(v) > len("[1, 2]")} | given
        return {name: text for name, text in given.items() if name.partition(".")[0] != "self"}

    @cached_property
    def input_values(self) -> dict[str, object]:
        """Arguments too long for the trace to show are read from the input's own text."""
        values = {name: self.value(text) for name, text in self.inputs.items()}
        if NO_VALUE in values.values() and isinstance(
            call := parse(f"f({self.input}\n)"), ast.Call
        ):
            named = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
            for name, node in (dict(zip(values, call.args, strict=False)) | named).items():
                values[name] = value_of(ast.unparse(node))
        return values

    @property
    def first_and_last_texts(self) -> set[str]:
        return {text for _, texts in self._history.values() for text in texts[:1] + texts[-1:]}

    @cached_property
    def last_step(self) -> int | None:
        """The statement that raised, or else the last that the outermost call ran."""
        anywhere = bool(self.outcome.raises)
        own = (
            i for i, s in enumerate(self.steps) if s.event == "line" and (anywhere or not s.frame)
        )
        return max(own, default=None) if self.complete else None

    def where(self, step: int) -> str:
        """`line 4`, and within a loop `line 4 in iteration 2`."""
        inside = self.pass_at[step]
        numbers = [f"iteration {one.number}" for one in inside.lineage()][:2] if inside else []
        return f"line {self.steps[step].line}{' in ' * bool(numbers)}{' of outer '.join(numbers)}"

    def _index(self) -> None:
        frames: dict[int, _Frame] = defaultdict(_Frame)
        stack: list[_Frame] = []
        for index, step in enumerate(self.steps):
            frame, statement = frames[step.frame], self.at(index)
            if not stack or stack[-1] is not frame:
                del stack[step.depth :]
                stack.append(frame)
                self._record(frame.values, index)  # a caller's variables come back into view
            for caller in stack[:-1]:
                self._ends[caller.statement or 0] = index
            if step.event == "return" and len(stack) > 1 and frame.statement is not None:
                self.needs[stack[-2].statement or 0].append(frame.statement)
            frame.values |= step.changed
            self._record(step.changed, index)
            written = set(step.changed)
            if step.event == "call":
                self.visits[step.line].append(index)
            elif step.event == "line" and statement:
                frame.statement = index
                written |= self._follow(index, statement, stack)
            for name in written:
                frame.writers[name] = index
                self.writes[name].append(index)
            self.pass_at.append(next((f.passes[-1] for f in reversed(stack) if f.passes), None))
            for one in inside.lineage() if (inside := self.pass_at[-1]) else ():
                one.last = index

    def _record(self, values: dict[str, str], index: int) -> None:
        for name, text in values.items():
            steps, texts = self._history[name]
            if not texts or texts[-1] != text:
                steps.append(index)
                texts.append(text)

    def _follow(self, index: int, statement: Statement, stack: list[_Frame]) -> frozenset[str]:
        """Notes a statement's visit, what it uses and the loops around it. Gives what it writes."""
        if statement.is_definition:
            return frozenset()
        frame, taken = stack[-1], self.steps[index].branch
        ends_loop = statement.kind == "for" and not taken
        shares_a_line = index and statement is not self.source.at(statement.line)
        if not shares_a_line:
            self.steps_of[statement.line].append(index)
            self.visits[statement.line] += [] if ends_loop else [index]
        self.needs[index] += [frame.writers[n] for n in statement.reads & frame.writers.keys()]
        previous = None
        while frame.passes and not statement.is_inside(frame.passes[-1].loop):
            previous = frame.passes.pop()
        if statement.is_loop and taken:
            previous = previous if previous and previous.loop is statement else None
            parent = next((f.passes[-1] for f in reversed(stack) if f.passes), None)
            number = previous.number + 1 if previous else 1
            frame.passes.append(Pass(statement, number, index, index, parent, previous))
            self.passes.append(frame.passes[-1])
        return frozenset() if ends_loop else statement.writes
