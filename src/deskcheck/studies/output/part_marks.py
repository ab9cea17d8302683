"""Part marks for the line-by-line trace that the `coc` style asks for."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from deskcheck.languages import Unreadable
from deskcheck.languages.python.parsing import parse_expression
from deskcheck.languages.python.undone import converts
from deskcheck.languages.python.values import read_value, same_value
from deskcheck.sandbox.protocol import Trace

_ENTRY = re.compile(r"(?im)^[ \t*-]*+line (\d{1,6}):[ \t]*+(.*)")
_CONDITION = "condition"


@dataclass(frozen=True)
class TrueLine:
    line: int
    changed: frozenset[str]  # what an entry for it must give; `condition` for a test
    state: Mapping[str, str]  # all that it may give


def true_lines(trace: Trace) -> list[TrueLine]:
    lines: list[TrueLine] = []
    frames: dict[int, dict[str, str]] = {}
    for step in trace.steps:
        state = frames[step.frame] = frames.get(step.frame, {}) | step.changed
        changed = {name for name, value in step.changed.items() if not value.startswith("<")}
        if step.branch is not None:
            state = state | {_CONDITION: str(step.branch)}
            changed |= {_CONDITION} if step.kind != "for" else set()
        if step.event in ("call", "line"):
            lines.append(
                TrueLine(step.line, frozenset(changed if step.event == "line" else ()), state)
            )
    return lines


def share_right(text: str, truth: Sequence[TrueLine]) -> float:
    """The share that precedes the first slip, of the steps that change something and the answer."""
    right, remaining = 0, iter(truth)
    for line, said in _entries(text):
        true = next((one for one in remaining if one.line == line or one.changed), None)
        if true is None or true.line != line or said is None or not _holds(said, true):
            break
        right += bool(true.changed)
    return right / (sum(bool(one.changed) for one in truth) + 1)


def _entries(text: str) -> Iterator[tuple[int, dict[str, str] | None]]:
    """None stands for values that cannot be read. An entry with no values is left out."""
    for line, said in _ENTRY.findall(text):
        said = re.sub(rf"\A{_CONDITION} (True|False)\b", rf"{_CONDITION}=\1", said.strip())
        if not re.match(r"\w+ *=(?!=)", said):
            continue
        match parse_expression(f"_({said}\n)"):
            case ast.Call(_, [], keywords) if not converts(f"_({said})"):
                values = {one.arg or "": ast.unparse(one.value) for one in keywords}
                yield int(line), values if len(values) == len(keywords) else None
            case _:
                yield int(line), None


def _holds(said: Mapping[str, str], true: TrueLine) -> bool:
    return true.changed <= said.keys() <= true.state.keys() and all(
        _same(value, true.state[name]) for name, value in said.items()
    )


def _same(said: str, true: str) -> bool:
    try:
        one, other = (read_value(text, other=lambda record: record) for text in (said, true))
    except Unreadable:
        return False
    return same_value(one, other)
