"""Keeps a model's thinking apart from its answer."""

import re

from deskcheck.grading.quoting import QUOTED, QUOTED_IN_LINE, unquoted

_NAME = r"(?i:(?:\w++:)?think(?:ing)?|thought|reasoning)"
# gpt-oss. Every marker begins with a fixed character, which makes the search many times as fast.
_TURN = r"<\|(?:(?:end\|><\|)?start\|>assistant<\|)?channel\|>"
_OPENER = (
    rf"<{_NAME}>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>|<\|channel>thought"
    rf"|{_TURN}analysis<\|message\|>"
)
_CLOSER = (
    rf"</{_NAME}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<channel\|>"
    rf"|{_TURN}final(?: ?<\|constrain\|>| )?\w*+<\|message\|>|assistantfinal(?: ?json)?"
    r"|\[BEGIN FINAL RESPONSE\]"
)
# With its special tokens dropped, gpt-oss runs the channel's name into the first word.
_HEADER = r"(?:\s*+(?:<bos>|<s>|<\|\w++\|>(?:assistant)?|<(?:\|turn|start_of_turn)>model)){0,4}?"
_OPENS = re.compile(rf"{_HEADER}\s*+(?:{_OPENER}|analysis(?=[A-Z]|(?s:.*)assistantfinal))")
_REOPENS = re.compile(rf"(?:^|(?<=\[/ANSWER\])) *+(?:{_OPENER})", re.MULTILINE)
_CLOSES = re.compile(_CLOSER)
_ANY_OPENER = re.compile(_OPENER)
_MARKER_OR_TAG = re.compile(rf"{_OPENER}|{_CLOSER}|\[ANSWER\]")
# A string can span lines only within an answer block: elsewhere a stray `"""` would hide the rest.
_MARKS = re.compile(
    rf"\[ANSWER\](?:{QUOTED}|(?!\[/?ANSWER\]|{_CLOSER})[\s\S])*+\[/ANSWER\]"
    rf"|{QUOTED_IN_LINE}|`(?:{_CLOSER})`|(?P<closer>{_CLOSER})|(?P<opener>{_REOPENS.pattern})",
    re.MULTILINE,
)


def ends_in_thinking(raw: str) -> bool:
    """Whether a think block opens, anywhere outside a quoted string, and is never closed."""
    openers = list(_ANY_OPENER.finditer(raw))
    if not openers or _CLOSES.search(raw, openers[-1].end()):
        return False
    return any(not _CLOSES.search(raw, one.end()) for one in unquoted(_ANY_OPENER, raw)[-1:])


def split_thinking(raw: str, opened: bool = False) -> tuple[str, str]:
    """(reasoning, text). `opened` says that the chat template began the think block itself.

    A tag inside a quoted string is part of a value, and neither opens nor closes anything.
    """
    start = _OPENS.match(raw)
    body = raw[start.end() :] if start else raw
    if opened or start:  # the usual case, in which quotes cannot matter
        parts = _CLOSES.split(body, maxsplit=2)
        if len(parts) == 2 and not _REOPENS.search(body, len(body) - len(parts[1])):
            return parts[0].strip(), parts[1].strip()
    # Telling quotes apart is slow, so it begins with the first line on which they can matter.
    first = _MARKER_OR_TAG.search(body)
    line = body.rfind("\n", 0, first.start()) + 1 if first else len(body)
    closer = reopener = None
    for mark in _MARKS.finditer(body, line):
        if mark.lastgroup == "closer":
            closer, reopener = mark, None
        elif mark.lastgroup == "opener":
            reopener = reopener or mark
    if closer is None and (opened or start):
        closer, reopener = _CLOSES.search(body), None  # a stray quote may have hidden it
        if closer is None:
            return body.strip(), ""
    thoughts = [body[: closer.start()]] if closer else []
    text = body[closer.end() if closer else 0 : reopener.start() if reopener else None]
    if reopener:
        thoughts.append(body[reopener.end() :])
    return "\n\n".join(map(str.strip, thoughts)), text.strip() if thoughts else raw
