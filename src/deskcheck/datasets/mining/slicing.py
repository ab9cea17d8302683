"""Chooses the statements of a repository that a call needs.

All that the call runs is shown in full, and every name in that is defined. A function that is
named but not run may be shown without its body; the sandbox excludes any call that reaches one.
"""

import ast
import builtins
import collections.abc
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from deskcheck.datasets.imported_files import absolute_name
from deskcheck.datasets.mining.modules import Module, Modules, SourceStatement, is_function
from deskcheck.languages.python.references import Chain, References, bound_by
from deskcheck.languages.python.syntax import Function

_MAKERS = ("__init__", "__new__", "__post_init__")
_ORDERINGS = ("__eq__", "__lt__", "__le__", "__gt__", "__ge__")
_Import = ast.Import | ast.ImportFrom


class TooLarge(Exception):
    pass


class Slice:
    """`bodies`: show the functions that are only named in full too. `thorough`: keep what may
    matter by being there, as a special method or a bare call that registers something."""

    def __init__(
        self,
        modules: Modules,
        loading: Mapping[SourceStatement, Collection[SourceStatement]],
        most_lines: int,
        bodies: bool = False,
        thorough: bool = False,
    ) -> None:
        self.whole: set[SourceStatement] = set()
        self.stubs: set[SourceStatement] = set()
        self.aliases: defaultdict[SourceStatement, set[ast.alias]] = defaultdict(set)
        self.files: dict[Module, bool] = {}  # each with whether it shows an annotation
        self.packages: set[str] = set()  # what it imports from outside the repository
        self.lines = 0
        self._modules, self._loading, self._most_lines = modules, loading, most_lines
        self._bodies, self._thorough = bodies, thorough
        self._needed: set[tuple[Module, Chain]] = set()
        self._attributes: set[str] = set()
        self._prefixes: set[str] = set()
        self._optional: list[SourceStatement] = []  # members of classes that nothing has named yet

    def of(self, ran: Iterable[SourceStatement], script: References) -> "Slice":
        """`script` is the set-up lines with the call. Raises TooLarge."""
        for statement in ran:
            self._keep(statement, ran=True)
        self._follow(None, script)
        while named := [one for one in self._optional if self._is_named(one)]:
            self._optional = [one for one in self._optional if one not in named]
            for statement in named:
                self._keep(statement)
        return self

    def _keep(self, statement: SourceStatement, ran: bool = False) -> None:
        node = statement.node
        if statement in self.whole or (isinstance(node, Function) and not is_function(statement)):
            return
        self._add_file(statement.module)
        if isinstance(node, Function) and not (ran or self._bodies):
            if statement not in self.stubs:
                self.stubs.add(statement)
                self._spend(2)
                self._keep_around(statement)
                for name in kept_decorators(statement):
                    self._need_from(statement, tuple(name.split(".")))
            return
        self.stubs.discard(statement)
        self.whole.add(statement)
        self._keep_around(statement)
        if isinstance(node, _Import):
            self._spend(1)
            return
        self._spend(sum(bool(statement.module.text[line]) for line in statement.own_lines))
        for function in self._loading.get(statement, ()):
            self._keep(function, ran=True)
        for member in self._member(statement, "__iter__") if "__next__" in statement.binds else ():
            self._keep(member, ran=True)  # the sandbox reads it by `next`, but people use `list`
        self._follow(statement, statement.references)
        if isinstance(node, ast.ClassDef):
            self._keep_members(statement)
        elif isinstance(node, ast.Try) and statement.blocks:  # any of these may be what fails
            for child in statement.blocks[0]:
                self._keep_wholly(child)

    def _keep_wholly(self, statement: SourceStatement) -> None:
        self._keep(statement)
        for alias in statement.node.names if isinstance(statement.node, _Import) else ():
            self._keep_alias(statement, alias, ())

    def _keep_around(self, statement: SourceStatement) -> None:
        if statement.parent:
            self._keep(statement.parent)

    def _keep_members(self, owner: SourceStatement) -> None:
        demanded = _demanded(owner)
        for member in owner.inside():
            if member.owner is owner and member.shapes:
                if _is_optional(member) and member.shapes.isdisjoint(demanded):
                    self._optional.append(member)
                else:
                    self._keep_wholly(member)

    def _is_named(self, member: SourceStatement) -> bool:
        value = getattr(member.node, "value", None)
        alias = isinstance(value, ast.Name) and self._member(member, value.id)
        if alias and any(one in self.whole for one in alias):  # as `__radd__ = __add__`
            return True
        if not member.binds:  # it changes another member
            changed = (one for name in member.shapes for one in self._member(member, name))
            return any(one in self.whole for one in changed)
        return any(
            name in self._attributes
            or name.startswith(tuple(self._prefixes))
            or (self._thorough and name.startswith("__"))
            for name in member.binds
        )

    def _follow(self, statement: SourceStatement | None, found: References) -> None:
        self._attributes |= found.attributes
        self._prefixes |= found.prefixes
        module = statement.module if statement else None
        if module and found.annotated:
            self.files[module] = True
        for node in found.imports:
            for alias in node.names:
                [name] = bound_by(alias)
                uses = [c[1:] for c in found.chains | found.local_chains if c[0] == name]
                for rest in uses or [()]:
                    self._import(module, node, alias, rest)
        if statement:
            for chain in sorted(found.chains):
                self._need_from(statement, chain)

    def _need_from(self, statement: SourceStatement, chain: Chain) -> None:
        # In a function's body the class's names are not seen, but in its decorators they are.
        node = statement.node
        header = [*node.decorator_list, node.args] if isinstance(node, Function) else [node]
        if members := self._member(statement, chain[0]):
            named = (n for part in header for n in ast.walk(part) if isinstance(n, ast.Name))
            for member in members if any(n.id == chain[0] for n in named) else ():
                self._keep(member)
        self._need(statement.module, chain)

    def _member(self, beside: SourceStatement, name: str) -> list[SourceStatement]:
        owner = beside.owner
        members = owner.inside() if owner else ()
        return [
            one
            for one in members
            if name in one.shapes and one.owner is owner and one is not beside
        ]

    def _need(self, module: Module, chain: Chain) -> None:
        """Whatever gives the chain's meaning in this module."""
        if (module, chain) in self._needed:
            return
        self._needed.add((module, chain))
        self._add_file(module)
        name, statements = chain[0], module.by_name.get(chain[0], [])
        for statement in statements:
            if not isinstance(statement.node, _Import):
                self._keep(statement)
                continue
            for alias in statement.node.names:
                if name in bound_by(alias):
                    self._keep_alias(statement, alias, chain[1:])
        if module.is_package and f"{module.name}.{name}" in self._modules:
            self._reach(f"{module.name}.{name}", chain[1:])
        elif not any(name in statement.binds for statement in statements):
            for star in module.by_name.get("*", ()):
                if self._supplies(star, name, set()):
                    assert isinstance(star.node, ast.ImportFrom)
                    self._keep_alias(star, star.node.names[0], chain)

    def _supplies(self, star: SourceStatement, name: str, seen: set[SourceStatement]) -> bool:
        assert isinstance(star.node, ast.ImportFrom)
        source = absolute_name(star.module.shown_as, star.node)
        if source not in self._modules:
            return not seen and name not in vars(builtins)
        names = self._modules.named(source).by_name
        further = (one for one in names.get("*", ()) if one not in seen)
        return name in names or any(self._supplies(one, name, {*seen, star}) for one in further)

    def _keep_alias(self, statement: SourceStatement, alias: ast.alias, rest: Chain) -> None:
        assert isinstance(statement.node, _Import)
        self._keep(statement)
        self.aliases[statement].add(alias)
        self._import(statement.module, statement.node, alias, rest)

    def _import(self, module: Module | None, node: _Import, alias: ast.alias, rest: Chain) -> None:
        """`rest` is what the code reads of the imported thing."""
        if isinstance(node, ast.ImportFrom):
            source = absolute_name(module.shown_as if module else "", node)
            self._reach(source, rest if alias.name == "*" else (alias.name, *rest))
        else:
            self._reach(alias.name, rest if alias.asname else ())
            if not alias.asname:
                self._reach(alias.name.partition(".")[0], rest)

    def _reach(self, name: str, chain: Chain) -> None:
        if name not in self._modules:
            self.packages.add(name.partition(".")[0])
        elif chain:
            self._need(self._modules.named(name), chain)
        else:
            self._add_file(self._modules.named(name))

    def _add_file(self, module: Module) -> None:
        if module in self.files:
            return
        self.files[module] = False
        if package := module.name.rpartition(".")[0]:
            self._add_file(self._modules.named(package))
        for statement in module.top if self._thorough else ():
            match statement.node:
                case ast.Expr(ast.Call(ast.Name())):
                    self._keep(statement)

    def _spend(self, lines: int) -> None:
        self.lines += lines
        if self.lines > self._most_lines:
            raise TooLarge


