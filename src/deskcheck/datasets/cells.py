"""What a user's `input` and `output` mean. Text is Python source; other JSON is data."""

import ast
import json
import keyword
import re
from typing import Any

from deskcheck.datasets.rows import Struct
from deskcheck.errors import Unusable
from deskcheck.languages.python.parsing import with_unix_line_ends
from deskcheck.languages.python.syntax import (
    argument_list,
    arguments_of,
    functions,
    parse,
    parse_arguments,
)
from deskcheck.languages.python.values import write_value
from deskcheck.sandbox.protocol import SCRIPT
from deskcheck.store.spreadsheets import SPREADSHEET_WORDS

_JSON_WORD = re.compile(r"\b(true|false|null)\b")
_NUMBER_WITH_COMMAS = re.compile(r"-?[\d.]+(?:,[\d.]+)+")
_AS_TEXT = "write the argument list as text, such as \"[1, 2], 'a'\""


def input_of(cell: Any, code: str, entry_point: str) -> str:
    if entry_point == SCRIPT:
        return _standard_input(cell)
    function = functions(parse(code)).get(entry_point)
    signature = function.args if function else None
    # To Python, a spreadsheet's `#N/A` is a comment, and so no arguments at all.
    if cell is None or (isinstance(cell, str) and re.fullmatch(r"(?:\s|#.*+)*+", cell)):
        if _too_few([], signature):
            raise Unusable("the row has no input", f"{entry_point} needs arguments")
        return ""
    if isinstance(cell, str):
        if _NUMBER_WITH_COMMAS.fullmatch(cell.strip()) and _too_many(cell.split(","), signature):
            cause = f"{cell!r:.60} is too many arguments for {entry_point}"
            raise Unusable("the input is ambiguous", f"{cause}; write a number as in 1234.5")
        return _from_text(with_unix_line_ends(cell).strip(), code, entry_point)
    _as_json(cell, "input")
    if isinstance(cell, list):
        return _positional(cell, signature, entry_point)
    if isinstance(cell, dict):
        return _by_keyword(cell, signature, entry_point)
    return write_value(cell)


def claim_of(cell: Any) -> str | None:
    if cell is None:
        return None
    if not isinstance(cell, str):
        return f"json {_as_json(cell, 'output')}"
    text = with_unix_line_ends(cell).strip()
    if _JSON_WORD.search(text) and _json_values(text) is not None:
        return f"json {text}"
    return SPREADSHEET_WORDS.get(text, text) or None


def _from_text(text: str, code: str, entry_point: str) -> str:
    if _JSON_WORD.search(text) and not _JSON_WORD.search(code) and (values := _json_values(text)):
        return argument_list(values)
    call = parse_arguments(text)
    match call:
        case ast.Call(args=[ast.Call() as whole], keywords=[]):
            if ast.unparse(whole.func) == entry_point:
                return arguments_of(whole)
    # A trailing comment would swallow the bracket that closes the call.
    return arguments_of(call) if "#" in text else SPREADSHEET_WORDS.get(text, text)


def _standard_input(cell: Any) -> str:
    if not isinstance(cell, str):
        raise Unusable("the input is not text", "a script's input is the text that it reads")
    try:
        match parse_arguments(cell):
            case ast.Call(args=[ast.Constant(str(text))], keywords=[]):
                return repr(text)
    except Unusable:
        pass
    return repr(cell)


def _positional(values: list[Any], signature: ast.arguments | None, name: str) -> str:
    if _too_many(values, signature) or _too_few(values, signature):
        cause = f"a JSON list holds the arguments, and {name} cannot take {len(values)}"
        raise Unusable("the input is ambiguous", f"{cause}; {_AS_TEXT}")
    return argument_list(values)


def _too_many(values: list[Any], signature: ast.arguments | None) -> bool:
    if signature is None or signature.vararg:
        return False
    return len(values) > len(signature.posonlyargs + signature.args)


def _too_few(values: list[Any], signature: ast.arguments | None) -> bool:
    if signature is None:
        return False
    return len(values) < len(signature.posonlyargs + signature.args) - len(signature.defaults)


def _by_keyword(values: dict[Any, Any], signature: ast.arguments | None, name: str) -> str:
    known = {p.arg for p in signature.args + signature.kwonlyargs} if signature else set()
    if signature and isinstance(values, Struct):  # a null that the call needs was meant
        needed = {p.arg for p in signature.args[: len(signature.args) - len(signature.defaults)]}
        values = {k: v for k, v in values.with_nulls.items() if k in values or k in needed}
    takes_any = signature is None or signature.kwarg is not None
    for key in map(str, values):
        if key not in known and not (
            takes_any and key.isidentifier() and not keyword.iskeyword(key)
        ):
            cause = f'a JSON object holds keyword arguments, and {name} has no "{key}"'
            raise Unusable("the input is ambiguous", f"{cause}; {_AS_TEXT}")
    if known and not values:
        raise Unusable("the input is ambiguous", f"it is an empty JSON object; {_AS_TEXT}")
    return ", ".join(f"{key}={write_value(value)}" for key, value in values.items())


def _json_values(text: str) -> list[Any] | None:
    try:
        return list(json.loads(f"[{text}]"))
    except (ValueError, RecursionError):
        return None


def _as_json(cell: Any, column: str) -> str:
    try:
        return json.dumps(cell)
    except (TypeError, ValueError, RecursionError) as error:
        raise Unusable(
            f"the row's {column} is not plain data", f"{error}; give it as text"
        ) from None
