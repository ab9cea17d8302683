"""Typed values, and when two of them are the same."""

import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from deskcheck.languages.rounding import leeway

Kind = Literal[
    "any",  # a type that we cannot see into, or one that takes any value
    "null",
    "bool",
    "int",
    "float",
    "char",
    "string",
    "list",
    "set",
    "map",  # its members are tuples of a key and a value
    "tuple",
    "option",  # it has one member, or none
    "variant",  # only a type: a value has the type of its alternative
    "record",  # an object, a struct or an enum's member
    "group",  # brackets whose type is not stated; its name is the opening one
]
SCALARS = ("null", "bool", "int", "float", "char", "string")
_GROUPS = {
    "[": ("list", "set", "tuple"),
    "{": ("list", "set", "tuple", "map", "record"),
    "(": ("tuple",),
}
_MOST_UNPAIRED = 1000


@dataclass(frozen=True)
class Type:
    kind: Kind
    name: str = ""  # the language's own; empty where any class of this kind will do
    args: tuple["Type", ...] = ()
    bits: int = 0  # of a number; 0 if it is unbounded
    signed: bool = True
    reference: str = ""  # what an argument is written after, as in `&mut `
    length: int | None = None  # of an array whose type fixes it

    @property
    def range(self) -> tuple[float, float]:
        if not self.bits:
            return -math.inf, math.inf
        low = -(1 << self.bits - 1) if self.signed else 0
        return low, low + (1 << self.bits) - 1

    def member(self, index: int = 0) -> "Type":
        if self.kind == "map":
            return Type("tuple", args=self.args[:2])
        index = index if self.kind == "tuple" else 0
        return self.args[index] if index < len(self.args) else ANY

    def walk(self) -> Iterator["Type"]:
        yield self
        for argument in self.args:
            yield from argument.walk()


@dataclass(frozen=True)
class Value:
    type: Type
    data: Any = None  # a number, a text, a truth value, or a tuple of members
    fields: tuple[str, ...] = ()  # the names of a record's members, if it gives them

    @property
    def kind(self) -> Kind:
        return self.type.kind

    def holding(self, data: Any) -> "Value":
        return replace(self, data=data)

    def walk(self) -> Iterator["Value"]:
        yield self
        for member in () if self.kind in SCALARS else self.data:
            yield from member.walk()


ANY = Type("any")
BOOL, STRING, CHAR = Type("bool"), Type("string"), Type("char")
NULL, UNDEFINED = Value(Type("null", "null")), Value(Type("null", "undefined"))
OBJECT = Type("map", "Object")  # JavaScript's, which is no `Map`


def pair(key: Value, value: Value) -> Value:
    return Value(Type("tuple"), (key, value))


