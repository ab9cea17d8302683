"""HumanEval (Chen et al. 2021): 164 functions, with the inputs that their tests spell out."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from deskcheck.datasets.format import Download, Format, Item
from deskcheck.datasets.reading import each_row
from deskcheck.datasets.rows import FileRow
from deskcheck.languages.python.assertions import asserted_examples
from deskcheck.languages.python.syntax import parse, text_of, without_docstrings
from deskcheck.records import Problem, Program
from deskcheck.sandbox.protocol import Limits

COLUMNS = ("task_id", "prompt", "canonical_solution", "entry_point")


def read(path: Path, limits: Limits) -> Iterator[Item]:
    return each_row(path, (*COLUMNS, "test"), _problem)


def shown(code: str) -> str:
    """The program as the model sees it: no docstrings, and no gaps where they stood."""
    bare = without_docstrings(code).strip("\n").rstrip()
    tidy = re.sub(r":\n\s*\n", ":\n", bare)
    return tidy if ast.dump(parse(tidy)) == ast.dump(parse(bare)) else bare


def statement_of(code: str) -> str:
    """The docstrings, which say what the program is meant to do."""
    texts = (text_of(node) for node in ast.walk(parse(code)) if isinstance(node, ast.stmt))
    return "\n\n".join(text.strip() for text in texts if text)


def _problem(row: FileRow) -> Iterator[Problem]:
    name, code = row.label("task_id"), row.text("prompt") + row.text("canonical_solution")
    program = Program(name, shown(code), row.text("entry_point"), family=name)
    examples = asserted_examples("candidate", parse(row.text("test")))
    yield Problem(program, tuple(examples), statement=statement_of(code))


FORMAT = Format(
    "HumanEval: 164 functions, with the inputs of their tests",
    read,
    Download(
        "https://raw.githubusercontent.com/openai/human-eval/"
        "6d43fb980f9fee3c892a914eda09951f772ad10d/data",
        {"HumanEval.jsonl.gz": "b796127e635a67f93fb35c04f4cb03cf06f38c8072ee7cee8833d7bee06979ef"},
    ),
)
