"""One execution, in a fork of its own: load the program, make the call, report, and exit."""

from __future__ import annotations

import builtins
import sys
from _ast import Call, Name, PyCF_ONLY_AST
from _json import encode_basestring_ascii, make_encoder
from marshal import dumps, loads
from os import _exit, close, dup2, getcwd, getpid, lseek, pread
from sys import gettrace, modules, setrecursionlimit, settrace

from .counting import INPUT_FILE, PROGRAM_FILE, LineCounter
from .encoding import TOO_LONG, NoText, encode
from .kernel import memory_file
from .listing import Importer, module_name, sections
from .objects import MODULE, PROGRAM_MODULES, ancestors, class_name
from .refusals import message_of, refusal
from .results import PRINTED, Result, states, subjects
from .scratch import FOLDERS
from .wire import SIZE, sized, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mmap import mmap
    from typing import Any, NoReturn

SCRIPT = "__main__"
_COLLECT = "__arguments__"
_RECURSION_LIMIT = 1000 + 9  # Python's own, above the runner's frames
_EXEC_FRAMES = 2 if sys.version_info < (3, 12) else 1
_OUT_OF_MEMORY = sized(b'{"excluded":"memory limit"}')
_json: Any = make_encoder(None, str, encode_basestring_ascii, None, ":", ",", False, False, True)
_tracing = modules.get("_runner.tracing")  # loaded only where a trace may be asked for
_probing = modules.get("_runner.probing")
_outside = modules.get("_runner.outside")