def single(number: float) -> float:
    """Rounded to 32 bits."""
    try:
        return float(struct.unpack("f", struct.pack("f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def may_be(value: Value, kind: Kind) -> bool:
    """Whether a collection, as it is written, can be one of this kind."""
    return kind in _GROUPS[value.type.name] if value.kind == "group" else value.kind == kind


def bare_name(name: str) -> str:
    return name.replace("::", ".").rpartition(".")[2]


def same(
    said: Value, truth: Value, atol: float = 0.0, exact: bool = False, rounded: bool = False
) -> bool:
    """The truth's type says how to take plain spelling, such as `[1]` for a set or `3` for 3.0.

    `exact` allows that only for brackets. Nothing else stands for another type: not 0 for false,
    "3" for 3, or 3.0 for a whole number.
    """
    if truth.kind == "option" and said.kind != "option":
        held = () if said == NULL else (said,)
        nested = any(member.kind == "option" for member in truth.data)
        return not (exact or nested) and same(Value(truth.type, held), truth, atol, False, rounded)
    if truth.kind in SCALARS:
        if rounded and truth.kind == "float":
            atol = max(atol, leeway(float(shortest(truth))))
        return (said.kind == truth.kind or not exact) and _same_scalar(said, truth, atol)
    if truth.kind == "record":
        members = _in_order(said, truth)
    elif may_be(said, truth.kind) or (said.kind == truth.kind == "group"):
        members = said.data if (said.type == OBJECT) == (truth.type == OBJECT) else None
    else:
        return False
    if members is None or len(members) != len(truth.data):
        return False
    if truth.kind == "map":
        members = [_with_typed_key(member, truth) for member in members]
    if truth.kind in ("set", "map"):
        return _same_in_any_order(members, truth.data, atol, exact, rounded)
    return all(same(*both, atol, exact, rounded) for both in zip(members, truth.data, strict=True))


def _same_scalar(said: Value, truth: Value, atol: float) -> bool:
    if truth.kind == "float" and said.kind in ("int", "float") and said.type.name != "bigint":
        try:
            a, b = float(said.data), truth.data
        except OverflowError:
            return False
        a, b = (single(a), single(b)) if truth.type.bits == 32 else (a, b)
        return bool(a == b or (a != a and b != b) or abs(a - b) <= atol)
    if truth.kind == "null":
        return said == truth
    alike = said.kind == truth.kind or {said.kind, truth.kind} == {"char", "string"}
    return alike and said.data == truth.data


def _in_order(said: Value, truth: Value) -> Sequence[Value] | None:
    """What is said of a record, as its members."""
    if said.kind == "record" and bare_name(said.type.name) != bare_name(truth.type.name):
        return None
    if said.kind == "map" and truth.fields:
        named = {member.data[0].data: member.data[1] for member in said.data}
    elif said.fields and truth.fields:
        named = dict(zip(said.fields, said.data, strict=True))
    else:
        positional = not truth.fields if said.kind == "record" else may_be(said, "record")
        return said.data if positional and (truth.fields or said.kind == "record") else None
    whole = named.keys() == set(truth.fields) and len(named) == len(said.data)
    return [named[name] for name in truth.fields] if whole else None


def _with_typed_key(member: Value, truth: Value) -> Value:
    """JSON has only strings for keys."""
    if member.kind != "tuple" or len(member.data) != 2 or truth.type.name == "Map":
        return member
    kinds = {one.data[0].kind for one in truth.data}
    return pair(as_key(member.data[0], kinds.pop()), member.data[1]) if len(kinds) == 1 else member


def as_key(key: Value, kind: Kind) -> Value:
    if key.kind == "string" and kind == "bool" and key.data in ("true", "false"):
        return Value(BOOL, key.data == "true")
    if key.kind == "string" and kind in ("int", "float") and len(key.data) < 400:
        try:
            return Value(Type(kind), int(key.data) if kind == "int" else float(key.data))
        except ValueError:
            return key
    return key


def _same_in_any_order(
    said: Sequence[Value], truth: Sequence[Value], atol: float, exact: bool, rounded: bool
) -> bool:
    both = zip(sorted(said, key=sort_key), sorted(truth, key=sort_key), strict=True)
    unpaired = [(a, b) for a, b in both if not same(a, b, atol, exact, rounded)]
    free = [b for _, b in unpaired]
    for member, _ in unpaired if len(unpaired) <= _MOST_UNPAIRED else ():
        match = next((b for b in free if same(member, b, atol, exact, rounded)), None)
        if match is None:
            return False
        free.remove(match)
    return not free


def sort_key(value: Value) -> tuple[int, Any]:
    if value.kind in ("bool", "int", "float"):
        return (1, value.data) if value.data == value.data else (2, 0)
    if value.kind in SCALARS:
        return (0, value.type.name) if value.kind == "null" else (3, value.data)
    return 4, (
        [sort_key(member) for member in value.data],
        value.type.name * (value.kind == "record"),
    )


def in_fixed_order(value: Value) -> Value:
    """With its sets and maps sorted, so that its text does not depend on how they were hashed."""
    if value.kind in SCALARS:
        return value
    members = [in_fixed_order(member) for member in value.data]
    if value.kind in ("set", "map") or value.type == Type("group", "{"):
        members.sort(key=sort_key)
    return value.holding(tuple(members))


def as_plain(value: Value) -> Any:
    """As Python's own values, for comparing calls across languages."""
    if value.kind in SCALARS:
        return float(shortest(value)) if value.kind == "float" else value.data
    members = [as_plain(member) for member in value.data]
    if value.kind == "option":
        return members[0] if members else None
    if value.kind == "map":
        return {repr(key) if isinstance(key, list) else key: held for key, held in members}
    return sorted(members, key=repr) if value.kind == "set" else members


def shortest(number: Value) -> str:
    """The fewest digits that give this float again, at its own width."""
    if number.type.bits != 32 or not math.isfinite(number.data):
        return repr(float(number.data))
    tries = (float(f"{number.data:.{digits}g}") for digits in range(1, 18))
    return repr(next(one for one in tries if single(one) == single(number.data)))
