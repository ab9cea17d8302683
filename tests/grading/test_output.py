import gzip
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskcheck.grading.output import grade_output
from deskcheck.grading.reader import tagged
from deskcheck.grading.thinking import split_thinking
from deskcheck.records import Case, Program, Question, Response, Turn
from deskcheck.sandbox.protocol import SCRIPT, Outcome


def graded(raw, expected, entry_point="f", code="def f(x): ..."):
    raises = expected.removeprefix("raises ") if expected.startswith("raises ") else None
    outcome = Outcome(raises=raises) if raises else Outcome(value=expected)
    case = Case(Program("p", code, entry_point, "p"), "7", outcome)
    response = Response((Turn("", *split_thinking(raw)),))
    return grade_output(Question(case, "output", "direct", (), expected), response, None)


RIGHT = [
    ("[answer] 12 [/answer]", "12"),
    ("**[ANSWER]** `12` **[/ANSWER]**", "12"),
    ("[ANSWER]12", "12"),
    ("[ANSWER]: 12\nThat is the sum.", "12"),
    ("[ANSWER]12[ANSWER]", "12"),
    ("12\n[/ANSWER]", "12"),
    ("assert f(7) == 12\n", "12"),
    (" 'a b' ", "'a b'"),
    ("[ANSWER]12.[/ANSWER]", "12"),
    ("[ANSWER]\\boxed{12}[/ANSWER]", "12"),
    ("[ANSWER]f(7) = 12[/ANSWER]", "12"),
    ("[ANSWER]f(7) returns 12[/ANSWER]", "12"),
    ("[ANSWER]assert 12 == f(7)[/ANSWER]", "12"),
    ("[ANSWER]assert f(7) is None[/ANSWER]", "None"),
    ("[ANSWER]assert f(7) == 12, 'twelve'[/ANSWER]", "12"),
    ("[ANSWER]\nassert f(7) == 12\nassert f(8) == 13\n[/ANSWER]", "12"),
    ("[ANSWER]“it”[/ANSWER]", "'it'"),
    ("[ANSWER]−3[/ANSWER]", "-3"),
    ("[ANSWER][0] * 3[/ANSWER]", "[0, 0, 0]"),
    ("[ANSWER]12[/ANSWER] I put it between [ANSWER] and [/ANSWER], as asked.", "12"),
    ('[ANSWER]12[/ANSWER] It is between "[ANSWER]" and "[/ANSWER]".', "12"),
    ("[ANSWER]12[/ANSWER] Note that dp[answer] is unused, so the output is 5 there.", "12"),
    ("It's in [ANSWER] tags, isn't it: [ANSWER]'x'[/ANSWER]", "'x'"),
    ("The ' is dropped, so [ANSWER]', a'[/ANSWER]", "', a'"),
    ("[ANSWER]'1'[/ANSWER]\n\\boxed{1}", "'1'"),
    ("[ANSWER]3[/ANSWER] No, that is off by one: \\boxed{2}", "2"),
    ("\\boxed{3} No: [ANSWER]2[/ANSWER]", "2"),
    ('I reply "[ANSWER]12[/ANSWER]"', "12"),
    ("$\\boxed{\\{1: \\text{'a\\_b'}\\}}$", "{1: 'a_b'}"),
    ("\\boxed{\\left[1,\\ 2\\right]}", "[1, 2]"),
    ("\\boxed{'}'}", "'}'"),
    ("\\boxed{\\text{murd}}", "'murd'"),
    ("\\boxed{1{,}024}", "1024"),
    ("\\boxed{20,002,100,055}", "20002100055"),
    ("\\boxed{\\dfrac{1}{4}}", "0.25"),
    ("**Final Answer**\n\n```python\n[1,\n 2]\n```", "[1, 2]"),
    ("The final answer is $\\boxed{12}$. I hope it is correct.", "12"),
    ("**Final answer:** The function returns `12`.", "12"),
    ("So the final answer is 12 because 5 + 7 is 12.", "12"),
    ("**Final Output:**\n ```\n output=12\n ```", "12"),
    ("It returns 3 at first.\nSo the function returns `[1, 2]`.", "[1, 2]"),
    ("The result of the call `f(7)` is **12**.", "12"),
    ("Therefore, the output is:\n```\n'a'\n```\nThis is the first letter.", "'a'"),
    ("Adding them up gives\n\n12", "12"),
    ("So `f(7) == 12`.", "12"),
    ("The result of this call is `[5, 8]`.\n\nThe `sort` method sorts it, so", "[5, 8]"),
    ("The function returns 12. The loop adds 5 or 7 each time.", "12"),
    ("assert f('7') == 12", "12"),
    ("[ANSWER]The function returns 12.[/ANSWER]", "12"),
    ("\\boxed{12} is my final answer\nThanks for asking.", "12"),
    ("[ANSWER]3[/ANSWER] Wait, I missed one. The answer is 12.", "12"),
    ("\\boxed{3}\nActually the result is 12.", "12"),
    ("[ANSWER]12[/ANSWER] Wait, let me check: 5 + 7. Yes.", "12"),
    ("f(7) = 3\noutput = 3\nThat was hasty.\n\\boxed{12}", "12"),
    ("output=Shanx af bleck, jodgu", "'Shanx af bleck, jodgu'"),
    ("[ANSWER]date(2020, 1, 2)[/ANSWER]", "datetime.date(2020, 1, 2)"),
    ("[ANSWER][[...]][/ANSWER]", "[[...]]"),
    ("[ANSWER]<class 'int'>[/ANSWER]", "<class 'int'>"),
    ("[ANSWER]ValueError('x')[/ANSWER]", "ValueError('x')"),
    ("\\[ANSWER\\]\\[1, 2\\]\\[/ANSWER\\]", "[1, 2]"),
    ("\\boxed{\\text{[ANSWER]}12\\text{[/ANSWER]}}", "12"),
    ("[FINAL ANSWER]12[END ANSWER]", "12"),
    ("[ANSWER]12[/ANSWER", "12"),
    ("<|begin_of_box|>12<|end_of_box|><|user|>", "12"),
    ("The answer is 12.<|im_end|>\n<|endoftext|>", "12"),
    ("'</s>'</s>", "'</s>'"),
    ("[ANSWER]12 (int)[/ANSWER]", "12"),
    ("[ANSWER]>>> f(7)\n12[/ANSWER]", "12"),
    ("[ANSWER]print(f(7))  # 12[/ANSWER]", "12"),
    ("So, f(7) = 12.", "12"),
    ("Hence `f(7)` is `12`.", "12"),
    ("The function returns the list `[1, 2]`.", "[1, 2]"),
    ("Since 7 is not even, the function returns 12.", "12"),
    ("12\n\nThe loop adds five to seven.", "12"),
    ("答案是 12", "12"),
    ("Final answer: $\\{1,\\ 2\\}$", "{1, 2}"),
    ("\\boxed{2 \\times 10^{3}}", "2000"),
    ("\\boxed{\\text{'a\\nb'}}", "'a\\nb'"),
    ("The answer is 1,024.", "1024"),
    ("[ANSWER]12[/ANSWER]\nIf x were 0, the final answer would be 0.", "12"),
    ("\\boxed{12}\nIf x were 0, the final answer would be 0.", "12"),
    ("[ANSWER]12[/ANSWER]\nActually, for an empty list it returns 0.", "12"),
    ("[ANSWER]12[/ANSWER]\nA common mistake is to think the answer is 13.", "12"),
    ("[ANSWER]3[/ANSWER]\nSorry, I meant 12.", "12"),
    ("[ANSWER]3[/ANSWER]\nWait, that's wrong. It is 12.", "12"),
    ("[ANSWER]3[/ANSWER]\nThat is incorrect. The answer is 12.", "12"),
    ("◁think▷[ANSWER]3[/ANSWER]◁/think▷12", "12"),
    ("<output>12</output>", "12"),
    ("The result is 5 at first. The sum is <output>\n[1,\n 2]\n</output>\n", "[1, 2]"),
    ("Final answer: <output>12</output>", "12"),
    ("<output>The answer is 12.</output>", "12"),
    ("<output>\nFive and seven make [ANSWER]12[/ANSWER]\n</output>", "12"),
    ("[ANSWER]12[/ANSWER] With 0 it gives <output>0</output>", "12"),
    ("[ANSWER]'<output>1</output>'[/ANSWER]", "'<output>1</output>'"),
    ("<reasoning>[ANSWER]3[/ANSWER]</reasoning>12", "12"),
]


