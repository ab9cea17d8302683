"""Turns each `for` loop into the plainest `while` loop that is sure to do the same.

That is a counter for a `range` of integers, an index for a sequence, and `next` for the rest.
"""

from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

import libcst as cst

from deskcheck.languages.python.rewrites.inference import SEQUENCES
from deskcheck.languages.python.rewrites.rewrite import Rewrite
from deskcheck.languages.python.rewrites.source import FreshNames, RewriteTarget
from deskcheck.languages.python.rewrites.syntax import (
    LOOSE,
    assign,
    block,
    call,
    in_place_of,
    parenthesised,
    standing,
    statement,
)
from deskcheck.languages.python.rewrites.tree import Edit


@dataclass(frozen=True)
class _Plan:
    setup: list[Any]
    test: cst.BaseExpression
    first: list[Any]  # goes at the top of the body
    step: str | None = None


def apply(source: RewriteTarget, random: Random) -> str:
    fresh = FreshNames(source)
    edits: dict[cst.CSTNode, Edit] = {}
    for loop in source.find(cst.For):
        if loop.asynchronous or not source.takes_variables(loop):
            continue
        continues = _continues(source, loop)
        plan = (
            _with_counter(source, loop, fresh, continues)
            or _with_index(source, loop, fresh)
            or _with_iterator(source, loop, fresh)
        )
        if plan:
            edits[loop] = partial(_as_while, plan, continues)
    return source.edited(edits)


def _as_while(plan: _Plan, continues: bool, loop: cst.For) -> list[Any]:
    body = block(loop.body)
    step = [statement(plan.step)] if plan.step else []
    rest = [*step, *body.body] if continues else [*body.body, *step]
    body = body.with_changes(body=[*plan.first, *rest])
    return in_place_of(loop, [*plan.setup, cst.While(plan.test, body, loop.orelse)])


def _with_counter(
    source: RewriteTarget, loop: cst.For, fresh: FreshNames, continues: bool
) -> _Plan | None:
    scopes = source.scopes
    bounds = _arguments(source, loop.iter, "range")
    # With a float, `range` raises where `<` would not.
    if not 1 <= len(bounds) <= 3 or any(source.types.of(bound) != "int" for bound in bounds):
        return None
    start, stop = bounds[:2] if len(bounds) > 1 else (cst.Integer("0"), bounds[0])
    stride = source.code(bounds[2]) if len(bounds) == 3 else "1"
    if not stride.removeprefix("-").isdecimal() or int(stride) == 0:
        return None
    own = scopes.variable(loop.target)
    # The loop's own variable can count, unless the body or later code would notice.
    if own and not continues and not scopes.rebound(own, loop.body) and scopes.confined(own, loop):
        counter, first = fresh.take("i", "j", "k", "count") if own.name == "_" else own.name, []
    else:
        counter = fresh.take("position", "pos", "cursor")
        first = [assign(loop.target, cst.Name(counter))]
    setup = [assign(counter, standing(source, start))]
    if not _steady(source, stop, loop):
        limit = fresh.take("stop", "limit", "bound")
        setup.append(assign(limit, standing(source, stop)))
        stop = cst.Name(limit)
    upwards = int(stride) > 0
    operator = cst.LessThan() if upwards else cst.GreaterThan()
    end = cst.ComparisonTarget(operator, parenthesised(standing(source, stop), *LOOSE))
    step = f"{counter} {'+' if upwards else '-'}= {abs(int(stride))}"
    return _Plan(setup, cst.Comparison(cst.Name(counter), [end]), first, step)


def _with_index(source: RewriteTarget, loop: cst.For, fresh: FreshNames) -> _Plan | None:
    """Python's own iterator goes by index too, so a list that the body changes is seen alike."""
    enumerated = _arguments(source, loop.iter, "enumerate")
    items = enumerated[0] if len(enumerated) == 1 else loop.iter
    if source.types.of(items) not in SEQUENCES or not source.scopes.built_in("len", loop):
        return None
    variable = source.scopes.variable(items)
    if variable and not source.scopes.rebound(variable, loop):
        name, setup = variable.name, []
    else:
        name = fresh.take("items", "elements", "sequence")
        setup = [assign(name, standing(source, items))]
    index = fresh.take("i", "j", "k", "index", "idx")
    item = f"{name}[{index}]" if items is loop.iter else f"{index}, {name}[{index}]"
    return _Plan(
        [*setup, statement(f"{index} = 0")],
        cst.parse_expression(f"{index} < len({name})"),
        [assign(loop.target, cst.parse_expression(item))],
        f"{index} += 1",
    )


def _with_iterator(source: RewriteTarget, loop: cst.For, fresh: FreshNames) -> _Plan | None:
    needed = ("iter", "next", "StopIteration")
    # The `break` that ends this loop would skip an `else`.
    if loop.orelse or not all(source.scopes.built_in(name, loop) for name in needed):
        return None
    name = fresh.take("iterator", "remaining", "pending")
    fetch = statement("try:\n    pass\nexcept StopIteration:\n    break")
    take = assign(loop.target, call("next", cst.Name(name)))
    fetch = fetch.with_changes(body=cst.IndentedBlock([take]))
    return _Plan([assign(name, call("iter", loop.iter))], cst.Name("True"), [fetch])


def _arguments(source: RewriteTarget, node: cst.CSTNode, built_in: str) -> list[cst.BaseExpression]:
    if isinstance(node, cst.Call) and source.scopes.built_in_called(node) == built_in:
        return [argument.value for argument in node.args]
    return []


def _steady(source: RewriteTarget, node: cst.CSTNode, loop: cst.For) -> bool:
    """Whether an integer expression is the same each time round. A list's length need not be."""
    match node:
        case cst.Integer():
            return True
        case cst.UnaryOperation(expression=operand):
            return _steady(source, operand, loop)
        case cst.BinaryOperation(left=left, right=right):
            return _steady(source, left, loop) and _steady(source, right, loop)
        case cst.Call(args=[argument]) if source.scopes.built_in_called(node) == "len":
            return _steady(source, argument.value, loop)
    variable = source.scopes.variable(node)
    if variable is None or source.scopes.rebound(variable, loop):
        return False
    return source.types.of(node) in ("int", "str", "tuple")


def _continues(source: RewriteTarget, loop: cst.For) -> bool:
    def target(jump: cst.Continue) -> cst.CSTNode:
        return next(
            parent
            for child, parent in source.ancestry(jump)
            if isinstance(parent, cst.For | cst.While) and child is parent.body
        )

    return any(target(jump) is loop for jump in source.find(cst.Continue, loop.body))


REWRITE = Rewrite(apply, structural=True)
