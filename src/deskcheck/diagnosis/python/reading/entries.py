"""Reads reasoning that goes line by line: numbered lines, quoted statements, comments, tables."""

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from deskcheck.diagnosis.claims import Claim, ClaimKind
from deskcheck.diagnosis.python.likeness import agrees
from deskcheck.diagnosis.python.outline import Outline
from deskcheck.diagnosis.python.reading.phrases import ITERATION, literal_at, table_rows
from deskcheck.diagnosis.python.reading.prose import LEAPS, TAKES_BACK, Prose
from deskcheck.diagnosis.python.run import Execution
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
_MOST_ENTRIES = 3000
_ELSEWHERE = re.compile(r"</think>|iteration \d|\b(?:skip|repeat|same|again|last)", re.IGNORECASE)


@dataclass(frozen=True)
class _Entry:
    """What the model says of one execution of one statement."""

    lines: frozenset[int]  # several where the quoted statement stands more than once
    start: int
    end: int
    numbered: bool  # it gave the line's number, not its text
    claims: tuple[Claim, ...]  # with no expression for the statement's own value or test


def place_by_line(run: Execution, prose: Prose, claims: list[Claim]) -> list[Claim]:
    """Each claim at its statement's next visit. Empty if the text does not go line by line."""
    entries = _renumbered(run, list(_entries(prose, claims, run.source)))
    if len(entries) < 2 or not _is_a_trace(run, prose, entries):
        return []
    before = [claim for claim in claims if claim.end <= entries[0].start]
    after = [claim for claim in claims if claim.start >= entries[-1].end]
    placed: list[Claim] = []
    reached, read = -1, entries[0].start
    for entry in entries:
        steps = sorted(step for line in entry.lines for step in run.steps_of[line])
        # A statement that calls a function may be told after the steps of that call.
        ahead = [step for step in steps if step > reached or run.end_of(step) > reached > step]
        gap = prose.text[read : entry.start]
        moves = any(words.search(gap) for words in (LEAPS, TAKES_BACK, _ELSEWHERE))
        options = [*ahead, *steps] if moves else [*ahead[:1], *({reached} & {*steps})]
        step = next((one for one in options if _fits(run, entry, one)), next(iter(ahead), None))
        if step is not None:
            placed += _claims_at(run, entry, step)
            reached = run.end_of(step) if step < reached and step in ahead else step
        read = entry.end
    unplaced = (
        one
        for one in (*before, *after)
        if one.expression not in ("", ITERATION) or one.kind == "result"
    )
    return sorted(
        [*placed, *(c for c in unplaced if not prose.is_supposed(c))], key=lambda c: c.start
    )


def _is_a_trace(run: Execution, prose: Prose, entries: list[_Entry]) -> bool:
    rows = range(prose.row(entries[0].start), prose.row(entries[-1].end) + 1)
    written = sum(bool(prose.text[slice(*prose.row_span(row))].strip()) for row in rows)
    covered = sum(prose.row(entry.end) - prose.row(entry.start) + 1 for entry in entries)
    lines = [min(entry.lines) for entry in entries]
    annotated_once = lines == sorted(set(lines)) and any(len(run.steps_of[n]) > 2 for n in lines)
    return (
        covered >= 0.6 * written
        and sum(bool(entry.claims) for entry in entries) >= 0.5 * len(entries)
        and (all(entry.numbered for entry in entries) or not annotated_once)
    )


def _fits(run: Execution, entry: _Entry, step: int) -> bool:
    """Whether the trace bears out its plain variables and its branch there."""
    for claim in entry.claims:
        true = [run.text_at(claim.expression, at) for at in (step - 1, run.end_of(step))]
        if claim.kind == "condition" and run.steps[step].branch is not None:
            true = [str(run.steps[step].branch)]
        if true[-1] and not any(agrees(run.value(t), run.value(claim.claimed)) for t in true):
            return False
    return True


