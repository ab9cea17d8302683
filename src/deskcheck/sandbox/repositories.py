"""Runs a repository's tests in a sandbox with room for them, and gives back the recorded calls."""

import base64
import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.pool import cores
from deskcheck.sandbox.protocol import Limits, Request, SandboxError, SandboxKind

_HERE = Path(__file__).parent
_STARTUP = "from _deskcheck.recorder.instrumenting import install\n\ninstall()\n"
_LEAST_BYTES = 128 << 20
_MEMORY_MB = 8192
_MOST_CORES = 8


def record(
    kind: SandboxKind,
    environment: str,
    command: str,
    seconds: float,
    files: Mapping[str, Path],
    modules: Mapping[str, str],
    roots: Sequence[str],
) -> dict[str, Any]:
    """`files` are copied, by their paths in the repository. `modules` names those of them whose
    calls are recorded, and `roots` are the folders that these are imported from."""
    archive = base64.b64encode(_archive(files, modules)).decode()
    unpacked = sum(file.stat().st_size for file in files.values())
    room = max(_LEAST_BYTES, 2 * len(archive), unpacked // 8)
    shares = min(cores(), _MOST_CORES)
    limits = Limits(output_bytes=room, cpu_seconds=4 * shares * seconds + 60, memory_mb=_MEMORY_MB)
    input = repr((archive, command, list(roots), seconds, shares))[1:-1]
    job = (_HERE / "recorder/job.py").read_text(encoding="utf-8")
    with open_sandbox(kind, limits, environment) as sandbox:
        [outcome] = sandbox.execute([Request(job, "run", input)])
    if outcome.value is None:
        raise SandboxError(
            f"the tests could not be run in the {sandbox.kind} sandbox "
            f"({outcome.excluded or outcome.raises}: {outcome.message}). They need a scratch "
            "folder and processes of their own: use --image, or allow user namespaces"
        )
    found: dict[str, Any] = json.loads(outcome.stdout)
    return found


def _archive(files: Mapping[str, Path], modules: Mapping[str, str]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(
        packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for path, file in files.items():
            archive.write(file, f"repository/{path}")
        for file in (*_HERE.glob("runner/*.py"), *_HERE.glob("recorder/*.py")):
            archive.write(file, f"tools/_deskcheck/{file.relative_to(_HERE)}")
        archive.write(_HERE / "recorder/testing.py", "startup/_deskcheck_testing.py")
        archive.writestr("startup/sitecustomize.py", _STARTUP)
        archive.writestr("sources.json", json.dumps(modules))
    return packed.getvalue()
