"""A module as the statements that can be shown or left out one by one."""

import ast
import io
import tokenize
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

from deskcheck.errors import Unusable
from deskcheck.languages.python.parsing import PARSE_ERRORS, names_in, parse_module
from deskcheck.languages.python.references import References, bound_by, changed_by, references
from deskcheck.languages.python.syntax import Function, text_of


@dataclass(eq=False)
class SourceStatement:
    """One at the top of a module, or inside a class, an `if` or a `try` that is there."""

    module: "Module"
    node: ast.stmt
    parent: "SourceStatement | None"
    blocks: list[list["SourceStatement"]] = field(default_factory=list)

    @cached_property
    def lines(self) -> range:
        first = min(one.lineno for one in (self.node, *getattr(self.node, "decorator_list", ())))
        return range(first, (self.node.end_lineno or first) + 1)

    @cached_property
    def own_lines(self) -> list[int]:
        """Less those of the statements in its blocks."""
        inner = {line for block in self.blocks for child in block for line in child.lines}
        return [line for line in self.lines if line not in inner]

    @cached_property
    def owner(self) -> "SourceStatement | None":
        """The class that it is a member of."""
        parent = self.parent
        return parent and (parent if isinstance(parent.node, ast.ClassDef) else parent.owner)

    @cached_property
    def binds(self) -> frozenset[str]:
        opens = self.blocks and not isinstance(self.node, ast.ClassDef)
        return frozenset(() if opens else bound_by(self.node))

    @cached_property
    def shapes(self) -> frozenset[str]:
        """The names that it binds, or whose objects it changes."""
        return self.binds.union(() if self.blocks else changed_by(self.node))

    @cached_property
    def references(self) -> References:
        """Of itself, and not of the statements in its blocks."""
        parts: list[ast.AST] = [self.node]
        if self.blocks:
            parts = [n for n in ast.iter_child_nodes(self.node) if not isinstance(n, ast.stmt)]
            parts = [n.type or ast.Pass() if isinstance(n, ast.ExceptHandler) else n for n in parts]
        return references(parts, self.module.lazy_annotations)

    @property
    def decorators(self) -> list[str]:
        return list(map(ast.unparse, getattr(self.node, "decorator_list", ())))

    @property
    def name(self) -> str:
        """Of a function or a class, as in `Version.parse`."""
        own = getattr(self.node, "name", "")
        return f"{self.owner.name}.{own}" if self.owner else own

    def inside(self) -> Iterator["SourceStatement"]:
        for block in self.blocks:
            for child in block:
                yield child
                yield from child.inside()


class Module:
    def __init__(self, path: str, name: str, source: str, present: Collection[str] = ()) -> None:
        """`present` are the packages that were imported, or could be, where the tests ran."""
        self.path, self.name = path, name
        self.is_package = path.endswith("__init__.py")
        self.shown_as = name.replace(".", "/") + ("/__init__.py" if self.is_package else ".py")
        source = _without_failed_imports(source, present) if present else source
        tree = parse_module(source)
        self.text = _without_prose(source, tree)
        """Its lines from 1, without comments and docstrings. One that held only those is None."""
        self.lazy_annotations = any(
            isinstance(n, ast.ImportFrom)
            and n.module == "__future__"
            and "annotations" in bound_by(n)
            for n in tree.body
        )
        self.top = self._block(tree.body, None)
        self.statements = [one for top in self.top for one in (top, *top.inside())]
        self.by_name: defaultdict[str, list[SourceStatement]] = defaultdict(list)
        """The statements that give each global name its value, or change that."""
        for one in self.statements:
            for bound in () if one.owner else one.shapes:
                self.by_name[bound].append(one)
        self._at = {line: one for one in self.statements for line in one.own_lines}

    def at(self, line: int) -> SourceStatement | None:
        return self._at.get(line)

    def _block(
        self, nodes: list[ast.stmt], parent: SourceStatement | None
    ) -> list[SourceStatement]:
        block = [
            SourceStatement(self, node, parent)
            for node in nodes
            if parent or not _is_main_block(node)
        ]
        for one in block:
            bodies = _bodies(one.node)
            # A body on its header's line cannot be left out apart from it.
            if all(self.text[b[0].lineno] is None or self._starts_line(b[0]) for b in bodies):
                one.blocks = [self._block(body, one) for body in bodies]
        return block

    def _starts_line(self, node: ast.stmt) -> bool:
        return not (self.text[node.lineno] or "").encode()[: node.col_offset].strip()


