"""Evaluates expressions at chosen moments of a run, and changes chosen steps of it.

`protocol.RunProbe` says what is asked. Only the lines that it names are instrumented, so the rest
of the program runs at full speed.
"""

from __future__ import annotations

import ast
import builtins
import collections
import math
from _signal import ITIMER_VIRTUAL, SIGVTALRM, setitimer, signal  # type: ignore[import-not-found]
from copy import deepcopy
from sys import _getframe
from time import process_time

from .counting import PROGRAM_FILE
from .probe_points import ProbePoints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any, NoReturn

_MOST_READINGS = 600  # of one watch
_MOST_LOOKS = 5000
_MOST_POSTPONED = 40
_LONGEST_TEXT = 25_000
_EVALUATION_SECONDS = 0.2
_AT_HAND = {
    **{name: getattr(math, name) for name in ("ceil", "floor", "sqrt", "gcd", "inf", "nan")},
    **{name: getattr(collections, name) for name in ("Counter", "deque", "defaultdict")},
    "math": math,
    "factorial": math.factorial,
    "is_prime": lambda n: n > 1 and all(n % d for d in range(2, math.isqrt(n) + 1)),
}


class _Watch:
    def __init__(self, expression: str, moments: Any, when: str) -> None:
        self.moments, self.looks, self.complete, self.last = moments, 0, True, ""
        self.readings: list[list[Any]] = []
        self.postponed: list[tuple[int, int, str, dict[str, Any]]] = []
        self.expression, self.when = _Expression(expression), when and _Expression(when)

    def is_due(self, line: int, visit: int) -> bool:
        return self.complete and any(n == line and a <= visit <= b for n, a, b in self.moments)


class _Expression:
    def __init__(self, text: str) -> None:
        tree = ast.parse(text, mode="eval")
        self.source = ast.unparse(tree)
        self.names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        self.code = compile(tree, "<claim>", "eval")


