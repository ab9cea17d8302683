"""Builds the statements and expressions that rewrites put in, in the program's own layout."""

import re
from collections.abc import Sequence
from typing import Any

import libcst as cst

from deskcheck.languages.python.rewrites.tree import Tree

# What binds more loosely than a comparison.
LOOSE = (cst.BooleanOperation, cst.IfExp, cst.Lambda, cst.NamedExpr, cst.Tuple, cst.Yield)


def statement(text: str) -> Any:
    """One statement. It takes the indentation and line ending of the module that it joins."""
    return cst.parse_statement(text)


def assign(target: str | cst.BaseAssignTargetExpression, value: cst.BaseExpression) -> Any:
    place = cst.Name(target) if isinstance(target, str) else target
    return cst.SimpleStatementLine([cst.Assign([cst.AssignTarget(place)], value)])


def call(function: str, argument: cst.BaseExpression) -> cst.Call:
    enclosed = parenthesised(argument, cst.Tuple, cst.Yield)
    return cst.Call(cst.parse_expression(function), [cst.Arg(enclosed)])


def parenthesised(node: cst.BaseExpression, *kinds: type[cst.CSTNode]) -> cst.BaseExpression:
    """In parentheses, if it has none and is of one of the kinds (of any, if none is given)."""
    if node.lpar or (kinds and not isinstance(node, kinds)):
        return node
    return node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])


def standing(tree: Tree, node: cst.BaseExpression) -> Any:
    """An expression that may span lines, fit to stand outside the brackets that it was in."""
    return parenthesised(node) if "\n" in tree.code(node) else node


def touches_a_keyword(tree: Tree, node: cst.CSTNode) -> bool:
    """As in `if(a)<b`, where other text in the node's place could run into the keyword."""
    code = tree.code(node)
    before = "" if re.match(r"\w", code) else rf"\w{re.escape(code)}|"
    after = rf"{re.escape(code)}(if|else|for|and|or|in|is|not|async)\b"
    return re.search(before + after, tree.text) is not None


def block(suite: cst.BaseSuite) -> cst.IndentedBlock:
    """The body of a compound statement, moved below its header if it shared the line."""
    if isinstance(suite, cst.SimpleStatementSuite):
        line = cst.SimpleStatementLine(suite.body, trailing_whitespace=suite.trailing_whitespace)
        return cst.IndentedBlock([line])
    return cst.ensure_type(suite, cst.IndentedBlock)


def in_place_of(old: Any, statements: Sequence[Any]) -> list[Any]:
    """The statements, below the blank lines and comments that stood above `old`."""
    first, *rest = statements
    return [
        first.with_changes(leading_lines=old.leading_lines),
        *(new.with_changes(leading_lines=()) for new in rest),
    ]


def alone(line: cst.CSTNode) -> cst.CSTNode:
    """The one thing that a line or a block holds, or else the line or block itself."""
    holders = (cst.IndentedBlock, cst.SimpleStatementLine, cst.SimpleStatementSuite)
    while isinstance(line, holders) and len(line.body) == 1:
        line = line.body[0]
    return line
