"""What a response says of calls of the function, and whether they are the call that was asked."""

import re
from collections.abc import Iterator
from typing import Any

from deskcheck.grading import qualifiers
from deskcheck.grading.marks import TRIES, Asked, Likeness, Passage
from deskcheck.grading.phrases import GIVES, IS, ITEM, values_at
from deskcheck.grading.quoting import bracket_end, first_statement, unquoted
from deskcheck.languages.python.values.literals import STRING

_LINK = re.compile(
    r"[`*$]*+ ?(?:={1,3}|->|=>|→|(?:\)? *+#|\)?; *+//)(?: ?Output:| ?[-=]>)?|\n(?!>>>))"
    rf"|[`*$,]*+(?:{IS}| {GIVES})"
)
_MESSAGE = re.compile(rf", ?{STRING}\Z")  # of an assertion
_COMPARES = re.compile(
    r"(?:assertEqual|assert_eq!|assert\.(?:deep|strict|deepStrict)?[Ee]qual)\(\Z"
)
_EXPECTS = re.compile(r"assert(?:Array)?Equals\((.+),")  # JUnit's, which has the call last
_RECEIVER = re.compile(r"(?:new )?\b[A-Z]\w*(?:\(\))?(?:\.|::)\Z")
_ASSERTS = re.compile(r"^assert \w++\(", re.MULTILINE)


def results(text: str, asked: Asked[Any]) -> Iterator[Passage]:
    """From `assert f(1) == 2`, "f(1) raises KeyError" and their like, the last first."""
    for start, close, values in spoken_of(text, asked):
        if not qualifiers.is_doubted(text, start):
            for value, end in values:
                held = text[start:close] if asked.wanted == "input" else value
                yield Passage(held, "statement", start, end)


def likeness(text: str, asked: Asked[Any], default: Likeness = Likeness.SAME) -> Likeness:
    """How near the text comes to naming the call that was asked. `default` if it names none."""
    each = (
        asked.likeness(text[text.index("(", start) + 1 : close - 1], value or None)
        for start, close, values in spoken_of(text, asked)
        for value, _ in values or [("", close)]
    )
    return max(each, default=Likeness.OTHER if _ASSERTS.search(text) else default)


def spoken_of(text: str, asked: Asked[Any]) -> Iterator[tuple[int, int, list[tuple[str, int]]]]:
    """Where each call starts and ends, the last first, with what may be said to be its result."""
    name = asked.entry_point.replace("::", ".").rpartition(".")[2]
    if f"{name}(" not in text:
        return
    for call in unquoted(re.compile(rf"(?<!\w)(?<!def ){re.escape(name)}\("), text)[
        : -2 * TRIES : -1
    ]:
        start, close = call.start(), bracket_end(text, call.end() - 1)
        line = text[text.rfind("\n", 0, start) + 1 : start].strip()
        line = _RECEIVER.sub("", line) if asked.entry_point != name else line
        link, values = _LINK.match(text, close), []
        if link and (link[0] != "\n" or line == ">>>"):
            said = first_statement(text[link.end() :])
            end = text.find(said, link.end()) + len(said)
            if line in ("assert(", "assert!(", "console.assert("):
                end = bracket_end(text, text.rindex("(", 0, start))
                values = [(text[link.end() : end - 1], end)]
            elif line in ("", ">>>", "assert", "print(", "console.log(") and not ITEM.match(
                f"\n{said}"
            ):
                values = [(_MESSAGE.sub("", said) if line == "assert" else said, end)]
            values += values_at(text, link.end())
        elif text.startswith(".equals(", close):
            end = bracket_end(text, close + len(".equals"))
            values = [(text[close + len(".equals(") : end - 1], end)]
        elif line.startswith("assert ") and line.endswith("=="):
            values = [(line[len("assert ") : -len("==")], close)]
        elif expects := _EXPECTS.fullmatch(line):
            values = [(expects[1], close)]
        elif _COMPARES.search(line) and text.startswith(",", close):
            end = bracket_end(text, text.rindex("(", 0, start))
            values = [(text[close + 1 : end - 1], end)]
        yield start, close, values
