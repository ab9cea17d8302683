"""Splits a model's writing into tokens, turning Markdown, LaTeX and maths signs into Python.

Every token keeps its offsets, so that a claim can be quoted exactly as the model wrote it.
"""

import re
from dataclasses import dataclass
from typing import Literal

TokenKind = Literal[
    "number", "string", "word", "operator", "open", "close", "equals", "arrow", "mark"
]
MAX_NESTING = 24


@dataclass(slots=True)
class Token:
    kind: TokenKind
    text: str  # in Python's spelling
    start: int
    end: int
    partner: int = -1  # for a bracket, the index of the one that matches it


_TOKEN = re.compile(
    r"""
    (?P<newline>\n(?:[ \t]*+(?:[-*•–+>]|\#+|\d{1,3}[.)]|[a-h][.)])(?=[ \t]))*+)
    |(?P<power>(?<=[\w)\]])\*\*(?=[\w(-])|(?<=[\w)\]][ ])\*\*(?=[ ][\w(-]))
    |(?P<skip>[ \t\r\u00a0\u2009\u202f`$]+|\*\*|\\[()\[\],;!\ ]
        |\\(?:left|right|lfloor|rfloor|quad|displaystyle)\b)
    |(?P<fraction>\\[dt]?frac\{[^{}\n]{1,200}\}\{[^{}\n]{1,200}\})
    |(?P<wrapped>\\(?:text|texttt|mathrm|boxed|mathbf)\{[^{}\n]{1,200}\})
    |(?P<exponent>\^\{-?\d{1,9}\}|[⁰¹²³⁴⁵⁶⁷⁸⁹]+)
    |(?P<string>(?<!\w)(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"
        |“[^“”\n]*+”|‘[^‘’\n]*+’)(?=s\b|\W|$))
    |(?P<number>0[bB][01_]+\b|0[xX][\da-fA-F]+\b|0[oO][0-7]+\b
        |(?P<grouped>[1-9]\d{0,2}(?:(?:,|\{,\}|\\,|[\u00a0\u2009\u202f ])\d{3})++
            (?![\d]|,\d)(?:\.\d+)?)
        |\d++(?:\.\d++)?(?:[eE][-+]?\d+)?)
    |(?P<word>[^\W\d][A-Za-z0-9_]*+)
    |(?P<arrow>-+>|=+>|[→⇒⟶⟹➔]|\\(?:to|rightarrow|Rightarrow|implies)\b)
    |(?P<equals>(?://|\*\*|<<|>>|[-+*/%&|^:])=|=(?!=)|←)
    |(?P<operator>==|!=|<=|>=|<<|>>|//|[-+*/%&|^<>~×·⋅∗÷−–≤≥≠]|\\[A-Za-z]+)
    |(?P<open>[(\[{])
    |(?P<close>[)\]}])
    |(?P<mark>\.{2,}|.)
    """,
    re.VERBOSE | re.ASCII,
)
_SPELLINGS = {
    **dict.fromkeys(("×", "·", "⋅", "∗", r"\times", r"\cdot"), "*"),
    **dict.fromkeys(("÷", r"\div"), "/"),
    **dict.fromkeys(("−", "–"), "-"),
    **dict.fromkeys(("≤", r"\le", r"\leq"), "<="),
    **dict.fromkeys(("≥", r"\ge", r"\geq"), ">="),
    **dict.fromkeys(("≠", r"\ne", r"\neq"), "!="),
    **dict.fromkeys((r"\mod", r"\bmod"), "mod"),
    **dict.fromkeys((":=", "←"), "="),
}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789", "^{}")
_TABLE_ROW = re.compile(r"[ \t]{0,40}\|")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def tokenize(text: str, start: int = 0, end: int | None = None) -> list[Token]:
    tokens: list[Token] = []
    _scan(text, start, len(text) if end is None else end, tokens, [])
    return tokens


