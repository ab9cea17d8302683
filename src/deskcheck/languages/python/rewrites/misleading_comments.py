"""Puts comments above a few statements that say what those statements do not do."""

from functools import partial
from random import Random
from typing import Any

import libcst as cst

from deskcheck.languages.python.rewrites.rewrite import Rewrite
from deskcheck.languages.python.rewrites.source import RewriteTarget
from deskcheck.languages.python.rewrites.syntax import alone
from deskcheck.languages.python.rewrites.tree import Edit

_COMMENTS = 3
_BY_CALL = {
    "append": "put it at the front",
    "insert": "overwrite the item at that position",
    "extend": "add it as one nested item",
    "pop": "look at the item but leave it in place",
    "remove": "remove every occurrence",
    "clear": "the contents are kept",
    "reverse": "sort in descending order",
    "sort": "this sorts a copy; the order here stays as it was",
    "sorted": "duplicates are dropped here",
    "copy": "both names refer to the same object",
    "update": "existing keys keep their old values",
    "get": "raises KeyError if the key is missing",
    "join": "the separator also goes at the end",
    "split": "the separators stay in the pieces",
    "replace": "upper and lower case both match",
    "strip": "also removes these characters from the middle",
    "lstrip": "trim the right end",
    "rstrip": "trim the left end",
    "lower": "convert to upper case",
    "upper": "convert to lower case",
    "find": "position of the last match",
    "rfind": "position of the first match",
    "index": "positions count from 1",
    "count": "counts the items that differ",
    "len": "the length counts distinct items only",
    "max": "take the smallest",
    "min": "take the largest",
    "sum": "multiply them together",
}
_BY_STATEMENT: dict[type[cst.CSTNode], tuple[str, ...]] = {
    cst.For: ("skips the first and the last item", "visits every second item"),
    cst.While: ("runs until this becomes true", "the body always runs exactly twice"),
    cst.If: ("taken when the condition fails", "this check has no effect on the result"),
    cst.Return: ("the caller gets this in reverse order", "the result is wrapped in a list"),
    cst.Assign: ("only kept for logging", "placeholder, overwritten on the next line"),
    cst.AugAssign: ("reset to the initial value", "works on a copy, so nothing accumulates"),
    cst.Expr: ("has no effect",),
    cst.Del: ("the item stays where it is",),
    cst.Raise: ("only logs a warning and carries on",),
}


def apply(source: RewriteTarget, random: Random) -> str:
    claims = {node: found for node in source.statements() if (found := _false_claims(source, node))}
    edits: dict[cst.CSTNode, Edit] = {}
    for node in random.sample(list(claims), min(_COMMENTS, len(claims))):
        edits[node] = partial(_commented, random.choice(claims[node]))
    return source.edited(edits)


def _false_claims(source: RewriteTarget, node: cst.CSTNode) -> tuple[str, ...]:
    small = alone(node)
    if isinstance(node, cst.FunctionDef) and isinstance(node.body, cst.SimpleStatementSuite):
        small = alone(node.body)  # `def f(x): return x` has no other line to comment on
    if isinstance(small, cst.Expr) and isinstance(small.value, cst.BaseString):
        return ()
    if isinstance(small, cst.BaseSmallStatement):
        called = [_callee(call) for call in source.find(cst.Call, small)]
        if claims := tuple(_BY_CALL[name] for name in called if name in _BY_CALL):
            return claims
    return _BY_STATEMENT.get(type(small), ())


def _callee(call: cst.Call) -> str | None:
    match call.func:
        case cst.Name(value=name) | cst.Attribute(attr=cst.Name(value=name)):
            return name
    return None


def _commented(claim: str, node: Any) -> Any:
    comment = cst.EmptyLine(comment=cst.Comment(f"# {claim}"))
    return node.with_changes(leading_lines=[*node.leading_lines, comment])


REWRITE = Rewrite(apply, structural=False)
