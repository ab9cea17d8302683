"""The `state` study: a call's effects on its receiver, its arguments and the output."""

from dataclasses import replace

import pytest

from deskcheck.records import Example, Question, Response, Turn, Verdict
from deskcheck.studies import STUDIES
from deskcheck.studies.grading import grade
from tests.support import problem, tag

STUDY = STUDIES["state"]
CODE = """
print("loaded")
class Stack:
    def __init__(self): self.items, self.pushes = [], 0
    def __repr__(self): return f"Stack({self.items})"
    def push(self, item, log):
        self.items.append(item)
        log[item] = len(self.items)
    def count(self): self.pushes += 1

def tidy(xs, other=()):
    xs.sort()
    other = [*other, 1]
    print("tidied", xs[0])
def take(n, source): return [next(source) for _ in range(n)]
def lazily(xs):
    while xs: yield xs.pop()
def touch(d):
    d["a"] = float(d.pop("a"))
    print()
def closure(xs):
    xs.append(1)
    return lambda: xs
"""


def made(context, entry_point, input, setup="", **options):
    one = problem("p", CODE, entry_point=entry_point)
    one = replace(one, examples=(Example(input, setup=setup),))
    return list(STUDY.questions([one], STUDY.options(**options), context))


def answers(questions):
    return {q.details["subject"]: q.expected for q in questions if isinstance(q, Question)}


def verdict(question, text, execute):
    return grade(STUDY, question, Response((Turn("", "", text),)), execute).verdict


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        (("tidy", "[3, 1], other=[5]"), {"xs": "[1, 3]", "printed": "'tidied 1\\n'"}),
        (("tidy", "xs, xs", "xs = [2, 1]"), {"xs": "[1, 2]", "printed": "'tidied 1\\n'"}),
        (
            ("s.push", "'b', {}", "s = Stack()\ns.push('a', {})\nprint('set up')"),
            {"self": "Stack(items=['a', 'b'], pushes=0)", "log": "{'b': 2}"},
        ),
        (("take", "2, iter('abc')"), {"source": "iter(['c'])"}),
        (("lazily", "[1, 2]"), {"xs": "[]"}),
        (("closure", "[]"), {"xs": "[1]"}),
    ],
)
def test_what_a_call_changes_is_asked_and_nothing_else(context, execute, call, wanted):
    questions = made(context, *call)
    assert answers(questions) == wanted
    assert {verdict(q, tag(q.expected), execute) for q in questions} == {Verdict.CORRECT}


def test_what_it_leaves_alone_is_asked_on_request(context):
    assert answers(made(context, "tidy", "[1], [5]", unchanged=True)).items() >= {
        ("xs", "[1]"),
        ("other", "[5]"),
    }


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (("take", "0, iter('a')"), "changes nothing"),
        (("touch", "{'a': 1, 'b': 2}"), "changes nothing"),  # that an answer could get wrong
        (("tidy", "[]"), "raises"),
        (("lazily", "list(range(99))"), "too long to read"),
        (("s.count", "", "s = Stak()"), "set-up lines fail"),
    ],
)
def test_a_call_with_nothing_to_ask_says_why(context, call, reason):
    [excluded] = made(context, *call)
    assert reason in excluded.reason


def test_answers_are_read_as_people_write_them(context, execute):
    xs, printed = made(context, "tidy", "[3, 1]")
    right = [(xs, "xs = [1, 3]"), (printed, "tidied 1"), (printed, "\n```\ntidied 1\n```\n")]
    wrong = [(xs, "[3, 1]"), (xs, "None"), (printed, "tidied 3")]
    assert [verdict(q, tag(text), execute) for q, text in right + wrong] == [
        *[Verdict.CORRECT] * 3,
        *[Verdict.WRONG] * 3,
    ]


def test_a_repr_counts_only_if_it_shows_the_change(context, execute):
    pushed = made(context, "s.push", "1, {}", "s = Stack()")[0]
    [counted] = made(context, "s.count", "", "s = Stack()")
    assert verdict(pushed, tag("Stack([1])"), execute) is Verdict.CORRECT
    assert verdict(counted, tag("Stack([])"), execute) is Verdict.WRONG


@pytest.mark.parametrize(
    "text",
    [
        "The call tidy([3, 1]) returns None.\n\nAfterwards the list is:\n```python\n[1, 3]\n```",
        "Final answer: xs = [1, 3]",
        "<answer>xs == [1,3]</answer>",
    ],
)
def test_the_calls_result_is_not_taken_for_the_answer(context, execute, text):
    assert verdict(made(context, "tidy", "[3, 1]")[0], text, execute) is Verdict.CORRECT
