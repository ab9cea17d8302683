"""Whether an answer is the repr that Python itself would print, however it is spaced."""

import re

from deskcheck.languages import Unreadable
from deskcheck.languages.python.values.comparing import same_value
from deskcheck.languages.python.values.objects import as_record
from deskcheck.languages.python.values.reading import read_value

_PIECE = re.compile(r"""'[^'\n]*'|"[^"\n]*"|[\w.]+|\S""")


def is_natural(text: str, natural: str) -> bool:
    if _pieces(text) == _pieces(natural):
        return True
    try:
        said, truth = (read_value(one, other=as_record) for one in (text, natural))
    except Unreadable:
        return False
    return same_value(said, truth)


def _pieces(text: str) -> list[str]:
    """`Version('1.0')` is as good as `<Version('1.0')>`."""
    return [
        one.replace('"', "'") for one in _PIECE.findall(re.sub(r"<(?=\w+\()|(?<=\))>", "", text))
    ]
