"""Java's types and values."""

import math
import sys
from dataclasses import replace

from deskcheck.languages.language import Unreadable
from deskcheck.languages.native.building import limits, specials
from deskcheck.languages.native.notation import Notation
from deskcheck.languages.native.values import NULL, Type, Value, shortest

_BOXES = {
    Type("bool", "boolean"): "Boolean",
    Type("char", "char"): "Character",
    Type("int", "byte", bits=8): "Byte",
    Type("int", "short", bits=16): "Short",
    Type("int", "int", bits=32): "Integer",
    Type("int", "long", bits=64): "Long",
    Type("float", "float", bits=32): "Float",
    Type("float", "double", bits=64): "Double",
}
_PRIMITIVES = {type_.name: type_ for type_ in _BOXES}
_TUPLES = ("Unit", "Pair", "Triplet", "Quartet", "Quintet", "Sextet")  # of javatuples
# By the class that is built for each.
_LISTS = dict.fromkeys(("List", "Collection", "Iterable", "ArrayList"), "ArrayList")
_LISTS |= {
    "Queue": "LinkedList",
    "Deque": "LinkedList",
    "LinkedList": "LinkedList",
    "ArrayDeque": "ArrayDeque",
    "Vector": "Vector",
}
_SETS = {"Set": "HashSet", "SortedSet": "TreeSet"} | {
    n: n for n in ("HashSet", "TreeSet", "LinkedHashSet")
}
_MAPS = {"Map": "HashMap", "SortedMap": "TreeMap"} | {
    n: n for n in ("HashMap", "TreeMap", "LinkedHashMap")
}
_BIG = Type("int", "BigInteger")
_MOST_PAIRS = 10  # that `Map.of` takes
_LIST, _SET, _MAP, _OPTION = Type("list"), Type("set"), Type("map"), Type("option", "Optional")


def concrete(type_: Type) -> str:
    """The class of which an argument of this type is built; for a number, its primitive type."""
    if type_.name == "[]":
        return _spelt(type_)
    if type_.kind in ("int", "float") and type_.bits:
        return next(one.name for one in _BOXES if (one.kind, one.bits) == (type_.kind, type_.bits))
    default = {
        "list": "ArrayList",
        "set": "HashSet",
        "map": "HashMap",
        "tuple": "Entry",
        "option": "Optional",
    }
    if type_.kind in default:
        built = (_LISTS | _SETS | _MAPS).get(type_.name, type_.name * (type_.name in _TUPLES))
        return built or default[type_.kind]
    return "BigInteger" if type_.kind == "int" else type_.kind


def _spelt(type_: Type) -> str:
    """As the members of an array are declared, which have no type arguments."""
    return f"{_spelt(type_.member())}[]" if type_.name == "[]" else type_.name or "Object"