class Modules:
    """A repository's own modules, each read when it is first needed."""

    def __init__(
        self, files: Mapping[str, Path], names: Mapping[str, str], present: Collection[str]
    ) -> None:
        self._files, self.names = files, names
        self._present = present and {*present, *(name.partition(".")[0] for name in names.values())}
        self._paths = {name: path for path, name in names.items()}
        self._packages = {n[:i] for n in self._paths for i, sign in enumerate(n) if sign == "."}
        self._read: dict[str, Module] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._paths or name in self._packages

    def named(self, name: str) -> Module:
        """A package with no `__init__.py` is an empty one."""
        if name in self._paths:
            return self.at(self._paths[name])
        return self._read.setdefault(name, Module(f"{name}/__init__.py", name, ""))

    def at(self, path: str) -> Module:
        if path not in self._read:
            try:
                source = decode_source(self._files[path].read_bytes())
                self._read.setdefault(path, Module(path, self.names[path], source, self._present))
            except (*PARSE_ERRORS, tokenize.TokenError) as error:
                cause = f"{path}: {error}"
                raise Unusable("deskcheck's own Python cannot parse its file", cause) from None
        return self._read[path]


def _is_main_block(node: ast.stmt) -> bool:
    match node:
        case ast.If(test, orelse=[]) if "__name__" in names_in(test):
            return ast.unparse(test) == "__name__ == '__main__'"
    return False


def _bodies(node: ast.stmt) -> list[list[ast.stmt]]:
    match node:
        case ast.ClassDef(body=body):
            return [body]
        case ast.If(body=body, orelse=orelse):
            return list(filter(None, [body, orelse]))
        case ast.Try(body, handlers, orelse, finalbody):
            return list(filter(None, [body, *(one.body for one in handlers), orelse, finalbody]))
    return []


def _without_failed_imports(source: str, present: Collection[str]) -> str:
    """Of `try: import fast`, where that is not installed, only what is done instead is kept.

    A model cannot know what is installed. Lines keep their numbers.
    """
    lines = source.split("\n")
    for node in parse_module(source).body:
        match node:
            case ast.Try(
                [ast.Import([ast.alias(name), *_]) | ast.ImportFrom(str(name), level=0), *_],
                [handler],
                finalbody=[],
            ):
                first, top = handler.body[0], name.partition(".")[0]
                if top in present or first.lineno == handler.lineno or handler.name:
                    continue
                for number in range(node.lineno, (node.end_lineno or 0) + 1):
                    line = lines[number - 1]
                    kept = handler.lineno < number <= (handler.end_lineno or 0)
                    margin = len(line) - len(line.lstrip())
                    lines[number - 1] = line[min(margin, first.col_offset) :] if kept else "#"
    return "\n".join(lines)


def _without_prose(source: str, tree: ast.Module) -> list[str | None]:
    """Any comment or docstring may hold a worked example, or say the answer in words."""
    lines: list[str | None] = [None, *source.split("\n")]
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            number, column = token.start
            lines[number] = (lines[number] or "")[:column].rstrip() or None
    for node in ast.walk(tree):
        for _, body in ast.iter_fields(node):
            if isinstance(body, list) and body and isinstance(body[0], ast.stmt):
                texts = [one for one in body if text_of(one) is not None]
                for one in texts:
                    _cut(lines, one, "pass" * (len(texts) == len(body) and one is body[0]))
    return lines


def _cut(lines: list[str | None], node: ast.stmt, filler: str) -> None:
    first, last = node.lineno, node.end_lineno or node.lineno
    before = (lines[first] or "").encode()[: node.col_offset].decode()
    after = (lines[last] or "").encode()[node.end_col_offset :].decode()
    lines[first : last + 1] = [None] * (last + 1 - first)
    if filler or before.strip() or after.strip():
        lines[first] = f"{before}pass{after}"
        return
    while last + 1 < len(lines) and not (lines[last + 1] or "").strip():
        lines[(last := last + 1)] = None


def is_function(statement: SourceStatement) -> bool:
    """And not one that only states types, as `overload` does."""
    stated = any(name.endswith("overload") for name in statement.decorators)
    return isinstance(statement.node, Function) and not stated
