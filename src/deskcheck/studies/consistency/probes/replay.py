"""A trace laid over its source: each statement with the times that it ran."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from deskcheck.languages.python.syntax import lines_of, parse
from deskcheck.records import Case
from deskcheck.sandbox.protocol import Step, Trace

Loop = ast.For | ast.While
_HEADERS = ("if", "for", "while")


@dataclass(frozen=True)
class Visit:
    index: int  # in the trace
    step: Step
    before: Mapping[str, str]  # the call's variables
    after: Mapping[str, str]


class Replay:
    def __init__(self, case: Case, trace: Trace) -> None:
        self.case = case
        self._lines = lines_of(case.program.code)
        self._all = [n for n in ast.walk(parse(case.program.code)) if isinstance(n, ast.stmt)]
        self._starts = Counter(node.lineno for node in self._all)
        self._visits: defaultdict[tuple[int, bool], list[Visit]] = defaultdict(list)
        frames: dict[int, Mapping[str, str]] = {}
        for index, step in enumerate(trace.steps):
            before = frames.get(step.frame, {})
            frames[step.frame] = after = {**before, **step.changed} if step.changed else before
            if step.event == "line":
                visit = Visit(index, step, before, after)
                self._visits[step.line, step.kind in _HEADERS].append(visit)

    def statements(self) -> Iterator[ast.stmt]:
        """Those that ran, and that a line number and one line of text name beyond doubt."""
        for node in self._all:
            if isinstance(node, ast.If | Loop):
                head = node.iter if isinstance(node, ast.For) else node.test
                plain = head.end_lineno == node.lineno
            else:
                plain = node.end_lineno == node.lineno and self._starts[node.lineno] == 1
            if plain and self.visits(node):
                yield node

    def visits(self, node: ast.stmt) -> list[Visit]:
        return self._visits.get((node.lineno, isinstance(node, ast.If | Loop)), [])

    def text(self, node: ast.stmt | ast.expr) -> str:
        """As the program spells it. The node must be on one line."""
        return self._lines[node.lineno - 1].encode()[node.col_offset : node.end_col_offset].decode()

    def is_elif(self, node: ast.stmt) -> bool:
        return isinstance(node, ast.If) and self._lines[node.lineno - 1].lstrip().startswith("elif")

    def endings(self, loop: Loop) -> list[Visit]:
        """Each time that the loop ends and the code after it comes next.

        Empty where "the loop ends" could be read in two ways, as when it is left by `return`
        or belongs to a generator that may be abandoned.
        """
        inside = [node for node in ast.walk(loop) if isinstance(node, ast.stmt)]
        leaving = [node for node in inside if isinstance(node, ast.Return | ast.Raise)]
        yields = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(loop))
        if loop.orelse or yields or any(map(self.visits, leaving)):
            return []
        ended = [visit for visit in self.visits(loop) if not visit.step.branch]
        broken = [visit for node in breaks_of(loop) for visit in self.visits(node)]
        return sorted(ended + broken, key=lambda visit: visit.index)


def breaks_of(node: ast.AST) -> Iterator[ast.Break]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Break):
            yield child
        elif not isinstance(child, Loop):
            yield from breaks_of(child)
