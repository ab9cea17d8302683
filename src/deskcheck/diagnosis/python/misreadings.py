"""Small changes to a run, each of which acts out one way of misreading the program."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from deskcheck.diagnosis.python.categories import Label, expression_label, statement_label
from deskcheck.diagnosis.python.outline import Statement, parse
from deskcheck.diagnosis.python.run import Execution
from deskcheck.sandbox.protocol import Change


@dataclass(frozen=True)
class Misreading:
    label: Label
    description: str  # completes "If ..., the program gives the model's answer"
    change: Change
    step: int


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


def omission(run: Execution, step: int) -> Misreading | None:
    """The step left out or, if it is a test, taken the other way."""
    statement, visit, where = run.at(step), run.visit_at(step), run.where(step)
    if statement is None:
        return None
    change = Change(statement.line, visit)
    if statement.is_test and statement.expression:
        test = ast.unparse(statement.expression)
        change = Change(statement.line, visit, test, f"not ({test})")
        description = f"`{statement.text}` goes the other way at {where}"
        return Misreading(statement_label(statement), description, change, step)
    if statement.is_loop and (inside := run.pass_at[step]) and run.steps[step].branch:
        description = f"iteration {inside.number} of the loop on line {statement.line} is left out"
        return Misreading(("skipping", "iterations"), description, change, step)
    if run.steps[step].changed or isinstance(statement.node, ast.Break | ast.Continue):
        description = f"`{statement.text}` is left out at {where}"
        return Misreading(("skipping", "statement"), description, change, step)
    return None


def misconceptions(run: Execution, statement: Statement, visit: int) -> Iterator[Misreading]:
    """The statement misread at one visit, or with 0 at every one."""
    line, step = statement.line, run.step_at(statement.line, visit or 1) or 0
    for old, node in reversed(statement.parts.items()):
        for new in filter(parse, _mistaken(node, run.source.names)):
            where = f"at {run.where(step)}" if visit else f"on line {line}"
            is_call = isinstance(node, ast.Call) and not old.startswith("range(")
            label: Label = ("native_api", None) if is_call else expression_label(node)
            change = Change(line, visit, old, new)
            yield Misreading(label, f"`{old}` {where} is read as `{new}`", change, step)


def _mistaken(node: ast.expr, own: frozenset[str]) -> Iterator[str]:
    match node:
        case ast.Subscript(value=owner, slice=ast.Slice(lower, upper, stride)):
            for first, last in _moved([lower, upper]):
                yield f"{_operand(owner)}[{first}:{last}:{ast.unparse(stride) if stride else ''}]"
        case ast.Subscript(value=owner, slice=index):
            yield from (f"{_operand(owner)}[{moved}]" for [moved] in _moved([index]))
        case ast.Call(func=ast.Name(id="range"), args=bounds):
            yield from (f"range({', '.join(moved)})" for moved in _moved(list(bounds)))
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name) as function) if (
            name not in own
        ):
            given = [_operand(argument) for argument in node.args]
            whole = ", ".join(given + [ast.unparse(keyword) for keyword in node.keywords])
            is_method = isinstance(function, ast.Attribute)
            receiver = _operand(function.value) if isinstance(function, ast.Attribute) else ""
            for template in (_MISREMEMBERED_METHODS if is_method else _MISREMEMBERED_FUNCTIONS).get(
                name, ()
            ):
                if all(f"{{{place}}}" not in template for place in range(len(given), 2)):
                    yield template.format(*given, o=receiver, a=whole)


def _moved(bounds: list[ast.expr | None]) -> Iterator[list[str]]:
    """Each in turn off by one."""
    texts = [_operand(bound) if bound else "" for bound in bounds]
    for place, text in enumerate(texts):
        for sign in "+-" if text else ():
            yield [*texts[:place], f"{text} {sign} 1", *texts[place + 1 :]]


def _operand(node: ast.expr) -> str:
    atoms = ast.Name | ast.Constant | ast.Call | ast.Subscript | ast.Attribute | ast.List
    return ast.unparse(node) if isinstance(node, atoms) else f"({ast.unparse(node)})"
