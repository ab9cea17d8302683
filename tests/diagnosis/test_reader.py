import json
from itertools import pairwise

import pytest

from deskcheck.diagnosis import diagnose
from deskcheck.diagnosis.reader.prompt import WINDOW_CHARS, windows
from deskcheck.diagnosis.reader.replies import claims_in
from deskcheck.records import Program
from tests.programs import EVENS

# Our rules find nothing in these words.
TEXT = "Four is even, which brings the tally to 12. Seven is passed over. Twelve takes it to 46."
SLIP = {
    "quote": "Twelve takes it to 46",
    "kind": "value",
    "expression": "total",
    "value": "46",
    "line": 5,
    "visit": "x == 12",
    "skips": None,
    "taken_back": False,
}


def claims(*entries, text=TEXT, cut=None):
    return claims_in([((0, len(text)), json.dumps({"claims": entries})[:cut])], text)


@pytest.fixture
def read(execute):
    def diagnosed(*entries, text=TEXT, answer="46"):
        found = claims(*entries, text=text)
        return diagnose(Program("p", EVENS, "f", "p"), "[4, 7, 12]", text, answer, execute, found)

    return diagnosed


@pytest.mark.parametrize("visit", ["x == 12", "2", "last", "any"])
def test_the_first_false_claim_is_the_finding(read, visit):
    true = {**SLIP, "quote": "brings the tally to 12", "value": "12", "visit": "1"}
    found = read(true, {**SLIP, "visit": visit})
    assert (found.method, found.category, found.line) == ("reader", "computation", 5)
    assert (TEXT[slice(*found.span)], found.true_value) == (SLIP["quote"], "48")
    assert found.explains


@pytest.mark.parametrize(
    "change",
    [
        {"quote": "Twelve takes it to 47", "value": "47"},
        {"value": "4"},
        {"value": "f(3)"},
        {"expression": "tally"},
        {"expression": "total +"},
        {"expression": "45"},
        {"expression": "str(total).split()"},
        {"expression": "[0 for _ in iter(int, 1) if total < 0]"},
        {"expression": "7 + 10"},
        {"line": 99},
        {"visit": "3"},
        {"visit": "x == 5"},
        {"visit": "the second"},
        {"kind": "opinion"},
        {"taken_back": True},
        {"quote": None, "line": [5], "value": {}},
    ],
    ids=str,
)
def test_a_claim_that_is_not_said_or_cannot_be_checked_is_dropped(read, change):
    assert read({**SLIP, **change}).method != "reader"


def test_a_reader_cannot_make_a_true_claim_false(read):
    text = TEXT.replace("46", "48")
    entry = {**SLIP, "quote": "Twelve takes it to 48", "value": "48", "correct": False}
    assert read(entry, text=text, answer="84").category == "misreporting"


def test_a_claim_changes_neither_the_run_nor_this_machine(read, tmp_path):
    mark = tmp_path / "mark"
    acts = [f"total + len(open('{mark}', 'w').name)", "xs.pop() + xs.pop()"]
    early = {**SLIP, "quote": "the tally to 12", "value": "12", "visit": "1", "kind": "value"}
    found = read({**early, "expression": acts[0]}, {**early, "expression": f"{acts[1]} - 7"}, SLIP)
    assert found.true_value == "48" and not mark.exists()


def test_a_sum_is_not_pinned_on_a_line_that_has_none(read):
    entry = {**SLIP, "quote": "3 + 4 = 8", "expression": "3 + 4", "value": "8", "line": 2}
    found = read(entry, text=f"Note that 3 + 4 = 8. {TEXT}")
    assert (found.category, found.line) == ("computation", None)


def test_a_value_asserted_past_a_loop_is_blamed_on_the_loop(read):
    found = read({**SLIP, "skips": 3, "visit": "last"})
    assert (found.category, found.line) == ("lack_of_verification", 3)


def test_a_loop_that_the_model_followed_is_not_blamed_on_a_readers_word(read):
    text = "For x = 4, total = 12. For x = 7, total = 12. Twelve takes it to 46."
    assert read({**SLIP, "skips": 3, "visit": "last"}, text=text).line == 5


def test_an_expression_that_cannot_be_stopped_costs_no_other_claim(read):
    assert read({**SLIP, "expression": "sum(range(10**12)) + total"}, SLIP).method == "reader"


def test_several_values_in_one_entry_are_several_claims():
    entry = {**SLIP, "expression": "(x, total)", "value": "(12, 46)"}
    assert [(c.expression, c.claimed) for c in claims(entry)] == [("x", "12"), ("total", "46")]


def test_a_reply_that_is_cut_off_keeps_its_whole_claims():
    assert len(claims(SLIP, {**SLIP, "visit": "2"}, cut=-20)) == 1


@pytest.mark.parametrize("line", ["a short line\n", "x" * 20_000])
def test_windows_cover_long_thinking(line):
    text = line * (50_000 // len(line))
    found = list(windows(text))
    assert (found[0][0], found[-1][1]) == (0, len(text)) and len(found) <= 6
    assert all(0 < end - start <= WINDOW_CHARS for start, end in found)
    assert all(later[0] < earlier[1] for earlier, later in pairwise(found))


def test_a_bare_answer_costs_no_request():
    assert list(windows(f"The answer: [ANSWER]{list(range(99))}[/ANSWER]")) == []
