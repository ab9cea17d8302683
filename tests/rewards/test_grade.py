import json
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

import deskcheck
from deskcheck.studies import output
from tests.support import tag

CODE = "def f(n):\n    while n < 0:\n        pass\n    return n * n\n"
grade = partial(deskcheck.grade, code=CODE, input="6", sandbox="local")
PIECES = ["[ANSWER]", "[/ANSWER]", "<think>", "</think>", "f(", ")", "[", "{", "'", '"', "\\"]
PIECES += ["36", "**", "\n", "\x00", "\ud800", "```", "raises ", "\\boxed{", "(" * 3000, "9" * 5000]


def in_a_fresh_process(script, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.mark.parametrize(
    ("response", "more", "verdict", "answer"),
    [
        (tag(36), {}, "correct", "36"),
        (tag(35), {}, "wrong", "35"),
        (f"<think>{tag(36)}</think>I give up.", {}, "unparsed", None),
        (f"Perhaps {tag(36)}, but", {"starts_in_thinking": True}, "unparsed", None),
        (f"{tag(35)}</think>{tag(36)}", {"starts_in_thinking": True}, "correct", "36"),
        (tag(36), {"truncated": True}, "truncated", None),
        (None, {}, "unparsed", None),
        ([{"role": "assistant", "content": tag(1)}, {"role": "user", "content": tag(36)}], {},
         "wrong", "1"),
        (tag("f(-6)"), {"task": "input", "code": "f = abs", "entry_point": "f"},
         "correct", "f(-6)"),
        (tag("f(5)"), {"task": "input"}, "wrong", "f(5)"),
        (tag("raises TypeError"), {"input": "'a'"}, "correct", "raises TypeError"),
    ],
)  # fmt: skip
def test_grades_a_response_about_code_and_an_input(response, more, verdict, answer):
    graded = grade(response, **more)
    assert (graded.verdict, graded.answer) == (verdict, answer)
    assert graded.correct is (verdict == "correct")


def test_the_reward_does_not_pay_for_arithmetic_that_is_left_undone():
    grades = [grade(said) for said in (tag(36), "It returns 36.", tag("6 * 6"), tag(35))]
    assert [(one.correct, one.reward, one.strict, one.read_by) for one in grades] == [
        (True, 1, True, "tags"),
        (True, 1, False, "sentence"),
        (True, 0, False, "tags"),
        (False, 0, False, "tags"),
    ]


def test_gives_back_the_thinking_and_the_truth():
    graded = grade(f"<think>Six squared.</think>{tag(36.0)}")
    assert (graded.reasoning, graded.expected) == ("Six squared.", "36")
    assert (graded.correct, graded.exact) == (True, False)


@given(st.lists(st.sampled_from(PIECES), max_size=8), st.sampled_from(["output", "input"]))
def test_no_text_makes_it_raise(pieces, task):
    text = "".join(pieces).replace("**", "* *")  # a power may run to the time limit
    for response in (text, tag(text), tag(f"f({text})")):
        assert grade(response, task=task).verdict in ("correct", "wrong", "unparsed")


def test_a_fault_in_the_judge_is_logged_and_is_no_verdict_on_the_model(monkeypatch, caplog):
    monkeypatch.setattr(output, "STUDY", replace(output.STUDY, judge=lambda *_: 1 / 0))
    graded = grade(tag(36))
    assert (graded.verdict, graded.correct) == ("failed", False)
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"code": CODE}, "`code` and `input`"),
        ({"question": {"answer_key": "{}"}, "task": "input"}, "either"),
        ({"question": {"code": CODE}}, "no answer_key"),
        ({"question": "What is f(6)?"}, "not the answer_key"),
        ({"question": json.dumps({"format": 2})}, "upgrade"),
        ({"code": CODE, "input": "6", "task": "inputs"}, 'did you mean "input"'),
        ({"code": CODE + "def g(): pass", "input": "6"}, "give an entry_point"),
        ({"code": "def f(:", "input": ""}, "line 1"),
        ({"code": "import os\ndef f(): return os.urandom(9)", "input": ""}, "varies"),
        ({"code": CODE, "input": "'a'", "task": "input"}, "no result to aim for"),
    ],
)
def test_a_question_that_cannot_be_asked_is_refused(arguments, cause):
    with pytest.raises(deskcheck.BadInput, match=cause):
        deskcheck.grade(tag(36), **arguments, sandbox="local")


def test_threads_get_their_own_verdicts_and_leave_warnings_as_they_were():
    def is_correct(n):
        return grade(tag(f"f({n % 12} + 0)"), input=str(n % 4), task="input").correct

    filters, interval = list(warnings.filters), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(16) as threads:
            assert list(threads.map(is_correct, range(240))) == [n % 12 < 4 for n in range(240)]
    finally:
        sys.setswitchinterval(interval)
    assert warnings.filters == filters


def test_a_sandbox_starts_only_to_execute_and_then_serves_every_call():
    script = """
import sys, psutil, deskcheck
def sandboxes():
    return len(psutil.Process().children())
print(deskcheck.grade("[ANSWER]36[/ANSWER]", sys.argv[1]).correct, sandboxes())
for n in range(20):
    deskcheck.grade(f"f({n})", code="def f(n): return n", input="1", task="input", sandbox="local")
print(sandboxes(), *{"ray", "prefect", "duckdb", "torch"} & set(sys.modules))
"""
    # As the first release wrote it. Exports outlive stores, so it must always be read.
    key = {"format": 1, "study": "output", "task": "output", "style": "direct", "problem": "p",
           "family": "p", "variant": "original", "code": CODE, "entry_point": "f", "input": "6",
           "input_kind": "regular", "prompt": "?", "expected": "36", "raises": None, "value": "36",
           "parents": [], "atol": 0.0, "details": None, "dialogue": None,
           "limits": None}  # fmt: skip
    assert in_a_fresh_process(script, json.dumps(key)) == ["True", "0", "1"]


def test_forked_workers_do_not_share_their_parents_sandbox():
    script = """
import multiprocessing, deskcheck
def gave(n):
    return deskcheck.grade(f"f({n})", code="def f(n): return n", input="-1", task="input",
                           sandbox="local").details["gave"]
gave(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(*pool.map(gave, range(60), chunksize=1), gave(60))
"""
    assert in_a_fresh_process(script) == [str(n) for n in range(61)]


def test_the_public_names_are_these():
    assert deskcheck.__all__ == ["BadInput", "BrokeOff", "Graded", "connect", "grade", "run"]
    assert all(getattr(deskcheck, name).__name__ == name for name in deskcheck.__all__)
