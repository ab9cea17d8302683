"""Example calls, as tests write them: `assert f(1) == 2`."""

import ast
from collections.abc import Iterator

from deskcheck.languages.python.imports import undefined_names
from deskcheck.languages.python.syntax import arguments_of
from deskcheck.records import Example


def calls_to(name: str, tree: ast.AST) -> Iterator[tuple[ast.Call, ast.expr | None]]:
    """Each outermost call, in source order, with what an `assert` says that it equals."""
    match tree:
        case ast.Assert(ast.Compare(call, [ast.Eq() | ast.Is()], [claim])) if (
            isinstance(call, ast.Call) and ast.unparse(call.func) == name
        ):
            yield call, claim
        case ast.Call(func) if ast.unparse(func) == name:
            yield tree, None
        case _:
            for child in ast.iter_child_nodes(tree):
                yield from calls_to(name, child)


def literal_text(node: ast.expr | None) -> str | None:
    if node is None:
        return None
    try:
        ast.literal_eval(node)
    except (ValueError, TypeError, RecursionError):
        return None
    return ast.unparse(node)


def asserted_examples(name: str, tree: ast.AST) -> list[Example]:
    """The calls whose arguments stand on their own, with no variable of the test's in them."""
    return [
        Example(arguments, literal_text(claim))
        for call, claim in calls_to(name, tree)
        if not undefined_names(f"print({(arguments := arguments_of(call))})")
    ]
