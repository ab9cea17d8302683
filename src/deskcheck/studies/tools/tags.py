"""How a dialogue with tools is put to a model: as it is, or through text tags."""

import itertools
import json
import re
import textwrap
from collections.abc import Iterator, Sequence

from deskcheck.records import Message, ToolCall, Tools
from deskcheck.studies.tools import MOST_CALLS, TOOLS, input_of

_NAMED = re.compile(r"`? ?(and|\.\.\.)? ?`?")
_FENCED = re.compile(r"\s*```\w*\n(.*)```\s*", re.DOTALL)


def offer(tools: Tools) -> str:
    offers = "\n\n".join(TOOLS[name].offer for name in tools.names)
    return f"{offers} You have up to {tools.rounds} rounds."


def calls_in(text: str, tools: Tools) -> list[ToolCall]:
    """Up to the answer, in which a value may look like a call."""
    tagged = {TOOLS[name].tag: TOOLS[name] for name in tools.names}
    calls = []
    for tag, held in itertools.takewhile(lambda found: found[0] in tagged, _marked(text, tools)):
        inner = fenced[1] if (fenced := _FENCED.fullmatch(held)) else held
        arguments = {tagged[tag].argument: textwrap.dedent(inner).strip().strip("`")}
        calls.append(ToolCall(id="", name=tagged[tag].name, arguments=json.dumps(arguments)))
    return calls


def has_answer(text: str, tools: Tools) -> bool:
    return any(tag == "ANSWER" for tag, _ in _marked(text, tools))


def _marked(text: str, tools: Tools) -> list[tuple[str, str]]:
    """What stands between each outermost pair of tags. A model may only name the answer's."""
    tags = "|".join(["ANSWER", *(TOOLS[name].tag for name in tools.names)])
    found = re.findall(rf"\[({tags})\]((?:(?!\[/?\1\]).)*)\[/\1\]", text, re.DOTALL)
    return [pair for pair in found if not (pair[0] == "ANSWER" and _NAMED.fullmatch(pair[1]))]


def rounds_used(messages: Sequence[Message]) -> int:
    since = itertools.takewhile(lambda message: message["role"] != "user", reversed(messages))
    return sum("calls" in message for message in since)


def for_native_calls(messages: Sequence[Message], tools: Tools) -> list[Message]:
    """The model is told when it has had its last round. A call with no id can only be text."""
    told = list(messages)
    for end, results in _rounds(messages):
        if rounds_used(messages[:end]) >= tools.rounds:
            note = "That was the last round of calls. Give your reply."
            told[end - 1] = {**told[end - 1], "content": f"{told[end - 1]['content']}\n\n{note}"}
        if not results[-1]["call"]["id"]:
            told[end - 2] = _said(told[end - 2])
            told[end - 1] = Message(role="user", content=told[end - 1]["content"])
    return told


def as_text(messages: Sequence[Message], tools: Tools | None, asked: int) -> list[Message]:
    """Plain turns alone. The offer follows the question, which is the first `asked` messages."""
    plain = {at: _said(one) for at, one in enumerate(messages) if one["role"] != "tool"}
    if not tools:
        return list(plain.values())
    if tools.wanted is None:
        at = max(at for at, one in enumerate(messages[:asked]) if one["role"] == "user")
        plain[at]["content"] += f"\n\n{offer(tools)}"
    for end, results in _rounds(messages):
        lines = [_told(result) for result in results[:MOST_CALLS]]
        if len(results) > MOST_CALLS:
            lines.append(f"Only the first {MOST_CALLS} of a round are evaluated.")
        last = rounds_used(messages[:end]) >= tools.rounds
        more = "That was the last round. Give" if last else "Ask for more, or give"
        lines.append(f"\n{more} {tools.wanted or 'your reply'}.")
        plain[end - 1] = Message(role="user", content="\n".join(lines))
    return [plain[at] for at in sorted(plain)]


def _rounds(messages: Sequence[Message]) -> Iterator[tuple[int, list[Message]]]:
    """Each round's results, and where they end."""
    end = 0
    for role, group in itertools.groupby(messages, lambda message: message["role"]):
        end += len(run := list(group))
        if role == "tool":
            yield end, run


def _said(message: Message) -> Message:
    """A call is written out if it was native, as when a server loses its tools in a restart."""
    parts = [message["content"]]
    for call in message.get("calls", ()):
        if call["id"] and (given := input_of(call)):
            parts.append("[{0}]{1}[/{0}]".format(TOOLS[call["name"]].tag, given))
    return Message(role=message["role"], content="\n".join(parts))


def _told(result: Message) -> str:
    given = input_of(call := result["call"])
    return (
        result["content"] if given is None else TOOLS[call["name"]].told(given, result["content"])
    )
