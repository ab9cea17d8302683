"""Takes an object apart into a class's name and plain values. No code of the program's runs."""

from __future__ import annotations

from sys import modules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    # The form, the name, and what stands in the brackets. With no brackets it is the name alone,
    # and with no name the one value alone.
    Parts = tuple[str, str, "list[Any] | None", "dict[str, Any]"]

MODULE = "program"
PROGRAM_MODULES = {MODULE, "__main__"}  # a listing adds its own
_MOST_CELLS = 200  # of a pandas object

# A metaclass can lie about anything, its hash included, so types are known by id and read raw.
ancestors = vars(type)["__mro__"].__get__
class_name = vars(type)["__name__"].__get__
class_members = vars(type)["__dict__"].__get__
_BUILT_IN = type(len)
_SLOTS = type(vars(type)["__name__"]), type(vars(slice)["start"])
_CONTENTS: dict[int, Any] = {
    id(dict): lambda value: dict(dict.items(value)),
    id(list): list.copy,
    id(tuple): lambda value: tuple(tuple.__iter__(value)),
    id(set): lambda value: set(set.__iter__(value)),
    id(frozenset): lambda value: frozenset(frozenset.__iter__(value)),
    id(str): str.__str__,
    id(int): int.__int__,
    id(float): float.__float__,
}
_NAMESPACE = type(modules["sys"].implementation)


def is_programs(kind: type) -> bool:
    module = class_members(kind).get("__module__")
    return type(module) is str and module in PROGRAM_MODULES


def library_class(module: str, name: str) -> Any:
    return vars(modules[module]).get(name) if module in modules else None


def descends(kind: type, module: str, name: str) -> bool:
    base = library_class(module, name)
    return any(one is base for one in ancestors(kind))


def attributes(value: object) -> Iterator[tuple[str, object]]:
    """Read through the slots themselves, so that no property or `__getattribute__` runs."""
    for kind in reversed(ancestors(type(value))):
        for name, slot in class_members(kind).items():
            if name == "__dict__" and type(slot) is _SLOTS[0]:
                pairs = dict.items(slot.__get__(value))
                yield from [(key, member) for key, member in pairs if type(key) is str]
            elif type(slot) is _SLOTS[1] and "__slots__" in class_members(kind):
                try:
                    yield name, slot.__get__(value)
                except AttributeError:
                    continue  # not set yet


def taken_apart(value: Any, kind: type) -> Parts | None:
    if descends(kind, "enum", "Enum"):
        name = vars(value).get("_name_")
        if type(name) is str and name.isidentifier():
            return "enum", f"{class_name(kind)}.{name}", None, {}
        return "enum", class_name(kind), [vars(value).get("_value_")], {}  # several flags
    if is_programs(kind):
        return _instance(value, kind)
    if kind is _NAMESPACE:
        return "object", "namespace", [], vars(value)
    if descends(kind, "pathlib", "PurePath") and str(kind.__module__).startswith("pathlib"):
        return "path", class_name(kind), [value.as_posix()], {}
    return _of_time(value, kind) or _of_numpy(value, kind) or _of_pandas(value, kind)


def _instance(value: object, kind: type) -> Parts | None:
    """None if a compiled base class holds state that no field shows."""
    lineage = ancestors(kind)
    compiled = [c for c in lineage[:-1] if type(class_members(c).get("__new__")) is _BUILT_IN]
    if any(id(base) not in _CONTENTS for base in compiled):
        return None
    if descends(kind, "collections", "OrderedDict"):  # whose order is its own, and not the dict's
        contents = [dict(library_class("collections", "OrderedDict").items(value))]
    else:
        contents = [_CONTENTS[id(base)](value) for base in compiled]
    fields = {name: member for name, member in attributes(value) if name != "__orig_class__"}
    if not all(map(str.isidentifier, fields)):
        return None
    return "object", class_name(kind), contents, fields


def _of_time(value: Any, kind: type) -> Parts | None:
    if kind is library_class("zoneinfo", "ZoneInfo"):
        return "time", "ZoneInfo", [value.key], {}
    if kind is not library_class("datetime", name := class_name(kind)):
        return None
    name = f"datetime.{name}"
    if name == "datetime.timezone":
        offset = value.utcoffset(None)
        return ("time", name, [offset], {}) if offset else ("time", f"{name}.utc", None, {})
    if name == "datetime.timedelta":
        units = {unit: getattr(value, unit) for unit in ("days", "seconds", "microseconds")}
        return "time", name, [] if value else [0], {unit: n for unit, n in units.items() if n}
    names = ("year", "month", "day", "hour", "minute", "second", "microsecond")
    fields = [getattr(value, field) for field in names if hasattr(value, field)]
    for _ in range(2 * hasattr(value, "second")):
        fields = fields if fields[-1] else fields[:-1]
    zone = getattr(value, "tzinfo", None)
    return ("time", name, fields, {} if zone is None else {"tzinfo": zone}) if fields else None


def _of_numpy(value: Any, kind: type) -> Parts | None:
    scalar = descends(kind, "numpy", "generic")
    if not scalar and kind is not library_class("numpy", "ndarray"):
        return None
    if value.size > 1 << 20 or value.dtype.kind == "V" or value.dtype.char in "gG":
        return None
    return "numpy", "" if scalar else "array", [_plain(value)], {}


def _plain(array: Any) -> Any:
    if array.dtype.char in "ef":  # or the float32 0.1 would be 0.10000000149011612
        return array.astype(str).astype(float).tolist()
    return array.astype(str).tolist() if array.dtype.kind in "mM" else array.tolist()


def _of_pandas(value: Any, kind: type) -> Parts | None:
    if "pandas" not in modules:
        return None
    if value is library_class("pandas", "NA") or value is library_class("pandas", "NaT"):
        return "pandas", "", [float("nan")], {}
    name = "Index" if descends(kind, "pandas", "Index") else class_name(kind)
    if name != "Index" and kind is not library_class("pandas", name):
        return None
    if name in ("Timestamp", "Timedelta"):
        return "pandas", name, [str(value)], {}
    if name not in ("Index", "Series", "DataFrame") or value.size > _MOST_CELLS:
        return None
    if name == "Index":
        return "pandas", name, [value.tolist()], {}
    labels = value.index.tolist()
    index = {} if labels == list(range(len(labels))) else {"index": labels}
    if name == "Series":
        return "pandas", name, [value.tolist()], index
    if not value.columns.is_unique:
        return None
    return "pandas", name, [{label: column.tolist() for label, column in value.items()}], index
