"""Tells an answer that was only put in the right form from a second try at the question."""

import re

from deskcheck.grading.numerals import TENS, UNITS
from deskcheck.records import Program

REQUEST = (
    "Put the final answer that you have just given between [ANSWER] and [/ANSWER], in the form "
    "that was asked for. Do not work on the question again. If you gave none, leave the tags empty."
)

_WORD = re.compile(r"(?:(?<![\w)\]])-)?\d++(?:\.\d++)?|[^\W\d_]++")
_GROUPING = re.compile(r"(?<=\d),(?=\d{3}\b)")
_NUMBERS = UNITS + [f"{ten} {unit}" if unit else ten for ten in TENS for unit in ["", *UNITS[1:10]]]
_IN_WORDS = {word: str(number) for number, word in enumerate(_NUMBERS)} | {
    "yes": "true",
    "no": "false",
    "nothing": "none",
}
_SPELT = re.compile(rf"\b(?:{'|'.join(sorted(_IN_WORDS, key=len, reverse=True))})\b")


def was_said(answer: str, reply: str, program: Program) -> bool:
    """Whether the reply holds the answer's words and numbers, in the same order."""
    bare, call = answer.removeprefix("raises "), f"{program.entry_point}("
    bare = bare[len(call) : -1] if bare.startswith(call) else bare
    wanted, said = _words(bare), _words(reply)
    if not wanted:
        return "empty" in said or (bare.strip("'\"") or bare) in reply
    remaining = iter(said)
    return all(word in remaining for word in wanted)


def _words(text: str) -> list[str]:
    plain = re.sub(r"\\[nrt]|(?<=ty)-", " ", _GROUPING.sub("", text).casefold())
    plain = re.sub(r"\b(?:minus|negative) ", "-", _SPELT.sub(lambda m: _IN_WORDS[m[0]], plain))
    return [word.removesuffix(".0") for word in _WORD.findall(plain)]
