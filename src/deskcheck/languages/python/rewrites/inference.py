"""The built-in type that an expression is sure to have, if it gives a value at all."""

import libcst as cst

from deskcheck.languages.python.rewrites.calls import Calls
from deskcheck.languages.python.rewrites.scopes import Scopes, Variable
from deskcheck.languages.python.rewrites.tree import Tree

NUMBERS = ("int", "float")
SEQUENCES = ("str", "list", "tuple")

_DISPLAYS: dict[type[cst.CSTNode], str] = {
    cst.Integer: "int",
    cst.Float: "float",
    cst.FormattedString: "str",
    cst.List: "list",
    cst.ListComp: "list",
    cst.Tuple: "tuple",
    cst.Dict: "dict",
    cst.DictComp: "dict",
}
_BUILT_INS = {
    **dict.fromkeys(["int", "len", "ord"], "int"),
    **dict.fromkeys(["str", "chr", "repr", "input", "bin"], "str"),
    **dict.fromkeys(["list", "sorted"], "list"),
    **{name: name for name in ("float", "tuple", "dict")},
}
_STR_METHODS = {
    **dict.fromkeys(["count", "find", "index", "rfind", "rindex"], "int"),
    **dict.fromkeys(["split", "rsplit", "splitlines"], "list"),
    **dict.fromkeys(["join", "replace", "strip", "lstrip", "rstrip", "format", "zfill"], "str"),
    **dict.fromkeys(["lower", "upper", "title", "capitalize", "swapcase", "casefold"], "str"),
}
_KEEP_INTEGERS = {"Add", "Subtract", "Multiply", "FloorDivide", "Modulo"}
_KEEP_INTEGERS |= {"LeftShift", "RightShift", "BitAnd", "BitOr", "BitXor"}


class Types:
    """A variable has a type if every binding gives it that one, in whatever order they run."""

    def __init__(self, tree: Tree, scopes: Scopes, calls: Calls) -> None:
        self._tree = tree
        self._scopes = scopes
        self._parameters = _entry_parameters(tree, calls)
        self._known: dict[Variable, str | None] = {}
        # Guess from the first binding, then strike out guesses until the rest bear each other out.
        for variable in scopes.variables:
            if variable.bindings and not isinstance(variable.scope, cst.ClassDef):
                self._known[variable] = self._given(*next(iter(variable.bindings.items())))
        while wrong := [
            variable
            for variable, guess in self._known.items()
            if guess and any(self._given(*each) != guess for each in variable.bindings.items())
        ]:
            self._known.update(dict.fromkeys(wrong))

    def of_variable(self, variable: Variable) -> str | None:
        return self._known.get(variable)

    def of(self, node: cst.CSTNode) -> str | None:
        match node:
            case cst.Name():
                variable = self._scopes.variable(node)
                return self._known.get(variable) if variable else None
            case cst.SimpleString():
                return None if "b" in node.prefix else "str"
            case cst.UnaryOperation(operator=cst.Minus(), expression=operand):
                return inner if (inner := self.of(operand)) in NUMBERS else None
            case cst.BinaryOperation(left=left, operator=operator, right=right):
                return _result(self.of(left), type(operator).__name__, self.of(right))
            case cst.IfExp(body=body, orelse=orelse):
                return either if (either := self.of(body)) == self.of(orelse) else None
            case cst.Subscript(value=value, slice=[cst.SubscriptElement(slice=index)]):
                whole = self.of(value)
                sliced = isinstance(index, cst.Slice) and whole in SEQUENCES
                return whole if sliced or whole == "str" else None
            case cst.Call(func=cst.Attribute(value=value, attr=method)):
                return _STR_METHODS.get(method.value) if self.of(value) == "str" else None
            case cst.Call(args=args):
                name = self._scopes.built_in_called(node)
                if name in ("min", "max", "abs"):
                    return "int" if all(self.of(arg.value) == "int" for arg in args) else None
                return _BUILT_INS.get(name or "")
        return _DISPLAYS.get(type(node))

    def _given(self, name: cst.Name, binder: cst.CSTNode) -> str | None:
        """The type that one binding gives to a name."""
        above = self._tree.parent(binder)
        match binder:
            case cst.Param():
                return self._parameters.get(binder)
            case cst.AugAssign(operator=operator, value=value):
                sign = type(operator).__name__.removesuffix("Assign")
                return _result(self.of(name), sign, self.of(value))
            case cst.AssignTarget(target=target) if isinstance(above, cst.Assign):
                return self._assigned(name, target, above.value)
            case cst.For() | cst.CompFor():
                return self._iterated(name, binder.target, binder.iter)
        return None

    def _assigned(self, name: cst.Name, target: cst.CSTNode, value: cst.CSTNode) -> str | None:
        if target is name:
            return self.of(value)
        places = _plain_elements(target)
        if name not in places:
            return None
        if len(values := _plain_elements(value)) == len(places):
            return self.of(values[places.index(name)])
        return self._item(value)

    def _iterated(self, name: cst.Name, target: cst.CSTNode, items: cst.CSTNode) -> str | None:
        if target is name:
            return self._item(items)
        counted = self._scopes.built_in_called(items) == "enumerate"
        return "int" if counted and _plain_elements(target)[:1] == [name] else None

    def _item(self, items: cst.CSTNode) -> str | None:
        match self._scopes.built_in_called(items), items:
            case "range", _:
                return "int"
            case "map", cst.Call(args=[cst.Arg(value=cst.Name(value=name)), _]):
                return _BUILT_INS.get(name) if self._scopes.built_in(name, items) else None
        return "str" if self.of(items) == "str" else None


def _result(left: str | None, operator: str, right: str | None) -> str | None:
    if left == right == "int" and operator in _KEEP_INTEGERS:
        return "int"
    if left in NUMBERS and right in NUMBERS:
        return "float" if operator in ("Add", "Subtract", "Multiply", "Divide") else None
    if left in SEQUENCES and (operator, right) in (("Add", left), ("Multiply", "int")):
        return left
    return None


def _plain_elements(node: cst.CSTNode) -> list[cst.CSTNode]:
    if isinstance(node, cst.Tuple) and all(isinstance(e, cst.Element) for e in node.elements):
        return [element.value for element in node.elements]
    return []


def _entry_parameters(tree: Tree, calls: Calls) -> dict[cst.Param, str | None]:
    """The types of the entry point's parameters, if the inputs are all that it is called with."""
    owner, _, name = calls.entry_point.rpartition(".")
    mentions = [mention for mention in tree.find(cst.Name) if mention.value == name]
    function = tree.parent(mentions[0]) if len(mentions) == 1 else None
    if not isinstance(function, cst.FunctionDef) or function.decorators:
        return {}
    parameters = [*function.params.posonly_params, *function.params.params]
    if owner:
        if not owner.endswith("()"):
            return {}
        parameters = parameters[1:]  # self
    return dict(zip(parameters, calls.types, strict=False))
