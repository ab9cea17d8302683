"""What can be told from a program's text: its statements, loops and names."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from deskcheck.languages.python.parsing import names_in, parse_expression, parse_module
from deskcheck.sandbox.protocol import StatementKind

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LONGEST_EXPRESSION = 50_000


@lru_cache(maxsize=4096)
def parse(source: str) -> ast.expr | None:
    """The tree is shared between callers, so leave it as it is."""
    return None if len(source) > _LONGEST_EXPRESSION else parse_expression(source.strip())


def operation(node: ast.AST | None) -> str | None:
    """What a node does, in a word by which a model's working can be matched with it."""
    match node:
        case ast.BinOp(op=op) | ast.AugAssign(op=op):
            return type(op).__name__.removeprefix("Floor")
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)):
            return name
        case ast.Compare() | ast.BoolOp():
            return "test"
        case ast.Subscript():
            return "index"
    return None


@dataclass(frozen=True, eq=False)
class Statement:
    node: ast.stmt
    text: str  # a simple statement whole, or a compound one's header without its colon
    parent: "Statement | None"

    @property
    def line(self) -> int:
        return self.node.lineno

    @property
    def kind(self) -> StatementKind:
        match self.node:
            case ast.For():
                return "for"
            case ast.While():
                return "while"
            case ast.If() | ast.Match():
                return "if"
            case ast.Expr(value=ast.Call(func=ast.Name(id="print"))):
                return "print"
        return "basic"

    @property
    def is_loop(self) -> bool:
        return isinstance(self.node, ast.For | ast.While)

    @property
    def is_test(self) -> bool:
        return isinstance(self.node, ast.If | ast.While)

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, (*_FUNCTIONS, ast.ClassDef))

    @property
    def is_guard(self) -> bool:
        """An `if` that only returns early."""
        early = isinstance(self.node, ast.If) and isinstance(self.node.body[0], ast.Return)
        return early and not any(one.is_loop for one in self.ancestors())

    @property
    def is_given(self) -> bool:
        """Its value stands in the code, so that there is nothing to work out."""
        constant = isinstance(self.node, ast.Assign) and not (self.reads or self.operations)
        return constant or self.is_definition

    @property
    def accumulates(self) -> bool:
        return bool(self.writes & self.reads) and any(one.is_loop for one in self.ancestors())

    @cached_property
    def operations(self) -> frozenset[str | None]:
        return frozenset(filter(None, map(operation, (self.node, *self.parts.values()))))

    @property
    def expression(self) -> ast.expr | None:
        """What the statement computes: its value, its test, or what it loops over."""
        found = (getattr(self.node, field, None) for field in ("test", "iter", "value"))
        return next((part for part in found if isinstance(part, ast.expr)), None)

    @cached_property
    def writes(self) -> frozenset[str]:
        match self.node:
            case ast.Assign(targets=targets) | ast.Delete(targets=targets):
                return frozenset(name for target in targets for name in _roots(target))
            case ast.AugAssign(target=t) | ast.AnnAssign(target=t) | ast.For(target=t):
                return frozenset(_roots(t))
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner))):
                return frozenset(_roots(owner))
            case ast.FunctionDef(args=given) | ast.AsyncFunctionDef(args=given):
                return frozenset(n.arg for n in ast.walk(given) if isinstance(n, ast.arg))
        return frozenset()

    @cached_property
    def reads(self) -> frozenset[str]:
        """With what it changes in place, whose old value counts too."""
        return frozenset(part.id for part in self.parts.values() if isinstance(part, ast.Name)) | (
            self.writes if isinstance(self.node, ast.AugAssign) else frozenset()
        )

    @cached_property
    def parts(self) -> dict[str, ast.expr]:
        """The expressions that it evaluates, outermost first, by their text."""
        simple = not hasattr(self.node, "body")
        root = self.node if simple else self.expression
        return {
            ast.unparse(node): node
            for node in (ast.walk(root) if root else ())
            if isinstance(node, ast.expr) and not isinstance(getattr(node, "ctx", 0), ast.Store)
        }

    def ancestors(self) -> Iterator["Statement"]:
        """The statements around this one in its own function, innermost first."""
        parent = self.parent
        while parent is not None and not isinstance(parent.node, _FUNCTIONS):
            yield parent
            parent = parent.parent

    def is_inside(self, other: "Statement") -> bool:
        return other in self.ancestors()


