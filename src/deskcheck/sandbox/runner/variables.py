"""What a call's variables hold, and which of them have changed since the last look."""

from __future__ import annotations

from marshal import dumps
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType

from .encoding import UNSTABLE, NoText, encode
from .objects import attributes, class_name, descends, is_programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

_SHOWN_CHARACTERS = 4096
_COMPARED_CHARACTERS = 1 << 20
_VALUE_DEPTH = 50
_ATTRIBUTE_DEPTH = 2
_NOT_DATA = (type, ModuleType, FunctionType, BuiltinFunctionType, MethodType)


def shown(value: object) -> str:
    """A value's text, or a description in angle brackets where it has none or that is too long."""
    try:
        return encode(value, _SHOWN_CHARACTERS, _VALUE_DEPTH)
    except NoText as reason:
        too_large = "" if reason.reason == UNSTABLE else ", too large to show"
        return f"<{class_name(type(value))}{too_large}>"


class Variables:
    def __init__(self, global_names: list[str]) -> None:
        self.global_names = global_names
        self.seen: dict[str, tuple[bytes | None, object]] = {}

    def changes(self, frame: FrameType) -> dict[str, str]:
        before, self.seen = self.seen, {}
        changed = {}
        for name, value in self._visible(frame):
            fingerprint = _fingerprint(value)
            old = before.get(name)
            if old and fingerprint and old[0] == fingerprint:
                self.seen[name] = old
                continue
            # The fields of the program's own object are variables themselves.
            text = f"<{class_name(type(value))}>" if _has_fields(value) else shown(value)
            state = _hidden_state(value, fingerprint) if text[0] == "<" else text
            self.seen[name] = fingerprint, state
            if not old or old[1] != state:
                changed[name] = text
        return changed

    def texts(self, names: list[str]) -> dict[str, str]:
        """As of the last look, of those that can be shown."""
        states = {name: self.seen[name][1] for name in names if name in self.seen}
        return {n: s for n, s in states.items() if type(s) is str and len(s) <= _SHOWN_CHARACTERS}

    def _visible(self, frame: FrameType) -> Iterator[tuple[str, object]]:
        code, module = frame.f_code, frame.f_globals
        own = (*code.co_varnames, *code.co_cellvars, *code.co_freevars)
        values = {n: module[n] for n in self.global_names if n in module and n not in own}
        if frame.f_locals is not module:
            values.update(frame.f_locals)
        for name, value in values.items():
            yield from _with_attributes(name, value, _ATTRIBUTE_DEPTH)


def _with_attributes(name: str, value: object, depth: int) -> Iterator[tuple[str, object]]:
    kind = type(value)
    if issubclass(kind, _NOT_DATA):
        return
    yield name, value
    if depth and _has_fields(value):
        for attribute, member in attributes(value):
            yield from _with_attributes(f"{name}.{attribute}", member, depth - 1)


def _has_fields(value: object) -> bool:
    kind = type(value)
    plain = issubclass(kind, (tuple, list, dict, set, str, int))
    return is_programs(kind) and not plain and not descends(kind, "enum", "Enum")


def _fingerprint(value: Any) -> bytes | None:
    """Equal fingerprints mean equal values. It is far quicker to take than a value's text."""
    if descends(type(value), "numpy", "ndarray"):
        return None  # `marshal` would take an array for its bytes, whatever its shape
    try:
        return dumps(value)
    except ValueError:
        return None


def _hidden_state(value: object, fingerprint: bytes | None) -> object:
    """Something that differs whenever a value that is not shown does."""
    if _has_fields(value):
        return id(value)
    try:
        return encode(value, _COMPARED_CHARACTERS, _VALUE_DEPTH)
    except NoText:
        return fingerprint or id(value)
