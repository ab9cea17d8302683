"""The classes that an answer may name: named tuples and exceptions, the program's own included."""

import ast
import builtins
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib import import_module

from deskcheck.parsing import PARSE_ERRORS, parse_module
from deskcheck.values.building import Record

_LIBRARY = (
    *("decimal", "difflib", "dis", "functools", "inspect", "os", "platform", "shutil"),
    *("statistics", "time", "tokenize", "urllib.parse"),
)
_EXCEPTION = re.compile(r"\w*(?:Error|Exception|Warning)")


def as_named_tuple(record: Record, code: str) -> object:
    """The plain tuple that the sandbox writes for it, if its class is a named tuple."""
    fields = _classes(code)[0].get(record.name, _library_tuples().get(record.name))
    return record if fields is None else bound(record, fields or [k for k, _ in record.keywords])


def bound(record: Record, names: Sequence[str]) -> object:
    """Its values in the order of `names`. With a keyword that does not fit, it stays a record."""
    keywords = dict(record.keywords)
    free = [name for name in dict.fromkeys(names) if name not in names[: len(record.fields)]]
    if not keywords.keys() <= set(free):
        return record
    return (*record.fields, *(keywords[name] for name in free if name in keywords))


def exception_named(name: str, code: str) -> str | None:
    """The name that a traceback gives this class, if it is an exception: `IOError` is `OSError`."""
    if "class " in code and name in _classes(code)[1]:
        return name
    kind = vars(builtins).get(name)
    if isinstance(kind, type) and issubclass(kind, BaseException):
        return kind.__name__
    return name if _EXCEPTION.fullmatch(name) else None


@lru_cache(maxsize=256)
def _classes(code: str) -> tuple[dict[str, list[str]], set[str]]:
    """Each named tuple's fields, which are none where the program computes them; the exceptions."""
    tuples: dict[str, list[str]] = {}
    exceptions: set[str] = set()
    try:
        nodes = list(ast.walk(parse_module(code)))
    except PARSE_ERRORS:
        nodes = []
    made = {node: fields for node in nodes if (fields := _fields(node)) is not None}
    for node in nodes:
        match node:
            case ast.Call(args=[ast.Constant(str(name)), *_]) if node in made:
                tuples[name] = made[node]
            case ast.Assign([ast.Name(name)], value) if value in made:
                tuples[name] = made[value]
            case ast.ClassDef(name, bases, body=body):
                for base in bases:
                    parent = ast.unparse(base).rpartition(".")[2]
                    if parent == "NamedTuple":
                        noted = (line.target for line in body if isinstance(line, ast.AnnAssign))
                        tuples[name] = list(map(ast.unparse, noted))
                    elif base in made or parent in tuples:
                        tuples[name] = made[base] if base in made else tuples[parent]
                    elif parent in exceptions or exception_named(parent, ""):
                        exceptions.add(name)
    return tuples, exceptions


def _fields(node: ast.AST) -> list[str] | None:
    if not isinstance(node, ast.Call) or not re.search("(?i)namedtuple$", ast.unparse(node.func)):
        return None
    match [*node.args[1:], *(keyword.value for keyword in node.keywords)]:
        case [ast.Constant(str(names)), *_]:
            return names.replace(",", " ").split()
        case [ast.List(items) | ast.Tuple(items), *_]:
            firsts = (item.elts[0] if isinstance(item, ast.Tuple) else item for item in items)
            return [str(first.value) for first in firsts if isinstance(first, ast.Constant)]
    return []


@cache
def _library_tuples() -> dict[str, list[str]]:
    kinds = (kind for name in _LIBRARY for kind in vars(import_module(name)).values())
    return {"IsoCalendarDate": ["year", "week", "weekday"]} | {
        kind.__name__: list(getattr(kind, "__match_args__", ()))
        for kind in kinds
        if isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "__match_args__")
    }
