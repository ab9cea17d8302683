"""Reads what a model says that a call throws."""

import re
from collections.abc import Mapping

from deskcheck.languages.native.records import is_enum_member

_CLASS = r"[`*'\"]*+(?P<path>(?:\w++(?:\.|::))*+)(?P<name>[A-Za-z_]\w*+)[`*'\"]*+"
_REMARK = (
    r"(?: (?:exception|error|panic))?(?: (?:is|will be|would be) (?:raised|thrown))?\.?"
    r"(?P<remark>\s*+[:(,\n][\s\S]*+| (?:-|//|because|since|due to) .*+)?"
)
_VERB = (
    r"(?i:(?:(?:it|this|the (?:call|code|function|method|program)) )?(?:will |would )?"
    r"[\"'`*]*+(?:raise[sd]?|throws?|panics?(?: with)?)[\"'`*]*+)"
)
_SAID = re.compile(rf"{_VERB}[:\s]++(?:an? |the |new )?{_CLASS}{_REMARK}")
_NAMED = re.compile(
    rf"(?:Uncaught |Exception in thread \"\w+\" |[Aa]n? )?(?!['\"]){_CLASS}{_REMARK}"
)
_HEDGE = re.compile(r"\bor (?:maybe |an? )?(?:raises|throws|returns|[\w:]*(?:Error|Exception|::))")
_PANIC = re.compile(rf"{_VERB}(?![\w(])|thread '\w+'.* panicked|attempt to |index out of bounds")
# The rest of C++'s end in `_error` or begin `bad_`.
_STANDARD = ("out_of_range", "invalid_argument")
_UNNAMED = "Error"  # it predicts a failure, but names no class


def class_of(message: str, classes: Mapping[str, str]) -> str | None:
    """By the message's beginning, since a program's own words may hold anything."""
    return next((name for name, words in classes.items() if re.match(words, message)), None)


def _class_in(text: str, classes: Mapping[str, str]) -> str | None:
    """The one that a model quotes the message of or, failing that, names in its own way."""
    letters = re.sub(r"[^a-z]", "", text.lower())
    quoted = [name for name, words in classes.items() if words and re.search(words, text)]
    named = quoted or [name for name, words in classes.items() if words and name.lower() in letters]
    return named[0] if len(named) == 1 else None


def predicted(text: str, code: str, classes: Mapping[str, str]) -> str | None:
    """The class that is named. `classes` is for a language whose errors have only messages."""
    said = _SAID.fullmatch(text)
    found = said or _NAMED.fullmatch(text)
    if found and not said and is_enum_member(found["name"], code):
        return None
    if found and _HEDGE.search(found["remark"] or ""):
        return None
    if found and (found["name"] in classes or _is_error(found["name"], code)):
        return found["name"]
    if classes and _PANIC.match(text):
        return _class_in(text, classes) or _UNNAMED
    if said and said["name"] in ("exception", "error") and not said["path"]:
        return _UNNAMED
    return said and said["name"]


def _is_error(name: str, code: str) -> bool:
    throws = re.search(rf"\bthrow (?:new )?{name}\s*[({{]", code)
    return bool(
        throws or name in _STANDARD or re.fullmatch(r"\w*(Error|Exception|_error)|bad_\w+", name)
    )
