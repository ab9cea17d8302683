"""A sweep's model entry."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from string import Template
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import ConfigDict, Field, JsonValue, ValidationInfo, field_validator, model_validator

from deskcheck.errors import suggestion
from deskcheck.records import Reading
from deskcheck.settings import Settings, resolve
from deskcheck.sweep.patterns import default_name, is_pattern, spells_a_pattern

_SECRET_NAME = re.compile(
    r"^(token|key|sig|auth)$|(api|access|hf|auth)[-_]?(key|token)$|secret|password|authorization",
    re.IGNORECASE,
)
_SECRET_HEADER = re.compile(r"auth|key|token|secret|password|cookie", re.IGNORECASE)
_LIMIT = re.compile(r"max_?(output|completion|new)_?tokens|n(um)?_predict", re.IGNORECASE)
_OUR_HEADERS = ("host", "content-length", "content-type", "transfer-encoding")
_USE_THE_ENVIRONMENT = "sweeps are stored, so put it in the environment (see api_key_env)"

PROVIDERS = ("openai", "anthropic", "google", "deepseek", "openrouter", "azure", "ollama")
SAMPLING = ("temperature", "top_p", "top_k", "min_p", "presence_penalty", "repetition_penalty")
_PROVIDERS_MAX_TOKENS = 8192  # most of their models think


class Model(Settings):
    """Stored with each run, so it holds no secret. Each engine says which keys apply to it."""

    model_config = ConfigDict(hide_input_in_errors=True)

    # What answers
    model: str = Field(min_length=1)  # a hub id, folder, pattern, PROVIDER:NAME or server's name
    name: str = Field(min_length=1)  # in the results; the last part of `model` unless given
    engine: str | None = None
    revision: str | None = Field(None, min_length=1)
    same_as: str | None = Field(None, min_length=1)  # a served model's name at another address
    lora: str | None = Field(None, min_length=1)
    engine_args: dict[str, JsonValue] = Field(default_factory=dict)

    # Its place in a training run
    step: int | None = Field(None, ge=0, lt=2**63)  # with one, `name` becomes NAME@STEP
    tags: tuple[Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)], ...] = ()
    baseline: str | None = Field(None, min_length=1)  # a step of its own, or another model's name

    # How it is asked
    samples: int = Field(1, ge=1)
    max_tokens: int = Field(2048, ge=1)
    # The default does not follow `samples`, or raising that would discard the stored answers.
    temperature: float | None = Field(0.6, ge=0)
    top_p: float | None = Field(None, gt=0, le=1)
    top_k: int | None = Field(None, ge=1)
    min_p: float | None = Field(None, ge=0, le=1)
    presence_penalty: float | None = Field(None, ge=-2, le=2)
    repetition_penalty: float | None = Field(None, gt=0)
    system_prompt: str | None = None
    thinking: bool | None = None
    reasoning_effort: str | None = Field(None, min_length=1)
    raw: bool = False  # plain completion, with no chat template
    stop: tuple[str, ...] = ()

    # How its answers are read
    answer_pattern: str | None = None
    restate: bool = False

    # Where it runs
    gpus: int | None = Field(None, ge=0)  # for each replica
    pipeline_parallel: int = Field(1, ge=1)  # stages that a replica's GPUs are split into
    replicas: int | None = Field(None, ge=1)  # left out: one, and more in GPUs that are free
    concurrency: int | None = Field(None, ge=1)  # requests in flight, over all replicas
    base_url: str | None = None
    api_key_env: str | None = None
    timeout_seconds: float | None = Field(None, gt=0)
    headers: dict[str, str] = Field(default_factory=dict)  # ${NAME} is read from the environment
    requests_per_minute: float | None = Field(None, gt=0)
    tokens_per_minute: float | None = Field(None, gt=0)
    batch: bool = False

    # What it costs
    prompt_price: float | None = Field(None, ge=0)  # for a million tokens
    completion_price: float | None = Field(None, ge=0)
    cached_price: float | None = Field(None, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, str):
            given = {"model": given}
        if not isinstance(given, Mapping) or not isinstance(given.get("model"), str):
            return given
        entry = dict(given)
        if entry.get("base_url") and not entry.get("engine"):
            entry["engine"] = "openai"
        if not entry.get("engine"):
            provider, name = split_provider(entry["model"])
            entry |= {"model": name, "engine": f"{provider}-api"} if provider else {}
        # A server's name for a model only looks like a path.
        if not (entry.get("base_url") or _provider_of(entry.get("engine"))):
            for key in ("model", "lora"):
                if isinstance(entry.get(key), str) and entry[key]:
                    entry[key] = _located(entry[key], info)
        if not entry.get("engine") and ":" in entry["model"] and not is_local(entry["model"]):
            given = entry["model"].partition(":")[0]
            raise ValueError(
                f'"{given}" is not a provider (a server\'s model needs base_url); '
                + suggestion(given, PROVIDERS)
            )
        entry.setdefault("name", name_of(entry))
        for key in ("stop", "tags"):
            if isinstance(entry.get(key), str):
                entry[key] = [entry[key]]
        if type(entry.get("baseline")) is int:
            entry["baseline"] = str(entry["baseline"])
        return entry

    @property
    def pattern(self) -> str | None:
        """The key that holds a pattern of checkpoints."""
        return next(iter(_patterned(dict(self))), None)

    @property
    def series(self) -> str:
        """Its name without the step."""
        return self.name if self.step is None else self.name.removesuffix(f"@{self.step}")

    @property
    def baseline_name(self) -> str | None:
        if self.baseline and self.baseline.isdecimal():
            return f"{self.series}@{int(self.baseline)}"
        return self.baseline

    @property
    def provider(self) -> str | None:
        return _provider_of(self.engine)

    @property
    def most_tokens(self) -> int:
        """That a reply can have, as `engine_args` may put a limit in the place of `max_tokens`."""
        return most_tokens_of({"max_tokens": self.max_tokens, "engine_args": self.engine_args})

    @property
    def reading(self) -> Reading:
        return Reading(self.answer_pattern, self.restate)

    @field_validator("answer_pattern")
    @classmethod
    def _usable_pattern(cls, pattern: str | None) -> str | None:
        return Reading(pattern).answer_pattern

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if "@" in url:
            raise ValueError(f"the address holds a password; {_USE_THE_ENVIRONMENT}")
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise ValueError("expected an address like http://127.0.0.1:8000/v1")
        if any(_SECRET_NAME.search(key) for key, _ in parse_qsl(parts.query)):
            raise ValueError(f"the address holds a key; {_USE_THE_ENVIRONMENT}")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("expected the name of an environment variable, in capitals, not a key")
        return name

    @field_validator("engine_args")
    @classmethod
    def _no_secrets(cls, args: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if secret := next(filter(_SECRET_NAME.search, dict(nested_items(args))), None):
            raise ValueError(f'"{secret}" is a secret; {_USE_THE_ENVIRONMENT}')
        return args

    @field_validator("headers")
    @classmethod
    def _usable_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not (
                re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII)
                and name.lower() not in _OUR_HEADERS
            ):
                raise ValueError(f"{name!r:.60} cannot be the name of a header of yours")
            if not (value.isascii() and value.isprintable() and Template(value).is_valid()):
                raise ValueError(f"{name}: expected plain ASCII, with ${{NAME}} for a variable")
            if _SECRET_HEADER.search(name) and not Template(value).get_identifiers():
                raise ValueError(f"{name} is a secret; sweeps are stored, so write ${{VARIABLE}}")
        return headers

    @model_validator(mode="after")
    def _providers_defaults(self) -> Self:
        """Many hosted models refuse or ignore a temperature, so only the user's own is sent."""
        defaults = {"max_tokens": _PROVIDERS_MAX_TOKENS} if self.provider else {}
        unset = {"temperature": None} if self.provider not in (None, "ollama") else {}
        for key, value in {**defaults, **unset}.items():
            if key not in self.model_fields_set:
                object.__setattr__(self, key, value)  # the model is frozen
        return self

    @model_validator(mode="after")
    def _named_by_step(self) -> Self:
        if self.step is not None:
            object.__setattr__(self, "name", f"{self.series}@{self.step}")
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.provider and (self.prompt_price is None) != (self.completion_price is None):
            raise ValueError("give both prompt_price and completion_price, or neither")
        if self.cached_price is not None and self.prompt_price is None:
            raise ValueError("cached_price needs prompt_price and completion_price")
        if self.samples > 1 and (self.temperature == 0 or self.top_k == 1):
            greedy = "temperature" if self.temperature == 0 else "top_k"
            raise ValueError(
                f"{self.samples} greedy samples would be copies of one answer; "
                f"raise {greedy} or set samples to 1"
            )
        if len(_patterned(dict(self))) > 1:
            raise ValueError("only one of model and lora can be a pattern")
        if self.pattern and self.step is not None:
            raise ValueError("a pattern's steps are read from its folders' names; remove step")
        if self.same_as and not (self.base_url or self.provider):
            raise ValueError("same_as is for a served model; other weights are known by content")
        if self.stop and not self.raw:
            raise ValueError("stop needs raw: true; a chat model ends its own turn")
        if "" in self.stop:
            raise ValueError("stop: an empty string would end every answer at once")
        if self.raw and (self.thinking is not None or self.reasoning_effort):
            raise ValueError("thinking and reasoning_effort need the chat template; remove raw")
        if self.raw and self.restate:
            raise ValueError("restate is a further turn of a chat; remove raw")
        if self.concurrency is not None and self.concurrency < (self.replicas or 1):
            raise ValueError(
                f"concurrency counts requests over all replicas, so {self.concurrency} "
                f"would leave some of the {self.replicas} idle"
            )
        if self.pipeline_parallel > 1 and (not self.gpus or self.gpus % self.pipeline_parallel):
            raise ValueError(
                "gpus counts all the stages of a replica, so it must be a multiple of "
                f"pipeline_parallel ({self.pipeline_parallel})"
            )
        return self


