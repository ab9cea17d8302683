"""What a `response` may hold: text, a server's reply, a chat, or a list of any of these."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from deskcheck.errors import Unusable
from deskcheck.grading import marks
from deskcheck.grading.wrapping import boxed
from deskcheck.languages import Unreadable
from deskcheck.languages.python.values import read_value
from deskcheck.pipeline.replies import Reply, first_text, read_replies

_ASKERS = {"user", "human", "system", "developer", "tool"}
_ANSWERERS = {"assistant", "ai", "model", "gpt", "bot", "chatbot"}
_SPEAKERS = _ASKERS | _ANSWERERS


def samples(said: Any) -> list[Reply]:
    if said is None or said != said:  # NaN is how a data frame holds a missing one
        return [Reply()]
    if isinstance(said, str):
        return [Reply(said)]
    if isinstance(said, int | float):  # a spreadsheet or a data frame made a number of `12`
        return [Reply(repr(said))]
    if isinstance(said, dict) and said.keys() & {"choices", "message", "content", "text", "output"}:
        return read_replies(said)
    if not isinstance(said, list) or not said or any(type(s) is int for s in said):
        raise Unusable("the row's response is not text", f"it is {said!r:.60}")
    if all(isinstance(item, dict) for item in said):
        if any(_speaker(item) in _ASKERS or item.get("channel") for item in said):
            return _last_turn(said)
        if all("type" in item for item in said) and not all(map(_speaker, said)):
            return read_replies({"content": said})
    return [reply for item in said for reply in samples(item)]


def from_text(said: Any) -> Any:
    """A CSV file holds a chat, a reply or a list of samples as its JSON or its repr.

    A response may also be just a value, such as `['a', 'b']`. So text is opened only where a
    speaker, a completion or a marked answer shows that it is none.
    """
    if not (isinstance(said, str) and said.startswith(("[{", "[[", '["', "['", "[\n", "{"))):
        return said
    held = decoded(said)
    return held if _holds_replies(held) else said


def decoded(cell: Any) -> Any:
    """What a cell's JSON or repr spells, or else the cell."""
    if isinstance(cell, str):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        with suppress(Unreadable):
            return read_value(cell)
    return cell


def _holds_replies(held: Any) -> bool:
    if isinstance(held, dict):
        message = _speaker(held) in _SPEAKERS and held.keys() & {"content", "value"}
        return bool(message or ("choices" in held and held.keys() & {"model", "usage", "object"}))
    return isinstance(held, list) and any(
        marks.blocks(item) or boxed(item) if isinstance(item, str) else _holds_replies(item)
        for item in held
    )


def _speaker(message: dict[str, Any]) -> str:
    """ShareGPT names it under `from`, and LangChain under `type`."""
    name = (first_text(message, "role", "from", "type") or "").lower()
    return name if name in _SPEAKERS else ""


def _last_turn(chat: list[dict[str, Any]]) -> list[Reply]:
    """Earlier turns may be worked examples. gpt-oss thinks in a message of its own."""
    *earlier, last = chat
    if _speaker(last) in _ASKERS:
        return [Reply()]
    if not _speaker(last):
        raise Unusable("the chat's last message is from no known role", f"it is {last!r:.60}")
    replies = read_replies({"content": last.get("value")} | last)
    if last.get("channel") == "analysis":
        return [replace(reply, content=None, thought=reply.content or "") for reply in replies]
    if earlier and earlier[-1].get("channel") == "analysis":
        thought = read_replies(earlier[-1])[0].content or ""
        return [replace(reply, thought=thought) for reply in replies]
    return replies
