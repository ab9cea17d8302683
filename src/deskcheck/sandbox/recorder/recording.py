"""Writes down a sample of the calls that the tests make, each with its result.

Most calls cost a count and no more. One that is sampled is traced, and is kept if it takes a path
that few before it took.
"""

from __future__ import annotations

from collections import Counter
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from itertools import chain, repeat
from opcode import opname
from sys import _getframe, gettrace, settrace
from threading import get_ident
from types import FrameType
from typing import Any

from ..runner.encoding import NoText, encode
from ..runner.objects import PROGRAM_MODULES, is_programs
from .calls import RecordedFunction, arguments, is_own, spelled
from .origins import MOST_STEPS, RETURNED, Origins
from .place import LIMITS, TOO_LONG, note, sources
from .spelling import ATOMS, Speller, Unspelt

_RESUMED = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR
_AWAKE = repeat(True).__next__
_CALLS_AWAKE = 200  # in one test; then the function is passed over for ten times all its calls
_MOST_LOOKS = 500  # for each function, and each of: called by a test, called by the repository
_ALWAYS_KEPT, _MOST_KEPT, _KEPT_OF_A_PATH = 12, 60, 2
_MOST_EVENTS = 20_000


class Recording:
    def __init__(self, group: tuple[int, bool], frame: FrameType, row: dict[str, Any]) -> None:
        self.group, self.frame, self.row = group, frame, row
        self.start = 0  # in the log
        self.raises: str | None = None
        self.subjects: list[object] = []
        self.text: tuple[str, dict[str, bool]] = "", {}  # the call, and the lines that it needs


