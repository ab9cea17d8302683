"""Flattens Markdown, tables and JSON to upper-case lines of `NAME=VALUE`, for the state reader."""

import re
from collections.abc import Iterator

from deskcheck.languages.vm.isa import OPCODES

_SLOT = r"(?:0X[0-9A-F]{1,4}|\d{1,6})"
FIELD = (
    rf"(?:MEMORY|MEM|M|OUTPUT|OUT|LOCK|R)(?: ?\[ ?-?{_SLOT} ?\]|\({_SLOT}\)|_?\d{{1,6}})"
    r"|IP|PC|[ZNC]F?|STACK|HALTED|ERR(?:OR)?|TURN|MEM(?:ORY)?|OUT(?:PUTS?)?|LOCKS?|REG(?:ISTER)?S"
    r"|FLAGS"
)
"""A field's name, or the name of a whole group of fields."""

_COLUMN = re.compile(rf"(?:T\d[. ])?(?:{FIELD})")
_STEP_COLUMNS = ("STEP", "STATE", "S", "#")
_OPERAND = r"(?:R\d|-?\d+|(?:INPUT|OUTPUT|LOCK)?\[[^\]\n]{1,12}\])"
_FORMS = (
    f"{name} " + ", ?".join(r"\w+" if kind == "label" else _OPERAND for kind in opcode.operands)
    for name, opcode in OPCODES.items()
    if opcode.operands
)
_INSTRUCTION = re.compile(rf"\b(?:{'|'.join(_FORMS)})(?![\w=]| =)")
_SYMBOLS = str.maketrans(
    {"−": "-", "–": "-", "→": "->", "←": "=", "：": ":", **dict.fromkeys("`\"'$\\\r")}
)
_SCALAR = r"(?<!=)(?<!= )\b(IP|PC|R\d|[ZNC]|HALTED|TURN|(?:M|OUT)\[\d{1,3}\])"
_REWRITES = tuple(
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"(?<=\S) (?:#|//) .*", ""),
        # Other ways to give a value. One that was passed over would be taken as unchanged.
        (rf"{_SCALAR}(?: ?(?:->|<-) ?| (?:IS NOW |IS |BECOMES )?(?=-?\d))", r"\1="),
        (rf"{_SCALAR} ?(?:[-+*/]=|\+\+|--)", r"\1=?;"),
        (r"(?:^|(?<=\d )|(?<=, ))HALTED$", "HALTED=1"),
        (r"\bFLAGS ?[=:] ?([01])[ ,]{0,2}([01])[ ,]{0,2}([01])\b", r"Z=\1 N=\2 C=\3"),
        (r"\b0B([01]{4}) ([01]{4}) ([01]{4}) ([01]{4})\b", r"0B\1\2\3\4"),
    )
)
# Pretty-printed JSON and YAML put each number of a list, and each cell of a map, on its own line.
_SPREAD_OUT = re.compile(
    r"[\[{][-\d\s,:]{1,4000}+[\]}]|\bMEM(?:ORY)?:(?:\n(?:- )?\[?\d+\]? ?[:=] ?-?\d\w*$)+", re.M
)


def plain(text: str) -> str:
    text = re.sub(r"\\n|<br ?/?>", "\n", text)
    text = text.translate(_SYMBOLS).replace("**", "").replace(":=", "=").upper()
    text = "\n".join(_without_tables([" ".join(line.split()) for line in text.split("\n")]))
    text = _SPREAD_OUT.sub(lambda found: " ".join(found[0].split()), text)
    text = _INSTRUCTION.sub(";", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return re.sub(r"(?m)^(\d{1,7})[.):] ", r"S\1 ", text) if _is_numbered_list(text) else text


def _is_numbered_list(text: str) -> bool:
    """Whether `1.`, `2.` number the states, rather than the lines of one."""
    items = re.findall(r"(?m)^\d{1,7}[.):] (.*)", text)
    labelled = re.search(r"\b(?:S|STEP ?|STATE ?)\d", text)
    return not labelled and len(items) > 1 and all(re.search(r"\b(IP|PC)\b", i) for i in items)


def _without_tables(lines: list[str]) -> Iterator[str]:
    header: list[str] = []
    for line in lines:
        separator = next((mark for mark in "|," if mark in line), " ")
        cells = [cell.strip() for cell in re.split(rf"[{separator}](?![^\[]{{0,200}}\])", line)]
        cells = cells[line.startswith("|") : -1 if line.endswith("|") else None]
        named = [bool(_COLUMN.fullmatch(cell)) for cell in cells]
        if "|" in line and not line.strip("|-:+ "):
            continue
        if sum(named) >= max(2, len(cells) / 2) and "=" not in line:
            header = cells
        elif header and len(cells) == len(header):
            yield " ; ".join(filter(None, map(_cell, header, cells)))
        elif separator == "|" and len(cells) == 2 and named[0] and "=" not in line:
            yield f"{cells[0]}={cells[1]}"
        else:
            header = []
            yield line


def _cell(column: str, cell: str) -> str:
    if column in _STEP_COLUMNS:
        return f"S{cell}" if cell.isdigit() else cell
    if column == "THREAD":
        return f"T{cell}" if cell.isdigit() else cell
    return f"{column}={cell}" if cell and _COLUMN.fullmatch(column) else cell
