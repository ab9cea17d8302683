"""What an answer may name: named tuples, exceptions and parameters, the program's own included."""

import ast
import builtins
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from importlib import import_module

from deskcheck.languages.python.parsing import PARSE_ERRORS, parse_module
from deskcheck.languages.python.values.building import Record

# Only these are ever imported, whatever module an answer names.
_WITH_TUPLES = (
    *("decimal", "difflib", "dis", "doctest", "functools", "inspect", "os", "platform", "sched"),
    *("shutil", "statistics", "time", "tokenize", "urllib.parse"),
)
_WITH_EXCEPTIONS = (
    *("binascii", "calendar", "copy", "csv", "decimal", "os", "queue", "re", "select", "socket"),
    *("struct", "zipfile", "zlib"),
)
_EXCEPTION = re.compile(r"\w*(?:Error|Exception|Warning)")


@dataclass
class _Definitions:
    """What a program defines. A named tuple has no fields here if the program computes them."""

    tuples: dict[str, list[str]] = field(default_factory=dict)
    exceptions: dict[str, str] = field(default_factory=dict)  # each name, and its class's own
    parameters: dict[str, list[str]] = field(default_factory=dict)
    defaults: dict[str, dict[str, object]] = field(default_factory=dict)
    # By class: what it is called with, and the literal defaults of that.
    makers: dict[str, tuple[list[str], dict[str, object]]] = field(default_factory=dict)


def as_named_tuple(record: Record, code: str) -> object:
    """The plain tuple that the sandbox writes for it, if its class is a named tuple."""
    fields = _defined_by(code).tuples.get(record.name, _library_tuples().get(record.name))
    return record if fields is None else _bound(record, fields or [k for k, _ in record.keywords])


def by_keywords(record: Record, code: str) -> Record:
    """`Point(1, 2)` as `Point(x=1, y=2)`, by the order in which its class takes them."""
    names, defaults = _defined_by(code).makers.get(record.name, ([], {}))
    given = dict(zip(names, record.fields, strict=False))
    if len(given) < len(record.fields) or not given.keys().isdisjoint(dict(record.keywords)):
        return record
    return Record(record.name, (), (*(defaults | given | dict(record.keywords)).items(),))


def _bound(record: Record, names: Sequence[str]) -> object:
    """Its values in the order of `names`. With a keyword that does not fit, it stays a record."""
    keywords = dict(record.keywords)
    wanted = names[len(record.fields) :][: len(keywords)]
    if keywords.keys() != set(wanted):
        return record
    return (*record.fields, *(keywords[name] for name in wanted))


def parameters(code: str, entry_point: str) -> list[str]:
    return _defined_by(code).parameters.get(entry_point.rpartition(".")[2], [])


def bound_arguments(call: Record, code: str, entry_point: str) -> object:
    """The values that the function's parameters take in this call, defaults included."""
    names = parameters(code, entry_point)
    defaults = _defined_by(code).defaults.get(entry_point.rpartition(".")[2], {})
    left = {name: defaults[name] for name in names[len(call.fields) :] if name in defaults}
    return _bound(replace(call, keywords=tuple((left | dict(call.keywords)).items())), names)


def exception_named(dotted: str, code: str = "") -> str | None:
    """The name that a traceback gives this class, if it is an exception: `IOError` is `OSError`."""
    name = dotted.rpartition(".")[2]
    own = _defined_by(code).exceptions.get(name) if name in code else None
    return own or _library_exception(dotted, code)


def _library_exception(dotted: str, code: str) -> str | None:
    module, _, name = dotted.rpartition(".")
    # `Empty` is a mere word, except to a program that uses `queue`.
    used = [module] if module else re.findall(r"\b(?:import|from) (\w+)", code)
    homes = [import_module(one) for one in used if one in _WITH_EXCEPTIONS]
    for home in (builtins, *homes) if module or name != "error" else ():
        kind = vars(home).get(name)
        if isinstance(kind, type) and issubclass(kind, BaseException):
            return kind.__name__
    return name if _EXCEPTION.fullmatch(name) else None


