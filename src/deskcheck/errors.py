"""The errors that a user is shown without a traceback."""

import difflib
from collections.abc import Iterable


class BadInput(Exception):
    """Something the user gave cannot be used. The message says where, why and what to do."""


class BrokeOff(Exception):
    """The work could not go on. What was stored so far is kept, and the next run resumes."""


class Unusable(Exception):
    """This row or program cannot be used, though others may be. Many share one `reason`."""

    def __init__(self, reason: str, cause: str = "") -> None:
        super().__init__(reason, cause)
        self.reason = reason
        self.cause = cause


def suggestion(word: str, known: Iterable[str]) -> str:
    """The tail of an "unknown ..." message: the nearest known word, or else all of them."""
    choices = sorted(known)
    if near := difflib.get_close_matches(word, choices, n=1):
        return f'did you mean "{near[0]}"?'
    return "choose from " + ", ".join(choices) if choices else "none is accepted here"
