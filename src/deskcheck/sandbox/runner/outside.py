"""Sees a program read the clock, chance or the machine, or catch an error of the sandbox's.

Only the interpreter that serves `watch="outside"` loads this, so no other run pays for it. What
cannot be seen is made to differ there instead, so that an outcome which holds it is not repeated.
"""

from __future__ import annotations

import ctypes
import gc
import io
import os
import re
import sys
from mmap import mmap
from sys import _getframe, modules, settrace

from .counting import INPUT_FILE, PROGRAM_FILE
from .refusals import FORBIDDEN, NO_MODULE, message_of, path_text, refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

VARIES = "varies between runs"
_CLOCK, _CHANCE, _MACHINE = "the clock", "unseeded randomness", "the machine's own details"
_SOURCES = {
    _CLOCK: """
        time.time time.time_ns time.monotonic time.monotonic_ns time.perf_counter
        time.perf_counter_ns time.process_time time.process_time_ns time.thread_time
        time.thread_time_ns time.clock_gettime time.clock_gettime_ns time.localtime time.gmtime
        time.ctime time.asctime time.strftime os.times resource.getrusage _uuid.generate_time_safe
    """,
    _CHANCE: "os.urandom os.getrandom",
    _MACHINE: """
        os.uname os.getlogin os.getuid os.geteuid os.getgid os.getegid os.access os.statvfs
        pwd.getpwuid pwd.getpwnam pwd.getpwall
    """,
}
# These read the clock only if they are given no time, which is their argument at this position.
_GIVEN_TIME = {"localtime": 0, "gmtime": 0, "ctime": 0, "asctime": 0, "strftime": 1}
# What these packages read does not decide a result, short of a name or a stamp that then differs.
_HOUSEKEEPING = {"importlib", "_frozen_importlib", "tempfile", "logging", "linecache"}
_WAITING = {"threading", "queue", "selectors", "sched", "asyncio", "concurrent", "multiprocessing"}
_OTHER_PROGRAMS = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"}
_OPENINGS = {"open", "os.listdir", "os.scandir"}
_MACHINE_FILE = re.compile(r"/(\Z|etc\b|proc\b|sys\b|dev/u?random)")
# Compiled code reads these where no wrapper sees it.
_IN_COMPILED_CODE = [
    ("_sqlite3", _CLOCK, r"(?i)['\"]now\\?['\"]|\bcurrent_(date|time)|['\" ](date|time)+\(\)"),
    ("_sqlite3", _CHANCE, r"(?i)(?<![\w.])random(blob)?\("),
    ("numpy", _CLOCK, r"['\"](now|today)['\"]"),
]
_SHIFT_SECONDS = ((400 * 24 + 13) * 60 + 7) * 60 + 11  # changes every field of a date and a time
_ENVIRONMENT = "USER LOGNAME SHELL TERM LANG PWD HOSTNAME EDITOR DISPLAY"
_LOOK_UP_VARIABLE = type(os.environ).__getitem__.__code__

_seen: mmap | None = None  # shared with the program's own forks


def start(script: bool) -> None:
    global _seen
    _seen = mmap(-1, 4096)
    if not script:
        sys.stdin = io.TextIOWrapper(io.BufferedReader(_NoInput()))
    sys.addaudithook(_on_audit)
    modules["threading"].settrace(_on_call)
    settrace(_on_call)


def finding(source: str) -> dict[str, Any] | None:
    """The outcome to report in place of the program's own, if something was seen."""
    if _seen is None:
        return None
    for module, what, pattern in _IN_COMPILED_CODE:
        if module in modules and re.search(pattern, source):
            _keep(VARIES, f"it reads {what} ({module.lstrip('_')})")
    if _numpy_drew_unseeded():
        _keep(VARIES, f"it reads {_CHANCE} (numpy.random)")
    reason, _, message = _seen[:].rstrip(b"\0").decode(errors="replace").partition("\n")
    return {"excluded": reason, "message": message} if reason else None


def _keep(reason: str, message: str) -> None:
    if _seen is not None and not _seen[0]:
        text = f"{reason}\n{message}".encode(errors="replace")[: len(_seen)]
        _seen[: len(text)] = text


def _note(frame: FrameType | None, reason: str, message: str) -> bool:
    """Says whether it counts, which it does unless a library is keeping house."""
    while frame and not _is_programs(frame):
        if _package(frame) in _HOUSEKEEPING:
            return False
        frame = frame.f_back
    _keep(reason, message)
    return True


def _read(what: str, name: str) -> bool:
    """To be called straight from a wrapper."""
    caller = _getframe(1).f_back
    if caller and name == "time.monotonic" and _package(caller) in _WAITING:
        return True
    return _note(caller, VARIES, f"it reads {what} ({name})")


def _is_programs(frame: FrameType) -> bool:
    return frame.f_code.co_filename in (PROGRAM_FILE, INPUT_FILE)


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _on_call(frame: FrameType, event: str, argument: object) -> Any:
    frame.f_trace_lines = False
    return _on_event


