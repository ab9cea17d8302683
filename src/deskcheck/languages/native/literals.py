"""The numbers, strings and characters of the languages that descend from C."""

import re

from deskcheck.languages.language import Unreadable
from deskcheck.languages.native.notation import Notation
from deskcheck.languages.native.values import CHAR, STRING, Value

NUMBER = re.compile(
    r"(?P<radix>0[xX][\da-fA-F_']+|0[bB][01_']+|0o[0-7_]+)(?P<after>\w*)"
    r"|(?P<digits>(?:\d(?:[\d_]|'(?=\d))*+(?P<point>\.(?!\.|[a-zA-Z_]{2})[\d_]*+)?|(?P<bare>\.\d++))"
    r"(?P<power>[eE][-+]?\d++)?)(?P<suffix>\w*)"
)
QUOTED = re.compile(
    r"""R"(?P<fence>\w*)\((?P<raw>.*?)\)(?P=fence)"|r(?P<hashes>#*)"(?P<bare>.*?)"(?P=hashes)"""
    r"""|(?P<byte>b)?(?P<quote>["'`])(?P<body>(?:(?!(?P=quote))[^\\]|\\.)*+)(?P=quote)(?:sv?\b)?""",
    re.DOTALL,
)
_ESCAPE = re.compile(
    r"\\(?:u\{(?P<braced>[\da-fA-F]{1,6})\}|u(?P<short>[\da-fA-F]{4})|U(?P<long>[\da-fA-F]{8})"
    r"|x(?P<hex>[\da-fA-F]{1,2})|(?P<octal>[0-3][0-7]{2}|[0-7]{1,2})|(?P<other>.))",
    re.DOTALL,
)
_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "\n": ""}
_MOST_DIGITS = 4000


def number(found: re.Match[str], notation: Notation) -> Value:
    digits = re.sub("[_']", "", found["radix"] or found["digits"])
    suffix = (found["after"] or found["suffix"] or "").lower()
    fractional = found["point"] or found["bare"] or found["power"]
    plain = notation.fraction if fractional else notation.whole
    type_ = notation.suffixes.get(suffix) if suffix else plain
    if type_ is None or (fractional and type_.kind == "int") or len(digits) > _MOST_DIGITS:
        raise Unreadable(f"{found[0]:.40} is no number")
    if fractional:
        return Value(type_, float(digits))
    if re.fullmatch(r"0\d+", digits):  # octal to a compiler, and padded to a person
        raise Unreadable(f"{digits:.40} begins with a zero")
    whole = int(digits, 0)
    return Value(type_, whole if type_.kind == "int" else float(str(whole)))


def quoted(found: re.Match[str], notation: Notation) -> Value:
    if found["quote"] is None:
        return Value(STRING, found["raw"] or found["bare"] or "")
    if found["quote"] == "`" and (notation.typed or re.search(r"(?<!\\)\$\{", found["body"])):
        raise Unreadable("a template would have to be run")

    def meant(escape: re.Match[str]) -> str:
        if (other := escape["other"]) is not None:
            return "\a" if other == "a" and notation.text == "utf-8" else _LETTERS.get(other, other)
        code = _code(escape)
        is_byte = notation.text == "utf-8" and escape.lastgroup in ("hex", "octal") and code > 127
        return chr(0xDC00 + code if is_byte else code)

    try:
        text = joined(_ESCAPE.sub(meant, found["body"]), notation)
    except (ValueError, OverflowError):
        raise Unreadable("a string holds no character of this language") from None
    is_char = found["quote"] == "'" and notation.typed and len(notation.units(text)) == 1
    if found["byte"]:
        if not (is_char and "u8" in notation.types):
            raise Unreadable("a string of bytes")
        return Value(notation.types["u8"], ord(text))
    return Value(CHAR if is_char else STRING, text)


def spells_by_number(found: re.Match[str]) -> bool:
    """Whether a string gives a printable ASCII character by its code."""
    escapes = _ESCAPE.finditer(found["body"] or "")
    return any(one["other"] is None and 32 <= _code(one) < 127 for one in escapes)


def _code(escape: re.Match[str]) -> int:
    return int(escape[escape.lastgroup or ""], 8 if escape["octal"] else 16)


def joined(text: str, notation: Notation) -> str:
    """With the halves of each character put together, however it was spelt."""
    if notation.text == "utf-16":
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    errors = "surrogateescape" if notation.text == "utf-8" else "strict"
    return text.encode(errors=errors).decode(errors=errors)
