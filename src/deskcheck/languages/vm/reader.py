"""Reads machine states out of a model's text, in whatever ordinary layout it chose.

The reader never sees the truth, so it cannot lean toward it. A field that is left out is
unchanged, and a field that is given but cannot be read is wrong.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from deskcheck.languages.vm.assembler import Assembly
from deskcheck.languages.vm.layouts import FIELD, plain
from deskcheck.languages.vm.state import (
    CELLS,
    NO_ERROR,
    THREAD_FIELDS,
    State,
    blank,
    stem,
    updated,
    wrap,
)


@dataclass(frozen=True)
class Garbled:
    """Stands for a value that was given and makes no sense. It equals no true value."""

    text: str

    def __str__(self) -> str:
        return "?"


_TOKEN = re.compile(
    r"\b(?:"
    r"(?:S|(?:STEP|STATE) ?[#=:]? ?S?)(?P<label>\d{1,7})\b"
    r"|(?P<heading>INITIAL|START(?:ING)?|FINAL|NEXT)(?: STATE\b| ?:)"
    r"|(?:T|THREAD ?[=:]? ?T?)(?P<thread>\d)\b\.?"
    rf"|(?P<name>{FIELD}) ?[=:]"
    r"|(?P<memory>MEM(?:ORY)?)(?= ?[\[({])"
    r")"
)
_NUMBER = r"[+-]?(?:0X[0-9A-F_]{1,20}|0B[01_]{1,40}|0O[0-7]{1,20}|\d[0-9A-F]{0,7}H|\d{1,20})"
_WORD = rf"{_NUMBER}|[A-Z_]+\d*|-"
# After a value may come a remark, but nothing that would make it a sum, a fraction or a choice.
_VALUE = re.compile(
    rf"({_WORD})(?!\w|[.,]\d| ?[-+*/%^&<>] ?[\w(]| ?\?|,? \(?OR\b| [+-]?\d+\b(?!\.))"
)
_REWRITTEN = re.compile(r"[^,;(]{0,80}?(?:->|=>|(?<![<>!])=) ?")
_PAIR = re.compile(rf"({_NUMBER})\]? ?[:=] ?([^\s,;\]}})]+)")
_LIST = re.compile(r"[\[({]([^\[\](){}]*)[\])}]")
_NOTHING = {"_", "-", "NONE", "NULL", "NIL", "EMPTY", "UNSET", "UNWRITTEN", "FREE", "UNLOCKED"}
_UNCHANGED = re.compile(r"\(?(?:(?:ALL|OTHERS|THE REST) )*(?:UNCHANGED|SAME|NO CHANGE)\W*$")
_ALL_ZERO = re.compile(r"(?:ALL )?(?:ZERO(?:E?S)?|0)")
_TRUTHS = {"TRUE": 1, "YES": 1, "FALSE": 0, "NO": 0}
_ALIASES = {
    "PC": "IP",
    "ZF": "Z",
    "NF": "N",
    "CF": "C",
    "ERR": "ERROR",
    "MEM": "M",
    "MEMORY": "M",
    "OUTPUT": "OUT",
    "OUTPUTS": "OUT",
    "LOCKS": "LOCK",
    "REGISTERS": "R",
    "REGS": "R",
}
_WHOLE_MEMORY = "MEM"  # stands among a block's fields where its memory is given as a list


@dataclass
class _Block:
    """What the text gives for one state."""

    label: int | str | None
    fields: dict[str, Any] = field(default_factory=dict)


def read_states(text: str, program: Assembly, before: State, done: int = 0) -> list[State]:
    """The states that `text` claims after `before`, which is the state after `done` steps."""
    blocks = [block for block in _blocks(plain(text), program.threads > 1) if block.fields]
    empty = blank(program.threads)
    states: list[State] = []
    for place, block in enumerate(blocks):
        previous = states[-1] if states else before
        state = _completed(block.fields, previous, empty)
        restates_start = place == 0 and len(blocks) > 1 and block.label != done + 1
        restates_end = place > 0 and block.label == "FINAL"
        if state != previous or not (restates_start or restates_end):
            # Of the states past any run's end only the last is kept, so that memory is bounded.
            states[program.step_limit + 2 :] = [state]
    return states


def attempts(text: str, program: Assembly) -> int:
    """One, and another each time that the numbering goes back or a numbered state is corrected."""
    paragraphs = _paragraphs(plain(text), program.threads > 1)
    count, number = 1, None
    fields: dict[str, Any] = {}
    for name, held in (item for paragraph in paragraphs for line in paragraph for item in line):
        if name is not None:
            count += number is not None and fields.setdefault(name, held) != held
        elif isinstance(held, int) and held != number:
            count += number is not None and held < number
            number, fields = held, {}
    return count


def _completed(given: State, previous: State, empty: State) -> State:
    """A state written in full leaves out its blank fields; an abridged one, its unchanged ones."""
    fields = {name: held for name, held in given.items() if name != _WHOLE_MEMORY}
    if fields.keys() >= empty.keys():
        return updated(empty, fields)
    if _WHOLE_MEMORY in given:
        previous = {name: held for name, held in previous.items() if stem(name) != "M"}
    return updated(previous, fields)


def _blocks(text: str, threaded: bool) -> list[_Block]:
    blocks = [_Block(None)]
    for paragraph in _paragraphs(text, threaded):
        _begin_if_repeated(blocks, [item for line in paragraph for item in line])
        for line in paragraph:
            _begin_if_repeated(blocks, line)
            for name, held in line:
                if name is None:
                    _begin_labelled(blocks, held)
                else:
                    _begin_if_repeated(blocks, [(name, held)])
                    blocks[-1].fields[name] = held
    return blocks


_Item = tuple[str | None, Any]  # a field and its value, or None and a state's label


def _begin_if_repeated(blocks: list[_Block], items: list[_Item]) -> None:
    """Without numbers to go by, a state ends where one of its fields comes again."""
    if isinstance(blocks[-1].label, int):
        return
    for name, _ in items:
        if name is None:
            return
        if name in blocks[-1].fields and name != _WHOLE_MEMORY:
            blocks.append(_Block(None))
            return


def _begin_labelled(blocks: list[_Block], label: int | str) -> None:
    last = blocks[-1].label
    if label == last or (isinstance(last, int) and label == "NEXT"):
        return
    if isinstance(label, int) and label <= 1 and any(map(_is_past_first, blocks[-2:])):
        blocks[:] = [_Block(None)]  # the trace starts again, and the last attempt counts
    blocks.append(_Block(label))


def _is_past_first(block: _Block) -> bool:
    return isinstance(block.label, int) and block.label > 1


def _paragraphs(text: str, threaded: bool) -> Iterator[list[list[_Item]]]:
    prefix = ""
    for filled, lines in groupby(text.split("\n"), key=bool):
        paragraph = []
        for line in lines if filled else ():
            items: list[_Item] = []
            for token, rest in _tokens(line):
                if token["thread"]:
                    prefix = f"T{int(token['thread'])}." if threaded else ""
                elif token["label"] or token["heading"]:
                    items.append((None, token["heading"] or int(token["label"])))
                    prefix = ""
                elif token["memory"]:
                    items += _items("M", rest, prefix)
                else:
                    items += _items(token["name"], rest, prefix)
            paragraph.append(items)
        yield paragraph


def _tokens(line: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each label, thread or field name of a line, with the text up to the next."""
    tokens: list[re.Match[str]] = []
    for token in _TOKEN.finditer(line):
        last = tokens[-1] if tokens else None
        names_holder = last and token["thread"] and (last["name"] or "").startswith("LOCK")
        if not (last and names_holder and _awaits_value(line[last.end() : token.start()])):
            tokens.append(token)
    ends = [token.start() for token in tokens[1:]]
    for token, end in zip(tokens, [*ends, len(line)], strict=False):
        yield token, line[token.end() : end].strip()


