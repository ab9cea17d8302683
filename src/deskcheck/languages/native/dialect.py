"""What sets one language apart: its notation, its syntax, its toolchain and its harness."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.resources import files

from deskcheck.languages.language import Unreadable
from deskcheck.languages.native.fitting import fitted
from deskcheck.languages.native.notation import Notation
from deskcheck.languages.native.records import OwnTypes, own_types
from deskcheck.languages.native.syntax import Function, Syntax
from deskcheck.languages.native.values import (
    ANY,
    SCALARS,
    STRING,
    Type,
    Value,
)
from deskcheck.records import Program
from deskcheck.sandbox.protocol import (
    SCRIPT,
    Outcome,
    Toolchain,
)


def beside(package: str, *names: str) -> tuple[tuple[str, str], ...]:
    """Files of a language's package, for its `Toolchain`."""
    return tuple((name, files(package).joinpath(name).read_text("utf-8")) for name in names)


class Dialect(ABC):
    notation: Notation
    syntax: Syntax
    toolchain: Toolchain
    outside: re.Pattern[str]  # finds a use of the clock, chance, files or the machine
    lacks = re.compile("(?!)")  # finds a missing library in the compiler's errors
    crashes: Mapping[str, str] = {}  # a pattern of standard error, and the reason for exclusion
    error_classes: Mapping[str, str] = {}  # for errors that have none: a class, and its messages
    specimen: str  # a program whose `f()` is 42
    step: str  # the statement that counts a step, with `{}` for its number
    dead_branch: str  # a branch on a false `{flag}` that does `{action}`
    failure: str  # a statement that throws
    object_form = "`Name { a: 1, b: 2 }`"  # as a prompt shows it
    snake_case = True

    @abstractmethod
    def driver(self, program: Program, sources: Sequence[str | None]) -> str:
        """The program with its calls, numbered from 0, and each of its lines where it was.

        A source is an argument list. None stands for one that is read as data.
        """

    def runs(self, text: str) -> int:
        """How often a call must do the same to be believed, given its code, input and result."""
        return 1

    def raised(self, program: Program, outcome: Outcome) -> Outcome:
        """What an error that the harness reports comes to."""
        return outcome

    # Functions and their arguments

    def function(self, program: Program) -> Function | None:
        found = self.syntax.named(self.syntax.parse(program.code), program.entry_point)
        if len(found) > 1:  # it is overloaded
            return replace(found[0], parameters=None)
        return found[0] if found else None

    def parameters(self, program: Program) -> tuple[Type, ...] | None:
        function = self.function(program)
        if not self.notation.typed or function is None or function.parameters is None:
            return None
        return tuple(map(self.own_types(program.code).type, function.parameters))

    def data_types(self, program: Program) -> tuple[Type, ...] | None:
        """Those of its parameters, if the harness can build them all from data."""
        types = self.parameters(program)
        parts = (part for type_ in types or () for part in type_.walk())
        return types if all(map(self.is_data, parts)) else None

    def is_data(self, type_: Type) -> bool:
        """Whether the harness can build a value of this type, given its members."""
        return type_.kind in SCALARS or bool(type_.args)

    def arguments(self, program: Program, text: str) -> list[Value]:
        """Raises Unreadable unless they are plain values of the function's types."""
        return self.typed(program, self.own_types(program.code).reader(text).values())

    def typed(self, program: Program, values: Sequence[Value]) -> list[Value]:
        types = (STRING,) if program.entry_point == SCRIPT else self.parameters(program)
        if types is not None and len(types) != len(values):
            raise Unreadable(f"the function takes {len(types)} arguments, and not {len(values)}")
        own = self.own_types(program.code)
        pairs = zip(values, types or [ANY] * len(values), strict=True)
        for value in values:
            own.check(value)
        return [own.as_argument(fitted(value, type_, self.notation)) for value, type_ in pairs]

    def encoded(self, value: Value, type_: Type) -> Iterator[object]:
        """The words from which a harness that knows the type builds the value."""
        if type_.kind == "variant":
            yield type_.args.index(value.type)
        if value.kind in ("string", "char"):
            units = self.notation.units(value.data)
            yield from (len(units), *units) if value.kind == "string" else units
        elif value.kind in SCALARS:
            yield value.data + 0 if value.kind == "bool" else value.data
        else:
            yield from () if value.kind == "tuple" else (len(value.data),)
            for index, member in enumerate(value.data):
                yield from self.encoded(member, value.type.member(index))

    def own_types(self, code: str) -> OwnTypes:
        return own_types(self.syntax, self.notation, code)
