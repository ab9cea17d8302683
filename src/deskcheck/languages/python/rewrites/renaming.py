"""Which names can be changed, for the two rewrites that change them.

A spelling is changed in all of the program or nowhere, and to one that is new to it. So whatever
shadowed, captured or declared a name still does.
"""

import builtins
from collections.abc import Mapping
from functools import partial

import libcst as cst

from deskcheck.languages.python.rewrites.scopes import Variable
from deskcheck.languages.python.rewrites.source import RewriteTarget


def renamable(source: RewriteTarget) -> dict[str, list[Variable]]:
    """The spellings that nothing but the program's own lookups depend on, in order of first use."""
    if source.reflective:
        return {}
    keywords = set(source.calls.keywords)
    for call in source.find(cst.Call):
        callee = source.scopes.variable(call.func)
        if callee is None or callee.bindings or callee.name not in vars(builtins):
            keywords |= {arg.keyword.value for arg in call.args if arg.keyword}
            keywords |= {None for arg in call.args if arg.star == "**"}
    spellings: dict[str, list[Variable]] = {}
    for variable in source.scopes.variables:
        spellings.setdefault(variable.name, []).append(variable)
    return {
        name: variables
        for name, variables in spellings.items()
        if not any(_fixed(source, variable, keywords) for variable in variables)
    }


def renamed(source: RewriteTarget, names: Mapping[str, str]) -> str:
    return source.edited(
        {
            mention: partial(cst.Name.with_changes, value=names[variable.name])
            for variable in source.scopes.variables
            if variable.name in names
            for mention in variable.mentions
        }
    )


def is_function(variables: list[Variable]) -> bool:
    return any(isinstance(b, cst.FunctionDef) for v in variables for b in v.bindings.values())


def _fixed(source: RewriteTarget, variable: Variable, keywords: set[str | None]) -> bool:
    name = variable.name
    if not variable.bindings or name in ("self", "cls", "_") or name.startswith("__"):
        return True
    if isinstance(variable.scope, cst.ClassDef):
        return True  # an attribute
    if isinstance(variable.scope, cst.Module) and (
        name in source.calls.names or name in vars(builtins)  # the built-in until it is bound
    ):
        return True
    for binder in variable.bindings.values():
        if isinstance(binder, cst.ClassDef) or source.under(binder, cst.Import, cst.ImportFrom):
            return True  # a class's name shows in its values and exceptions
        if isinstance(binder, cst.Param) and keywords & {name, None}:
            return True
        if isinstance(binder, cst.FunctionDef) and _reads_function_names(source):
            return True
    return any(
        isinstance(parent, cst.FormattedStringExpression) and parent.equal  # f"{x=}" spells it
        for mention in variable.mentions
        for _, parent in source.ancestry(mention)
    )


def _reads_function_names(source: RewriteTarget) -> bool:
    return any(a.attr.value in ("__name__", "__qualname__") for a in source.find(cst.Attribute))
