"""Brings the many spellings of a date, a path, an enum's member or an array to one."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from pathlib import PurePosixPath
from typing import Any

from deskcheck.languages.python.values.building import Record

STANDS_FOR: dict[str, tuple[type, ...]] = {
    "iter": (list,),
    "array": (list, int, float),
    "Index": (list,),
    "Series": (list, dict),
    "DataFrame": (dict,),
    "Path": (str,),
}
"""The plain values that answer for each, by what it holds."""

_UTC = Record("timezone", (timedelta(0),))
_NAMES_OF_UTC = re.compile(r"(?:\w+\.)?(?:timezone\.utc|UTC)")
_MEMBER = re.compile(r"(?:\w+\.)*?(_*[A-Z]\w*\.\w+)|<(\w+\.\w+): .*>")


def as_record(record: Record) -> object:
    """For `read_value`'s `other`. An object of an unknown class is compared by its fields."""
    if record.name == "...":
        return ...
    if not record.called:
        return _UTC if _NAMES_OF_UTC.fullmatch(record.name) else enum_member(record) or record
    # A program's own class may have one of these names, and is then written by keywords alone.
    if (build := _KNOWN.get(record.name)) and (record.fields or record.name in _BY_KEYWORDS):
        with suppress(TypeError, ValueError, AttributeError, OverflowError):
            return build(*record.fields, **dict(record.keywords))
    return record


def is_known(record: Record) -> bool:
    if record.called:
        return record.name in _KNOWN
    return record.name == "..." or bool(_NAMES_OF_UTC.fullmatch(record.name))


def enum_member(record: Record) -> Record | None:
    """`Color.RED`, of that or of `<Color.RED: 1>`."""
    match = None if record.called else _MEMBER.fullmatch(record.name)
    return Record(match[1] or match[2], called=False) if match else None


def _moment(kind: type[datetime | time]) -> Callable[..., Record]:
    """Its zone is kept apart, as `==` takes any two that mean one instant for the same."""

    def build(*fields: Any, tzinfo: object = None, fold: int = 0, **named: Any) -> Record:
        if fields and isinstance(fields[-1], Record):
            fields, tzinfo = fields[:-1], fields[-1]
        return Record(kind.__name__, (kind(*fields, **named), tzinfo))

    return build


def _timestamp(*given: Any, tz: object = None) -> Record:
    moment = datetime.fromisoformat(*given) if isinstance(given[0], str) else datetime(*given)
    digits = re.search(r"\.\d{6}(\d+)", str(given[0]))  # which a `datetime` cannot hold
    zone = timedelta(0) if tz == "UTC" else moment.utcoffset()
    return Record("Timestamp", (moment.replace(tzinfo=None), zone, digits and digits[1]))


def _path(*parts: str) -> Record:
    return Record("Path", (str(PurePosixPath(*parts)),))


def _series(data: Any, index: Any = None, name: object = None, dtype: object = None) -> Record:
    if isinstance(data, dict):
        data, index = list(data.values()), list(data)
    return _labelled("Series", list(data), len(data), index)


def _frame(data: dict[Any, Any], index: Any = None, dtype: object = None) -> Record:
    columns = [(label, list(column)) for label, column in data.items()]
    return _labelled("DataFrame", columns, len(columns[0][1]) if columns else 0, index)


def _labelled(name: str, data: object, rows: int, index: Any) -> Record:
    index = index.fields[0] if isinstance(index, Record) and index.fields else index
    return Record(name, (data, list(range(rows)) if index is None else index))


_BY_KEYWORDS = ("date", "datetime", "time", "timedelta", "SimpleNamespace")
_KNOWN: dict[str, Callable[..., object]] = {
    "date": date,
    "timedelta": timedelta,
    "datetime": _moment(datetime),
    "time": _moment(time),
    "timezone": lambda offset, name=None: Record("timezone", (offset,)),
    **dict.fromkeys(("Path", "PosixPath", "PurePath", "PurePosixPath"), _path),
    "iter": lambda items: Record("iter", (list(items) if isinstance(items, tuple) else items,)),
    "array": lambda items, dtype=None, shape=None: Record("array", (items,)),
    "Index": lambda items, dtype=None, name=None: Record("Index", (items,)),
    "Timestamp": _timestamp,
    "Series": _series,
    "DataFrame": _frame,
    "SimpleNamespace": lambda **fields: Record("namespace", (), (*fields.items(),)),
}