@pytest.mark.parametrize(("raw", "expected"), RIGHT)
def test_a_right_answer_is_right_in_any_form_and_for_that_truth_only(raw, expected):
    assert graded(raw, expected).verdict == "correct"
    assert graded(raw, "'another'").verdict != "correct"


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("[ANSWER]12[/ANSWER] Hmm. [ANSWER]I cannot tell[/ANSWER]", "12"),
        ("[ANSWER]12 or 13[/ANSWER]", "12"),
        ("[ANSWER]\n13\n12\n[/ANSWER]", "12"),
        ("The result is 12 or 13.", "12"),
        ("The result is 12. Wait, that skips the last item, so it is one more.", "12"),
        ("The input is 12.", "12"),
        ("[ANSWER]13[/ANSWER] or [ANSWER]12[/ANSWER]", "12"),
        ("<output>13</output> or <output>12</output>", "12"),
        ("<output>12</output> is what one might expect, but it is one more.", "12"),
        ("Either $\\boxed{13}$ or $\\boxed{12}$", "12"),
        ("I don't think the answer is 12.", "12"),
        ("One might think the answer is 12.", "12"),
        ("So len(x) = 12.", "12"),
        ("<|begin_of_thought|>\\boxed{12}<|end_of_thought|>No idea.", "12"),
        ("[ANSWER]raises KeyError, or maybe TypeError[/ANSWER]", "raises KeyError"),
        ("[ANSWER]'KeyError' maybe[/ANSWER]", "raises KeyError"),
        ("It does not return 12.", "12"),
        ("It never raises KeyError.", "raises KeyError"),
        ("If the key is missing, it raises KeyError. Here the key is there.", "raises KeyError"),
        ("The helper returns 12.\nWe then add one to it.\nThat makes thirteen.", "12"),
        ("For example:\n```python\nassert f(1) == 12\n```", "12"),
        ("```python\ndef f(x):\n    result = 0\n    return 0\n```", "0"),
        ("[ANSWER]Elm[/ANSWER]", "'Elm'"),
        ("\\boxed{1}", "'1'"),
        ("[ANSWER][/ANSWER]", "''"),
        ("[ANSWER]1, 234[/ANSWER]", "1234"),
        ("[ANSWER]'raises KeyError'[/ANSWER]", "raises KeyError"),
        ("[ANSWER]raises KeyError[/ANSWER]", "'raises KeyError'"),
        ("[ANSWER]raises KeyError or IndexError[/ANSWER]", "raises KeyError"),
        ("[ANSWER]raises KeyError, IndexError[/ANSWER]", "raises KeyError"),
        ("[ANSWER]raises LookupError[/ANSWER]", "raises KeyError"),
        ("[ANSWER]raises an exception[/ANSWER]", "raises Exception"),
        ("[ANSWER]'a'[/ANSWER]", "'a\\n'"),
    ],
)
def test_a_hedged_withdrawn_or_different_answer_is_not_right(raw, expected):
    assert graded(raw, expected).verdict != "correct"


