"""Which of a response's values is its answer, and which rule says so."""

import json
import time

import pytest

from deskcheck.grading.reader import MARKS, WORDS
from deskcheck.sandbox.protocol import SCRIPT
from tests.grading.support import graded
from tests.support import tag

BY_RULE = {
    "tags": tag(49),
    "box": "\\boxed{49}",
    "label": "Answer: 49",
    "statement": "So f(7) returns 49.",
    "bare": "49",
    "sentence": "The function returns 49.",
    "correction": f"{tag(48)} Sorry, the answer is 49.",
}


def test_each_rule_is_named_and_only_the_marks_are_strict():
    grades = {rule: graded(raw) for rule, raw in BY_RULE.items()}
    assert [grade.read_by for grade in grades.values()] == [*MARKS, *WORDS, "correction"]
    assert {grade.verdict for grade in grades.values()} == {"correct"}
    assert [rule for rule, grade in grades.items() if grade.strict] == list(MARKS)
    assert graded("No idea.").read_by is None


def test_a_pattern_comes_before_the_other_rules_and_its_last_match_counts():
    grade = graded(f"RESULT 1\n{tag(2)}\nRESULT 49", pattern=r"RESULT (.*)")
    assert (grade.verdict, grade.read_by, grade.strict) == ("correct", "pattern", True)
    assert graded(tag(49), pattern=r"RESULT (.*)").read_by == "tags"


def test_a_tag_that_is_never_closed_does_not_mark_all_that_follows():
    grade = graded("[Answer]\nWe square it.\nSo the function returns 49.")
    assert (grade.verdict, grade.strict) == ("correct", False)


@pytest.mark.parametrize("answer", [tag(49), "assert f(7) == 49", "Answer: 49"])
@pytest.mark.parametrize(
    "more",
    [
        "\n\nQuestion: what is f(8)?\nAnswer: 64",
        f"\n\nWhat about f(8)? {tag(64)}",
        f"\n\n```python\ndef f(y):\n    return y + 1\n```\nWhat is the result of f(7)?\n{tag(8)}",
        f"\n[PYTHON]\nassert f(8) == ??\n[/PYTHON]\n{tag(64)}",
        f"\n\nExercise 2: What does `len('ab')` return?\n{tag(2)}",
        f"\n\nHere is another problem. Add 2 and 2.\n{tag(4)}",
        "\n\nExample 2:\nInput: 8\nOutput: 64",
        f"\n\n{tag('assert f(8) == 64')}",
        f"\n\n{tag('assert h(3) == 3')}",
        "\n\nFor input 8, the answer would be \\boxed{64}.",
        f"\n\nUSER: 3?\nASSISTANT: {tag(9)}",
        f"<end_of_turn>\n<start_of_turn>user\n3?<end_of_turn>\n{tag(9)}",
        f"<｜end▁of▁sentence｜><｜User｜>3?<｜Assistant｜>{tag(9)}",
    ],
)
def test_the_answer_to_a_question_of_the_models_own_does_not_count(answer, more):
    assert graded(answer + more).verdict == "correct"


@pytest.mark.parametrize(
    "raw",
    [
        "Output: 49\n\nInput: 8\nOutput: 64",
        "Output: 49\n\nExample usage:\n```python\nprint(f(3))\n```\nOutput: 9",
        "\\boxed{49}\n\nWith input 3 we get \\boxed{9}.",
    ],
)
def test_an_opening_mark_is_not_replaced_by_one_for_another_input(raw):
    assert graded(raw).verdict == "correct"


def test_a_pattern_stops_at_another_question_and_may_have_alternatives():
    raw = "RESULT 49\n\nQuestion: what does f(3) return?\nRESULT 9"
    assert graded(raw, pattern=r"RESULT (.*)").verdict == "correct"
    assert graded("R: 49", pattern=r"RESULT (.*)|R: (.*)").verdict == "correct"


def test_an_example_in_an_echoed_prompt_does_not_count():
    example = f'def f(s):\n    return s + "a"\nWhat is the result of f(7)?\n{tag(1)}\n\n'
    echo = f"{example}def f(x, y=2):\n    return g(x)\nWhat is the result of f(7)?\n"
    assert graded(f"{echo}The function returns 49.").verdict == "correct"


def test_what_a_script_prints_is_never_taken_for_another_question():
    printed = "User: bob\nQuestion 1: <s>x</s>\ndef g():\n  a"
    assert graded(tag(printed), repr(printed), entry_point=SCRIPT).verdict == "correct"


@pytest.mark.parametrize(
    "then",
    [
        f"Hmm, is that right? What is 7 * 7?\n{tag(49)}",
        f"Let me recompute. f(6) = 36, then add 13.\n{tag(49)}",
        f"Wait:\ndef g(y):\n    return y * y\nSo {tag(49)}",
        f"Wait. With that fixed, the answer would be {tag(49)}",
        f"What about the last item? It adds one.\n{tag(49)}",
        "Final answer: 49",
        "Actually, f(7) returns 49.",
        "My mistake, the output is 49.",
        "On second thought, the answer is 49.",
        "The correct answer is 49.",
        "Sorry for the confusion, the function returns 49 for this input.",
        "Wait, I miscounted. It returns 49. Hope that helps.",
        f"For x = 7:\n{tag(49)}",
        f"With x = 7, 7*7 is 49.\n{tag(49)}",
        f"Input: f(7)\n{tag(49)}",
        f"And for i = 3:\n{tag(49)}",
    ],
)
def test_a_tag_is_replaced_by_an_explicit_answer_to_the_same_question(then):
    assert graded(f"{tag(48)}\n{then}").verdict == "correct"


