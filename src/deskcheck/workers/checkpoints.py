"""Replaces each pattern in a sweep with an entry for every checkpoint that is ready."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from deskcheck.errors import BadInput
from deskcheck.sweep import Sweep, patterns
from deskcheck.sweep.models import Model, is_local
from deskcheck.workers import engines
from deskcheck.workers.engines.local import LocalEngine
from deskcheck.workers.engines.saving import ADAPTER_CONFIG, CONFIGS, lacking


@dataclass
class Checkpoints:
    """What a sweep's patterns came to."""

    keys: dict[str, str] = field(default_factory=dict)  # by model: the key that holds its match
    notes: list[str] = field(default_factory=list)  # a line for each match that was passed over

    def unready(self, model: Model) -> str | None:
        """Why a match cannot be evaluated as it stands now."""
        return _unready(model, self.keys[model.name]) if model.name in self.keys else None


def with_checkpoints(sweep: Sweep) -> tuple[Sweep, Checkpoints]:
    found = Checkpoints()
    models: dict[str, Model] = {}
    for entry in sweep.models:
        for model in _checkpoints(entry, found) if entry.pattern else [entry]:
            if (first := models.setdefault(model.name, model)) is not model:
                one, other = (Path(one.lora or one.model) for one in (first, model))
                if one.resolve() != other.resolve() or not _alike(first, model):
                    raise BadInput(
                        f'models: {one} and {other} would both be "{model.name}"; '
                        "narrow the pattern, or give each entry its own `name`"
                    )
    if not models:
        raise BadInput("\n  ".join(["there is no checkpoint to evaluate yet", *found.notes]))
    return sweep.model_copy(update={"models": tuple(models.values())}), found


def _unready(model: Model, key: str) -> str | None:
    engine = engines.engine_of(model)
    if not engine.loads_weights:
        return None
    ours = issubclass(engine, LocalEngine) and "tokenizer" not in model.engine_args
    return lacking(Path(getattr(model, key)), key == "lora", ours and key == "model")


def _checkpoints(entry: Model, checkpoints: Checkpoints) -> Iterator[Model]:
    key, notes = entry.pattern or "", checkpoints.notes
    pattern: str = getattr(entry, key)
    try:
        found = [match for match in patterns.matches(pattern) if match.path.is_dir()]
    except OSError as error:
        raise BadInput(
            f"model {entry.name}: cannot read {error.filename}: {error.strerror}"
        ) from None
    if not found:
        folder = patterns.folder_of(pattern)
        absent = "" if folder.is_dir() else f", as {folder} does not exist"
        notes.append(f"{entry.name}: no folder matches {pattern}{absent}")
    for match in found:
        if match.step is None:
            notes.append(f"{entry.name}: skipped {match.path}, as its name gives no step")
            continue
        named = entry.name != patterns.default_name(pattern)
        series = entry.name if named else match.branch or entry.name
        keys = {key: str(match.path), "step": match.step, "name": f"{series}@{match.step}"}
        model = entry.model_copy(update=keys)
        adapter = key == "model" and not entry.lora and _holds_only_an_adapter(match.path)
        if adapter:
            model = model.model_copy(update={"lora": model.model})
        held_by = "lora" if adapter else key
        if cause := _unready(model, held_by):
            notes.append(f"{model.name}: skipped, as {match.path} is not saved whole: {cause}")
        else:
            checkpoints.keys[model.name] = held_by
            yield _on_its_base(model, match.path) if adapter else model


def _alike(one: Model, other: Model) -> bool:
    key = "lora" if one.lora else "model"
    return one.model_copy(update={key: getattr(other, key)}) == other


def _holds_only_an_adapter(folder: Path) -> bool:
    return any(folder.glob("adapter_*")) and not any((folder / name).exists() for name in CONFIGS)


def _on_its_base(model: Model, folder: Path) -> Model:
    config = json.loads((folder / ADAPTER_CONFIG).read_bytes())
    base = str(config.get("base_model_name_or_path") or "")
    if base and Path(base).is_dir():
        base = str(Path(base).absolute())
    elif not base or is_local(base) or base.startswith(".") or base.count("/") > 1:
        raise BadInput(
            f'model {model.series}: {folder} is an adapter whose base, "{base}", is not found; '
            "give the base as `model`, and the pattern as `lora`"
        )
    revision = model.revision or (None if is_local(base) else config.get("revision"))
    return model.model_copy(update={"model": base, "revision": revision})
