"""The sweep file: what to ask of which models."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from deskcheck.datasets import DatasetEntry
from deskcheck.errors import BadInput, suggestion
from deskcheck.registry import load_files
from deskcheck.sandbox.protocol import Limits, SandboxKind
from deskcheck.settings import Settings, parse, resolve
from deskcheck.studies import STUDIES
from deskcheck.studies.tools.styles import own_options, read_options
from deskcheck.sweep.models import Model
from deskcheck.sweep.overrides import Overrides

_DEFAULT = Limits()


class LimitSettings(Settings):
    program_bytes: int = Field(default=_DEFAULT.program_bytes, gt=0)
    output_bytes: int = Field(default=_DEFAULT.output_bytes, gt=0)
    value_depth: int = Field(default=_DEFAULT.value_depth, gt=0)
    cpu_seconds: float = Field(default=_DEFAULT.cpu_seconds, gt=0)
    memory_mb: int = Field(default=_DEFAULT.memory_mb, ge=64)
    trace_steps: int = Field(default=_DEFAULT.trace_steps, gt=0)
    compile_seconds: float = Field(default=_DEFAULT.compile_seconds, gt=0)
    compile_memory_mb: int = Field(default=_DEFAULT.compile_memory_mb, ge=256)

    def to_limits(self) -> Limits:
        return Limits(**self.model_dump())


class Diagnose(Settings):
    reader: str | None = None
    judge: str | None = None


class QuestionSweep(Settings):
    """The keys that decide what is asked, whoever answers."""

    name: str = "sweep"
    plugins: tuple[Path, ...] = ()  # first, as the keys below may name what these define
    seed: int = 0
    limit: int | None = Field(None, ge=1)
    datasets: tuple[DatasetEntry, ...] = ()
    studies: dict[str, SerializeAsAny[Settings]]
    sandbox: SandboxKind = "auto"
    limits: LimitSettings = LimitSettings()

    @field_validator("plugins")
    @classmethod
    def _loaded(cls, given: tuple[Path, ...], info: ValidationInfo) -> tuple[Path, ...]:
        paths = tuple(resolve(path, info) for path in given)
        if len({path.stem for path in paths}) < len(paths):
            raise ValueError("two files have one name, which is also that of what they define")
        try:
            load_files(paths)
        except BadInput as error:
            raise ValueError(str(error)) from None
        return paths

    @field_validator("studies", mode="before")
    @classmethod
    def _each_with_its_options(cls, given: Any, info: ValidationInfo) -> dict[str, Settings]:
        entries = [given] if isinstance(given, str | Mapping) else given
        if not entries or not given or not isinstance(entries, list):
            raise ValueError("name at least one, as in `studies: [output]`")
        folder = (info.context or {}).get("folder", Path())
        studies = {}
        for entry in entries:
            for name, options in entry.items() if isinstance(entry, Mapping) else [(entry, None)]:
                if str(name) in studies:
                    raise ValueError(f'"{name}" is listed twice')
                try:
                    study, keys = STUDIES[str(name)], {} if options is None else options
                    studies[name] = read_options(study, keys, name, folder)
                except BadInput as error:
                    raise ValueError(str(error)) from None
        return studies

    @field_validator("plugins", "datasets", "models", "track", mode="before", check_fields=False)
    @classmethod
    def _a_list(cls, given: Any) -> Any:
        if not isinstance(given, list | tuple):
            raise ValueError("expected a list, with a `-` before each entry")
        return given


class Sweep(QuestionSweep):
    diagnose: Diagnose | None = None
    repair: bool = False
    traces: bool = False
    models: tuple[Model, ...]
    token_budget: int | None = Field(None, ge=1)  # for each attempt
    cost_budget: float | None = Field(None, gt=0)  # in dollars, over all attempts
    track: tuple[Literal["mlflow", "wandb", "tensorboard"], ...] = ()

    @field_validator("diagnose", mode="before")
    @classmethod
    def _true_or_false(cls, given: Any) -> Any:
        return ({} if given else None) if isinstance(given, bool) else given

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        names = Counter(model.name for model in self.models)
        if not names:
            raise ValueError("models: name at least one")
        if twice := [name for name, count in names.items() if count > 1]:
            raise ValueError(f'models: two are named "{twice[0]}"; give each its own `name`')
        wanted = [(f"diagnose: {role}", name) for role, name in self.diagnose or ()]
        for study, options in self.studies.items():
            asked = STUDIES[study].asks(own_options(options))
            wanted += [(f"studies: {study}", name) for name in asked]
        for place, name in wanted:
            if name is not None and name not in names:
                raise ValueError(f'{place}: no model is named "{name}"; {suggestion(name, names)}')
        return self


def read_sweep(path: Path, overrides: Overrides | None = None) -> Sweep:
    given = (overrides or Overrides()).applied_to({"name": path.stem, **keys_in(path)})
    return parse(Sweep, given, str(path), path.parent)


def read_question_sweep(path: Path | None, overrides: Overrides) -> QuestionSweep:
    """With no file, the flags alone make it. What a sweep says of models is not even checked."""
    keys = {"name": path.stem, **keys_in(path)} if path else overrides.usual_work
    ignored = Sweep.model_fields.keys() - QuestionSweep.model_fields.keys()
    given = {key: value for key, value in overrides.applied_to(keys).items() if key not in ignored}
    return parse(QuestionSweep, given, str(path or ""), path.parent if path else Path())


def keys_in(path: Path) -> dict[str, Any]:
    try:
        given = yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise BadInput(f"{path}: cannot read the sweep: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise BadInput(f"{path}: {line}not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise BadInput(f"{path}: not text; save the sweep as UTF-8") from None
    if not isinstance(given, dict):
        raise BadInput(f"{path}: a sweep is a YAML file with the keys datasets, studies and models")
    return given


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f'the key "{key.value}" appears twice'
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)
