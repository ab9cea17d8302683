"""Users' own programs in the languages that have a toolchain."""

import json
import re
from contextlib import suppress
from itertools import permutations
from typing import Any

from deskcheck.datasets.rows import FileRow
from deskcheck.errors import Unusable, suggestion
from deskcheck.languages import LANGUAGES, Unreadable
from deskcheck.languages.native.example_calls import split_examples
from deskcheck.languages.native.language import NativeLanguage
from deskcheck.languages.native.values import bare_name
from deskcheck.records import Example, Problem, Program
from deskcheck.sandbox.protocol import SCRIPT
from deskcheck.store.spreadsheets import SPREADSHEET_WORDS


def from_source(language: str, name: str, family: str, source: str, named: str = "") -> Problem:
    code, entry_point, examples = split_examples(native_language(language), source, named)
    return Problem(Program(name, code, entry_point, family, language=language), tuple(examples))


def from_row(language: str, row: FileRow, code: str) -> Problem:
    name, named = row.label("id"), row.label("entry_point")
    family = row.label("family") or name
    for column in ("setup", "files"):
        if re.search(r"\w\(|=|\{", str(row.fields.get(column) or "")):
            raise Unusable(f"only Python has a `{column}` column", "put it all in the row's code")
    if "input" not in row.fields:
        return from_source(language, name, family, code, named)
    program = program_of(language, code, named, name, family)
    example = Example(
        input_of(program, row.fields["input"]), _claim(program, row.fields.get("output"))
    )
    return Problem(program, (example,))


def program_of(language: str, code: str, named: str, name: str = "", family: str = "") -> Program:
    """For an input that is given apart. Any example calls are cut out, to give nothing away."""
    syntax = native_language(language).syntax
    source = syntax.parse(code)
    if named == SCRIPT or (not named and syntax.reads_input(source)):
        return Program(name, code, SCRIPT, family, language=language)
    defined = {one.name: one for one in syntax.functions(source)}
    wanted = [one.name for one in syntax.named(source, named)] if named else list(defined)
    tests = syntax.tests(source, wanted if named else ())
    wanted = [
        one for one in dict.fromkeys(wanted) if named or not source.within(defined[one].node, tests)
    ]
    helpers = {
        helper
        for helper, caller in permutations(wanted, 2)
        if re.search(rf"\b{helper}\(", source.text(defined[caller].body))
    }
    wanted = [one for one in wanted if one not in helpers] or wanted
    if named and not wanted and named.isidentifier():
        raise Unusable(
            "the entry point is not in the code", f'"{named}"; {suggestion(named, defined)}'
        )
    if not named and len(wanted) != 1:
        has = ", ".join(wanted) or "no function"
        cause = f"the code defines {has}; give an entry_point, or {SCRIPT} for a script"
        raise Unusable("the entry point is not clear", cause)
    # A method may be named alone, or as `Solution.solve`.
    entry_point = defined[wanted[0]].entry_point if wanted and "(" not in named else named
    code = source.without_tests(syntax.tests(source, wanted), bare_name(entry_point))
    return Program(name, code, entry_point, family, language=language)


def input_of(program: Program, cell: Any) -> str:
    language = native_language(program.language)
    if program.entry_point == SCRIPT:
        if not isinstance(cell, str | None):
            raise Unusable("the input is not text", "a script's input is the text that it reads")
        with suppress(Unreadable):
            if re.match(r"[\"']", cell or ""):
                return language.checked_input(program, cell or "")
        return language.notation.quoted(cell or "")
    if not isinstance(cell, str | None):
        try:
            return language.checked_input(
                program, _as_json(cell if isinstance(cell, list) else [cell])[1:-1]
            )
        except Unreadable as error:
            cause = f"a JSON list holds the arguments, and {error}; write the argument list as text"
            raise Unusable("the input does not fit the function", cause) from None
    text = _from_sheet((cell or "").strip())
    if not text and language.parameters(program):
        raise Unusable("the row has no input", f"{program.entry_point} needs arguments")
    name = re.escape(program.entry_point)
    if whole := re.fullmatch(rf"(?s){name}\((.*)\);?", text):
        text = whole[1] if not language.syntax.parse(f"f({whole[1]});").root.has_error else text
    with suppress(ValueError, RecursionError):  # the language's own spelling is kept, and compiled
        json.loads(f"[{text}]")
        return language.checked_input(program, text)
    return text


def _claim(program: Program, cell: Any) -> str | None:
    if not isinstance(cell, str | None):
        return _as_json(cell)
    text = cell or ""
    return (text if program.entry_point == SCRIPT else _from_sheet(text.strip())) or None


def _from_sheet(text: str) -> str:
    return text.lower() if text in SPREADSHEET_WORDS else text


def _as_json(cell: Any) -> str:
    try:
        return json.dumps(cell, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise Unusable("a cell is not plain data", f"{error}; give it as text") from None


def native_language(name: str) -> NativeLanguage:
    if not isinstance(language := LANGUAGES[name], NativeLanguage):
        raise Unusable(f"a file of programs cannot hold {name}", "it needs a format of its own")
    return language
