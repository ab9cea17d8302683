"""Reading the text of programs and of argument lists, without running any of it."""

import ast
import re
from collections.abc import Iterable
from functools import lru_cache

from deskcheck.errors import Unusable
from deskcheck.languages.python.parsing import PARSE_ERRORS, parse_call, parse_module
from deskcheck.languages.python.values import write_value

Function = ast.FunctionDef | ast.AsyncFunctionDef
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LINE_END = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")


@lru_cache(maxsize=64)
def parse(code: str) -> ast.Module:
    """The tree is shared between callers, so leave it as it is."""
    try:
        return parse_module(code)
    except SyntaxError as error:
        raise Unusable(
            "the code is not valid Python", f"{error.msg}, line {error.lineno or 1}"
        ) from None
    except PARSE_ERRORS as error:
        raise Unusable("the code is not valid Python", str(error) or "nested too deeply") from None


def parse_arguments(text: str) -> ast.Call:
    if call := parse_call(text):
        return call
    cause = f"{text!r:.80}; write it as between a call's brackets, with strings in quotes"
    raise Unusable("the input is not an argument list", cause)


def argument_list(values: Iterable[object]) -> str:
    return ", ".join(map(write_value, values))


def arguments_of(call: ast.Call) -> str:
    """A call's argument list in standard spacing."""
    return ", ".join(map(ast.unparse, [*call.args, *call.keywords]))


def lines_of(code: str) -> list[str]:
    """As `split_lines`, but each line keeps its end."""
    return _LINE_END.split(code)


def without(code: str, statements: Iterable[ast.stmt]) -> str:
    """`code` less these statements. All other text stays as it is."""
    lines = [line.encode() for line in lines_of(code)]
    for node in sorted(statements, key=lambda n: (n.lineno, n.col_offset), reverse=True):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
        if after.lstrip().startswith(b";"):
            after = after.lstrip()[1:].lstrip(b" \t")
        if after.strip() and not after.lstrip().startswith(b"#"):
            lines[first : last + 1] = [before + after]
        else:
            lines[first : last + 1] = [before.rstrip(b"; \t") + b"\n"] if before.strip() else []
    return b"".join(lines).decode()


def without_docstrings(code: str) -> str:
    """Docstrings hold worked examples, which would give answers away. Strings that stand
    anywhere else as statements do the same job, and go too."""
    strings: list[ast.stmt] = []
    for node in ast.walk(parse(code)):
        if isinstance(node, ast.Module | ast.ClassDef | Function):
            found = [statement for statement in node.body if text_of(statement) is not None]
            strings += found if len(found) < len(node.body) else []
    return without(code, strings)


def text_of(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Expr(ast.Constant(str(text))):
            return text
    return None


def functions(tree: ast.Module) -> dict[str, Function]:
    return {node.name: node for node in tree.body if isinstance(node, Function)}
