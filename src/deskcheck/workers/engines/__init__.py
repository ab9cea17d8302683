"""The engines, and how a model entry is checked and pinned before any of them starts."""

import os
from importlib.util import find_spec
from pathlib import Path

from deskcheck.errors import BadInput, BrokeOff
from deskcheck.records import Completion
from deskcheck.registry import Registry
from deskcheck.sweep.models import Model, is_local
from deskcheck.workers.engines.engine import (
    Crashed,
    Engine,
    Misconfigured,
    Refused,
    ResolvedModel,
    TooLong,
    still_too_long,
    too_long,
)
from deskcheck.workers.engines.weights import pin

__all__ = [
    "ENGINES",
    "Completion",
    "Crashed",
    "Engine",
    "Misconfigured",
    "Refused",
    "ResolvedModel",
    "TooLong",
    "api_key",
    "check",
    "check_unchanged",
    "engine_of",
    "resolve",
    "still_too_long",
    "too_long",
]

ENGINES: Registry[type[Engine]] = Registry(
    "engine",
    "deskcheck.engines",
    "ENGINE",
    {
        "openai": "deskcheck.workers.engines.openai:OpenAI",
        "transformers": "deskcheck.workers.engines.transformers:Transformers",
        "vllm": "deskcheck.workers.engines.vllm:Vllm",
    },
    type(Engine),
)

# Keys that only some engines take.
_OPTIONAL = (
    *("revision", "lora", "gpus", "pipeline_parallel"),
    *("base_url", "api_key_env", "timeout_seconds"),
)
# Keys that never change a response. Any other key, a future one included, is part of the identity.
_NOT_IDENTITY = {
    *("name", "samples", "gpus", "pipeline_parallel", "replicas", "concurrency"),
    *("base_url", "api_key_env", "timeout_seconds"),
    *("prompt_price", "completion_price"),
    *("same_as", "answer_pattern", "restate"),
}


def engine_of(model: Model) -> type[Engine]:
    return ENGINES[model.engine or "vllm"]


def check(model: Model) -> None:
    """Refuse, at once and offline, an entry that cannot run from here."""
    _check_entry(model)
    api_key(model)
    if os.environ.get("RAY_ADDRESS"):
        return  # the cluster's nodes need the packages; the driver does not
    choices = [model.engine] if model.engine else ["transformers", "vllm"]
    if not any(map(_installed, choices)):
        raise BadInput(
            f"model {model.name}: the {choices[0]} engine is not installed; "
            f"install deskcheck[{choices[0]}]"
        )


def resolve(model: Model, gpus: float) -> ResolvedModel:
    """Choose the engine for a cluster with `gpus`, and pin the weights without loading them."""
    on_gpu = (gpus if model.gpus is None else model.gpus) >= 1
    name = model.engine or ("vllm" if on_gpu else "transformers")
    engine = ENGINES[name]
    model = model.model_copy(update={"engine": name})
    _check_entry(model)
    if model.gpus is None and "gpus" in engine.keys:
        model = model.model_copy(update={"gpus": engine.default_gpus(gpus)})

    revision, lora_revision = model.revision, None
    args = {key: value for key, value in model.engine_args.items() if key not in engine.speed_args}
    identity = model.model_dump(mode="json", exclude=_NOT_IDENTITY)
    if engine.loads_weights:
        try:
            revision = pin(model.model, model.revision)
            lora_revision = model.lora and pin(model.lora, marker="adapter_config.json")
            # A tokenizer or a draft model given by path counts by its content too.
            args = {k: pin(str(v)) if _is_path(v) else v for k, v in args.items()}
        except BadInput as error:
            raise BadInput(f"model {model.name}: {error}") from None
        identity |= {"revision": revision, "lora": lora_revision}
        if is_local(model.model):
            del identity["model"]
    identity["engine_args"] = args
    # Unset keys are left out, so that a release with a new key keeps every stored answer.
    identity = {key: value for key, value in identity.items() if value not in (None, [], {})}
    return ResolvedModel(model, identity, revision, lora_revision)


def check_unchanged(resolved: ResolvedModel) -> None:
    """A model may wait hours for its turn, while training writes over its checkpoint."""
    model = resolved.model
    if not engine_of(model).loads_weights:
        return
    for source, pinned in (model.model, resolved.revision), (model.lora, resolved.lora_revision):
        if source and is_local(source) and pin(source) != pinned:
            raise BrokeOff(f"model {model.name}: {source} changed during the run; run it again")


def api_key(model: Model) -> str | None:
    """Read where the sweep starts, as a cluster's nodes do not share that environment."""
    if "api_key_env" not in engine_of(model).keys:
        return None
    variable = model.api_key_env or "OPENAI_API_KEY"
    key = os.environ.get(variable, "").strip()
    if model.api_key_env and not key:
        raise BadInput(f"model {model.name}: the variable that api_key_env names is not set")
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"model {model.name}: {variable} holds characters that no key has")
    return key or None


def _check_entry(model: Model) -> None:
    try:
        engine = engine_of(model)
        for key in _OPTIONAL:
            if key not in engine.keys and getattr(model, key) != Model.model_fields[key].default:
                raise ValueError(
                    f'"{key}" does not apply to the {model.engine or "default"} engine'
                )
        if engine.loads_weights:
            _check_folders(model)
        if model.engine:
            engine.check(model)
    except (ValueError, BadInput) as error:
        raise BadInput(f"model {model.name}: {error}") from None


def _check_folders(model: Model) -> None:
    if is_local(model.model) and model.revision:
        raise ValueError('"revision" does not apply to a local checkpoint')
    for source, markers in (
        (model.model, ("config.json", "params.json")),
        (model.lora, ("adapter_config.json",)),
    ):
        if not source or not is_local(source) or Path(source).is_file():
            continue
        if not Path(source).exists():
            raise ValueError(f"{source} does not exist")
        if not any(Path(source, marker).exists() for marker in markers):
            raise ValueError(f"{source} has no {markers[0]}")


def _installed(engine: str) -> bool:
    return all(map(find_spec, ENGINES[engine].packages))


def _is_path(value: object) -> bool:
    return isinstance(value, str) and is_local(value) and os.path.exists(value)
