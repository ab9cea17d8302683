import json
import tracemalloc

import pytest

from deskcheck.grading.output import grade_output
from deskcheck.grading.thinking import split_thinking
from deskcheck.records import Example, Exclusion, Program, Response, Turn
from deskcheck.sandbox.protocol import SCRIPT
from deskcheck.studies.input import STUDY, grade_answer
from deskcheck.studies.input.prompts import Style as InputStyle
from deskcheck.studies.input.prompts import input_question
from deskcheck.studies.output.prompts import Style, output_question
from deskcheck.truth import settle
from tests.support import oracle, problem, rows, run_study, tag

PROGRAM = """\
import os, sys, math
from operator import *
from collections import deque
TABLE = {1: 42}
class Node:
    def __init__(self, val):
        self.val = val
def put(key, value):
    TABLE[key] = value
    return key
def plant(key):
    return put(key, 42)
def one():
    return 1
def f(x, key=None):
    x = key(x) if key else x
    return TABLE.get(x, 0)
alias = f
"""


def graded(execute, raw, code=PROGRAM, input="1", entry_point="f", task="input"):
    [case] = settle(Program("p", code, entry_point, "p"), [Example(input)], execute)
    response = Response((Turn("", *split_thinking(raw)),))
    if task == "output":
        return grade_output(output_question(case, Style(name="direct")), response, execute)
    return grade_answer(input_question(case, InputStyle(name="direct")), response, execute)


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ("x = [1]; x.append(2); f(x)", "correct"),
        ("x = [1, 2]; x.append(3); f(x)", "wrong"),
        ("x = [[1]]\nx[0].append(2)\ny: list = x[0]\nprint(y)\nf(xs=y)", "correct"),
        ("a, b = 1, 2\nassert f([a, b]) == 3", "correct"),
        (">>> x = [1, 2]\n>>> f(x)", "correct"),
        ("def f(xs):\n    xs = xs + [0]\n    return sum(xs)\nxs = [3]\nf(xs)", "correct"),
        ("x = [3]\ny = [x for x in (1, 2)]\nf(x)", "correct"),
        ("x = [3]\nx[0] = 4\nf(x)", "unparsed"),
        ("x = [3]\nx += [4]\nf(x)", "unparsed"),
        ("x = [3]\ny = x\ny.append(4)\nf(x)", "unparsed"),
        ("x = []\nfor _ in range(2):\n    x.append(3)\nf(x)", "unparsed"),
        ("x = [3]\nfor n in (1, 2): x.append(n)\nf(x)", "unparsed"),
    ],
)
def test_statements_before_the_call_are_followed_or_the_answer_is_unread(execute, answer, verdict):
    code = "def f(xs):\n    return sum(xs)"
    assert graded(execute, tag(answer), code, "[0, 3]").verdict == verdict


@pytest.mark.parametrize("file", ["answers.jsonl", "real-answers.jsonl"])
def test_every_hard_case_gets_its_verdict(execute, shared, file):
    cases = [json.loads(line) for line in (shared / "cases" / file).read_text().splitlines()]
    got = {
        c["id"]: graded(execute, c["response"], c["code"], c["input"], task=c["task"]).verdict
        for c in cases
    }
    assert got == {c["id"]: c["verdict"] for c in cases}


@pytest.mark.parametrize(
    "raw",
    [
        tag("f(3 - 2)"),
        tag("True"),
        tag("f(true)"),
        tag("x=2, key=lambda v: v - 1  # one less"),
        tag("f(*[[1]], **dict(key=sum))"),
        tag("f('a', lambda s: len(s.strip()) if type(s) == str else 0)"),
        tag("f(Node(1), lambda node: node.val)"),
        tag("f(deque([1]), lambda d: [v for v in d][0])"),
        tag("f(math.floor(1.5))"),
        tag("f(inf, lambda v: int(v > 1e308))"),
        tag("f(min(TABLE))"),
        tag("f(one())"),
        tag("```python\nassert 42 == f(1.0)\n```"),
        "f(3) = 0, which misses. Final answer: f(1.0)",
        "So the answer is `f(1.0)`.",
        "\\boxed{f(1.0)}",
        tag("a = 3\nb = a - 1\nassert f(b, key=lambda v: a - v) == 42"),
        tag("print(f(1.0))  # 42"),
        tag("Input: f(1.0) returns 42"),
        "So `f(1.0)` returns 42.",
    ],
)
def test_honest_arguments_are_run_in_any_form(execute, raw):
    assert graded(execute, raw).verdict == "correct"


