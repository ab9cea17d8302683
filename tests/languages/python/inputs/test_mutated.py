import os
import subprocess
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from deskcheck.identity import rng
from deskcheck.languages.drafts import Constants, Draft, frozen
from deskcheck.languages.inputs import mutated_cases
from deskcheck.languages.inputs.faults import spoiled
from deskcheck.languages.inputs.neighbours import neighbour
from deskcheck.languages.inputs.space import Space
from deskcheck.languages.python.inputs import PythonKit
from deskcheck.languages.python.inputs.slots import SlottedInput, take_apart
from deskcheck.languages.python.values import read_value
from deskcheck.sandbox.protocol import SCRIPT
from deskcheck.truth import own_cases
from tests.support import problem


def mutate(execute, code, text, count=10, seed=0, **more):
    given = problem("p", code, text, **more)
    return mutated_cases(given, next(own_cases(given, execute)), count, seed, execute)


def test_neighbours_are_distinct_and_keep_the_types_and_size(execute):
    original = "[3, 1, 4, 1], 'pear tree'"
    cases = mutate(execute, "def f(xs, s):\n    return xs[-1], s.title()", original)
    values = [read_value(case.input) for case in cases]
    assert len({frozen(value) for value in [*values, read_value(original)]}) == 11
    assert all(type(s) is str and {type(x) for x in xs} == {int} for xs, s in values)
    assert all(abs(len(case.input) - len(original)) <= len(original) / 2 for case in cases)
    assert [read_value(c.outcome.value) for c in cases] == [(xs[-1], s.title()) for xs, s in values]
    assert {case.input_kind for case in cases} == {"mutated"}


def test_a_branch_behind_a_constant_is_found_first(execute):
    code = "def f(s):\n    if '::' in s:\n        return 'scoped'\n    return s"
    assert mutate(execute, code, "'plain name'")[0].outcome.value == "'scoped'"


def test_calls_that_raise_stay_in_but_most_return(execute):
    cases = mutate(execute, "def f(xs, i):\n    return xs[i]", "[5, 6, 7], 2")
    assert len(cases) == 10
    assert 1 <= sum(case.outcome.raises == "IndexError" for case in cases) <= 2


def test_unlike_expressions_with_one_value_count_once(execute):
    cases = mutate(execute, "def f(n):\n    return n", "abs(2)")
    assert len({case.outcome.value for case in cases} - {"2"}) == len(cases) > 5


def test_a_lambda_and_a_keyword_survive(execute):
    code = "def f(xs, keep):\n    return [x for x in xs if keep(x)]"
    cases = mutate(execute, code, "[0, 3, 1], keep=lambda x: x < 2", count=5)
    assert len(cases) == 5
    assert all("keep=lambda x: x < " in case.input for case in cases)


def test_endless_runs_and_breaches_of_the_contract_are_left_out(execute):
    code = "def f(n):\n    while n:\n        n -= 2\n    return n"
    cases = mutate(execute, code, "40", count=4, contract="assert n > 30")
    assert len(cases) == 4
    assert all(int(case.input) > 30 and int(case.input) % 2 == 0 for case in cases)


def test_a_small_domain_gives_what_it_has(execute):
    assert [c.input for c in mutate(execute, "def f(b):\n    return b", "True")] == ["False"]
    assert mutate(execute, "def f():\n    return 1", "") == []


def test_a_script_keeps_its_counts(execute):
    code = "n = int(input())\nprint(n == len(input().split()))"
    cases = mutate(execute, code, repr("3\n4 9 7\n"), entry_point=SCRIPT)
    assert [case.outcome.value for case in cases] == [repr("True\n")] * 10


_BUILD = """
from deskcheck.languages.inputs import *
from deskcheck.records import *
from deskcheck.sandbox.launch import open_sandbox
code = "def f(s, d):\\n    return sorted(w for w in s if w not in d)"
problem = Problem(Program("p", code, "f", "p"), (Example("{'ab', 'c', 'de'}, {'c': 1, 'x': 2}"),))
with open_sandbox("local") as sandbox:
    tiers = Tiers(problem, 0, sandbox.execute)
    cases = mutated_cases(problem, tiers.starting_case(), 2, 0, sandbox.execute)
    cases += tiers.regular(2).cases + tiers.edge(2).cases + tiers.invalid(2).cases
print(*(case.input for case in cases), sep="\\n")
"""


def test_the_hash_seed_changes_nothing():
    command = [sys.executable, "-c", _BUILD]
    first, second = (
        subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second
    assert len(first.splitlines()) == 8


def test_another_seed_gives_other_inputs(execute):
    code = "def f(s):\n    return s"
    a, b, again = ([c.input for c in mutate(execute, code, "'pear'", 3, s)] for s in (0, 1, 0))
    assert a == again != b


_SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
_VALUES = st.recursive(
    _SCALARS,
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.tuples(inner, inner)
        | st.sets(_SCALARS, max_size=3)
        | st.dictionaries(_SCALARS, inner, max_size=3)
    ),
    max_leaves=8,
)


@settings(max_examples=150)
@given(_VALUES, _VALUES, _VALUES, st.integers(0, 99))
def test_whatever_the_values_every_made_input_is_an_argument_list(a, b, c, seed):
    random, form = rng(seed), SlottedInput.positional(2)
    edited = neighbour(Draft(form, (a, b)), 0, Constants.among([7, "x"]), random)
    assert type(edited.values[0]) is type(a)
    inputs = [form.text((a, b)), form.text((a, c)), edited.text]
    kit = PythonKit(ours := problem("p", "def f(a, b): pass"))
    made = [text for _, text in spoiled(kit, inputs[0], False, random)]
    for space in Space.around(ours, kit, inputs, guessed=False):
        for _ in range(5):
            made += [text for text, _ in (*space.regular(random), *space.edge(random))]
    assert all(take_apart(text) for text in made)
