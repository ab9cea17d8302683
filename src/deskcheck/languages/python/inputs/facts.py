"""What a program's text says about its inputs: parameters, annotations and constants."""

import ast
from dataclasses import dataclass
from functools import lru_cache

from deskcheck.languages.drafts import Constants
from deskcheck.languages.python.parsing import PARSE_ERRORS, parse_module
from deskcheck.languages.python.syntax import Function
from deskcheck.records import Program


@dataclass(frozen=True)
class ProgramFacts:
    parameters: ast.arguments | None  # without `self`; None where the entry point is no `def`
    constants: Constants

    @property
    def required(self) -> list[ast.arg]:
        """The positional parameters that have no default."""
        if self.parameters is None:
            return []
        positional = [*self.parameters.posonlyargs, *self.parameters.args]
        return positional[: len(positional) - len(self.parameters.defaults)]


@lru_cache(maxsize=8)
def read_facts(program: Program) -> ProgramFacts:
    tree = parse_quietly(program.code)
    remarks = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    constants = [
        node.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and node not in remarks
    ]
    return ProgramFacts(_parameters(tree, program.entry_point), Constants.among(constants))


def compared_with(name: str, *codes: str) -> list[int]:
    """The whole numbers that `name` is directly compared with, as in `n <= 2`."""
    found: set[int] = set()
    for node in (node for code in codes for node in ast.walk(parse_quietly(code))):
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            if any(isinstance(side, ast.Name) and side.id == name for side in sides):
                constants = [side.value for side in sides if isinstance(side, ast.Constant)]
                found.update(c for c in constants if type(c) is int)
    return sorted(found)


def parse_quietly(code: str) -> ast.Module:
    """An empty module for code that does not parse: the sandbox is the one to report that."""
    try:
        return parse_module(code)
    except PARSE_ERRORS:
        return ast.Module([], [])


def _parameters(tree: ast.Module, entry_point: str) -> ast.arguments | None:
    owner, _, name = entry_point.rpartition(".")
    body = tree.body
    if owner:
        classes = [n for n in body if isinstance(n, ast.ClassDef)]
        body = [n for c in classes if c.name == owner.partition("(")[0] for n in c.body]
    functions = [n for n in body if isinstance(n, Function) and n.name == name]
    if not functions:
        return None
    function = functions[-1]
    if owner and "staticmethod" not in map(ast.unparse, function.decorator_list):
        del (function.args.posonlyargs or function.args.args)[:1]
    return function.args
