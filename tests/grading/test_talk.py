"""Ordinary talk before and after an answer never changes its verdict."""

import random

import pytest

from tests.grading.support import graded

# Each form, and the rule that reads it.
FORMS = {
    "[ANSWER]{}[/ANSWER]": "tags",
    "[ANSWER]\nassert f(7) == {}\n[/ANSWER]": "tags",
    "<answer>{}</answer>": "tags",
    "$\\boxed{{{}}}$": "box",
    "Answer: {}": "label",
    "**Final Answer:** `{}`": "label",
    "Output: {}": "label",
    "The answer is {}.": "statement",
    "```python\nassert f(7) == {}\n```": "statement",
    "f(7) returns {}.": "statement",
    "The function returns `{}`.": "sentence",
    "So the output is:\n```\n{}\n```": "sentence",
    "We end up with {}.": "sentence",
}
VALUES = ["49", "-3", "0.5", "True", "None", "'a b'", '"it\'s"', "[1, 2]", "(1,)", "{'k': [0]}"]
# No sentence here gives an answer, though many hold a value: one that is also used as a truth.
EITHER_SIDE = [
    "Let me know if you have any questions.",
    "The loop never actually runs, because `isdigit()` returns False.",
    "Note that `len(s)` is 14.",
    "Actually, `sorted()` returns a new list.",
    "However, the code could be simpler.",
    "No, nothing is printed.",
    "For an empty list it returns 14.",
    "If the input were negative, the result would be 14.",
    "For example, f(2) returns 14.",
    "For example:\n```python\nassert f(2) == 14\n```",
    "With x = 3, the output would be 14.",
    "The helper returns 14.",
    "The result of `g(x)` is 14.",
    "The length of the result is 14.",
    "In the first iteration, the result is 14.",
    "The intermediate result is 14.",
    "The condition evaluates to False.",
    "The function returns the square of its argument.",
    "The function returns False if nothing is found.",
    "It would raise a TypeError for a string.",
    "It doesn't raise a KeyError, since the key is there.",
    "Here is the code:\n```python\ndef f(x, y=2):\n    return g(x)\n```",
    "1. Multiply.\n2. Return.",
    "It's a 5\" list, isn't it?",
    "The answer goes between [ANSWER] and [/ANSWER].",
    "希望这有帮助！",
]
BEFORE = [
    *EITHER_SIDE,
    "Sure!",
    "Let's trace it step by step.",
    "First, `s.isalpha()` evaluates to False.",
    "We need to complete:\n```python\nassert f(7) == ??\n```",
    "Step 1: x = 7\nStep 2: y = 14",
    "Wait, let me re-read the code.",
    "Question: what does f(7) return?",
    "Initially the result is 14.",
    "| x | y |\n|---|---|\n| 7 | 14 |",
]
AFTER = [
    *EITHER_SIDE,
    "Hope this helps!",
    "Would you like a trace?",
    "When you run this, the assertion will pass.",
    "Confidence: 95%",
    "Wait, let me double-check. Yes, that is right.",
    "Explanation:\n- `x` is 7\n- `g(x)` returns 14\n- then it is scaled",
    "You can verify it with:\n```python\nprint(f(7))\n```",
    "The answer is a number, not a string.",
    "Sorry for the long explanation.",
    "Next time, use a list comprehension.",
    "---",
]


@pytest.mark.parametrize(("form", "rule"), FORMS.items())
def test_talk_around_an_answer_changes_neither_its_verdict_nor_its_rule(form, rule):
    chance = random.Random(form)
    for _ in range(150):
        value = chance.choice(VALUES)
        before, after = (chance.sample(talk, chance.randint(0, 3)) for talk in (BEFORE, AFTER))
        raw = chance.choice(["\n", "\n\n"]).join([*before, form.format(value), *after])
        truth = chance.choice([value, "14", "False"])
        grade = graded(raw, truth)
        assert (grade.verdict, grade.read_by) == ("correct" if truth == value else "wrong", rule), (
            raw
        )


def test_talk_alone_is_no_answer():
    assert [talk for talk in EITHER_SIDE if graded(talk, "14").strict] == []
