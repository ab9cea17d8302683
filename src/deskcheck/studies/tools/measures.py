"""What a model did with its tools, for the `tool_use` view."""

import ast
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from deskcheck.languages.python.parsing import PARSE_ERRORS, parse_module
from deskcheck.records import Grade, Question, Response, ToolUse, Verdict

_RETYPED = 0.8  # of the program's statements
_NAMES = ("id", "arg", "name")


def use_of_tools(
    question: Question, response: Response, grade: Grade, is_right: Callable[[str], bool]
) -> dict[str, Any]:
    """`is_right` says whether a text would be a correct answer."""
    calls = [call for turn in response.turns for call in turn.calls]
    program = question.case.program
    ran = None
    if program.language == "python":
        ran = any(_holds(call.input, program.code) for call in calls if call.tool == "python")
    # An earlier result may equal the answer by chance, as a count or a flag often does.
    wrong = bool(calls) and grade.verdict is Verdict.WRONG
    contradicted = wrong and any(map(is_right, _readings(calls[-1])))
    return {"calls": len(calls), "ran_program": ran, "contradicted": contradicted}


def _readings(call: ToolUse) -> list[str]:
    """The whole result, its last line, and that without a label. A printed string has no quotes."""
    last = call.result.rpartition("\n")[2]
    texts = dict.fromkeys([call.result, last, re.sub(r"^[^:='\"\[{]*[:=] ", "", last)])
    return [*texts, *(map(repr, texts) if call.tool == "python" else ())]


def _holds(code: str, program: str) -> bool:
    theirs = _statements(program)
    return bool(theirs) and (theirs & _statements(code)).total() >= _RETYPED * theirs.total()


def _statements(code: str) -> Counter[str]:
    """Each without its body and its names, so that comments and renaming do not hide a copy."""
    try:
        nodes = list(ast.walk(parse_module(code)))
    except PARSE_ERRORS:
        return Counter()
    for node in nodes:
        for field in set(_NAMES) & set(node._fields):
            setattr(node, field, "_")
    found: Counter[str] = Counter()
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            found["definition"] += 1
        elif isinstance(node, ast.stmt) and not _is_dressing(node):
            parts = (one for one in ast.iter_child_nodes(node) if isinstance(one, ast.expr))
            found[type(node).__name__ + "".join(map(ast.dump, parts))] += 1
    return found


def _is_dressing(node: ast.stmt) -> bool:
    docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return docstring or isinstance(node, ast.Import | ast.ImportFrom)
