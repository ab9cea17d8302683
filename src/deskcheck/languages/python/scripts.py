"""Scripts that end in `print(call)`, taken apart into a program and its call."""

import ast
from dataclasses import dataclass

from deskcheck.errors import Unusable
from deskcheck.languages.python.syntax import arguments_of, parse, without


@dataclass(frozen=True)
class Script:
    code: str  # all but the final print, with its line numbers kept
    entry_point: str
    input: str


def split_script(script: str) -> Script:
    """Raises `Unusable` if the script does not parse, or does not end by printing one call."""
    match parse(script).body:
        case [*_, ast.Expr(ast.Call(ast.Name("print"), [ast.Call() as call], [])) as last]:
            code = without(script, [last]).rstrip()
            return Script(code, ast.unparse(call.func), arguments_of(call))
    raise Unusable("the script does not end by printing a call")
