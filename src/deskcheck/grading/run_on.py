"""Where a response turns to another question: one that it makes up, or an echoed example."""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from deskcheck.grading import calls, marks
from deskcheck.grading.marks import TRIES, Asked, Likeness
from deskcheck.grading.quoting import unquoted
from deskcheck.languages.python.parsing import squeezed

_TASK = r"(?:question|problem|exercise|task|puzzle)"
_DEFINITION = r"(?:def|class) .*+(?:\n[ \t]++\S.*+)*+"
_COMMENT = re.compile(r"#.*+")
_SIGN = re.compile(
    r"(?:^|(?=[\[<AaHNnTW]))(?:(?P<turn>\[INST\]|</s>"
    r"|<(?:eos|end_of_turn|turn\||\|(?:im_end|eot_id|endoftext|user|return"
    r"|END_OF_TURN_TOKEN)\||\uff5c(?:end▁of▁sentence|User)\uff5c)>"
    r"|^(?i:(?:[#@]++ )?(?:user|human|instruction)(?::|$)))"
    r"|^ *+(?P<blank>assert [^\n]*?\?\?.*+)"
    rf"|^(?:```\w*+\n|\[PYTHON\]\n)?(?P<code>{_DEFINITION})"
    rf"|^(?i:[#*\[ ]*+(?:(?P<heading>Q|{_TASK})|example|input)(?: \d++)?\**+(?:[:\]].*+|$))"
    rf"|\b(?P<another>(?i:(?:another|next|new) {_TASK})[:.].*+)"
    r"|\b(?:What|How about|Now try|Try another)\b[^\n?]*+\??)",
    re.MULTILINE,
)
_DEFINES = re.compile(rf"^{_DEFINITION}", re.MULTILINE)
_POSES = re.compile(r"(?i)\?\?|\bwhat [^\n?]{0,30}\b(?:result|output|return|print)[^\n?]*+\?")
_MAY_ANSWER = re.compile(r"(?i)answer|boxed|assert ")


@dataclass(frozen=True)
class Sign:
    start: int
    end: int
    # A chat's turn ends, or a question is posed; at a hint the model may only be thinking aloud.
    kind: Literal["turn", "question", "hint"]
    echo_ends: int = 0  # if nothing is answered before the sign, the prompt is echoed up to here


def signs(text: str, asked: Asked[Any]) -> Iterator[Sign]:
    return islice(_signs(text, asked), TRIES)


def _signs(text: str, asked: Asked[Any]) -> Iterator[Sign]:
    if not (found := unquoted(_SIGN, text)):
        return
    # A script may print anything, so nothing between closed tags is a sign.
    edges = [at for block in marks.blocks(text) if block.binding for at in (block.start, block.end)]
    answered = first.end() if (first := _MAY_ANSWER.search(text)) else len(text)
    code, read = _plain(asked.code), 0
    for sign in found:
        start, end = sign.span()
        if bisect(edges, start) % 2:
            continue
        if sign["turn"]:
            yield Sign(start, end, "turn", end)
        elif sign["code"]:
            if _plain(sign["code"]) in code:
                continue
            if _POSES.search(text, end, end + 2000):
                yield Sign(start, end, "question", _copy_after(text, end, code))
            else:
                yield Sign(start, end, "hint")
        elif sign.lastgroup or start >= answered:
            if (read := read + 1) > 4 * TRIES:
                return
            posed = sign.lastgroup and (sign.lastgroup != "heading" or "?" in sign[0])
            if _is_another(sign[0] if posed else text[start : start + 2000], sign[0], asked):
                yield Sign(start, end, "question" if posed else "hint")


def _is_another(talk: str, sign: str, asked: Asked[Any]) -> bool:
    label, _, arguments = sign.partition(":")
    if "input" in label.lower() and len(label) < 15:
        as_arguments = asked.likeness(arguments.strip("*` "), None)
        return calls.likeness(arguments, asked, as_arguments) is Likeness.OTHER
    musing = sign.startswith(("What", "How")) and not _POSES.search(sign)
    default = Likeness.SAME if musing else Likeness.OTHER  # where it names no call
    return calls.likeness(talk, asked, default) is Likeness.OTHER


def _plain(code: str) -> str:
    return squeezed(_COMMENT.sub("", code))


def _copy_after(text: str, position: int, code: str) -> int:
    """Where the program that was asked about is next written out, or 0."""
    copies = (d.start() for d in _DEFINES.finditer(text, position) if _plain(d[0]) in code)
    return next(copies, 0)
