"""The imports that a program leaves out, because the contest site made them for it."""

import ast
import bisect
import builtins
import collections
import functools
import heapq
import itertools
import math
import operator
import string
import symtable
import typing
from collections.abc import Iterator

from deskcheck.languages.python.parsing import PARSE_ERRORS, symbols_of
from deskcheck.languages.python.syntax import lines_of, parse

_MODULES = {
    *("array", "bisect", "collections", "copy", "datetime", "functools", "heapq", "itertools"),
    *("json", "math", "operator", "random", "re", "statistics", "string", "sys", "typing"),
}
# The first module that has a name gives it: `Counter` is the class, not typing's alias.
_HOMES = {
    name: module.__name__
    for module in (operator, string, typing, math, bisect, heapq, functools, itertools, collections)
    for name in getattr(module, "__all__", dir(module))
    if not name.startswith("_")
} | {"deepcopy": "copy"}


def missing_imports(code: str) -> list[str]:
    """An import line for each name that the code reads but never binds.

    A built-in is never shadowed, so `pow` keeps its third argument.
    """
    names = undefined_names(code)
    if not names:
        return []
    nodes = list(ast.walk(parse(code)))
    starred = {n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.names[0].name == "*"}
    called = {n.func.id for n in nodes if isinstance(n, ast.Call) and isinstance(n.func, ast.Name)}
    modules = sorted(names & _MODULES - called)  # `bisect` is a module and a function
    members: dict[str, list[str]] = {}
    for name in sorted(names.difference(modules)):
        if name in _HOMES and _HOMES[name] not in starred:
            members.setdefault(_HOMES[name], []).append(name)
    return [
        *(f"import {module}" for module in modules),
        *(["import numpy as np"] if "np" in names else []),
        *(f"from {home} import {', '.join(members[home])}" for home in sorted(members)),
    ]


def with_imports(code: str) -> str:
    if not (missing := missing_imports(code)):
        return code
    futures = [
        node.end_lineno or 0
        for node in parse(code).body
        if isinstance(node, ast.ImportFrom) and node.module == "__future__"
    ]
    lines, split = lines_of(code), max(futures, default=0)
    return "".join([*lines[:split], "\n".join(missing), "\n\n", *lines[split:]])


def undefined_names(code: str) -> set[str]:
    """Globals that are read, never bound and not built in. None, if the code does not compile."""
    try:
        top = symbols_of(code)
    except PARSE_ERRORS:
        return set()
    symbols = list(_globals(top))
    bound = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    read = {s.get_name() for s in symbols if s.is_referenced()}
    return read - bound - vars(builtins).keys()


def _globals(table: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    yield from (symbol for symbol in table.get_symbols() if symbol.is_global())
    for child in table.get_children():
        yield from _globals(child)
