"""Turns `a < b` into `b > a`, and `a + 1` into `1 + a`, wherever the order cannot matter."""

from collections.abc import Callable
from functools import partial
from random import Random
from typing import Any

import libcst as cst

from deskcheck.languages.python.rewrites.inference import NUMBERS
from deskcheck.languages.python.rewrites.rewrite import Rewrite
from deskcheck.languages.python.rewrites.source import RewriteTarget
from deskcheck.languages.python.rewrites.syntax import parenthesised, touches_a_keyword
from deskcheck.languages.python.rewrites.tree import Edit

_MIRRORED: dict[type[cst.CSTNode], type[cst.CSTNode]] = {
    cst.LessThan: cst.GreaterThan,
    cst.GreaterThan: cst.LessThan,
    cst.LessThanEqual: cst.GreaterThanEqual,
    cst.GreaterThanEqual: cst.LessThanEqual,
    cst.Equal: cst.Equal,
    cst.NotEqual: cst.NotEqual,
}
_SAME_PRECEDENCE: dict[type[cst.CSTNode], tuple[type[cst.CSTNode], ...]] = {
    cst.Add: (cst.Add, cst.Subtract),
    cst.Multiply: (cst.Multiply, cst.Divide, cst.FloorDivide, cst.Modulo, cst.MatrixMultiply),
    cst.BitAnd: (cst.BitAnd,),
    cst.BitOr: (cst.BitOr,),
    cst.BitXor: (cst.BitXor,),
}


def apply(source: RewriteTarget, random: Random) -> str:
    if source.overloads_operators:
        return source.text
    edits: dict[cst.CSTNode, Edit] = {}
    for comparison in source.find(cst.Comparison):
        first, *chained = comparison.comparisons
        mirrors = not chained and type(first.operator) in _MIRRORED
        if mirrors and _movable(source, comparison, comparison.left, first.comparator):
            edits[comparison] = _mirrored
    for sum_ in source.find(cst.BinaryOperation):
        if _commutes(source, sum_) and _movable(source, sum_, sum_.left, sum_.right):
            edits[sum_] = _commuted
    return source.edited(
        {
            node: partial(_enclosed, edit) if touches_a_keyword(source, node) else edit
            for node, edit in edits.items()
        }
    )


def _commutes(source: RewriteTarget, node: cst.BinaryOperation) -> bool:
    if isinstance(node.operator, cst.Multiply):
        return not source.spellings & {"numpy", "scipy", "sympy"}  # matrices; sequences commute
    # One number is enough: beside a sequence, a set or a dict it is a TypeError either way.
    numeric = any(source.types.of(side) in NUMBERS for side in (node.left, node.right))
    return type(node.operator) in _SAME_PRECEDENCE and numeric


def _movable(
    source: RewriteTarget, node: cst.CSTNode, left: cst.CSTNode, right: cst.CSTNode
) -> bool:
    """Whether the operands can be evaluated in the other order, with the same first exception."""
    if source.under(node, cst.FormattedString, cst.MatchValue) or left.deep_equals(right):
        return False
    scopes = source.scopes
    if scopes.inert(left, right) or scopes.inert(right, left):
        return True
    return _is_length(source, left, right) and _is_length(source, right, left)


def _is_length(source: RewriteTarget, node: cst.CSTNode, beside: cst.CSTNode) -> bool:
    match node:
        case cst.Call(args=[argument]) if source.scopes.built_in_called(node) == "len":
            return source.scopes.inert(argument.value, beside)
    return False


def _mirrored(node: cst.Comparison) -> cst.Comparison:
    (target,) = node.comparisons
    spacing = {
        side: getattr(target.operator, side) for side in ("whitespace_before", "whitespace_after")
    }
    operator = _MIRRORED[type(target.operator)](**spacing)
    mirrored = target.with_changes(operator=operator, comparator=node.left)
    return node.with_changes(left=target.comparator, comparisons=[mirrored])


def _commuted(node: cst.BinaryOperation) -> cst.BinaryOperation:
    left, peers = node.left, _SAME_PRECEDENCE[type(node.operator)]
    # `a // b * c` must become `c * (a // b)`; and sums of floats do not regroup either.
    if isinstance(left, cst.BinaryOperation) and isinstance(left.operator, peers):
        left = parenthesised(left)
    return node.with_changes(left=node.right, right=left)


def _enclosed(edit: Callable[[Any], Any], node: cst.BaseExpression) -> cst.BaseExpression:
    return parenthesised(edit(node))


REWRITE = Rewrite(apply, structural=True)
