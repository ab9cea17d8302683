"""An input taken apart into plain values that can be varied, and the form that holds them.

`languages.inputs` varies them alike for every language. A language gives it an `InputKit`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Protocol

from deskcheck.sandbox.protocol import Arc, Execute, Outcome

Values = tuple[Any, ...]
Operation = tuple[int, str]  # a line, and in words what an operation there met
COLLECTIONS = (list, tuple, set, frozenset)
SEQUENCES = (str, list, tuple)
SIZED = (str, bytes, dict, *COLLECTIONS)
MOST_STEPS = 200_000
SIGNATURE_FAULTS = ("missing argument", "extra argument", "unknown keyword")
UNFIT = "\0"
"""The text of values that the function's types do not allow."""


class Form(Protocol):
    def text(self, values: Values) -> str:
        """The input, as source text."""


@dataclass(frozen=True)
class Draft:
    form: Form
    values: Values

    @property
    def text(self) -> str:
        return self.form.text(self.values)

    def besides(self, slot: int) -> Values:
        return (*self.values[:slot], *self.values[slot + 1 :])

    def having(self, slot: int, value: object) -> "Draft":
        return Draft(self.form, (*self.values[:slot], value, *self.values[slot + 1 :]))


@dataclass(frozen=True)
class Constants:
    """Those of a program's text, which its branches may test for."""

    numbers: tuple[int, ...] = ()
    words: tuple[str, ...] = ()

    @classmethod
    def among(cls, values: Sequence[object]) -> "Constants":
        numbers = [value for value in values if type(value) is int and abs(value) < 10**18]
        words = [value for value in values if isinstance(value, str) and 0 < len(value) <= 20]
        return cls(tuple(dict.fromkeys(numbers)), tuple(dict.fromkeys(words)))

    def with_those_of(self, arguments: Sequence[Any]) -> "Constants":
        """Followed by the arguments' lengths, whole numbers and texts, repeats included."""
        parts = [part for argument in arguments for part in parts_of(argument)]
        lengths = [len(argument) for argument in arguments if isinstance(argument, SIZED)]
        return Constants(
            (*self.numbers, *lengths, *(part for part in parts if type(part) is int)),
            (*self.words, *(part for part in parts if isinstance(part, str) and part)),
        )


class InputKit(ABC):
    """What the making of one problem's inputs needs of its language."""

    constants: Constants
    quoted: Callable[[str], str]  # the input of a script that reads this text
    extremes: Values = ()  # further boundary values, such as the ends of its types
    branch_count: int

    @abstractmethod
    def take_apart(self, arguments: str) -> Draft | None:
        """None where the text is not an argument list."""

    @abstractmethod
    def identities(self, arguments: str, execute: Execute) -> Iterator[Hashable]:
        """Two inputs that share one are equal as values. The cheapest comes first."""

    @abstractmethod
    def stdin_of(self, arguments: str) -> str | None:
        """The text that a script's input stands for."""

    @abstractmethod
    def guesses(self) -> Iterator[str]:
        """Arguments for a function with no usable example, the likeliest first."""

    @abstractmethod
    def try_out(self, inputs: Sequence[str], max_steps: int, execute: Execute) -> list[Outcome]:
        """Runs each once, with its steps and branches counted. A longer run is excluded."""

    @abstractmethod
    def unreached(self, outcome: Outcome) -> frozenset[int]:
        """The lines that a call of `try_out` did not run."""

    def branches(self, outcome: Outcome) -> frozenset[Arc]:
        """Those that a call of `try_out` took, out of `branch_count`."""
        return outcome.arcs

    def operations(self, inputs: Sequence[str], execute: Execute) -> list[frozenset[Operation]]:
        """For each of these inputs, which are known to end, what the program's operations meet."""
        return [frozenset()] * len(inputs)

    def allows(self, inputs: Sequence[str], execute: Execute) -> list[bool]:
        """Whether each passes the data set's contract."""
        return [True] * len(inputs)

    def thresholds(self) -> list[int]:
        """The whole numbers that the first parameter is compared with."""
        return []

    def miscalled(self, arguments: str, rng: Random) -> dict[str, list[str]]:
        """Inputs by each of `SIGNATURE_FAULTS`, where a call with one runs at all."""
        return {}


def members(value: Any) -> list[Any]:
    """What a collection holds, in an order that does not depend on the hash seed."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=_spelling)
    if isinstance(value, dict):
        return list(value.values())
    return list(value) if isinstance(value, list | tuple) else []


def _spelling(member: object) -> str:
    parts = list(parts_of(member))
    if any(isinstance(part, frozenset) for part in parts):
        return repr([part for part in parts if not isinstance(part, COLLECTIONS)])
    return repr(member)


def parts_of(value: object) -> Iterator[Any]:
    """A value and all that is inside it, keys included."""
    yield value
    for part in [*(value if isinstance(value, dict) else ()), *members(value)]:
        yield from parts_of(part)


def rebuilt(like: Any, items: Iterable[Any]) -> Any:
    """A collection of the same type as `like`. A dictionary keeps as many keys as it needs."""
    if isinstance(like, dict):
        return dict(zip(like, items, strict=False))
    return type(like)(items)


def is_number(value: object) -> bool:
    return type(value) in (int, float)


def frozen(value: Any) -> Hashable:
    """A hashable stand-in that is equal where the values are, with NaN equal to NaN."""
    if isinstance(value, dict):
        return ("dict", frozenset((frozen(key), frozen(item)) for key, item in value.items()))
    if isinstance(value, set | frozenset):
        return ("set", frozenset(map(frozen, value)))
    if isinstance(value, list | tuple):
        return (type(value).__name__, *map(frozen, value))
    return value if value == value else ("nan",)