@pytest.mark.parametrize(
    "then",
    [
        "The function returns 14.",
        "Output: 14",
        "Actually, the call `out.count(2)` returns 14.",
        "Wait, what if the list is empty? Then the function returns 14.",
        f"Had it failed, I would write {tag('raises ValueError')}.",
        f"For example, {tag(14)} is the form for a number.",
        f"(Format: {tag('the returned value as a Python literal')})",
        "The intermediate value was $\\boxed{14}$.",
        "Actually, `g(x)` is called first, and it returns 14.",
        "Actually, the function returns 14 for zero.",
        "Sorry for the long explanation. The result of 2*7 is 14.",
        "Wait, let me check. s.count(2) is run. It returns 14. So we go on.",
        f"Now for x = 3:\n{tag(14)}",
        "Wait, let me check. The result is 14. Scaling that gives the same as above.",
    ],
)
def test_a_tag_is_not_replaced_by_anything_less(then):
    assert graded(f"{tag(49)}\n{then}").verdict == "correct"


@pytest.mark.parametrize(
    "raw",
    [
        "`g(x)` returns 49. That is then doubled.",
        "After the first iteration, the result is 49. The second adds one, giving 50.",
        "The result is 49. Adding one makes it 50.",
        "So far the result is 49.",
        "The result is 49, then we subtract 1.",
        "The answer is 49, plus one.",
        "The sum is:\n\n49\n\nThe loop then halves it.",
        "First the result is 49. One is taken off.",
        "The function `g` returns 49.",
        "The helper is called, and it returns 49.",
        "The function returns 49 as a string.",
        "Each entry in the resulting list is 49.",
        "For n = 1 the function returns 49. Summing them all, we get 50.",
        "The first factor is \\boxed{49}. So the answer is 50.",
        "It is odd. Here it returns 49. "
        + "The loop goes round once more and changes the list. " * 12,
    ],
)
def test_a_value_from_the_middle_of_the_working_is_no_answer(raw):
    assert graded(raw).verdict != "correct"


@pytest.mark.parametrize(
    ("asked", "spelt", "other"),
    [
        ("'a', 1", '"a",1,', "1, 'a'"),
        ("'a', 1", "y=1, x='a'", "x=1, y='a'"),
        ("{'a': 1, 'b': 2}", "dict(b=2, a=1)", "{'a': 2, 'b': 1}"),
        ("[0] * 3", "[0, 0, 0]", "(0, 0, 0)"),
        ("'a b'", "'a\\x20b'", "'ab'"),
        ("1", "0x1", "True"),
        ("1", "1, 2", "1, 3"),
        ("1, 2", "x=1", "x=2"),
        ("lambda v: v,", "lambda v:v", "lambda v: -v"),
    ],
)
def test_the_asked_call_is_known_by_the_values_of_its_arguments(asked, spelt, other):
    raw = f"So:\n```python\nassert f({spelt}) == 49\nassert f({other}) == 50\n```\nBoth pass."
    assert graded(raw, input=asked).verdict == "correct"


@pytest.mark.parametrize(
    ("opener", "closer", "end"),
    [
        ("<|channel|>analysis<|message|>",
         "<|end|><|start|>assistant<|channel|>final<|message|>", "<|return|>"),
        ("analysis", "assistantfinal", ""),
        ("<|turn>model\n<|channel>thought\n", "<channel|>", "<turn|>\n<eos>"),
        ("<|CHATBOT_TOKEN|><|START_THINKING|>",
         "<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|><EOS_TOKEN>"),
        ("<bos><think>", "</think>", "[PAD][PAD]"),
    ],
)  # fmt: skip
def test_no_answer_is_taken_from_thinking(opener, closer, end):
    assert graded(f"{opener}Try {tag(48)}.{closer}49{end}").verdict == "correct"
    assert graded(f"{opener}Try {tag(49)}.").verdict == "unparsed"


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("✅ **Final Answer:** 49 🎉", "49"),
        ("Answer:\n\n- 49", "49"),
        ("Answer: <b>49</b>", "49"),
        ("Réponse : 49", "49"),
        ("答案是「49」。", "49"),
        ("答案是 －3。", "-3"),
        ("f（7）＝49", "49"),
        (tag("['a，b'，'c']"), "['a，b', 'c']"),
        (tag("7 * 7 = 49"), "49"),
        (tag("Seven sevens.\n49"), "49"),
        ("\\boxed{\\color{red}{\\big[1, 2\\big]}}", "[1, 2]"),
        (json.dumps({"why": "it's so", "answer": tag('\n"a\\nb"\n')}), "'a\\nb'"),
        ("The function returns an empty list as nothing matches.", "[]"),
        ("This results in a `ValueError`.", "raises ValueError"),
    ],
)
def test_wrappers_and_punctuation_are_no_part_of_the_value(raw, expected):
    assert graded(raw, expected).verdict == "correct"
    assert graded(raw, "'another'").verdict == "wrong"


@pytest.mark.parametrize(
    "piece", ["\n", "\n#", "[ANSWER]", "f(", "What is f(8)?\n", "the result of f ", "\\boxed{", "'"]
)
def test_a_response_that_repeats_itself_is_read_in_linear_time(piece):
    started = time.process_time()
    graded(f"{tag(1)}\n{piece * (100_000 // len(piece))}")
    assert time.process_time() - started < 5  # a quadratic search takes half a minute
