"""A finding is one checked disagreement with the execution. Its category follows from the code."""

import ast
import re
from dataclasses import dataclass

from deskcheck.diagnosis.python.checking.run import Execution
from deskcheck.diagnosis.python.outline import Statement
from deskcheck.diagnosis.python.reading.claims import shortened
from deskcheck.diagnosis.python.reading.terms import parse
from deskcheck.diagnosis.records import Category, Method
from deskcheck.languages.python.values import write_value

Label = tuple[Category, str | None]

MISCOUNTED_FROM = 30
"""An input of this many items has to be counted; a shorter one can be seen at a glance."""

SHORTCUT = re.compile(
    r"\b(?:pattern|assum\w+|presumably|probably|likely|must be|surely|clearly|obviously|looks like"
    r"|seems|guess\w*|extrapolat\w+|no need to|without (?:checking|tracing|computing|verifying)"
    r"|well.known|by analogy)\b",
    re.IGNORECASE,
)
_BITWISE = (ast.BitAnd, ast.BitOr, ast.BitXor, ast.LShift, ast.RShift, ast.Invert)
_COMPUTING_CALLS = {
    **dict.fromkeys(("len", "count", "Counter"), "counting"),
    **dict.fromkeys(("popcount", "bit_count", "bit_length"), "bitwise"),
    **dict.fromkeys(("int", "float", "str", "bin", "hex", "oct", "ord", "chr"), "conversion"),
    **dict.fromkeys(("sum", "abs", "min", "max", "pow", "sqrt", "is_prime", "gcd"), "arithmetic"),
}
_PASSES_ON = frozenset({"append", "add", "print", "list", "tuple", "appendleft", "heappush"})


@dataclass(frozen=True)
class Finding:
    kind: str  # which check found it
    category: Category
    subcategory: str | None
    evidence: str
    method: Method
    statement: Statement | None = None
    step: int | None = None
    span: tuple[int, int] | None = None
    correction: str | None = None
    true_value: str | None = None
    firm: bool = True  # false if the words could be about another moment or another thing


@dataclass(frozen=True)
class Fact:
    """What is true, where a model said otherwise."""

    subject: str
    value: str
    where: str = ""  # such as "after line 4 in iteration 2"

    def __str__(self) -> str:
        return f"{self.where} {self.subject} is {shortened(self.value)}".strip()

    @property
    def sentence(self) -> str:
        lead = f"{self.where[:1].upper()}{self.where[1:]}, " if self.where else "In fact, "
        return f"{lead}{self.subject} is {self.value}."


def fact(subject: str, value: object, where: str = "") -> Fact:
    node = parse(subject) if len(subject) < 2000 else None
    return Fact(
        f"`{shortened(ast.unparse(node) if node else subject, 80)}`", write_value(value), where
    )


def branch_fact(run: Execution, step: int) -> Fact:
    statement, taken = run.statement(step), bool(run.steps[step].branch)
    if statement is None or statement.expression is None or statement.kind == "for":
        return Fact("the loop", "not over" if taken else "over", f"at {run.where(step)}")
    test = " ".join(run.source.text_of(statement.expression).split())
    return fact(test, taken, f"at {run.where(step)}")


def branch_label(statement: Statement | None) -> Label:
    return "control_flow", "loop_condition" if statement and statement.is_loop else "if_condition"


def statement_label(statement: Statement, true: object = None) -> Label:
    """The kind of fault that it is to get this statement's value wrong."""
    node = statement.node
    if isinstance(node, ast.For):
        return "indexing", "window"
    if statement.kind in ("if", "while"):
        return branch_label(statement)
    if isinstance(node, ast.Delete):
        return "indexing", "window"
    value = statement.expression
    if isinstance(node, ast.AugAssign) and _is_number(true):
        return expression_label(ast.BinOp(node.target, node.op, node.value), true)
    places_item = isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript)
    if places_item and isinstance(value, ast.Name | ast.Constant) and isinstance(true, list):
        return "indexing", "window"
    return expression_label(value, true) if value else ("computation", None)


def expression_label(node: ast.expr, true: object = None) -> Label:
    if isinstance(true, float) and (true != true or abs(true) == float("inf")):
        return "computation", "special_values"
    match node:
        case ast.Subscript(value=ast.Call(func=ast.Name(id="bin" | "hex" | "oct"))):
            return "computation", "conversion"
        case ast.Subscript(slice=ast.Slice(step=ast.UnaryOp())):
            return "indexing", "direction"
        case ast.Subscript() | ast.Call(func=ast.Name(id="range")):
            return "indexing", "window"
        case ast.Call(func=function, args=arguments):
            return _call_label(ast.unparse(function), arguments, true)
        case ast.BinOp(left=left, op=ast.Add(), right=right) if isinstance(
            true, str | list | tuple
        ):
            parts = [expression_label(part, true) for part in (left, right)]
            return next((part for part in parts if part[0] != "computation"), parts[1])
        case ast.BinOp(op=op) | ast.UnaryOp(op=op) if isinstance(op, _BITWISE):
            return "computation", "bitwise"
        case ast.BinOp() | ast.UnaryOp():
            return "computation", "representation" if isinstance(true, float) else "arithmetic"
        case ast.IfExp() | ast.Compare() | ast.BoolOp():
            return "control_flow", "if_condition"
        case ast.ListComp(elt=item) | ast.Tuple(elts=[item, *_]):
            return expression_label(item)
    return "computation", None


def _call_label(function: str, arguments: list[ast.expr], true: object) -> Label:
    name = function.rpartition(".")[2]
    if name == "count" and function.startswith("bin("):
        return "computation", "bitwise"
    if name in _COMPUTING_CALLS:
        return "computation", _COMPUTING_CALLS[name]
    if name in _PASSES_ON and arguments:
        return expression_label(arguments[-1], true)
    return "native_api", None


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)
