"""Does a language model follow what code does when it runs?

`run` runs a sweep, `connect` opens a store of results, and `grade` grades one response.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from deskcheck.errors import BadInput, BrokeOff
    from deskcheck.flows.calling import run
    from deskcheck.rewards import Graded, grade
    from deskcheck.store.database import connect

__all__ = ["BadInput", "BrokeOff", "Graded", "connect", "grade", "run"]

# Imported on first use: every command and every Ray worker imports this package.
_HOMES = {
    "BadInput": "deskcheck.errors",
    "BrokeOff": "deskcheck.errors",
    "Graded": "deskcheck.rewards",
    "connect": "deskcheck.store.database",
    "grade": "deskcheck.rewards",
    "run": "deskcheck.flows.calling",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'deskcheck' has no attribute {name!r}")
    globals()[name] = found = resolve_name(f"{_HOMES[name]}:{name}")
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
