"""A sweep that has been read and checked, before Ray, Prefect or any model starts."""

import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import duckdb

from deskcheck.errors import BadInput, suggestion
from deskcheck.pipeline.prices import prices_of
from deskcheck.pipeline.work import Part, parts_of
from deskcheck.sandbox.launch import open_sandbox
from deskcheck.sandbox.protocol import SandboxKind
from deskcheck.settings import parse
from deskcheck.store.database import fetch
from deskcheck.store.location import Location
from deskcheck.sweep import Sweep, keys_in, read_sweep, shipped
from deskcheck.sweep.overrides import Overrides
from deskcheck.workers import engines, ray_is_embedded
from deskcheck.workers.checkpoints import Checkpoints, with_checkpoints
from deskcheck.workers.served import check_served, check_settings_were_sent


@dataclass(frozen=True)
class LoadedSweep:
    path: Path | None  # None if the flags alone made it
    sweep: Sweep
    parts: list[Part]
    location: Location
    ask_again: tuple[str, ...] = ()  # names of models
    checkpoints: Checkpoints = field(default_factory=Checkpoints)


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
        sweep, checkpoints = with_checkpoints(sweep)
        checkpoints.notes += _unknown_baselines(sweep, location)
        for model in sweep.models if asking else ():
            engines.check(model)
        check_served(sweep, location)
        check_settings_were_sent(sweep, location)
        _check_prices(sweep)
        names = {name for model in sweep.models for name in (model.name, model.series)}
        for name in set(ask_again) - names:
            raise BadInput(f'--ask-again: there is no model "{name}"; {suggestion(name, names)}')
        again = tuple(m.name for m in sweep.models if {m.name, m.series} & set(ask_again))
        parts = parts_of(sweep)
        _check_helpers(sweep, parts)
        _check_toolchains(sweep, parts)
        return LoadedSweep(path, sweep, parts, location, again, checkpoints)
    except BadInput as error:
        raise BadInput(f"{path}: {error}" if path else str(error)) from None


def _unknown_baselines(sweep: Sweep, location: Location) -> list[str]:
    """It may be yet to come, so this is no error."""
    wanted = {model.baseline_name for model in sweep.models if model.baseline_name}
    wanted -= {model.name for model in sweep.models}
    if wanted and location.holds_a_store():
        with suppress(OSError, duckdb.Error):  # the run itself looks for damage
            wanted -= {row["model"] for row in fetch(location, "SELECT model FROM _run_models")}
    return [
        f'Warning: the baseline "{name}" is in neither the sweep nor the store, so `history` '
        "has no differences from it yet."
        for name in sorted(wanted)
    ]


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


def _check_helpers(sweep: Sweep, parts: list[Part]) -> None:
    helpers = {name for _, name in sweep.diagnose or () if name}
    helpers |= {name for part in parts for name in part.helpers}
    for name in helpers - {model.name for model in sweep.models}:
        raise BadInput(f'"{name}" is a pattern, so it cannot be a reader, a judge or an author')


def _check_toolchains(sweep: Sweep, parts: list[Part]) -> None:
    """A cluster's nodes have toolchains of their own, which are checked before any model loads."""
    others = [part for part in parts if part.data and set(part.data.languages) - {"python", "vm"}]
    if others and ray_is_embedded():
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
