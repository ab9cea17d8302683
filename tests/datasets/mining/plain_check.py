"""The script that `plain_python` runs in the sandbox, and only there."""

import ast
import collections
import datetime
import decimal
import enum
import fractions
import itertools
import math
import pathlib
import sys
import types


class Made(tuple):
    pass


def real(value):
    kind = type(value)
    if isinstance(value, enum.Enum):
        plain = isinstance(value, (int, str)) and not is_shown(kind)
        return value.value if plain else Made([f"{kind.__name__}.{value.name}"])
    if hasattr(kind, "__next__"):
        items = [real(item) for item in itertools.islice(value, 21)]
        return Made(["iter", items[:20] + [...] * (len(items) > 20)])
    if kind.__module__ == "numpy":
        if value.dtype.name in ("float32", "float16"):
            value = value.astype(str).astype(float)
        return (
            Made(["array", real(value.tolist())])
            if kind.__name__ == "ndarray"
            else real(value.item())
        )
    if isinstance(value, pathlib.PurePath):
        return Made([kind.__name__, str(value)])
    if (is_shown(kind) or kind is types.SimpleNamespace) and not hasattr(kind, "_fields"):
        slots = [
            n
            for c in kind.__mro__
            for n, s in vars(c).items()
            if type(s).__name__ == "member_descriptor"
        ]
        fields = {n: getattr(value, n) for n in slots if n[:2] != "__" and hasattr(value, n)}
        fields.update(getattr(value, "__dict__", {}))
        fields.pop("__orig_class__", None)
        bases = [
            base
            for base in (dict, list, tuple, set, frozenset, str, int)
            if isinstance(value, base)
        ]
        own = [
            real(
                dict(
                    (
                        collections.OrderedDict
                        if isinstance(value, collections.OrderedDict)
                        else dict
                    ).items(value)
                )
                if b is dict
                else b(b.__iter__(value))
                if b not in (str, int)
                else b.__add__(value, b())
            )
            for b in bases
        ]
        name = "namespace" if kind is types.SimpleNamespace else kind.__name__
        return Made([name, *own, *sorted((n, real(v)) for n, v in fields.items())])
    if isinstance(value, dict):
        return {repr(real(key)): real(member) for key, member in value.items()}
    if isinstance(value, (set, frozenset)):
        return Made([kind.__name__, sorted(repr(real(member)) for member in value)])
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(map(real, value))
    if kind.__name__ in ("deque", "dict_keys", "dict_values", "dict_items"):
        return Made([kind.__name__, [real(member) for member in value]])
    return value


def is_shown(kind):
    file = getattr(sys.modules.get(vars(kind).get("__module__")), "__file__", None)
    return (file or "").startswith("/tmp/shown")


def said(node):
    names = {"datetime": datetime, "Decimal": decimal.Decimal, "Fraction": fractions.Fraction}
    names.update(nan=math.nan, inf=math.inf, range=range, bytearray=bytearray)
    if isinstance(node, ast.Dict):
        return {
            repr(said(key)): said(member)
            for key, member in zip(node.keys, node.values, strict=True)
        }
    if isinstance(node, ast.Set):
        return Made(["set", sorted(repr(said(member)) for member in node.elts)])
    if isinstance(node, (ast.List, ast.Tuple)):
        return (list if isinstance(node, ast.List) else tuple)(map(said, node.elts))
    name = ast.unparse(getattr(node, "func", node))
    if isinstance(node, (ast.Call, ast.Attribute)) and name.partition(".")[0] not in names:
        given = [said(one) for one in getattr(node, "args", [])]
        if name in ("set", "frozenset"):
            return Made([name, given[0][1] if given else []])
        named = [
            (one.arg, said(one.value)) for one in getattr(node, "keywords", []) if name != "deque"
        ]
        return Made([name, *given, *sorted(named)])
    return eval(compile(ast.Expression(node), "", "eval"), names)  # noqa: S307


def text(value):
    if isinstance(value, dict):
        return sorted((key, text(member)) for key, member in value.items())
    return (
        (type(value).__name__, *map(text, value))
        if isinstance(value, (list, tuple))
        else repr(value)
    )


def check(setup, call, expected):
    names = {"__name__": "script"}
    exec(setup, names)  # noqa: S102
    try:
        got = real(eval(call, names))  # noqa: S307
    except BaseException as error:
        got = f"raises {type(error).__name__}"
    wanted = (
        expected if expected.startswith("raises ") else said(ast.parse(expected, mode="eval").body)
    )
    print("\nagrees" if text(got) == text(wanted) else f"\nit gives {got!r}")