@pytest.mark.parametrize(
    "raw",
    [
        "[ANSWER]KeyError[/ANSWER]",
        "[ANSWER]raise KeyError('b')[/ANSWER]",
        "[ANSWER]Raises a `KeyError`.[/ANSWER]",
        '[ANSWER]"raises" KeyError[/ANSWER]',
        "[ANSWER]raises builtins.KeyError: 'b'[/ANSWER]",
        "[ANSWER]f(7) raises KeyError[/ANSWER]",
        "[ANSWER]Traceback (most recent call last):\n  File 'x'\nKeyError: 'b'[/ANSWER]",
        "[ANSWER]with pytest.raises(KeyError):\n    f(7)[/ANSWER]",
        "\\boxed{\\text{raises KeyError}}",
        "output=KeyError: 'b'",
        "So the call raises a KeyError.",
        "[ANSWER]raises <class 'KeyError'>[/ANSWER]",
        "[ANSWER]A KeyError will be raised because b is missing[/ANSWER]",
    ],
)
def test_a_predicted_exception_is_stored_as_raises_and_its_class(raw):
    right, alarm = graded(raw, "raises KeyError"), graded(raw, "1")
    assert (right.verdict, right.answer) == ("correct", "raises KeyError")
    assert (alarm.verdict, alarm.answer) == ("wrong", "raises KeyError")


def test_exact_needs_the_value_written_out_in_its_own_types():
    answers = ("4.00", "4", "8 / 2")
    assert [graded(f"[ANSWER]{a}[/ANSWER]", "4.0").exact for a in answers] == [True, False, False]


