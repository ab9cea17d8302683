"""The category of a fault, from the kind of claim and the statement that it is tied to.

docs/diagnosis.md has this as a table.
"""

import ast
from collections.abc import Container

from deskcheck.diagnosis.python.outline import Statement
from deskcheck.diagnosis.records import Category

Label = tuple[Category, str | None]

COUNTED_FROM = 30
"""An input of this many items has to be counted; a shorter one can be seen at a glance."""

_BITWISE = (ast.BitAnd, ast.BitOr, ast.BitXor, ast.LShift, ast.RShift, ast.Invert)
_COMPUTING_CALLS = {
    **dict.fromkeys(("len", "count", "Counter"), "counting"),
    **dict.fromkeys(("bit_count", "bit_length"), "bitwise"),
    **dict.fromkeys(("int", "float", "str", "bin", "hex", "oct", "ord", "chr"), "conversion"),
    **dict.fromkeys(("sum", "abs", "pow", "sqrt", "is_prime", "gcd"), "arithmetic"),
}
_PASSES_ON = frozenset({"append", "add", "print", "list", "tuple", "appendleft", "heappush"})


def statement_label(statement: Statement, true: object = None, own: Container[str] = ()) -> Label:
    """The kind of fault that it is to get this statement's value wrong."""
    node, value = statement.node, statement.expression
    if statement.is_test:
        return "control_flow", "loop_condition" if statement.is_loop else "if_condition"
    if isinstance(node, ast.For | ast.Delete):
        return "indexing", "window"
    if isinstance(node, ast.AugAssign) and isinstance(true, int | float):
        return expression_label(ast.BinOp(node.target, node.op, node.value), true, own)
    places_item = isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript)
    if places_item and isinstance(value, ast.Name | ast.Constant) and isinstance(true, list):
        return "indexing", "window"
    return expression_label(value, true, own) if value else ("computation", None)


def expression_label(node: ast.expr, true: object = None, own: Container[str] = ()) -> Label:
    """`own` are the names of the program's functions."""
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
            name = ast.unparse(function).rpartition(".")[2]
            if name in own:
                return "computation", None
            if name in _PASSES_ON and arguments:
                return expression_label(arguments[-1], true, own)
            kind = _COMPUTING_CALLS.get(name)
            return ("computation", kind) if kind else ("native_api", None)
        case ast.BinOp(left, ast.Add(), right) if isinstance(true, str | list | tuple):
            parts = [expression_label(part, true, own) for part in (left, right)]
            return next((part for part in parts if part[0] != "computation"), parts[1])
        case ast.BinOp(op=op) | ast.UnaryOp(op=op) if isinstance(op, _BITWISE):
            return "computation", "bitwise"
        case ast.BinOp() | ast.UnaryOp():
            return "computation", "representation" if isinstance(true, float) else "arithmetic"
        case ast.IfExp() | ast.Compare() | ast.BoolOp():
            return "control_flow", "if_condition"
        case ast.ListComp(elt=item) | ast.Tuple(elts=[item, *_]):
            return expression_label(item, None, own)
    return "computation", None
