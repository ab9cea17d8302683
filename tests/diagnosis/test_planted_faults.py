"""A seeded slice of `benchmarks/diagnosis_planted.py`."""

import pytest

from benchmarks.diagnosis_manners import LINE_BY_LINE
from benchmarks.diagnosis_planted import faultless, faulty, traced_cases


@pytest.fixture(scope="module")
def pool(shared, execute):
    return traced_cases(shared, execute, seed=1, limit=50)


def test_the_line_of_a_planted_fault_is_found(pool):
    exact, prose = [], []
    for planted in faulty(pool, each=8, seed=1):
        found = planted.diagnosis()
        (exact if planted.manner in LINE_BY_LINE else prose).append(found.line == planted.line)
    assert len(exact) >= 40 and sum(exact) / len(exact) >= 0.9
    assert len(prose) >= 20 and sum(prose) / len(prose) >= 0.75


def test_faultless_reasoning_gives_no_finding(pool):
    found = [planted.diagnosis() for planted in faultless(pool, count=48, seed=1)]
    assert [one.evidence for one in found if one.category != "unknown"] == []
