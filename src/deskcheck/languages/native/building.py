"""What a constructor, a cast, a method or an operator makes of plain values. Nothing is run."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from deskcheck.languages.language import Unreadable
from deskcheck.languages.native.fitting import fitted
from deskcheck.languages.native.literals import joined
from deskcheck.languages.native.notation import Notation
from deskcheck.languages.native.values import (
    SCALARS,
    STRING,
    Type,
    Value,
    bare_name,
    pair,
    single,
)

_MOST_MADE = 100_000  # members or characters, of one repetition
_CONSTRUCTOR = re.compile(r"(?:::|\.)(?:new|from|from_iter|valueOf|default)\Z")
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_UNCHANGED = {"to_string", "to_owned", "to_vec", "into", "as_str", "clone", "iter", "into_iter"}
_UNCHANGED |= {"cloned", "copied", "collect"}


def called(
    head: str, members: Sequence[Value], notation: Notation, read_type: Callable[[str], Type]
) -> Value:
    """`head(members)`, where the head is a type, a function that makes a value, or a record."""
    name = re.sub(r"(?:::)?<.*>|\A(?:java\.util\.|std::)|\s", "", head)
    if made := notation.makers.get(name):
        if made.kind == "map" and not name.endswith("Entries"):
            if len(members) % 2:
                raise Unreadable("a key has no value")
            members = [pair(*members[at : at + 2]) for at in range(0, len(members), 2)]
        return Value(made, tuple(members))
    type_ = read_type(_CONSTRUCTOR.sub("", head))
    if type_.kind in ("any", "record"):
        return record(name, members)
    if type_.kind == "tuple" and len(members) != 1:
        return fitted(Value(Type("group", "("), tuple(members)), type_, notation)
    match members:
        case []:
            return empty(type_)
        case [Value(Type("int"), count), filling] if type_.kind == "list":
            return fitted(repeated(Value(type_, (filling,)), count), type_, notation)
        case [Value(Type("int"), count), Value(_, str(text))] if type_.kind == "string":
            return repeated(Value(type_, text), count)
        case [Value(Type("string"), text), Value(Type("int"), size)] if type_.kind == "string":
            start = bytes(notation.units(text)[:size]).decode(errors="surrogateescape")
            return Value(type_, joined(start, notation))
        case [only]:
            return converted(only, type_, notation)
    raise Unreadable(f"{head:.60} would have to be run")


def record(name: str, members: Sequence[Value] = (), fields: Sequence[str] = ()) -> Value:
    if not (fields or bare_name(name.removesuffix("::new"))[:1].isupper()):
        raise Unreadable(f"{name:.60} is no value")
    return Value(Type("record", name), tuple(members), tuple(fields))


def empty(type_: Type) -> Value:
    """The zero of a type."""
    if type_.kind in ("any", "variant", "record", "null"):
        raise Unreadable(f"{type_.name} has no empty value")
    zeros = {"bool": False, "int": 0, "float": 0.0, "char": "\0", "string": ""}
    if type_.kind == "tuple":
        return Value(type_, tuple(map(empty, type_.args)))
    members = [empty(type_.member()) for _ in range(min(type_.length or 0, _MOST_MADE))]
    return Value(type_, zeros.get(type_.kind, tuple(members)))


def converted(value: Value, type_: Type, notation: Notation) -> Value:
    """As a cast or a constructor of one argument does."""
    if type_.kind == "any":
        return value
    spells_whole = value.kind == "string" and re.fullmatch(r"-?\d{1,4000}", value.data)
    is_whole = value.kind == "float" and float(value.data).is_integer()
    if type_.kind == "int" and (spells_whole or is_whole):
        value = Value(type_, int(value.data))
    elif type_.kind == "char" and value.kind == "int" and 0 <= value.data < 128:
        value = Value(type_, chr(value.data))
    elif type_.kind in ("list", "set", "map") and value.kind in ("list", "set", "group"):
        value = Value(Type("group", "{"), value.data)
    return fitted(value, type_, notation)


def method(value: Value, name: str, members: Sequence[Value], notation: Notation) -> Value:
    if name in _UNCHANGED and not members:
        if name == "to_string" and value.kind not in ("string", "char"):
            raise Unreadable("to_string would have to be run")
        # What a Rust iterator is collected into is for its place to say.
        if name == "collect" and value.kind not in SCALARS:
            return Value(Type("group", "{"), value.data)
        return Value(STRING, value.data) if name == "to_string" else value
    if name == "repeat" and [one.kind for one in (value, *members)] in (
        ["string", "int"],
        ["string", "float"],
    ):
        return repeated(value, members[0].data)
    raise Unreadable(f"{name} would have to be run")


def repeated(value: Value, count: float) -> Value:
    size = sum(len(one.data) if one.kind == "string" else 1 for one in value.walk())
    if not (isinstance(value.data, str | tuple) and 0 <= count * max(1, size) <= _MOST_MADE):
        raise Unreadable("it is too large to build")
    return value.holding(value.data * int(count))


def operated(sign: str, left: Value, right: Value, notation: Notation) -> Value:
    kinds = {left.kind, right.kind}
    if sign == "+" and kinds == {"string"}:
        return left.holding(joined(left.data + right.data, notation))
    if not kinds <= {"int", "float"} or max(abs(left.data), abs(right.data)) > 1e100:
        raise Unreadable(f"{sign} would have to be run")
    wider = max(left, right, key=lambda one: (one.kind == "float", one.type.bits))
    result = _OPERATORS[sign](left.data, right.data)
    low, high = wider.type.range
    if wider.kind == "int" and low <= left.data <= high and not low <= result <= high:
        raise Unreadable(f"{sign} overflows")
    return wider.holding(
        single(result) if wider.kind == "float" and wider.type.bits == 32 else result
    )


def limits(type_: Type, least: str, greatest: str) -> dict[str, Value]:
    """The constants for the ends of a type of whole numbers."""
    return {least: Value(type_, type_.range[0]), greatest: Value(type_, type_.range[1])}


def specials(type_: Type, nan: str, infinity: str, negative: str = "") -> dict[str, Value]:
    named = {nan: math.nan, infinity: math.inf, negative: -math.inf}
    return {name: Value(type_, data) for name, data in named.items() if name}


def referenced(value: Value, reference: str) -> Value:
    return replace(value, type=replace(value.type, reference=reference))
