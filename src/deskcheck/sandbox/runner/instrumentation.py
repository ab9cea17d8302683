"""Rewrites a program so that each statement announces itself to the tracer.

Python's line events cannot give exact steps: they repeat within a statement of several lines,
merge the statements of one line, and differ between versions.
"""

from __future__ import annotations

import ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STEP, BRANCH, RESTART, ITERATE = "__step__", "__branch__", "__restart__", "__iterate__"
PART = "__part__"
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_WORKED_OUT = (ast.Call, ast.Subscript, ast.BinOp, ast.Compare, ast.JoinedStr, *_COMPREHENSIONS)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Site:
    """A statement. `loop` is the innermost loop around it, or itself if it is a loop."""

    def __init__(self, line: int, kind: str, loop: int | None) -> None:
        self.line, self.kind, self.loop = line, kind, loop
        self.text = ""
        self.targets: list[str] = []  # the names that it assigns whenever it runs to its end


class Instrumented:
    def __init__(self, detailed: bool) -> None:
        self.detailed = detailed
        self.sites: list[Site] = []
        self.elifs: set[ast.stmt] = set()
        self.assigned: list[str] = []
        self.definitions: dict[int, int] = {}
        """From the line where Python says that a function starts, to the line of its `def`."""

    def compiled(self, source: str, file: str) -> Any:
        tree = ast.parse(source, file)
        names = set(self.assigned)
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and type(node.ctx) is ast.Store:
                names.add(node.id)
            elif isinstance(node, _SCOPES):
                first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
                self.definitions[first] = node.lineno
        self.assigned = sorted(names)
        self._scope(tree)
        return compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)

    def _scope(self, node: Any) -> None:
        start = 0 if ast.get_docstring(node, clean=False) is None else 1
        if isinstance(node, ast.ClassDef):
            self._methods(node)
        else:
            node.body[start:] = self._block(node.body[start:], None)

    def _methods(self, node: ast.AST) -> None:
        """A class's body is one step, that of its `class` statement."""
        for child in ast.iter_child_nodes(node):
            if isinstance(child, _SCOPES):
                self._scope(child)
            else:
                self._methods(child)

    def _block(self, statements: list[ast.stmt], loop: int | None) -> list[ast.stmt]:
        return [new for statement in statements for new in self._statement(statement, loop)]

    def _statement(self, node: Any, loop: int | None) -> list[ast.stmt]:
        declaration = isinstance(node, (ast.Global, ast.Nonlocal))
        if declaration or (isinstance(node, ast.ImportFrom) and node.module == "__future__"):
            return [node]
        if isinstance(node, (ast.For, ast.AsyncFor, ast.While)):
            return self._loop(node, loop)
        announcement = self._announce(node, _kind(node), loop)
        if isinstance(node, _SCOPES):
            self._scope(node)
            return [announcement, node]
        if isinstance(node, ast.If):
            node.test = _branch(node.test)
            if node.orelse and node.orelse[0].col_offset == node.col_offset:
                self.elifs.add(node.orelse[0])
        for part in ("body", "orelse", "finalbody"):
            if hasattr(node, part):
                setattr(node, part, self._block(getattr(node, part), loop))
        for handler in getattr(node, "handlers", ()):
            handler.body = [
                self._announce(handler, "basic", loop),
                *self._block(handler.body, loop),
            ]
        for case in getattr(node, "cases", ()):
            case.body = [self._announce(case.pattern, "basic", loop), *self._block(case.body, loop)]
        return [announcement, node]

    def _loop(self, node: Any, outer: int | None) -> list[ast.stmt]:
        site = len(self.sites)
        self.sites.append(Site(node.lineno, "while" if type(node) is ast.While else "for", site))
        self._detail(node)
        before = [_hook_statement(RESTART, site, node)]
        node.body = self._block(node.body, site)
        node.orelse = self._block(node.orelse, outer)
        if isinstance(node, ast.While):
            test = ast.BoolOp(ast.And(), [_hook(STEP, ast.Constant(site)), _branch(node.test)])
            node.test = ast.copy_location(test, node.test)
        elif isinstance(node, ast.For):
            before.append(_hook_statement(STEP, site, node))
            node.iter = ast.copy_location(_hook(ITERATE, ast.Constant(site), node.iter), node)
        else:
            node.body[:0] = [_hook_statement(STEP, site, node), _hook_statement(BRANCH, True, node)]
            node.orelse[:0] = [
                _hook_statement(STEP, site, node),
                _hook_statement(BRANCH, False, node),
            ]
        return [*before, node]

    def _announce(self, node: Any, kind: str, loop: int | None) -> ast.stmt:
        self.sites.append(Site(node.lineno, kind, loop))
        self._detail(node)
        return _hook_statement(STEP, len(self.sites) - 1, node)

    def _detail(self, node: Any) -> None:
        """Describes the latest site, and has its statement report what it works out on the way."""
        if not self.detailed:
            return
        site = self.sites[-1]
        site.text = "el" * (node in self.elifs) + _header(node)
        targets = []
        if isinstance(node, ast.Assign):
            targets = node.targets
        elif isinstance(node, (ast.AugAssign, ast.AnnAssign, ast.For)):
            targets = [node.target] if getattr(node, "value", True) else []
        site.targets = [name for target in targets for name in _names(target)]
        in_place = any(isinstance(target, (ast.Subscript, ast.Attribute)) for target in targets)
        for field in "test", "iter", "subject", "value", "exc":
            if isinstance(node, ast.stmt) and (root := getattr(node, field, None)):
                # The step itself tells what is returned, yielded or assigned to a name.
                told = field == "value" and not (in_place or isinstance(node, ast.AugAssign))
                parts = _Parts()
                if isinstance(root, ast.Yield) and root.value:
                    root.value = parts.within(root.value)
                    continue
                setattr(node, field, parts.within(root) if told else parts.visit(root))


