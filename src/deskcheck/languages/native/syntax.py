"""A program's syntax, by tree-sitter. Nothing is run, and the compiler has the last word."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from deskcheck.languages.native.values import bare_name

Edit = tuple[int, int, str]  # a range of bytes, and what takes its place


@dataclass(frozen=True)
class Function:
    name: str
    entry_point: str  # as a call of it is shown
    node: Node
    body: Node
    parameters: tuple[str, ...] | None  # their types; None if no one list of types fits its calls
    returns: str = ""


class Source:
    """A parsed program. The captures of its language's query are by name, in the text's order."""

    def __init__(self, text: str, root: Node, captures: Mapping[str, list[Node]]) -> None:
        self.bytes, self.root = text.encode(errors="replace"), root
        self._captures = {
            name: sorted(set(nodes), key=lambda node: node.byte_range)
            for name, nodes in captures.items()
        }

    def __getitem__(self, capture: str) -> list[Node]:
        return self._captures.get(capture, [])

    def text(self, node: Node | None) -> str:
        return self.bytes[node.start_byte : node.end_byte].decode() if node else ""

    def field(self, node: Node, name: str) -> str:
        return self.text(node.child_by_field_name(name))

    def between(self, start: int, end: int) -> str:
        return self.bytes[start:end].decode()

    def edited(self, edits: Iterable[Edit]) -> str:
        """Of edits that overlap, the first stands."""
        parts, reached = [], 0
        for start, end, text in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
            if start >= reached:
                parts += [self.between(reached, start), text]
                reached = end
        return "".join([*parts, self.between(reached, len(self.bytes))])

    def without(self, nodes: Iterable[Node]) -> str:
        """Less those nodes, and the lines that they leave empty."""
        marked = self.edited((node.start_byte, node.end_byte, "\0") for node in nodes)
        marked = re.sub(r"(?m)^[ \t]*\0[\0 \t]*(?:\n(?:[ \t]*\n)*|\Z)", "", marked)
        return re.sub(r"[ \t]*\0", "", marked).strip("\n").rstrip()

    def without_tests(self, tests: Sequence[Node], function: str) -> str:
        """Less the comments beside them too, and those that show a call of the function."""
        shows = re.compile(rf"\b{re.escape(function)}\([^)]*[\d\"'\[]")
        cut = [*tests, *(one for one in self["comment"] if shows.search(self.text(one)))]
        for test, side in product(cut, ("prev_named_sibling", "next_named_sibling")):
            while (near := getattr(test, side)) in self["comment"] and _touch(test, near):
                cut.append(test := near)
        return self.without(cut)

    def within(self, node: Node, outers: Iterable[Node]) -> bool:
        return any(inside(node, outer) for outer in outers)


def _touch(a: Node, b: Node) -> bool:
    return max(a.start_point.row - b.end_point.row, b.start_point.row - a.end_point.row) <= 1


class Syntax(ABC):
    grammar: Callable[[], object]
    reads_stdin: re.Pattern[str]
    query: str
    """It makes these captures:

    function, call, comment, constant
    statement   of a block
    block       the body of a function, a loop or a branch, with braces or without
    branch      what adds a path through the program
    name        what could be a variable's; `member` where it is not
    variable    a declaration, or its part that holds the names declared
    record      a class or a struct, with its `field`s by their names, and its `constructor`s
    fixed       text whose words must keep their spelling
    alias       a declaration of another name for a type
    """

    @abstractmethod
    def function(self, source: Source, node: Node) -> Function | None:
        """None for one that cannot be called from outside."""

    def tests(self, source: Source, functions: Collection[str]) -> list[Node]:
        """The code that is only there to call those functions."""
        return [function.node for function in self.named(source, "main")]

    def aliases(self, source: Source) -> dict[str, str]:
        """The types that the program gives other names, from the captures of `alias`."""
        return {}

    def masked(self, text: str) -> str:
        """What is parsed in its place. Every byte must keep its position."""
        return text

    @cached_property
    def _compiled(self) -> tuple[Language, Query]:
        language = Language(type(self).grammar())
        return language, Query(language, self.query)

    def parse(self, text: str) -> Source:
        return _parsed(self, text)

    def reads_input(self, source: Source) -> bool:
        return bool(self.reads_stdin.search(source.without(source["comment"])))

    def functions(self, source: Source) -> list[Function]:
        found = (self.function(source, node) for node in source["function"])
        return [function for function in found if function]

    def named(self, source: Source, entry_point: str) -> list[Function]:
        """Several, if the name is overloaded."""
        return [one for one in self.functions(source) if one.name == bare_name(entry_point)]


@lru_cache(maxsize=256)
def _parsed(syntax: Syntax, text: str) -> Source:
    language, query = syntax._compiled
    root = Parser(language).parse(syntax.masked(text).encode(errors="replace")).root_node
    return Source(text, root, QueryCursor(query).captures(root))


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def inside(node: Node, outer: Node) -> bool:
    return outer.start_byte <= node.start_byte and node.end_byte <= outer.end_byte


def members(node: Node | None) -> list[Node]:
    """Its named children, less the comments."""
    return [child for child in node.named_children if not child.is_extra] if node else []
