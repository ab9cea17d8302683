"""How a served model is reached. The driver reads it, as nodes do not share its environment."""

import ipaddress
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from string import Template
from urllib.parse import urlsplit

from deskcheck.errors import BadInput
from deskcheck.sweep.models import Model


@dataclass(frozen=True, repr=False)
class Access:
    key: str | None = None
    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)  # by their names in lower case
    secrets: tuple[str, ...] = ()  # what the headers took from the environment


def read_access(model: Model, key_variables: tuple[str, ...], url_variable: str | None) -> Access:
    variables = (model.api_key_env,) if model.api_key_env else key_variables
    key = next(filter(None, (_variable(model, name) for name in variables)), None)
    if model.api_key_env and not key:
        raise BadInput(f"model {model.name}: the variable that api_key_env names is not set")
    templates = {name.lower(): Template(value) for name, value in model.headers.items()}
    values = {
        name: _variable(model, name) for t in templates.values() for name in t.get_identifiers()
    }
    for name in (name for name, value in values.items() if not value):
        raise BadInput(f"model {model.name}: headers: the variable {name} is not set")
    return Access(
        key,
        address_of(model, url_variable),
        {name: template.substitute(values) for name, template in templates.items()},
        tuple(values.values()),
    )


def address_of(model: Model, url_variable: str | None) -> str | None:
    if model.base_url or not (url_variable and (url := _variable(model, url_variable))):
        return model.base_url
    if "@" in url or "?" in url:
        raise BadInput(
            f"model {model.name}: {url_variable} must be a plain address, as it is stored; "
            "put a password in `headers`"
        )
    return url


def is_loopback(url: str) -> bool:
    """Whether it reaches this machine. OLLAMA_HOST may lack a scheme, and even a host."""
    host = ""
    try:
        host = urlsplit(url if "://" in url else f"//{url}").hostname or "localhost"
        address = ipaddress.ip_address(host)
    except ValueError:  # a name, or no address at all
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _variable(model: Model, name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise BadInput(f"model {model.name}: {name} holds characters that no key or header has")
    return value
