"""Makes code that a model or a user wrote fit to be shown. What cannot be raises `Unusable`."""

import ast
import re

from deskcheck.datasets.humaneval import shown
from deskcheck.errors import Unusable
from deskcheck.languages.python.imports import with_imports
from deskcheck.languages.python.parsing import names_in
from deskcheck.languages.python.syntax import functions, lines_of, parse, without
from deskcheck.sandbox.protocol import SCRIPT


def entry_point_of(code: str, references: str) -> str:
    """The reference's entry point if the code has it, or else the code's only function."""
    tree = parse(code)
    if references == SCRIPT or any(_binds(one, _root(references)) for one in tree.body):
        return references
    return next(iter(functions(tree))) if len(functions(tree)) == 1 else references


def cleaned(code: str, entry_point: str) -> str:
    """The code less its docstrings and trial calls, whose worked examples give answers away."""
    if re.search("[\ud800-\udfff]", code):
        raise Unusable("the code is not text", "it holds a lone surrogate")
    body, name = parse(code).body, _root(entry_point)
    if name == SCRIPT:
        if not any(isinstance(node, ast.Call) for node in ast.walk(parse(code))):
            raise Unusable("there is no program", "it prints nothing")
        return with_imports(shown(code))
    definitions = [index for index, statement in enumerate(body) if _binds(statement, name)]
    if not definitions:
        raise Unusable("there is no program", f"it does not define {name}")
    code = without(code, [one for one in body[definitions[-1] + 1 :] if _is_trial(one, name)])
    lines = lines_of(code)[: parse(code).body[-1].end_lineno]  # comments on the trials go too
    return with_imports(shown("".join(lines)))


def _binds(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, ast.Assign):
        return any(ast.unparse(target) == name for target in statement.targets)
    return getattr(statement, "name", None) == name


def _is_trial(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return statement.name.lower().startswith(("test", "main"))
    used = names_in(statement)
    return isinstance(statement, ast.Assert) or bool(used & {name, "print", "__name__"})


def _root(entry_point: str) -> str:
    return re.split(r"\W", entry_point)[0]
