"""Code for the page: each line as pieces of text with their CSS classes."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

from pygments.lexers import get_lexer_by_name
from pygments.token import Token

from deskcheck.report.wording import lines_of, shortened

Line = list[tuple[str, str]]

_LINE_CHARS = 400
_CONTEXT_LINES = 3
_MOST_COMPARED_WORDS = 2000  # the comparison takes time with their square
_WORD = re.compile(r"\w+|[ \t]+|.", re.DOTALL)
_CLASSES = {
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.String: "string",
    Token.Number: "number",
    Token.Comment: "comment",
    Token.Name.Builtin: "builtin",
    Token.Name.Function: "defined",
    Token.Name.Class: "defined",
}


@lru_cache(maxsize=256)
def highlighted(code: str, lexer: str, most_lines: int) -> list[Line]:
    source = _lines(code)
    tokens = get_lexer_by_name(lexer).get_tokens_unprocessed("\n".join(source[:most_lines]))
    lines = _broken(
        (next((_CLASSES[kind] for kind in token.split() if kind in _CLASSES), ""), value)
        for _, token, value in tokens
    )
    if len(source) > most_lines:
        lines.append([("comment", f"[…{len(source) - most_lines:,} more lines…]")])
    return lines


@lru_cache(maxsize=256)
def difference(before: str, after: str, most_lines: int) -> list[tuple[str, Line]]:
    """Lines that are `same`, `removed`, `added` or a `gap`, with the changed words marked."""
    old, new = _lines(before), _lines(after)
    found: list[tuple[str, Line]] = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES):
        if group[0][1] > 0:
            found.append(("gap", [("", "…")]))
        for kind, a, b, c, d in group:
            if kind == "equal":
                found += [("same", [("", line)]) for line in old[a:b]]
            else:
                removed, added = _words_marked("\n".join(old[a:b]), "\n".join(new[c:d]))
                found += [("removed", line) for line in removed[: b - a]]
                found += [("added", line) for line in added[: d - c]]
    if (more := len(found) - most_lines) > 0:
        found[most_lines:] = [("gap", [("", f"[…{more:,} more lines…]")])]
    return found


def likeness(one: str, other: str) -> float:
    ours, theirs = (_WORD.findall(code)[:_MOST_COMPARED_WORDS] for code in (one, other))
    return SequenceMatcher(None, ours, theirs).ratio()


def _words_marked(before: str, after: str) -> tuple[list[Line], list[Line]]:
    old, new = _WORD.findall(before), _WORD.findall(after)
    if not (old and new) or len(old) + len(new) > _MOST_COMPARED_WORDS:
        return _broken([("", before)]), _broken([("", after)])
    changes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    marks = ["" if kind == "equal" else "word" for kind, *_ in changes]
    return (
        _broken(zip(marks, ("".join(old[a:b]) for _, a, b, _, _ in changes), strict=True)),
        _broken(zip(marks, ("".join(new[c:d]) for _, _, _, c, d in changes), strict=True)),
    )


def _lines(code: str) -> list[str]:
    return [shortened(line, _LINE_CHARS) for line in lines_of(code)]


def _broken(pieces: Iterable[tuple[str, str]]) -> list[Line]:
    lines: list[Line] = [[]]
    for name, text in pieces:
        for number, piece in enumerate(text.split("\n")):
            if number:
                lines.append([])
            if lines[-1] and lines[-1][-1][0] == name:
                piece = lines[-1].pop()[1] + piece
            if piece:
                lines[-1].append((name, piece))
    return lines
