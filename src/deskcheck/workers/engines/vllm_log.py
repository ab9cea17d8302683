"""Why vLLM failed. Its processes tell only their log, which under Ray nobody is watching."""

import contextlib
import os
import re
import socket
from pathlib import Path

_READ_BYTES = 1 << 20
_CAUSE_CHARS = 1200
_EXCEPTION = re.compile(r"(?:^|[\])] )((?:\w+\.)*\w*(?:Error|Exception): .+)")
_ECHO = re.compile(r"root cause|EngineDeadError")  # from a process that saw another one die
_CURES = {
    r"KV cache|cache blocks": "lower max_model_len in engine_args, or raise gpus",
    r"Free memory on device": "another program holds that GPU's memory",
    r"out of memory": "raise gpus, or lower max_num_seqs or gpu_memory_utilization in engine_args",
    r"driver .*(too old|insufficient)|unsupported toolchain": (
        "update the NVIDIA driver, or install a vLLM built for an older CUDA"
    ),
    r"': -9\b": "the system killed it, most likely for want of main memory",
}


class StartupLog:
    """What this process and its children write from now on, where that goes to files."""

    def __init__(self) -> None:
        streams = (Path(f"/proc/self/fd/{number}").resolve() for number in (1, 2))
        self._starts = {path: path.stat().st_size for path in streams if path.is_file()}

    def explain(self, error: Exception) -> str:
        text, found = f"{type(error).__name__}: {error}", ""
        if _ECHO.search(text):
            found = cause("\n".join(map(self._written, self._starts)))
        told = (found or text)[:_CAUSE_CHARS].rstrip(". ")
        told += next((f"; {cure}" for sign, cure in _CURES.items() if re.search(sign, told)), "")
        if not self._starts:
            return told
        return (
            f"{told}. Its log is {' and '.join(map(str, self._starts))} on {socket.gethostname()}"
        )

    def _written(self, path: Path) -> str:
        with contextlib.suppress(OSError), path.open("rb") as file:
            file.seek(max(self._starts[path], file.seek(0, os.SEEK_END) - _READ_BYTES))
            return file.read().decode(errors="replace")
        return ""


def cause(log: str) -> str:
    """The first exception that was logged as an error, or else the last that was printed."""
    printed = ""
    for line in log.splitlines():
        if (found := _EXCEPTION.search(line)) and not _ECHO.search(line):
            if " ERROR " in f" {line[: found.start()]}":
                return found[1]
            if not re.search(r"\b(DEBUG|INFO|WARNING) ", line[: found.start()]):
                printed = found[1]
    return printed
