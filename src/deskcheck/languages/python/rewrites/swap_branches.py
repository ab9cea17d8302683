"""Negates a condition and swaps its two branches."""

from functools import partial
from random import Random
from typing import Any

import libcst as cst

from deskcheck.languages.python.rewrites.rewrite import Rewrite
from deskcheck.languages.python.rewrites.source import RewriteTarget
from deskcheck.languages.python.rewrites.syntax import LOOSE, alone, block, parenthesised
from deskcheck.languages.python.rewrites.tree import Edit

_Opposites = dict[type[cst.BaseCompOp], type[cst.BaseCompOp]]
_ALWAYS: _Opposites = {cst.In: cst.NotIn, cst.Is: cst.IsNot}
_BUILT_IN: _Opposites = {cst.Equal: cst.NotEqual}
# `not a < b` is not `a >= b` for NaN or for sets.
_ORDERED: _Opposites = {cst.LessThan: cst.GreaterThanEqual, cst.GreaterThan: cst.LessThanEqual}
_SPACE = cst.SimpleWhitespace(" ")


def apply(source: RewriteTarget, random: Random) -> str:
    edits: dict[cst.CSTNode, Edit] = {}
    for choice in source.find(cst.IfExp):
        if not source.under(choice, cst.FormattedString):
            edits[choice] = partial(_swapped_values, _opposite(source, choice.test))
    for branch in source.find(cst.If):
        if source.holds(branch, cst.Global, cst.Nonlocal):
            continue  # a declaration must stay above the uses of its name
        opposite = _opposite(source, branch.test)
        if isinstance(branch.orelse, cst.Else):
            edits[branch] = partial(_swapped_blocks, opposite)
        elif _returns_early(source, branch):
            edits[source.parent(branch)] = partial(_swapped_returns, opposite)
    return source.edited(edits)


def _returns_early(source: RewriteTarget, branch: cst.If) -> bool:
    """Whether a block ends in `if c: return a` and `return b`, which is as good as an `else`."""
    after = source.neighbours(branch)[1]
    both = [branch.body, *after]
    return (
        not branch.orelse
        and len(after) == 1
        and all(isinstance(alone(arm), cst.Return) for arm in both)
    )


def _opposite(source: RewriteTarget, test: cst.BaseExpression) -> type[cst.BaseCompOp] | None:
    """The operator that turns this comparison into its negation, if one surely does."""
    if not isinstance(test, cst.Comparison) or len(test.comparisons) > 1:
        return None
    (target,) = test.comparisons
    pairs = _ALWAYS if source.overloads_operators else _ALWAYS | _BUILT_IN
    if source.types.of(test.left) == source.types.of(target.comparator) in ("int", "str"):
        pairs = pairs | _ORDERED
    return (pairs | {b: a for a, b in pairs.items()}).get(type(target.operator))


def _negated(opposite: Any, test: Any) -> cst.BaseExpression:
    if opposite:
        (target,) = test.comparisons
        operator = opposite(
            whitespace_before=target.operator.whitespace_before,
            whitespace_after=target.operator.whitespace_after,
        )
        if isinstance(operator, cst.NotIn | cst.IsNot | cst.In | cst.Is):
            operator = opposite()  # a word needs its spaces
        return test.with_changes(comparisons=[target.with_changes(operator=operator)])  # type: ignore[no-any-return]
    if isinstance(test, cst.UnaryOperation) and isinstance(test.operator, cst.Not):
        return parenthesised(test.expression) if test.lpar else test.expression
    return cst.UnaryOperation(cst.Not(), parenthesised(test, cst.Comparison, *LOOSE))


def _with_negated_test(opposite: Any, node: cst.If, **changes: Any) -> cst.If:
    space = _SPACE if node.whitespace_before_test.empty else node.whitespace_before_test
    test = _negated(opposite, node.test)
    return node.with_changes(test=test, whitespace_before_test=space, **changes)


def _swapped_blocks(opposite: Any, node: cst.If) -> cst.If:
    orelse = cst.ensure_type(node.orelse, cst.Else)
    swapped = orelse.with_changes(body=node.body)
    return _with_negated_test(opposite, node, body=orelse.body, orelse=swapped)


def _swapped_returns(opposite: Any, node: Any) -> cst.CSTNode:
    *before, branch, last = node.body
    body = block(branch.body)
    early: Any = body.body[0]

    def moved(line: Any, place: Any) -> Any:
        return line.with_changes(leading_lines=place.leading_lines)

    swapped = _with_negated_test(
        opposite, branch, body=body.with_changes(body=[moved(last, early)])
    )
    return cst.ensure_type(node, cst.IndentedBlock).with_changes(
        body=[*before, swapped, moved(early, last)]
    )


def _swapped_values(opposite: Any, node: cst.IfExp) -> cst.IfExp:
    spaces = {
        side: _SPACE
        for word in ("if", "else")
        for side in (f"whitespace_before_{word}", f"whitespace_after_{word}")
        if getattr(node, side).empty
    }
    body = parenthesised(node.orelse, cst.IfExp, cst.Lambda)
    return node.with_changes(
        test=_negated(opposite, node.test), body=body, orelse=node.body, **spaces
    )


REWRITE = Rewrite(apply, structural=True)
