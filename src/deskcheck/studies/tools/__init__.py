"""Tools that a model calls by itself, in any study.

"Demystifying the Reasoning Errors of LLMs" (Abdollahi et al.) ends by proposing such an agent.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from deskcheck.records import Message, Question, Response, ToolCall, Tools, Turn
from deskcheck.sandbox.protocol import Execute
from deskcheck.studies.tools.calculator import CALCULATOR
from deskcheck.studies.tools.interpreter import PYTHON

TOOLS = {tool.name: tool for tool in (CALCULATOR, PYTHON)}
MOST_CALLS = 16  # of a round


def input_of(call: ToolCall) -> str | None:
    """None if the call does not fit its tool."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        given = json.loads(call["arguments"])[TOOLS[call["name"]].argument]
        return given if isinstance(given, str) else None
    return None


def results_of(calls: Sequence[ToolCall], tools: Tools, execute: Execute) -> list[Message]:
    """A call that is not valid is told so, and the model may try again."""

    def result(number: int, call: ToolCall) -> str:
        if number >= MOST_CALLS:
            return f"not run: only the first {MOST_CALLS} calls of a round are"
        if call["name"] not in tools.names:
            return f"not run: there is no such tool; use {' or '.join(tools.names)}"
        tool, given = TOOLS[call["name"]], input_of(call)
        if given is None:
            return f'not run: the arguments must be a JSON object with the string "{tool.argument}"'
        return tool.run(given, execute)

    return [
        Message(role="tool", content=result(number, call), call=call)
        for number, call in enumerate(calls)
    ]


def without_tools(question: Question) -> Question:
    """As its study made it."""
    return replace(question, style=question.tools.style, tools=None) if question.tools else question


def without_calls(response: Response) -> Response:
    """With one turn for each of the user's: the reply that followed the model's calls."""
    turns: list[Turn] = []
    for turn in response.turns:
        turns.append(
            replace(turn, prompt=turns.pop().prompt) if turns and turns[-1].calls else turn
        )
    return replace(response, turns=tuple(turns))