class Prober:
    """It stands where a `Tracer` does."""

    def __init__(self, probe: Any, room: int, cpu_seconds: float, give_up: Callable[[], NoReturn]):
        watches, self.change, self.seeks = probe
        self.room, self.cpu_seconds, self.give_up = room, cpu_seconds, give_up
        self.recording, self.hooked = False, 0
        self.watches = [_Watch(*one) for one in watches]
        self.by_line: dict[int, list[_Watch]] = {}
        for watch in self.watches:
            for line in {moment[0] for moment in watch.moments}:
                self.by_line.setdefault(line, []).append(watch)
        self.visits: dict[int, int] = collections.defaultdict(int)
        self.sought: dict[object, list[_Watch]] = {}
        wanted = {n: {w.expression.source for w in some} for n, some in self.by_line.items()}
        self.program = ProbePoints(None if self.seeks else wanted, self.change)
        hooks = (self.begin, self.ahead, self.after, self.leaving, self.computed, self.now)
        vars(builtins).update({f"__{hook.__name__}__": hook for hook in hooks})

    def start(self) -> None:
        signal(SIGVTALRM, _too_slow)
        for watch in self.watches:
            if not watch.moments and (found := _evaluated(watch.expression, dict(_AT_HAND))):
                self._note(watch, 0, 0, "before", found[0])
                if self.seeks and isinstance(found[0], (int, float, str)):
                    self.sought.setdefault(found[0], []).append(watch)
        self.recording = True

    def report(self) -> dict[str, Any]:
        self.recording = False
        for watch in self.watches:
            for line, visit, side, scope in watch.postponed:
                watch.complete &= process_time() < self.cpu_seconds
                for value in _evaluated(watch.expression, scope) if watch.complete else ():
                    self._note(watch, line, visit, side, value)
        watched = [(watch.readings, watch.complete) for watch in self.watches]
        return {"watched": watched, "visits": list(self.visits.items())}

    def begin(self, line: int, counts: bool, looks: bool = True) -> int:
        if not self.recording:
            return -1
        self.visits[line] += counts
        if looks:
            self._look(line, self.visits[line], "before", _getframe(1))
        return self.visits[line]

    def ahead(self, line: int) -> int:
        """Before a `for`, whose first visit is yet to be counted."""
        if self.recording:
            self._look(line, self.visits[line] + 1, "before", _getframe(1))
        return self.visits[line] + 1

    def after(self, line: int, visit: int) -> None:
        if self.recording:
            self._look(line, visit, "after", _getframe(1))

    def leaving(self, line: int, visit: int, value: object) -> object:
        """After a `return` has its value, which may have changed a variable: `return xs.pop()`."""
        if self.recording:
            self._look(line, visit, "after", _getframe(1), only_variables=True)
        return value

    def now(self, visit: int) -> bool:
        return self.recording and self.change[1] in (0, visit)

    def computed(self, line: int, visit: int, source: str, value: object) -> object:
        if self.recording:
            self._check_time()
            for watch in self.by_line.get(line, ()):
                if watch.expression.source == source and self._is_now(watch, line, visit, None):
                    self._note(watch, line, visit, "computed", value)
            for watch in self.sought.get(value, ()) if type(value) in (int, float, str) else ():
                if len(watch.readings) < _MOST_READINGS:
                    watch.readings.append([line, visit, "computed", source])
        return value

    def _check_time(self) -> None:
        self.hooked += 1
        if not self.hooked % 256 and process_time() > self.cpu_seconds:
            self.give_up()

    def _look(
        self, line: int, visit: int, side: str, frame: FrameType, only_variables: bool = False
    ) -> None:
        self._check_time()
        for watch in self.by_line.get(line, ()):
            wanted = not only_variables or watch.expression.source.isidentifier()
            if wanted and self._is_now(watch, line, visit, frame):
                self.recording = False
                try:
                    self._read(watch, line, visit, side, _scope(watch.expression, frame))
                finally:
                    self.recording = True

    def _is_now(self, watch: _Watch, line: int, visit: int, frame: FrameType | None) -> bool:
        if not watch.is_due(line, visit):
            return False
        watch.looks += 1
        watch.complete = watch.looks < _MOST_LOOKS
        if not watch.when:
            return True
        if watch.readings and watch.readings[-1][:2] == [line, visit]:
            return True  # it held as the statement began
        scope = _scope(watch.when, frame or _getframe(2))
        return not any(map(_is_programs, scope.values())) and any(_evaluated(watch.when, scope))

    def _read(self, watch: _Watch, line: int, visit: int, side: str, scope: dict[str, Any]) -> None:
        name = watch.expression.source
        if name in scope:
            self._note(watch, line, visit, side, scope[name])
        elif not any(map(_is_programs, scope.values())):
            for value in _evaluated(watch.expression, scope):
                self._note(watch, line, visit, side, value)
        elif not (watch.postponed and all(map(callable, scope.values()))):
            # A call of the program's own could fill its caches, so it waits for the run's end.
            watch.postponed.append((line, visit, side, scope))
            watch.complete &= len(watch.postponed) < _MOST_POSTPONED

    def _note(self, watch: _Watch, line: int, visit: int, side: str, value: object) -> None:
        try:
            text = repr(value)
        except Exception:
            text = "<no text>"
        text = text if len(text) <= _LONGEST_TEXT else "<too long>"
        text = "" if watch.readings and text == watch.last else text  # as before
        watch.last = text or watch.last
        self.room -= len(text) + 40
        watch.complete &= self.room > 0 and len(watch.readings) < _MOST_READINGS
        if watch.complete:
            watch.readings.append([line, visit, side, text])


def _scope(expression: _Expression, frame: FrameType) -> dict[str, Any]:
    """Copies, as an expression such as `xs.pop()` must not change the run."""
    scope, spaces = {}, (frame.f_locals, frame.f_globals, _AT_HAND)
    for name in expression.names:
        for value in [space[name] for space in spaces if name in space][:1]:
            kept = name == expression.source or callable(value) or type(value) is type(math)
            try:
                scope[name] = value if kept else deepcopy(value)
            except Exception:  # a generator, say. The expression then has no value
                continue
    return scope


def _is_programs(value: object) -> bool:
    code = getattr(getattr(value, "__wrapped__", value), "__code__", None)
    return code is not None and code.co_filename == PROGRAM_FILE


def _evaluated(expression: _Expression, scope: dict[str, Any]) -> list[object]:
    """Its value, or nothing if it fails or is slow."""
    try:
        setitimer(ITIMER_VIRTUAL, _EVALUATION_SECONDS)
        try:
            value = eval(expression.code, scope)  # noqa: S307
            return [list(value) if isinstance(value, (map, filter, zip, reversed)) else value]
        finally:
            setitimer(ITIMER_VIRTUAL, 0)
    except BaseException:
        return []


def _too_slow(*_: object) -> None:
    raise TimeoutError
