"""A call in progress, as the source text that would make it again."""

from __future__ import annotations

from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import FrameType
from typing import Any

from .spelling import Speller, Unspelt

# Python calls these itself, and what they give says little of the code.
_UNASKED = frozenset(
    f"__{name}__"
    for name in """
        hash del new getattr getattribute setattr delattr reduce reduce_ex getstate setstate
        getnewargs init_subclass class_getitem subclasshook exit aexit get set set_name post_init
        sizeof dir
    """.split()  # noqa: SIM905
)
_CHANGING = ("__setitem__", "__delitem__", "__next__", "__call__", "__enter__", "__exit__")


class RecordedFunction:
    """A function or a method of the repository's."""

    def __init__(
        self, path: str, module: str, owners: tuple[str, ...], name: str, line: int, kind: str
    ) -> None:
        self.path, self.module, self.owners, self.name = path, module, owners, name
        self.line, self.kind = line, kind
        self.function: Any = None  # with no decorator
        self.makes = kind == "method" and name == "__init__"
        special = name.startswith("__")
        self.asked = name not in _UNASKED and name != "_" and kind not in ("setter", "deleter")
        self.asked &= not (owners and special and not name.endswith("__"))  # a mangled name
        in_place = name.startswith("__i") and name not in ("__iter__", "__int__", "__index__")
        self.may_change = kind == "setter" or (
            kind == "method" and (not special or in_place or name in _CHANGING)
        )


def arguments(definition: RecordedFunction, frame: FrameType) -> tuple[list[Any], dict[str, Any]]:
    """As people pass them: a default is left out, and an option after the first is named."""
    code, values, function = frame.f_code, frame.f_locals, definition.function
    count = code.co_argcount + code.co_kwonlyargcount
    names, rest = code.co_varnames[:count], iter(code.co_varnames[count:])
    extra = list(values[next(rest)]) if code.co_flags & CO_VARARGS else []
    further = dict(values[next(rest)]) if code.co_flags & CO_VARKEYWORDS else {}
    optional = zip(names[: code.co_argcount][::-1], (function.__defaults__ or ())[::-1])  # noqa: B905
    defaults = {**dict(optional), **(function.__kwdefaults__ or {})}
    given = [name for name in names if name not in defaults or values[name] is not defaults[name]]
    first = 1 if definition.kind in ("function", "staticmethod") else 2
    by_place = code.co_argcount if extra else 0
    for place, name in enumerate(names[: code.co_argcount], 1):
        if name not in defaults or (name in given and place <= max(code.co_posonlyargcount, first)):
            by_place = max(by_place, place)
    named = {name: values[name] for name in given if name not in names[:by_place]}
    return [*(values[name] for name in names[:by_place]), *extra], {**named, **further}


def spelled(
    definition: RecordedFunction, positional: list[Any], named: dict[str, Any], speller: Speller
) -> tuple[str, str]:
    """The entry point and the input."""
    kind, name = definition.kind, definition.name
    if kind in ("function", "staticmethod"):
        entry_point = speller.imported(definition.module, ".".join([*definition.owners, name]))
        return entry_point, speller.arguments(positional, named)
    if not positional:
        raise Unspelt("a method with no receiver")
    receiver, *rest = positional
    owner = receiver if kind == "classmethod" else type(receiver)
    if not is_own(definition, owner):
        raise Unspelt("a method that a subclass overrides")
    if definition.makes:
        entry_point = speller.text(owner)
    elif kind in ("property", "cached_property"):
        getter = "fget" if kind == "property" else "func"
        return f"{speller.text(owner)}.{name}.{getter}", speller.text(receiver)
    else:
        subject = speller.text(owner) if kind == "classmethod" else speller.variable(receiver)
        entry_point = f"{subject}.{name}"
    return entry_point, speller.arguments(rest, named)


def is_own(definition: RecordedFunction, owner: Any) -> bool:
    """Whether this is the method of that name which the class's objects get."""
    first = next((c for c in getattr(owner, "__mro__", ()) if definition.name in vars(c)), object)
    return (first.__module__, first.__name__) == (definition.module, definition.owners[-1])