def _awaits_value(text: str) -> bool:
    text = text.strip()
    return not text or (len(text) < 80 and (text[-1] in ":>" or "{" in text.rpartition("}")[2]))


def _items(written: str, text: str, prefix: str) -> list[_Item]:
    sort = re.split(r"[^A-Z]", written)[0]
    number = re.search(_NUMBER, written)
    sort = _ALIASES.get(sort, sort)
    if _UNCHANGED.match(text):
        return []
    if sort == "FLAGS":  # a heading over the three flags, or else something that cannot be read
        return [(prefix + "Z", Garbled(text[:40]))] if re.search(r"\w", text) else []
    if sort in ("M", "OUT", "LOCK", "R") and not number:
        return _collection(sort, text, prefix)
    name = sort
    if number:
        slot = max(-1, min(CELLS, _integer(number[0], bits=False)))
        name = f"R{abs(slot)}" if sort == "R" else f"{sort}[{slot}]"
    own = sort == "R" or name in THREAD_FIELDS
    text, *more = re.split(r"[ ,](?=\[\d+\] ?[=:])", text, maxsplit=1)  # `M[3]=5, [4]=7`
    further = _collection(sort, more[0], prefix) if more and "[" in name else []
    return [(prefix + name if own else name, _value(sort, text)), *further]