class JavaNotation(Notation):
    text = "utf-16"
    whole, fraction = _PRIMITIVES["int"], _PRIMITIVES["double"]
    suffixes = {"l": _PRIMITIVES["long"], "f": _PRIMITIVES["float"], "d": fraction}
    types = {
        **_PRIMITIVES,
        **{box: replace(type_, name=box) for type_, box in _BOXES.items()},
        "String": Type("string", "String"),
        "CharSequence": Type("string", "String"),
        "BigInteger": _BIG,
        "Optional": _OPTION,
        **{name: Type("tuple", name) for name in (*_TUPLES, "Entry", "SimpleEntry")},
        **{name: Type("list", name) for name in _LISTS},
        **{name: Type("set", name) for name in _SETS},
        **{name: Type("map", name) for name in _MAPS},
    }
    makers = {
        **dict.fromkeys(
            ("List.of", "Arrays.asList", "Collections.emptyList", "Collections.singletonList"),
            _LIST,
        ),
        **dict.fromkeys(("Set.of", "Collections.emptySet", "Collections.singleton"), _SET),
        **dict.fromkeys(
            ("Map.of", "Map.ofEntries", "Collections.emptyMap", "Collections.singletonMap"), _MAP
        ),
        **dict.fromkeys(("Optional.of", "Optional.empty"), _OPTION),
        **{f"{name}.with": Type("tuple", name) for name in _TUPLES},
        "Map.entry": Type("tuple", "Entry"),
    }
    constants = {
        **{
            k: v
            for t, box in _BOXES.items()
            if t.kind == "int"
            for k, v in limits(t, f"{box}.MIN_VALUE", f"{box}.MAX_VALUE").items()
        },
        **specials(fraction, "Double.NaN", "Double.POSITIVE_INFINITY", "Double.NEGATIVE_INFINITY"),
        **specials(
            suffixes["f"], "Float.NaN", "Float.POSITIVE_INFINITY", "Float.NEGATIVE_INFINITY"
        ),
        "Optional.empty": Value(_OPTION, ()),
        "Double.MAX_VALUE": Value(fraction, sys.float_info.max),
        **{
            f"Boolean.{word}": Value(_PRIMITIVES["boolean"], word == "TRUE")
            for word in ("TRUE", "FALSE")
        },
        **{
            f"BigInteger.{word}": Value(_BIG, n)
            for word, n in (("ZERO", 0), ("ONE", 1), ("TEN", 10))
        },
    }

    def is_nullable(self, type_: Type) -> bool:
        return type_.name not in _PRIMITIVES

    def write(self, value: Value, argument: bool = False) -> str:
        data, name = value.data, concrete(value.type)
        match value.kind:
            case "null":
                return "null"
            case "bool":
                return str(data).lower()
            case "int":
                forms = {"int": "{}", "long": "{}L", "BigInteger": 'new BigInteger("{}")'}
                return forms.get(name, f"({name}) {{}}").format(data)
            case "float" if not math.isfinite(data):
                sign = "POSITIVE" if data > 0 else "NEGATIVE"
                word = "NaN" if math.isnan(data) else f"{sign}_INFINITY"
                return f"{name.title()}.{word}"
            case "float":
                return shortest(value) + "f" * (name == "float")
            case "string" | "char":
                return self.quoted(data, "'" if value.kind == "char" else '"')
            case "record":
                return self._record(value, argument)
            case "option":
                return (
                    f"Optional.of({self.write_all(data, argument)})" if data else "Optional.empty()"
                )
            case "tuple":
                if argument and name == "Entry" and (len(data) != 2 or NULL in data):
                    raise Unreadable("this is no entry of a map")
                maker = "Map.entry" if name == "Entry" else f"{name}.with"
                return f"{maker}({self.write_all(data, argument)})"
        if value.type.name == "[]":
            return f"new {name}{{{self.write_all(data, argument)}}}"
        made = self._collection(value, argument)
        return f"new {name}<>({made * bool(data)})" if argument else made

    def _collection(self, value: Value, argument: bool) -> str:
        data = value.data
        if value.kind == "map":
            parts = [part for member in data for part in member.data]
            if argument and NULL in parts:
                raise Unreadable("`Map.of` takes no null")
            if len(data) > _MOST_PAIRS:
                return f"Map.ofEntries({self.write_all(data, argument)})"
            return f"Map.of({self.write_all(parts, argument)})"
        only = data[0] if argument and len(data) == 1 else None
        if only and (only == NULL or only.type.name == "[]"):  # `asList` would spread it
            return f"Collections.singletonList({self.write(only, argument)})"
        maker = "Set.of" if value.kind == "set" and not argument else "Arrays.asList"
        return f"{maker}({self.write_all(data, argument)})"

    def _record(self, value: Value, argument: bool) -> str:
        name = value.type.name
        if value.fields and not argument:
            named = zip(value.fields, map(self.write, value.data), strict=True)
            return f"{name}({', '.join(map('='.join, named))})"
        is_constant = "." in name and not value.data
        return name if is_constant else f"new {name}({self.write_all(value.data, argument)})"
