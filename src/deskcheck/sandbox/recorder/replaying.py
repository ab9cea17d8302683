"""Makes each recorded call again in a fresh process, on the whole repository, from its text alone.

That finds what an iterator yields, what the call changes, all the code that it runs, and whether it
touches anything outside itself.
"""

from __future__ import annotations

import gc
import json
import os
import resource
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from inspect import CO_OPTIMIZED
from types import BuiltinFunctionType, FrameType, FunctionType
from typing import Any, NoReturn

from ..runner import outside
from ..runner.encoding import Encoder, NoText
from ..runner.objects import PROGRAM_MODULES
from ..runner.results import PRINTED, Result, subjects
from ..runner.wire import write_all
from .place import LIMITS, TOO_LONG, note, notes, relative, sources

_MOST_CALLS = 24  # of a function
_MOST_LINES = 3000
_CPU_SECONDS, _SECONDS = 2, 10
_FILES = ("open", "os.", "shutil.", "tempfile.", "glob.", "pathlib.", "mmap.", "sqlite3.connect")
_HOUSEKEEPING = ("importlib", "_frozen_importlib", "linecache", "warnings", "zoneinfo", "asyncio")
_SOURCES = sources()


class CallReplay:
    """Runs in a fork, and ends it."""

    def __init__(self, reply: int) -> None:
        self.reply = reply
        self.arcs: set[tuple[str, int, int]] = set()
        self.ran: set[tuple[str, int]] = set()
        self.steps = 0
        self.touched = ""

    def finish(self, **found: object) -> NoReturn:
        sys.settrace(None)
        write_all(self.reply, json.dumps(found).encode())
        os._exit(0)

    def needed(self, setup: list[Any]) -> NoReturn:
        """The set-up lines, less the earlier calls that changed nothing."""
        namespace: dict[str, Any] = {"__name__": "__main__"}
        kept = []
        for line, optional in setup:
            subject = namespace.get(line.partition(".")[0])
            before = optional and _state(subject, _Loose)
            try:
                exec(line, namespace)  # noqa: S102
            except Exception:
                continue
            if not before or before != _state(subject, _Loose):
                kept.append(line)
        self.finish(setup=kept)

    def call(self, setup: list[str], entry_point: str, input: str) -> NoReturn:
        self._watch()
        namespace: dict[str, Any] = {"__name__": "__main__", "_given": lambda *a, **k: (a, k)}
        try:
            exec("\n".join(setup), namespace)  # noqa: S102
            function = eval(entry_point, namespace)  # noqa: S307
            positional, named = eval(f"_given({input})", namespace)  # noqa: S307
        except Exception as error:
            self.finish(reason="its arguments cannot be built again", detail=f"{error!r:.100}")
        sys.settrace(None)
        watched = subjects(function, positional, named)
        before = {name: _state(value) for name, value in watched.items()}
        receiver = watched.get("`self`", positional[0] if positional else None)
        found: dict[str, Any] = {"receiver": _state([receiver]), "given": list(before.values())}
        earlier_arcs, self.arcs = self.arcs, set()
        printed = sys.stdout = _Printed()
        result = Result(LIMITS, self._on_call)
        sys.settrace(self._on_call)
        try:
            value = result.awaited(function(*positional, **named))
            text = result.text(value)
        except NoText as reason:
            self.finish(**self._outside() or {"reason": reason.reason, "detail": reason.detail})
        except BaseException as error:
            value, text = None, f"raises {type(error).__name__}"
        steps, arcs, self.arcs = self.steps, sorted(self.arcs), earlier_arcs
        after = {name: _state(value) for name, value in watched.items()}
        effects = {name: state for name, state in after.items() if state and state != before[name]}
        if printed:
            effects[PRINTED] = repr("".join(printed))
        seen = self._outside()
        for one in (value, *(watched[name] for name in effects if name != PRINTED)):
            result.forms.add("object")
            result.natural(one, "")  # for its `__repr__` to be shown
        found.update(result=text, effects=effects, steps=steps, arcs=arcs, ran=sorted(self.ran))
        found["other_arcs"] = sorted(earlier_arcs)
        self.finish(**seen or found)

    def _outside(self) -> dict[str, str] | None:
        seen = outside.finding("") or {"message": ""}
        for word, what in (
            ("clock", "the clock"),
            ("random", "chance"),
            ("machine", "the machine"),
        ):
            if word in seen["message"]:
                return {"reason": f"it depends on {what}", "detail": seen["message"]}
        if self.touched or seen["message"]:
            return {"reason": self.touched or seen["excluded"], "detail": seen["message"]}
        return None

    def _watch(self) -> None:
        outside.start(script=False)
        sys.addaudithook(self._on_audit)
        for name in ("stat", "lstat", "getcwd"):  # which are not audited
            setattr(os, name, self._audited(getattr(os, name)))
        sys.settrace(self._on_call)

    def _audited(self, real: Callable[..., Any]) -> Callable[..., Any]:
        def function(*given: Any, **named: Any) -> Any:
            self._on_audit("os.stat", given)
            return real(*given, **named)

        return function

    def _on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event.startswith((*_FILES, "socket.", "urllib.")):
            frame: FrameType | None = sys._getframe(1)
            while frame and frame.f_code.co_filename not in _SOURCES:
                if str(frame.f_globals.get("__name__")).startswith(_HOUSEKEEPING):
                    return
                frame = frame.f_back
            what = "files" if event.startswith(_FILES) else "the network"
            self.touched = self.touched or (f"it touches {what}" if frame else "")

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        if code.co_filename not in _SOURCES:
            # Seeded or not, nobody can work out a draw.
            if frame.f_globals.get("__name__") == "random" or code.co_name == "draw":
                self.touched = "it depends on chance"
            return None
        path, last = relative(code.co_filename), 0
        if code.co_flags & CO_OPTIMIZED:  # and is no module's or class's body
            self.ran.add((path, code.co_firstlineno))

        def on_event(frame: FrameType, event: str, argument: object) -> None:
            nonlocal last
            if event == "line":
                self.arcs.add((path, last, last := frame.f_lineno or last))
                self.steps += 1
                if self.steps > _MOST_LINES:
                    self.finish(reason=TOO_LONG)

        return frame.f_trace or on_event


