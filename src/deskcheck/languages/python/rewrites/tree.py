"""A parsed program that can be searched upwards and downwards, and edited without other change."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import libcst as cst

N = TypeVar("N", bound=cst.CSTNode)
Edit = Callable[[Any], cst.CSTNode | Sequence[cst.CSTNode]]
"""Given a node with the edits inside it already made, the node or statements to put there."""

COMPREHENSIONS = (cst.ListComp, cst.SetComp, cst.DictComp, cst.GeneratorExp)


class Tree:
    def __init__(self, text: str) -> None:
        self.text = text
        self.module = cst.parse_module(text)
        if self.module.code != text:
            raise ValueError("LibCST cannot write this text back as it was")
        index = _Index()
        self.module.visit(index)
        self._nodes, self._spans, self._parents = index.nodes, index.spans, index.parents

    def parent(self, node: cst.CSTNode) -> cst.CSTNode:
        return self._parents[node]

    def ancestry(self, node: cst.CSTNode) -> Iterator[tuple[cst.CSTNode, cst.CSTNode]]:
        """Each (child, parent) on the way from `node` up to the module."""
        while node in self._parents:
            yield node, self._parents[node]
            node = self._parents[node]

    def under(self, node: cst.CSTNode, *kinds: type[cst.CSTNode]) -> bool:
        return any(isinstance(parent, kinds) for _, parent in self.ancestry(node))

    def within(self, node: cst.CSTNode, outer: cst.CSTNode) -> bool:
        start, end = self._spans[outer]
        return start <= self._spans[node][0] < end

    def find(self, kind: type[N], inside: cst.CSTNode | None = None) -> list[N]:
        """The nodes of a kind in the order of the text, `inside` itself included."""
        start, end = self._spans[inside or self.module]
        return [node for node in self._nodes[start:end] if isinstance(node, kind)]

    def statements(self) -> list[cst.BaseStatement]:
        return [node for node in self._nodes if isinstance(node, cst.BaseStatement)]

    def holds(self, inside: cst.CSTNode, *kinds: type[cst.CSTNode]) -> bool:
        start, end = self._spans[inside]
        return any(isinstance(node, kinds) for node in self._nodes[start:end])

    def neighbours(self, statement: cst.CSTNode) -> tuple[list[Any], list[Any]]:
        """The statements of the same block that come before this one, and after it."""
        block = self.parent(statement)
        if not isinstance(block, cst.IndentedBlock | cst.Module):
            return [], []
        statements: list[cst.CSTNode] = list(block.body)
        place = statements.index(statement)
        return statements[:place], statements[place + 1 :]

    def code(self, node: cst.CSTNode) -> str:
        return self.module.code_for_node(node)

    def edited(self, edits: Mapping[Any, Edit]) -> str:
        """The text with these nodes edited, innermost first, and every other byte as it was."""
        if not edits:
            return self.text
        on_the_way = {parent for node in edits for _, parent in self.ancestry(node)}
        return self.module.visit(_Editor(edits, on_the_way)).code


class _Index(cst.CSTVisitor):
    def __init__(self) -> None:
        self.nodes: list[cst.CSTNode] = []
        self.spans: dict[cst.CSTNode, tuple[int, int]] = {}
        self.parents: dict[cst.CSTNode, cst.CSTNode] = {}
        self._open: list[tuple[cst.CSTNode, int]] = []

    def on_visit(self, node: cst.CSTNode) -> bool:
        if self._open:
            self.parents[node] = self._open[-1][0]
        self._open.append((node, len(self.nodes)))
        if type(node) is not cst.SimpleWhitespace:  # half of all nodes, and never searched for
            self.nodes.append(node)
        return True

    def on_leave(self, original_node: cst.CSTNode) -> None:
        self.spans[original_node] = self._open.pop()[1], len(self.nodes)


class _Editor(cst.CSTTransformer):
    def __init__(self, edits: Mapping[Any, Edit], on_the_way: set[cst.CSTNode]) -> None:
        self._edits = edits
        self._on_the_way = on_the_way

    def on_visit(self, node: cst.CSTNode) -> bool:
        return node in self._on_the_way

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if original_node not in self._edits:
            return updated_node
        made = self._edits[original_node](updated_node)
        return made if isinstance(made, cst.CSTNode) else cst.FlattenSentinel(made)
