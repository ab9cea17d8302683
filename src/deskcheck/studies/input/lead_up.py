"""Folds the statements that lead up to a call into its arguments, so the guard checks them whole.

`x = [1]; x.append(2); f(x)` becomes `f(*(lambda x: (x.append(2), (x,))[1])([1]))`.
"""

import ast
import re
from collections.abc import Iterator

from deskcheck.languages.python.parsing import PARSE_ERRORS, names_in, parse_module

_BLOCK = re.compile(r"(?:for|while|if|elif|else|try|except|with|def|class)\b.*:\s*(?:#.*)?\Z")

_Step = tuple[list[str], ast.expr]  # the names that a value is given to; none for a method's call


class TooInvolved(Exception):
    """The arguments are built in a way that is not folded, such as a loop."""


def with_lead_up(earlier: list[str], call: ast.Call) -> tuple[list[str], ast.Call]:
    """The lines that shape the call's arguments, and the same call standing without them."""
    lines: list[str] = []
    for line, step in _steps_backwards(earlier, call):
        arguments: list[ast.expr] = [ast.Starred(_after(step, ast.Tuple(call.args)))]
        keywords = [ast.keyword(given.arg, _after(step, given.value)) for given in call.keywords]
        lines, call = [line, *lines], ast.Call(call.func, arguments, keywords)
    return lines, call


def _after(step: _Step, body: ast.expr) -> ast.expr:
    names, value = step
    if not names:
        return ast.Subscript(ast.Tuple([value, body]), ast.Constant(1), ast.Load())
    parameters = ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])
    given = ast.Starred(value) if len(names) > 1 else value
    return ast.Call(ast.Lambda(parameters, body), [given], [])


def _steps_backwards(earlier: list[str], call: ast.Call) -> Iterator[tuple[str, _Step]]:
    needed = names_in(*call.args, *call.keywords)
    changed_unused: set[str] = set()
    past_a_block = False
    for line in reversed(earlier):
        statement = _statement(line)
        if statement is None:
            past_a_block |= bool(_BLOCK.match(line))
            continue
        step, changed = _step(statement), _changed_by(statement)
        if not changed & needed:
            if step and changed & changed_unused and _root(step[1]) & needed:
                raise TooInvolved  # an argument is changed under another name
            if not (step and step[0]):
                changed_unused |= changed
            continue
        if step is None or past_a_block:
            raise TooInvolved
        needed = (needed - set(step[0])) | names_in(step[1])
        yield line, step


def _statement(line: str) -> ast.stmt | None:
    try:
        body = parse_module(line.removeprefix(">>>").strip()).body
    except PARSE_ERRORS:
        return None
    return body[0] if body else None


def _step(statement: ast.stmt) -> _Step | None:
    match statement:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value) if value:
            return [name], value
        case ast.Assign([ast.Tuple(targets)], value):
            names = [target.id for target in targets if isinstance(target, ast.Name)]
            if 1 < len(targets) == len(set(names)):
                return names, value
        case ast.Expr(ast.Call(ast.Attribute()) as call):
            return [], call
    return None


def _changed_by(statement: ast.stmt) -> set[str]:
    """The names that it assigns, assigns into, or calls a method of for the effect alone."""
    changed: set[str] = set()
    nodes: list[ast.AST] = [statement]
    while nodes:
        match node := nodes.pop():
            case ast.Expr(ast.Call(ast.Attribute(subject), arguments)):
                changed |= _root(subject)
                if _root(subject) & {"random", "heapq", "bisect"}:
                    changed |= names_in(*arguments)
            case ast.Name() | ast.Attribute() | ast.Subscript():
                if not isinstance(node.ctx, ast.Load):
                    changed |= _root(node)
            case ast.comprehension() | ast.FunctionDef():
                pass  # their names are their own
            case _:
                nodes += ast.iter_child_nodes(node)
    return changed


def _root(node: ast.expr) -> set[str]:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()
