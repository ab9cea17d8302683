"""LiveCodeBench (Jain et al. 2024): its execution set, or solutions with their example tests."""

import ast
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from deskcheck.datasets.format import Download, Format, Item
from deskcheck.datasets.reading import each_row
from deskcheck.datasets.rows import FileRow, Struct
from deskcheck.errors import Unusable
from deskcheck.languages.python.imports import with_imports
from deskcheck.languages.python.syntax import argument_list, arguments_of, parse, parse_arguments
from deskcheck.records import Example, Problem, Program
from deskcheck.sandbox.protocol import SCRIPT, Limits

_USED = ("id", "entry_point", "input", "output", "tests")


def read(path: Path, limits: Limits) -> Iterator[Item]:
    return each_row(path, ("question_id", "code"), _problem, _name, used=_USED)


def _name(row: FileRow) -> str:
    return row.label("id") or row.label("question_id")


def _problem(row: FileRow) -> Iterator[Problem]:
    code = row.text("code")
    parse(code)
    entry_point, examples = _solution(row) if "tests" in row.fields else _execution(row)
    family = row.label("question_id") or _name(row)
    program = Program(_name(row), with_imports(code), entry_point, family)
    yield Problem(program, tuple(examples))


def _execution(row: FileRow) -> tuple[str, list[Example]]:
    match parse_arguments(row.text("input")).args:
        case [ast.Call() as call]:
            return ast.unparse(call.func), [Example(arguments_of(call), row.text("output"))]
    raise Unusable("the input is not a call", row.text("input")[:80])


def _solution(row: FileRow) -> tuple[str, list[Example]]:
    tests = row.fields["tests"]
    if not isinstance(tests, list):
        raise Unusable("the row's tests are not a list")
    method = row.label("entry_point")
    return f"Solution().{method}" if method else SCRIPT, [_example(t, method) for t in tests]


def _example(test: Any, method: str) -> Example:
    match test.with_nulls if isinstance(test, Struct) else test:
        case {"args": list(values), "expected": expected} if method:
            return Example(argument_list(values), f"json {json.dumps(expected)}")
        case {"stdin": str(text), "expected_stdout": str(printed)} if not method:
            return Example(repr(text), repr(printed))
    needs = "args and expected" if method else "stdin and expected_stdout"
    raise Unusable("a test is incomplete", f"it needs {needs}")


FORMAT = Format(
    "LiveCodeBench: its execution set, or a file of contest solutions",
    read,
    Download(
        "https://huggingface.co/datasets/livecodebench/execution-v2/resolve/"
        "ff6ea0e2a638001006ddcc41259eff23a4283fb2/data",
        {
            "test-00000-of-00001.parquet": (
                "c54e4377642f689758c2ee8664457af1b95ba95813a18208003c7a5a1efa410f"
            )
        },
    ),
)
