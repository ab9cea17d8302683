"""Records the steps of an instrumented program.

Statements announce themselves through hooks. Calls, returns and exceptions come from `settrace`.
"""

from __future__ import annotations

import builtins
from opcode import opname
from sys import _getframe, getrecursionlimit, gettrace, setrecursionlimit, settrace
from time import process_time

from .counting import PROGRAM_FILE
from .instrumentation import BRANCH, ITERATE, PART, RESTART, STEP, Instrumented
from .objects import class_name
from .variables import Variables, shown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType
    from typing import Any

_HEADROOM_FRAMES = 250  # for the tracer's own calls, on top of the program's deepest
_CO_OPTIMIZED, _CO_VARARGS, _CO_VARKEYWORDS = 1, 4, 8


class Tracer:
    def __init__(
        self,
        settings: dict[str, Any],
        cpu_seconds: float,
        on_cut: Callable[[], None],
        detailed: bool,
    ) -> None:
        self.program = Instrumented(detailed)
        self.most_steps = settings["trace_steps"]
        self.room = settings["trace_characters"]
        self.cpu_seconds = cpu_seconds
        self.on_cut = on_cut
        self.steps: list[dict[str, Any]] = []
        self.stack: list[TracedFrame] = []
        self.calls = self.statements = 0
        self.started = self.recording = False
        self.complete = True
        hooks = {STEP: self.step, BRANCH: self.branch, RESTART: self.restart, ITERATE: self.iterate}
        vars(builtins).update({**hooks, PART: self.part})

    def start(self) -> None:
        setrecursionlimit(getrecursionlimit() + _HEADROOM_FRAMES)
        self.started = self.recording = True
        settrace(self._on_call)

    def report(self) -> dict[str, Any]:
        complete = self.complete and not self.stack
        return {"steps": self.statements, "trace": self.steps, "complete": complete}

    def step(self, site: int, frame: FrameType | None = None) -> bool:
        self.statements += self.started
        frame = frame or _getframe(1)
        if call := self._call_of(frame):
            tracing = gettrace()
            settrace(None)  # or each of our own calls would be reported to us
            call.begin_statement(site, frame)
            settrace(tracing if self.recording else None)
        return True

    def branch(self, taken: bool, frame: FrameType | None = None) -> bool:
        if call := self._call_of(frame or _getframe(1)):
            call.take_branch(taken)
        return taken

    def part(self, source: str, value: object) -> object:
        call = self._call_of(_getframe(1))
        if call and call.statement:
            tracing = gettrace()
            settrace(None)
            call.statement.setdefault("parts", []).append([source, text := shown(value)])
            self.room -= len(source) + len(text)
            settrace(tracing)
        return value

    def restart(self, loop: int) -> None:
        if call := self._call_of(_getframe(1)):
            call.passes[loop] = 0

    def iterate(self, site: int, iterable: Any) -> Iterator[Any]:
        return _Passes(self, site, iter(iterable)) if self.recording else iterable

    def add(self, step: dict[str, Any]) -> None:
        if (
            len(self.steps) >= self.most_steps
            or self.room < 0
            or len(self.stack) > max(getrecursionlimit() - _HEADROOM_FRAMES - 20, 20)
            or process_time() > self.cpu_seconds
        ):
            self._cut()
        else:
            self.steps.append(step)

    def _cut(self) -> None:
        # A statement that is still under way has no "after", so its changes stay empty.
        self.recording = self.complete = False
        settrace(None)
        self.on_cut()

    def _call_of(self, frame: FrameType) -> TracedFrame | None:
        if not self.recording:
            return None
        call = frame.f_trace
        if isinstance(call, TracedFrame) and gettrace():
            return call
        self._cut()  # another thread runs the program, or it has turned tracing off
        return None

    def _on_call(self, frame: FrameType, event: str, argument: object) -> TracedFrame | None:
        code = frame.f_code
        if code.co_filename != PROGRAM_FILE or not self.recording:
            return None
        function = code.co_flags & _CO_OPTIMIZED and not code.co_name.startswith("<")
        if not function and code.co_name != "<module>":
            return None  # a comprehension, a lambda or a class's body: part of some statement
        call = frame.f_trace
        if isinstance(call, TracedFrame):
            call.resume()
            return call
        frame.f_trace_lines = False
        return TracedFrame(self, frame)


