"""Writes a slice as files, in the repository's own text."""

import ast
from collections.abc import Iterator

from deskcheck.datasets.mining.modules import Module, SourceStatement
from deskcheck.datasets.mining.slicing import Slice, kept_decorators
from deskcheck.languages.python.syntax import Function
from deskcheck.sandbox.protocol import NOT_SHOWN


def files_of(chosen: Slice, last: Module) -> dict[str, str]:
    modules = sorted(chosen.files, key=lambda module: (module is last, module.shown_as))
    return {module.shown_as: _text(chosen, module) for module in modules}


def _text(chosen: Slice, module: Module) -> str:
    future = module.lazy_annotations and chosen.files[module]
    lines = ["from __future__ import annotations"] * future + list(_block(chosen, module.top))
    return "".join(f"{line}\n" for line in lines)


def _block(chosen: Slice, block: list[SourceStatement]) -> Iterator[str]:
    kept = [one for one in block if one in chosen.whole or one in chosen.stubs]
    for before, one in zip([None, *kept], kept, strict=False):
        if before and before.lines[-1] == one.lines[0]:
            continue  # after a semicolon, and so shown already
        if before and (_is_set_apart(before) or _is_set_apart(one)):
            yield ""
        yield from _statement(chosen, one)


def _is_set_apart(statement: SourceStatement) -> bool:
    return isinstance(statement.node, Function | ast.ClassDef)


def _statement(chosen: Slice, statement: SourceStatement) -> Iterator[str]:
    node, text, indent = statement.node, statement.module.text, _indent(statement)
    if statement in chosen.stubs:
        assert isinstance(node, Function)
        yield from (f"{indent}@{name}" for name in kept_decorators(statement))
        yield f"{indent}def {node.name}(*args, **kwargs):"
        yield f'{indent}    raise NotImplementedError("{NOT_SHOWN}")'
    elif isinstance(node, ast.Import | ast.ImportFrom) and ";" not in (text[node.lineno] or ""):
        names = [alias for alias in node.names if alias in chosen.aliases[statement]]
        yield indent + ast.unparse(type(node)(**{**vars(node), "names": names}))
    elif statement.blocks:
        yield from _compound(chosen, statement)
    else:
        yield from (line for number in statement.lines if (line := text[number]) is not None)


def _compound(chosen: Slice, statement: SourceStatement) -> Iterator[str]:
    text, start = statement.module.text, statement.lines[0]
    for number, block in enumerate(statement.blocks):
        body = list(_block(chosen, block))
        if body or not (number and isinstance(statement.node, ast.If)):
            yield from filter(str.strip, filter(None, text[start : block[0].lines[0]]))
            yield from body or [f"{_indent(block[0])}pass"]
        start = block[-1].lines[-1] + 1


def _indent(statement: SourceStatement) -> str:
    width = statement.node.col_offset
    line = statement.module.text[statement.node.lineno]
    return line[:width] if line else " " * width