def _on_event(frame: FrameType, event: str, argument: Any) -> None:
    if event == "exception" and frame.f_code is _LOOK_UP_VARIABLE:
        if frame.f_back and _is_programs(frame.f_back):  # and not `get`, which has a default
            _keep(FORBIDDEN, f"it needs the environment variable {frame.f_locals['key']}")
    elif event == "exception" and _package(frame) != "_runner":
        error, passed_on = argument[1], _is_programs(frame)
        lacks = passed_on and isinstance(error, ModuleNotFoundError)
        if reason := NO_MODULE if lacks else refusal(error, passed_on):
            _note(frame, reason, f"{type(error).__name__}: {message_of(error)}")


def _on_audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _OTHER_PROGRAMS:
        _note(_getframe(1), FORBIDDEN, "it starts another program, which cannot be watched")
    elif event == "socket.gethostname":
        _read(_MACHINE, event)
    elif event in _OPENINGS and _MACHINE_FILE.match(path := path_text(arguments[0])):
        _read(_CHANCE if "random" in path else _MACHINE, path)


class _NoInput(io.RawIOBase):
    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: Any) -> int:
        _keep(FORBIDDEN, "it reads standard input, which only a script is given")
        return 0


class _StandIn:
    """Stands in for a built-in function. Like one, it binds to no object and pickles by name."""

    def __init__(self, what: str, name: str, real: Callable[..., Any]) -> None:
        self.what, self.name, self.real = what, name, real
        self.__module__, _, self.__name__ = name.partition(".")

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        position = _GIVEN_TIME.get(self.__name__, len(arguments))
        given_time = position < len(arguments) and arguments[position] is not None
        if given_time or _read(self.what, self.name):
            return self.real(*arguments, **named)
        value = self.real(*arguments, **named)
        scale = {"time.time": 1, "time.time_ns": 10**9}.get(self.name)
        return value + scale * _SHIFT_SECONDS if scale else value

    def __reduce__(self) -> str:
        return self.__name__


def _watch_functions() -> None:
    for what, names in _SOURCES.items():
        for name in names.split():
            module, _, function = name.partition(".")
            try:
                real = getattr(__import__(module), function)
            except (ImportError, AttributeError):
                continue  # not in this build of Python
            setattr(modules[module], function, _StandIn(what, name, real))


def _watch_attribute(kind: type, name: str) -> None:
    """Of a built-in class, which refuses `setattr`. A subclass would not be the same class."""
    (members,) = gc.get_referents(vars(kind))
    real = members[name]

    class Watched:
        def __get__(self, instance: object, owner: type) -> Any:
            found = real.__get__(instance, owner)
            if callable(found):
                return _StandIn(_CLOCK, f"{kind.__name__}.{name}", found)
            _read(_CLOCK, f"a file's {name}")
            return found

    members[name] = Watched()
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def _watch_random() -> None:
    """A generator is chance from when it seeds itself until it is given a seed or a state."""
    random: Any = __import__("random")
    kind, shared = random.Random, random._inst
    real_seed, real_getstate, real_setstate = kind.seed, kind.getstate, kind.setstate
    unseeded_states = set()

    def seed(self: Any, a: object = None, *more: Any, **named: Any) -> None:
        self._seeded = a is not None
        real_seed(self, a, *more, **named)

    def getstate(self: Any) -> Any:
        state = real_getstate(self)
        if not getattr(self, "_seeded", False):
            unseeded_states.add(state)
        return state

    def setstate(self: Any, state: Any) -> None:
        real_setstate(self, state)
        self._seeded = real_getstate(self) not in unseeded_states

    def watched(real: Callable[..., Any]) -> Callable[..., Any]:
        def draw(self: Any, *arguments: Any) -> Any:
            if not getattr(self, "_seeded", False):
                _read(_CHANCE, "random")
            return real(self, *arguments)

        draw.__name__ = real.__name__
        return draw

    kind.seed, kind.getstate, kind.setstate = seed, getstate, setstate
    kind.random, kind.getrandbits = watched(kind.random), watched(kind.getrandbits)
    for name in ("seed", "getstate", "setstate", "random", "getrandbits"):
        setattr(random, name, getattr(shared, name))
    os.register_at_fork(after_in_child=lambda: setattr(shared, "_seeded", False))


def _numpy_drew_unseeded() -> bool:
    """From its shared generator, which seeds itself on import. Any other calls `os.urandom`."""
    try:
        used = modules["numpy.random"].mtrand._rand._bit_generator
        seed = used._seed_seq
    except (KeyError, AttributeError):
        return False
    return seed is not None and used.random_raw() != type(used)(seed).random_raw()


def _prepare() -> None:
    _watch_functions()  # first, as the modules below bind some of them by name
    _watch_random()
    __import__("threading")
    datetime = __import__("datetime")
    _watch_attribute(datetime.date, "today")
    for name in ("now", "utcnow"):
        _watch_attribute(datetime.datetime, name)
    for name in ("st_atime", "st_mtime", "st_ctime"):
        _watch_attribute(os.stat_result, name)
    os.environ.update(dict.fromkeys(_ENVIRONMENT.split(), "C"))
    os.environ["PATH"] = f"/opt/bin:{os.environ.get('PATH')}"
    cores = (os.cpu_count() or 1) + 1
    os.cpu_count = lambda: cores
    vars(os)["sched_getaffinity"] = lambda pid: set(range(cores))


_prepare()
