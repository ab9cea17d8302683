"""Folds a loop that only fills a new list, set or dict into a comprehension."""

from functools import partial
from random import Random
from typing import Any

import libcst as cst

from deskcheck.languages.python.rewrites.rewrite import Rewrite
from deskcheck.languages.python.rewrites.scopes import Variable
from deskcheck.languages.python.rewrites.source import RewriteTarget
from deskcheck.languages.python.rewrites.syntax import alone, assign, parenthesised
from deskcheck.languages.python.rewrites.tree import Edit

# These mean something else inside a comprehension, or would be lost.
_UNFOLDABLE = (cst.NamedExpr, cst.Yield, cst.Await, cst.Asynchronous, cst.Else)
_NEEDS_PARENTHESES = (cst.IfExp, cst.Lambda, cst.Tuple)


def apply(source: RewriteTarget, random: Random) -> str:
    edits: dict[cst.CSTNode, Edit] = {}
    for loop in source.find(cst.For):
        headers, innermost = _nest(loop)
        filling = _filling(source, innermost)
        if filling is None or not _can_fold(source, loop, headers):
            continue
        variable, kind, parts = filling
        start = _start(source, loop, variable, kind)
        if start is not None:
            folded = assign(variable.name, _comprehension(kind, parts, headers))
            adjacent = source.neighbours(loop)[0][-1] is start
            above = [*start.leading_lines, *_comments(loop)] if adjacent else loop.leading_lines
            edits[start] = lambda line: []
            edits[loop] = partial(_replaced, folded.with_changes(leading_lines=above))
    return source.edited(edits)


def _replaced(new: cst.CSTNode, old: cst.CSTNode) -> cst.CSTNode:
    return new


def _comments(loop: cst.For) -> list[cst.EmptyLine]:
    return [line for line in loop.leading_lines if line.comment]


def _nest(loop: cst.For) -> tuple[list[cst.For | cst.If], cst.CSTNode]:
    """The loops and conditions that each hold nothing but the next, and what the last holds."""
    headers: list[cst.For | cst.If] = []
    inner: cst.CSTNode = loop
    while isinstance(inner, cst.For | cst.If) and not inner.orelse:
        headers.append(inner)
        inner = alone(inner.body)
    return headers, inner


def _filling(source: RewriteTarget, node: cst.CSTNode) -> tuple[Variable, str, list[Any]] | None:
    """The container that a statement adds to, its type, and the item (or the key and value)."""
    match node:
        case cst.Expr(
            value=cst.Call(
                func=cst.Attribute(value=name, attr=cst.Name(value="append" | "add" as method)),
                args=[cst.Arg(value=item, star="", keyword=None)],
            )
        ):
            kind, parts = "list" if method == "append" else "set", [item]
        case cst.Assign(
            targets=[
                cst.AssignTarget(
                    target=cst.Subscript(
                        value=name,
                        slice=[
                            cst.SubscriptElement(slice=cst.Index(value=key, star=None)) as index
                        ],
                    )
                )
            ],
            value=value,
        ) if not isinstance(index.comma, cst.Comma):
            # `d[k] = v` evaluates v first, and `{k: v}` k.
            if not (source.scopes.inert(key, value) or source.scopes.inert(value, key)):
                return None
            kind, parts = "dict", [key, value]
        case _:
            return None
    variable = source.scopes.variable(name)
    return (variable, kind, parts) if variable else None


def _can_fold(source: RewriteTarget, loop: cst.For, headers: list[cst.For | cst.If]) -> bool:
    scopes = source.scopes
    if not source.takes_variables(loop) or source.in_guarded_block(loop):
        return False
    if source.holds(loop, *_UNFOLDABLE) or source.holds(loop.body, cst.Comment):
        return False
    if any(variable.name == "super" for variable in scopes.used(loop)):
        return False
    for header in headers:
        if isinstance(header, cst.For):
            if source.holds(header.target, cst.Attribute, cst.Subscript):
                return False
            if not all(scopes.confined(own, header) for own in scopes.used(header.target)):
                return False
    return True


def _start(source: RewriteTarget, loop: cst.For, variable: Variable, kind: str) -> Any:
    """The line that makes the container, if only the loop's one statement touches it since."""
    mentions = [mention for mention in variable.mentions if source.within(mention, loop)]
    if len(mentions) > 1 or source.scopes.captured(variable):
        return None
    for line in reversed(source.neighbours(loop)[0]):
        if variable in source.scopes.used(line):
            match alone(line):
                case cst.Assign(targets=[cst.AssignTarget(target=cst.Name())], value=value):
                    commented = line.trailing_whitespace.comment or (
                        line is not source.neighbours(loop)[0][-1]
                        and source.holds(line, cst.Comment)
                    )
                    return line if _empty(source, value) == kind and not commented else None
            return None
        if source.holds(line, cst.Break, cst.Continue):
            return None  # the loop could be skipped, and the container never made
    return None


def _empty(source: RewriteTarget, value: cst.CSTNode) -> str | None:
    match value:
        case cst.List(elements=[]):
            return "list"
        case cst.Dict(elements=[]):
            return "dict"
        case cst.Call(args=[]):
            return source.scopes.built_in_called(value)
    return None


def _comprehension(kind: str, parts: list[Any], headers: list[cst.For | cst.If]) -> Any:
    clause: Any = None
    conditions: list[cst.CompIf] = []
    for header in reversed(headers):
        if isinstance(header, cst.If):
            conditions.insert(0, cst.CompIf(parenthesised(header.test, *_NEEDS_PARENTHESES)))
        else:
            items = parenthesised(header.iter, *_NEEDS_PARENTHESES)
            clause, conditions = cst.CompFor(header.target, items, conditions, clause), []
    enclosed = [parenthesised(part, cst.Tuple, cst.GeneratorExp) for part in parts]
    if kind == "dict":
        return cst.DictComp(enclosed[0], enclosed[1], clause)
    return (cst.ListComp if kind == "list" else cst.SetComp)(enclosed[0], clause)


REWRITE = Rewrite(apply, structural=True)
