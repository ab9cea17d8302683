"""`deskcheck doctor`: what this machine has and lacks, and how to mend it."""

import argparse
import os
import platform
import shutil
import socket
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from deskcheck.errors import BadInput
from deskcheck.languages import LANGUAGES
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import SANDBOX_KINDS, Request, SandboxError
from deskcheck.store.health import damaged_files
from deskcheck.store.location import Location
from deskcheck.workers.preflight import local_gpus

Check = tuple[Literal["ok", "note", "FAULT"], str, str]
_LITTLE_DISK_GB = 5
_EXTRAS = (
    ("vllm", "vllm", "on a GPU"),
    ("transformers", "transformers", "without a GPU"),
    ("openai", "openai", "of OpenAI or Azure"),
    ("anthropic", "anthropic", "of Anthropic"),
    ("google", "google-genai", "of Google"),
)


def run(arguments: argparse.Namespace) -> int:
    sound = True
    for check in (
        _versions(),
        _sandboxes(),
        _toolchains(),
        _engines(),
        _servers(),
        _store(arguments.store),
    ):
        for mark, subject, text in check:
            print(f"{mark:<6}{subject:<19}{text}", flush=True)
            sound &= mark != "FAULT"
    return 0 if sound else 1


def _versions() -> Iterator[Check]:
    stack = ", ".join(f"{name} {_version(name)}" for name in ("prefect", "ray", "duckdb"))
    yield "ok", "deskcheck", f"{_version('deskcheck')}, Python {platform.python_version()}, {stack}"


def _sandboxes() -> Iterator[Check]:
    working = False
    for kind in SANDBOX_KINDS:
        if kind == "auto" or (kind == "apptainer" and not shutil.which(kind)):
            continue
        try:
            with open_sandbox(kind) as sandbox:
                [outcome] = sandbox.execute([Request("def f(n): return n * 7", "f", "6")])
                if outcome.value != "42":
                    raise SandboxError(f"it ran a test program wrongly: {outcome}")
                working = True
                yield "ok", f"{kind} sandbox", f"runs programs on Python {sandbox.python}"
        except SandboxError as error:
            yield "note", f"{kind} sandbox", str(error)
    if not working:
        yield "FAULT", "sandbox", "no kind works, so no program can run; mend one of them"


def _toolchains() -> Iterator[Check]:
    with suppress(SandboxError), open_sandbox("auto") as sandbox:
        for name in LANGUAGES.built_in:
            try:
                if (found := LANGUAGES[name].release("", sandbox.execute)).value:
                    yield "ok", name, f"{found.value}, in the {found.message} sandbox"
            except SandboxError as error:
                yield "note", name, str(error)


def _engines() -> Iterator[Check]:
    gpus = local_gpus()
    yield ("ok", "GPUs", "; ".join(gpus)) if gpus else ("note", "GPUs", "nvidia-smi finds none")
    for engine, package, use in _EXTRAS:
        if found := _version(package):
            yield "ok", engine, found
        else:
            cure = f"`make install EXTRAS={engine}`, or install the package's [{engine}] extra"
            yield "note", engine, f"not installed; to run models {use}: {cure}"


def _servers() -> Iterator[Check]:
    for subject, variable in ("Ray", "RAY_ADDRESS"), ("Prefect", "PREFECT_API_URL"):
        address = os.environ.get(variable, "")
        if address in ("", "local"):
            yield "ok", subject, f"embedded; set {variable} to use your own"
            continue
        try:
            parts = urlsplit(address if "://" in address else f"//{address}")
            if port := parts.port or {"http": 80, "https": 443}.get(parts.scheme):
                socket.create_connection((parts.hostname, port), timeout=5).close()
                yield "ok", subject, f"{parts.hostname}:{port} takes connections"
            else:
                yield "note", subject, f"{variable} names no port, so it was not tried"
        except (OSError, ValueError) as error:
            yield "FAULT", subject, f"cannot reach {variable} ({error}); start it, or unset that"


def _store(store: str) -> Iterator[Check]:
    location = Location.of(store)
    if location.local:
        folder = next(p for p in (Path(location.root), *Path(location.root).parents) if p.exists())
        free_gb = shutil.disk_usage(folder).free / 1e9
        if not os.access(folder, os.W_OK):
            yield "FAULT", "disk", f"cannot write in {folder}; choose another --store"
        else:
            yield "ok" if free_gb > _LITTLE_DISK_GB else "note", "disk", f"{free_gb:.0f} GB free"
    try:
        location.require_store()
    except BadInput as error:
        yield "note", "store", str(error)
        return
    damaged = damaged_files(location)
    for name in damaged:
        yield "FAULT", "store", f"{name} is damaged; run the sweep again to redo its work"
    if not damaged:
        yield "ok", "store", f"every file in {location} is whole"


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
