"""The engines, and how a model entry is checked and pinned before any of them starts."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from deskcheck.errors import BadInput
from deskcheck.records import Completion
from deskcheck.registry import Registry
from deskcheck.sweep.models import Model, is_local, split_provider
from deskcheck.workers import ray_is_embedded
from deskcheck.workers.engines.access import Access, address_of, is_loopback, read_access
from deskcheck.workers.engines.engine import (
    Crashed,
    Engine,
    Misconfigured,
    Refused,
    ResolvedModel,
    TooLong,
)
from deskcheck.workers.engines.saving import ADAPTER_CONFIG, CONFIGS
from deskcheck.workers.engines.weights import check_pinned, pin

__all__ = [
    "ENGINES",
    "Completion",
    "Crashed",
    "Engine",
    "Misconfigured",
    "Refused",
    "ResolvedModel",
    "TooLong",
    "access_of",
    "check",
    "check_unchanged",
    "engine_of",
    "is_served_here",
    "located",
    "resolve",
    "warnings_about",
]

ENGINES: Registry[type[Engine]] = Registry(
    "engine",
    "deskcheck.engines",
    "ENGINE",
    {
        "openai": "deskcheck.workers.engines.hosted.chat:Chat",
        "anthropic-api": "deskcheck.workers.engines.hosted.anthropic:Anthropic",
        "azure-api": "deskcheck.workers.engines.hosted.openai:Azure",
        "deepseek-api": "deskcheck.workers.engines.hosted.dialects:DeepSeek",
        "google-api": "deskcheck.workers.engines.hosted.google:Google",
        "ollama-api": "deskcheck.workers.engines.hosted.ollama:Ollama",
        "openai-api": "deskcheck.workers.engines.hosted.openai:OpenAI",
        "openrouter-api": "deskcheck.workers.engines.hosted.dialects:OpenRouter",
        "transformers": "deskcheck.workers.engines.transformers:Transformers",
        "vllm": "deskcheck.workers.engines.vllm:Vllm",
    },
    type(Engine),
)

_OF_A_SERVER = (
    *("base_url", "api_key_env", "timeout_seconds", "headers"),
    *("requests_per_minute", "tokens_per_minute", "batch"),
)
# Keys that only some engines take.
_OPTIONAL = ("revision", "lora", "gpus", "pipeline_parallel", *_OF_A_SERVER)
# Keys that never change a response. Any other key, a future one included, is part of the identity.
_NOT_IDENTITY = {
    *("name", "samples", "gpus", "pipeline_parallel", "replicas", "concurrency"),
    *_OF_A_SERVER,
    *("prompt_price", "completion_price", "cached_price"),
    *("same_as", "answer_pattern", "restate", "step", "tags", "baseline"),
}


def engine_of(model: Model) -> type[Engine]:
    return ENGINES[model.engine or "vllm"]


def check(model: Model) -> None:
    """Refuse, at once and offline, an entry that cannot run from here."""
    _check_entry(model)
    engine, access = engine_of(model), access_of(model)
    if engine.url_variable and not (access.url or engine.usual_url):
        raise BadInput(f"model {model.name}: set {engine.url_variable} to its address")
    if engine.needs_key and not access.key:
        raise BadInput(f"model {model.name}: set {engine.key_variables[0]} to your key")
    if not (ray_is_embedded() or model.batch):
        return  # the cluster's nodes need the packages; the driver does not
    choices = [model.engine] if model.engine else ["transformers", "vllm"]
    if not any(map(_installed, choices)):
        extra = {"azure": "openai"}.get(model.provider or "", model.provider) or choices[0]
        raise BadInput(
            f"model {model.name}: the {choices[0]} engine is not installed; "
            f"install deskcheck[{extra}]"
        )


def warnings_about(model: Model) -> list[str]:
    provider = model.engine == "openai" and split_provider(model.model)[0]
    misnamed = provider and (
        f'Warning: with base_url, "{model.model}" is sent as a name to an OpenAI-compatible '
        f"server. For that provider's own API there, leave base_url out, and set "
        f"{ENGINES[f'{provider}-api'].url_variable}."
    )
    return [warning for warning in (misnamed, stray_key(model)) if warning]


def stray_key(model: Model) -> str | None:
    """A warning, if OpenAI's key goes to another host only because no other key is named."""
    if model.engine != "openai" or model.api_key_env or not model.base_url:
        return None
    host = urlsplit(model.base_url).hostname or ""
    if host.endswith(".openai.com") or is_loopback(model.base_url):
        return None
    if not os.environ.get("OPENAI_API_KEY") or "authorization" in map(str.lower, model.headers):
        return None
    return (
        f"Warning: model {model.name} sends your OPENAI_API_KEY to {host}. "
        "To send another key, name its variable with api_key_env."
    )


def resolve(model: Model, gpus: float, pin: Callable[..., str] = pin) -> ResolvedModel:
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
            lora_revision = model.lora and pin(model.lora, marker=ADAPTER_CONFIG)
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


def check_unchanged(resolved: ResolvedModel, adapter: bool = True) -> None:
    if engine_of(resolved.model).loads_weights:
        check_pinned(resolved.model.model, resolved.revision)
        if adapter:
            check_pinned(resolved.model.lora, resolved.lora_revision)


def located(model: Model) -> Model:
    """With the address that the environment gives it, to be stored and compared."""
    engine = ENGINES[model.engine] if model.provider and model.engine else Engine
    return model.model_copy(update={"base_url": address_of(model, engine.url_variable)})


def access_of(model: Model) -> Access:
    engine = engine_of(model)
    if "api_key_env" not in engine.keys:
        return Access()
    return read_access(model, engine.key_variables, engine.url_variable)


def is_served_here(model: Model) -> bool:
    """Whether its server is on the driver's machine, at an address that no other node can use."""
    engine = engine_of(model)
    url = address_of(model, engine.url_variable) or engine.usual_url
    return bool(url and is_loopback(url))


def _check_entry(model: Model) -> None:
    try:
        engine = engine_of(model)
        for key in _OPTIONAL:
            if key not in engine.keys and getattr(model, key) != _default(key):
                raise ValueError(
                    f'"{key}" does not apply to the {model.engine or "default"} engine'
                )
        if model.temperature is None and "base_url" not in engine.keys:
            raise ValueError("temperature: expected a number; only a server has one of its own")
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
        (model.model, CONFIGS),
        (model.lora, (ADAPTER_CONFIG,)),
    ):
        if not source or not is_local(source) or Path(source).is_file():
            continue
        if not Path(source).exists():
            raise ValueError(f"{source} does not exist")
        if not any(Path(source, marker).exists() for marker in markers):
            raise ValueError(f"{source} has no {markers[0]}")


def _installed(engine: str) -> bool:
    try:
        return all(map(find_spec, ENGINES[engine].packages))
    except ModuleNotFoundError:  # of the package that holds it
        return False


def _default(key: str) -> object:
    return Model.model_fields[key].get_default(call_default_factory=True)


def _is_path(value: object) -> bool:
    return isinstance(value, str) and is_local(value) and os.path.exists(value)