class CallRecorder:
    def __init__(self) -> None:
        self.sources = sources()
        self.gates: list[Any] = []  # a function is announced only if its gate gives True
        self._definitions: list[RecordedFunction] = []
        self._origins = Origins()
        self._thread, self._busy = get_ident(), False
        self._in_test: dict[int, int] = {}
        self._sites: dict[tuple[int, int, int], int] = {}
        self._counts: Counter[object] = Counter()
        self._seen: set[int] = set()
        self._open: list[Recording] = []
        self._log: list[object] = []
        self._their_trace: Any = None

    def add(self, definition: RecordedFunction) -> int:
        PROGRAM_MODULES.add(definition.module)
        self._definitions.append(definition)
        self.gates.append(_AWAKE)
        return len(self.gates) - 1

    def defined(self, index: int) -> Any:
        def keep(function: Any) -> Any:
            self._definitions[index].function = function
            return function

        return keep

    def next_test(self) -> None:
        for index in self._in_test:
            self.gates[index] = _AWAKE
        self._in_test.clear()

    def enter(self, index: int) -> None:
        if self._busy or get_ident() != self._thread:
            return
        self._busy, tracing = True, gettrace()
        settrace(None)
        try:
            count = self._in_test[index] = self._in_test.get(index, 0) + 1
            if count % _CALLS_AWAKE == 0:
                self.gates[index] = chain(repeat(False, 10 * count), repeat(True)).__next__
            if self._look(index, _getframe(1), tracing):
                tracing = self._on_call
        except Exception:  # as when the stack is full; no test may fail for our sake
            pass
        finally:
            self._busy = False
            settrace(tracing)

    def _look(self, index: int, frame: FrameType, tracing: Any) -> bool:
        """Whether the call is to be traced."""
        definition, caller = self._definitions[index], frame.f_back or frame
        direct = caller.f_code.co_filename not in self.sources
        site = index, id(caller.f_code), caller.f_lasti
        count = self._sites[site] = self._sites.get(site, 0) + 1
        group, resumed = (index, direct), frame.f_code.co_flags & _RESUMED
        # Each of a place's first calls, and then ever fewer.
        due = definition.asked and count % (1 + count // 16) == 0
        due = due and self._counts["looks", group] < _MOST_LOOKS
        shapes = definition.makes or (direct and definition.may_change and not resumed)
        if not (due or shapes):
            return False
        positional, named = arguments(definition, frame)
        recording = self._begun(group, frame, positional, named) if due else None
        if shapes and positional:
            self._remember(definition, positional[0], positional[1:], named)
        if recording is None:
            return False
        if resumed:  # its result is whatever its reader takes, so the replay finds that
            self._keep(recording, hash(site))
            return False
        if not self._open:
            self._their_trace, self._log = tracing, []
        recording.start = len(self._log)
        self._open.append(recording)
        frame.f_trace = self._on_event
        return True

    def _begun(
        self, group: tuple[int, bool], frame: FrameType, positional: Any, named: Any
    ) -> Recording | None:
        definition = self._definitions[group[0]]
        self._counts["looks", group] += 1
        row: dict[str, Any] = {"path": definition.path, "line": definition.line, "direct": group[1]}
        speller = Speller(self._origins, self.sources, definition.module)
        try:
            texts = spelled(definition, positional, named, speller)
            setup, (entry_point, input) = speller.finished(*texts)
        except Exception as error:  # a value's own `__repr__` or property may raise anything
            what = str(error) if isinstance(error, Unspelt) else "an object that cannot be read"
            reason = "an argument cannot be written" if what else "the arguments are too long"
            note("dropped", **row, reason=reason, detail=what)
            return None
        if definition.owners and not definition.makes:
            row["receiver"] = _text(positional[:1])
        row.update(setup=setup, entry_point=entry_point, input=input)
        recording = Recording(group, frame, row)
        recording.subjects = [*positional, *named.values()]
        recording.text = "{}({})".format(*texts), speller.lines
        return recording

    def _remember(
        self, definition: RecordedFunction, subject: Any, positional: Any, named: Any
    ) -> None:
        origin = self._origins.of(subject)
        if not is_own(definition, type(subject)) or (origin and len(origin.calls) > MOST_STEPS):
            return
        if definition.makes or not origin:
            origin = self._origins.begin(subject)
        name = definition.name + "=" * (definition.kind == "setter")
        if ATOMS.issuperset(map(type, chain(positional, named.values()))):
            origin.calls.append((name, (positional, named), {}))
            return
        speller = Speller(self._origins, self.sources, definition.module)
        try:
            origin.calls.append((name, speller.arguments(positional, named), speller.lines))
        except Unspelt as error:
            origin.lost = str(error) if definition.makes else origin.lost

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        self._logged(None)
        return self._on_event if frame.f_code.co_filename in self.sources else None

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> Any:
        if not self._open:
            return None
        recording = self._open[-1]
        if event == "line":
            self._logged((frame.f_code.co_firstlineno, frame.f_lineno))
        elif frame is recording.frame and event == "exception":
            recording.raises = argument[0].__name__
        elif frame is recording.frame:
            self._open.pop()
            if not opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN"):
                recording.row["result"] = f"raises {recording.raises}"
            elif self._definitions[recording.group[0]].makes:
                recording.row["result"] = _text(recording.subjects[0])
            else:
                recording.row["result"] = _text(argument)
                self._returned(recording, argument)
            self._keep(recording, hash(frozenset(self._log[recording.start :])))
            if not self._open:
                settrace(self._their_trace)
        return self._on_event

    def _returned(self, recording: Recording, value: object) -> None:
        """An object that a test got from a function is best made by calling that again."""
        if not is_programs(type(value)) or any(value is one for one in recording.subjects):
            return
        origin = self._origins.of(value)
        plain = origin and origin.calls and type(origin.calls[0][1]) is not str
        if not origin or (recording.group[1] and not (plain or origin.steps)):
            self._origins.begin(value).calls.append((RETURNED, *recording.text))

    def _logged(self, event: object) -> None:
        self._log.append(event)
        while self._open and len(self._log) - self._open[0].start > _MOST_EVENTS:
            row = self._open.pop(0).row
            note("dropped", **{k: row[k] for k in ("path", "line", "direct")}, reason=TOO_LONG)
        if not self._open:
            settrace(self._their_trace)

    def _keep(self, recording: Recording, path: int) -> None:
        group, counts, row = recording.group, self._counts, recording.row
        if (
            key := hash((group, str(row["setup"]), row["entry_point"], row["input"]))
        ) in self._seen:
            return
        self._seen.add(key)
        counts[group, path] += 1
        rare = counts[group, path] <= _KEPT_OF_A_PATH and counts[group] < _MOST_KEPT
        if rare or counts[group] < _ALWAYS_KEPT:
            counts[group] += 1
            note("calls", **recording.row, turn=counts[group, path])


def _text(value: object) -> str | None:
    try:
        return encode(value, *LIMITS)
    except (NoText, RecursionError):
        return None


RECORDER = CallRecorder()