@lru_cache(maxsize=256)
def _defined_by(code: str) -> _Definitions:
    try:
        nodes = list(ast.walk(parse_module(code)))
    except PARSE_ERRORS:
        nodes = []
    found = _Definitions()
    tuples, exceptions = found.tuples, found.exceptions
    assigned = {_name(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
    made = {node: fields for node in nodes if (fields := _fields(node, assigned)) is not None}

    def exception(node: ast.expr) -> str | None:
        return exceptions.get(_name(node)) or _library_exception(_name(node), code)

    for node in nodes:
        match node:
            case ast.FunctionDef(name, given):
                names = [one.arg for one in (*given.posonlyargs, *given.args, *given.kwonlyargs)]
                found.parameters.setdefault(name, [n for n in names if n not in ("self", "cls")])
                found.defaults.setdefault(name, _defaults(given))
            case ast.Call(args=[ast.Constant(str(name)), *_]) if node in made:
                tuples[name] = made[node]
            case ast.Assign([ast.Name(name)], value) if value in made:
                tuples[name] = made[value]
            case ast.Assign([ast.Name(name)], value) if aliased := exception(value):
                exceptions[name] = aliased
            case ast.ClassDef(name, bases, body=body):
                if not bases:  # which could bring fields, or hold items
                    found.makers[name] = _maker(node)
                for base in bases:
                    parent = _name(base).rpartition(".")[2]
                    if parent == "NamedTuple":
                        noted = (line.target for line in body if isinstance(line, ast.AnnAssign))
                        tuples[name] = list(map(_name, noted))
                    elif base in made or parent in tuples:
                        tuples[name] = made[base] if base in made else tuples[parent]
                    elif exception(base):
                        exceptions[name] = name
    return found


def _maker(kind: ast.ClassDef) -> tuple[list[str], dict[str, object]]:
    """Only a dataclass's defaults are sure to become its fields."""
    for member in kind.body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            return [one.arg for one in (*member.args.posonlyargs, *member.args.args)][1:], {}
    fields = [one for one in kind.body if isinstance(one, ast.AnnAssign) and kind.decorator_list]
    fields = [one for one in fields if "ClassVar" not in ast.unparse(one.annotation)]
    constants = {_name(f.target): f.value for f in fields if isinstance(f.value, ast.Constant)}
    return [_name(one.target) for one in fields], {k: v.value for k, v in constants.items()}


def _defaults(given: ast.arguments) -> dict[str, object]:
    """Those that are literals."""
    last_first = zip([*given.posonlyargs, *given.args][::-1], given.defaults[::-1], strict=False)
    found = {}
    for parameter, default in (*last_first, *zip(given.kwonlyargs, given.kw_defaults, strict=True)):
        with suppress(ValueError, TypeError, RecursionError):
            if default is not None:
                found[parameter.arg] = ast.literal_eval(default)
    return found


def _name(node: ast.expr) -> str:
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name(owner), name):
            return f"{owner}.{name}"
    return ""


def _fields(node: ast.AST, assigned: dict[str, ast.expr]) -> list[str] | None:
    if not (isinstance(node, ast.Call) and _name(node.func).lower().endswith("namedtuple")):
        return None
    named = [keyword.value for keyword in node.keywords if keyword.arg == "field_names"]
    given = next(iter([*node.args[1:], *named]), None)
    match assigned.get(given.id) if isinstance(given, ast.Name) else given:
        case ast.Constant(str(names)) | ast.Call(ast.Attribute(ast.Constant(str(names)), "split")):
            return names.replace(",", " ").split()
        case ast.List(items) | ast.Tuple(items):
            firsts = (next(ast.iter_child_nodes(item), item) for item in items)  # of `("x", int)`
            return [str(first.value) for first in firsts if isinstance(first, ast.Constant)]
    return []


@cache
def _library_tuples() -> dict[str, list[str]]:
    kinds = (kind for name in _WITH_TUPLES for kind in vars(import_module(name)).values())
    return {"IsoCalendarDate": ["year", "week", "weekday"]} | {
        kind.__name__: list(getattr(kind, "__match_args__", ()))
        for kind in kinds
        if isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "__match_args__")
    }
