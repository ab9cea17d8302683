"""When two values are the same: Python's `==`, with NaN equal to NaN and a tolerance."""

from collections import OrderedDict, deque
from collections.abc import ItemsView, Set, ValuesView
from typing import Any

from deskcheck.languages.python.values.building import Record
from deskcheck.languages.python.values.objects import STANDS_FOR, as_record
from deskcheck.languages.rounding import leeway
from deskcheck.sandbox.protocol import MOST_ITEMS

_ORDERED = (list, tuple, deque, ValuesView)
_MAX_UNMATCHED = 1000  # members that hashing cannot pair are tried each against each

Pairs = list[tuple[Any, Any]]


def same_value(
    a: object,
    b: object,
    atol: float = 0.0,
    *,
    exact: bool = False,
    ordered: bool = False,
    rounded: bool = False,
) -> bool:
    """`atol` applies where either number is a float. `exact` also demands the same types.

    `ordered` says that a dict in `b` may be an OrderedDict, which the sandbox writes as a dict.
    `b` is the truth: a list in `a` may stand for its iterator or array, and not the other way.
    With `rounded`, a long float in `b` need agree only to about five digits and two decimals.
    """
    waiting: Pairs = [(a, b)]
    while waiting:
        x, y = waiting.pop()
        if isinstance(x, dict) and isinstance(y, dict):
            if type(x) is OrderedDict and (ordered or type(y) is OrderedDict):
                waiting.append((list(x), list(y)))
        elif exact and type(x) is not type(y):
            return False
        inner = _inner_pairs(x, y, max(atol, leeway(y)) if rounded else atol, rounded)
        if inner is None:
            return False
        waiting += inner
    return True


def _inner_pairs(x: Any, y: Any, atol: float, rounded: bool) -> Pairs | None:
    """What is left to compare inside `x` and `y`, or None if they differ already."""
    if isinstance(y, Record) and y.name in STANDS_FOR and isinstance(x, STANDS_FOR[y.name]):
        x = as_record(Record(y.name, (x,)))
    if isinstance(x, str | int | float):
        return [] if _same_scalar(x, y, atol) else None
    for kind in _ORDERED:
        if isinstance(x, kind):
            alike = isinstance(y, kind) and len(x) == len(y)
            return list(zip(x, y, strict=True)) if alike else None
    if isinstance(x, ItemsView) and isinstance(y, ItemsView):
        x, y = dict(x), dict(y)
    if isinstance(x, dict) and isinstance(y, dict):
        keys = _paired(x, y, atol, rounded)
        return None if keys is None else keys + [(x[k], y[j]) for k, j in keys]
    if isinstance(x, ItemsView) or isinstance(y, ItemsView):
        return [] if x == y else None  # its members may not be hashable
    if isinstance(x, Set) and isinstance(y, Set):
        return _paired(x, y, atol, rounded)
    if isinstance(x, Record) and isinstance(y, Record):
        return _record_pairs(x, y)
    if isinstance(x, complex) and isinstance(y, complex):
        return [(x.real, y.real), (x.imag, y.imag)]
    return [] if _same_scalar(x, y, atol) else None


def _record_pairs(x: Record, y: Record) -> Pairs:
    if x.name == y.name == "iter" and x.fields and y.fields:
        said, items = x.fields[0], y.fields[0]
        if isinstance(said, list) and isinstance(items, list) and items[MOST_ITEMS:] == [...]:
            return [(said[:MOST_ITEMS], items[:-1])]  # only its first items were asked for
    truth = dict(y.keywords)
    # Python keeps `self.__n` as `_Class__n`.
    mangled = {name[name.find("__", 1) :]: name for name in truth if "__" in name[1:]}
    named = {name if name in truth else mangled.get(name, name): v for name, v in x.keywords}
    return [(x.name, y.name), (x.fields, y.fields), (named, truth)]


def _same_scalar(x: Any, y: Any, atol: float) -> bool:
    if x == y or (x != x and y != y):
        return True
    if not atol or not (isinstance(x, float) or isinstance(y, float)):
        return False
    try:
        return bool(abs(x - y) <= atol)
    except (TypeError, OverflowError):
        return False


def _paired(xs: Any, ys: Any, atol: float, rounded: bool) -> Pairs | None:
    """Each member of one set, or key of one dict, with its match in the other."""
    if len(xs) != len(ys):
        return None
    free = {y: y for y in ys}
    pairs, unmatched = [], []
    for x in xs:
        if x in free:
            pairs.append((x, free.pop(x)))
        else:
            unmatched.append(x)
    if len(unmatched) > _MAX_UNMATCHED:
        return None
    others = list(free)
    for x in unmatched:
        for index, y in enumerate(others):
            if same_value(x, y, atol, rounded=rounded):
                pairs.append((x, others.pop(index)))
                break
        else:
            return None
    return pairs