def test_a_named_tuple_may_be_answered_by_its_repr():
    code = "P = namedtuple('P', 'x y')"
    assert graded("[ANSWER]P(x=1, y=2)[/ANSWER]", "(1, 2)", code=code).verdict == "correct"
    assert graded("[ANSWER]P(x=1, y=2)[/ANSWER]", "(1, 2)").verdict == "wrong"


@pytest.mark.parametrize(
    ("raw", "printed", "verdict"),
    [
        ("[ANSWER]Yes\n1 2  [/ANSWER]", "Yes\n1 2\n", "correct"),
        ("[ANSWER]'Yes\\n1 2'[/ANSWER]", "Yes \n1 2\n", "correct"),
        ("[ANSWER]\n```\n *\n**\n```\n[/ANSWER]", " *\n**\n", "correct"),
        ("[ANSWER]\n#.\n..\n[/ANSWER]", "#.\n..\n", "correct"),
        ("[ANSWER][/ANSWER]", "", "correct"),
        ("The output is 5.", "5\n", "correct"),
        ("It prints:\n```\nYes\nNo\n```", "Yes\nNo\n", "correct"),
        ("Yes", "Yes\n", "correct"),
        ("<output>Yes</output>", "Yes\n", "correct"),
        ("<output>1</output>", "<output>1</output>\n", "correct"),
        ("1\n2", "1\n2\n", "correct"),
        ("1\n2", "2\n", "unparsed"),
        ("So:\noutput=1\n2", "1\n2\n", "correct"),
        ("So:\noutput=1\n2", "1\n", "wrong"),
        ("[ANSWER]1\n2", "1\n2\n", "correct"),
        ("[ANSWER]1\n2", "1\n", "wrong"),
        ("[ANSWER]No[/ANSWER] is in the [ANSWER] tag", "No\n", "correct"),
        ("[ANSWER]5.0[/ANSWER]", "5\n", "wrong"),
        ("[ANSWER]1 2[/ANSWER]", "1\n2\n", "wrong"),
        ("[ANSWER]raises EOFError[/ANSWER]", "5\n", "wrong"),
        ("", "", "unparsed"),
    ],
)
def test_a_script_is_judged_by_the_lines_that_it_prints(raw, printed, verdict):
    assert graded(raw, repr(printed), SCRIPT).verdict == verdict


MARKS = ["[ANSWER]", "[/ANSWER]", "<answer>", "</answer>", "<think>", "</think>", "```", "`"]
MARKS += ["\\boxed{1}", "'", '"', "\n", " and ", "...", "Final answer: 1", "\\", "**", "#", "a"]
awkward = st.lists(st.sampled_from(MARKS), max_size=6).map("".join)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    awkward | st.lists(awkward, max_size=3) | st.dictionaries(awkward, awkward, max_size=2),
    st.sampled_from(["", "<think>It's [ANSWER]0[/ANSWER]?</think>", "no ' here\n</think>\nSo:\n"]),
)
def test_the_expected_value_between_tags_is_right_whatever_it_holds(value, before):
    raw = f"{before}[ANSWER]{value!r}[/ANSWER]"
    assert graded(raw, repr(value)).exact
    assert tagged(split_thinking(raw)[1]) == repr(value)


@pytest.mark.parametrize(
    ("raw", "opened", "parts"),
    [
        ("<think>a</think> b", False, ("a", "b")),
        ("a</think>b", True, ("a", "b")),
        ("a [ANSWER]1[/ANSWER]", True, ("a [ANSWER]1[/ANSWER]", "")),
        ("[THINK]a[/THINK]b", False, ("a", "b")),
        ("a</think>b\n<think>[ANSWER]1[/ANSWER]", False, ("a\n\n[ANSWER]1[/ANSWER]", "b")),
        ("It strips `</think>`.", False, ("", "It strips `</think>`.")),
        ("a ' b</think>' c", True, ("a ' b", "' c")),
    ],
)
def test_thinking_is_kept_apart(raw, opened, parts):
    assert split_thinking(raw, opened) == parts


def test_real_models_closing_lines_are_read(shared):
    with gzip.open(shared / "data/reasoning-errors/labelled_dev.jsonl.gz") as lines:
        traces = [json.loads(line)["trace"] for line in lines]
    closing = (re.search(r"\n ?output=([1-9][0-9]*)\s*\Z", trace) for trace in traces)
    numbers = [(match.string, match[1]) for match in closing if match]
    assert len(numbers) > 300
    assert [t[-80:] for t, end in numbers if graded(t, end).verdict != "correct"] == []
