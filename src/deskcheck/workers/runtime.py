"""A job on a cluster: its sandboxes started, its models pinned and its plans named."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache

from deskcheck.errors import BadInput, BrokeOff
from deskcheck.pipeline.prices import prices_of
from deskcheck.pipeline.runs import RunModel
from deskcheck.pipeline.work import Part
from deskcheck.sandbox.protocol import Environment, SandboxError
from deskcheck.workers import cluster, engines, placement, ray_is_embedded
from deskcheck.workers.engines import ResolvedModel
from deskcheck.workers.engines.weights import pin
from deskcheck.workers.preflight import LoadedSweep
from deskcheck.workers.sandboxes import SandboxActors


@dataclass(frozen=True)
class Runtime:
    pool: SandboxActors
    environment: Environment
    models: dict[str, ResolvedModel]
    run_models: dict[str, RunModel]
    parts: list[Part]


@contextmanager
def start_runtime(loaded: LoadedSweep, log: Callable[[str], None]) -> Iterator[Runtime]:
    sweep = loaded.sweep
    for note in loaded.checkpoints.notes:
        log(note)
    for model in sweep.models:
        for warning in engines.warnings_about(model):
            log(warning)
    # On a cluster, other people's work shares the machine: the weaker sandbox must be asked for.
    kind = "docker" if sweep.sandbox == "auto" and not ray_is_embedded() else sweep.sandbox
    with cluster.connect(), SandboxActors(kind, sweep.limits.to_limits(), log) as pool:
        models = pinned_models(loaded, placement.capacity().gpus, log)
        run_models = {name: _run_model(resolved, sweep.seed) for name, resolved in models.items()}
        if sweep.diagnose or sweep.repair:
            reader = sweep.diagnose and sweep.diagnose.reader
            reader_id = run_models[reader].id if reader else ""
            run_models = {k: replace(one, reader_id=reader_id) for k, one in run_models.items()}
        try:
            environment = pool.environment()
        except SandboxError as error:
            if kind == sweep.sandbox:
                raise
            raise SandboxError(
                f"{error}. On a cluster `sandbox: auto` means Docker; "
                "the weaker sandbox has to be asked for, with `sandbox: local`"
            ) from None
        log(f"sandbox: {environment.kind}, Python {environment.python}")
        if environment.fallback_reason:
            log(f"Docker is not used: {environment.fallback_reason}")
        parts = [part.with_models(run_models).within(pool.execute) for part in loaded.parts]
        yield Runtime(pool, environment, models, run_models, parts)


def pinned_models(
    loaded: LoadedSweep, gpus: float, log: Callable[[str], None]
) -> dict[str, ResolvedModel]:
    """Without the checkpoints that training has deleted, or begun anew, since they were found."""
    once = cache(pin)  # so all adapters get one commit of their base, for one call to the hub
    models = {}
    for model in loaded.sweep.models:
        failure = None
        try:
            models[model.name] = engines.resolve(model, gpus, once)
        except BadInput as error:
            failure = error
        if cause := loaded.checkpoints.unready(model):
            log(f"{model.name}: skipped, as it is no longer whole: {cause}")
            models.pop(model.name, None)
        elif failure:
            raise failure
    if not models:
        raise BrokeOff("no checkpoint is left to evaluate")
    return models


def _run_model(resolved: ResolvedModel, seed: int) -> RunModel:
    model = resolved.model
    return RunModel(
        model.name,
        resolved.identity,
        model.samples,
        seed,
        model.engine,
        resolved.revision,
        prices_of(model),
        model.reading,
        step=model.step,
        tags=model.tags,
        baseline=model.baseline_name,
    )