class ForkedCall:
    def __init__(
        self, request: bytes, report: mmap, settings: dict[str, Any], cpu_seconds: float
    ) -> None:
        self.prelude, self.code, self.setup, self.entry_point, self.input, *how = loads(request)
        self.watch, self.max_steps, self.state, self.probe, self.detailed = how
        self.report = report
        self.settings = settings
        self.cpu_seconds = cpu_seconds
        self.pid = getpid()
        self.stdout = sys.stdout
        self.limits = settings["output_bytes"], settings["value_depth"]
        self.phase = "load"
        self.counter: LineCounter | None = None
        self.tracer: Any = None

    def run(self) -> NoReturn:
        try:
            self._finish(self.outcome())
        except MemoryError:
            self._out_of_memory()

    def _called(self) -> object:
        """It is apart because, with no memory left, a handler far into a function never ends."""
        try:
            return self._script() if self.entry_point == SCRIPT else self._function()
        except MemoryError:
            if self.tracer:
                raise
            self._out_of_memory()

    def _out_of_memory(self) -> NoReturn:
        """The program still holds it all, so we cannot even build a report."""
        self.report.write(_OUT_OF_MEMORY)
        _exit(0)

    def outcome(self) -> dict[str, Any]:
        setrecursionlimit(_RECURSION_LIMIT)
        try:
            try:
                if self.watch == "outside" and _outside:
                    _outside.start(self.entry_point == SCRIPT)
                value = self._called()
            finally:
                result = Result(self.limits, gettrace())
                settrace(None)
            value = result.awaited(value)
            setrecursionlimit(_RECURSION_LIMIT + 5 * self.settings["value_depth"])
            if self.state:
                return {"value": self._states(result, value)}
            text = result.text(value)
        except NoText as reason:
            return {"excluded": reason.reason, "message": reason.detail}
        except BaseException as error:
            setrecursionlimit(_RECURSION_LIMIT + 5 * self.settings["value_depth"])
            return {**_failure(error), "forms": sorted(result.forms)}
        if not result.forms:
            return {"value": text}
        if self.tracer:
            self.tracer.recording = False  # a `__repr__` is no part of the call
        return {"value": text, "forms": sorted(result.forms), "repr": result.natural(value, text)}

    def _function(self) -> object:
        namespace = self._loaded()
        if self.setup:
            self.phase = "setup"
            exec(compile(self.setup, INPUT_FILE, "exec", dont_inherit=True), namespace)  # noqa: S102
        if self.entry_point in namespace:
            function = namespace[self.entry_point]
        else:
            function = eval(self.entry_point, namespace)  # noqa: S307
        self.phase = "arguments"
        collect = _argument_list(self.input)
        if self.max_steps is not None:
            settrace(LineCounter(self.max_steps, False, self._give_up).on_call)
        positional, named = eval(collect, namespace, {_COLLECT: _collect})  # noqa: S307
        if self.state:
            self.subjects = subjects(function, positional, named)
            self._flush()
            self.printed_before = lseek(1, 0, 1)
        self._begin_call()
        return None if self.state == "before" else function(*positional, **named)

    def _loaded(self) -> dict[str, Any]:
        """The names that the set-up lines and the call see."""
        code, module = self._compiled()
        if module:
            __import__(module)
            return dict(vars(modules[module]))  # a copy, as for a script beside the files
        namespace = _module(MODULE, self.prelude, self.code)
        exec(code, namespace)  # noqa: S102
        return namespace

    def _states(self, result: Result, value: object) -> str:
        try:
            result.text(value)  # a generator does its work as it is read
        except NoText:
            if "iterator" in result.forms:
                raise
        if result.cut_short:
            raise NoText("the call's iterator is too long to read to its end")
        self._flush()
        size = lseek(1, 0, 1) - self.printed_before
        printed = pread(1, size, self.printed_before).decode(errors="replace")
        rows = states({**self.subjects, PRINTED: printed}, self.limits)
        return encode((sorted(result.forms), rows), *self.limits)

    def _script(self) -> object:
        """Its value is what it printed, which the host has."""
        code, _ = self._compiled()
        self.phase = "arguments"
        _feed_standard_input(self.input)
        namespace = _module(SCRIPT, self.prelude, self.code)
        setrecursionlimit(_RECURSION_LIMIT + _EXEC_FRAMES)
        thread_errors: list[BaseException] = []
        if "threading" in self.code:
            threading: Any = __import__("threading")
            threading.excepthook = lambda failure: thread_errors.append(failure.exc_value)
        self._begin_call()
        try:
            exec(code, namespace)  # noqa: S102
        except SystemExit as leaving:
            if leaving.code not in (None, 0):
                raise
        if "threading" in modules:
            modules["threading"]._shutdown()
        settrace(None)
        for error in thread_errors:
            if not isinstance(error, SystemExit):
                raise error
        if "atexit" in modules:
            modules["atexit"]._run_exitfuncs()
        self._flush()
        namespace.clear()  # closes, and so flushes, the files that it opened on standard output
        return None

    def _compiled(self) -> tuple[Any, str]:
        """The code of the last file and, if that is one of a listing, its module's name."""
        if "stack_size" in self.code:
            _cap_thread_stacks(self.settings["memory_mb"] << 18)
        seconds = 0.8 * self.cpu_seconds  # so that what a slow run has shown is saved in time
        if self.watch == "trace" and _tracing:
            self.tracer = _tracing.Tracer(
                self.settings, seconds, self._keep_cut_trace, self.detailed
            )
        elif self.probe and _probing:
            room = self.settings["trace_characters"]
            self.tracer = _probing.Prober(self.probe, room, seconds, self._give_up)
        if not (files := sections(self.code)):
            return self._compile(self.code), ""
        compiled = {path: self._compile("\n" * line + text) for path, line, text in files}
        PROGRAM_MODULES.update(map(module_name, compiled))
        Importer(compiled).install()
        last = files[-1][0]
        return compiled[last], module_name(last)

    def _compile(self, source: str) -> Any:
        if self.tracer:
            return self.tracer.program.compiled(source, PROGRAM_FILE)
        return compile(source, PROGRAM_FILE, "exec", dont_inherit=True)

    def _begin_call(self) -> None:
        self.phase = "call"
        if self.tracer:
            self.tracer.start()
        if self.watch == "arcs" or (self.max_steps is not None and self.watch != "trace"):
            self.counter = LineCounter(self.max_steps, self.watch == "arcs", self._give_up)
            settrace(self.counter.on_call)

    def _give_up(self) -> NoReturn:
        setrecursionlimit(1 << 30)
        self._finish({"excluded": "step limit"})

    def _keep_cut_trace(self) -> None:
        """Leaves what there is of the trace, in case the rest of the run never ends."""
        self._write({"excluded": "time limit"})

    def _finish(self, outcome: dict[str, Any]) -> NoReturn:
        if getpid() == self.pid:  # a fork that the program made comes this way too
            self._flush()
            seen = _outside and _outside.finding(f"{self.code}\n{self.setup}\n{self.input}")
            self._write(seen or outcome)
        _exit(0)

    def _flush(self) -> None:
        for stream in (getattr(sys, "stdout", None), self.stdout):
            try:
                stream.flush()  # type: ignore[union-attr]
            except Exception:
                continue  # closed, or replaced by something that is no stream

    def _write(self, outcome: dict[str, Any]) -> None:
        outcome["phase"] = self.phase
        if self.counter:
            counted = self.counter
            outcome.update(steps=counted.lines, depth=counted.deepest, arcs=list(counted.arcs))
        if self.tracer:
            outcome.update(self.tracer.report())
        text = "".join(_json(outcome, 0)).encode()
        if SIZE.size + len(text) > len(self.report):
            text = "".join(_json({"excluded": TOO_LONG}, 0)).encode()
        self.report[: SIZE.size + len(text)] = sized(text)


