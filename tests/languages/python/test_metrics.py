import pytest
from radon.metrics import h_visit, mi_visit

from deskcheck.languages.python.metrics import program_metrics

CODE = '''\
def f(xs):
    """Adds the odd ones."""
    total = 0  # so far

    for x in xs:
        if x % 2 and x > 0:
            total += x
    return total
'''


def test_the_metrics_are_radons():
    found = program_metrics(CODE)
    assert (found["lines"], found["cyclomatic_complexity"]) == (6, 4)
    assert found["halstead_effort"] == h_visit(CODE).total.effort
    assert found["maintainability_index"] == pytest.approx(mi_visit(CODE, multi=True))


@pytest.mark.parametrize("code", ["def f(:", "x = 1\0", "x = " + "1 + " * 5000 + "1"])
def test_code_that_cannot_be_read_has_no_metrics(code):
    assert program_metrics(code) == {}


def test_a_very_tall_statement_is_not_counted_in_lines():
    found = program_metrics("TABLE = [\n" + "    1,\n" * 5000 + "]")
    assert found["cyclomatic_complexity"] == 1
    assert "lines" not in found