class _Printed(list[str]):
    def write(self, text: str) -> int:
        self.append(text)
        return len(text)

    def flush(self) -> None:
        return


class _Loose(Encoder):
    """For telling whether anything has changed: what has no text counts by its identity."""

    def _object(self, value: Any, kind: type) -> str:
        fixed = isinstance(value, (type, FunctionType, BuiltinFunctionType)) or kind is object
        return str(id(value)) if fixed else super()._object(value, kind)


def _state(value: object, encoder: type[Encoder] = Encoder) -> str | None:
    try:
        return encoder(*LIMITS).whole(value)
    except NoText:
        return None


def _forked(work: Callable[[CallReplay], object]) -> dict[str, Any]:
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        try:
            signal.alarm(_SECONDS)
            resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, _CPU_SECONDS))
            work(CallReplay(writing))
        finally:
            os._exit(1)
    os.close(writing)
    with open(reading) as file:
        text = file.read()
    os.waitpid(pid, 0)
    found: dict[str, Any] = json.loads(text) if text.endswith("}") else {"reason": TOO_LONG}
    return found


def _replayed(call: dict[str, Any]) -> dict[str, Any]:
    """With no earlier call on its objects if it does without, or else with those that matter."""
    recorded = call.get("result")
    setup = [line for line, optional in call["setup"] if not optional]
    tries: list[list[str] | None] = [setup]
    if len(setup) < len(call["setup"]):
        tries = [None] if recorded in (None, "None") else [setup, None]
    for lines in tries:
        lines = lines or _forked(lambda replay: replay.needed(call["setup"])).get("setup", setup)
        given = lines, call["entry_point"], call["input"]
        found = _forked(lambda replay: replay.call(*given))  # noqa: B023
        if "reason" in found:
            continue
        if recorded in (None, "None") and call.get("receiver") not in (None, found["receiver"]):
            found = {"reason": "its receiver cannot be built again"}
        elif recorded in (None, found["result"]):
            return {**call, **found, "setup": lines}
        else:
            detail = f"{found['result']:.80}, and in the tests {recorded:.80}"
            found = {"reason": "it gives another result away from its test", "detail": detail}
    return {**call, **found}


def _load() -> None:
    """Imports the modules, and notes which functions each of their statements runs."""
    ran: set[tuple[str, int, str, int]] = set()

    def on_call(frame: FrameType, event: str, argument: object) -> None:
        code, at = frame.f_code, frame.f_back
        if code.co_filename in _SOURCES and code.co_flags & CO_OPTIMIZED:
            while at and (
                at.f_code.co_flags & CO_OPTIMIZED or at.f_code.co_filename not in _SOURCES
            ):
                at = at.f_back
            if at:
                place = relative(at.f_code.co_filename), at.f_lineno
                ran.add((*place, relative(code.co_filename), code.co_firstlineno))

    names = dict.fromkeys(str(row["name"]) for row in notes("modules"))
    PROGRAM_MODULES.update(names)
    for name in names:
        sys.settrace(on_call)
        try:
            if not name.endswith("__main__"):
                import_module(name)
        except BaseException:
            continue  # its calls will say why
        finally:
            sys.settrace(None)
    note("loading", ran=sorted(ran), present=sorted({n.partition(".")[0] for n in sys.modules}))


def _chosen() -> list[dict[str, Any]]:
    """For each function, a call of each path before a second of any; a test's own first."""
    by_function: dict[object, dict[object, dict[str, Any]]] = {}
    calls: list[Any] = notes("calls")
    for call in sorted(
        calls, key=lambda call: (call["turn"] > 2, not call["direct"], call["turn"])
    ):
        text = str(call["setup"]), call["entry_point"], call["input"]
        by_function.setdefault((call["path"], call["line"]), {}).setdefault(text, call)
    return [call for own in by_function.values() for call in list(own.values())[:_MOST_CALLS]]


def main() -> None:
    share, shares = map(int, sys.argv[1:])
    _load()
    calls = _chosen()[share::shares]
    gc.freeze()  # or a collection in a fork would copy every page
    for call in calls:
        note("replayed", **_replayed(call))


if __name__ == "__main__":
    main()