def name_of(entry: Mapping[str, Any]) -> str:
    """For an entry that gives none."""
    if keys := _patterned(entry):
        return default_name(entry[keys[0]])
    return PurePath(entry["model"]).name or str(entry["model"])


def _patterned(entry: Mapping[str, Any]) -> list[str]:
    if entry.get("base_url") or _provider_of(entry.get("engine")):
        return []
    return [key for key in ("model", "lora") if is_pattern(str(entry.get(key) or ""))]


def split_provider(model: str) -> tuple[str | None, str]:
    provider, colon, name = model.partition(":")
    return (provider, name) if colon and provider in PROVIDERS else (None, model)


def _provider_of(engine: object) -> str | None:
    return next((provider for provider in PROVIDERS if engine == f"{provider}-api"), None)


def is_local(source: str) -> bool:
    """Whether a validated `model` or `lora` is a path, rather than a hub id."""
    return Path(source).is_absolute()


def _located(source: str, info: ValidationInfo) -> str:
    path = resolve(source, info)
    spelled_as_path = source.startswith((".", "/", "~")) or source.count("/") > 1
    return str(path) if spelled_as_path or spells_a_pattern(source) or path.is_dir() else source


def most_tokens_of(keys: Mapping[str, Any]) -> int:
    """From a model's keys, or from its identity."""
    found = nested_items(dict(keys.get("engine_args", {})))
    limits = [value for key, value in found if _LIMIT.fullmatch(key) and isinstance(value, int)]
    return max([*limits, keys.get("max_tokens", 0)])


def nested_items(value: JsonValue) -> Iterator[tuple[str, JsonValue]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield key, inner
            yield from nested_items(inner)