class Outline:
    """Raises SyntaxError if the code does not parse."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.tree = parse_module(code)
        self._bytes = code.encode(errors="surrogatepass")
        self._line_starts = [0, *(m.end() for m in re.finditer(rb"\r\n?|\n", self._bytes))]
        self.statements = list(self._walk(self.tree.body, None))
        self._by_line: dict[int, list[Statement]] = {}
        for statement in self.statements:
            self._by_line.setdefault(statement.line, []).append(statement)
        nodes = list(ast.walk(self.tree))
        self.functions = {n.name: n for n in nodes if isinstance(n, _FUNCTIONS)}
        self.variables = frozenset(
            {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
            | {n.arg for n in nodes if isinstance(n, ast.arg)}
        ) - {"self"}
        self.named_in_passing = {n.target.id for n in nodes if isinstance(n, ast.NamedExpr)}
        self.names = self.variables | self.functions.keys()

    def at(self, line: int, kind: StatementKind | None = None) -> Statement | None:
        """`kind` tells the two halves of `if x: y = 1` apart."""
        found = self._by_line.get(line, [])
        return next((s for s in found if s.kind == kind), found[0] if found else None)

    def start_of(self, line: int) -> int | None:
        """The line on which the statement that covers this line starts."""
        if line in self._by_line:
            return line
        covering = (
            s.line
            for s in self.statements
            if s.expression and s.line < line <= (s.expression.end_lineno or 0)
        )
        return next(covering, None)

    def variables_in(self, expression: str) -> frozenset[str]:
        """The program's names on which the expression's value depends."""
        node = parse(expression)
        nodes = list(ast.walk(node)) if node else []
        bound = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        return (names_in(node) - bound) & (self.names | {"self"}) if node else frozenset()

    def text_of(self, node: ast.expr | ast.stmt) -> str:
        start, end = self._extent(node)
        return self._bytes[start:end].decode(errors="surrogatepass")

    def with_replaced(self, node: ast.expr | ast.stmt, text: str) -> str:
        start, end = self._extent(node)
        spliced = self._bytes[:start] + text.encode(errors="surrogatepass") + self._bytes[end:]
        return spliced.decode(errors="surrogatepass")

    def _extent(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        last = self._line_starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        return self._line_starts[node.lineno - 1] + node.col_offset, last

    def _walk(self, body: list[ast.stmt], parent: Statement | None) -> Iterator[Statement]:
        for node in body:
            statement = Statement(node, self._header(node), parent)
            yield statement
            for clause in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
                yield from self._walk(getattr(clause, "body", []), statement)
            for block in ("orelse", "finalbody"):
                yield from self._walk(getattr(node, block, []), statement)

    def _header(self, node: ast.stmt) -> str:
        match node:
            case ast.If(test=test):
                return f"if {self.text_of(test)}"
            case ast.While(test=test):
                return f"while {self.text_of(test)}"
            case ast.For(target=target, iter=over):
                return f"for {self.text_of(target)} in {self.text_of(over)}"
        text = self.text_of(node)
        return text.splitlines()[0].rstrip(": ") if hasattr(node, "body") else text


def _roots(target: ast.expr) -> Iterator[str]:
    match target:
        case ast.Name(id=name):
            yield name
        case ast.Tuple(elts=items) | ast.List(elts=items):
            for item in items:
                yield from _roots(item)
        case ast.Subscript(value=owner) | ast.Attribute(value=owner) | ast.Starred(value=owner):
            yield from _roots(owner)
