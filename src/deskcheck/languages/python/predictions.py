"""Reads what a model says of a Python call: its value or exception, and its arguments."""

import ast
import builtins
import re
from contextlib import suppress
from functools import partial

from deskcheck.languages import Prediction, Unreadable
from deskcheck.languages.python.parsing import MAX_PARSED_CHARS, parse_expression
from deskcheck.languages.python.undone import converts
from deskcheck.languages.python.values import read_value
from deskcheck.languages.python.values.building import Record
from deskcheck.languages.python.values.classes import (
    as_named_tuple,
    bound_arguments,
    by_keywords,
    exception_named,
)
from deskcheck.languages.python.values.objects import as_record, enum_member, is_known
from deskcheck.sandbox.protocol import MOST_ITEMS

_CLASS = r"""(?:<class )?[`*'"]*+(?P<module>(?:\w++\.)*+)(?P<name>[^\W\d]\w*+)[`*'"]*+>?"""
_REMARK = (
    r"(?: (?:exception|error))?(?: (?:is|will be|would be) (?:raised|thrown))?\.?"
    r"(?P<remark>\s*+[:(#,\n][\s\S]*+| (?:-|because|since|due to) .*+)?"
)
_RAISES = re.compile(
    r"(?:(?:it|the (?:call|code|function|program)|this) )?(?:will |would )?"
    rf"[\"'`*]*+(?:raise[sd]?|throws?)[\"'`*]*+[:\s]++(?:an? |the )?{_CLASS}{_REMARK}",
    re.IGNORECASE,
)
_NAMED = re.compile(rf"(?:(?:Error|Exception): |[Aa]n? )?(?!['\"<]){_CLASS}{_REMARK}")
_CONTEXT = re.compile(rf"with (?:pytest\.raises|self\.assertRaises)\({_CLASS}(?P<remark>)")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})++(?:\.\d++)?")
_HEDGE = re.compile(
    r"(?:,|\bor(?: maybe| perhaps| possibly)?|\n) ?(?:raises |an? )?\w*(?:Error|Exception)\b"
    r"|\bor returns\b"
)


def read_prediction(text: str, code: str) -> Prediction | None:
    if text.startswith("assert "):
        return None
    if raises := _exception(text, code):
        return Prediction(f"raises {raises}", raises=raises)
    for fold in (False, True):
        try:
            value = read_value(text, fold=fold, other=partial(_object, code))
        except Unreadable:
            continue
        with suppress(RecursionError):
            if "..." not in text or not _has_gap(value):
                return Prediction(text, value, None, fold or converts(text))
    number = grouped_number(text)  # `1,024` is no tuple, since no integer begins with 0
    return None if number is None else Prediction(text, number)


def _has_gap(value: object) -> bool:
    """Whether `...` stands for something left out, other than the rest of a long iterator."""
    if isinstance(value, Record):
        return _has_gap(value.fields) or _has_gap(value.keywords)
    if isinstance(value, list) and len(value) > MOST_ITEMS and value[-1] is ...:
        value = value[:-1]
    members = [*value.items()] if isinstance(value, dict) else value
    return value is ... or (isinstance(members, list | tuple | set) and any(map(_has_gap, members)))


def _object(code: str, record: Record) -> object:
    """An object of a class is a value; a bare word, or a call of a function, is not."""
    if is_known(record):
        return as_record(record)
    if record.name.startswith("<") and " " in record.name:  # `<class 'int'>`, and not `<p>`
        return record
    member = enum_member(record)
    if member and re.search(rf"\b{member.name.partition('.')[0]}\b", code):
        return member
    name = re.escape(record.name)
    has_values = record.fields or record.keywords or re.search(rf"\bclass {name}\b", code)
    if re.search(rf"\bdef {name}\b", code) or not (record.called and has_values):
        raise Unreadable(f"{record.name} is not a value")
    if record.name in vars(builtins) and record.name != "slice":
        raise Unreadable(f"{record.name}() would have to be run")
    found = as_named_tuple(record, code)
    return by_keywords(record, code) if found is record else found


def _exception(text: str, code: str) -> str | None:
    if text.startswith("Traceback"):
        text = text.rpartition("\n")[2].strip()
    said = _RAISES.fullmatch(text) or _CONTEXT.match(text)
    match = said or _NAMED.fullmatch(text)
    if match is None or _HEDGE.search(match["remark"] or "") or _is_string(text):
        return None
    name = match["name"]
    if said and name in ("exception", "error") and not match["module"] and " a" in text:
        return "Error"  # "raises an error" predicts a failure, but names no class
    return exception_named(match["module"] + name, code) or (name if said else None)


def read_arguments(text: str, code: str, entry_point: str) -> object:
    """Their values in the order of the parameters; or their syntax, if they must be run."""

    def in_order(call: Record) -> object:
        return bound_arguments(call, code, entry_point) if call.name == "_" else call

    try:
        return read_value(f"_({text}\n)", fold=True, other=in_order)
    except Unreadable:
        tree = parse_expression(f"_({text}\n)") if len(text) <= MAX_PARSED_CHARS else None
    try:
        return ast.dump(tree) if tree else text
    except (RecursionError, ValueError):
        return text


def are_literals(arguments: str) -> bool:
    """Whether the text is an argument list of plain values, and not talk that happens to parse."""
    call = parse_expression(f"_({arguments})")
    if not isinstance(call, ast.Call):
        return False
    nodes = (node for part in (*call.args, *call.keywords) for node in ast.walk(part))
    return not any(isinstance(node, ast.Name | ast.BinOp | ast.Compare) for node in nodes)


def grouped_number(text: str) -> object:
    """The number that `1,234` spells to a person, or None. Python takes it for a tuple."""
    return read_value(text.replace(",", "")) if _THOUSANDS.fullmatch(text) else None


def _is_string(text: str) -> bool:
    try:
        return isinstance(read_value(text), str)
    except Unreadable:
        return False
