"""Tells code that Python cannot handle from a fault in the code that handles it."""

import traceback

from deskcheck.errors import BadInput, BrokeOff
from deskcheck.records import Exclusion, Fault
from deskcheck.sandbox.protocol import SandboxError


def is_beyond_python(error: Exception) -> bool:
    """Python runs some code that it cannot walk or write: a long chain, a huge number."""
    huge_number = isinstance(error, ValueError) and "integer string conversion" in str(error)
    return huge_number or isinstance(error, RecursionError | MemoryError | OverflowError)


def left_out(error: Exception, problem: str, reason: str, variant: str | None = None) -> Exclusion:
    """What an error makes of one problem. One that concerns them all is raised again."""
    if isinstance(error, SandboxError | BadInput | BrokeOff):
        raise error
    if is_beyond_python(error):
        return Exclusion(problem, reason, f"{error!r:.200}", variant)
    where = traceback.extract_tb(error.__traceback__)[-1]
    return Fault(problem, reason, f"{error!r:.200} ({where.filename}:{where.lineno})", variant)
