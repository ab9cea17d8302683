"""Turns assembly text into a program that the machine can run. Errors name the line."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from deskcheck.errors import BadInput, suggestion
from deskcheck.languages.vm.isa import OPCODES, STACK_OPCODES, Opcode
from deskcheck.languages.vm.state import (
    CELLS,
    FLAGS,
    REGISTERS,
    State,
    blank,
    index,
    prefixes,
    stem,
    updated,
    wrap,
)

MAX_THREADS = 8
SIZES = {".limit": (10_000, 1_000_000), ".stack": (64, 4096)}
"""The default and the most, of the step limit and of the stack's size."""

_DIRECTIVES = (".input", ".state", ".threads", ".schedule", *SIZES)
_NAME = r"[A-Za-z_]\w*"
_LABEL = re.compile(rf"({_NAME})\s*:\s*", re.ASCII)
_INTEGER = re.compile(r"[+-]?(?:0x[0-9a-f]{1,16}|0b[01]{1,64}|\d{1,20})", re.I | re.ASCII)
_ADDRESS = re.compile(r"\[\s*(?:(R\d+)\s*(?:([+-])\s*(\w+))?|([+-]?\w+))\s*\]", re.I)
_SLOT_FIELDS = {"output[k]": "OUT", "lock[k]": "LOCK"}


@dataclass(frozen=True)
class Instruction:
    opcode: Opcode
    operands: tuple[Any, ...]  # numbers, the names of fields and labels, or (register, offset)
    text: str


@dataclass(frozen=True)
class Assembly:
    instructions: tuple[Instruction, ...]
    labels: Mapping[str, int]
    inputs: Mapping[int, int]
    start: State
    threads: int
    schedule: tuple[int, ...]
    step_limit: int
    stack_size: int

    @cached_property
    def prefixes(self) -> tuple[str, ...]:
        return prefixes(self.threads)

    @cached_property
    def uses_stack(self) -> bool:
        return any(each.opcode.name in STACK_OPCODES for each in self.instructions)

    @cached_property
    def locks(self) -> frozenset[str]:
        locking = (each for each in self.instructions if "lock[k]" in each.opcode.operands)
        return frozenset(each.operands[0] for each in locking)

    def at(self, ip: int) -> Instruction | None:
        return self.instructions[ip] if 0 <= ip < len(self.instructions) else None


def assemble(source: str, where: str = "program") -> Assembly:
    """`where` opens each error, as in `sum.asm, line 3: ...`."""
    instructions: list[Instruction] = []
    labels: dict[str, int] = {}
    jumps: list[tuple[int, str]] = []
    directives: dict[str, list[tuple[int, str]]] = {name: [] for name in _DIRECTIVES}
    for line, raw in enumerate(source.split("\n"), 1):
        text = raw.partition(";")[0].partition("#")[0].strip()
        with _blaming(where, line):
            while label := _LABEL.match(text):
                if label[1] in labels:
                    raise ValueError(f'the label "{label[1]}" is already defined')
                labels[label[1]] = len(instructions)
                text = text[label.end() :]
            if text.startswith("."):
                name, rest = _split(text)
                name = name.lower()
                if name not in directives:
                    raise ValueError(f'unknown directive "{name}"; {suggestion(name, directives)}')
                if directives[name] and name != ".state":
                    raise ValueError(f"{name} is already given on line {directives[name][0][0]}")
                directives[name].append((line, rest))
            elif text:
                instructions.append(_instruction(text))
                if instructions[-1].opcode.operands == ("label",):
                    jumps.append((line, instructions[-1].operands[0]))
    if not instructions:
        raise BadInput(f"{where}: there are no instructions")
    for line, target in jumps:
        with _blaming(where, line):
            _target(target, labels)
    return _configured(tuple(instructions), labels, directives, where)


def parse_inputs(text: str) -> dict[int, int]:
    """Values for slots 0, 1, ...; `3=7` fills slot 3. Raises ValueError."""
    inputs: dict[int, int] = {}
    slot = 0
    for word in _words(re.sub(r"\s*=\s*", "=", text)):
        given, named, number = word.rpartition("=")
        slot = _within(given, 0, CELLS - 1, "a slot") if named else slot
        if slot in inputs:
            raise ValueError(f"input {slot} is given twice")
        inputs[slot] = wrap(_integer(number))
        slot += 1
    return inputs