def rehearse(settings: dict[str, Any]) -> None:
    """Runs a call of our own, so that no fork pays for what Python sets up on first use."""
    code = "def f(x):\n    return [x, {'a': (1.5,)}]"
    request = dumps(("", code, "", "f", "int(1)", "nothing", None, None, None, False))
    for _ in range(16):
        _json(ForkedCall(request, None, settings, 1).outcome(), 0)  # type: ignore[arg-type]


def _module(name: str, prelude: str, code: str) -> dict[str, Any]:
    module = modules[name] = type(sys)(name)
    vars(module)["__builtins__"] = builtins
    if prelude:
        exec(prelude, vars(module))  # noqa: S102
    if "__file__" in code:
        module.__file__ = f"{getcwd().rstrip('/')}/{sys.argv[0]}"
        if getcwd().startswith(FOLDERS):
            with open(module.__file__, "w", errors="replace") as file:
                file.write(code)
    return vars(module)


def _collect(*positional: object, **named: object) -> tuple[object, object]:
    return positional, named


def _argument_list(text: str) -> Any:
    source: Any = f"{_COLLECT}({text}\n)"
    if ")" in text:  # which might close our bracket, and go on to something else
        source = _parsed_call(text)
    return compile(source, INPUT_FILE, "eval", dont_inherit=True)


def _parsed_call(text: str) -> Any:
    tree: Any = compile(f"{_COLLECT}({text}\n)", INPUT_FILE, "eval", PyCF_ONLY_AST)
    if type(tree.body) is not Call or type(tree.body.func) is not Name:
        raise SyntaxError("the input is not one argument list")
    return tree


def _feed_standard_input(literal: str) -> None:
    call = _parsed_call(literal).body
    text = getattr(call.args[0], "value", None) if len(call.args) == 1 else None
    if type(text) is not str or call.keywords:
        raise SyntaxError("a script's input is one string literal")
    file = memory_file(b"stdin")
    write_all(file, text.encode())
    lseek(file, 0, 0)
    dup2(file, 0)
    close(file)


def _cap_thread_stacks(most_bytes: int) -> None:
    """Contest programs ask for huge stacks that they hardly touch, and that our limit counts."""
    threading: Any = __import__("threading")
    stack_size = threading.stack_size
    threading.stack_size = lambda size=0: stack_size(min(size, most_bytes))


def _failure(error: BaseException) -> dict[str, Any]:
    lineage = ancestors(type(error))
    message = message_of(error)
    if reason := refusal(error):
        return {"excluded": reason, "message": message}
    line = None
    traceback = vars(BaseException)["__traceback__"].__get__(error)
    while traceback:
        if traceback.tb_frame.f_code.co_filename == PROGRAM_FILE:
            line = traceback.tb_lineno
        traceback = traceback.tb_next
    if line is None and isinstance(error, SyntaxError) and error.filename == PROGRAM_FILE:
        line = error.lineno
    names = [class_name(kind) for kind in lineage if kind is not object]
    return {"raises": names[0], "parents": names[1:], "message": message, "line": line}
