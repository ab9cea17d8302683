"""Tells the marks that a model means from the same characters inside a quoted string."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise

from deskcheck.languages.python.values.literals import PREFIX, STRING

# In prose, most quotes are apostrophes. One counts as opening a string only if the string begins
# and ends where a Python literal could.
_BEGINS = rf"(?=['\"bBrRuU])(?<![\w\\'\"]){PREFIX}"
_ENDS = r"""(?![\w'"])"""
QUOTED = rf"{_BEGINS}{STRING}{_ENDS}"
QUOTED_IN_LINE = rf"""{_BEGINS}(?:'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+"){_ENDS}"""
FENCED = r"```++[^\n`]*+\n(?:(?![ \t]*+```)[^\n]*+\n)*+[ \t]*+```++"

_FENCED = re.compile(FENCED)
_QUOTED = re.compile(QUOTED_IN_LINE)
_STRUCTURE = re.compile(
    rf"(?<!\\){STRING}|#[^\n]*+|(?P<open>[\[({{])|(?P<close>[\])}}])"
    r"|(?P<mark>==|->|=>|[=→,;\n]|\b(?:is|returns)\b)"
)


def unquoted(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """The matches that do not begin inside a quoted string."""
    found = list(pattern.finditer(text))
    edges = [at for q in _QUOTED.finditer(text) for at in (q.start() + 1, q.end())] if found else []
    return [match for match in found if not bisect(edges, match.start()) % 2]


def first_statement(text: str) -> str:
    """The first thing said: a fenced block, or a line and the lines that its brackets hold."""
    text = text.strip()
    if fence := _FENCED.match(text):
        return fence[0]
    ends = (mark.start() for mark in outer_marks(text) if mark[0] == "\n")
    return text[: next(ends, None)].strip() if "\n" in text else text


def statements(code: str) -> list[str]:
    return [line for part in split_at(code, "\n", ";") if (line := part.strip())]


def split_at(code: str, *separators: str) -> list[str]:
    """As `str.split` at single characters, but not inside brackets, strings and comments."""
    ends = [mark.start() for mark in outer_marks(code) if mark[0] in separators]
    return [code[start + 1 : end] for start, end in pairwise([-1, *ends, len(code)])]


def bracket_end(text: str, opening: int) -> int:
    return next((mark.end() for mark in outer_marks(text, opening)), len(text))


def outer_marks(code: str, start: int = 0) -> Iterator[re.Match[str]]:
    """The marks that join the parts of a statement, outside all brackets, strings and comments.

    The bracket that closes each outermost group is among them.
    """
    depth = 0
    for token in _STRUCTURE.finditer(code, start):
        depth = max(0, depth + (token.lastgroup == "open") - (token.lastgroup == "close"))
        if token.lastgroup and not depth:
            yield token
