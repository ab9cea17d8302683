"""Adds branches that look as if they change a variable, and that never run."""

from functools import partial
from random import Random
from typing import Any

import libcst as cst

from deskcheck.languages.python.rewrites.inference import SEQUENCES
from deskcheck.languages.python.rewrites.rewrite import Rewrite
from deskcheck.languages.python.rewrites.scopes import Variable
from deskcheck.languages.python.rewrites.source import FreshNames, RewriteTarget
from deskcheck.languages.python.rewrites.syntax import alone, in_place_of, statement
from deskcheck.languages.python.rewrites.tree import Edit
from deskcheck.languages.rewriting import FLAGS

_BRANCHES = 2
_CHANGES = {
    "int": ("{0} += 1", "{0} = -{0}", "{0} *= 2"),
    "str": ("{0} = {0}[::-1]", "{0} = {0}.upper()", "{0} = {0}[1:]"),
    "list": ("{0}.reverse()", "{0}.pop()", "{0} = {0}[1:]"),
    "dict": ("{0}.clear()", "{0}.popitem()"),
}


def apply(source: RewriteTarget, random: Random) -> str:
    places = [node for node in source.statements() if _can_precede(source, node)]
    # Where there is a function, what lies outside it is mostly imports.
    places = [p for p in places if source.under(p, cst.FunctionDef)] or places
    fresh = FreshNames(source)
    edits: dict[cst.CSTNode, Edit] = {}
    for place in random.sample(places, min(_BRANCHES, len(places))):
        edits[place] = partial(_preceded, _dead_branch(source, place, random, fresh))
    return source.edited(edits)


def _can_precede(source: RewriteTarget, node: cst.CSTNode) -> bool:
    if not isinstance(source.parent(node), cst.IndentedBlock | cst.Module):
        return False  # an `elif`
    match alone(node):
        case cst.Expr(value=cst.BaseString()) | cst.Import() | cst.ImportFrom():
            return False  # a docstring, or a `__future__` import, must come first
        case cst.FunctionDef() | cst.ClassDef():
            return False
    return source.takes_variables(node)


def _dead_branch(
    source: RewriteTarget, place: cst.CSTNode, random: Random, fresh: FreshNames
) -> list[Any]:
    scopes = source.scopes
    scope = scopes.around(place)
    # Only this scope's own: an assignment makes its name local even if it never runs.
    visible = [v for v in scopes.used(scope) if v.scope is scope and v.name not in ("self", "_")]
    visible = [variable for variable in visible if scopes.surely_bound(variable, place)]
    typed = [variable for variable in visible if source.types.of_variable(variable) in _CHANGES]
    if not visible:
        change = 'raise ValueError("unsupported input")'
    else:
        victim = random.choice(typed or visible)
        changes = _CHANGES.get(source.types.of_variable(victim) or "", ("{0} = None",))
        change = random.choice(changes).format(victim.name)
    if tests := [test for variable in typed for test in _falsehoods(source, variable, place)]:
        return [statement(f"if {random.choice(tests)}:\n    {change}")]
    flag = fresh.take(*random.sample(FLAGS, len(FLAGS)))
    return [statement(f"{flag} = False"), statement(f"if {flag}:\n    {change}")]


def _falsehoods(source: RewriteTarget, variable: Variable, place: cst.CSTNode) -> list[str]:
    name, kind = variable.name, source.types.of_variable(variable)
    if kind == "int":
        return [f"{name} % 2 > 1", f"{name} + 1 < {name}"]
    if not source.scopes.built_in("len", place):
        return []
    sliced = [f"len({name}[:1]) > 1"] if kind in SEQUENCES else []
    return [f"len({name}) < 0", *sliced]


def _preceded(dead: list[Any], live: Any) -> list[Any]:
    if any(line.comment for line in live.leading_lines):
        return [*dead, live]  # a comment stays with its statement
    return in_place_of(live, [*dead, live])


REWRITE = Rewrite(apply, structural=False)
