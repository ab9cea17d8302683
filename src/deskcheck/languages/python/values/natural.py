"""Whether an answer is the repr that Python itself would print, however it is spaced."""

import re

from deskcheck.languages import Unreadable
from deskcheck.languages.python.values.comparing import same_value
from deskcheck.languages.python.values.objects import as_record
from deskcheck.languages.python.values.reading import read_value

_PIECE = re.compile(r"""'[^'\n]*'|"[^"\n]*"|[\w.]+|(?<=\w) +(?=\w)|\S""")


def is_natural(text: str, natural: str) -> bool:
    if _pieces(text) == _pieces(natural):
        return True
    try:
        said, truth = (read_value(one, other=as_record) for one in (text, natural))
    except Unreadable:
        return False
    return same_value(said, truth)


def _pieces(text: str) -> list[str]:
    """`Version("1.0")` is as good as `<Version('1.0')>`. A table may be spaced in any way."""
    bare = re.sub(r"<(?=\w+\()|(?<=\))>", "", " ".join(text.split()) if "\n" in text else text)
    pieces = _PIECE.findall(bare)
    return [f"'{one[1:-1]}'" if one[0] == '"' and len(one) > 1 else one for one in pieces]