def _claims_at(run: Execution, entry: _Entry, step: int) -> Iterator[Claim]:
    """The first says only that the model has come to the step."""
    statement, during = run.at(step), ((step, step),)
    ends = any(one.kind == "condition" and one.claimed == "False" for one in entry.claims)
    if ends and run.steps[step].kind == "for" and run.steps[step].branch:
        return  # the model ends the loop, and so does not come to this iteration
    yield Claim("value", "True", "True", entry.start, entry.start, during=during)
    for claim in entry.claims if run.steps[step].kind != "for" or run.steps[step].branch else ():
        own = _own_expression(claim.kind, statement.node if statement else None)
        if expression := claim.expression or (own and ast.unparse(own)):
            kind = "value" if own and claim.kind == "result" else claim.kind
            yield replace(claim, kind=kind, expression=expression, during=during)


def _own_expression(kind: ClaimKind, node: ast.stmt | None) -> ast.expr | None:
    """What a bare value or truth, written beside a statement, is the value of."""
    if kind == "condition":
        return node.test if isinstance(node, ast.If | ast.While) else None
    if isinstance(node, ast.Return):
        return node.value
    if kind == "value" and isinstance(node, ast.Assign) and len(node.targets) == 1:
        return node.targets[0]
    return node.target if kind == "value" and isinstance(node, ast.AugAssign) else None


def _entries(prose: Prose, claims: list[Claim], source: Outline) -> Iterator[_Entry]:
    marks = _marks(prose, source)[:_MOST_ENTRIES]
    starts = [claim.start for claim in claims]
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
        own = [
            _updated(claim, prose, source)
            for claim in inside
            if claim.end > after and claim.kind != "condition" and claim.expression != ITERATION
            if not prose.is_supposed(claim)
        ]
        own = list({claim.expression: claim for claim in own}.values())  # the last word on each
        own = own or list(_bare_value(prose, after, row_end, source))
        words = _TRUTH.finditer(prose.text, after, end)
        free = [
            w for w in words if not any(c.expression and c.start <= w.start() < c.end for c in own)
        ]
        for word in free[-1:]:
            own.append(Claim("condition", "", str(bool(word["yes"] or word["aye"])), start, end))
        yield _Entry(lines, start, end, numbered, tuple(own))


def _renumbered(run: Execution, entries: list[_Entry]) -> list[_Entry]:
    """Models count lines from the `def`, or from 0, as well as from the top."""
    source = run.source

    def moved(entry: _Entry, shift: int) -> _Entry:
        line = source.start_of(min(entry.lines) + shift)
        return replace(entry, lines=frozenset({line or 0})) if entry.numbered else entry

    def fit(shift: int) -> int:
        return sum(
            claim.expression in statement.writes
            or (claim.kind == "condition" and statement.is_test)
            or (claim.kind == "result" and isinstance(statement.node, ast.Return))
            for entry in entries[:40]
            for statement in filter(None, map(source.at, moved(entry, shift).lines))
            for claim in entry.claims
            if run.steps_of[statement.line]
        )

    first = run.steps[0].line if run.steps else 1
    shift = max(dict.fromkeys((0, first - 1, first, 1, -1)), key=fit)
    statements = {s.line for s in source.statements if not s.is_definition}
    return [one for entry in entries if (one := moved(entry, shift)).lines & statements]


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
    if found and (found[0] not in ("True", "False") or claim.claimed in ("True", "False")):
        return replace(claim, claimed=found[0], end=found[1])
    return claim


def _bare_value(prose: Prose, start: int, end: int, source: Outline) -> Iterator[Claim]:
    """A value with no name, as in "`x += 1` -> 4"."""
    joint = re.compile(r"[`*\s]*(?:->|→|=>|#|gives)[`*\s]*").match(prose.text, start, end)
    found = joint and literal_at(prose.text, joint.end(), source.names, end)
    if found and not prose.text[found[1] : end].strip("`*. "):
        yield Claim("value", "", found[0], prose.row_span(prose.row(start))[0], found[1])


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
