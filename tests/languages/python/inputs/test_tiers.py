from dataclasses import replace

import pytest

from deskcheck.languages.inputs import Tiers, edge_cases, mutated_cases, regular_cases
from deskcheck.languages.python.inputs import PythonKit
from deskcheck.languages.python.values import read_value
from deskcheck.records import Example
from deskcheck.sandbox.protocol import SCRIPT
from tests.support import problem

TOTAL = "def f(xs):\n    total = 0\n    for x in xs:\n        total += x\n    return total"


def values(cases):
    return [read_value(case.input) for case in cases]


def at_a_boundary(xs):
    return len(set(xs)) <= 1 or max(xs) < 0 or max(map(abs, xs)) >= 10**6


def test_the_data_sets_inputs_come_first_each_in_the_tier_it_belongs_to(execute):
    spares = (Example("[8, 2, 6]"), Example("[7]"), Example(str(list(range(500)))))
    tiers = Tiers(problem("p", TOTAL, "[]", "None", "[4, 9, 2]", spares=spares), 0, execute)
    regular, edge = values(tiers.regular(5).cases), values(tiers.edge(5).cases)
    assert regular[:2] == [[4, 9, 2], [8, 2, 6]]
    assert edge[:2] == [[], [7]]
    assert tiers.invalid(2).cases[0].input == "None"
    assert [at_a_boundary(xs) for xs in regular + edge] == [False] * 5 + [True] * 5
    assert max(map(len, regular)) < 20
    assert min(map(min, regular)) > 0


def test_a_data_sets_own_labels_stand_if_running_bears_them_out(execute):
    examples = (Example("[1]"), Example("[3, 4]", kind="edge"), Example("[5, 6]", kind="invalid"))
    tiers = Tiers(replace(problem("p", TOTAL), examples=examples), 0, execute)
    assert values(tiers.regular(1).cases + tiers.edge(1).cases) == [[1], [3, 4]]
    assert [(e.input, e.reason) for e in tiers.exclusions] == [
        ("[5, 6]", "an input given as invalid does not raise")
    ]


def test_valid_inputs_pass_the_contract(execute):
    given = problem("p", TOTAL, "[4, 9, 2]", "[0]", contract="assert xs\nassert min(xs) > 0")
    made = values(regular_cases(given, 5, 0, execute) + edge_cases(given, 5, 0, execute))
    assert len(made) == 10
    assert all(xs and min(xs) > 0 for xs in made)


def test_an_edge_that_takes_a_new_branch_comes_first(execute):
    code = "def f(n, s):\n    if n < 0:\n        return 'below'\n    return s"
    first = edge_cases(problem("p", code, "12, 'ab'"), 5, 0, execute)[0]
    assert first.outcome.value == "'below'"


def test_edges_stay_short_enough_to_follow(execute):
    code = "def f(n):\n    total = 0\n    for i in range(n):\n        total += i\n    return total"
    made = values(edge_cases(problem("p", code, "7", contract="assert n >= 0"), 5, 0, execute))
    assert len(made) == 5
    assert {0, 1} < set(made)
    assert max(made) < 500


def test_floats_meet_their_special_values(execute):
    given = problem("p", "def f(x):\n    return x * 2", "2.5")
    inputs = {case.input for case in edge_cases(given, 9, 0, execute)}
    assert inputs & {"float('inf')", "float('-inf')", "-float('inf')", "float('nan')"}


def test_invalid_inputs_raise_in_the_call_for_unlike_reasons(execute):
    code = "def f(items, i):\n    return int(items[i].strip()) // i"
    kept = Tiers(problem("p", code, "['4', '15', '6'], 2"), 0, execute).invalid(6)
    assert all(case.outcome.raises and case.outcome.phase == "call" for case in kept.cases)
    assert len({case.outcome.raises for case in kept.cases}) >= 5
    assert {case.outcome.line for case in kept.cases} == {2}
    by_values = {"ZeroDivisionError", "IndexError", "ValueError"}
    assert {case.outcome.raises for case in kept.cases[:3]} == by_values


@pytest.mark.parametrize(
    "code",
    [
        "def f(rows: list[list[int]], *, k: 'int'):\n    return [sum(r) * k for r in rows]",
        "def f(data):\n    return sorted(data.items())",
        "def f(text, n):\n    return text.upper()[:n]",
    ],
)
def test_a_program_with_no_example_still_gets_inputs(execute, code):
    tiers = Tiers(problem("p", code), 0, execute)
    made = tiers.regular(3).cases + tiers.edge(3).cases + tiers.invalid(1).cases
    assert [bool(case.outcome.raises) for case in made] == [False] * 6 + [True]


