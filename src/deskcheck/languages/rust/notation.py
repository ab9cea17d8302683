"""Rust's types and values."""

import math
from dataclasses import replace

from deskcheck.languages.native.building import limits, specials
from deskcheck.languages.native.notation import Notation
from deskcheck.languages.native.values import Kind, Type, Value, shortest

_SIZES = {"8": 8, "16": 16, "32": 32, "64": 64, "128": 128, "size": 64}
_WHOLE = {
    sign + size: Type("int", sign + size, bits=bits, signed=sign == "i")
    for sign in "iu"
    for size, bits in _SIZES.items()
}
_FLOATS = {f"f{bits}": Type("float", f"f{bits}", bits=bits) for bits in (32, 64)}
_OPTION = Type("option", "Option")
_LIBRARY: dict[Kind, tuple[str, ...]] = {
    "list": ("Vec", "VecDeque", "LinkedList"),
    "set": ("HashSet", "BTreeSet"),
    "map": ("HashMap", "BTreeMap"),
    "string": ("String", "str"),
    "bool": ("bool",),
    "char": ("char",),
}


class RustNotation(Notation):
    text = "code points"
    whole, fraction = Type("int"), _FLOATS["f64"]
    suffixes = _WHOLE | _FLOATS
    types = {
        **suffixes,
        "Option": _OPTION,
        **{name: Type(kind, name) for kind, names in _LIBRARY.items() for name in names},
    }
    makers = {"Some": _OPTION}
    constants = {
        "None": Value(_OPTION, ()),
        **{
            k: v
            for name, t in _WHOLE.items()
            for k, v in limits(t, f"{name}::MIN", f"{name}::MAX").items()
        },
        **{
            k: v
            for n, t in _FLOATS.items()
            for k, v in specials(t, f"{n}::NAN", f"{n}::INFINITY", f"{n}::NEG_INFINITY").items()
        },
    }

    def untyped(self, kind: Kind) -> Type:
        return Type(kind, _LIBRARY.get(kind, ("()",))[0])

    def write(self, value: Value, argument: bool = False) -> str:
        data, type_ = value.data, value.type
        if argument and type_.reference and (type_.name, type_.reference) != ("str", "&"):
            return type_.reference + self.write(
                replace(value, type=replace(type_, reference="")), True
            )
        match value.kind:
            case "null":
                return "None"
            case "bool" | "int":
                return str(data).lower()
            case "float" if not math.isfinite(data):
                word = "NAN" if math.isnan(data) else "INFINITY" if data > 0 else "NEG_INFINITY"
                return f"f{type_.bits}::{word}"
            case "float":
                return shortest(value) + "f32" * (type_.bits == 32)
            case "char":
                return self.quoted(data, "'")
            case "string":
                owned = argument and type_.name == "String"
                return f"String::from({self.quoted(data)})" if owned else self.quoted(data)
        members = self.write_all(data, argument)
        match value.kind:
            case "option":
                return f"Some({members})" if data else "None"
            case "tuple":
                return f"({members}{',' * (len(data) == 1)})"
            case "record" if value.fields:
                named = (
                    f"{k}: {self.write(v, argument)}"
                    for k, v in zip(value.fields, data, strict=True)
                )
                return f"{type_.name} {{ {', '.join(named)} }}"
            case "record":
                return f"{type_.name}({members})" if data else type_.name
        name = type_.name or self.untyped(value.kind).name
        if name in ("Vec", "[]"):
            return f"{'vec!' * (name == 'Vec')}[{members}]"
        return f"{name}::from([{members}])" if data else f"{name}::new()"
