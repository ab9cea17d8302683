"""Keeps two served checkpoints from sharing answers.

A server cannot say which weights it holds, and its address is no part of a model's identity. So
where nothing shows that two entries mean one model, the user has to say.
"""

import json
from typing import Any

import duckdb

from deskcheck import terminal
from deskcheck.errors import BadInput
from deskcheck.pipeline.runs import RunModel
from deskcheck.store.database import fetch
from deskcheck.store.files import Store
from deskcheck.store.health import set_aside_damaged
from deskcheck.store.location import Location
from deskcheck.sweep import Sweep
from deskcheck.sweep.models import Model
from deskcheck.workers import engines

_ENTRIES = """
SELECT DISTINCT attempt, model AS name, step, sweep
FROM _table('run_models') JOIN _table('runs') USING (run) WHERE model_id = $model
"""
_ANSWERING = """
SELECT DISTINCT attempt FROM _table('responses') WHERE model_id = $model AND finish <> 'failed'
"""
_OMITTED = "SELECT DISTINCT unnest(omitted) AS key FROM _table('responses') WHERE model_id = $model"
_CURE = "if their weights differ, give {0} its own `revision`; if not, give it `same_as: {1}`"


def check_served(sweep: Sweep, location: Location) -> None:
    entries: dict[str, list[Model]] = {}
    for model in (engines.located(one) for one in sweep.models if one.base_url or one.provider):
        entries.setdefault(_id_of(model, sweep.seed), []).append(model)
    for model_id, (first, *others) in entries.items():
        for model in others:
            declared = first.same_as == model.name or (model.same_as and _alike(model, first))
            if _route(dict(model)) != _route(dict(first)) and not declared:
                raise BadInput(
                    f'models: "{first.name}" and "{model.name}" differ only in their address or '
                    f"headers, so they would share one set of answers; "
                    f"{_CURE.format(model.name, first.name)}"
                )
            if len({model.step, first.step} - {None}) > 1 and not declared:
                raise _one_server_name(model, first.name)
        _check_stored([first, *others], model_id, location)


def check_settings_were_sent(sweep: Sweep, location: Location) -> None:
    """A setting that equals our default must not get answers that were given without it."""
    for model in (model for model in sweep.models if model.base_url or model.provider):
        written = model.model_fields_set & {"temperature", "max_tokens"}
        if written and location.holds_a_store():
            omitted = _fetch(location, _OMITTED, _id_of(model, sweep.seed))
            for key in written & {row["key"] for row in omitted}:
                raise BadInput(f'model {model.name}: its server refuses this "{key}"; remove it')


def _id_of(model: Model, seed: int) -> str:
    return RunModel(model.name, engines.resolve(model, gpus=0).identity, seed=seed).id


def _route(entry: dict[str, Any]) -> str:
    """A gateway may choose the model by a header."""
    headers = sorted(f"{name}: {value}" for name, value in entry.get("headers", {}).items())
    return " with ".join([(entry["base_url"] or "its vendor's address").rstrip("/"), *headers])


def _alike(model: Model, other: Model) -> bool:
    return model.same_as in (other.name, other.same_as)


def _one_server_name(model: Model, other: str) -> BadInput:
    return BadInput(
        f'models: "{model.name}" would get the answers of "{other}", as both are served as '
        f'"{model.model}"; {_CURE.format(model.name, other)}'
    )


def _check_steps(
    models: list[Model], earlier: dict[str, int | None], model_id: str, location: Location
) -> None:
    """A step is no part of an id, and a server that takes each new checkpoint keeps its name."""
    steps = {name: step for name, step in earlier.items() if step is not None}
    stepped = [model for model in models if model.step is not None]
    known = any(model.step in steps.values() or model.same_as in earlier for model in stepped)
    if steps and stepped and not known and _fetch(location, _ANSWERING, model_id):
        raise _one_server_name(stepped[0], min(steps))


def _check_stored(models: list[Model], model_id: str, location: Location) -> None:
    if not location.holds_a_store():
        return
    rows = _fetch(location, _ENTRIES, model_id)
    _check_steps(models, {row["name"]: row["step"] for row in rows}, model_id, location)
    earlier = [
        (row["attempt"], row["name"], _route(entry))
        for row in rows
        for entry in json.loads(row["sweep"]).get("models", ())
        if entry["name"] == row["name"]
    ]
    # An Azure deployment's name means nothing outside its own resource.
    named = [model for model in models if model.provider != "azure" or not model.base_url]
    names = {name for model in named for name in (model.name, model.series)}
    names |= {model.same_as for model in models if model.same_as}
    routes = {_route(dict(model)) for model in models}
    ours = {attempt for attempt, name, route in earlier if name in names or route in routes}
    if all(attempt in ours for attempt, _, _ in earlier):
        return
    answering = {row["attempt"] for row in _fetch(location, _ANSWERING, model_id)}
    listed = {attempt for attempt, _, _ in earlier}
    if answering - listed:  # their run was removed, and the others share its answers
        answering |= listed
    if not answering & ours and (theirs := [e for e in earlier if e[0] in answering]):
        (_, name, url), model = min(theirs), models[0]
        raise BadInput(
            f'models: "{model.name}" at {_route(dict(model))} would get the stored answers of '
            f'"{name}" at {url}, as both are served as "{model.model}"; '
            f"{_CURE.format(model.name, name)}"
        )


def _fetch(location: Location, sql: str, model_id: str) -> list[dict[str, Any]]:
    try:
        return fetch(location, sql, model=model_id)
    except (OSError, duckdb.Error):  # this comes before the run's own look for damage
        set_aside_damaged(Store(str(location)), terminal.say)
        return fetch(location, sql, model=model_id)
