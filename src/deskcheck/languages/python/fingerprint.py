"""A program less all that a copy of it may change without becoming another program."""

import ast
from collections.abc import Iterator

from deskcheck.languages.python.parsing import parse_module
from deskcheck.languages.python.syntax import text_of

_IGNORED = {"annotation", "returns", "type_comment", "type_params", "type_ignores", "ctx", "kind"}
_NAMING = {"id", "arg", "name", "names"}


def skeleton(code: str) -> Iterator[str]:
    """Without layout, comments, docstrings, annotations and imports, and with each name that the
    program binds as a number. It is the same under every Python, which `ast.dump` is not.

    Raises one of `PARSE_ERRORS`.
    """
    tree = parse_module(code)
    bound = {name for node in ast.walk(tree) if (name := _bound_by(node))}
    numbers: dict[str, int] = {}
    waiting: list[tuple[str, object]] = [("", tree)]
    while waiting:
        field, value = waiting.pop()
        if isinstance(value, ast.Constant):
            constant = value.value
            yield hex(constant) if type(constant) is int else ascii(constant)
        elif isinstance(value, ast.AST):
            yield type(value).__name__
            waiting += [one for one in ast.iter_fields(value) if one[0] not in _IGNORED]
        elif isinstance(value, list):
            kept = [(field, item) for item in value if not _is_dressing(item)]
            yield str(len(kept))
            waiting += kept
        elif field in _NAMING and isinstance(value, str) and value in bound:
            yield f"#{numbers.setdefault(value, len(numbers))}"
        else:
            yield ascii(value)


def _bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return name
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler():
            return node.name
    return None


def _is_dressing(node: object) -> bool:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return True
    return isinstance(node, ast.stmt) and text_of(node) is not None
