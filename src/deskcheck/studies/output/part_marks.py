"""Part marks for the line-by-line trace that the `coc` style asks for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from deskcheck.grading.quoting import split_at
from deskcheck.languages import Unreadable
from deskcheck.languages.python.undone import converts
from deskcheck.languages.python.values import read_value, same_value
from deskcheck.sandbox.protocol import Trace

_ENTRY = re.compile(r"(?im)^[ \t*-]*+line (\d{1,6}):[ \t]*+(.*)")
_CONDITION = "(condition)"  # no variable is called so
_CLAIM = re.compile(r"(?P<name>[\w.]++) *+=(?!=) *+(.*)|condition ((?:True|False)\b.*)")
_REMARK = re.compile(r"(?:return|yield|raise)s?\b|(?:the )?loop ends")


@dataclass(frozen=True)
class TrueLine:
    line: int
    depth: int
    changed: frozenset[str]  # what an entry for it must give, which for a test is its condition
    state: Mapping[str, str]  # all that it may give


def true_lines(trace: Trace) -> list[TrueLine]:
    """In the order in which the statements begin."""
    lines: list[TrueLine] = []
    frames: dict[int, dict[str, str]] = {}
    for step in trace.steps:
        state = frames[step.frame] = frames.get(step.frame, {}) | step.changed
        changed = {name for name, value in step.changed.items() if not _has_no_text(value)}
        if step.branch is not None:
            state = state | {_CONDITION: str(step.branch)}
            changed |= {_CONDITION} if step.kind != "for" else set()
        if step.event in ("call", "line"):
            due = frozenset(changed if step.event == "line" else ())
            lines.append(TrueLine(step.line, step.depth, due, state))
    return lines


def share_right(text: str, truth: Sequence[TrueLine]) -> float:
    """The share that precedes the first slip, of the steps that change something and the answer.

    The prompt does not say whether a statement comes before the calls that it makes, or after.
    """
    entries = list(_entries(text))
    right = max(_count_right(entries, iter(truth)), _count_right(entries, _as_they_end(truth)))
    return right / (sum(bool(one.changed) for one in truth) + 1)


_Entry = tuple[int, dict[str, str] | None]  # None stands for values that cannot be read


def _count_right(entries: Sequence[_Entry], remaining: Iterator[TrueLine]) -> int:
    right = 0
    for entry in entries:
        true = next((one for one in remaining if one.changed or _holds(entry, one)), None)
        if true is None or not _holds(entry, true):
            break
        right += bool(true.changed)
    return right


def _as_they_end(truth: Sequence[TrueLine]) -> Iterator[TrueLine]:
    under_way: list[TrueLine] = []
    for one in truth:
        while under_way and under_way[-1].depth >= one.depth:
            yield under_way.pop()
        under_way.append(one)
    yield from reversed(under_way)


def _entries(text: str) -> Iterator[_Entry]:
    """An entry that does not open with a value is left out."""
    for line, said in _ENTRY.findall(text):
        first, *rest = map(str.strip, split_at(said, ","))
        if not _CLAIM.fullmatch(first):
            continue
        parts = [first, *(part for part in rest if part and not _REMARK.match(part))]
        claims = filter(None, map(_CLAIM.fullmatch, parts))
        values = {claim["name"] or _CONDITION: claim[2] or claim[3] or "" for claim in claims}
        yield int(line), values if len(values) == len(parts) else None


def _holds(entry: _Entry, true: TrueLine) -> bool:
    line, said = entry
    return (
        line == true.line
        and said is not None
        and true.changed <= said.keys() <= true.state.keys()
        and all(_same(value, true.state[name]) for name, value in said.items())
    )


def _has_no_text(value: str) -> bool:
    """As an iterator or an object. Whatever is said of it earns nothing, and costs nothing."""
    return value.startswith("<")


def _same(said: str, true: str) -> bool:
    if said == true or _has_no_text(true):
        return True
    try:
        one, other = (read_value(text, other=lambda record: record) for text in (said, true))
    except Unreadable:
        return False
    return same_value(one, other) and not converts(said)
