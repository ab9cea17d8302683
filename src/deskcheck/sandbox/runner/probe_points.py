"""Rewrites the statements that a probe names, so that they report to it or act out its change.

The statements of one line share its visits, which the first of them counts. A `def` is visited
when it is called, and a `for` for each item that it takes. Each frame keeps the number of its own
visit, since a call within a statement may come to the same line again.
"""

from __future__ import annotations

import ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PLAIN = (ast.Name, ast.Constant, ast.Attribute, ast.Starred, ast.Slice, ast.Tuple, ast.Lambda)
_DECLARING = (ast.ClassDef, ast.Global, ast.Nonlocal, ast.Import, ast.ImportFrom)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


class ProbePoints:
    def __init__(self, wanted: dict[int, set[str]] | None, change: Any) -> None:
        """`wanted` has each line's watched expressions. None is for all that any line computes."""
        self.wanted, self.change = wanted, change or (0, 0, "", "")
        self.counted: set[int] = set()

    def compiled(self, source: str, file: str) -> Any:
        tree = ast.parse(source, file)
        self._statement(tree)
        return compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)

    def _statement(self, node: Any) -> list[Any]:
        line = node.lineno if isinstance(node, ast.stmt) else 0
        named = self.wanted is None or line in self.wanted or line == self.change[0]
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        probed = line and named and not (is_docstring or isinstance(node, _DECLARING))
        counts = line not in self.counted
        self.counted.add(line)
        for block in _BLOCKS:
            inner = getattr(node, block, ())
            if isinstance(node, ast.ClassDef):  # its own statements have no frame to keep a visit
                inner = [one for one in inner if isinstance(one, (*_FUNCTIONS, ast.ClassDef))]
                list(map(self._statement, inner))
            elif inner:
                setattr(node, block, [new for one in inner for new in self._statement(one)])
        return self._probed(node, line, counts) if probed else [node]

    def _probed(self, node: Any, line: int, counts: bool) -> list[Any]:
        visit, (changed, _, old, new) = f"__visit{line}__", self.change

        def code(text: str) -> list[Any]:
            statements = ast.parse(text).body
            for part in (part for one in statements for part in ast.walk(one)):
                ast.copy_location(part, node)
            return statements

        begin, after = f"{visit} = __begin__({line}, {counts})", f"__after__({line}, {visit})"
        acts = changed == line and not old
        if acts and new:
            after += f"\nif __now__({visit}): {new}"
        if isinstance(node, _FUNCTIONS):
            node.body[:0] = code(f"{begin}\n{after}")
            return [node]
        for field, part in ast.iter_fields(node):
            if field not in (*_BLOCKS, "annotation") and isinstance(part, (ast.expr, list)):
                setattr(node, field, self._expression(part, line, visit))
        if isinstance(node, (ast.For, ast.AsyncFor)):
            skip = f"\nif __now__({visit}): continue" * (acts and not new)
            node.body[:0] = code(f"{visit} = __begin__({line}, {counts}, False)\n{after}{skip}")
            return [
                *code(f"{visit} = __ahead__({line})"),
                node,
                *code(f"__after__({line}, {visit})"),
            ]
        if isinstance(node, ast.While):
            [counting] = code(f"({begin.replace(' = ', ' := ')})")
            node.test = ast.BoolOp(ast.And(), [counting.value, node.test])
            return [node, *code(after)]
        if hasattr(node, "body") or hasattr(node, "cases"):
            return [*code(begin), node]
        if isinstance(node, ast.Return) and node.value:  # nothing that follows it runs
            node.value = _call("__leaving__", ast.Constant(line), _loaded(visit), node.value)
        if acts and not new:
            [guard] = code(f"if not __now__({visit}): pass")
            guard.body = [node]
            return [*code(begin), guard, *code(after)]
        return [*code(begin), node, *code(after)]

    def _expression(self, node: Any, line: int, visit: str) -> Any:
        if isinstance(node, list):
            return [self._expression(one, line, visit) for one in node]
        if not isinstance(node, ast.AST) or isinstance(node, (ast.FormattedValue, ast.Constant)):
            return node
        is_value = isinstance(node, ast.expr) and type(getattr(node, "ctx", ast.Load())) is ast.Load
        source = ast.unparse(node) if is_value else None
        for field, part in ast.iter_fields(node):
            setattr(node, field, self._expression(part, line, visit))
        wanted = self.wanted is None or source in self.wanted.get(line, ())
        now = _loaded(visit)
        if source and wanted and not isinstance(node, _PLAIN):
            node = _call("__computed__", ast.Constant(line), now, ast.Constant(source), node)
        if (line, source) == (self.change[0], self.change[2]):
            new = ast.parse(self.change[3], mode="eval").body
            node = ast.IfExp(_call("__now__", now), new, node)
        return node


def _call(name: str, *arguments: Any) -> ast.expr:
    return ast.Call(_loaded(name), list(arguments), [])


def _loaded(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())
