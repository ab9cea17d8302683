"""The `calculator` tool: small expressions, with no way to run the program.

An expression sees none of the program's names and has no loop or function of its own.
"""

import ast

from deskcheck.languages.python.parsing import parse_expression
from deskcheck.sandbox.protocol import Execute, Outcome, Request
from deskcheck.studies.tools.tool import Tool

_LONGEST_EXPRESSION = 400
_LONGEST_RESULT = 1000
_RULES = (
    "Use literal values, operators, built-ins, their methods and `math`; the program's own names, "
    "lambdas and comprehensions are not available."
)
_HOST = "import math\n\ndef result(value):\n    return value\n"
_NAMES = frozenset(
    """abs all any ascii bin bool bytearray bytes chr complex dict divmod enumerate float format
    frozenset hex int isinstance len list math max min oct ord pow range repr reversed round set
    slice sorted str sum tuple zip""".split()  # noqa: SIM905
)
_PROGRAMS = (ast.Lambda, ast.comprehension, ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Await)


def _result(expression: str, execute: Execute) -> str:
    if refusal := _refusal(expression):
        return f"not evaluated: {refusal}"
    [outcome] = execute([Request(_HOST, "result", f"({expression}\n)")])
    text = _described(outcome)
    return text if len(text) <= _LONGEST_RESULT else f"{text[:_LONGEST_RESULT]}... (cut short)"


def _described(outcome: Outcome) -> str:
    if outcome.raises:
        return f"raises {outcome.raises}: {outcome.message}"
    return outcome.value or f"not evaluated: {outcome.excluded}"


def _refusal(expression: str) -> str | None:
    if len(expression) > _LONGEST_EXPRESSION:
        return f"longer than {_LONGEST_EXPRESSION} characters"
    if (tree := parse_expression(expression)) is None:
        return "not a Python expression"
    nodes = list(ast.walk(tree))
    if any(isinstance(node, _PROGRAMS) for node in nodes):
        return "lambdas, comprehensions and assignments are not available"
    for node in nodes:
        if isinstance(node, ast.Name) and node.id not in _NAMES:
            return f"the name {node.id} is not available; write its value out"
        if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
            return f"the attribute {node.attr} is not available"
    return None


CALCULATOR = Tool(
    name="calculator",
    argument="expression",
    description=f"Evaluates one small Python expression, and gives its value. {_RULES}",
    tag="CALC",
    offer=(
        "Before you answer, you may have small Python expressions evaluated for you. Write each "
        f"between [CALC] and [/CALC], end your reply, and you will be told the results. {_RULES}"
    ),
    run=_result,
    told=lambda expression, result: f"{expression[:_LONGEST_EXPRESSION]} -> {result}",
)