def _scan(text: str, start: int, end: int, tokens: list[Token], opened: list[int]) -> None:
    for match in _TOKEN.finditer(text, start, end):
        group, raw, at, until = match.lastgroup, match[0], match.start(), match.end()
        if group == "skip":
            continue
        if group == "newline":
            # Only a list or a dictionary goes on over a line's end: a stray "(" must not.
            if not (opened and tokens[-1].text in ",[{" and tokens[opened[0]].text != "("):
                opened.clear()
                tokens.append(Token("mark", "\n", at, until))
        elif group in ("fraction", "wrapped"):
            _latex(text, match, tokens, opened)
        elif group == "exponent":
            tokens.append(Token("operator", "**", at, at))
            tokens.append(Token("number", raw.translate(_SUPERSCRIPTS), at, until))
        elif group == "number":
            tokens.extend(_numbers(match, _in_list(tokens, opened)))
        elif group == "string":
            tokens.append(Token("string", repr(raw[1:-1]) if raw[0] in "“‘" else raw, at, until))
        elif group == "open":
            opened.append(len(tokens))
            tokens.append(Token("open", raw, at, until))
        elif group == "close":
            _close(tokens, opened, Token("close", raw, at, until))
        elif raw == "|" and _TABLE_ROW.match(text, text.rfind("\n", max(at - 500, 0), at) + 1):
            tokens.append(Token("mark", raw, at, until))
        elif group in ("operator", "power"):
            tokens.append(Token("operator", _SPELLINGS.get(raw, raw), at, until))
        elif group == "equals":
            tokens.append(Token("equals", _SPELLINGS.get(raw, raw), at, until))
        elif group == "arrow":
            tokens.append(Token("arrow", "->", at, until))
        else:
            tokens.append(Token("word" if group == "word" else "mark", raw, at, until))


def _close(tokens: list[Token], opened: list[int], token: Token) -> None:
    if opened and _CLOSERS[tokens[opened[-1]].text] == token.text:
        partner = opened.pop()
        if len(opened) < MAX_NESTING:
            token.partner, tokens[partner].partner = partner, len(tokens)
    tokens.append(token)


def _latex(text: str, match: re.Match[str], tokens: list[Token], opened: list[int]) -> None:
    """A fraction becomes `((a) / (b))`; any other command gives way to what it wraps."""

    def bracket(sign: str, at: int) -> None:
        if sign == "(":
            opened.append(len(tokens))
            tokens.append(Token("open", sign, at, at))
        else:
            _close(tokens, opened, Token("close", sign, at, at))

    first, last = text.index("{", match.start()) + 1, match.end() - 1
    if match.lastgroup == "wrapped":
        _scan(text, first, last, tokens, opened)
        return
    middle = text.index("}", first)
    bracket("(", match.start())
    bracket("(", first)
    _scan(text, first, middle, tokens, opened)
    bracket(")", middle)
    tokens.append(Token("operator", "/", middle, middle))
    bracket("(", middle + 2)
    _scan(text, middle + 2, last, tokens, opened)
    bracket(")", last)
    bracket(")", match.end())


def _in_list(tokens: list[Token], opened: list[int]) -> bool:
    """Whether a comma here parts items or arguments rather than thousands."""
    if not opened:
        return False
    bracket, before = tokens[opened[-1]], tokens[opened[-1] - 1]
    return bracket.text != "(" or (before.kind == "word" and before.end == bracket.start)


def _numbers(match: re.Match[str], in_list: bool) -> list[Token]:
    raw, start, end = match[0], match.start(), match.end()
    if not match["grouped"]:
        return [Token("number", raw, start, end)]
    text = match.string
    spaced = "," not in raw or ", " in (text[max(start - 2, 0) : start], text[end : end + 2])
    in_tuple = text[start - 1 : start] in ("(", ",") and text[end : end + 1] in (")", ",")
    if spaced or not (in_list or in_tuple):
        return [Token("number", re.sub(r"[^\d.]", "", raw), start, end)]
    if text[start - 1 : start] in ("[", ",") and raw.count(",") + (text[end : end + 1] == ",") > 1:
        return [Token("number", raw, start, end)]  # [100,200,300]: items, written tight
    return [Token("mark", "?", start, end)]  # f(1,000): one number or two, so claim nothing
