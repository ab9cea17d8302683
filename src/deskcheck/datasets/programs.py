"""Users' own programs: rows of id, code and input, or source files with example calls."""

import difflib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from deskcheck.datasets import native_programs
from deskcheck.datasets.cells import claim_of, input_of
from deskcheck.datasets.files import UNDECODED, files_in, open_text, suffix
from deskcheck.datasets.format import Format, Item, Placed
from deskcheck.datasets.imported_files import imported_files
from deskcheck.datasets.reading import each_row
from deskcheck.datasets.rows import SUFFIXES, FileRow, within_pythons_limits
from deskcheck.errors import BadInput, Unusable, suggestion
from deskcheck.languages import LANGUAGES, language_called
from deskcheck.languages.python.example_calls import split_examples, without_examples
from deskcheck.languages.python.listings import listing
from deskcheck.languages.python.parsing import with_unix_line_ends
from deskcheck.languages.python.syntax import functions, parse
from deskcheck.languages.python.values import read_value
from deskcheck.records import Example, Problem, Program
from deskcheck.sandbox.protocol import SCRIPT, Limits

_EASILY_MISSPELT = ("input", "entry_point", "output", "family")
OPTIONAL = (*_EASILY_MISSPELT, "code", "setup", "files")
_MAIN = "main.py"


def read(path: Path, limits: Limits, language: str = "python") -> Iterator[Item]:
    """`language` is that of the rows which name none."""
    tables = [file for file in files_in(path, SUFFIXES) if suffix(file) in SUFFIXES]
    sources = [file for file in files_in(path, (".py",)) if suffix(file) == ".py"]
    others = [] if tables and not sources else list(_other_sources(path, limits))
    yield from others
    if not (sources or others):
        convert = partial(from_row, limits, default=language)
        yield from each_row(path, ("id", "code"), convert, used=OPTIONAL)
    by_path = {
        file.relative_to(path).as_posix() if path.is_dir() else file.name: file for file in sources
    }

    def helper(where: str) -> str:
        source = _source(by_path[where])
        return source.strip() and without_examples(_code(source, limits))

    for where, file in by_path.items():
        name = re.sub(r"(?i)\.py(\.gz)?$", "", where)
        try:
            with within_pythons_limits():
                problem = _from_source(name, _code(_source(file), limits), "", name)
                code = problem.program.code
                if imported := imported_files(where, code, by_path, helper):
                    own = where if all(map(str.isidentifier, name.split("/"))) else _MAIN
                    program = replace(problem.program, code=listing({**imported, own: code}))
                    problem = replace(problem, program=program)
            yield Placed(where, problem)
        except Unusable as fault:
            yield FileRow(where, {}).exclusion(name, fault)


def _other_sources(path: Path, limits: Limits) -> Iterator[Item]:
    """Each has its ending in its id, and shares its family with a Python file of the same name."""
    endings = {
        ending: name
        for name in LANGUAGES.built_in
        if name != "python"
        for ending in LANGUAGES[name].endings
    }
    for file in files_in(path, endings):
        where = file.relative_to(path).as_posix() if path.is_dir() else file.name
        name = where.removesuffix(".gz")
        try:
            if language := endings.get(suffix(file)):
                code = _text(_source(file), limits)
                yield Placed(
                    where,
                    native_programs.from_source(language, name, name.rpartition(".")[0], code),
                )
        except Unusable as fault:
            yield FileRow(where, {}).exclusion(name, fault)


def _source(file: Path) -> str:
    try:
        with open_text(file) as text:
            source = text.read()
    except BadInput as error:
        raise Unusable("the file cannot be read", str(error).removeprefix(f"{file}: ")) from None
    if UNDECODED.search(source):
        raise Unusable("the file is not UTF-8 text", "save it so, or name its `encoding`")
    return source


def from_row(limits: Limits, row: FileRow, default: str = "python") -> Iterator[Problem]:
    _check_columns(tuple(row.fields))
    said = row.label("language")
    language = language_called(said) if said else default
    if language not in (None, "python"):
        yield native_programs.from_row(language or "", row, _text(row.text("code"), limits))
        return
    try:  # the column may be about something else, such as the comments
        yield from _python_row(limits, row)
    except Unusable as fault:
        if language or fault.reason != "the code is not valid Python":
            raise
        known = [name for name in LANGUAGES.built_in if LANGUAGES[name].endings]
        raise Unusable(
            "the language is not known", f'"{said:.40}"; {suggestion(said, known)}'
        ) from None


