"""Unrolls a comprehension into a loop, above the statement that evaluates it first of all."""

from functools import partial
from random import Random
from typing import Any

import libcst as cst

from deskcheck.languages.python.rewrites.rewrite import Rewrite
from deskcheck.languages.python.rewrites.source import FreshNames, RewriteTarget
from deskcheck.languages.python.rewrites.syntax import (
    alone,
    assign,
    call,
    in_place_of,
    standing,
    statement,
    touches_a_keyword,
)
from deskcheck.languages.python.rewrites.tree import COMPREHENSIONS, Edit

# These run a generator to its end before they look at an item; `any` and `sum` do not.
_COLLECTING = ("list", "tuple", "sorted")
_EMPTY: dict[type, str] = {
    cst.ListComp: "[]",
    cst.GeneratorExp: "[]",
    cst.SetComp: "set()",
    cst.DictComp: "{}",
}


def apply(source: RewriteTarget, random: Random) -> str:
    fresh = FreshNames(source)
    edits: dict[cst.CSTNode, Edit] = {}
    for line in source.find(cst.SimpleStatementLine):
        small = alone(line)
        if not isinstance(small, cst.Assign | cst.Return | cst.Expr) or small.value is None:
            continue
        comprehension = _evaluated_first(source, small.value)
        if comprehension and source.takes_variables(line) and _can_unroll(source, comprehension):
            edits |= _unrolling(source, line, comprehension, fresh)
    return source.edited(edits)


def _evaluated_first(source: RewriteTarget, node: cst.CSTNode) -> Any:
    """The comprehension that runs to its end before anything else in `node` has an effect."""
    match node:
        case cst.ListComp() | cst.SetComp() | cst.DictComp():
            return node
        case cst.BinaryOperation(left=first) | cst.Comparison(left=first):
            return _evaluated_first(source, first)
        case cst.Subscript(value=first) | cst.Attribute(value=first):
            return _evaluated_first(source, first)
        case cst.Call(func=function, args=[cst.Arg(value=first, star=""), *others]):
            name = _harmless_callee(source, function, first)
            if name is None:
                return _evaluated_first(source, function)
            if isinstance(first, cst.GeneratorExp):
                return first if name in (*_COLLECTING, "join") and not others else None
            return _evaluated_first(source, first)
    return None


def _harmless_callee(
    source: RewriteTarget, function: cst.CSTNode, argument: cst.CSTNode
) -> str | None:
    match function:
        case cst.Name(value=name) if source.scopes.built_in(name, function):
            return name
        case cst.Attribute(value=text, attr=cst.Name(value="join")):
            if source.types.of(text) == "str" and source.scopes.inert(text, argument):
                return "join"
    return None


def _can_unroll(source: RewriteTarget, node: Any) -> bool:
    scopes = source.scopes
    if source.holds(node, cst.Asynchronous, cst.Await, cst.Comment) or touches_a_keyword(
        source, node
    ):
        return False
    if isinstance(node, cst.SetComp) and not scopes.built_in("set", node):
        return False
    used = scopes.used(node)
    if any(variable.name in ("next", "super") for variable in used):
        return False  # a generator turns StopIteration into RuntimeError; `super()` sees the frame
    # Each run of a comprehension has new variables, where the runs of a loop share theirs.
    return not any(variable.scope is node and scopes.captured(variable) for variable in used)


def _unrolling(
    source: RewriteTarget, line: cst.SimpleStatementLine, node: Any, fresh: FreshNames
) -> dict[cst.CSTNode, Edit]:
    scopes, edits = source.scopes, dict[cst.CSTNode, Edit]()
    for variable in scopes.used(node):
        if variable.scope is node and _would_clash(source, variable.name, node):
            name = fresh.take("item", "element", "entry", "value")
            edits |= dict.fromkeys(variable.mentions, partial(cst.Name.with_changes, value=name))
    own = _own_name(source, alone(line), node)
    result = own or fresh.take("result", "collected", "output")
    key = None
    if isinstance(node, cst.DictComp) and not (
        scopes.inert(node.key, node.value) or scopes.inert(node.value, node.key)
    ):
        key = fresh.take("key", "label")  # `d[k] = v` evaluates v first, and `{k: v}` k
    loops: list[Any] = []

    def lift(renamed: Any) -> cst.Name:
        loops.append(_loop(source, renamed, result, key))
        return cst.Name(result)

    def unroll(rest: cst.SimpleStatementLine) -> list[Any]:
        start = statement(f"{result} = {_EMPTY[type(node)]}")
        if own:
            start = start.with_changes(trailing_whitespace=rest.trailing_whitespace)
        return in_place_of(line, [start, *loops] if own else [start, *loops, rest])

    return edits | {node: lift, line: unroll}


def _would_clash(source: RewriteTarget, name: str, node: cst.CSTNode) -> bool:
    """Whether a loop's variable, which outlives it, would be taken for another of that name."""
    scope = source.scopes.around(node)
    if isinstance(scope, cst.Module) and name in source.calls.names:
        return True
    return any(
        variable.name == name and not isinstance(variable.scope, COMPREHENSIONS)
        for variable in source.scopes.used(scope)
    )


def _own_name(source: RewriteTarget, small: cst.CSTNode, node: cst.CSTNode) -> str | None:
    """In `x = [...]`, x itself can be filled, if nothing could see it half full."""
    match small:
        case cst.Assign(targets=[cst.AssignTarget(target=target)], value=value) if value is node:
            variable = source.scopes.variable(target)
            if variable is None or source.scopes.captured(variable):
                return None
            inside = any(other.name == variable.name for other in source.scopes.used(node))
            return None if inside or source.in_guarded_block(node) else variable.name
    return None


def _loop(source: RewriteTarget, node: Any, result: str, key: str | None) -> cst.CSTNode:
    body: list[Any]
    if isinstance(node, cst.DictComp):
        index = cst.SubscriptElement(cst.Index(cst.Name(key) if key else node.key))
        body = [assign(key, standing(source, node.key))] if key else []
        body.append(assign(cst.Subscript(cst.Name(result), [index]), standing(source, node.value)))
    else:
        method = "add" if isinstance(node, cst.SetComp) else "append"
        body = [cst.SimpleStatementLine([cst.Expr(call(f"{result}.{method}", node.elt))])]
    clauses = [node.for_in]
    while clauses[-1].inner_for_in:
        clauses.append(clauses[-1].inner_for_in)
    for clause in reversed(clauses):
        for condition in reversed(clause.ifs):
            body = [cst.If(standing(source, condition.test), cst.IndentedBlock(body))]
        target, items = standing(source, clause.target), standing(source, clause.iter)
        body = [cst.For(target, items, cst.IndentedBlock(body))]
    return cst.ensure_type(body[0], cst.For)


REWRITE = Rewrite(apply, structural=True)
