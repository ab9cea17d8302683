"""What goes into the sandbox and what comes out. The science imports only this of the sandbox."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeVar, get_args

from deskcheck.sandbox.runner.encoding import UNSTABLE as UNSTABLE
from deskcheck.sandbox.runner.listing import heading as heading
from deskcheck.sandbox.runner.listing import module_name as module_name
from deskcheck.sandbox.runner.listing import sections as sections
from deskcheck.sandbox.runner.refusals import FORBIDDEN as FORBIDDEN
from deskcheck.sandbox.runner.refusals import NOT_SHOWN as NOT_SHOWN
from deskcheck.sandbox.runner.results import MOST_ITEMS as MOST_ITEMS
from deskcheck.sandbox.runner.results import PRINTED as PRINTED

SCRIPT = "__main__"
"""The entry point of a program that reads standard input and prints.

Its `input` is one string literal, the text to read, and its value is the text it printed.
"""

SandboxKind = Literal["auto", "docker", "apptainer", "local"]
SANDBOX_KINDS: tuple[SandboxKind, ...] = get_args(SandboxKind)

VERSION = "__version__"
"""With a toolchain, the entry point that runs nothing. Its value names the toolchain's release, and
its message the kind of sandbox."""

VARIES = "varies between runs"
NO_RESULT = "process ended with no result"
NOT_COMPILED = "the program does not compile"

StatementKind = Literal["basic", "for", "while", "if", "print"]
Arc = tuple[int, int]


@dataclass(frozen=True)
class Limits:
    program_bytes: int = 256 * 1024
    output_bytes: int = 1024 * 1024
    value_depth: int = 200
    cpu_seconds: float = 3
    memory_mb: int = 512
    trace_steps: int = 10_000
    compile_seconds: float = 60
    compile_memory_mb: int = 2048

    @property
    def identity(self) -> dict[str, float]:
        """For an id. The compiler's limits came after the first release, so count only if set."""
        return {
            name: float(value)
            for name, value in vars(self).items()
            if not (name.startswith("compile_") and value == getattr(Limits, name))
        }


@dataclass(frozen=True)
class Toolchain:
    """How a language other than Python is compiled and run.

    `compile` starts in a folder that holds `files` and the request's code, as `source`. It leaves
    the file `result`, and may keep what it likes in the folder $KEPT. `run` finds that file as
    `program` or, if nothing is compiled, the files themselves. In both, $MEMORY_MB stands for the
    limit, and in `run` $REPEAT stands for the request's `interpreter`.
    """

    name: str  # the language's. Its image is `deskcheck-NAME`, made from deploy/NAME.Dockerfile
    programs: tuple[str, ...]  # that the local sandbox needs on PATH
    needs: str  # what to install, in words
    version: tuple[str, ...]  # a command that prints all of it that can change an outcome
    source: str
    files: tuple[tuple[str, str], ...]
    run: tuple[str, ...]
    compile: tuple[str, ...] = ()
    resident: bool = False  # the compiler stays; `runner/commands.py` says how it is asked
    locate: tuple[str, ...] = ()  # a command that prints the folder above its first program's `bin`
    reads: tuple[str, ...] = ()  # patterns of further paths that it needs of this machine


@dataclass(frozen=True)
class Watch:
    """An expression, to be evaluated in the frames of a run. With no moments it is evaluated once.

    Visits count from 1. A `def` is visited when it is called, and a `for` for each item it takes.
    """

    expression: str
    moments: tuple[tuple[int, int, int], ...] = ()  # a line, with its first and last visit
    when: str = ""  # a condition that picks among those visits


@dataclass(frozen=True)
class Change:
    """`new` is evaluated in place of the expression `old`, as `ast.unparse` spells it.

    With no `old`, `new` is a statement that runs after the line. With neither, the statement is
    left out, or of a `for` the iteration.
    """

    line: int
    visit: int  # 0 for all of them
    old: str = ""
    new: str = ""


@dataclass(frozen=True)
class RunProbe:
    watches: tuple[Watch, ...] = ()
    change: Change | None = None
    # A watch with no moments then also gets each place that computes its value. The text of such a
    # sighting is the expression there.
    seeks: bool = False


@dataclass(frozen=True)
class Sighting:
    """A watch's value: around a statement, or as the statement itself computes the expression."""

    line: int
    visit: int
    side: Literal["before", "computed", "after"]
    text: str  # its `repr`


@dataclass(frozen=True)
class Watched:
    sightings: tuple[Sighting, ...]
    complete: bool  # false if there were too many to keep


