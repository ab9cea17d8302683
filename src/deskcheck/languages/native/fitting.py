"""Gives a value the type that its place demands, as a parameter or a constructor does."""

from dataclasses import replace

from deskcheck.languages.language import Unreadable
from deskcheck.languages.native.notation import Notation
from deskcheck.languages.native.values import (
    NULL,
    SCALARS,
    Kind,
    Type,
    Value,
    as_key,
    may_be,
    pair,
    sort_key,
)


def fitted(value: Value, type_: Type, notation: Notation) -> Value:
    """Raises Unreadable if the value is not of that type, however plainly it may be spelt."""
    if type_.kind == "variant":
        for option in sorted(type_.args, key=lambda option: option.kind != value.kind):
            try:
                return fitted(value, option, notation)
            except Unreadable:
                continue
    elif type_.kind == "any" and value.kind == "record":  # its members get their types later
        return _record(value, replace(type_, reference=type_.reference or value.type.reference))
    elif type_.kind == "any":
        own = replace(_own_type(value, notation), reference=type_.reference or value.type.reference)
        return fitted(value, own, notation) if value.kind not in SCALARS else Value(own, value.data)
    elif type_.kind == "option" and value.kind != "option":
        empty = value == NULL or value == Value(Type("group", "{"), ())
        return Value(type_, () if empty else (fitted(value, type_.member(), notation),))
    elif value == NULL and notation.is_nullable(type_):
        return value
    elif type_.kind == "record":
        return _record(value, type_)
    elif type_.kind in SCALARS:
        if (data := _scalar(value, type_, notation)) is not None:
            return Value(type_, data)
    elif may_be(value, type_.kind) and len(value.data) in _lengths(value, type_):
        members = [_member(member, type_, at, notation) for at, member in enumerate(value.data)]
        if type_.kind == "map" and len({repr(sort_key(m.data[0])) for m in members}) < len(members):
            raise Unreadable("a map has the same key twice")
        if type_.kind == "set":
            members = list({repr(sort_key(member)): member for member in members}.values())
        name = type_.name or (value.type.name if value.kind != "group" else "")
        name = "" if name == "[]" and not type_.name else name
        return Value(replace(type_, name=name), tuple(members), value.fields)
    what = value.type.name if value.kind == "null" else f"this {value.kind}"
    raise Unreadable(f"{what} is no {type_.name.strip('[]()') or type_.kind}")


def _record(value: Value, type_: Type) -> Value:
    """One that names its own type keeps it, which may be a subclass."""
    if value.kind == "record":
        return replace(value, type=replace(value.type, reference=type_.reference))
    if value.kind == "map" and all(member.data[0].kind == "string" for member in value.data):
        names, held = ([member.data[at] for member in value.data] for at in (0, 1))
        if all(name.data.isidentifier() for name in names):
            return Value(type_, tuple(held), tuple(name.data for name in names))
    if value.type == Type("group", "{"):
        return Value(type_, value.data)
    raise Unreadable(f"this {value.kind} is no {type_.name}")


def _own_type(value: Value, notation: Notation) -> Type:
    if value.kind == "int" and not value.type.range[0] <= value.data <= value.type.range[1]:
        return notation.suffixes.get("l", value.type)
    if value.kind != "group":
        return value.type
    kinds: dict[str, Kind] = {"[": "list", "(": "tuple", "{": "set" if value.data else "map"}
    return notation.untyped(kinds[value.type.name])


def _scalar(value: Value, type_: Type, notation: Notation) -> object:
    kinds = type_.kind, value.kind
    if kinds == ("int", "int"):
        if not type_.range[0] <= value.data <= type_.range[1]:
            raise Unreadable(f"{value.data!s:.40} does not fit in {type_.name}")
        return value.data
    if kinds in (("float", "int"), ("float", "float")):
        return float(str(value.data))
    if kinds in (("char", "char"), ("char", "string")):
        return value.data if len(notation.units(value.data)) == 1 else None
    return (
        value.data
        if kinds in (("string", "string"), ("string", "char"), ("bool", "bool"))
        else None
    )


def _lengths(value: Value, type_: Type) -> tuple[int, ...]:
    if type_.kind == "tuple" and type_.args:
        return (len(type_.args),)
    if type_.kind == "option":
        return 0, 1
    return (len(value.data) if type_.length is None else type_.length,)


def _member(member: Value, type_: Type, index: int, notation: Notation) -> Value:
    if type_.kind != "map":
        return fitted(member, type_.member(index), notation)
    if not may_be(member, "tuple") or len(member.data) != 2:
        raise Unreadable("a map's member is no key and value")
    keys, values = map(type_.member().member, (0, 1))
    key = fitted(as_key(member.data[0], keys.kind), keys, notation)
    return pair(key, fitted(member.data[1], values, notation))