def test_a_script_gets_well_formed_and_broken_text(execute):
    code = "h, w = map(int, input().split())\nprint(all(len(input()) == w for _ in range(h)))"
    texts = map(repr, ["2 3\n#..\n.#.\n", "3 4\n##..\n.#.#\n#...\n"])
    given = problem("p", code, *texts, entry_point=SCRIPT)
    valid = regular_cases(given, 5, 0, execute) + edge_cases(given, 5, 0, execute)
    assert [case.outcome.value for case in valid] == [repr("True\n")] * 10
    invalid = Tiers(given, 0, execute).invalid(2).cases
    assert [bool(case.outcome.raises) for case in invalid] == [True] * 2


@pytest.mark.parametrize(
    "text",
    ["[" * 190 + "]" * 190, "9" * 400 + ", 1.5", "'\\ud800'", "1,, 2"],
    ids=["deep", "beyond floats", "surrogate", "no argument list"],
)
def test_an_awkward_example_stops_nothing(execute, text):
    tiers = Tiers(problem("p", "def f(x, y=0):\n    return 1", text), 0, execute)
    tiers.regular(1), tiers.edge(1)
    assert [case.outcome.raises for case in tiers.invalid(1).cases] == ["TypeError"]


GUARDED = """\
def f(first, second):
    if len(first) < 10 or len(second) < 10: return 'short'
    for i in range(5):
        if first[i] != second[i]: return i
    return first[-1]
"""


def test_inputs_get_past_a_guard_that_the_example_stops_at(execute):
    given = problem("p", GUARDED, "[1, 2, 1], [1, 1, 2]")
    regular = regular_cases(given, 5, 0, execute)
    mutated = mutated_cases(given, Tiers(given, 0, execute).starting_case(), 10, 0, execute)
    assert "[1, 2, 1], [1, 1, 2]" in [case.input for case in regular]
    for cases in regular, mutated:
        assert sum(case.outcome.value != "'short'" for case in cases) >= 3


def test_edges_under_a_strict_contract_differ_in_their_results(execute):
    code = "def f(s):\n    return [len(group) for group in s.split()]"
    contract = "assert set(s) <= set('() ')\nassert s.count('(') == s.count(')')"
    given = problem("p", code, "'(()) () (()())'", "'() ((()))'", contract=contract)
    assert len({case.outcome.value for case in edge_cases(given, 5, 0, execute)}) >= 3


def test_what_the_contract_refuses_is_tried_as_an_invalid_input(execute):
    given = problem("p", "def f(xs):\n    return sum(xs) / len(xs)", "[4, 2]", contract="assert xs")
    tiers = Tiers(given, 0, execute)
    tiers.edge(5)
    first, second = tiers.invalid(2).cases
    assert (first.input, first.outcome.raises) == ("[]", "ZeroDivisionError")
    assert second.outcome.line == 2


def test_a_body_on_its_headers_line_is_a_branch_like_any_other(execute):
    code = "def f(s):\n  n = 0\n  if 'é' in s: n += 1 // len(s[1:])\n  else: n -= 1\n  return n"
    kit = PythonKit(problem("p", code))
    inside, past, raising = kit.try_out(["'éa'", "'b'", "'é'"], 100, execute)
    assert (inside.value, past.value, raising.line) == ("1", "-1", 3)
    assert len(kit.branches(inside) | kit.branches(past)) == kit.branch_count == 2
    assert (kit.unreached(inside), kit.unreached(past)) == ({4}, set())


@pytest.mark.parametrize("seed", range(3))
def test_the_search_for_a_branch_keeps_the_examples_types(execute, seed):
    code = "def f(w, rows):\n    if any(type(r) is not list for r in rows):\n        return 'odd'"
    given = problem("p", code, "2, [[1, 2], [3, 4]]", "3, [[5, 6, 7], [8, 9, 1]]")
    tiers = Tiers(given, seed, execute)
    cases = tiers.regular(3).cases + tiers.edge(3).cases
    cases += mutated_cases(given, tiers.starting_case(), 3, seed, execute)
    assert [case.outcome.value for case in cases] == ["None"] * 9
