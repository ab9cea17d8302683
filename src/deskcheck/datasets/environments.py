"""The environment that a data set names: an image, or a virtual environment's Python."""

import os
from pathlib import Path

from deskcheck.errors import BadInput
from deskcheck.sandbox.protocol import Execute, Request, SandboxError

# This runs in the sandbox.
_DESCRIBE = """
import os, sys

def describe():
    folders = filter(os.path.isdir, sys.path)
    names = {n for f in folders for n in os.listdir(f) if n.endswith((".dist-info", ".egg-info"))}
    return sys.version_info[:2], sorted(names)
"""


def environment_of(image: str | None, python: Path | None) -> str:
    """As a `Request` names it. `python` is an interpreter, or its environment's folder."""
    if image and python:
        raise BadInput("give an image or a python, not both")
    if not python:
        return f"image:{image}" if image else ""
    # A link is left as it is: it is by its own place that a virtual environment is found.
    path = Path(os.path.abspath(python / "bin/python" if python.is_dir() else python))
    if not path.is_file():
        raise BadInput(f"{python}: this is neither a Python nor a virtual environment")
    return f"python:{path}"


def contents(environment: str, execute: Execute) -> str:
    """All in it that can change an outcome: the versions of Python and of its packages."""
    [outcome] = execute([Request(_DESCRIBE, "describe", "", environment=environment)])
    if outcome.value is None:
        cause = outcome.excluded or f"{outcome.raises}: {outcome.message}"
        raise SandboxError(f"nothing runs in the environment {environment}: {cause}")
    return outcome.value