class _Parts(ast.NodeTransformer):
    def visit(self, node: Any) -> Any:
        named = any(isinstance(inner, ast.Name) for inner in ast.walk(node))
        loaded = type(getattr(node, "ctx", ast.Load())) is ast.Load
        if not (isinstance(node, _WORKED_OUT) and named and loaded):
            return self.within(node)
        text = ast.Constant(ast.unparse(node))
        return ast.copy_location(_hook(PART, text, self.within(node)), node)

    def within(self, node: Any) -> Any:
        """Only what the statement's own frame computes, and once."""
        if isinstance(node, _COMPREHENSIONS):
            node.generators[0].iter = self.visit(node.generators[0].iter)
        elif not isinstance(node, (ast.Lambda, ast.JoinedStr)):
            self.generic_visit(node)
        return node


def _header(node: Any) -> str:
    if isinstance(node, ast.pattern):
        return f"case {ast.unparse(node)}"
    if not (hasattr(node, "body") or hasattr(node, "cases")):
        return ast.unparse(node)
    lines = ast.unparse(node).strip().split("\n")
    return next(line for line in lines if not line.startswith("@")).removesuffix(":")


def _names(target: ast.expr) -> list[str]:
    if isinstance(target, (ast.Tuple, ast.List)):
        return [name for item in target.elts for name in _names(item)]
    return [target.id] if isinstance(target, ast.Name) else []


def _kind(node: ast.stmt) -> str:
    if isinstance(node, ast.If):
        return "if"
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        function = node.value.func
        if isinstance(function, ast.Name) and function.id == "print":
            return "print"
        if isinstance(function, ast.Attribute) and ast.unparse(function).endswith("stdout.write"):
            return "print"
    return "basic"


def _branch(test: ast.expr) -> ast.expr:
    # As a conditional expression, so that each operand's truth is asked for once, as in an `if`.
    truth = ast.IfExp(test, ast.Constant(True), ast.Constant(False))
    return ast.copy_location(_hook(BRANCH, truth), test)


def _hook(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


def _hook_statement(name: str, argument: int, beside: ast.AST) -> ast.stmt:
    return ast.copy_location(ast.Expr(_hook(name, ast.Constant(argument))), beside)
