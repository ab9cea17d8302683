"""What a piece of code takes from around it."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from deskcheck.languages.python.syntax import COMPREHENSIONS, Function

_BY_NAME = ("getattr", "hasattr", "attrgetter", "methodcaller")
_READ_BY_DATACLASSES = ("ClassVar", "InitVar", "KW_ONLY")

Chain = tuple[str, ...]  # `os.path.join` is ("os", "path", "join")


@dataclass
class References:
    chains: set[Chain] = field(default_factory=set)  # those that begin with a name from outside
    local_chains: set[Chain] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    prefixes: set[str] = field(default_factory=set)  # of attributes whose names are computed
    imports: list[ast.Import | ast.ImportFrom] = field(default_factory=list)
    annotated: bool = False


def references(nodes: Iterable[ast.AST], lazy_annotations: bool) -> References:
    """`lazy_annotations`: the module has `from __future__ import annotations`."""
    found = References()

    def visit(node: ast.AST, local: frozenset[str]) -> None:
        if chain := _chain(node):
            found.attributes.update(chain[1:])
            (found.local_chains if chain[0] in local else found.chains).add(chain)
            return
        match node:
            case ast.Attribute(attr=name):
                found.attributes.add(name)
            case ast.Import() | ast.ImportFrom():
                found.imports.append(node)
            case ast.MatchClass(kwd_attrs=names):
                found.attributes.update(names)
            case ast.Call(ast.Name(called) | ast.Attribute(attr=called)) if called in _BY_NAME:
                for argument in node.args:
                    texts = [n.value for n in ast.walk(argument) if isinstance(n, ast.Constant)]
                    known = found.attributes if type(argument) is ast.Constant else found.prefixes
                    known.update(text for text in texts if isinstance(text, str) and text)
        inner = local | _bound_in(node)
        for name, child in _children(node):
            if name in ("annotation", "returns"):
                found.annotated = True
                if lazy_annotations and not any(
                    w in ast.unparse(child) for w in _READ_BY_DATACLASSES
                ):
                    continue
            outside = name in ("decorator_list", "args", "returns")
            visit(child, local if outside else inner)

    for node in nodes:
        visit(node, frozenset())
    return found


def bound_by(node: ast.AST) -> Iterator[str]:
    """The names that a statement binds in its own scope."""
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name
            return
        case ast.Lambda() | ast.comprehension():
            return
        case ast.Name(name, ast.Store()) | ast.ExceptHandler(name=str(name)):
            yield name
        case ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)):
            yield name
        case ast.alias(name, alias):
            yield alias or name.partition(".")[0]
    for child in ast.iter_child_nodes(node):
        yield from bound_by(child)


def changed_by(node: ast.AST) -> Iterator[str]:
    """The names whose objects a statement assigns into, or calls a method of for its effect."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.Lambda():
            return
        case ast.Attribute(target, ctx=ast.Store()) | ast.Subscript(target, ctx=ast.Store()):
            yield from _root(target)
        case ast.Expr(
            ast.Call(ast.Attribute(target)) | ast.Call(ast.Name("setattr"), [target, *_])
        ):
            yield from _root(target)
    for child in ast.iter_child_nodes(node):
        yield from changed_by(child)


def _root(node: ast.expr) -> list[str]:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return [node.id] if isinstance(node, ast.Name) else []


def _chain(node: ast.AST) -> Chain:
    if isinstance(node, ast.Attribute) and (owner := _chain(node.value)):
        return *owner, node.attr
    return (node.id,) if isinstance(node, ast.Name) and type(node.ctx) is not ast.Store else ()


def _children(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    for name, value in ast.iter_fields(node):
        values = value if isinstance(value, list) else [value]
        yield from ((name, child) for child in values if isinstance(child, ast.AST))


def _bound_in(node: ast.AST) -> set[str]:
    """The names that are local to it, if it opens a scope."""
    if isinstance(node, COMPREHENSIONS):
        return {name for each in node.generators for name in bound_by(each.target)}
    if not isinstance(node, Function | ast.Lambda):
        return set()
    body = node.body if isinstance(node.body, list) else [node.body]
    declared = {name for n in ast.walk(node) if isinstance(n, ast.Global) for name in n.names}
    parameters = {n.arg for n in ast.iter_child_nodes(node.args) if isinstance(n, ast.arg)}
    return parameters.union(*map(bound_by, body)) - declared
