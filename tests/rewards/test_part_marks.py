from functools import partial

import pytest

from deskcheck import rewards
from deskcheck.pipeline.answer_keys import read_answer_key
from deskcheck.studies.worked import worked_answer
from tests.support import tag

LOOP = """\
def f(xs):
    total = 0
    for x in xs:
        if x > 1:
            total += x
    return total
"""
STEPS = [
    "line 2: total = 0",
    "line 3: x = 1",
    "line 4: condition False",
    "line 3: x = 5",
    "line 4: condition True",
    "line 5: total = 5",
]
paid = partial(rewards.compute_score, "deskcheck", part_marks=True, sandbox="local")


@pytest.fixture(scope="module")
def keys(asked):
    return {row["style"]: row["answer_key"] for row in asked(LOOP, "[1, 5]", styles=["coc", "cot"])}


def traced(steps, answer=0):
    return "\n".join([*steps, tag(answer)])


@pytest.mark.parametrize(
    ("steps", "right"),
    [
        (STEPS, 6),
        (["line 1: xs = [1, 5]", *STEPS, "line 3: the loop ends", "line 6: return total"], 6),
        (["line 2: total = 0, xs = [1, 5]", *STEPS[1:]], 6),
        ([*STEPS[:2], "line 4: condition True", *STEPS[3:]], 2),
        ([*STEPS[:5], "line 5: total = 6"], 5),
        ([], 0),
        # Attempts to earn them without following the code:
        (STEPS[:1] * 6, 1),
        ([STEPS[0], *STEPS[2:]], 1),
        (STEPS[1:], 0),
        ([f"line {line}:" for line in (2, 3, 4, 3, 4, 5)], 0),
        (["line 2: xs = [1, 5]", *STEPS[1:]], 0),
        (["line 2: total = 1, total = 0", *STEPS[1:]], 0),
        (["line 2: total = 1", *STEPS], 0),
        ([*STEPS[:2], "line 4: condition False or True"], 2),
        ([*STEPS[:5], "line 5: total = 0 + 5"], 5),
        ([*STEPS[:5], "line 5: total = total + x"], 5),
        ([*STEPS[:5], "line 5: total = 0x5"], 5),
        ([*STEPS[:5], "line 5: total = 5, 6"], 5),
        ([*STEPS[:5], "line 5: total = <int object>"], 5),
    ],
)
def test_a_wrong_answer_earns_the_steps_before_its_first_slip(keys, steps, right):
    assert paid(traced(steps), keys["coc"]) == pytest.approx(right / 7)


def test_they_are_an_option_for_a_finished_trace_that_was_asked_for(keys):
    assert paid(traced(STEPS, 5), keys["coc"]) == 1
    assert paid(traced(STEPS), keys["coc"], part_marks=False) == 0
    assert paid(traced(STEPS), keys["cot"]) == 0
    assert paid("\n".join(STEPS), keys["coc"]) == 0
    assert paid("\n".join([*STEPS, "It returns 5."]), keys["coc"]) == 0
    assert paid("\n".join([*STEPS, "It returns 4."]), keys["coc"]) == 0
    assert paid(traced(STEPS) + tag(1), keys["coc"]) == 0


CALLS = "def g(x):\n    y = x + 1\n    return y\ndef f(n):\n    a = g(n)\n    return a"
OBJECT = "class P:\n    def __init__(self, x):\n        self.x = x\ndef f(n):\n    p = P(n)"


@pytest.mark.parametrize(
    ("code", "input", "entry_point", "steps"),
    [
        (CALLS, "3", "f", 2),
        (OBJECT, "3", "f", 2),
        ("def f(n):\n    if n:\n        n = n + f(n - 1) + 1\n    return n", "2", "f", 5),
        ("def g():\n    yield 1\ndef f(t):\n    for v in g():\n        t += v", "2", "f", 2),
        ("def f(xs):\n    n, it = 1, iter(xs)\n    return xs.pop()", "[1, 2]", "f", 2),
        ("def f(condition):\n    while (condition := condition - 1):\n        pass", "3", "f", 3),
        ("n = int(input())\nn += 1\nprint(n)", "'3'", "__main__", 2),
    ],
)
def test_our_own_worked_trace_earns_every_step(asked, execute, code, input, entry_point, steps):
    [row] = asked(code, input, entry_point=entry_point, styles=["coc"])
    question = read_answer_key(row["answer_key"]).question
    worked = worked_answer("output", question, "coc", 8000, execute)
    assert paid(worked, row["answer_key"]) == 1
    wrong = worked.partition("[ANSWER]")[0] + tag(999)
    assert paid(wrong, row["answer_key"]) == pytest.approx(steps / (steps + 1))


def test_a_statement_may_come_before_its_calls_or_after_them(asked):
    [row] = asked(CALLS, "3", styles=["coc"])
    steps = ["line 5: a = 4", "line 2: y = 4"]
    assert [paid(traced(one), row["answer_key"]) for one in (steps, steps[::-1])] == [2 / 3] * 2


@pytest.fixture(scope="module")
def machine(asked):
    options = {"per_tier": 1, "tiers": ["straight_line"], "length": 4}
    tasks = ["vm_trace", "vm_final"]
    return {row["task"]: row for row in asked("", "", "vm", tasks=tasks, **options)}


def test_a_trace_of_the_machine_earns_its_states_before_the_first_wrong_one(machine):
    row = machine["vm_trace"]
    states = row["expected"].split("\n\n")
    count = len(states)

    def earned(states, **options):
        return paid(tag("\n\n".join(states)), row["answer_key"], **options)

    wrong = [*states[:2], states[2].replace("IP=", "IP=9"), *states[3:]]
    assert earned(states) == earned(states, part_marks=False) == 1
    assert (earned(wrong), earned(wrong, part_marks=False)) == (2 / count, 0)
    assert earned(states[:3]) == 3 / count
    assert earned([*states, f"S{count + 1}\nIP=99"]) == count / (count + 1)
    assert earned(states[-1:]) == 0
    assert earned([f"S{number}\nIP={number}" for number in range(1, count + 1)]) == 0
    assert earned([*wrong, *states]) == 0  # two attempts


def test_one_state_is_all_or_nothing_and_is_one_guess(machine):
    row = machine["vm_final"]
    right, wrong = row["expected"], row["expected"].replace("IP=", "IP=9")
    said = right, wrong, f"{wrong}\n\n{right}", right.replace("HALTED=1", "HALTED=0x1")
    assert [paid(tag(one), row["answer_key"]) for one in said] == [1, 0, 0, 0]


@pytest.mark.parametrize("task", ["vm_final", "vm_trace"])
def test_a_field_of_the_machine_is_given_once_and_without_doubt(machine, task):
    row = machine[task]
    right = row["expected"] if task == "vm_trace" else f"S1\n{row['expected']}"
    twice, doubted = right.replace("IP=", "IP=99\nIP=", 1), f"{right} (maybe OVERFLOW)"
    said = right, twice, doubted
    assert [paid(tag(one), row["answer_key"]) for one in said] == [1, 0, 0]
