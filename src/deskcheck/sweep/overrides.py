"""Changes to a sweep's keys from the command line, made before the sweep is checked."""

import copy
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from deskcheck.errors import BadInput, suggestion
from deskcheck.studies import STUDIES
from deskcheck.sweep.models import Model, name_of, split_provider
from deskcheck.sweep.patterns import spells_a_pattern

# The key that a list's entry stands for when it is a bare name.
_BARE = {"models": "model", "datasets": "format", "styles": "name"}


@dataclass(frozen=True)
class Overrides:
    """The flags of `deskcheck run`. Their paths are relative to the working folder."""

    models: Sequence[str] = ()
    datasets: Sequence[str] = ()
    studies: Sequence[str] = ()
    base_url: str | None = None
    settings: Sequence[str] = ()  # each is KEY=VALUE

    @property
    def name_the_work(self) -> bool:
        return bool(self.models or self.datasets or self.studies)

    @property
    def usual_work(self) -> dict[str, Any]:
        """With no file, what the flags leave out is `output`, on the starter's programs."""
        known = [name for name in self.studies if name in STUDIES.names()]
        generated = known and all(STUDIES[name].generates for name in known)
        return {"studies": ["output"]} | ({} if generated else {"datasets": ["starter"]})

    def applied_to(self, given: dict[str, Any]) -> dict[str, Any]:
        sweep: dict[str, Any] = _unshared(given)
        if self.models:
            sweep["models"] = [name if self.base_url else _located(name) for name in self.models]
        if self.datasets:
            sweep["datasets"] = list(map(dataset_keys, self.datasets))
        if self.studies:
            sweep["studies"] = list(self.studies)
        if self.base_url:
            _set(sweep, "", "models.base_url", self.base_url)
        for setting in self.settings:
            key, equals, text = setting.partition("=")
            try:
                if not (equals and key.strip() and text.strip()):
                    raise ValueError("expected KEY=VALUE, as in seed=1; null unsets a key")
                if key in Model.model_fields and key != "name":
                    raise ValueError(f"that is a key of a model; write models.{key}")
                path = re.sub(r"\[([^\]]*)\]", r".\1", key.strip())
                _set(sweep, "", path, _value(text))
            except ValueError as error:
                raise BadInput(f"--set {key}: {error}") from None
        return sweep


def _value(text: str) -> Any:
    """YAML, but plain text stays whole, though it holds `: ` or ` #`."""
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError as error:
        if text.lstrip()[:1] not in "[{'\"":
            return text
        cause = getattr(error, "problem", error)
        raise ValueError(f"not valid YAML: {cause}; put text in quotes of its own") from None
    plain = isinstance(value, str | dict) and text.lstrip()[:1] not in "{'\""
    return text if plain else value


def _set(held: Any, name: str, path: str, value: Any) -> None:
    """`held` is the value of the key `name`. In a list, a key that names no entry goes to all."""
    key, _, rest = path.partition(".")
    if isinstance(held, list):
        held[:] = [{_BARE[name]: e} if isinstance(e, str) and name in _BARE else e for e in held]
        names = {_name_of(entry): at for at, entry in enumerate(held)}
        names |= {str(at): at for at in range(len(held))}
        named = max((n for n in names if f"{path}.".startswith(f"{n}.")), key=len, default=None)
        if named is not None and named == path:
            held[names[named]] = value
        elif named is not None:
            _set(held[names[named]], "", path.removeprefix(f"{named}."), value)
        elif key.isdecimal() or (rest and key not in ("engine_args", "headers")) or not held:
            raise ValueError(f'{name} has no entry "{key}"; {suggestion(key, names)}')
        else:
            for entry in held:
                _set(entry, "", path, copy.deepcopy(value))
    elif not isinstance(held, dict):
        raise ValueError(f"{name or 'that'} has no keys of its own")
    elif not rest:
        held[key] = value
    else:
        inner = held.get(key)
        if key == "studies":
            inner = _by_name(inner)
            if (study := rest.partition(".")[0]) not in inner and study != rest:
                raise ValueError(f'the sweep has no study "{study}"; {suggestion(study, inner)}')
        if inner is None and key in _BARE:
            raise ValueError(f"the sweep lists no {key}; set the whole list, as in {key}=[...]")
        held[key] = {} if inner is None or isinstance(inner, bool) else inner
        _set(held[key], key, rest, value)


def _by_name(studies: Any) -> dict[str, Any]:
    entries = studies if isinstance(studies, list) else [studies] * bool(studies)
    return {
        name: options
        for entry in entries
        for name, options in (entry if isinstance(entry, dict) else {str(entry): None}).items()
    }


def _name_of(entry: Any) -> str:
    keys = entry if isinstance(entry, dict) else {}
    model = str(keys.get("model", ""))
    model = model if keys.get("base_url") or keys.get("engine") else split_provider(model)[1]
    return str(keys.get("name") or keys.get("format") or name_of(keys | {"model": model}))


def _unshared(value: Any) -> Any:
    """A copy in which YAML's aliases are values of their own."""
    if isinstance(value, dict):
        return {key: _unshared(inner) for key, inner in value.items()}
    return list(map(_unshared, value)) if isinstance(value, list) else value


def _located(model: str) -> str:
    path = Path(model).expanduser()
    local = model.startswith(".") or spells_a_pattern(model) or (model and path.is_dir())
    return str(path.absolute()) if local else model


def dataset_keys(given: str) -> dict[str, str]:
    """The entry that `--dataset FORMAT[:PATH]` stands for."""
    format, _, path = given.partition(":")
    if not path and Path(format).suffix:
        raise BadInput(f"--dataset {given}: name its format too, as in programs:{given}")
    return {"format": format} | ({"path": str(Path(path).expanduser().absolute())} if path else {})