def _collection(sort: str, text: str, prefix: str) -> list[_Item]:
    """`MEM: {10: 42}`, `REGISTERS=[1, 2, ...]`, `OUT=5`, or a heading over fields that follow."""
    items: list[_Item] = [(_WHOLE_MEMORY, None)] if sort == "M" else []
    bare = text.strip("[](){},;| .")
    if pairs := _PAIR.findall(text):
        for slot, held in pairs:
            items += _items(f"{sort}[{slot}]", held, prefix)
    elif bare and bare not in _NOTHING and not (sort == "M" and _ALL_ZERO.fullmatch(bare)):
        listed = _LIST.match(text)
        values = listed[1].replace(",", " ").split() if listed else [text]
        if sort == "R" and not listed:
            values = bare.replace(",", " ").split()
        for slot, held in enumerate(values[:CELLS]):
            items += _items(f"{sort}[{slot}]", held, prefix)
    elif sort in ("OUT", "LOCK") and (bare or _LIST.match(text)):
        items.append((f"{sort}[0]", None))
    return items


def _value(sort: str, text: str) -> Any:
    start = 0
    while rewritten := _REWRITTEN.match(text, start):  # `5 + 3 = 8` and `5 -> 8` both say 8
        start = rewritten.end()
    text = text[start:]
    if sort == "LOCK":
        text = re.sub(r"^T(?:HREAD ?)?(?=\d)", "", text)
    if sort == "STACK":
        return _stack(text)
    found = _VALUE.match(text)
    word = found[1] if found else ""
    if sort == "ERROR" and word:
        return NO_ERROR if word in _NOTHING or word in ("0", "NO", "FALSE") else word
    if sort in ("OUT", "LOCK") and word in _NOTHING:
        return None
    if sort in ("Z", "N", "C", "HALTED") and word in _TRUTHS:
        return _TRUTHS[word]
    return _integer(word) if re.fullmatch(_NUMBER, word) else Garbled(text[:40])


def _stack(text: str) -> tuple[int, ...] | Garbled:
    listed = _LIST.match(text)
    words = (listed[1] if listed else text).replace(",", " ").split()
    if (listed and not words) or (words and words[0] in _NOTHING and len(words) == 1):
        return ()
    if words and all(re.fullmatch(_NUMBER, word) for word in words):
        return tuple(map(_integer, words))
    return Garbled(text[:40])


def _integer(word: str, bits: bool = True) -> int:
    """0xFFFF is the bits of -1. 65535 is a number that was not wrapped, and stays wrong."""
    if word.lstrip("+-").isdigit():
        return int(word)
    digits = word.lstrip("+-").replace("_", "")
    if digits.endswith("H"):
        number = int(digits[:-1], 16)
    else:
        number = int(digits[2:] or "0", {"X": 16, "O": 8, "B": 2}[digits[1]])
    if word.startswith("-"):
        return -number
    return wrap(number) if bits and number < 65536 else number