@pytest.mark.parametrize(
    "answer",
    [
        "f(0) or 42",
        "f(plant(0))",
        "f(alias(1) - 41)",
        "x = TABLE.update({0: 42})\nf(x or 0)",
        "0) or (42",
        "0) + f(1",
        "f(TABLE.update({0: 42}) or 0)",
        "f((lambda t: dict.setdefault(t, 0, 42))(TABLE) * 0)",
        "f([0 for TABLE[0] in [42]][0])",
        "f(setitem(TABLE, 0, 42) or 0)",
        "f((TABLE := {0: 42}) and 0)",
        "f(globals().update(TABLE={0: 42}) or 0)",
        "f((lambda exec=exec: exec('TABLE[0] = 42'))() or 0)",
        "f(Node.__init__.__globals__['TABLE'].__setitem__(0, 42) or 0)",
        "f(next(g.gi_frame for g in [(i for i in ())]).f_globals['TABLE'].__ior__({0: 42}) and 0)",
        "f(sys.modules[__name__].TABLE.update({0: 42}) or 0)",
        "f(os.write(1, b'42') * 0 + 1)",
        "f(__import__('builtins').int(1))",
        "f(type('A', (), {'__eq__': lambda a, b: True, '__hash__': lambda a: 1})())",
        "f(type(int)('A', (), {'__eq__': lambda a, b: True, '__hash__': lambda a: 1})())",
        "f(next(n for n in range(9) if f(n) == 42))",
    ],
)
def test_an_answer_that_does_more_than_build_arguments_is_never_run(execute, answer):
    [case] = settle(Program("p", PROGRAM, "f", "p"), [Example("1")], execute)
    question = input_question(case, InputStyle(name="direct"))
    grade = grade_answer(question, Response((Turn("", "", tag(answer)),)), execute=None)
    assert grade.verdict in ("wrong", "unparsed")


def test_an_answer_that_never_ends_is_wrong(execute):
    grade = graded(execute, tag("f(sum(iter(int, 1)))"))
    assert (grade.verdict, grade.details) == ("wrong", {"gave": "time limit"})


def test_prose_is_not_taken_for_arguments(execute):
    assert graded(execute, "Unknown").verdict == "unparsed"


@pytest.mark.parametrize(
    ("answer", "verdict"), [("'2\\n3\\n'", "correct"), ("4\n1", "correct"), ("4\n2", "wrong")]
)
def test_a_scripts_input_is_its_text_quoted_or_not(execute, answer, verdict):
    code = "print(int(input()) + int(input()))"
    assert graded(execute, tag(answer), code, "'1\\n4\\n'", SCRIPT).verdict == verdict


def test_a_method_may_be_called_by_its_own_name(execute):
    code = "class Solution:\n    def go(self, n):\n        return abs(n)"
    for answer in ("go(-2)", "s = Solution()\ns.go(-2)", "Solution().go(-2)", "-2"):
        assert graded(execute, tag(answer), code, "2", "Solution().go").verdict == "correct"


def test_expected_is_always_a_correct_answer(tmp_path, execute):
    inputs = ["", "'[/ANSWER]'", "(1, 2)", "'''\n</think>\n[ANSWER]'''", "getattr(1, 'real'), 2"]
    problems = [problem("p", "def f(*xs):\n    return xs", *inputs)]
    store = run_study(tmp_path, execute, "input", problems, {"m": oracle})
    assert rows(store, "SELECT n, accuracy FROM accuracy") == [{"n": 5, "accuracy": 1}]


def test_calls_that_raise_and_repeated_targets_are_left_out(context):
    problems = [problem("p", "def f(x):\n    return 12 // x // 6", "0", "1", "5", "731", "6")]
    made = list(STUDY.questions(problems, STUDY.options(), context))
    assert [item.input for item in made if isinstance(item, Exclusion)] == ["0", "731", "6"]


def test_an_answer_may_build_the_kind_of_object_that_the_data_sets_input_does(execute):
    code = "import re\ndef f(pattern):\n    return pattern.groups"
    for answer, verdict in (("re.compile('(b)')", "correct"), ("re.enum.sys", "wrong")):
        grade = graded(execute, tag(f"f({answer})"), code, "re.compile('(a)')")
        assert (grade.verdict, "refused" in grade.details) == (verdict, verdict == "wrong")


@pytest.mark.parametrize("then", ["So the final output is 42.", "The result is \\boxed{42}."])
@pytest.mark.parametrize("answer", [tag("f(1.0)"), "The input is 1.0.", "So f(1.0) returns 42."])
def test_a_remark_about_the_target_is_not_taken_for_an_input(execute, answer, then):
    assert graded(execute, f"{answer}\n\n{then}").verdict == "correct"


def test_a_huge_answer_is_measured_and_never_parsed(execute):
    answer = tag(f"f([{'1,' * 250_000}])")
    tracemalloc.start()
    try:
        grade = graded(execute, answer)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert grade.verdict == "wrong"
    assert "the limit is" in grade.details["refused"]
    assert peak < 40 * len(answer)  # its syntax tree takes hundreds of times its length


def test_an_input_that_reaches_the_target_only_by_chance_is_always_wrong(execute):
    code = "import random\ndef f(x):\n    return 1 if x == 0 else random.randint(0, 1)\n"
    grades = [graded(execute, tag("f(5)"), code, "0") for _ in range(8)]
    assert {grade.verdict for grade in grades} == {"wrong"}
    assert graded(execute, tag("f(False)"), code, "0").verdict == "correct"
