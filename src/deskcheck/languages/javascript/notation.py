"""JavaScript's values. Every number is a float, but for a BigInt."""

import math
import sys

from deskcheck.languages.native.building import specials
from deskcheck.languages.native.notation import Notation
from deskcheck.languages.native.values import OBJECT, STRING, UNDEFINED, Kind, Type, Value

_NUMBER, _BIG = Type("float", "number", bits=64), Type("int", "bigint")
_ARRAY = Type("list", "Array")
_LIMITS = {
    "MAX_SAFE_INTEGER": 2.0**53 - 1,
    "MIN_SAFE_INTEGER": 1 - 2.0**53,
    "MAX_VALUE": sys.float_info.max,
}


class JavaScriptNotation(Notation):
    text, typed = "utf-16", False
    whole = fraction = _NUMBER
    suffixes = {"n": _BIG}
    types = {"Map": Type("map", "Map"), "Set": Type("set", "Set"), "BigInt": _BIG, "String": STRING}
    types |= {
        f"{kind}{bits}Array": _ARRAY
        for kind in ("Int", "Uint", "Float")
        for bits in (8, 16, 32, 64)
    }
    constants = {
        "undefined": UNDEFINED,
        **specials(_NUMBER, "Number.NaN", "Number.POSITIVE_INFINITY", "Number.NEGATIVE_INFINITY"),
        **{f"Number.{name}": Value(_NUMBER, number) for name, number in _LIMITS.items()},
    }

    def untyped(self, kind: Kind) -> Type:
        return {"map": OBJECT, "set": self.types["Set"]}.get(kind, _ARRAY)

    def write(self, value: Value, argument: bool = False) -> str:
        data = value.data
        match value.kind:
            case "null":
                return value.type.name
            case "bool":
                return str(data).lower()
            case "int":
                return f"{data}n"
            case "float" if not math.isfinite(data):
                return "NaN" if math.isnan(data) else "-" * (data < 0) + "Infinity"
            case "float":
                return repr(data).removesuffix(".0")
            case "string" | "char":
                return self.quoted(data)
            case "map" if value.type == OBJECT:
                return "{" + ", ".join(": ".join(map(self.write, m.data)) for m in data) + "}"
            case "map" | "set":
                return f"new {value.type.name}({f'[{self.write_all(data)}]' if data else ''})"
            case "record" if value.fields or not (data or argument):
                named = zip(map(self.quoted, value.fields), map(self.write, data), strict=True)
                fields = "{" + ", ".join(map(": ".join, named)) + "}"
                if argument:
                    return f"Object.assign(Object.create({value.type.name}.prototype), {fields})"
                return f"{value.type.name} {fields}"
            case "record":
                return f"new {value.type.name}({self.write_all(data, argument)})"
        return f"[{self.write_all(data, argument)}]"
