"""The value of one string or number token.

Python's own parser refuses NUL, lone surrogates and integers past 4,300 digits, and warns on
standard error about the stray backslashes that models write.
"""

import re
import unicodedata

STRING = (
    r"(?:'''(?:[^'\\]++|\\[\s\S]|'(?!''))*+'''"
    r'|"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"""'
    r"|'(?:[^'\\\n]++|\\[\s\S])*+'"
    r'|"(?:[^"\\\n]++|\\[\s\S])*+")'
)
PREFIX = r"(?i:br|rb|[bru])?"
NUMBER = r"0[xXoObB]\w++|(?:[0-9][0-9_]*+\.?[0-9_]*+|\.[0-9][0-9_]*+)(?:[eE][-+]?[0-9]++)?[jJ]?"

_BYTE_ESCAPE = re.compile(r"\\([0-7]{1,3}|x[0-9a-fA-F]{2}|[\s\S])")
_TEXT_ESCAPE = re.compile(
    r"\\([0-7]{1,3}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|N\{[^}]{1,99}\}|[\s\S])"
)
_SHORT_ESCAPES = {"\n": "", **dict(zip("\\'\"abfnrtv", "\\'\"\a\b\f\n\r\t\v", strict=True))}
_SAFE_DIGITS = 600  # under the lowest limit on digits that an interpreter can be given


def string(token: str) -> str | bytes:
    quoted = token.lstrip("bBrRuU")
    prefix = token[: len(token) - len(quoted)].lower()
    width = 3 if quoted[:3] in ("'''", '"""') else 1
    body = quoted[width:-width]
    if "b" in prefix and not body.isascii():
        raise ValueError("bytes can hold only ASCII characters")
    if "\\" in body and "r" not in prefix:
        body = (_BYTE_ESCAPE if "b" in prefix else _TEXT_ESCAPE).sub(_unescape, body)
    return body.encode("latin-1") if "b" in prefix else body


def number(token: str) -> int | float | complex:
    if token[:2].lower() in ("0x", "0o", "0b"):
        return int(token, 0)
    if token[-1] in "jJ":
        return complex(token)
    digits = token.replace("_", "")
    if not digits.isdigit():
        return float(token)
    if digits[0] == "0" and digits.strip("0"):
        raise ValueError("an integer cannot begin with 0")
    return _integer(digits)


def _integer(digits: str) -> int:
    if len(digits) <= _SAFE_DIGITS:
        return int(digits)
    half = len(digits) // 2
    scale: int = 10**half
    return _integer(digits[:-half]) * scale + _integer(digits[-half:])


def _unescape(match: re.Match[str]) -> str:
    escape = match[1]
    if escape[0] in "01234567":
        return chr(int(escape, 8))
    if len(escape) == 1:
        return _SHORT_ESCAPES.get(escape, match[0])
    if escape[0] == "N":
        return unicodedata.lookup(escape[2:-1])
    return chr(int(escape[1:], 16))
