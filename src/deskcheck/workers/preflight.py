"""A sweep that has been read and checked, before Ray, Prefect or any model starts."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from deskcheck.errors import BadInput, suggestion
from deskcheck.pipeline.prices import prices_of
from deskcheck.pipeline.work import Part, parts_of
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import SandboxKind
from deskcheck.settings import parse
from deskcheck.store.location import Location
from deskcheck.sweep import Sweep, keys_in, read_sweep, shipped
from deskcheck.sweep.overrides import Overrides
from deskcheck.workers import engines
from deskcheck.workers.served import check_served, check_settings_were_sent


@dataclass(frozen=True)
class LoadedSweep:
    path: Path | None  # None if the flags alone made it
    sweep: Sweep
    parts: list[Part]
    location: Location
    ask_again: tuple[str, ...] = ()  # names of models


def load_sweep(
    path: Path | Mapping[str, Any] | None,
    store: str,
    limit: int | None,
    asking: bool = True,
    sandbox: SandboxKind | None = None,
    ask_again: Sequence[str] = (),
    overrides: Overrides = Overrides(),  # noqa: B008  # frozen
) -> LoadedSweep:
    if limit is not None and limit < 1:
        raise BadInput(f"limit: expected a whole number from 1, not {limit}")
    location = Location.of(store)
    if isinstance(path, Mapping):
        sweep, path = parse(Sweep, overrides.applied_to(dict(path)), ""), None
    elif path is None and overrides.name_the_work:
        sweep = _from_flags(overrides)
    else:
        path = shipped.find_sweep(path or _starter())
        sweep = read_sweep(path, overrides)
    if limit is not None:
        sweep = sweep.model_copy(update={"limit": limit})
    if sandbox:
        sweep = sweep.model_copy(update={"sandbox": sandbox})
    try:
        for model in sweep.models if asking else ():
            engines.check(model)
        check_served(sweep, location)
        check_settings_were_sent(sweep, location)
        _check_prices(sweep)
        names = [model.name for model in sweep.models]
        for name in set(ask_again) - set(names):
            raise BadInput(f'--ask-again: there is no model "{name}"; {suggestion(name, names)}')
        parts = parts_of(sweep)
        _check_toolchains(sweep, parts)
        return LoadedSweep(path, sweep, parts, location, tuple(ask_again))
    except BadInput as error:
        raise BadInput(f"{path}: {error}" if path else str(error)) from None


def _starter() -> Path:
    on_gpu = local_gpus() and find_spec("vllm")
    return shipped.SWEEPS / ("starter-gpu.yaml" if on_gpu else "starter-cpu.yaml")


def _from_flags(overrides: Overrides) -> Sweep:
    """What the flags leave out is the starter's programs, `output`, and the starter's model."""
    if overrides.base_url and not overrides.models:
        raise BadInput("--base-url needs --model, with the server's name for the model")
    usual = overrides.usual_work
    if not overrides.models:
        usual["models"] = keys_in(_starter())["models"]
    return parse(Sweep, overrides.applied_to(usual), "")


def _check_toolchains(sweep: Sweep, parts: list[Part]) -> None:
    """A cluster's nodes have toolchains of their own, which are checked before any model loads."""
    others = [part for part in parts if part.data and set(part.data.languages) - {"python", "vm"}]
    if not others:
        return
    from deskcheck.workers import cluster  # Ray is slow to import

    if cluster.embedded():
        with open_sandbox(sweep.sandbox, sweep.limits.to_limits()) as sandbox:
            for part in others:
                part.releases(sandbox.execute)


def _check_prices(sweep: Sweep) -> None:
    for model in sweep.models if sweep.cost_budget else ():
        prices = prices_of(model)
        if (model.base_url or prices.listing) and not prices.known:
            raise BadInput(
                f"cost_budget: the prices of {model.name} are not known; give it prompt_price and "
                "completion_price, in dollars for a million tokens, or 0 if it is free"
            )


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
