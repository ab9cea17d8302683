"""Takes off what models put around an answer: Markdown, LaTeX and punctuation."""

import re

from deskcheck.grading.quoting import QUOTED_IN_LINE

_FENCE = re.compile(r"(`{3,}+|~{3,}+(?=\w*+\n))(?:[\w+-]*+[ \t\r]*+\n|python3? )?")
_MARKDOWN = (("**", "**"), ("`", "`"), ("*", "*"), ("「", "」"))
_ELEMENT = re.compile(
    r"(?si)[<\[](code|output|result|solution|final|python|pre|p|b|i|em"
    r"|strong)[>\]](.*)[<\[]/\1[>\]]"
)
_UNDERLINED = re.compile(r"(_{1,2})([^A-Za-z_].*?|True|False|None)\1")
EMOJI = r"\u2600-\u27bf\u2b50\U0001f300-\U0001faff\ufe0f"  # for a class of characters
_EMOJI = re.compile(rf"\A[{EMOJI}]++|(?<= )[{EMOJI}]++\Z")
_MATH = (("$", "$"), ("\\(", "\\)"), ("\\[", "\\]"))
_ESCAPED_LIST = re.compile(r"\\\[[\w'\"-][^,\n]*+,")
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_IN_BOX = re.compile(rf"{_BOX.pattern}|{QUOTED_IN_LINE}|\\[{{}}]|(?P<open>\{{)|(?P<close>\}})")
_OUT_OF_BOX = re.compile(rf"(?P<box>{_BOX.pattern})|{QUOTED_IN_LINE}")
_STYLE = (
    r"\\(?:text(?:tt|bf|it|rm|sf|normal)?|math(?:tt|bf|it|rm|sf)|mbox|operatorname|bm|boldsymbol"
    r"|underline|emph|(?:text)?color\{\w++\}) ?\{"
)
_SPELT = {"textquotesingle": "'", "textquotedbl": '"', "lbrace": "\\{", "rbrace": "\\}"}
_SPELT |= {"lbrack": "[", "rbrack": "]"}
_SPELLING = re.compile(rf"\\({'|'.join(_SPELT)})(?:\{{\}}| )?")
_SIZE = re.compile(r"\\(?:left|right|[Bb]igg?[lr]?)(?![a-z])")
_NESTED = re.compile(rf"{_STYLE}({_STYLE}(?:[^{{}}\\]++|\\.)*+\}})\}}")
_COMMAND = re.compile(
    _STYLE + r"(?P<words>(?:[^{}\\]++|\\[{}_%#&$ \\]|\\[nt](?!e|i))*+)\}"
    r"|\\[dt]?frac\{(?P<over>-?\d++)\}\{(?P<under>\d++)\}"
    r"|\^\{(?P<power>-?\d++)\}|(?P<times>\\times|\\cdot)|(?P<grouping>(?<=\d)\\,(?=\d{3}\b))"
    r"|\{(?P<comma>,)\}|(?P<empty>\\emptyset|\\varnothing)|(?P<infinite>\\infty)"
    r"|\\(?P<escaped>[{}_%#&$])|(?P<space>\\[,;: ]|\\q?quad|~)|\\!"
    r"|\\displaystyle"
    rf"|(?P<string>{QUOTED_IN_LINE})"
)
_ESCAPED = re.compile(r"(?<!\\)\\([{}_%#&$ ])")
_TYPESET = str.maketrans("‘’“”−–\u202f。、【】", "''\"\"-- .,[]", "\u200b\ufeff") | {
    ord("∞"): "inf"
}
_TYPESET |= {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # the full-width forms of ASCII
_NOT_ASCII = re.compile(
    rf"{QUOTED_IN_LINE}|[“‘](?P<typeset>[^“‘”’\n]*+)[”’]|(?P<sign>[^\x00-\x7f])"
)
_LATEX_QUOTES = re.compile(r"``([^`\n]*?)''|(?<![`\w])`([^`'\n]*+)'")
# What a server leaves in when it is told to keep special tokens, and the reply's own wrapper.
_CHAT_TOKEN = re.compile(
    r"<[|\uff5c][\w▁]++[|\uff5c]>|<turn\|>|</?(?i:s|response|reply)>"
    r"|<(?:(?:seed:)?[be]os|pad|unk|end_of_turn|EOS_TOKEN|PAD)>|\[(?:PAD|END[ A-Z_-]*RESPONSE)\]"
)
_KEPT_OR_TOKEN = re.compile(
    rf"({QUOTED_IN_LINE}|<\|(?:begin|end)_of_box\|>"
    rf"|\[ANSWER\](?:(?!\[/?ANSWER\])[\s\S])*+\[/ANSWER\])|{_CHAT_TOKEN.pattern}"
)
_SYMBOLS = {"empty": "set()", "infinite": "inf", "space": " ", "times": "*"}
_MAX_LAYERS = 8


def unwrapped(text: str) -> str:
    for _ in range(_MAX_LAYERS):
        text = text.strip()
        inner = _peeled(text)
        if inner is None:
            break
        text = inner
    return text


def unfenced(text: str) -> str | None:
    """What a code fence holds, if `text` is one. The closing fence may have been left out."""
    fence = _FENCE.match(text)
    return text[fence.end() :].removesuffix(fence[1]) if fence else None


def retyped(text: str) -> str:
    """With a typesetter's quotes and signs as a programmer's. What a string holds is kept."""

    def plain(found: re.Match[str]) -> str:
        if found["typeset"] is not None:
            return found["typeset"].join(2 * found[0][0].translate(_TYPESET))
        return found[0].translate(_TYPESET) if found["sign"] else found[0]

    return text if text.isascii() else _NOT_ASCII.sub(plain, text)


def without_chat_tokens(text: str) -> str:
    return _KEPT_OR_TOKEN.sub(r"\1", text) if _CHAT_TOKEN.search(text) else text


def boxed(text: str) -> list[tuple[int, int, str]]:
    """Where each `\\boxed{}` starts and ends, and what it holds, with the LaTeX taken out."""
    found, position = [], 0
    while _BOX.search(text, position) and (box := _OUT_OF_BOX.search(text, position)):
        position = box.end()
        if not box["box"]:
            continue
        depth = 1
        for token in _IN_BOX.finditer(text, position):
            opens = token.lastgroup == "open" or bool(_BOX.fullmatch(token[0]))
            depth += opens - (token.lastgroup == "close")
            if not depth:
                found.append((box.start(), token.end(), _plain(text[position : token.start()])))
                position = token.end()
                break
        else:
            break
    return found


def _peeled(text: str) -> str | None:
    if (inner := unfenced(text)) is not None:
        return inner
    if _ESCAPED_LIST.match(text) and text.endswith("\\]"):  # Markdown's escapes, and no formula
        return text[1:-2] + "]"
    for pair in (*_MARKDOWN, *_MATH):
        opening, closing = pair
        if len(text) > 2 * len(opening) and text.startswith(opening) and text.endswith(closing):
            inner = text[len(opening) : -len(closing)]
            return _plain(inner) if pair in _MATH and not _BOX.search(inner) else inner
    if element := _ELEMENT.fullmatch(text) or _UNDERLINED.fullmatch(text):
        return element[2]
    if not text.isascii() and (plain := _EMOJI.sub("", text)) != text:
        return plain
    if _BOX.match(text) and (found := boxed(text)) and found[0][:2] == (0, len(text)):
        return found[0][2]
    if text.endswith((".", ";")) and not text.endswith(".."):
        return text[:-1]
    if text.endswith("**"):  # the bold began before a label
        return text[:-2]
    if text.endswith("\n```") and text.count("```") == 1:  # the fence began before the tag
        return text[:-3]
    return text[1:] if text.startswith((":", "> ")) else None


def _plain(latex: str) -> str:
    latex = _SPELLING.sub(lambda command: _SPELT[command[1]], _SIZE.sub("", latex))
    for _ in range(_MAX_LAYERS if _NESTED.search(latex) else 0):
        latex = _NESTED.sub(r"\1", latex)
    return _COMMAND.sub(_meaning, _LATEX_QUOTES.sub(r'"\1\2"', latex))


def _meaning(command: re.Match[str]) -> str:
    kind = command.lastgroup
    if kind in ("words", "string"):
        return _ESCAPED.sub(r"\1", command[kind])
    if kind == "under":
        return f"{command['over']}/{command['under']}"
    if kind == "power":
        return f"**{command[kind]}"
    if kind in ("comma", "escaped"):
        return command[kind]
    return _SYMBOLS.get(kind or "", "")
