"""CRUXEval (Gu et al. 2024): 800 short functions named `f`, each with one input and its output."""

from collections.abc import Iterator
from pathlib import Path

from deskcheck.datasets.format import Download, Format, Item
from deskcheck.datasets.reading import each_row
from deskcheck.datasets.rows import FileRow
from deskcheck.records import Example, Problem, Program
from deskcheck.sandbox.protocol import Limits
from deskcheck.store.spreadsheets import SPREADSHEET_WORDS


def read(path: Path, limits: Limits) -> Iterator[Item]:
    if (path / "cruxeval.jsonl").exists():  # published answers lie beside it
        path /= "cruxeval.jsonl"
    return each_row(path, ("id", "code", "input", "output"), _problem)


def _problem(row: FileRow) -> Iterator[Problem]:
    name = row.label("id")
    program = Program(name, row.text("code"), "f", family=name)
    given, output = (SPREADSHEET_WORDS.get(t, t) for t in map(row.text, ("input", "output")))
    yield Problem(program, (Example(given, output),))


FORMAT = Format(
    "CRUXEval: 800 short functions with one input each",
    read,
    Download(
        "https://raw.githubusercontent.com/facebookresearch/cruxeval/"
        "190faf16d175b5847b0af05d937872b1fb395942/data",
        {"cruxeval.jsonl": "8368b81047dc5014e4caf5a2f97604eff7644e0ecd7415e3ceeb184bbc2e0c96"},
    ),
)
