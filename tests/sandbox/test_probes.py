import pytest

from deskcheck.sandbox.protocol import Change, Request, RunProbe, Watch
from tests.programs import EVENS


@pytest.fixture
def probed(execute):
    def run(probe, code=EVENS, input="[4, 7, 12]"):
        [outcome] = execute([Request(code, "f", input, probe=probe)])
        return outcome

    return run


def seen(outcome):
    return [[(s.visit, s.side, s.text) for s in one.sightings] for one in outcome.watched]


def test_an_expression_is_seen_around_the_visit_that_is_named_or_picked(probed):
    watches = Watch("total", ((5, 2, 2),)), Watch("x % 2", ((4, 1, 9),), "x == 7"), Watch("6 * 7")
    assert seen(probed(RunProbe(watches))) == [
        [(2, "before", "12"), (2, "after", "48")],
        [(2, "before", "1"), (2, "computed", "1")],
        [(0, "before", "42")],
    ]


@pytest.mark.parametrize(
    "expression", ["xs.clear()", "1 / 0", "sum(0 for _ in iter(int, 1))", "exit()"]
)
def test_a_watch_leaves_the_run_as_it_is(probed, expression):
    assert probed(RunProbe((Watch(expression, ((2, 1, 1),)),))).value == "48"


def test_a_visit_keeps_its_number_through_a_recursion(probed):
    code = "def f(n):\n    m = n and n + f(n - 1)\n    return m\n"
    [[(visit, side, text)]] = seen(probed(RunProbe((Watch("m", ((2, 1, 1),)),)), code, "3"))
    assert (visit, side, text) == (1, "after", "6")


@pytest.mark.parametrize(
    ("change", "value"),
    [
        (Change(5, 1, "", "total = 100"), "136"),
        (Change(5, 0, "x * 3", "x"), "16"),
        (Change(4, 2, "x % 2 == 0", "True"), "69"),
        (Change(5, 2), "12"),
        (Change(3, 1), "36"),
    ],
)
def test_the_run_goes_on_from_a_change(probed, change, value):
    assert probed(RunProbe(change=change)).value == value
