"""Reads reasoning that goes line by line: numbered lines, quoted statements, comments, tables."""

import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass

from deskcheck.diagnosis.python.outline import Outline
from deskcheck.diagnosis.python.reading.claims import Claim, Prose
from deskcheck.diagnosis.python.reading.phrases import literal_at, table_rows
from deskcheck.languages.python.parsing import squeezed

_NUMBERED = re.compile(
    r"\W*(?:(?:step )?\d+\W+)?(?:(?:then|next|now),? )?(?:(?:at|on|after|executing|back to) )?"
    r"\W*(?:line|ln|l)\W{0,2}(\d{1,5})\b(?! ?[-–] ?\d)",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"[(\[](?:line |L)(\d{1,5})[)\]]", re.IGNORECASE)
_LEAD = re.compile(
    r"[\s>*#•|-]*(?:\[LINE\]|(?:step )?\d+[\s.):|*]+)?[\s*]*"
    r"(?:(?:execute|run|check|test)\w*:? )?`?",
    re.IGNORECASE,
)
_TICKED = re.compile(r"`([^`\n]+)`")
_TRUTH = re.compile(
    r"\b(?:(?P<no>false|not (?:true|taken|met|satisfied|entered)|fails|does not hold|exhausted"
    r"|no more|loop (?:ends|is over|finishes|done|exits))|(?P<yes>true|taken|holds))\b"
    r"|[?:>→] *(?:(?P<nay>no)|(?P<aye>yes))\b",
    re.IGNORECASE,
)
_QUOTATION_END = re.compile(r"\s*+(?::?\s*+(?:#|->|→|=>|\||\[/LINE|$)|:)|  ")
_ONWARD = re.compile(r"[` ]*(?:->|→|=>)[` ]*")
_ROWS_OF_AN_ENTRY = 6
_MAX_ENTRIES = 3000


@dataclass(frozen=True)
class TraceEntry:
    """What the model says of one execution of one statement."""

    lines: frozenset[int]  # several where the quoted statement stands more than once
    start: int
    end: int
    numbered: bool  # it gave the line's number, not its text
    values: tuple[Claim, ...]  # the last word on each variable
    result: Claim | None
    branch: bool | None  # what it says of a test, if the statement turns out to have one
    bare: str | None  # a value with no name, as in "`x += 1` -> 4"


def read_entries(prose: Prose, claims: list[Claim], source: Outline) -> list[TraceEntry]:
    """`claims` are in the order of the text."""
    marks = _marks(prose, source)[:_MAX_ENTRIES]
    starts = [claim.start for claim in claims]
    entries = []
    for place, (row, lines, numbered, after) in enumerate(marks):
        start, row_end = prose.row_span(row)
        following = marks[place + 1][0] if place + 1 < len(marks) else prose.rows
        end = row_end
        for more in range(row + 1, min(following, row + _ROWS_OF_AN_ENTRY)):
            first, last = prose.row_span(more)
            if not _goes_on(prose.text[start:row_end], prose.text[first:last]):
                break
            end = last
        inside = claims[bisect_left(starts, start) : bisect_left(starts, end)]
        own = [claim for claim in inside if claim.end > after and not prose.is_supposed(claim)]
        values = {
            c.subject: _updated(c, prose, source) for c in own if c.kind == "value" and c.names
        }
        result = next((claim for claim in reversed(own) if claim.kind == "result"), None)
        words = [
            word
            for word in _TRUTH.finditer(prose.text, after, end)
            if not any(claim.start <= word.start() < claim.end for claim in values.values())
        ]
        branch = bool(words[-1]["yes"] or words[-1]["aye"]) if words else None
        bare = None if values else _bare_value(prose, after, row_end, source)
        entries.append(
            TraceEntry(lines, start, end, numbered, tuple(values.values()), result, branch, bare)
        )
    return entries


def _goes_on(row: str, following: str) -> bool:
    """Whether the next row still belongs to this one: it is indented, or lists the state."""
    indents = [len(text) - len(text.lstrip()) for text in (row, following)]
    listed = re.match(
        r"\W*(?:state|now|variables|locals|wait|no,|oops)|\s*(?:#|->|→|=>)", following, re.I
    )
    return bool(following.strip()) and (indents[1] > indents[0] or bool(listed))


def _updated(claim: Claim, prose: Prose, source: Outline) -> Claim:
    """Here `x = 3 -> 5` can only mean that x is now 5."""
    arrow = _ONWARD.match(prose.text, claim.end)
    found = literal_at(prose.text, arrow.end(), source.names) if arrow else None
    if found and (found[0] not in ("True", "False") or claim.stated in ("True", "False")):
        return Claim("value", claim.subject, found[0], claim.start, found[1], claim.names)
    return claim


def _bare_value(prose: Prose, start: int, end: int, source: Outline) -> str | None:
    joint = re.compile(r"[`*\s]*(?:->|→|=>|#|gives)[`*\s]*").match(prose.text, start, end)
    found = joint and literal_at(prose.text, joint.end(), source.names, end)
    return found[0] if found and not prose.text[found[1] : end].strip("`*. ") else None


def _marks(prose: Prose, source: Outline) -> list[tuple[int, frozenset[int], bool, int]]:
    """Each row that names a statement: its lines, whether by number, and where the naming ends."""
    quotable: dict[str, set[int]] = defaultdict(set)
    for statement in source.statements:
        text = squeezed(statement.text)
        spellings = [text, f"el{text}", text[2:]] if statement.kind == "if" else [text]
        for spelling in spellings:
            quotable[spelling].add(statement.line)
    tabled = {
        prose.row(start): (int(prose.text[start:end]), end)
        for cells in table_rows(prose)
        for title, start, end in cells
        if title.lower().startswith("line") and re.fullmatch(r"\d{1,5}", prose.text[start:end])
    }
    marks = []
    for row in range(prose.rows):
        start, end = prose.row_span(row)
        end = min(end, start + 600)
        named = _NUMBERED.match(prose.text, start, end) or _BRACKETED.search(prose.text, start, end)
        if number := tabled.get(row) or (named and (int(named[1]), named.end())):
            quoted = _quotation(prose.text, number[1], end, quotable)
            marks.append((row, frozenset({number[0]}), True, quoted[1] if quoted else number[1]))
        elif quoted := _quotation(prose.text, start, end, quotable):
            marks.append((row, quoted[0], False, quoted[1]))
    return marks


def _quotation(
    text: str, start: int, end: int, quotable: dict[str, set[int]]
) -> tuple[frozenset[int], int] | None:
    """The statement that the row opens with, or is the first to have in backticks."""
    ticked = _TICKED.search(text, start, end)
    quoted = squeezed(ticked[1]).removesuffix(":") if ticked else ""
    if ticked and ticked.start() - start < 40 and quoted in quotable:
        return frozenset(quotable[quoted]), ticked.end()
    lead = _LEAD.match(text, start + (text[start : start + 1] in (":", ")")), end)
    first = lead.end() if lead else start
    for stop in _QUOTATION_END.finditer(text, first, end):
        if lines := quotable.get(squeezed(text[first : stop.start()])):
            return frozenset(lines), stop.start()
    return None
