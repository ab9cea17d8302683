"""A sweep that has been read and checked, before Ray, Prefect or any model starts."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from deskcheck.errors import BadInput, suggestion
from deskcheck.pipeline.work import Part, parts_of
from deskcheck.sandbox.protocol import SandboxKind
from deskcheck.store.location import Location
from deskcheck.sweep import Sweep, read_sweep, shipped
from deskcheck.workers import engines
from deskcheck.workers.served import check_served


@dataclass(frozen=True)
class LoadedSweep:
    path: Path
    sweep: Sweep
    parts: list[Part]
    location: Location
    ask_again: tuple[str, ...] = ()  # names of models


def load_sweep(
    path: Path | None,
    store: str,
    limit: int | None,
    asking: bool = True,
    sandbox: SandboxKind | None = None,
    ask_again: Sequence[str] = (),
) -> LoadedSweep:
    if path is None:
        on_gpu = local_gpus() and find_spec("vllm")
        path = shipped.SWEEPS / ("starter-gpu.yaml" if on_gpu else "starter-cpu.yaml")
    path = shipped.find_sweep(path)
    if limit is not None and limit < 1:
        raise BadInput(f"limit: expected a whole number from 1, not {limit}")
    location = Location.of(store)
    sweep = read_sweep(path)
    if limit is not None:
        sweep = sweep.model_copy(update={"limit": limit})
    if sandbox:
        sweep = sweep.model_copy(update={"sandbox": sandbox})
    try:
        for model in sweep.models if asking else ():
            engines.check(model)
        check_served(sweep, location)
        names = [model.name for model in sweep.models]
        for name in set(ask_again) - set(names):
            raise BadInput(f'--ask-again: there is no model "{name}"; {suggestion(name, names)}')
        return LoadedSweep(path, sweep, parts_of(sweep), location, tuple(ask_again))
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def local_gpus() -> list[str]:
    try:
        listed = subprocess.run(
            ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader"],
            capture_output=True,
            text=True,
            timeout=20,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return listed.stdout.strip().splitlines()
