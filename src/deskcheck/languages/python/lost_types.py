"""Gives JSON values back the tuples, sets and numbers that they were before they were saved."""

import ast
from collections.abc import Sequence
from typing import Any

from deskcheck.languages.python.parsing import require_expression

_COLLECTIONS = (list, tuple, set)
_NUMBERS = (int, float, complex)


def restored(value: Any, models: Sequence[Any]) -> Any:
    """`value` with the types of `models`: real values that stood in the same place in a call."""
    if isinstance(value, list):
        return _collection(value, [m for m in models if isinstance(m, _COLLECTIONS)])
    if isinstance(value, dict):
        dicts = [model for model in models if isinstance(model, dict)]
        keys = [key for model in dicts for key in model]
        items = [item for model in dicts for item in model.values()]
        return {_key(key, keys): restored(item, items) for key, item in value.items()}
    if isinstance(value, str) and models and all(isinstance(m, _NUMBERS) for m in models):
        return _number(value)
    return value


def _collection(value: list[Any], models: list[Any]) -> Any:
    if not models:
        return value
    # A model that was saved as exactly this value settles it, down to each element.
    models = [model for model in models if _saved(model) == value][:1] or models
    inner = [item for model in models for item in model]
    aligned = [m for m in models if len(m) == len(value) and not isinstance(m, set)]
    items = [
        restored(item, [model[index] for model in aligned] or inner)
        for index, item in enumerate(value)
    ]
    kinds = [type(model) for model in models]
    try:
        return max(_COLLECTIONS, key=kinds.count)(items)
    except TypeError:  # a set cannot hold them
        return items


def _saved(model: Any) -> Any:
    return [_saved(item) for item in model] if isinstance(model, _COLLECTIONS) else model


def _key(key: str, models: list[Any]) -> Any:
    numeric = [model for model in models if isinstance(model, _NUMBERS)]
    only_numbers = numeric and len(numeric) == len(models)
    return _number(key) if only_numbers or key in map(str, numeric) else key


def _number(text: str) -> Any:
    try:
        number = ast.literal_eval(require_expression(text[:100].lstrip(" \t")))
    except (ValueError, SyntaxError, TypeError):
        return text
    return number if isinstance(number, _NUMBERS) and len(text) <= 100 else text
