"""Writes a live value as source text that builds its like, with the set-up lines that it needs.

The text is a proposal. Whether it builds the same thing shows when the call is replayed.
"""

from __future__ import annotations

import ast
import builtins
import dataclasses
import re
from collections import Counter, OrderedDict, defaultdict, deque
from functools import partial, reduce
from keyword import iskeyword
from sys import modules
from types import FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

from ..runner.objects import class_members, descends, is_programs, library_class, taken_apart
from .definitions import definition_of
from .origins import MADE, RETURNED, Origin, Origins
from .place import WORK

_MOST_CHARACTERS = 1500
_MOST_DEPTH = 12
ATOMS = frozenset((int, str, bytes, bool, float, complex, type(None)))
_VARIABLE = re.compile(r"(\w+)\x01\d+\x01")  # numbered until all of a call's names are known
_ALIASES = {"numpy": "np", "pandas": "pd"}
_TEST_TOOLS = ("pytest", "_pytest", "unittest", "mock", "pretend", "hypothesis", "doctest")
# Their repr is a call of their class, or they pickle as one.
_BY_REPR = {"decimal.Decimal", "uuid.UUID", "itertools.count", "fractions.Fraction", "array.array"}
_BY_REDUCE = {"builtins", "operator", "itertools", "ipaddress"}


class Unspelt(Exception):
    """Its argument says what could not be written."""


