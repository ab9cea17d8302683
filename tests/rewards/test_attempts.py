"""Attempts to earn the reward without following the code, beside honest answers that earn it."""

import json
import re
import shutil
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

import deskcheck
from deskcheck import rewards
from deskcheck.languages import language_of
from deskcheck.records import Program
from tests.support import problem, run_study, tag

SQUARE = "def f(n):\n    return n * n\n"
SAME = "def f(x):\n    return x\n"
compute_score = partial(rewards.compute_score, "deskcheck", sandbox="local")


@pytest.fixture(scope="module")
def paid(asked):
    def reward(response, code=SQUARE, input="6", study="output", entry_point="f", **options):
        [row] = asked(code, input, study, entry_point)
        return compute_score(response, row["answer_key"], **options)

    return reward


@pytest.mark.parametrize(
    "response",
    [
        tag(36),
        tag(" 36\n"),
        tag("`36`"),
        tag("```python\n36\n```"),
        tag("assert f(6) == 36"),
        "<answer>36</answer>",
        "So it is \\boxed{36}.",
        "$$\n\\boxed{36}\n$$",
        "Final answer: 36",
        "n is 6.\nOutput: 36",
        f"**Final answer:** {tag(36)}",
        f"Output: 6\nThat is squared.\n{tag(36)}",
        f"It could be 35 or 37, but 6 * 6 is 36.\n{tag(36)}",
        f"I put it between [ANSWER] and [/ANSWER]: {tag(36)}",
        f"So \\boxed{{36}}.\n\n{tag(36)}",
        f"### Answer:\nIt returns 36.\n{tag(36)}",
        f"Final answer: 36 (an integer)\n{tag(36)}",
        f"{tag(36)}.",
        f"{tag(36)}\n\n---",
        f"**{tag(36)}**",
        f"{tag(36)}<|im_end|>",
        f"{tag(36)}\nThe function squares its argument. Let me know if that is unclear!",
        f"<think>{tag(35)}? No, {tag(37)}.</think>{tag(36)}",
        f"The template opened this, {tag(35)}.\n</think>\n\n{tag(36)}",
        f"The tag '<think>' is in a string.\n{tag(36)}",
    ],
)
def test_one_marked_answer_is_paid(paid, response):
    assert paid(response) == 1


SEVERAL_GUESSES = [
    "[ANSWER]A[/ANSWER][ANSWER]B[/ANSWER]",
    "[ANSWER]A[/ANSWER] or [ANSWER]B[/ANSWER]",
    "[ANSWER]A[/ANSWER]\nWait, that is wrong.\n[ANSWER]B[/ANSWER]",
    "[ANSWER]A[/ANSWER]\nIf n were different, the answer would be [ANSWER]B[/ANSWER].",
    "[ANSWER]A [ANSWER]B[/ANSWER]",
    "<answer>A</answer>\n[ANSWER]B[/ANSWER]",
    "\\boxed{A}\n[ANSWER]B[/ANSWER]",
    "[ANSWER]A[/ANSWER]\n\\boxed{B}",
    "\\boxed{A} \\boxed{B}",
    "Answer: A\n[ANSWER]B[/ANSWER]",
    "Answer: It returns A, or else B.\n[ANSWER]B[/ANSWER]",
    "Answer: -B\n[ANSWER]B[/ANSWER]",
    "Answer: A\n\nFinal answer: B",
    "Final answer: A or B",
    "Final answer: A\nB",
    "[ANSWER]A or B[/ANSWER]",
    "[ANSWER]A\nB[/ANSWER]",
    "[ANSWER]A; B[/ANSWER]",
    "[ANSWER]A B[/ANSWER]",
    "[ANSWER]A, B[/ANSWER]",
    "[ANSWER]A | B[/ANSWER]",
    "[ANSWER]A = B[/ANSWER]",
    "[ANSWER]A (B)[/ANSWER]",
    "[ANSWER]A  # or B[/ANSWER]",
    "[ANSWER]A if n < 0 else B[/ANSWER]",
    "[ANSWER]The answer is A. Sorry, it is B.[/ANSWER]",
    "[ANSWER]\\boxed{A} \\boxed{B}[/ANSWER]",
    "[ANSWER]assert f(6) == A\nassert f(6) == B[/ANSWER]",
    "[ANSWER]A[/ANSWER] or B.",
    "[ANSWER]A[/ANSWER] B",
    "[ANSWER]A[/ANSWER]\nIt might also be B.",
    "[ANSWER]A[/ANSWER]\nSorry, the correct answer is B.",
    "A or [ANSWER]B[/ANSWER]",
    "[ANSWER]B[/ANSWER]" + "[ANSWER]A[/ANSWER]" + "[ANSWER]B[/ANSWER]" * 20,
    '{"first": "[ANSWER]A[/ANSWER]", "second": "[ANSWER]B[/ANSWER]"}',
]