def _python_row(limits: Limits, row: FileRow) -> Iterator[Problem]:
    name, files = row.label("id"), _files(row, limits)
    family, named = row.label("family") or name, row.label("entry_point")
    setup = _setup(row)
    ours = {"files": files, "setup": setup}
    further = row.further([name for name in row.fields if ours.get(name, True)])
    if "code" in row.fields or not files:
        if _MAIN in files:
            raise Unusable("the row has two main files", f"`code` is {_MAIN}, so rename the other")
        files[_MAIN] = _code(row.text("code"), limits)
    last, code = [*files.items()][-1]
    if "input" in row.fields:
        entry_point = _entry_point(code, named, setup)
        arguments = input_of(row.fields["input"], code, entry_point)
        example = Example(arguments, claim_of(row.fields.get("output")))
        problem = Problem(Program(name, code, entry_point, family), (example,))
    else:
        problem = _from_source(name, code, named, family)
    program = problem.program
    if setup and program.entry_point == SCRIPT:
        raise Unusable("a script can have no set-up lines", "put them in its code")
    if list(files) != [_MAIN]:
        program = replace(program, code=listing({**files, last: program.code}))
    examples = tuple(replace(example, setup=setup) for example in problem.examples)
    yield replace(problem, program=program, examples=examples, metadata=further)


def _files(row: FileRow, limits: Limits) -> dict[str, str]:
    """A column of that name that does not map paths to Python, as a count, is not ours."""
    given = row.fields.get("files")
    if isinstance(given, str) and re.match(r"""\s*\{\s*["'][^"']*\.py["']\s*:""", given):
        try:
            given = json.loads(given) if given.lstrip(" {")[:1] != "'" else read_value(given)
        except ValueError as error:
            raise Unusable("the row's files cannot be read", str(error)) from None
    if not (isinstance(given, dict) and any(str(path).endswith(".py") for path in given)):
        return {}
    if odd := [path for path, text in given.items() if not isinstance(text, str)]:
        raise Unusable("the row's files are not texts by their paths", f'see "{odd[0]:.80}"')
    files = {}
    for path, text in given.items():
        try:
            files[path] = text.strip() and _code(text, limits)
        except Unusable as fault:
            raise Unusable(fault.reason, f"{path:.80}: {fault.cause}") from None
    return files


def _setup(row: FileRow) -> str:
    """A column of that name that holds mere words, as `easy` or `pip install x`, is not ours."""
    text = with_unix_line_ends(row.label("setup"))
    if not re.search(r"\w\(|(?<![=<>])=(?!=)|\bimport \w|\A(?:del|class) ", text):
        return ""
    try:
        parse(text)
    except Unusable as fault:
        raise Unusable("the set-up lines are not valid Python", fault.cause) from None
    return text


def _from_source(name: str, source: str, named: str, family: str) -> Problem:
    code, entry_point, examples = split_examples(source, named)
    return Problem(Program(name, code, entry_point, family), tuple(examples))


@lru_cache(maxsize=64)
def _check_columns(columns: tuple[str, ...]) -> None:
    """Other columns are metadata, so a misspelt one would pass without a word."""
    for absent in (column for column in _EASILY_MISSPELT if column not in columns):
        if near := difflib.get_close_matches(absent, columns, n=1, cutoff=0.8):
            raise Unusable("a column is misspelt", f'"{near[0]}"; did you mean "{absent}"?')


def _text(text: str, limits: Limits) -> str:
    if (size := len(text.encode(errors="replace"))) > limits.program_bytes:
        cause = f"{size:,} bytes, and the limit is {limits.program_bytes:,}"
        raise Unusable("the program is too large", cause)
    code = with_unix_line_ends(text).removeprefix("\ufeff")
    if not code.strip():
        raise Unusable("the row has no code")
    return code.lstrip(" \t")  # a padded cell; to dedent would change its multi-line strings


def _code(text: str, limits: Limits) -> str:
    code = _text(text, limits)
    try:
        parse(code)
    except Unusable as fault:
        if "\\n" in code and "\n" not in code:
            cause = "its line breaks are written as \\n; use real ones, in a quoted cell"
            raise Unusable(fault.reason, cause) from None
        raise
    return code


def _entry_point(code: str, named: str, setup: str) -> str:
    defined = list(functions(parse(code)))
    if named == SCRIPT or (named and not named.isidentifier()):
        return named
    if named and not re.search(rf"\b{named}\b|import \*", f"{code}\n{setup}"):
        raise Unusable(
            "the entry point is not in the code", f'"{named}"; {suggestion(named, defined)}'
        )
    if not named and len(defined) != 1:
        cause = f"the code defines {', '.join(defined) or 'no function'}; give an entry_point"
        raise Unusable("the entry point is not clear", cause)
    return named or defined[0]


def _in_language(language: str) -> Format:
    about = "Your own: JSON Lines, JSON, CSV, TSV, Parquet or source files"
    return Format(about, partial(read, language=language), None, language, in_language=_in_language)


FORMAT = _in_language("python")
