"""A program as the rewrites see it: parsed and resolved once, for all of them."""

import builtins
import itertools
import keyword
from collections.abc import Sequence
from functools import cached_property

import libcst as cst

from deskcheck.languages.python.rewrites.calls import Calls, read_calls
from deskcheck.languages.python.rewrites.inference import Types
from deskcheck.languages.python.rewrites.scopes import Scopes
from deskcheck.languages.python.rewrites.tree import Tree
from deskcheck.records import Program

_REFLECTIVE_BUILT_INS = {"eval", "exec", "locals", "globals", "vars", "dir"}
_REFLECTIVE_NAMES = {"inspect", "_getframe", "f_locals", "f_globals", "__code__", "__globals__"}
_OPERATORS = ("eq", "ne", "lt", "le", "gt", "ge", "add", "mul", "and", "or", "xor")
_OPERATOR_METHODS = {f"__{side}{name}__" for name in _OPERATORS for side in ("", "r")}
_RESERVED = {*keyword.kwlist, *vars(builtins)}


class RewriteTarget(Tree):
    def __init__(self, text: str, calls: Calls) -> None:
        super().__init__(text)
        self.calls = calls

    @classmethod
    def of(cls, program: Program, inputs: Sequence[str]) -> "RewriteTarget":
        return cls(program.code, read_calls(program.entry_point, inputs, program.setup))

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self)

    @cached_property
    def types(self) -> Types:
        return Types(self, self.scopes, self.calls)

    @cached_property
    def spellings(self) -> frozenset[str]:
        """Every identifier of the program and its calls."""
        return self.calls.names | {name.value for name in self.find(cst.Name)}

    @cached_property
    def reflective(self) -> bool:
        """Whether it can see its own variables, so that none may be added, dropped or renamed."""
        free = {variable.name for variable in self.scopes.variables if not variable.bindings}
        return bool(
            (free | self.calls.names) & _REFLECTIVE_BUILT_INS or self.spellings & _REFLECTIVE_NAMES
        )

    @cached_property
    def overloads_operators(self) -> bool:
        """Whether it defines operators, for which no law of the built-in ones need hold."""
        return bool(self.spellings & _OPERATOR_METHODS)

    def takes_variables(self, at: cst.CSTNode) -> bool:
        """Whether a variable can be added or dropped here unseen. In a class it is an attribute."""
        scope = self.scopes.around(at)
        if isinstance(scope, cst.Module) and isinstance(at, cst.For):
            own = {variable.name for variable in self.scopes.used(at.target)}
            if own & self.calls.names:
                return False  # an input reads what the loop leaves behind
        return not self.reflective and not isinstance(scope, cst.ClassDef)

    def in_guarded_block(self, node: cst.CSTNode) -> bool:
        """Whether the code can go on after an exception here, and see work that is half done."""
        return self.under(node, cst.Try, cst.TryStar, cst.With)


class FreshNames:
    """Hands out names that neither the program, its calls nor Python has a use for."""

    def __init__(self, source: RewriteTarget) -> None:
        self._taken = set(source.spellings)

    def take(self, *wishes: str) -> str:
        """The first free wish, or else one with a number added."""
        numbered = (f"{wishes[0]}{number}" for number in itertools.count(2))
        name = next(
            name
            for name in itertools.chain(wishes, numbered)
            if name not in self._taken and name not in _RESERVED
        )
        self._taken.add(name)
        return name
