"""Which variable each name stands for, and what can be said for sure about its value.

LibCST's own scope analysis takes several passes, and binds a `:=` inside a comprehension to the
comprehension, where Python binds it to the function.
"""

import sys
from dataclasses import dataclass, field

import libcst as cst

from deskcheck.languages.python.rewrites.tree import COMPREHENSIONS, Tree

_UNPACKING = (cst.Element, cst.StarredElement, cst.Tuple, cst.List)
_BINDING_FIELD: dict[type[cst.CSTNode], str] = {
    **dict.fromkeys([cst.AssignTarget, cst.AugAssign, cst.AnnAssign, cst.NamedExpr], "target"),
    **dict.fromkeys([cst.For, cst.CompFor, cst.Del], "target"),
    **dict.fromkeys([cst.Param, cst.FunctionDef, cst.ClassDef, cst.AsName], "name"),
    **dict.fromkeys([cst.ImportAlias, cst.MatchAs, cst.MatchStar], "name"),
    cst.MatchMapping: "rest",
}
_NOT_A_VARIABLE: dict[type[cst.CSTNode], str] = {
    cst.Attribute: "attr",
    cst.Arg: "keyword",
    cst.MatchKeywordElement: "key",
}


@dataclass(eq=False)
class Variable:
    name: str
    scope: cst.CSTNode
    mentions: list[cst.Name] = field(default_factory=list)
    # Each mention that binds or deletes it, with the node that does so. A built-in has none.
    bindings: dict[cst.Name, cst.CSTNode] = field(default_factory=dict)
    declared: bool = False  # `global` or `nonlocal` somewhere, so any call may bind it anew


