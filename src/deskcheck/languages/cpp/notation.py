"""The types and values of C++, as g++ has them on 64-bit Linux."""

import math
import re
from dataclasses import replace

from deskcheck.languages.language import Unreadable
from deskcheck.languages.native.building import limits, specials
from deskcheck.languages.native.notation import Notation
from deskcheck.languages.native.values import ANY, NULL, Kind, Type, Value, shortest

_BITS = {"signed char": 8, "short": 16, "int": 32, "long": 64, "long long": 64}
_WHOLE = {
    **{name: Type("int", name, bits=bits) for name, bits in _BITS.items()},
    **{
        (name := f"unsigned {signed.removeprefix('signed ')}"): Type(
            "int", name, bits=bits, signed=False
        )
        for signed, bits in _BITS.items()
    },
}
_SIZED = {
    f"{'u' * (not t.signed)}int{t.bits}_t": t
    for name, t in _WHOLE.items()
    if "long long" not in name
}
_WORDS = {"signed", "unsigned", "short", "long", "int", "char"}
_FLOAT, _DOUBLE = Type("float", "float", bits=32), Type("float", "double", bits=64)
_STRING, _OPTION = Type("string", "std::string"), Type("option", "std::optional")
_LIBRARY: dict[Kind, tuple[str, ...]] = {
    "list": ("vector", "deque", "list", "array"),
    "set": ("set", "unordered_set"),
    "map": ("map", "unordered_map"),
    "tuple": ("tuple", "pair"),
    "variant": ("variant",),
}
_LIMITS = {"INT": "int", "LONG": "long", "LLONG": "long long", "SHRT": "short"}
_SUFFIXES = {
    "long": "L",
    "long long": "LL",
    "unsigned int": "U",
    "unsigned long": "UL",
    "unsigned long long": "ULL",
}


class CppNotation(Notation):
    text = "utf-8"
    whole, fraction = _WHOLE["int"], _DOUBLE
    suffixes = {"f": _FLOAT, "lu": _WHOLE["unsigned long"]} | {
        s.lower(): _WHOLE[name] for name, s in _SUFFIXES.items()
    }
    types = {
        **_WHOLE,
        **_SIZED,
        "size_t": _WHOLE["unsigned long"],
        "bool": Type("bool", "bool"),
        "char": Type("char", "char"),
        "float": _FLOAT,
        "double": _DOUBLE,
        "long double": replace(_DOUBLE, name="long double"),
        **dict.fromkeys(("string", "basic_string"), _STRING),
        "optional": _OPTION,
        **{name: Type(kind, f"std::{name}") for kind, names in _LIBRARY.items() for name in names},
    }
    makers = {"make_tuple": types["tuple"], "make_pair": types["pair"], "make_optional": _OPTION}
    constants = {
        "nullopt": Value(_OPTION, ()),
        "nullptr": NULL,
        **dict.fromkeys(("string::npos", "SIZE_MAX"), Value(types["size_t"], 2**64 - 1)),
        **specials(_DOUBLE, "NAN", "INFINITY"),
        **{
            k: v
            for word, name in _LIMITS.items()
            for k, v in limits(_WHOLE[name], f"{word}_MIN", f"{word}_MAX").items()
        },
        **{
            k: v
            for name, t in _WHOLE.items()
            for k, v in limits(
                t, f"numeric_limits<{name}>::min", f"numeric_limits<{name}>::max"
            ).items()
        },
    }

    def named(self, name: str) -> Type | None:
        words = name.split()
        if words and words != ["char"] and _WORDS.issuperset(words):
            # They come in any order, as in `long unsigned int`.
            size = " ".join(w for w in words if w not in ("int", "signed", "unsigned")) or "int"
            signed = size.replace("char", "signed char")
            return self.types.get(f"unsigned {size}" if "unsigned" in words else signed)
        return super().named(name)

    def untyped(self, kind: Kind) -> Type:
        return self.types[_LIBRARY[kind][0]]

    def write(self, value: Value, argument: bool = False) -> str:
        return self._write(value, argument, stated=value.kind in ("int", "float"))

    def _write(self, value: Value, argument: bool, stated: bool) -> str:
        """`stated` says that its place gives its type, so that plain braces will do."""
        data, type_ = value.data, value.type
        match value.kind:
            case "null":
                return "nullptr"
            case "bool":
                return str(data).lower()
            case "int":
                return str(data) + ("" if stated else _SUFFIXES.get(type_.name, ""))
            case "float" if not math.isfinite(data):
                return "NAN" if math.isnan(data) else "-" * (data < 0) + "INFINITY"
            case "float":
                return shortest(value) + "f" * (type_.bits == 32)
            case "char":
                return self.quoted(data, "'")
            case "string":
                if argument and "\0" in data:
                    raise Unreadable("a string literal ends at its first NUL")
                return self.quoted(data)
            case "option" if not data:
                return "std::nullopt"
        members = self._members(value, type_, argument)
        if value.kind == "option" and stated:
            return members
        name = "" if stated and value.kind != "record" else _spelt(_completed(value))
        return f"{name}{{{members}}}"

    def _members(self, value: Value, type_: Type, argument: bool) -> str:
        places = enumerate(value.data)
        return ", ".join(self._member(one, type_.member(at), argument) for at, one in places)

    def _member(self, value: Value, place: Type, argument: bool) -> str:
        stated = place.kind not in ("any", "variant")
        if value.kind == place.kind == "tuple":  # perhaps a map's, which has no type of its own
            return f"{{{self._members(value, place, argument)}}}"
        if value.kind == "string" and argument and not stated:
            return f"std::string({self._write(value, argument, True)})"
        return self._write(value, argument, stated)


def _completed(value: Value) -> Type:
    """Its type, with `std::any` for each argument that was not stated."""
    count = {"tuple": len(value.data), "map": 2, "record": 0}.get(value.kind, 1)
    name = value.type.name or f"std::{_LIBRARY[value.kind][0]}"
    return replace(value.type, name=name, args=value.type.args or (ANY,) * count)


def _spelt(type_: Type) -> str:
    if type_.kind == "any":
        return re.sub(r"\b__\w+::", "", type_.name) or "std::any"
    inner = [*map(_spelt, type_.args), *([] if type_.length is None else [str(type_.length)])]
    name = "std::vector" if type_.name == "[]" else type_.name
    return f"{name}<{', '.join(inner)}>" if inner else name
