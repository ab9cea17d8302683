"""What a sandbox needs of a container or a local process, and what it sends there to start it."""

import marshal
import os
import re
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from deskcheck.sandbox.protocol import Limits
from deskcheck.sandbox.runner import wire

DEFAULT_IMAGE = "python:3.11-slim"
SILENCE_SECONDS = 120
"""A runner that sends nothing for this long, not even a heartbeat, is lost."""

_MARSHAL_VERSION = 4  # read by every Python that an image may hold
_TRACE_CHARACTERS = 4 << 20
_STEP_BYTES = 256
_CONFINING = ["wire", "kernel", "syscalls", "scratch", "confinement"]
_CORE = [*_CONFINING, "objects", "encoding", "results", "listing", "refusals", "counting"]
_TRACING = ["instrumentation", "variables", "tracing", "probe_points", "probing"]
_ROLES = {  # the modules of each kind of process, in the order that they load
    "supervisor": ["wire", "kernel", "supervisor"],
    "lean": [*_CORE, "execution", "interpreter"],
    "preloaded": [*_CORE, *_TRACING, "execution", "interpreter"],
    "watching": [*_CORE, "outside", "execution", "interpreter"],
}
COMMAND_ROLES = {
    "supervisor": _ROLES["supervisor"],
    "lean": [*_ROLES["lean"], "commands"],
}


class Lost(Exception):
    """The runner has gone or hangs. The message holds its last words."""


class Transport(Protocol):
    """The standard streams of a runner that has been started with `arguments()`."""

    settings: dict[str, object]  # what the runner must know of the place it runs in

    def send(self, data: bytes) -> None: ...

    def receive(self) -> bytes:
        """Some of its standard output. Raises Lost, as `send` does."""

    def close(self) -> None:
        """Ends the runner and all that it started."""


def image() -> str:
    return os.environ.get("DESKCHECK_SANDBOX_IMAGE") or DEFAULT_IMAGE


def scratch_bytes(limits: Limits) -> int:
    return 16 * limits.output_bytes


def scratch_options(limits: Limits, count_files: bool = True) -> str:
    """For the tmpfs of each scratch folder."""
    files = max(4096, scratch_bytes(limits) >> 12)
    return f"size={scratch_bytes(limits)},mode=1777" + f",nr_inodes={files}" * count_files


def arguments() -> list[str]:
    return ["-c", _source("boot"), "supervisor", "0"]


def runner(limits: Limits, place: dict[str, object], imports: Sequence[str]) -> bytes:
    """The first thing to send: the runner's source and settings."""
    trace_bytes = 2 * _TRACE_CHARACTERS + _STEP_BYTES * limits.trace_steps
    settings: dict[str, Any] = {
        **asdict(limits),
        "roles": _ROLES,
        **place,
        "boot": _source("boot"),
        "imports": list(imports),
        "scratch_options": scratch_options(limits),
        "trace_characters": _TRACE_CHARACTERS,
        "report_bytes": 12 * limits.output_bytes + trace_bytes,  # JSON escapes take up to 12 bytes
    }
    sources = {name: _source(name) for names in settings["roles"].values() for name in names}
    return wire.sized(pack((sources, settings)))


def pack(value: tuple[object, ...]) -> bytes:
    """Only ever for the way in. What comes out is JSON."""
    return marshal.dumps(value, _MARSHAL_VERSION)  # type: ignore[arg-type]


def last_words(errors: bytes) -> str:
    plain = re.sub(rb"\x1b\[[\d;]*m", b"", errors.replace(wire.HEARTBEAT, b""))  # no colours
    lines = plain.decode(errors="replace").strip().splitlines()
    return lines[-1] if lines else "it ended without a word"


@cache
def _source(module: str) -> str:
    return (Path(__file__).parent / "runner" / f"{module}.py").read_text(encoding="utf-8")
