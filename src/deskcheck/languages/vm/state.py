"""The machine's state: a flat map from a field's name, as it is written, to its value.

`IP`, `R0` to `R7`, `Z`, `N`, `C`, `STACK` and `HALTED` belong to a thread, and are named `T1.IP`
and so on when there are several. `TURN`, `LOCK[k]`, `OUT[k]`, `M[k]` and `ERROR` are shared.
Stacks, locks, outputs and cells are absent while blank, so equal states are equal maps.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

State = Mapping[str, Any]

REGISTERS = tuple(f"R{number}" for number in range(8))
FLAGS = ("Z", "N", "C")
THREAD_FIELDS = ("IP", *REGISTERS, *FLAGS, "STACK", "HALTED")
CELLS = 256
LOWEST, HIGHEST = -32768, 32767
NO_ERROR = "NONE"

_BLANK: Mapping[str, Any] = {"STACK": (), "LOCK": None, "OUT": None, "M": 0}


def wrap(number: int) -> int:
    return (number - LOWEST) % 65536 + LOWEST


def unsigned(number: int) -> int:
    return number % 65536


def prefixes(threads: int) -> tuple[str, ...]:
    """What each thread's field names start with."""
    return ("",) if threads == 1 else tuple(f"T{number}." for number in range(threads))


@lru_cache(maxsize=4096)
def stem(name: str) -> str:
    """What sort of field this is: `R` for `T1.R3`, `M` for `M[10]`, `IP` for `IP`."""
    return name.rpartition(".")[2].partition("[")[0].rstrip("0123456789")


def index(name: str) -> int:
    """The number in the brackets of a cell, a lock or an output."""
    return int(name.partition("[")[2].removesuffix("]"))


def value(state: State, name: str) -> Any:
    return state.get(name, _BLANK.get(stem(name)))


def updated(state: State, changes: State) -> State:
    new = {**state, **changes}
    for name, given in changes.items():
        if not given and stem(name) in _BLANK and given == _BLANK[stem(name)]:
            del new[name]
    return new


def blank(threads: int) -> State:
    own = {p + name: 0 for p in prefixes(threads) for name in THREAD_FIELDS if name != "STACK"}
    return {**own, **({"TURN": 0} if threads > 1 else {}), "ERROR": NO_ERROR}


def differences(one: State, other: State) -> list[str]:
    """The fields in which two states differ, in a fixed order."""
    return [name for name in {**one, **other} if one.get(name) != other.get(name)]
