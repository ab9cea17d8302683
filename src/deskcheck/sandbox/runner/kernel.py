"""The few Linux calls that Python's `os` lacks."""

from __future__ import annotations

import ctypes
import os

_libc = ctypes.CDLL(None, use_errno=True)
_MEMFD_CREATE = 319 if os.uname().machine == "x86_64" else 279
_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36


def call(function: str, *arguments: int | bytes | None) -> int:
    """Calls the C library, and raises OSError if it fails."""
    words = [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
    return result


def prctl(option: int, first: int, second: int | bytes = 0) -> None:
    call("prctl", option, first, second, 0, 0)


def memory_file(name: bytes) -> int:
    """`os.memfd_create`, which a Python built for an old C library lacks, as conda-forge's do."""
    return call("syscall", _MEMFD_CREATE, name, 1)  # closed on exec


def address_of(data: bytes) -> int:
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0


def adopt_orphans() -> None:
    """Makes this process the parent of any descendant whose own parent ends."""
    prctl(_PR_SET_CHILD_SUBREAPER, 1)


def hide_memory() -> None:
    """Closes this process's memory and descriptors to other processes of the same user."""
    prctl(_PR_SET_DUMPABLE, 0)