def kept_decorators(stub: SourceStatement) -> list[str]:
    """Those that say what kind of member it is."""
    kinds = ("property", "classmethod", "staticmethod", "setter", "deleter")
    return [name for name in stub.decorators if name.endswith(kinds)]


def _demanded(owner: SourceStatement) -> set[str]:
    """The methods that a class cannot do without, though no code names them."""
    assert isinstance(owner.node, ast.ClassDef)
    names = set(_MAKERS)
    if any("total_ordering" in decorator for decorator in owner.decorators):
        names.update(_ORDERINGS)
    for base in owner.node.bases:
        name = ast.unparse(base).partition("[")[0].rpartition(".")[2]
        names.update(getattr(vars(collections.abc).get(name), "__abstractmethods__", ()))
    return names


def _is_optional(member: SourceStatement) -> bool:
    """A field or an enum's member shapes its class even if nothing names it."""
    assert member.owner and isinstance(member.owner.node, ast.ClassDef)
    node, owner = member.node, member.owner.node
    if isinstance(node, Function | ast.ClassDef) or not member.binds:
        return True
    if isinstance(node, ast.AnnAssign) and (owner.decorator_list or owner.bases or owner.keywords):
        return False
    if isinstance(getattr(node, "value", None), ast.Name):
        return not (owner.bases or owner.decorator_list) or _all_special(member)
    private = all(name.startswith("_") and not name.endswith("_") for name in member.binds)
    return private or not (owner.bases or owner.decorator_list or _all_special(member))


def _all_special(member: SourceStatement) -> bool:
    return all(name.startswith("__") for name in member.binds)
