"""The source of a function that a test defines, as for a `key` argument."""

from __future__ import annotations

import ast
import copy
import linecache
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any


def definition_of(function: FunctionType) -> tuple[str, dict[str, object]] | None:
    """Its text, and the value of each name that it takes from around it."""
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename))
    nodes = _by_place(source).get((code.co_firstlineno, code.co_name), [])
    if len(nodes) > 1:  # several lambdas on one line
        nodes = sorted((n for n in nodes if _holds(n.body, code)), key=lambda n: -n.col_offset)[:1]
    if not nodes:
        return None
    node = _bare(nodes[0])
    inner = list(ast.walk(node))
    defaults = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
    computed = any(isinstance(n, ast.Name) for default in defaults for n in ast.walk(default))
    if computed or any(isinstance(n, (ast.Nonlocal, ast.Global)) for n in inner):
        return None
    used = {n.id for n in inner if isinstance(n, ast.Name)}
    around = {n: function.__globals__[n] for n in _names(code) if n in function.__globals__}
    try:
        cells = (cell.cell_contents for cell in function.__closure__ or ())
        around.update(zip(code.co_freevars, cells))  # noqa: B905
    except ValueError:
        return None  # a variable that is not set yet
    return ast.unparse(node), {name: around[name] for name in sorted(used & around.keys())}


@lru_cache(maxsize=64)
def _by_place(source: str) -> dict[tuple[int, str], list[Any]]:
    found: dict[tuple[int, str], list[Any]] = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            line = min(one.lineno for one in (node, *node.decorator_list))
            found.setdefault((line, node.name), []).append(node)
        elif isinstance(node, ast.Lambda):
            found.setdefault((node.lineno, "<lambda>"), []).append(node)
    return found


def _holds(body: Any, code: CodeType) -> bool:
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    places: Any = getattr(code, "co_positions", tuple)()  # from Python 3.11 on
    return any(
        (line, column, last, after) == (*start, *end) for line, last, column, after in places
    )


def _bare(node: Any) -> Any:
    """With no decorator, annotation or docstring."""
    node = copy.deepcopy(node)
    for part in ast.walk(node):
        if isinstance(part, ast.arg):
            part.annotation = None
    if not isinstance(node, ast.Lambda):
        node.decorator_list, node.returns = [], None
        node.body = node.body[ast.get_docstring(node) is not None :] or [ast.Pass()]
    return node


def _names(code: CodeType) -> set[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*map(_names, inner))