@dataclass(frozen=True)
class Request:
    """Load `code` as a module, run `setup`, then evaluate `entry_point(input)` after it."""

    code: str  # or a listing of several files, of which the last is loaded
    entry_point: str  # a name, an expression such as `Solution().solve`, or SCRIPT
    input: str  # the argument list as source text
    # "outside" excludes a call that leans on the clock, chance, the machine or the sandbox.
    watch: Literal["nothing", "arcs", "trace", "outside"] = "nothing"
    interpreter: int = 0  # each number is a warm interpreter with a fixed hash seed of its own
    max_steps: int | None = None  # give up after this many lines: the same on every machine
    cpu_seconds: float | None = None  # a limit tighter than the sandbox's own
    setup: str = ""
    environment: str = ""  # `image:NAME` or `python:PATH`, in place of the sandbox's own
    # The value is then the receiver's and the arguments' states, and what was printed.
    state: Literal["before", "after"] | None = None
    # With one, `code` is a whole program and `input` its standard input. The outcome's `value` is
    # the text of the file `result` that it leaves, and its `message` the standard error.
    toolchain: Toolchain | None = None
    prelude: str = ""  # imports that `code` lacks. They run before it, and move none of its lines
    probe: RunProbe | None = None  # only with `watch="nothing"`
    detailed: bool = False  # a trace's steps also have their `statement` and its `parts`


@dataclass(frozen=True)
class Step:
    """One event of a run. A `line` step is one execution of a statement, or of its header.

    A text in angle brackets describes a value that has no stable text, or is too large to show.
    A generator has a `return` step at each yield, and a `call` step each time that it resumes.
    """

    event: Literal["call", "line", "return", "exception"]
    line: int  # where the statement starts, counted from 1
    kind: StatementKind
    function: str
    frame: int  # which call this belongs to, counted from 0 in the order the calls began
    depth: int  # 0 in the entry point's own call
    changed: dict[str, str] = field(default_factory=dict)  # name to its text *after* the step
    branch: bool | None = None  # `if`, `while` and `for` headers: whether the body was entered
    iteration: int | None = None  # of the innermost loop in this call, from 1; None as a loop ends
    value: str | None = None  # what a `return` gave, or the class of an `exception`
    # In a detailed trace, where `changed` also has a name that is assigned what it already held:
    statement: str = ""  # or a compound one's header, as `ast.unparse` spells it
    # Each inner expression with its value, as it is computed. A call takes those that its caller's
    # statement has so far.
    parts: Sequence[Sequence[str]] = ()


@dataclass(frozen=True)
class Trace:
    steps: tuple[Step, ...]
    complete: bool  # false when the run went on past its last step, as at `Limits.trace_steps`


@dataclass(frozen=True)
class Outcome:
    """Exactly one of `value`, `raises` and `excluded` is set."""

    value: str | None = None  # Python source text, with sets in a fixed order
    raises: str | None = None  # the exception's class
    excluded: str | None = None  # why there is no outcome: a limit, no stable text, ...
    parents: tuple[str, ...] = ()  # the exception's base classes, nearest first
    message: str = ""  # the exception's text, or more on why there is no outcome
    line: int | None = None  # the program's line that raised; None if the call never got in
    phase: Literal["load", "setup", "arguments", "call"] = "call"  # how far it got
    stdout: str = ""
    steps: int = 0  # lines run in the call, if watched or bounded; statements, if only traced
    arcs: frozenset[Arc] = frozenset()  # (line, next line) in a call; 0 is its entry and exit
    trace: Trace | None = None
    depth: int = 0  # the most calls of the program's under way at once, if lines were counted
    forms: tuple[str, ...] = ()  # what it holds that is no literal: object, iterator, time, ...
    repr: str = ""  # the value with each object as its own repr, where that differs
    status: int = 0  # how a toolchain's program exited; negative for a signal
    watched: tuple[Watched, ...] = ()  # for each of a probe's watches
    visits: tuple[tuple[int, int], ...] = ()  # each probed line, with how often it was visited


class SandboxError(Exception):
    """The sandbox itself is broken or missing. Never the verdict on a program."""


Execute = Callable[[Sequence[Request]], list[Outcome]]
"""Runs each request in a fresh process. Batches are much cheaper than single calls."""


T = TypeVar("T")
R = TypeVar("R")


class Map(Protocol):
    def __call__(self, work: Callable[[T, Execute], R], items: Iterable[T], /) -> Iterator[R]:
        """`work(item, execute)` for each item, in order, perhaps in other processes.

        `work`, the items and the results must pickle: use `partial` over a module's function.
        """


def serial(execute: Execute) -> Map:
    """A `Map` that works in this process, on one sandbox."""

    def map_serially(work: Callable[[T, Execute], R], items: Iterable[T], /) -> Iterator[R]:
        return (work(item, execute) for item in items)

    return map_serially


@dataclass(frozen=True)
class Environment:
    """The sandbox in which the truth is found."""

    kind: str
    python: str
    packages: tuple[str, ...] = ()  # module names, and each `distribution==version`
    fallback_reason: str | None = None

    @property
    def fingerprint(self) -> tuple[str, tuple[str, ...]]:
        """What of it can change an outcome."""
        return ".".join(self.python.split(".")[:2]), self.packages
