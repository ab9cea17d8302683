"""Gives each function of the repository a first statement that announces its calls.

A trace function would slow the whole test run, and a wrapper would change what the tests see.
"""

from __future__ import annotations

import ast
import builtins
import os
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from typing import Any

from . import recording
from .calls import RecordedFunction
from .place import note, relative

_GATES, _ENTER, _DEFINED = "__deskcheck_gates__", "__deskcheck_enter__", "__deskcheck_defined__"
_KINDS = {
    **{name: name for name in ("staticmethod", "classmethod", "property", "cached_property")},
    "setter": "setter",
    "deleter": "deleter",
    "overload": "overload",
}


def install() -> None:
    recorder = recording.RECORDER
    vars(builtins).update({_GATES: recorder.gates, _ENTER: recorder.enter})
    vars(builtins)[_DEFINED] = recorder.defined
    compile_source = SourceFileLoader.source_to_code

    def source_to_code(loader: Any, data: Any, path: Any, *more: Any, **named: Any) -> Any:
        file = os.path.abspath(path)
        if file not in recorder.sources or not isinstance(data, bytes):
            return compile_source(loader, data, path, *more, **named)
        tree = ast.parse(decode_source(data), file)
        _instrument(tree, (), relative(file), loader.name)
        note("modules", path=relative(file), name=loader.name)
        return compile(tree, file, "exec", dont_inherit=True)

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign,assignment]


def _instrument(node: ast.AST, owners: tuple[str, ...], path: str, module: str) -> None:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ClassDef):
            _instrument(child, (*owners, child.name), path, module)
        elif isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
            _announce(child, owners, path, module)
        elif isinstance(child, (ast.stmt, ast.excepthandler)):
            _instrument(child, owners, path, module)


def _announce(node: Any, owners: tuple[str, ...], path: str, module: str) -> None:
    decorators = [ast.unparse(one).rpartition(".")[2] for one in node.decorator_list]
    kind = next((_KINDS[name] for name in decorators if name in _KINDS), "")
    kind = kind or ("method" if owners else "function")
    if kind == "overload":
        return
    index = recording.RECORDER.add(
        RecordedFunction(path, module, owners, node.name, node.lineno, kind)
    )
    first = ast.parse(f"if {_GATES}[{index}](): {_ENTER}({index})").body[0]
    decorator = ast.parse(f"{_DEFINED}({index})", mode="eval").body
    for part in (*ast.walk(first), *ast.walk(decorator)):
        ast.copy_location(part, node)
        part.end_lineno, part.end_col_offset = node.lineno, node.col_offset  # type: ignore[attr-defined]
    node.body.insert(ast.get_docstring(node, clean=False) is not None, first)
    node.decorator_list.append(decorator)
