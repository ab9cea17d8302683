"""Names a call by its values, alike in every language, so that translations can be paired."""

from contextlib import suppress

from deskcheck.identity import digest
from deskcheck.languages import Unreadable, language_of
from deskcheck.records import Case

_LONGEST = 2000


def call_id(case: Case) -> str | None:
    """None for a call that raises, or whose values are long or not plain."""
    if case.outcome.value and len(case.input) + len(case.outcome.value) <= _LONGEST:
        with suppress(Unreadable):
            return digest(repr(_common(language_of(case.program).plain_call(case))))
    return None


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
