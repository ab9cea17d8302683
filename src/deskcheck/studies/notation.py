"""Tells a model how to write a value that is no literal, and how far it may round a float."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from deskcheck.languages import language_of
from deskcheck.languages.rounding import holds_long_float
from deskcheck.records import Case, Program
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
        "Write an enum's member as its class, a dot and its name, and several flags as their "
        "class called on their sum.",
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
        "Write a Series as a call of `Series` on a list, and a DataFrame as a call of `DataFrame` "
        "on a dict of lists. Give each its `index`, unless that is 0, 1, 2 and so on.",
    ),
}
_FLOATS = re.compile(r"\b(?:float|math|numpy)\b| / |\d\.\d")
_ROUNDING = "A long float may be rounded to six digits, if that leaves it two decimals."
_WHILE_READ = " An exception that it raises meanwhile counts as the call's."


def how_to_write(program: Program, outcome: Outcome, of_result: bool = True) -> str:
    """Empty for a literal that a plain program gives, whose prompt must stay as it was released.

    The sentences follow the program's words, so that they say little of its result.
    """
    if program.entry_point == SCRIPT:
        return ""
    source = f"{program.code}\n{program.setup}"
    if program.language == "python":
        said = _forms(program, source, outcome, of_result)
    else:
        said = [language_of(program).how_to_write(outcome)]
    if program.rounded and (_FLOATS.search(source) or re.search(r"\d\.\d", outcome.value or "")):
        said.append(_ROUNDING)
    return " ".join(filter(None, said))


def _forms(program: Program, source: str, outcome: Outcome, of_result: bool) -> list[str]:
    forms = _FORMS.keys() & outcome.forms
    if not (forms or program.setup or program.environment or sections(program.code)):
        return []
    return [
        sentence + _WHILE_READ * (form == "iterator" and of_result)
        for form, (signs, sentence) in _FORMS.items()
        if form in forms or re.search(signs, source)
    ]


def tolerant(case: Case) -> Case:
    """For studies that make inputs: the last digits of a float say nothing of following code."""
    if holds_long_float(case.outcome.value or ""):
        return replace(case, program=replace(case.program, rounded=True))
    return case


def for_grader(details: Mapping[str, Any], program: Program, outcome: Outcome) -> dict[str, Any]:
    """A question's details, with what else its grader is to accept."""
    more = {"repr": outcome.repr, "rounded": program.rounded}
    return {**details, **{key: value for key, value in more.items() if value}}
