"""Tells a model how to write a value that is no literal."""

import re
from collections.abc import Mapping
from typing import Any

from deskcheck.records import Program
from deskcheck.sandbox.protocol import MOST_ITEMS, SCRIPT, Outcome, sections

# By form: the words in a program that suggest it, and how it is written.
_FORMS = {
    "object": (
        r"\bclass \w",
        "Write an object as its class's name with every attribute that it holds as a keyword "
        "argument, or as its repr.",
    ),
    "enum": (
        r"\b(?:\w*Enum|\w*Flag)\b",
        "Write an enum's member as its class, a dot and its name.",
    ),
    "time": (r"\bdatetime\b", "Write a date, a time or a timedelta as its repr."),
    "path": (r"\bpathlib\b", "Write a path as its repr."),
    "iterator": (
        r"\b(?:yield|itertools|__next__)\b|\b(?:iter|map|zip|filter|reversed)\(",
        "Write a generator or another iterator as a list of the items that it yields, reading any "
        f"inner one as it comes. If it has more than {MOST_ITEMS}, give the first {MOST_ITEMS} and "
        "then `...`.",
    ),
    "coroutine": (r"\basync def\b", "A coroutine is awaited, and its result counts."),
    "numpy": (r"\bnumpy\b", "Write a NumPy scalar as a number, and an array as nested lists."),
    "pandas": (
        r"\bpandas\b",
        "Write a Series as a dict from its index to its values, and a DataFrame as a call of "
        "`DataFrame` with a dict of its columns' lists and, unless that is 0, 1, 2 and so on, "
        "its `index`.",
    ),
}
_WHILE_READ = " An exception that it raises meanwhile counts as the call's."


def how_to_write(program: Program, outcome: Outcome, of_result: bool = True) -> str:
    """Empty for a literal that a plain program gives, whose prompt must stay as it was released.

    The sentences follow the program's words, so that they say little of its result.
    """
    if program.language != "python" or program.entry_point == SCRIPT:
        return ""
    if not (outcome.forms or program.setup or program.environment or sections(program.code)):
        return ""
    source = f"{program.code}\n{program.setup}"
    said = [
        sentence + _WHILE_READ * (form == "iterator" and of_result)
        for form, (signs, sentence) in _FORMS.items()
        if form in outcome.forms or re.search(signs, source)
    ]
    if program.atol:
        said.append(f"A float may be off by up to {program.atol:g}.")
    return " ".join(said)


def with_repr(details: Mapping[str, Any], outcome: Outcome) -> dict[str, Any]:
    """A question's details, with the natural repr that its grader accepts too."""
    return {**details, "repr": outcome.repr} if outcome.repr else dict(details)
