"""Related programs share a split, and no program changes its own."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskcheck.datasets.copies import INDEX, fingerprint, public
from deskcheck.errors import BadInput
from deskcheck.records import Program
from deskcheck.report.export.splits import Kinship, Shares, Sides
from tests.datasets import public_index

HALVES = Shares.read("train=0.5,test=0.5")
PROGRAMS = st.lists(
    st.builds(Kinship, *(st.sampled_from(pool) for pool in ("abcpq", "abcdefgh", "stuvwxyz")))
)


def placed(programs, shares=HALVES):
    sides = Sides(shares)
    return [sides.place(one) for one in programs]


@given(PROGRAMS)
def test_no_family_and_no_code_is_in_two_splits(programs):
    kept = [(one, side) for one, side in zip(programs, placed(programs), strict=True) if side]
    for field in "family", "code":
        pairs = {(getattr(one, field), side) for one, side in kept}
        assert len(pairs) == len(dict(pairs))


@given(PROGRAMS, PROGRAMS, st.randoms())
def test_what_a_folder_holds_stays_wherever_new_programs_are_put(earlier, later, random):
    was = {one: side for one, side in zip(earlier, placed(earlier), strict=True) if side}
    sides, everything = Sides(HALVES), [*earlier, *later]
    for one, side in was.items():
        sides.hold(one, side)
    random.shuffle(everything)
    sides.place_all(everything)
    assert {one: sides.place(one) for one in was} == was


def test_only_a_program_that_joins_two_splits_is_left_out():
    singles = [Kinship(f"p{n}", f"family{n}", f"code{n}") for n in range(8)]
    one, other = dict(zip(placed(singles), singles, strict=True)).values()
    bridge, twin = one._replace(code=other.code), other._replace(family="new")
    first, second, *late = placed([one, other, bridge, twin, one])
    assert late == [None, second, first]


def test_copies_and_declared_families_need_no_order_and_no_company():
    for n in range(30):
        copies = [Kinship(name, name, f"code{n}") for name in ("a", "b")]
        copies.append(Kinship("ours/a", "a", f"code{n}"))  # as a hunt's find is named
        members = [Kinship(name, f"family{n}", name) for name in ("a", "b")]
        for group in copies, members:
            assert len({placed([one])[0] for one in group}) == 1


def test_shares_are_met_and_a_larger_test_split_holds_a_smaller():
    programs = [Kinship(str(n), str(n), f"code{n}") for n in range(4000)]
    small, large, three = (
        placed(programs, Shares.read(text))
        for text in ("train=0.9,test=0.1", "test=.2,train=.8", "train=.8,dev=.1,test=.1")
    )
    assert 350 < small.count("test") < 450
    assert all(b == c == "test" for a, b, c in zip(small, large, three, strict=True) if a == "test")


def test_a_programs_split_is_the_same_in_every_release():
    code = "def f(xs, k=2):\n    return [f'{x!r:>3}' for x in xs[1:] if x > 1.5 * k]\n"
    assert fingerprint(code, "python") == "920653a32e4a17c7"
    assert "".join(HALVES.drawn_by(str(n))[1] for n in range(16)) == "eerrereerrreerrr"


@pytest.mark.parametrize(
    "text", ["", "train=0.9", "a=1,b=0", "a=.5,A=.5", "../a", "all", "a=nan", "a=90%,b=10%", "a,b"]
)
def test_bad_shares_are_refused(text):
    with pytest.raises(BadInput, match="--split"):
        Shares.read(text)


def test_a_copy_is_known_under_other_names_and_dressing():
    code = "def f(xs):\n    n = len(xs)\n    return xs[n // 2]\n"
    copy = 'import os\ndef mid(a: list):\n  "Doc."\n  size=len(a)  # so\n  return a[ size//2 ]'
    assert fingerprint(copy, "python") == fingerprint(code, "python")
    for old, new in ("2", "3"), ("len", "sum"), ("xs[n", "n[xs"), ("//", "/"), ("2", "2.0"):
        assert fingerprint(code.replace(old, new), "python") != fingerprint(code, "python")
    js = "function f(a) { return a + ' //'; }"
    same, other = js.replace("{ ", "{ // so\n"), js.replace("' //", "'//")
    assert [
        fingerprint(one, "javascript") == fingerprint(js, "javascript") for one in (same, other)
    ] == [True, False]


def test_a_public_program_its_copy_and_its_translation_fall_alike(shared):
    for problem in list(public_index.problems_of(shared, "humaneval"))[:30]:
        program = problem.program
        copy = Program(
            "mine",
            program.code.replace(
                f"def {program.entry_point}(", "# c\ndef " + program.entry_point + "("
            ),
            "",
            "mine",
        )
        translation = Program("Rust/1", "fn f() {}", "f", program.family, language="rust")
        assert public(Kinship.of(copy).code).dataset == "humaneval"
        assert len({placed([Kinship.of(one)])[0] for one in (program, copy, translation)}) == 1


@pytest.mark.long
def test_the_index_of_public_programs_is_current(shared):
    assert "".join(public_index.lines(shared)) == INDEX.read_text()
