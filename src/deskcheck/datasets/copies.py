"""Tells when two programs are the same code, and when one is a public test set's."""

import re
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from deskcheck.identity import digest
from deskcheck.languages.python.fingerprint import skeleton
from deskcheck.languages.python.parsing import PARSE_ERRORS

INDEX = Path(__file__).with_name("public_programs.tsv")
"""A line for each family of each public set: the set, the family, any family that it is joined to,
and its programs' fingerprints. `python -m tests.datasets.public_index` writes it."""

_TOKEN = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|//.*|/\*(?s:.*?)\*/|(\w+|\S)""")


class Public(NamedTuple):
    dataset: str
    family: str  # one name for all families that share code, in whichever sets


@lru_cache(maxsize=1024)
def fingerprint(code: str, language: str) -> str:
    """The same whatever the layout and the comments, and in Python whatever the names.

    Splits are drawn from it, so changing it moves questions from one to another.
    """
    if language == "python":
        with suppress(*PARSE_ERRORS):
            return digest(*skeleton(code))[:16]
    tokens = (text or token for text, token in _TOKEN.findall(code))
    return digest(*filter(None, tokens))[:16]


def public(fingerprint: str) -> Public | None:
    return _index()[0].get(fingerprint)


def public_family(name: str) -> str | None:
    return _index()[1].get(name)


@cache
def _index() -> tuple[dict[str, Public], dict[str, str]]:
    by_code, by_family = {}, {}
    for line in INDEX.read_text(encoding="utf-8").splitlines():
        dataset, family, joined, *codes = line.split("\t")
        by_family[family] = joined or family
        by_code.update(dict.fromkeys(codes, Public(dataset, joined or family)))
    return by_code, by_family
