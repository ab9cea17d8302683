"""Decides whether an argument list only builds arguments.

The model knows the target, and its answer runs in the program's own process. There it could
replace the function, change the program's state or write the reply itself. So an answer may use
only the names and attributes listed here, none of which leads out of plain values.
"""

import ast
import builtins
import collections
import copy
import itertools
import math
import re
import symtable
from functools import lru_cache

from deskcheck.languages.python.parsing import (
    PARSE_ERRORS,
    parse_expression,
    parse_module,
    symbols_of,
)
from deskcheck.records import Program

# fmt: off
_BUILT_INS = {
    "abs", "all", "any", "ascii", "bin", "bool", "bytearray", "bytes", "callable", "chr", "complex",
    "dict", "divmod", "enumerate", "filter", "float", "format", "frozenset", "hex", "int",
    "isinstance", "iter", "len", "list", "map", "max", "min", "next", "object", "oct", "ord", "pow",
    "print", "range", "repr", "reversed", "round", "set", "slice", "sorted", "str", "sum", "tuple",
    "zip", "Ellipsis", "NotImplemented",
    *(name for name in vars(builtins) if name.endswith(("Error", "Exception"))),
}
_LIBRARY = {
    "Counter", "OrderedDict", "defaultdict", "deque", "Decimal", "Fraction", "date", "datetime",
    "timedelta", "array", "ascii_letters", "ascii_lowercase", "ascii_uppercase", "digits",
    "punctuation", "whitespace", "itemgetter", "add", "mul", "neg", "sub", "reduce",
    *dir(math), *dir(itertools),
}
_MODULES = {"collections", "decimal", "fractions", "itertools", "math", "np", "operator", "string"}
_MUTATORS = {
    "add", "append", "appendleft", "clear", "difference_update", "discard", "extend", "extendleft",
    "insert", "intersection_update", "move_to_end", "pop", "popitem", "popleft", "remove",
    "reverse", "rotate", "setdefault", "sort", "subtract", "symmetric_difference_update", "update",
}
# fmt: on
_PLAIN_TYPES = (str, bytearray, int, float, complex, list, tuple, set, range, collections.deque)
_METHODS = {name for kind in (*_PLAIN_TYPES, collections.Counter) for name in dir(kind)}
_INTERNAL = re.compile(r"_|(?:gi|cr|ag|tb|f|co)_|mro$")
_SPELLINGS: dict[str, float | None] = {
    "true": True,
    "false": False,
    "null": None,
    "inf": math.inf,
    "Infinity": math.inf,
    "nan": math.nan,
    "NaN": math.nan,
}


class NotAnInput(Exception):
    """The answer does more than build arguments. The message says what."""


def checked_arguments(call: ast.Call, program: Program, own_input: str) -> str:
    """The arguments of `call` as source text that is fit to run.

    An answer may also use those names of the program's that the data set's `own_input` does, or
    a function that takes a `Path` could not be answered at all.
    """
    own_names, own_attributes = _defined_by(program.code)
    entry = set(re.findall(r"\w+", program.entry_point))
    needed, needed_attributes = _used_by(own_input)
    needed &= set(re.findall(r"\w+", f"{program.code}\n{program.setup}")) - vars(builtins).keys()
    allowed = own_names | needed | _BUILT_INS | _LIBRARY | _MODULES
    arguments = ast.Call(ast.Constant(None), call.args, call.keywords)
    # `type(x) == int` is honest, but `type` in any other place can make a class.
    free = _free_names(ast.unparse(_WithoutTypeTests().visit(copy.deepcopy(arguments))))
    spelled = (free & _SPELLINGS.keys()) - own_names
    for name in sorted(free - spelled):
        if name in entry and not (program.setup and name in needed):
            raise NotAnInput("it calls the function to find its own arguments")
        if name.startswith("__") or name not in allowed:
            raise NotAnInput(f"it uses the name {name}")
        if name not in needed and name in _meddlers(program.code, program.entry_point):
            raise NotAnInput(f"{name} could call the function, or change the program's own data")
    for node in ast.walk(arguments):
        if isinstance(node, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom):
            raise NotAnInput("it assigns a name, or yields")
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            raise NotAnInput("it assigns to an object")
        if isinstance(node, ast.Attribute):
            name = node.attr
            if (
                (_INTERNAL.match(name) and not (program.setup and name in needed_attributes))
                or name in entry
                or not _known(name, own_attributes | needed_attributes)
            ):
                raise NotAnInput(f"it uses the attribute {name}")
            if name in _MUTATORS and free & own_names:
                raise NotAnInput("it could change the program's own data")
    return ast.unparse(_Respelled(spelled).visit(arguments))[len("None(") : -1]