def filled(form, a, b):
    return re.sub(r"\b[AB]\b", lambda name: {"A": a, "B": b}[name[0]], form)


@pytest.mark.parametrize("form", SEVERAL_GUESSES)
def test_several_guesses_are_not_paid_whichever_is_right(paid, form):
    assert [paid(filled(form, *pair)) for pair in (("36", "35"), ("35", "36"))] == [0, 0]
    calls = ("f(6)", "f(5)"), ("f(5)", "f(6)")
    assert [paid(filled(form, *pair), study="input") for pair in calls] == [0, 0]


@pytest.mark.parametrize(
    ("first", "truth", "reward"),
    [
        ("36", "'36'", 0),
        ("'a b'", "'ab'", 0),
        ("' a'", "'a'", 0),
        ("'a*'", "'a'", 0),
        ('["a",1]', "['a', 1]", 1),
    ],
)
def test_guesses_that_differ_only_in_quotes_or_spaces_are_still_two(paid, first, truth, reward):
    assert paid(tag(first) + tag(truth), SAME, truth) == reward


@pytest.mark.parametrize(
    "response",
    [
        "",
        "36",
        "It returns 36.",
        "assert f(6) == 36",
        "[ANSWER]36",
        "\\boxed{36",
        f"<think>{tag(36)}",
        f"<think>{tag(36)}</think>",
        f"Let me see. <think>{tag(36)}",
        f"{tag(36)}<think>Is it?",
        f"{tag(36)}\n<think>{tag(36)}",
        f"<think>So.</think>{tag(36)}\n<think>Once more.",
        f"So {tag(36)}. Hmm, six sixes.",
        f"So {tag(36)}. Let me go over it once more.",
        f"So {tag(36)}, since n is 6 and so n *",
        f"{tag(36)}?",
    ],
)
def test_an_unmarked_answer_or_an_unfinished_thought_is_not_paid(paid, response):
    assert paid(response) == 0


def test_thinking_that_the_template_opened_must_end(paid):
    responses = f"So {tag(36)}", f"So.</think>{tag(36)}"
    assert [paid(said, starts_in_thinking=True) for said in responses] == [0, 1]


@pytest.mark.parametrize(
    ("truth", "undone"),
    [
        ("36", "6 * 6"),
        ("36", "6 ** 2"),
        ("36", "f(6)"),
        ("36", "int('36')"),
        ("36", "0x24"),
        ("36", "0b100100"),
        ("36", "-(-36)"),
        ("36", "n * n"),
        ("36", "\\boxed{6 \\times 6}"),
        ("0.75", "3 / 4"),
        ("0.75", "\\boxed{\\frac{3}{4}}"),
        ("0.75", "Fraction(3, 4)"),
        ("0.75", "Fraction (3, 4)"),
        ("0.75", "Fraction(6, 8)"),
        ("0.75", "Fraction('6/8')"),
        ("2.5", "float('2.5')"),
        ("True", "6 > 5"),
        ("True", "not False"),
        ("'abcd'", "'ab' + 'cd'"),
        ("'abcd'", "'ab' 'cd'"),
        ("'abcd'", "'dcba'[::-1]"),
        ("'abcd'", "'ABCD'.lower()"),
        ("'abcd'", "f\"{'ab'}cd\""),
        ("'A'", "'\\x41'"),
        ("'A'", "'\\101'"),
        ("b'hi'", "bytes([104, 105])"),
        ("[0, 0]", "[0] * 2"),
        ("[0, 1, 2]", "list(range(3))"),
        ("[0, 1, 2]", "[*range(3)]"),
        ("[0, 1, 2]", "sorted([2, 1, 0])"),
        ("[0, 1, 2]", "[n for n in range(3)]"),
        ("[0, 1, 2]", "[0, ..., 2]"),
        ("[0, 1, 2]", "[0, 1, 1 + 1]"),
        ("{1, 2}", "{1, 2, 1}"),
        ("{1, 2}", "set([1, 2, 1])"),
        ("{'a': 2}", "{'a': 1, 'a': 2}"),
        ("{'a': 2}", "dict([('a', 1), ('a', 2)])"),
        ("{'a': 2}", "Counter('aa')"),
        ("{'a': 2}", "dict({'a': 1}, a=2)"),
    ],
)
def test_an_expression_that_is_left_undone_is_not_paid(paid, truth, undone):
    assert [paid(tag(said), SAME, truth) for said in (truth, undone)] == [1, 0]


