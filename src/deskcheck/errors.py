"""The errors that a user is shown without a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from deskcheck.sandbox.protocol import SandboxError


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


@contextmanager
def breaking_off() -> Iterator[None]:
    """Around a command or a call: the other foreseen ways for it to end become `BrokeOff`."""
    try:
        with interruptions_restored():
            yield
    except (SandboxError, OSError) as error:
        raise BrokeOff(str(error)) from error
    except KeyboardInterrupt:
        raise BrokeOff("interrupted; what was stored is kept") from None


@contextmanager
def interruptions_restored() -> Iterator[None]:
    """DuckDB turns Ctrl-C during a statement into an error that could be taken for a fault."""
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


def suggestion(word: str, known: Iterable[str]) -> str:
    """The tail of an "unknown ..." message: the nearest known word, or else all of them."""
    choices = sorted(known)
    if near := difflib.get_close_matches(word, choices, n=1):
        return f'did you mean "{near[0]}"?'
    return "choose from " + ", ".join(choices) if choices else "none is accepted here"