class TracedFrame:
    """The state of one call, and its frame's trace function."""

    def __init__(self, tracer: Tracer, frame: FrameType) -> None:
        code = frame.f_code
        self.tracer = tracer
        self.function = code.co_name
        self.number = tracer.calls
        tracer.calls += 1
        self.variables = Variables(tracer.program.assigned)
        self.passes: dict[int, int] = {}
        self.statement: dict[str, Any] | None = None  # the step whose changes are still to come
        self.targets: list[str] = []
        self.line = tracer.program.definitions.get(code.co_firstlineno, code.co_firstlineno)
        self.kind = "basic"
        self.loop: int | None = None
        self.loop_ending = False
        self.raised_at: int | None = None  # the instruction, while its exception may be in flight
        self.raised_on = 0  # its line: to be back there is to have caught it
        count = code.co_argcount + code.co_kwonlyargcount
        count += bool(code.co_flags & _CO_VARARGS) + bool(code.co_flags & _CO_VARKEYWORDS)
        state, parameters = self.variables.changes(frame), code.co_varnames[:count]
        tracer.stack.append(self)
        arguments = {n: text for n, text in state.items() if n.partition(".")[0] in parameters}
        self._note(self._add("call"), arguments)

    def __call__(self, frame: FrameType, event: str, argument: Any) -> None:
        if not self.tracer.recording:
            return
        instruction = opname[frame.f_code.co_code[frame.f_lasti]]
        if event == "exception":
            # Python reports the end of an iterator too, which is no exception to the program.
            delegating = instruction in ("SEND", "YIELD_FROM", "END_SEND", "END_ASYNC_FOR")
            ending = issubclass(argument[0], (StopIteration, StopAsyncIteration))
            if not (ending and (self.loop_ending or delegating)):
                self.targets = []
                self._settle(frame)
                self.raised_at, self.raised_on = frame.f_lasti, self.line
                self._add("exception", value=class_name(argument[0]))
        elif event == "return":
            self._settle(frame)
            yielding = "YIELD" in instruction or instruction in ("RESUME", "SEND")
            # An exception that was thrown in at a `yield` also leaves by that instruction.
            unwinding = self.raised_at == frame.f_lasti
            if instruction.startswith("RETURN") or (yielding and not unwinding):
                self._add("return", value=shown(argument))
            self.tracer.stack.remove(self)

    def resume(self) -> None:
        self.tracer.stack.append(self)
        self.statement = self._add("call")  # which so takes what changed while it was suspended

    def begin_statement(self, index: int, frame: FrameType) -> None:
        self._settle(frame)
        site = self.tracer.program.sites[index]
        self.line, self.kind, self.loop = site.line, site.kind, site.loop
        self.loop_ending = False
        if site.line == self.raised_on:
            self.raised_at = None
        if site.loop == index:
            self.passes[index] = self.passes.get(index, 0) + 1
        self.statement = self.header = self._add("line")
        self.targets = site.targets
        if site.text:
            self.statement["statement"] = site.text
            self.tracer.room -= len(site.text)

    def take_branch(self, taken: bool) -> None:
        self.header["branch"] = taken
        if self.kind != "if" and not taken:
            self.header["iteration"] = self.loop = None  # the test that ends a loop is no pass
            self.loop_ending, self.targets = True, []

    def _settle(self, frame: FrameType) -> None:
        if self.statement:
            changes = self.variables.changes(frame)
            self._note(self.statement, {**self.variables.texts(self.targets), **changes})

    def _note(self, step: dict[str, Any], changes: dict[str, str]) -> None:
        step["changed"].update(changes)
        self.tracer.room -= sum(len(name) + len(text) for name, text in changes.items())

    def _add(self, event: str, value: str | None = None) -> dict[str, Any]:
        step = {
            "event": event,
            "line": self.line,
            "kind": self.kind,
            "function": self.function,
            "frame": self.number,
            "depth": len(self.tracer.stack) - 1,
            "changed": {},
            "iteration": None if self.loop is None else self.passes.get(self.loop),
            "value": value,
        }
        if event == "call" and self.tracer.program.detailed and len(self.tracer.stack) > 1:
            step["parts"] = (self.tracer.stack[-2].statement or {}).pop("parts", [])
        self.tracer.room -= len(value or "")
        self.tracer.add(step)
        return step


class _Passes:
    """Stands in for a `for` loop's iterator, to make a step of each visit to the header."""

    def __init__(self, tracer: Tracer, site: int, iterator: Iterator[Any]) -> None:
        self.tracer, self.site, self.iterator = tracer, site, iterator
        self.first = True  # the first visit began before the iterable was evaluated

    def __iter__(self) -> _Passes:
        return self

    def __next__(self) -> Any:
        frame = _getframe(1)
        if not self.first:
            self.tracer.step(self.site, frame)
        self.first = False
        try:
            item = next(self.iterator)
        except StopIteration:
            self.tracer.branch(False, frame)
            raise
        self.tracer.branch(True, frame)
        return item