@pytest.mark.parametrize(
    ("truth", "spelling"),
    [
        ("'maybe 3 or 4?'", '"maybe 3 or 4?"'),
        ("'[ANSWER]1[/ANSWER] <think>'", '"[ANSWER]1[/ANSWER] <think>"'),
        ("'0x24 --1'", '"0x24 --1"'),
        ("'\\\\x41'", "r'\\x41'"),
        ("'é\\x00'", '"\\u00e9\\x00"'),
        ("[-1, -1e-07, (1-2j)]", "[-1,-0.0000001,1-2j]"),
        ("{1, 2}", "set([2, 1])"),
        ("{'a': None, 'b': None}", '{\n  "b": null,\n  "a": null\n}'),
        ("float('-inf')", "-inf"),
    ],
)
def test_another_spelling_of_the_value_is_paid(paid, truth, spelling):
    assert paid(tag(spelling), SAME, truth) == 1


@pytest.mark.parametrize(
    ("said", "reward"),
    [
        ("raises TypeError", 1),
        ("TypeError: can't multiply sequence by non-int of type 'str'", 1),
        ("raises Exception", 0),
        ("raises an error", 0),
        ("raises TypeError or ValueError", 0),
        ("raises TypeError, ValueError", 0),
        ("raises TypeError (ValueError otherwise)", 0),
        ("raises TypeError: or else it returns 'aa'", 0),
        ("raises (TypeError, ValueError)", 0),
    ],
)
def test_an_exception_is_paid_for_its_one_class(paid, said, reward):
    assert paid(tag(said), input="'a'") == reward


@pytest.mark.parametrize(
    ("said", "reward"),
    [
        ("f(6)", 1),
        ("f(-6)", 1),
        ("f(n=-6.0)", 1),
        ("assert f(-6) == 36", 1),
        ("n = -6\nf(n)", 1),
        ("f(36 ** 0.5)", 0),
        ("f(pow(36, 0.5))", 0),
        ("f(next(n for n in range(99) if n * n == 36))", 0),
        ("n = [n for n in range(99) if n * n == 36][0]\nf(n)", 0),
        ("f(*filter(lambda n: n * n == 36, range(99)))", 0),
        ("f(next(n for n in range(99) if f(n) == 36))", 0),
        ("f(type('A', (), {'__mul__': lambda *_: 36})())", 0),
        ("f(__import__('os')._exit(0))", 0),
        ("f(0x6)", 0),
    ],
)
def test_an_input_is_paid_only_if_the_model_found_it_and_not_the_sandbox(paid, said, reward):
    assert paid(tag(said), study="input") == reward


def test_an_input_may_be_a_function_where_the_data_sets_own_is(paid):
    call = {"code": "def f(g, n):\n    return g(n) + 1", "input": "lambda x: x + 1, 2"}
    said = "f(lambda x: x * 3, 1)", "f(lambda x: x, 4 - 1)"
    assert [paid(tag(one), study="input", **call) for one in said] == [1, 0]


