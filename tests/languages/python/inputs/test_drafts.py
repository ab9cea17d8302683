import pytest

from deskcheck.languages.inputs.stdin import lay_out
from deskcheck.languages.inputs.structure import shared_structure
from deskcheck.languages.python.inputs.slots import identity, take_apart
from deskcheck.languages.python.values import read_value


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("", ()),
        ("[1, 2], 'a'", ([1, 2], "a")),
        ("[0, 3], lambda x: x < 2", ([0, 3], 2)),
        ("table[:], key=-3", (-3,)),
        ("'a-b'.split('-'), *[1], **{'k': 2}", ("a-b", "-", [1], {"k": 2})),
        ("'yes' if flag > 1 else 'no'", ("yes", 1, "no")),
        ("[0] * 1000, 10 ** 5000", ([0], 1000, 10, 5000)),
        ("Counter({'a': 1})", ({"a": 1},)),
        ("float('inf'), set()", (float("inf"), set())),
    ],
)
def test_the_literal_parts_of_any_argument_list_are_its_values(text, values):
    draft = take_apart(text)
    assert draft.values == values
    assert draft.text == text


@pytest.mark.parametrize("text", ["1,, 2", "1) + (2", "1)(2", "'open"])
def test_text_that_is_no_argument_list_has_no_draft(text):
    assert take_apart(text) is None


def test_a_negative_number_stays_one_value_inside_an_expression():
    assert take_apart("2 ** n").having(0, -2).text == "(-2) ** n"


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ('"a",1', "'a', 1.0", True),
        ("{1: 2, 3: 4}", "{3: 4, 1: 0, 1: 2}", True),
        ("a=1, b=2", "b=2, a=1", True),
        ("[float('nan')]", "[float('nan')]", True),
        ("[1, 2]", "(1, 2)", False),
        ("'1'", "1", False),
    ],
)
def test_inputs_are_compared_as_values(a, b, same):
    assert (identity(a) == identity(b)) is same


@pytest.mark.parametrize(
    ("texts", "first"),
    [
        (["3 9\n4 5 6\n", "2 7\n1 8\n"], (3, 9, [4, 5, 6])),
        (["2 3\n#..\n.#.\n", "1 2\n##\n"], (2, 3, ["#..", ".#."])),
        (["2\n7 3\n4 2\n1\n5 L 8\n"], (2, [[7, 3], [4, 2]], 1, 5, "L", 8)),
        (["4\n0110\n", "2\n10\n"], (4, "0110")),
        (["a\nb\n", "c\n"], ("a", ["b"])),
    ],
)
def test_standard_input_is_laid_out_and_written_back(texts, first):
    drafts = lay_out(texts, repr)
    assert drafts[0].values == first
    assert [read_value(draft.text) for draft in drafts] == texts


@pytest.mark.parametrize(
    ("examples", "slot", "value", "mended"),
    [
        (["[5, 2, 9], 3", "[7, 4], 2"], 0, [8], "[8], 1"),
        (["[5, 2], [7, 3]", "[9, 1, 8], [4, 6, 5]"], 1, [6], "[5], [6]"),
        (["[[5, 2], [7, 3]]", "[[9, 8]]"], 0, [[8], [9, 6, 7]], "[[8, 8], [9, 6]]"),
        (["[2, 5, 8, 9]", "[10, 40, 70]"], 0, [9, 3, 4], "[3, 4, 9]"),
        (["[3, 1, 2, 4]", "[2, 3, 1]"], 0, [9, 9, 0], "[2, 3, 1]"),
        (["'hello', 4", "'world!', 2"], 1, 70, "'hello', 5"),
        (["'0110'", "'1001'"], 0, "01a", "'011'"),
        (["[[0, 1], [0, 2]]", "[[1, 0]]"], 0, [[0, 1], [1, 0]], "[[0, 1], [1, 2]]"),
    ],
    ids=["count", "lengths", "grid", "sorted", "permutation", "index", "alphabet", "tree"],
)
def test_structure_that_the_examples_share_is_kept(examples, slot, value, mended):
    drafts = [take_apart(example) for example in examples]
    structure = shared_structure([draft.values for draft in drafts])
    assert structure.mend(drafts[0].having(slot, value), slot).text == mended