class Scopes:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._variables: dict[tuple[cst.CSTNode, str], Variable] = {}
        self._by_mention: dict[cst.Name, Variable] = {}
        self._used: dict[cst.CSTNode, list[Variable]] = {}
        self._captured: dict[Variable, bool] = {}
        self._feeders: dict[Variable, set[cst.For | None]] = {}
        self._declared = {
            (self.around(item), item.name.value): isinstance(tree.parent(item), cst.Global)
            for item in tree.find(cst.NameItem)
        }
        binders = {name: self._binder(name) for name in tree.find(cst.Name) if self._counts(name)}
        homes = {name: self._home(name, binder) for name, binder in binders.items()}
        self._bound = {(homes[name], name.value) for name, binder in binders.items() if binder}
        for name, binder in binders.items():
            key = self._owner(homes[name], name.value), name.value
            variable = self._variables.setdefault(key, Variable(name.value, key[0]))
            variable.mentions.append(name)
            variable.declared |= isinstance(tree.parent(name), cst.NameItem)
            if binder:
                variable.bindings[name] = binder
            self._by_mention[name] = variable
        self._any_name_may_be_imported = any(
            tree.code(line.module or line).split(".")[0] not in sys.stdlib_module_names
            for line in tree.find(cst.ImportFrom)
            if isinstance(line.names, cst.ImportStar)
        )

    @property
    def variables(self) -> list[Variable]:
        return list(self._variables.values())

    def variable(self, node: cst.CSTNode) -> Variable | None:
        return self._by_mention.get(node) if isinstance(node, cst.Name) else None

    def used(self, inside: cst.CSTNode) -> list[Variable]:
        """The variables that are mentioned in a node."""
        if inside not in self._used:
            names = self._tree.find(cst.Name, inside)
            self._used[inside] = list(dict.fromkeys(filter(None, map(self.variable, names))))
        return self._used[inside]

    def around(self, node: cst.CSTNode) -> cst.CSTNode:
        """The module, class, function or comprehension in which a node is evaluated."""
        for child, parent in self._tree.ancestry(node):
            if isinstance(parent, cst.FunctionDef | cst.Lambda | cst.ClassDef):
                if child is parent.body:
                    return parent
            elif isinstance(parent, COMPREHENSIONS) and not self._tree.within(
                node, parent.for_in.iter
            ):
                return parent
        return self._tree.module

    def built_in(self, name: str, at: cst.CSTNode) -> bool:
        """Whether `name`, written at this place, would be the built-in."""
        variable = self._variables.get((self._owner(self.around(at), name), name))
        return not (variable and variable.bindings) and not self._any_name_may_be_imported

    def built_in_called(self, node: cst.CSTNode) -> str | None:
        """The built-in that this node calls, if it is such a call with plain arguments."""
        match node:
            case cst.Call(func=cst.Name(value=name), args=args) if self.built_in(name, node):
                return None if any(arg.star or arg.keyword for arg in args) else name
        return None

    def rebound(self, variable: Variable, inside: cst.CSTNode) -> bool:
        """Whether running `inside` could bind the variable to something else."""
        return variable.declared or any(self._tree.within(b, inside) for b in variable.bindings)

    def captured(self, variable: Variable) -> bool:
        """Whether code that runs at some other time, such as a closure, can see the variable."""
        if variable not in self._captured:
            self._captured[variable] = variable.declared or any(
                isinstance(parent, cst.FunctionDef | cst.Lambda | cst.GeneratorExp)
                and parent is not variable.scope
                and self._tree.within(parent, variable.scope)
                for mention in variable.mentions
                for _, parent in self._tree.ancestry(mention)
            )
        return self._captured[variable]

    def confined(self, variable: Variable, loop: cst.For) -> bool:
        """Whether nothing sees what `loop` leaves in the variable, or what was there before."""
        if variable not in self._feeders:
            self._feeders[variable] = {
                self._feeder(variable, mention)
                for mention in variable.mentions
                if not isinstance(variable.bindings.get(mention), cst.For)
            }
        outside = {None, *(parent for _, parent in self._tree.ancestry(loop))}
        return not self.captured(variable) and outside.isdisjoint(self._feeders[variable])

    def _feeder(self, variable: Variable, mention: cst.Name) -> cst.For | None:
        """The innermost loop that sets the variable each time before this mention is reached."""
        for child, loop in self._tree.ancestry(mention):
            if isinstance(loop, cst.For) and child is loop.body:
                names = self._tree.find(cst.Name, loop.target)
                if any(name in variable.bindings for name in names):
                    return loop
        return None

    def surely_bound(self, variable: Variable, at: cst.CSTNode) -> bool:
        """Whether reading the variable at this place cannot raise NameError."""
        tree, binders = self._tree, list(variable.bindings.values())
        if any(isinstance(b, cst.Del) or _names_an_exception(tree, b) for b in binders):
            return False
        return any(self._has_run(binder, at) for binder in binders)

    def inert(self, node: cst.CSTNode, beside: cst.CSTNode) -> bool:
        """Whether it is all the same if `node` is evaluated before `beside` or after it."""
        match node:
            case cst.BaseNumber() | cst.SimpleString() | cst.Name(value="True" | "False" | "None"):
                return True
            case cst.UnaryOperation(operator=cst.Minus(), expression=cst.BaseNumber()):
                return True
            case cst.List(elements=elements) | cst.Tuple(elements=elements):
                return all(
                    isinstance(e, cst.Element) and self.inert(e.value, beside) for e in elements
                )
        variable = self.variable(node)
        if variable is None or self.rebound(variable, beside):
            return False
        return self.surely_bound(variable, node)

    def _has_run(self, binder: cst.CSTNode, at: cst.CSTNode) -> bool:
        tree = self._tree
        if isinstance(binder, cst.Param):
            return True
        if isinstance(binder, cst.For):
            return tree.within(at, binder.body)
        if isinstance(binder, cst.CompFor):
            return not tree.within(at, binder.iter) and not (
                tree.within(at, self.around(binder).for_in)  # type: ignore[attr-defined]
                and not tree.within(at, binder)
            )
        if isinstance(binder, cst.AssignTarget):
            line = tree.parent(tree.parent(binder))
            return tree.within(at, tree.parent(line)) and any(
                tree.within(at, later) for later in tree.neighbours(line)[1]
            )
        return False

    def _counts(self, name: cst.Name) -> bool:
        """Whether a name is a variable's, and not an attribute's, a keyword or a module's."""
        parent = self._tree.parent(name)
        if getattr(parent, _NOT_A_VARIABLE.get(type(parent), ""), None) is name:
            return False
        for child, above in self._tree.ancestry(name):
            if isinstance(above, cst.ImportAlias):
                return above.asname in (None, child)
            if isinstance(above, cst.ImportFrom):
                return False
            if not isinstance(above, cst.Attribute | cst.AsName):
                break
        return name.value not in ("True", "False", "None")

    def _binder(self, name: cst.Name) -> cst.CSTNode | None:
        for child, parent in self._tree.ancestry(name):
            if isinstance(parent, cst.Attribute) and self._tree.under(parent, cst.ImportAlias):
                continue  # `import os.path` binds `os`
            if not isinstance(parent, _UNPACKING):
                binds = getattr(parent, _BINDING_FIELD.get(type(parent), ""), None) is child
                return parent if binds else None
        return None

    def _home(self, name: cst.Name, binder: cst.CSTNode | None) -> cst.CSTNode:
        if isinstance(binder, cst.Param):
            return self._tree.parent(self._tree.parent(binder))
        scope = self.around(name)
        while isinstance(binder, cst.NamedExpr) and isinstance(scope, COMPREHENSIONS):
            scope = self.around(scope)
        return scope

    def _owner(self, home: cst.CSTNode, name: str) -> cst.CSTNode:
        scope = home
        while scope is not self._tree.module:
            if scope is home or not isinstance(scope, cst.ClassDef):
                is_global = self._declared.get((scope, name))
                if is_global:
                    break
                if is_global is None and (scope, name) in self._bound:
                    return scope
            scope = self.around(scope)
        return self._tree.module


def _names_an_exception(tree: Tree, binder: cst.CSTNode) -> bool:
    return isinstance(binder, cst.AsName) and not isinstance(
        tree.parent(binder), cst.WithItem | cst.ImportAlias
    )