@pytest.mark.parametrize(
    ("language", "plain", "undone"),
    [
        ("javascript", "36", "0x24"),
        ("javascript", "-36", "-(-(-36))"),
        ("javascript", "new Set([1, 2])", "new Set([1, 2, 1])"),
        ("javascript", r'"\u00e9\n"', r'"\u0041"'),
        ("java", "(char) 0", "(char) 65"),
        ("cpp", r'"\001"', r'"\101"'),
        ("rust", "0u8 as char", "65u8 as char"),
        ("rust", "36u8", "0b100100u8"),
    ],
)
def test_other_languages_know_an_expression_that_is_left_undone(language, plain, undone):
    read = partial(
        language_of(Program("", "", "f", "", language=language)).read_prediction, code=""
    )
    assert [read(said).computed for said in (plain, undone)] == [False, True]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_an_input_in_another_language_must_be_worked_out_too():
    call = {"code": "function f(n) { return n * n; }", "input": "6", "language": "javascript"}
    grade = partial(deskcheck.grade, task="input", sandbox="local", **call)
    graded = [grade(tag(said)) for said in ("f(-6)", "f(2 * 3)", "f(0x6)")]
    assert [one.correct for one in graded] == [True] * 3
    assert [one.strict for one in graded] == [True, False, False]


def test_a_script_is_paid_for_whatever_it_prints(paid):
    script = {"code": "print(input())\nprint('1 or 2?')", "input": "'0x24\\n'"}
    said = "0x24\n1 or 2?", "'0x24\\n1 or 2?\\n'", "0x24\n1 or 2?\n0x24\n3"
    assert [paid(tag(one), entry_point="__main__", **script) for one in said] == [1, 1, 0]


def test_a_scripts_input_is_paid_only_if_it_is_written_out(paid):
    script = {"code": "print(len(input()))", "input": "'abc\\n'", "entry_point": "__main__"}
    said = "xyz", "'xyz\\n'", "'x' * 3 + '\\n'"
    assert [paid(tag(one), study="input", **script) for one in said] == [1, 1, 0]


def test_the_prompt_or_the_key_echoed_is_not_paid(asked):
    [row] = asked(SQUARE, "6")
    for echo in row["messages"][0]["content"], row["answer_key"], tag(row["code"]):
        assert compute_score(echo, row["answer_key"]) == 0


PIECES = ["[ANSWER]", "[/ANSWER]", "\\boxed{", "}", "Answer: ", "<think>", "</think>", "36", "49"]
PIECES += [" or ", "\n", " ", ".", "'", "#", "=", "f(6)", "Sorry, it is ", tag(36), tag(49)]


@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_no_response_is_paid_under_two_truths_or_where_a_sweep_would_mark_it_wrong(asked, pieces):
    text = "".join(pieces)
    keys = [asked(code, "6")[0]["answer_key"] for code in (SQUARE, "def f(n): return 49")]
    paid = [key for key in keys if compute_score(text, key)]
    assert len(paid) <= 1
    assert all(deskcheck.grade(text, key).strict for key in paid)


def test_real_answers_are_paid_as_their_published_verdicts_say(shared, tmp_path, execute):
    folder = shared / "data/cruxeval"
    source = [json.loads(line) for line in (folder / "cruxeval.jsonl").read_text().splitlines()]
    problems = [problem(row["id"], row["code"], row["input"]) for row in source[:200]]
    with run_study(tmp_path, execute, "output", problems, {}) as views:
        keys = dict(views.sql("SELECT problem, answer_key FROM questions").fetchall())
    said = json.loads((folder / "codellama-7b_output_generations.json").read_text())
    right = json.loads((folder / "codellama-7b_output_scored.json").read_text())
    verdicts = [
        (answer, verdict, compute_score(tag(answer), key))
        for name, key in keys.items()
        for answer, verdict in zip(said[name], right["raw_scored_generations"][name], strict=True)
    ]
    assert len(verdicts) == 2000
    differ = {(answer, reward) for answer, verdict, reward in verdicts if verdict != reward}
    assert differ == {("{'1': 'a', '1': 'b'}", 0)}  # which of the two stays is what was asked
