"""What the calls to a program rely on, and what their arguments have in common."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from deskcheck.languages.python.parsing import parse_module, require_expression


@dataclass(frozen=True)
class Calls:
    entry_point: str
    names: frozenset[str]  # looked up in the program's module
    keywords: frozenset[str | None]  # None stands for `**`, which could pass any
    types: tuple[str | None, ...]  # of each positional argument, where all the calls agree


def read_calls(entry_point: str, inputs: Sequence[str], setup: str = "") -> Calls:
    calls = [require_expression(f"{entry_point}({text}\n)") for text in inputs]
    nodes = [node for tree in (*calls, parse_module(setup)) for node in ast.walk(tree)]
    imported = {node.name for node in nodes if isinstance(node, ast.alias)}
    columns = zip(*map(_argument_types, calls), strict=False)
    return Calls(
        entry_point,
        frozenset(node.id for node in nodes if isinstance(node, ast.Name)) | imported,
        frozenset(node.arg for node in nodes if isinstance(node, ast.keyword)),
        tuple(column[0] if len(set(column)) == 1 else None for column in columns),
    )


def _argument_types(call: ast.expr) -> list[str | None]:
    if not isinstance(call, ast.Call) or any(isinstance(a, ast.Starred) for a in call.args):
        return []
    return [_type(argument) for argument in call.args]


def _type(node: ast.expr) -> str | None:
    match node:
        case ast.Constant(value=value):
            return type(value).__name__
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=value)):
            return None if isinstance(value, bool) else type(value).__name__
        case ast.List() | ast.Tuple() | ast.Dict() | ast.Set():
            return type(node).__name__.lower()
    return None
