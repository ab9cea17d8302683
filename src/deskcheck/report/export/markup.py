"""Rows as a Markdown or a LaTeX table, in which every cell is shown as the text that it is."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from deskcheck.report.export.records import Rows, plain
from deskcheck.terminal import float_text, printable

# An underscore inside a word is inert, and column names are full of them.
_MARKDOWN_ACTS = re.compile(
    r"[\\`*\[\]|~$<>&{\n]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|(?<=\S)@", re.IGNORECASE
)
_MARKDOWN = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "\n": "<br>"}

_LATEX = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    # After the `\\` that ends the row before, these would be read as its arguments.
    "[": "{[}",
    "*": "{*}",
}
_LIGATURE = re.compile(r"([-,])(?=\1)")
_NOT_IN_EVERY_FONT = re.compile("[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")


def markdown_lines(names: Sequence[str], numeric: Sequence[bool], rows: Rows) -> Iterator[str]:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cells) + " |"

    yield line([markdown_text(name) for name in names])
    yield line(["---:" if right else "---" for right in numeric])
    for row in rows:
        yield line([_cell(value, markdown_text, "-") for value in row])


def latex_lines(names: Sequence[str], numeric: Sequence[bool], rows: Rows) -> Iterator[str]:
    yield r"% Needs \usepackage{booktabs}."
    yield r"\begin{tabular}{" + "".join("r" if right else "l" for right in numeric) + "}"
    yield r"\toprule"
    yield " & ".join(map(_latex_text, names)) + r" \\"
    yield r"\midrule"
    for row in rows:
        yield " & ".join(_cell(value, _latex_text, "$-$") for value in row) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}"


def markdown_text(text: str) -> str:
    return _MARKDOWN_ACTS.sub(lambda act: _MARKDOWN.get(act[0], f"\\{act[0]}"), printable(text))


def _latex_text(text: str) -> str:
    """A character that pdfLaTeX would stop at is written as Python escapes it."""
    text = _NOT_IN_EVERY_FONT.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return _LIGATURE.sub(r"\1{}", text.translate(str.maketrans(_LATEX)))


def _cell(value: Any, escape: Callable[[str], str], minus: str) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | list | tuple | dict):
        return escape(json.dumps(plain(value), ensure_ascii=False))
    if isinstance(value, str) or not isinstance(plain(value), int | float):
        return escape(str(value))
    if isinstance(value, float):
        value = float_text(value)
    return str(value).replace("-", minus)
