"""Rewrites the index of the public sets' programs: `python -m tests.datasets.public_index`."""

from deskcheck import datasets
from deskcheck.datasets.copies import INDEX, fingerprint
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
    """A program stands under the first set that has it. Families that share code are joined."""
    joined, first, by_family = {}, {}, {}

    def root(family):
        while family in joined:
            family = joined[family]
        return family

    for name, language in SETS:
        for program in (problem.program for problem in problems_of(shared, name, language)):
            code = fingerprint(program.code, program.language)
            codes = by_family.setdefault((name, program.family), [])
            codes += [code] if code not in first else []
            earlier = root(first.setdefault(code, program.family))
            if earlier != root(program.family):
                joined[root(program.family)] = earlier
    for (name, family), codes in by_family.items():
        if codes or family in joined:
            yield "\t".join([name, family, root(family) if family in joined else "", *codes]) + "\n"


if __name__ == "__main__":
    INDEX.write_text("".join(lines(SHARED if SHARED.is_dir() else FETCHED)), encoding="utf-8")