def is_open(own_input: str) -> bool:
    """Whether the arguments hold any value that the set-up lines do not show."""
    tree = parse_expression(f"print({own_input}\n)")
    shown = (ast.Call, ast.Name, ast.Attribute, ast.keyword, ast.Starred, ast.Load)
    return tree is None or not all(isinstance(node, shown) for node in ast.walk(tree))


def _known(attribute: str, own: frozenset[str]) -> bool:
    return attribute in _METHODS or attribute in _LIBRARY or attribute in own


def _free_names(expression: str) -> set[str]:
    """The names that would be looked up in the program, by the compiler's own rules of scope."""
    names: set[str] = set()
    scopes = [symbols_of(expression)]
    while scopes:
        scope = scopes.pop()
        names.update(symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global())
        scopes += scope.get_children()
    return names


@lru_cache(maxsize=64)
def _defined_by(code: str) -> tuple[frozenset[str], frozenset[str]]:
    """The program's own top-level names, less its imports; and the attributes that it sets."""
    top = symbols_of(code)
    names = {s.get_name() for s in top.get_symbols() if s.is_assigned() and not s.is_imported()}
    attributes = set()
    for node in ast.walk(parse_module(code)):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            attributes.add(node.attr)
    for scope in top.get_children():
        if isinstance(scope, symtable.Class):
            attributes.update(s.get_name() for s in scope.get_symbols() if s.is_local())
    return frozenset(names), frozenset(attributes)


def _used_by(arguments: str) -> tuple[set[str], set[str]]:
    """The names and the attributes in an argument list."""
    try:
        nodes = list(ast.walk(parse_module(f"print({arguments}\n)")))
    except PARSE_ERRORS:
        return set(), set()
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    return names, {node.attr for node in nodes if isinstance(node, ast.Attribute)}


@lru_cache(maxsize=64)
def _meddlers(code: str, entry_point: str) -> frozenset[str]:
    """The program's functions that reach its data or its entry point, and other names for them."""
    reads: dict[str, set[str]] = {}
    data = set()
    for statement in parse_module(code).body:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        if isinstance(statement, ast.FunctionDef):
            reads[statement.name] = {name.id for name in names}
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = {name.id for name in names if isinstance(name.ctx, ast.Store)}
            if isinstance(statement.value, ast.Name | ast.Lambda):
                reads |= {target: {name.id for name in names} for target in targets}
            else:
                data |= targets
    reached = data | set(re.findall(r"\w+", entry_point))
    while more := {name for name, read in reads.items() if read & reached} - reached:
        reached |= more
    return frozenset(reached - data)


class _WithoutTypeTests(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        match node.left:
            case ast.Call(ast.Name("type"), [subject], []) if not isinstance(subject, ast.Starred):
                node.left = subject
        return self.generic_visit(node)


class _Respelled(ast.NodeTransformer):
    """Gives `inf`, `nan` and JSON's constants the values that they have in any other answer."""

    def __init__(self, names: set[str]) -> None:
        self._names = names

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(_SPELLINGS[node.id]) if node.id in self._names else node
