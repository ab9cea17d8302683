"""Reads a run's jumps between lines as the branches that it took, and the lines that it missed."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from deskcheck.languages.python.inputs.facts import parse_quietly
from deskcheck.languages.python.syntax import COMPREHENSIONS, Function
from deskcheck.sandbox.protocol import Arc

_OWN_FRAME = (*COMPREHENSIONS, ast.Lambda)


@dataclass(frozen=True)
class _Decision:
    header: range
    body: range
    ways: int
    nests: bool  # its header holds a frame, whose exit looks like the function's


class Branches:
    """Those of a program's `if`, `for` and `while` statements.

    The jumps are those of `code`, in which no such statement has its body on its header's line.
    """

    def __init__(self, code: str, script: bool) -> None:
        self.code, self._lines = _spread(code)
        self._tree, self._script = parse_quietly(self.code), script
        decisions = list(_decisions(self._tree))
        self._by_line = {line: one for one in decisions for line in one.header}
        self.count = sum(one.ways for one in decisions)

    def original(self, line: int) -> int:
        return self._lines[line - 1] if 0 < line <= len(self._lines) else line

    def taken(self, arcs: Iterable[Arc]) -> frozenset[Arc]:
        """Each is a decision's line, and 1 for the way into its body or 0 for the way past it."""
        return frozenset(
            (one.header[0], int(end in one.body))
            for start, end in arcs
            if (one := self._by_line.get(start))
            and end not in one.header
            and (end or not one.nests)
        )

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

        lines = frozenset(map(self.original, missed(self._tree, self._script)))
        return lines.difference(map(self.original, ran))


def _spread(code: str) -> tuple[str, list[int]]:
    """With each `if x: y` on two lines, and for each of its lines the original one."""
    lines = [line.encode(errors="surrogatepass") for line in code.split("\n")]
    spread = [[line] for line in lines]
    for node in ast.walk(parse_quietly(code)):
        if isinstance(node, ast.If | ast.While | ast.For):
            row, column = node.body[0].lineno - 1, node.body[0].col_offset
            if row < len(lines) and lines[row][:column].strip():
                header = lines[node.lineno - 1]
                indent = header[: len(header) - len(header.lstrip())] + b" "
                spread[row] = [lines[row][:column], indent + lines[row][column:]]
    text = b"\n".join(part for parts in spread for part in parts).decode(errors="surrogatepass")
    return text, [number for number, parts in enumerate(spread, 1) for _ in parts]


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
