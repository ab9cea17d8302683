"""`deskcheck.run`: what `deskcheck run` does, for a Python program.

The sweep gets a process of its own. Ray and Prefect each keep state for a whole process, and change
its environment and signal handlers, and the caller may be a trainer with a Ray of its own.
"""

import codecs
import json
import os
import select
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from deskcheck.errors import BadInput, BrokeOff

# A launcher's word on the caller's own job, which an engine would take as being about itself.
_OF_THE_CALLER = {
    *("RANK", "LOCAL_RANK", "GROUP_RANK", "ROLE_RANK", "ROLE_NAME", "MASTER_ADDR", "MASTER_PORT"),
    *("WORLD_SIZE", "LOCAL_WORLD_SIZE", "GROUP_WORLD_SIZE", "ROLE_WORLD_SIZE"),
    *("RAY_JOB_ID", "RAY_RAYLET_PID"),
}
_OF_ITS_LAUNCHER = ("TORCHELASTIC_", "ACCELERATE_", "FSDP_")
_STOP_SECONDS = 120.0


@dataclass(frozen=True)
class Finished:
    run: str  # its id, as in every view
    store: str  # an absolute path or a URL, for `deskcheck.connect`
    accuracy: list[dict[str, Any]] = field(repr=False)  # its rows of the view `accuracy`
    summary: str = field(repr=False)  # the table that the command prints

    def __str__(self) -> str:
        return self.summary


def run(
    sweep: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    store: str | os.PathLike[str] = "results",
    *,
    models: str | Sequence[str] = (),
    datasets: str | Sequence[str] = (),
    studies: str | Sequence[str] = (),
    base_url: str | None = None,
    set: Mapping[str, Any] | None = None,
    limit: int | None = None,
    sandbox: str | None = None,
    ask_again: str | Sequence[str] = (),
) -> Finished:
    """Runs or resumes a sweep: a YAML file, a shipped sweep's name, or a dict of the same keys.

    The keywords are the command's flags, and progress goes to `sys.stderr`. It raises `BadInput`
    where the command exits with 2, and `BrokeOff` where it exits with 1.
    """
    work = {"models": models, "datasets": datasets, "studies": studies, "base_url": base_url}
    changes = {"set": {} if set is None else set, "limit": limit, "sandbox": sandbox}
    try:
        given = {"sweep": sweep, "store": store, "ask_again": ask_again, **work, **changes}
        request = json.dumps(given, default=_plain)
    except (TypeError, ValueError) as error:
        raise BadInput(f"deskcheck.run: {error}") from None
    with tempfile.TemporaryDirectory(prefix="deskcheck-") as folder:
        Path(folder, "request").write_text(request)
        status = _wait_for(folder)
        if not (reply := Path(folder, "reply")).exists():
            raise BrokeOff(f"the sweep ended with status {status}; what was stored is kept")
        found = json.loads(reply.read_text())
    if "error" in found:
        raise (BadInput if found["bad_input"] else BrokeOff)(found["error"])
    return Finished(**found)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return list(value)
    if hasattr(value, "tolist"):  # a step may well be a number of NumPy's or PyTorch's
        return value.tolist()
    raise TypeError(f"a sweep holds only what YAML can, not {value!r:.60}")


def _wait_for(folder: str) -> int:
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "deskcheck.flows.called", folder, str(os.getpid())],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=_environment(),
        start_new_session=True,  # or Ctrl-C would reach it twice
    ) as process:
        try:
            _relay(process)
        except BaseException:
            process.terminate()  # it stores what it holds, and frees the GPUs
            try:
                process.communicate(timeout=_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                pass
            finally:
                process.kill()
            raise
    return process.returncode


def _relay(process: subprocess.Popen[bytes]) -> None:
    """A notebook shows only what passes through `sys.stderr`."""
    assert process.stdout
    decoder, poller = codecs.getincrementaldecoder("utf-8")("replace"), select.poll()
    poller.register(process.stdout)
    while True:
        ended = process.poll() is not None  # a process that it started may keep the pipe open
        if not poller.poll(0 if ended else 200):
            if ended:
                return
        elif not (data := os.read(process.stdout.fileno(), 65536)):
            return
        elif sys.stderr:
            print(decoder.decode(data), end="", file=sys.stderr, flush=True)


def _environment() -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if name not in _OF_THE_CALLER and not name.startswith(_OF_ITS_LAUNCHER)
    }
    # A notebook may have put us on its path. Not all of that path: a `ray.py` there would win.
    home = str(Path(__file__).parents[2])
    if home in sys.path and not home.startswith((sys.prefix, sys.base_prefix)):
        kept["PYTHONPATH"] = os.pathsep.join(filter(None, [home, kept.get("PYTHONPATH")]))
    return kept
