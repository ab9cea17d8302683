import math
from collections import deque
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskcheck.languages import Unreadable
from deskcheck.languages.python.values import (
    agrees_with_claim,
    read_value,
    same_outcome,
    same_value,
    write_value,
)
from deskcheck.sandbox.protocol import Outcome

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.binary(max_size=5),
    st.text(st.characters(), max_size=8),
    st.complex_numbers(allow_nan=False, allow_infinity=False),
)
keys = scalars.filter(lambda key: key == key) | st.tuples(st.integers(), st.text(max_size=2))
values = st.recursive(
    scalars,
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.lists(inner, max_size=3).map(tuple),
        st.dictionaries(keys, inner, max_size=3),
        st.sets(keys, max_size=3),
        st.frozensets(keys, max_size=3),
    ),
    max_leaves=8,
)


@quick
@given(values)
def test_a_value_is_read_back_from_its_repr_and_from_what_we_write(value):
    assert same_value(read_value(repr(value)), value, exact=True)
    assert same_value(read_value(write_value(value)), value, exact=True)


@quick
@given(values, values)
def test_comparison_is_pythons_own_where_there_is_no_nan(a, b):
    if "nan" not in repr((a, b)):
        assert same_value(a, b) == (a == b)


@quick
@given(st.lists(st.sampled_from([*"[](){},:'\"\\-+*/%1.ej= \n\0", "set(", "dict(", "nan", "b"])))
def test_any_text_is_read_or_refused(pieces):
    try:
        value = read_value("".join(pieces), fold=True)
    except Unreadable:
        return
    assert same_value(value, value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[inf, -inf, float('-inf'), math.inf]", [math.inf, -math.inf, -math.inf, math.inf]),
        ("{nan: (float('nan'),)}", {float("nan"): (float("nan"),)}),
        ("range(0, 9, 2)", range(0, 9, 2)),
        ("bytearray(b'a\\x00')", bytearray(b"a\0")),
        ("deque([1], maxlen=3)", deque([1])),
        ("collections.Counter({'a': 2})", {"a": 2}),
        ("defaultdict(<class 'list'>, {1: [2]})", {1: [2]}),
        ("defaultdict(<function f.<locals>.<lambda> at 0x7f>, {})", {}),
        ("defaultdict(int, {1: 2})", {1: 2}),
        ("OrderedDict([('a', 1)])", {"a": 1}),
        ("dict(a=1)", {"a": 1}),
        ("dict_keys(['a'])", {"a": 0}.keys()),
        ("dict_values([[1], 2])", {1: [1], 2: 2}.values()),
        ("dict_items([('a', [1])])", {"a": [1]}.items()),
        ("Fraction(-1, 3)", Fraction(-1, 3)),
        ("Decimal('1.10')", Decimal("1.10")),
        ("[true, false, null]", [True, False, None]),
        ("np.float64(0.5)", 0.5),
        ("'\ud83d\0' '\\ud83d'", "\ud83d\0\ud83d"),
        ("'\\d' r'\\n' '\\N{BULLET}\\101'", "\\d\\n•A"),
        ("1, 2  # two of them", (1, 2)),
    ],
    ids=ascii,
)
def test_reprs_and_common_spellings_are_read(text, value):
    assert same_value(read_value(text), value, exact=True)


@pytest.mark.parametrize(
    "text",
    [
        *("", "x", "f(1)", "[1, 2, ...]", "[1", "[1)", "[1,, 2]", "{1: 2, 3}", "{[1]}", "1 2"),
        *("007", "'a' b'c'", "0 or True", "sorted([2, 1])", "set('ab')", "'%s' % 1", "f'{1}'"),
        *("9 ** 9 ** 9", "[0] * 10 ** 12", "[[[0] * 999] * 999] * 999", "set(range(10 ** 12))"),
        *("bytes(99999999999)", "Fraction('1e999999999')", "1 / 0", "(" * 5000 + ")" * 5000),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_no_value_or_needs_running_is_refused(text):
    with pytest.raises(Unreadable):
        read_value(text, fold=True)


def test_arithmetic_is_folded_only_on_request_and_by_pythons_precedence():
    assert read_value("[-2 ** 2, 2 ** -1, 2 ** 3 ** 2, 7 - 2 - 1, 1 + 2 * 3]", fold=True) == [
        *(-4, 0.5, 512, 4, 7)
    ]
    with pytest.raises(Unreadable):
        read_value("1 + 1")


def test_values_at_the_limits_are_read_and_compared():
    assert read_value("1" + "0" * 9999) == 10**9999 == read_value(write_value(10**9999))
    deep = "{1: [(" * 70 + "%s" + ",)]}" * 70
    assert same_value(read_value(deep % 1), read_value(deep % 1.0))
    assert not same_value(read_value(deep % 1), read_value(deep % 2))
    assert read_value(repr("é\n" * 300_000)) == "é\n" * 300_000


def test_tolerance_is_for_floats_only():
    assert same_value({"a": [0.3, {1.0}]}, {"a": [0.3000001, {1.0000001}]}, atol=1e-6)
    assert not same_value(0.3, 0.31, atol=1e-6)
    assert not same_value(1, 2, atol=1.5)
    assert not same_value(10**400, 1.0, atol=1e-6)


@pytest.mark.parametrize("form", ["[%s]", "{%s, 1}", "{%s: 1}", "{(%s, 'a')}"])
def test_a_long_float_may_be_rounded_wherever_it_stands(form):
    truth, near, far = (read_value(form % number) for number in (1 / 3, 0.333333, 0.334))
    assert same_value(near, truth, rounded=True)
    assert not same_value(near, truth)
    assert not same_value(far, truth, rounded=True)


@pytest.mark.parametrize(("a", "b"), [([1], [True]), ({1: 0}, {1.0: 0}), ({1}, frozenset({1}))])
def test_exact_demands_the_types_all_the_way_down(a, b):
    assert same_value(a, b)
    assert not same_value(a, b, exact=True)


@pytest.mark.parametrize(
    ("value", "claim", "agrees"),
    [
        ("{1: (2, nan), None: {'b', 'a'}}", 'json {"1": [2, NaN], "null": ["b", "a"]}', True),
        ("(1, 2)", "json [2, 1]", False),
        ("(1, 2)", "json [1]", False),
        ("(1, 2)", "[1, 2]", False),
        ("1", 'json "1"', False),
        ("'3 \\n4\\n'", "'3\\n4'", True),
    ],
)
def test_a_claim_may_have_lost_what_json_loses(value, claim, agrees):
    assert agrees_with_claim(Outcome(value=value), claim) is agrees


def test_outcomes_are_compared_strictly():
    assert not same_outcome(Outcome(value="'a '"), Outcome(value="'a'"))
    assert same_outcome(Outcome(value="'a '"), Outcome(value="'a'"), printed=True)
    assert not same_outcome(Outcome(excluded="time limit"), Outcome(excluded="time limit"))
    assert not same_outcome(Outcome(raises="KeyError"), Outcome(raises="IndexError"))
