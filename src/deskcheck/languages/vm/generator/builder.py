"""A program being written, and the arithmetic that every tier fills its blocks with."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from deskcheck.languages.vm.state import HIGHEST, LOWEST, wrap

_EDGES = (HIGHEST, LOWEST, HIGHEST, LOWEST, -1, 0, 255, 256, 16384, -16384)
_ACCUMULATORS = ("R1", "R2", "R3")
_ARITHMETIC = {
    "ADD": 6,
    "SUB": 6,
    "MUL": 4,
    "XOR": 3,
    **dict.fromkeys(("DIV", "MOD", "AND", "OR", "NOT", "SHL", "SHR"), 1),
}
_REVERSIBLE = ("ADD", "ADD", "SUB", "XOR")
_LOSSY_LINKS = 3  # only so many at a chain's end may lose bits, or its start would not matter


@dataclass(frozen=True)
class Shape:
    length: int = 6  # arithmetic instructions that do the work, besides the control around them
    nesting: int = 1  # of branches, loops, calls or pointers; more levels of recursion or threads
    depth: int = 3  # how many of those instructions in a row each use the last one's result

    # The limits follow from the shape alone, so that they say nothing of how a run ends.
    @property
    def step_limit(self) -> int:
        chains = -(-self.length // self.depth)
        return int(4 * (self.length + 2 * chains + 6) * 3 ** (self.nesting - 1))

    @property
    def stack_size(self) -> int:
        return 4 * self.nesting + 4


def number(random_: random.Random) -> int:
    """Often at or beside an edge, otherwise mostly small."""
    roll = random_.random()
    if roll < 0.4:
        return wrap(random_.choice(_EDGES) + random_.choice((0, 0, 0, -1, 1, -2, 2)))
    return random_.randint(-20, 40) if roll < 0.85 else random_.randint(LOWEST, HIGHEST)


def shares(total: int, parts: int) -> list[int]:
    """`total` split evenly, with at least 1 in each part."""
    return [max(1, total // parts + (part < total % parts)) for part in range(parts)]


class ProgramBuilder:
    """Work is done in R1 to R3. R0 and R4 to R7 are left to the tier."""

    def __init__(self, random_: random.Random, shape: Shape) -> None:
        self.random = random_
        self.shape = shape
        self._lines: list[str] = []
        self._inputs: list[int] = []
        self._directives: list[str] = []
        self._without: dict[int, str] = {}
        self._worked = 0
        self._opened = 0

    def emit(self, *lines: str) -> None:
        self._lines += lines

    def feature(self, line: str, without: str = "NOP") -> None:
        """A line that the tier is about. The result must change if `without` takes its place."""
        self._without[len(self._lines)] = without
        self.emit(line)

    def direct(self, directive: str) -> None:
        self._directives.append(directive)

    def load(self, register: str, value: int) -> None:
        if self.random.random() < 0.5:
            self.emit(f"CONST {register}, {value}")
        else:
            self.emit(f"READ {register}, input[{len(self._inputs)}]")
            self._inputs.append(value)

    def open(self, blocks: int = 1) -> list[int]:
        """Give the accumulators values, and say how much work each of `blocks` is to do."""
        sizes = shares(self.shape.length, blocks)
        self._opened = min(len(_ACCUMULATORS), -(-sum(sizes) // self.shape.depth))
        for register in _ACCUMULATORS[: self._opened]:
            self.load(register, number(self.random))
        return sizes

    def work(self, count: int, source: str | None = None) -> None:
        """The next `count` arithmetic instructions. The first takes in the register `source`."""
        for place in range(count):
            chain, link = divmod(self._worked, self.shape.depth)
            register = self.accumulator
            if link == 0 and chain >= len(_ACCUMULATORS):
                self.emit(f"WRITE output[{chain}], {register}")
                self.load(register, number(self.random))
            takes_source = place == 0 or self.random.random() < 0.3
            self.arithmetic(register, source if takes_source else None, self.shape.depth - link)
            self._worked += 1

    @property
    def accumulator(self) -> str:
        """The register that the next work goes into."""
        return _ACCUMULATORS[self._worked // self.shape.depth % len(_ACCUMULATORS)]

    def arithmetic(self, register: str, source: str | None = None, links_left: int = 1) -> None:
        lossy = links_left <= _LOSSY_LINKS
        if source or not lossy:
            name = self.random.choice((*_REVERSIBLE, "MUL") if lossy or not source else _REVERSIBLE)
            odd = self.random.choice((-3, 3, 5, 7))
            given = source or (odd if name == "MUL" else number(self.random) or 1)
            self.emit(f"{name} {register}, {register}, {given}")
            return
        (name,) = self.random.choices(list(_ARITHMETIC), list(_ARITHMETIC.values()))
        if name in ("SHL", "SHR"):
            operand = self.random.choice((1, 1, 2, 3, 4, 8, 15))
        elif name in ("MUL", "DIV", "MOD"):
            operand = self.random.choice((-7, -3, -2, 2, 3, 4, 5, 7, 10, 16, 100, 256))
        else:
            operand = number(self.random) or 1
        self.emit(f"{name} {register}, {register}" + ("" if name == "NOT" else f", {operand}"))

    def close(self, halt: bool = True) -> None:
        for slot, register in enumerate(_ACCUMULATORS[: self._opened]):
            self.emit(f"WRITE output[{slot}], {register}")
        if halt:
            self.emit("HALT")

    def source(self) -> str:
        return self._text(self._lines)

    def ablations(self) -> list[str]:
        """The program without each of its features in turn."""
        return [
            self._text([*self._lines[:place], line, *self._lines[place + 1 :]])
            for place, line in self._without.items()
        ]

    def _text(self, lines: Sequence[str]) -> str:
        head = [f".limit {self.shape.step_limit}", f".stack {self.shape.stack_size}"]
        if self._inputs:
            head.append(".input " + ", ".join(map(str, self._inputs)))
        body = [line if line.endswith(":") else f"    {line}" for line in lines]
        return "\n".join([*head, *self._directives, *body])
