"""Reads a run's jumps between lines as the branches that it took, and the lines that it missed."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from deskcheck.languages.python.syntax import Function
from deskcheck.sandbox.protocol import Arc

_OWN_FRAME = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.Lambda)


@dataclass(frozen=True)
class _Decision:
    header: range
    body: range
    ways: int
    nests: bool  # its header holds a frame, whose exit looks like the function's


class Branches:
    """Those of a program's `if`, `for` and `while` statements."""

    def __init__(self, tree: ast.Module, script: bool) -> None:
        self._tree, self._script = tree, script
        decisions = list(_decisions(tree))
        self._by_line = {line: one for one in decisions for line in one.header}
        self.count = sum(one.ways for one in decisions)

    def taken(self, arcs: Iterable[Arc]) -> frozenset[Arc]:
        """Each is a decision's line, and 1 for the way into its body or 0 for the way past it."""
        found = set()
        for start, end in arcs:
            one = self._by_line.get(start)
            if one and end not in one.header and (end or not one.nests):
                # With the body on the header's line, only where the run goes next tells them apart.
                inline = one.body[0] in one.header
                found.add((one.header[0], end if inline else int(end in one.body)))
        return frozenset(found)

    def unreached(self, arcs: Iterable[Arc]) -> frozenset[int]:
        ran = {line for arc in arcs for line in arc}

        def missed(node: ast.AST, watched: bool) -> Iterator[int]:
            """What runs as the program is loaded is not watched."""
            watched = watched or isinstance(node, Function)
            if watched and isinstance(node, ast.stmt | ast.excepthandler):
                lines = _lines(node, node)
                if ran.isdisjoint(lines):
                    yield from lines
                    return
            for child in ast.iter_child_nodes(node):
                if not isinstance(child, ast.expr):
                    yield from missed(child, watched)

        return frozenset(missed(self._tree, self._script))


def _decisions(tree: ast.Module) -> Iterator[_Decision]:
    for node in ast.walk(tree):
        if isinstance(node, ast.If | ast.While | ast.For):
            test = node.iter if isinstance(node, ast.For) else node.test
            parts = list(ast.walk(test))
            fixed = isinstance(test, ast.Constant) and not isinstance(node, ast.For)
            fixed = fixed or any(getattr(part, "id", "") == "__name__" for part in parts)
            nests = any(isinstance(part, _OWN_FRAME) for part in parts)
            body = _lines(node.body[0], node.body[-1])
            yield _Decision(_lines(node, test), body, 1 if fixed else 2, nests)


def _lines(first: ast.stmt | ast.excepthandler, last: ast.AST) -> range:
    return range(first.lineno, (getattr(last, "end_lineno", None) or first.lineno) + 1)