def _configured(
    instructions: tuple[Instruction, ...],
    labels: Mapping[str, int],
    directives: Mapping[str, list[tuple[int, str]]],
    where: str,
) -> Assembly:
    entries = [0]
    for line, text in directives[".threads"]:
        with _blaming(where, line):
            entries = [_target(word, labels) for word in _words(text)]
            if not 2 <= len(entries) <= MAX_THREADS:
                raise ValueError(f".threads takes 2 to {MAX_THREADS} labels, one for each thread")
            if not directives[".schedule"]:
                raise ValueError("threads need a schedule, such as `.schedule 0, 1`")
    threads = len(entries)
    schedule: tuple[int, ...] = (0,)
    for line, text in directives[".schedule"]:
        with _blaming(where, line):
            schedule = tuple(_within(word, 0, threads - 1, "a thread") for word in _words(text))
            if idle := set(range(threads)) - set(schedule):
                raise ValueError(f"the schedule never runs thread {min(idle)}")
    inputs: dict[int, int] = {}
    for line, text in directives[".input"]:
        with _blaming(where, line):
            inputs = parse_inputs(text)
    sizes = {}
    for name, (default, most) in SIZES.items():
        sizes[name] = default
        for line, text in directives[name]:
            with _blaming(where, line):
                sizes[name] = _within(text, 1, most, name)
    ips = {prefix + "IP": entry for prefix, entry in zip(prefixes(threads), entries, strict=True)}
    start = updated(blank(threads), ips)
    for line, text in directives[".state"]:
        with _blaming(where, line):
            start = updated(start, _fields(text, threads, len(schedule)))
    return Assembly(
        instructions, labels, inputs, start, threads, schedule, sizes[".limit"], sizes[".stack"]
    )


@contextmanager
def _blaming(where: str, line: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BadInput(f"{where}, line {line}: {error}") from None


@lru_cache(maxsize=4096)
def _instruction(text: str) -> Instruction:
    name, rest = _split(text)
    opcode = OPCODES.get(name.upper())
    if opcode is None:
        raise ValueError(f'unknown opcode "{name:.40}"; {suggestion(name.upper(), OPCODES)}')
    words = [word.strip() for word in rest.split(",")] if rest else []
    if len(words) != len(opcode.operands):
        raise ValueError(f'expected "{opcode.form}", not "{text:.60}"')
    operands = tuple(map(_operand, opcode.operands, words))
    return Instruction(opcode, operands, f"{opcode.name} {', '.join(words)}".strip())


def _operand(kind: str, word: str) -> Any:
    match kind:
        case "d":
            return _register(word)
        case "k":
            return wrap(_integer(word))
        case "a" | "b":
            return _register(word) if word[:1].isalpha() else wrap(_integer(word))
        case "label":
            return word
        case "[m]":
            if not (address := _ADDRESS.fullmatch(word)):
                raise ValueError(f'expected an address such as [7] or [R1+2], not "{word:.40}"')
            register, sign, offset, literal = address.groups()
            if literal:
                return None, _integer(literal)
            return _register(register), _integer(sign + offset) if offset else 0
    if not (slot := re.fullmatch(rf"{kind[:-3]}\s*\[\s*(\w+)\s*\]", word, re.I)):
        raise ValueError(f'expected {kind} with a number for k, not "{word:.40}"')
    number = _within(slot[1], 0, CELLS - 1, f"k in {kind}")
    return f"{_SLOT_FIELDS[kind]}[{number}]" if kind in _SLOT_FIELDS else number


def _fields(text: str, threads: int, turns: int) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    known = {*blank(threads), *(prefix + "STACK" for prefix in prefixes(threads))} - {"ERROR"}
    for word in re.findall(r"\S+=\[[^\]]*\]|\S+", text.upper()):
        name, _, given = word.removesuffix(",").partition("=")
        if re.fullmatch(r"(M|OUT|LOCK)\[(0|[1-9][0-9]*)\]", name):
            _within(str(index(name)), 0, CELLS - 1, f"k in {stem(name)}[k]")
        elif name not in known:
            raise ValueError(f'unknown field "{name:.40}"; {suggestion(name, known)}')
        if stem(name) == "STACK":
            fields[name] = tuple(wrap(_integer(each)) for each in _words(given.strip("[]")))
        elif stem(name) == "LOCK":
            fields[name] = _within(given.removeprefix("T"), 0, threads - 1, "a thread")
        elif stem(name) in (*FLAGS, "HALTED", "TURN"):
            fields[name] = _within(given, 0, turns - 1 if name == "TURN" else 1, name)
        else:
            fields[name] = wrap(_integer(given))
    return fields


def _split(text: str) -> tuple[str, str]:
    first, *rest = text.split(None, 1)
    return first, "".join(rest)


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _target(label: str, labels: Mapping[str, int]) -> int:
    if label not in labels:
        advice = suggestion(label, labels) if labels else "the program defines none"
        raise ValueError(f'unknown label "{label:.40}"; {advice}')
    return labels[label]


def _register(word: str) -> str:
    if word.upper() not in REGISTERS:
        raise ValueError(f'expected a register, R0 to R7, not "{word:.40}"')
    return word.upper()


def _integer(word: str) -> int:
    if not _INTEGER.fullmatch(word):
        raise ValueError(f'expected an integer, not "{word:.40}"')
    return int(word) if word.lstrip("+-").isdigit() else int(word, 0)


def _within(word: str, low: int, high: int, what: str) -> int:
    if not low <= (number := _integer(word)) <= high:
        raise ValueError(f"{what} must be from {low} to {high}, not {number}")
    return number
