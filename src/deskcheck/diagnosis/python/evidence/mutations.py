"""Small changes to a program, each of which acts out one way of misreading it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from deskcheck.diagnosis.python.outline import Outline, Statement
from deskcheck.diagnosis.records import Category

# Counts the times that a change is reached, so that it can act on one of them alone.
_VISIT = "next(globals().setdefault('_visits', __import__('itertools').count(1)))"


@dataclass(frozen=True)
class Mutation:
    category: Category
    subcategory: str | None
    description: str  # completes "If ..., the program gives the model's answer"
    code: str
    line: int | None = None
    visit: int | None = None  # the one execution of the line that it changes, counted from 1
    input: str | None = None  # where it is the input that changes


@dataclass(frozen=True)
class _Swap:
    node: ast.expr
    text: str
    category: Category
    subcategory: str | None = None


_NEAR_COMPARISONS: dict[type[ast.cmpop], tuple[str, ...]] = {
    ast.Lt: ("<=", ">"),
    ast.LtE: ("<",),
    ast.Gt: (">=", "<"),
    ast.GtE: (">",),
}
_NEAR_OPERATORS: dict[type[ast.operator], tuple[tuple[str, str], ...]] = {
    ast.Add: (("{} - {}", "arithmetic"),),
    ast.Sub: (("{} + {}", "arithmetic"), ("{1} - {0}", "arithmetic")),
    ast.Mult: (("{} + {}", "arithmetic"),),
    ast.Div: (("{} // {}", "arithmetic"),),
    ast.FloorDiv: (("{} / {}", "arithmetic"), ("int({} / {})", "arithmetic")),
    ast.Mod: (("abs({}) % {}", "arithmetic"), ("{} // {}", "arithmetic")),
    ast.Pow: (("{} * {}", "arithmetic"),),
    ast.BitXor: (("{} | {}", "bitwise"), ("{} ** {}", "bitwise")),
    ast.BitAnd: (("{} | {}", "bitwise"),),
    ast.BitOr: (("{} ^ {}", "bitwise"), ("{} & {}", "bitwise")),
    ast.LShift: (("{} >> {}", "bitwise"),),
    ast.RShift: (("{} << {}", "bitwise"),),
}
# What a call is taken to do. `{o}` is the object, `{a}` all the arguments, `{0}` the first.
_MISREMEMBERED_METHODS = {
    "replace": (
        "{o}.replace({a}, 1)",
        "' '.join({1} if _w == {0} else _w for _w in {o}.split(' '))",
        "{o}",
    ),
    "split": ("{o}.split()", "{o}.split(' ')", "[_w for _w in {o}.split({a}) if _w]"),
    "rsplit": ("{o}.split({a})",),
    "strip": ("{o}.lstrip({a})", "{o}.rstrip({a})", "{o}.replace({0}, '')", "{o}"),
    "lstrip": ("{o}.removeprefix({a})", "{o}.strip({a})", "{o}.rstrip({a})"),
    "rstrip": ("{o}.removesuffix({a})", "{o}.strip({a})", "{o}.lstrip({a})"),
    "find": ("{o}.rfind({a})", "{o}.find({a}) + 1"),
    "rfind": ("{o}.find({a})",),
    "index": ("len({o}) - 1 - {o}[::-1].index({0})", "{o}.index({a}) + 1"),
    "rindex": ("{o}.index({a})",),
    "partition": ("{o}.rpartition({a})",),
    "rpartition": ("{o}.partition({a})",),
    "title": ("{o}.capitalize()", "' '.join(_w.capitalize() for _w in {o}.split(' '))"),
    "capitalize": ("{o}.title()", "{o}[:1].upper() + {o}[1:]"),
    "upper": ("{o}.capitalize()", "{o}"),
    "lower": ("{o}",),
    "swapcase": ("{o}.upper()", "{o}.lower()"),
    "ljust": ("{o}.rjust({a})",),
    "rjust": ("{o}.ljust({a})",),
    "zfill": ("'0' * {0} + {o}",),
    "join": ("''.join({a})", "''.join(_w + {o} for _w in {0})"),
    "count": ("sum({o}[_k:].startswith({0}) for _k in range(len({o})))",),
    "pop": ("{o}.pop(0)", "{o}.pop()", "{o}[-1]"),
    "popleft": ("{o}.pop()",),
    "popitem": ("(_k := next(iter({o})), {o}.pop(_k))",),
    "append": ("{o}.extend({a})", "{o}.insert(0, {a})"),
    "extend": ("{o}.append({a})",),
    "insert": ("{o}.insert({0} + 1, {1})", "{o}.__setitem__({a})", "{o}.append({1})"),
    "remove": ("{o}.__setitem__(slice(None), [_w for _w in {o} if _w != {0}])", "{o}.pop({0})"),
    "sort": ("{o}.sort(reverse=True)", "{o}.sort()", "{o}.sort(key=str.lower)"),
    "setdefault": ("{o}.__setitem__({a})",),
}
_MISREMEMBERED_FUNCTIONS = {
    "sorted": (
        "sorted({0}, reverse=True)",
        "sorted({0})",
        "sorted({0}, key=str.lower)",
        "sorted({0}, key=int)",
        "sorted(set({0}))",
        "list({0})",
    ),
    "round": ("int({0} + 0.5)", "int({0})"),
    "int": ("round({0})", "int({0} // 1)"),
    "min": ("max({a})",),
    "max": ("min({a})",),
    "abs": ("{0}",),
    "any": ("all({a})",),
    "all": ("any({a})",),
    "bin": ("bin({0}).replace('0b', '')",),
    "set": ("list({0})",),
    "enumerate": ("enumerate({0}, 1)", "enumerate({0})"),
    "divmod": ("divmod({a})[::-1]",),
}


def standing_mutations(source: Outline, statement: Statement) -> Iterator[Mutation]:
    """The statement misread every time it runs."""
    line = statement.line
    for swap in _swaps(source, statement):
        description = f"`{source.text_of(swap.node)}` on line {line} is read as `{swap.text}`"
        code = source.with_replaced(swap.node, f"({swap.text})")
        yield Mutation(swap.category, swap.subcategory, description, code, line)
    match statement.node:
        case ast.If(test=test):
            for outcome in (True, False):
                code = source.with_replaced(test, f" {outcome} ")
                description = f"`{statement.text}` on line {line} is taken as {outcome}"
                yield Mutation("control_flow", "if_condition", description, code, line)
        case ast.Assign() | ast.AugAssign() | ast.Expr() | ast.Delete() | ast.Break():
            code = source.with_replaced(statement.node, "pass")
            description = f"`{statement.text}` on line {line} is left out"
            yield Mutation("skipping", "statement", description, code, line)


def passing_mutations(source: Outline, statement: Statement, visit: int) -> Iterator[Mutation]:
    """The statement misread on one visit alone. A `for` is visited once for each item."""
    node, line = statement.node, statement.line
    now, when = f"{_VISIT} == {visit}", f"on line {line} at visit {visit}"
    match node:
        case ast.If(test=test) | ast.While(test=test):
            code = source.with_replaced(test, f"(bool(({source.text_of(test)})) != ({now}))")
            kind = "if_condition" if statement.kind == "if" else "loop_condition"
            description = f"`{statement.text}` goes the other way {when}"
            yield Mutation("control_flow", kind, description, code, line, visit)
        case ast.For(iter=over):
            items = f"({source.text_of(over)})"
            code = source.with_replaced(over, f"(_item for _item in {items} if not {now})")
            description = f"iteration {visit} of the loop on line {line} is left out"
            yield Mutation("skipping", "iterations", description, code, line, visit)
            taken = f"__import__('itertools').takewhile(lambda _: not {now}, {items})"
            description = f"the loop on line {line} stops before iteration {visit}"
            code = source.with_replaced(over, f"({taken})")
            yield Mutation("skipping", "iterations", description, code, line, visit)
        case ast.Assign() | ast.AugAssign() | ast.Expr() | ast.Delete() | ast.Break():
            code = source.with_replaced(node, f"if not {now}: {source.text_of(node)}")
            description = f"`{statement.text}` is left out {when}"
            yield Mutation("skipping", "statement", description, code, line, visit)
    if statement.kind == "basic":
        for swap in _swaps(source, statement):
            if swap.category in ("indexing", "native_api") and not _is_written(swap.node):
                true = source.text_of(swap.node)
                code = source.with_replaced(swap.node, f"(({swap.text}) if {now} else ({true}))")
                description = f"`{true}` is read as `{swap.text}` {when}"
                yield Mutation(swap.category, swap.subcategory, description, code, line, visit)


def _is_written(node: ast.expr) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)


def _swaps(source: Outline, statement: Statement) -> Iterator[_Swap]:
    roots = [statement.expression] if statement.expression else []
    if isinstance(statement.node, ast.Assign):
        roots += statement.node.targets
    if isinstance(statement.node, ast.For):
        over = source.text_of(statement.node.iter)
        yield _Swap(statement.node.iter, f"list({over})[::-1]", "indexing", "direction")
    for node in (inner for root in roots for inner in ast.walk(root)):
        match node:
            case ast.Subscript():
                yield from _subscript_swaps(source, node)
            case ast.Call():
                yield from _call_swaps(source, node)
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                kind = "loop_condition" if statement.kind == "while" else "if_condition"
                for sign in _NEAR_COMPARISONS.get(type(op), ()):
                    text = f"{_operand(source, left)} {sign} {_operand(source, right)}"
                    yield _Swap(node, text, "control_flow", kind)
            case ast.BinOp(left=left, op=op, right=right):
                for template, kind in _NEAR_OPERATORS.get(type(op), ()):
                    text = template.format(_operand(source, left), _operand(source, right))
                    yield _Swap(node, text, "computation", kind)


def _operand(source: Outline, node: ast.expr) -> str:
    atoms = ast.Name | ast.Constant | ast.Call | ast.Subscript | ast.Attribute | ast.List
    return source.text_of(node) if isinstance(node, atoms) else f"({source.text_of(node)})"


def _off_by_one(source: Outline, node: ast.expr) -> tuple[str, str]:
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return str(node.value + 1), str(node.value - 1)
    return f"{_operand(source, node)} + 1", f"{_operand(source, node)} - 1"


def _subscript_swaps(source: Outline, node: ast.Subscript) -> Iterator[_Swap]:
    owner, index = _operand(source, node.value), node.slice
    if not isinstance(index, ast.Slice):
        for text in _off_by_one(source, index):
            yield _Swap(node, f"{owner}[{text}]", "indexing", "window")
        yield _Swap(node, f"{owner}[-1 - {_operand(source, index)}]", "indexing", "direction")
        return
    bounds = [index.lower, index.upper, index.step]
    texts = [source.text_of(bound) if bound else "" for bound in bounds]
    for place, bound in enumerate(bounds[:2]):
        for text in _off_by_one(source, bound) if bound else ():
            moved = ":".join([*texts[:place], text, *texts[place + 1 :]]).removesuffix(":")
            yield _Swap(node, f"{owner}[{moved}]", "indexing", "window")
    if index.lower and index.upper and not index.step:
        lower, upper = _off_by_one(source, index.lower), _off_by_one(source, index.upper)
        for first, last in zip(lower, upper, strict=True):
            yield _Swap(node, f"{owner}[{first}:{last}]", "indexing", "window")
    if index.step:
        yield _Swap(node, f"{source.text_of(node)}[::-1]", "indexing", "direction")


def _call_swaps(source: Outline, node: ast.Call) -> Iterator[_Swap]:
    given = [_operand(source, argument) for argument in node.args]
    whole = ", ".join(given + [ast.unparse(keyword) for keyword in node.keywords])
    true, owner = source.text_of(node), ""
    templates: tuple[str, ...] = ()
    match node.func:
        case ast.Name(id="range"):
            for place, argument in enumerate(node.args[:2]):
                for text in _off_by_one(source, argument):
                    moved = ", ".join([*given[:place], text, *given[place + 1 :]])
                    yield _Swap(node, f"range({moved})", "indexing", "window")
            if len(given) == 1:
                yield _Swap(node, f"range(1, {given[0]})", "indexing", "window")
                yield _Swap(node, f"range(1, {given[0]} + 1)", "indexing", "window")
        case ast.Name(id="reversed") if given:
            yield _Swap(node, f"list({given[0]})", "indexing", "direction")
        case ast.Name(id=name) if name not in source.names:
            templates = _MISREMEMBERED_FUNCTIONS.get(name, ())
        case ast.Attribute(value=value, attr=method):
            owner, templates = _operand(source, value), _MISREMEMBERED_METHODS.get(method, ())
            if method.startswith("is") or method.endswith("swith"):
                yield _Swap(node, f"not {true}", "native_api")
    if ast.unparse(node.func).rpartition(".")[2] in ("len", "count"):
        for text in _off_by_one(source, node):
            yield _Swap(node, text, "computation", "counting")
    for template in templates:
        if all(f"{{{place}}}" not in template for place in range(len(given), 2)):
            text = template.format(*given, o=owner, a=whole)
            if text != true:
                yield _Swap(node, text, "native_api")