class Speller:
    def __init__(self, origins: Origins, sources: dict[str, str], home: str) -> None:
        self.lines: dict[str, bool] = {}  # each with whether the call may do without it
        self._origins, self._sources, self._home = origins, sources, home
        self._variables: dict[int, str] = {}
        self._bound: dict[str, object] = {}
        self._room, self._depth = _MOST_CHARACTERS, 0

    def finished(self, *texts: str) -> tuple[list[tuple[str, bool]], list[str]]:
        """The set-up lines and the texts, with a plain name for each variable."""
        source = _VARIABLE.sub("", " ".join([*self.lines, *texts]))
        taken = {*re.findall(r"(?<![\w.'])\w+\b(?!=)", source), *vars(builtins)}
        names: dict[str, str] = {}

        def name(match: Any) -> str:
            if match[0] not in names:
                wishes = (f"{match[1]}{number if number > 1 else ''}" for number in range(1, 999))
                taken.add(free := next(w for w in wishes if w not in taken and not iskeyword(w)))
                names[match[0]] = free
            return names[match[0]]

        texts = tuple(_VARIABLE.sub(name, text) for text in texts)
        lines = [(_VARIABLE.sub(name, k).partition("\x02")[0], v) for k, v in self.lines.items()]
        return lines, list(texts)

    def arguments(self, positional: Any, named: Any = ()) -> str:
        pairs = dict(named).items()
        if not all(
            type(key) is str and key.isidentifier() and not iskeyword(key) for key, _ in pairs
        ):
            return ", ".join([*map(self.text, positional), f"**{self.text(dict(pairs))}"])
        return ", ".join([*map(self.text, positional), *(f"{k}={self.text(v)}" for k, v in pairs)])

    def text(self, value: Any) -> str:
        self._depth += 1
        self._room -= len(value) + 2 if type(value) in (str, bytes) else 2
        if self._room < 0 or self._depth > _MOST_DEPTH:
            raise Unspelt("")
        text = self._variables.get(id(value)) or self._plain(value) or self._other(value)
        self._depth -= 1
        return text

    def variable(self, value: object) -> str:
        """The object under a name, in the state that it has now."""
        origin = self._origins.of(value)
        if id(value) not in self._variables:
            words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(value).__name__).strip("_").lower()
            name = f"{words if words != type(value).__name__ else 'obj'}"
            name += f"\x01{origin.serial if origin else id(value)}\x01"
            self.lines[f"{name} = {self._made(value, origin)}"] = False
            self._variables[id(value)] = name
            for number, (method, given, lines) in enumerate(origin.steps if origin else ()):
                step = _step(name, method, self._given(given, lines))
                self.lines[f"{step}\x02{number}"] = True  # numbered, as a step may be repeated
        return self._variables[id(value)]

    def imported(self, module: str, name: str) -> str:
        if module == "builtins":
            return name
        if getattr(modules.get(module), "__file__", None) in self._sources:
            self._bind(root := name.partition(".")[0], module, f"from {module} import {root}")
            return name
        module = module.lstrip("_") if module.lstrip("_") in modules else module
        alias = _ALIASES.get(module)
        line = f"import {module} as {alias}" if alias else f"import {module}"
        top = module.partition(".")[0]
        self._bind(alias or top, modules.get(top))
        self.lines[line] = False
        return f"{alias or module}.{name}"

    def _bind(self, name: str, meaning: object, line: str = "") -> None:
        if self._bound.setdefault(name, meaning) is not meaning and self._bound[name] != meaning:
            raise Unspelt("two things of one name")
        if line:
            self.lines[line] = False

    def _plain(self, value: Any) -> str | None:
        kind = type(value)
        if kind is float and value - value != 0:
            return f"float('{value}')"
        if kind is int and value.bit_length() > 400:
            raise Unspelt("")
        if kind in ATOMS or kind in (range, bytearray) or value is ...:
            return repr(value)
        if kind is list:
            return f"[{self.arguments(value)}]"
        if kind is tuple:
            return f"({self.arguments(value)}{',' * (len(value) == 1)})"
        if kind is dict:
            return (
                "{" + ", ".join(f"{self.text(k)}: {self.text(v)}" for k, v in value.items()) + "}"
            )
        if kind is set or kind is frozenset:
            members = "{" + ", ".join(sorted(map(self.text, value))) + "}" if value else ""
            return members if members and kind is set else f"{kind.__name__}({members})"
        return None

    def _other(self, value: Any) -> str:
        kind = type(value)
        if name := self._name_of(value):
            return name
        if kind is FunctionType:
            return self._function(value)
        if kind is MethodType or kind is type(len) or kind is type([].__len__):
            subject = getattr(value, "__self__", None)
            text = self.variable(subject) if self._is_ours(type(subject)) else self.text(subject)
            return f"{f'({text})' if text[0] in '-0123456789' else text}.{value.__name__}"
        if descends(kind, "enum", "Enum") and (value._name_ or "").isidentifier():
            return f"{self.text(kind)}.{value._name_}"
        if self._is_ours(kind):
            origin = self._origins.of(value)
            return self.variable(value) if origin and origin.steps else self._made(value, origin)
        if kind is object:
            name = self._variables[id(value)] = f"marker\x01{id(value)}\x01"
            self.lines[f"{name} = object()"] = False
            return name
        if found := self._from_library(value, kind):
            return found
        raise Unspelt(f"an object of type {kind.__name__}")

    def _is_ours(self, kind: type) -> bool:
        return is_programs(kind) and class_members(kind)["__module__"] != "__main__"

    def _name_of(self, value: Any) -> str | None:
        """For what can be imported: a class, a function, or a module's constant."""
        if isinstance(value, (type, FunctionType, type(len), type(str.upper), type(int.__add__))):
            module = getattr(getattr(value, "__objclass__", value), "__module__", None) or ""
            name = value.__qualname__
        elif descends(type(value), "numpy", "ufunc"):
            module, name = "numpy", value.__name__
        else:
            module = name = ""
        home = modules.get(module)
        file = getattr(home, "__file__", None) or ""
        public = module.partition(".")[0] not in (*_TEST_TOOLS, "__main__")
        if home and public and (file in self._sources or not file.startswith(WORK)):
            top = module.partition(".")[0]
            for place in (top, module) if top in _ALIASES else (module,):
                if _found(modules[place], name) is value:
                    return self.imported(place, name)
        if isinstance(value, type) and not self._is_ours(value):
            raise Unspelt(f"the class {value.__name__}")
        if self._is_ours(type(value)) or type(value) in (object, FunctionType, partial):
            for place in (self._home, type(value).__module__):
                for name, member in list(vars(modules.get(place, object)).items()):
                    if member is value and name != "_":
                        return self.imported(place, name)
        return None

    def _made(self, value: Any, origin: Origin | None) -> str:
        kind = type(value)
        if not self._is_ours(kind):
            raise Unspelt(f"an object of type {kind.__name__}")
        if name := self._name_of(value):
            return name
        if descends(kind, "enum", "Enum"):
            return f"{self.text(kind)}({self.text(value._value_)})"
        if origin and origin.lost is not None:
            raise Unspelt(origin.lost)
        for how, given, lines in origin.calls[:1] if origin else ():
            if how in (MADE, RETURNED):
                text = self._given(given, lines)
                return f"{self.text(kind)}({text})" if how == MADE else text
        if dataclasses.is_dataclass(kind):
            fields = [field for field in dataclasses.fields(kind) if field.init]
            named = {field.name: getattr(value, field.name) for field in fields}
            given = {f.name: named[f.name] for f in fields if named[f.name] is not f.default}
            return f"{self.text(kind)}({self.arguments((), given)})"
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return f"{self.text(kind)}({self.arguments(value)})"
        if kind.__init__ is object.__init__ and kind.__new__ is object.__new__:  # type: ignore[comparison-overlap]
            return f"{self.text(kind)}()"
        return self._by_repr(value, kind)

    def _given(self, given: Any, lines: dict[str, bool]) -> str:
        self.lines.update(lines)
        text = given if type(given) is str else self.arguments(*given)
        self._room -= len(text) * (type(given) is str)
        return text

    def _by_repr(self, value: object, kind: type) -> str:
        """Where that is a call of its class on literals, in angle brackets or not."""
        text = repr(value).removeprefix("<").removesuffix(">")
        try:
            call: Any = ast.parse(text, mode="eval").body
            given = [ast.literal_eval(argument) for argument in call.args]
            named = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
            if ast.unparse(call.func).rpartition(".")[2] == kind.__name__:
                return f"{self.text(kind)}({self.arguments(given, named)})"
        except (SyntaxError, ValueError, AttributeError):
            pass
        raise Unspelt(f"an object of type {kind.__name__}")

    def _function(self, function: FunctionType) -> str:
        file = function.__code__.co_filename
        of_tests = file not in self._sources and file.startswith((WORK, "<doctest"))
        found = definition_of(function) if of_tests else None
        if not found:
            raise Unspelt("a function that is made at run time")
        text, around = found
        name = function.__code__.co_name
        if name != "<lambda>":
            self._bind(name, function)
            self._variables[id(function)] = name  # it may call itself
        for used, value in around.items():
            if isinstance(value, ModuleType):
                if value.__name__.partition(".")[0] in _TEST_TOOLS:
                    raise Unspelt("a function that uses the tests' tools")
                alias = f" as {used}" * (used != value.__name__)
                self._bind(used, value, f"import {value.__name__}{alias}")
            elif (meaning := self.text(value)) != used:
                self._bind(used, meaning, f"{used} = {meaning}")
        self._room -= len(text)
        if name == "<lambda>":
            return text
        self.lines[text] = False
        return name

    def _from_library(self, value: Any, kind: type) -> str | None:
        def call(function: Any, *positional: object, **named: object) -> str:
            return f"{self.text(function)}({self.arguments(positional, named)})"

        if kind in (OrderedDict, Counter):
            return call(kind, dict(value))
        if kind is defaultdict:
            return call(kind, value.default_factory, dict(value))
        if kind is deque:
            return call(kind, list(value), **{"maxlen": value.maxlen} if value.maxlen else {})
        if kind is partial:
            return f"{self.text(kind)}({self.arguments([value.func, *value.args], value.keywords)})"
        if kind is re.Pattern:
            return call(re.compile, value.pattern, *filter(None, [value.flags & ~re.UNICODE.value]))
        if kind.__name__ in ("dict_keys", "dict_values", "dict_items"):
            pairs = value.mapping.copy() if hasattr(value, "mapping") else None
            return pairs and f"{self.text(pairs)}.{kind.__name__[5:]}()"
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return call(kind, *value)
        if kind is MappingProxyType:
            return f"{self.imported('types', 'MappingProxyType')}({self.text(dict(value))})"
        if f"{kind.__module__}.{kind.__name__}" in _BY_REPR:
            return self._by_repr(value, kind)
        if isinstance(value, BaseException) and not vars(value):
            return call(kind, *value.args)
        if kind.__module__ in _BY_REDUCE and kind not in (object, ModuleType):
            return self._reduced(value)
        return self._of_data(value, kind)

    def _reduced(self, value: Any) -> str | None:
        """An iterator pickles as what it has still to give, and is not used up by that."""
        try:
            function, given, *state = value.__reduce__()
        except Exception:  # a generator; or the warning, as an error, that itertools will stop this
            return None
        if function is reversed and state:
            given, state = (given[0][: state[0] + 1],), []
        if function is iter and state and type(state[0]) is int:
            given, state = (given[0][state[0] :],), []
        if state and state[0] is not None:
            return None
        return f"{self.text(function)}({self.arguments(given)})"

    def _of_data(self, value: Any, kind: type) -> str | None:
        for name in (
            "datetime",
            "date",
        ):  # a library that stops the clock has subclasses of its own
            real = [c for c in kind.__mro__ if (c.__module__, c.__name__) == ("datetime", name)]
            if real and not hasattr(kind, "to_pydatetime"):
                text = real[0].__repr__(value)  # type: ignore[call-arg]
                zone = getattr(value, "tzinfo", None)
                given = text[text.index("(") + 1 : -1].partition(", tzinfo=")[0]
                given += "" if zone is None else f", tzinfo={self.text(zone)}"
                return f"{self.imported('datetime', name)}({given})"
        if descends(kind, "numpy", "dtype"):
            return f"{self.imported('numpy', 'dtype')}({str(value)!r})"
        parts = taken_apart(value, kind)
        if not parts or parts[0] in ("object", "enum"):
            return None
        form, name, fields, named = parts
        if form == "numpy":
            inferred = library_class("numpy", "array")(fields and fields[0])
            if inferred.shape != value.shape:
                return None
            if name and inferred.dtype != value.dtype:
                named = {"dtype": str(value.dtype)}
            name = name or kind.__name__
        if not name:
            return None
        module = {"time": kind.__module__, "path": "pathlib"}.get(form, form)
        name = self.imported(module, name.removeprefix("datetime.").replace("PosixPath", "Path"))
        return name if fields is None else f"{name}({self.arguments(fields, named)})"


def _found(module: object, name: str) -> object:
    return reduce(lambda owner, part: getattr(owner, part, None), name.split("."), module)


def _step(name: str, method: str, given: str) -> str:
    """A setter's name ends in `=`."""
    return f"{name}.{method[:-1]} = {given}" if method[-1] == "=" else f"{name}.{method}({given})"
