"""The frames that pass between the host, the supervisor and the interpreters."""

from __future__ import annotations

from os import read, write
from struct import Struct

REQUEST = Struct("<IB?dI")
"""Interpreter number, its role's place in ROLES, whether to flush, CPU seconds, request size."""

ROLES = ("lean", "preloaded", "watching")

REPLY = Struct("<BII")
"""How the process ended, then the sizes of its JSON report and of its output, which follow."""

SIZE = Struct("<I")

RUNNING = Struct("<qqd")
"""On the page that an interpreter shares with the supervisor: serial, process id, CPU seconds."""

STOPPED = Struct("<q")
"""On the same page, after RUNNING: the serial of the last execution that ran out of time."""

ENDED, OUT_OF_TIME, TOO_MUCH_OUTPUT, KILLED, OUT_OF_MEMORY = range(5)

PROGRAM, TOOL, RESIDENT = range(3)
"""What a command is: untrusted, a toolchain's own, or a compiler that stays for the next."""

EXIT = Struct("<iI")
"""A command's report: its exit status and the size of its errors, then those and its result."""

# What an interpreter tells the supervisor.
READY = b"r"
HAND_OVER = b"h"  # the REQUEST header that follows is another interpreter's
RETIRE = b"x"  # the program left processes behind: end us all, then send the replies that follow

HEARTBEAT = b"\0"  # on standard error, while a long execution is being watched


def read_exactly(descriptor: int, size: int) -> bytes:
    """Unbuffered, as the bytes after these may be for another process."""
    data = b""
    while len(data) < size:
        part = read(descriptor, size - len(data))
        if not part:
            raise EOFError
        data += part
    return data


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[write(descriptor, data) :]


def sized(data: bytes) -> bytes:
    return SIZE.pack(len(data)) + data


def read_sized(descriptor: int) -> bytes:
    return read_exactly(descriptor, SIZE.unpack(read_exactly(descriptor, SIZE.size))[0])
