"""The `tool` arm: small expressions evaluated in the sandbox, with no way to run the program.

An expression sees none of the program's names and has no loop or function of its own.
"""

import ast
import re
from collections.abc import Sequence

from deskcheck.languages.python.parsing import parse_expression
from deskcheck.records import Message, Question, Response
from deskcheck.sandbox.protocol import Execute, Outcome, Request

ROUNDS = 4
_MOST_EXPRESSIONS = 16
_LONGEST_EXPRESSION = 400
_LONGEST_RESULT = 1000

OFFER = (
    "Before you answer, you may have small Python expressions evaluated for you. Write each "
    "between [CALC] and [/CALC], end your reply, and you will be told the results. Use literal "
    "values, operators, built-ins, their methods and `math`; the program's own names, lambdas and "
    f"comprehensions are not available. You have up to {ROUNDS} rounds."
)

_ASKED = re.compile(r"\[CALC\]((?:(?!\[/?CALC\]).)*)\[/CALC\]", re.DOTALL)
_HOST = "import math\n\ndef result(value):\n    return value\n"
_NAMES = frozenset(
    """abs all any ascii bin bool bytearray bytes chr complex dict divmod enumerate float format
    frozenset hex int isinstance len list math max min oct ord pow range repr reversed round set
    slice sorted str sum tuple zip""".split()  # noqa: SIM905
)
_PROGRAMS = (ast.Lambda, ast.comprehension, ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Await)


def follow_up(question: Question, response: Response, execute: Execute) -> Sequence[Message] | None:
    turns = response.turns
    # What stands in the final answer is a value, even if it looks like a request.
    asked = [text.strip().strip("`") for text in _ASKED.findall(response.text.split("[ANSWER]")[0])]
    if not asked or len(turns) > ROUNDS:
        return None
    lines = [
        f"{text[:_LONGEST_EXPRESSION]} -> {_result(text, execute)}"
        for text in asked[:_MOST_EXPRESSIONS]
    ]
    if len(asked) > _MOST_EXPRESSIONS:
        lines.append(f"Only the first {_MOST_EXPRESSIONS} of a round are evaluated.")
    call = f"{question.case.program.entry_point}({question.case.input})"
    more = "Ask for more, or give" if len(turns) < ROUNDS else "That was the last round. Give"
    lines.append(f"\n{more} the result of `{call}` between [ANSWER] and [/ANSWER].")
    messages = list(question.messages)
    for turn, reply in zip(turns, [*(t.prompt for t in turns[1:]), "\n".join(lines)], strict=True):
        messages.append(Message(role="assistant", content=turn.text))
        messages.append(Message(role="user", content=reply))
    return messages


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
