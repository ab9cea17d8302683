"""The reader that `deskcheck diagnose` is given by its flags."""

from collections.abc import Sequence
from pathlib import Path

from deskcheck import terminal
from deskcheck.errors import BadInput
from deskcheck.settings import parse
from deskcheck.sweep.models import Model
from deskcheck.sweep.overrides import Overrides
from deskcheck.workers import engines
from deskcheck.workers.engines.in_process import InProcess
from deskcheck.workers.preflight import local_gpus


def reader_from(name: str, base_url: str | None, settings: Sequence[str]) -> InProcess:
    keys = [f"models.{setting.removeprefix('models.')}" for setting in settings]
    [entry] = Overrides([name], base_url=base_url, settings=keys).applied_to({})["models"]
    model = parse(Model, entry, "--reader", Path.cwd())
    if model.batch:
        raise BadInput("--reader: `batch` is for a sweep, which can wait for one and keep it")
    engines.check(model)
    for warning in engines.warnings_about(model):
        terminal.say(warning)
    return InProcess(model, gpus=len(local_gpus()))
