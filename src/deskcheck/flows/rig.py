"""A job on a cluster: its sandboxes started, its models pinned and its plans named."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from deskcheck.flows.job import Job
from deskcheck.lab import Environment
from deskcheck.pipeline.runs import Subject
from deskcheck.pipeline.work import Part
from deskcheck.sandbox.protocol import SandboxError
from deskcheck.workers import cluster, engines, placement
from deskcheck.workers.engines import ResolvedModel
from deskcheck.workers.sandboxes import SandboxPool


@dataclass(frozen=True)
class Rig:
    pool: SandboxPool
    environment: Environment
    models: dict[str, ResolvedModel]
    subjects: dict[str, Subject]
    parts: list[Part]


@contextmanager
def rig_for(job: Job, log: Callable[[str], None]) -> Iterator[Rig]:
    sweep = job.sweep
    # On a cluster, other people's work shares the machine: the weaker sandbox must be asked for.
    kind = "docker" if sweep.sandbox == "auto" and not cluster.embedded() else sweep.sandbox
    with cluster.connect(), SandboxPool(kind, sweep.limits.to_limits(), log) as pool:
        gpus = placement.capacity().gpus
        models = {model.name: engines.resolve(model, gpus) for model in sweep.models}
        subjects = {name: _subject(resolved, sweep.seed) for name, resolved in models.items()}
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
        parts = [part.with_models(subjects) for part in job.parts]
        yield Rig(pool, environment, models, subjects, parts)


def _subject(resolved: ResolvedModel, seed: int) -> Subject:
    model = resolved.model
    return Subject(
        model.name,
        resolved.identity,
        model.samples,
        seed,
        model.engine,
        resolved.revision,
        model.prompt_price,
        model.completion_price,
        model.reading,
    )
