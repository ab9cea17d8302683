"""Reads the layout of a script's standard input from its examples: counts, lists and tables."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from deskcheck.languages.drafts import Draft, Values

GUESSES = ("5\n", "4 7\n", "4 7 2\n", "pear\n", "4\n3 7 2 5\n", "4 2\n3 7 2 5\n", "4\npear\n")
Line = list[Any]
StdinPart = Literal["field", "last field", "list", "column", "table"]
_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,30}")
_DECIMAL = re.compile(r"-?[0-9]{1,12}\.[0-9]{1,12}")
_MOST_FIELDS = 5  # a longer line is a list
_MOST_PARTS = 12  # after these, the remaining lines are one table


@dataclass(frozen=True)
class Layout:
    """A field is one word of a line, a list is a whole line, and the others span lines."""

    parts: tuple[StdinPart, ...]
    quoted: Callable[[str], str] = field(compare=False)

    def text(self, values: Values) -> str:
        text = ""
        for part, value in zip(self.parts, values, strict=True):
            if part == "field":
                text += f"{value} "
            else:
                lines = value if part in ("column", "table") else [value]
                text += "".join(_written(line) + "\n" for line in lines)
        return self.quoted(text)


def lay_out(texts: Sequence[str], quoted: Callable[[str], str]) -> list[Draft]:
    """A draft for each text, all in one layout."""
    examples = [[line.split() for line in text.splitlines()] for text in texts]
    parts: list[StdinPart] = []
    columns: list[list[Any]] = []  # for each part, its value in each example
    while any(examples):
        heights = next(_heights(examples, columns), None)
        if heights is None and (not all(examples) or len(parts) >= _MOST_PARTS):
            heights = [len(lines) for lines in examples]
        if heights is None:
            _take_line([lines.pop(0) for lines in examples], parts, columns)
            continue
        blocks = [lines[:height] for lines, height in zip(examples, heights, strict=True)]
        examples = [lines[height:] for lines, height in zip(examples, heights, strict=True)]
        if all(len(line) == 1 for block in blocks for line in block):
            parts.append("column")
            columns.append(_typed([[line[0] for line in block] for block in blocks]))
        else:
            parts.append("table")
            columns.append([[list(map(_word, line)) for line in block] for block in blocks])
    layout = Layout(tuple(parts), quoted)
    return [Draft(layout, tuple(column[i] for column in columns)) for i in range(len(texts))]


def _heights(examples: list[list[Line]], columns: list[list[Any]]) -> Iterator[list[int]]:
    """Counts of lines that an earlier field announces, where the next lines are such a block."""
    counts = [column for column in columns if all(type(value) is int for value in column)]
    options = [[n - less for n in column] for less in (0, 1) for column in counts]
    taken = [list(map(len, column)) for column in columns if isinstance(column[0], list)]
    ends = [len(lines) for lines in examples]
    for heights in sorted(options, key=lambda heights: heights != ends):
        if max(heights) < 2 or not all(0 <= h <= n for h, n in zip(heights, ends, strict=True)):
            continue
        blocks = [lines[:height] for lines, height in zip(examples, heights, strict=True)]
        even = all(len({len(line) for line in block}) <= 1 for block in blocks)
        if even or (heights == ends and heights not in taken):  # queries differ in their width
            yield heights


def _take_line(lines: list[Line], parts: list[StdinPart], columns: list[list[Any]]) -> None:
    widths = [len(line) for line in lines]
    announced = widths in columns and widths[0] > 1
    if len(set(widths)) > 1 or announced or not 0 < widths[0] <= _MOST_FIELDS:
        parts.append("list")
        columns.append(_typed(lines))
        return
    for index in range(widths[0]):
        parts.append("last field" if index == widths[0] - 1 else "field")
        columns.append(_typed([[line[index] for line in lines]])[0])


def _typed(groups: list[Line]) -> list[Line]:
    """Numbers, unless a word such as `0101` shows that all of these are text."""
    numbers = [list(map(_word, words)) for words in groups]
    return groups if any(isinstance(n, str) for line in numbers for n in line) else numbers


def _word(word: str) -> object:
    if _NUMBER.fullmatch(word):
        return int(word)
    return float(word) if _DECIMAL.fullmatch(word) else word


def _written(line: object) -> str:
    return " ".join(map(str, line)) if isinstance(line, list) else str(line)
