"""What a call's plain values tell in any language: its translations, and an echoed argument."""

from contextlib import suppress
from typing import Any

from deskcheck.identity import digest
from deskcheck.languages import Unreadable, language_of
from deskcheck.records import Case

_LONGEST = 2000


def plain_values(case: Case) -> tuple[list[Any], Any] | None:
    """The arguments and the result. None if the call raises, or they are long or not plain."""
    if case.outcome.value and len(case.input) + len(case.outcome.value) <= _LONGEST:
        with suppress(Unreadable):
            match language_of(case.program).plain_call(case):
                case [list(arguments), result]:
                    return arguments, result
    return None


def call_id(values: tuple[list[Any], Any] | None) -> str | None:
    with suppress(Unreadable):
        return values and digest(repr(_common(values)))
    return None


def echoes(values: tuple[list[Any], Any] | None) -> list[int]:
    """The positions of the arguments that equal the result."""
    return [at for at, argument in enumerate(values[0]) if argument == values[1]] if values else []


def _common(value: object) -> object:
    """Less what some language lacks: tuples, a type for whole numbers, keys that are no text."""
    if isinstance(value, dict):
        return {"": sorted((str(_common(k)), repr(_common(held))) for k, held in value.items())}
    if isinstance(value, set | frozenset):
        return sorted(map(_common, value), key=repr)
    if isinstance(value, list | tuple):
        return list(map(_common, value))
    if not isinstance(value, bool | int | float | str | None):
        raise Unreadable("it is no plain value")
    return int(value) if isinstance(value, float) and value.is_integer() else value
