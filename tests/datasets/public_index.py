"""Rewrites the index of the public sets' programs: `python -m tests.datasets.public_index`."""

from deskcheck import datasets
from deskcheck.datasets.copies import INDEX, index_lines
from tests.conftest import SHARED
from tests.public_data import FETCHED

PYTHON = ["cruxeval", "humaneval", "humanevalplus", "mbppplus", "livecodebench", "execbench"]
# CRUXEval-X states no licence, so nothing is derived from it. Its families are CRUXEval's.
SETS = [(name, None) for name in (*PYTHON, "honeybadger")] + [
    ("humaneval-x", language) for language in ("javascript", "java", "cpp", "rust")
]


def problems_of(shared, name, language=None):
    entry = datasets.DatasetEntry(format=name, path=shared / "data" / name, language=language)
    return datasets.load(entry).problems


def lines(shared):
    return index_lines((name, problems_of(shared, name, language)) for name, language in SETS)


if __name__ == "__main__":
    INDEX.write_text("".join(lines(SHARED if SHARED.is_dir() else FETCHED)), encoding="utf-8")
