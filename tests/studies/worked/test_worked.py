"""Worked answers say what really happened, in the form that the prompt asks for, or are refused."""

import pytest

from deskcheck import datasets
from deskcheck.errors import Unusable
from deskcheck.records import Question
from deskcheck.sandbox.protocol import SCRIPT, serial
from deskcheck.studies import STUDIES
from deskcheck.studies.study import Context
from deskcheck.studies.tools.styles import read_options
from deskcheck.studies.worked import wordings, worked_answer
from tests.studies.worked import checks
from tests.support import problem

LOOP = """\
def f(text, k):
    seen = []
    for c in text:
        if c * k == 'aa':
            seen.append(c.upper())
        elif c:
            break
    return len(seen) + k
"""
RECURSION = """\
def f(xs):
    if not xs:
        return 0
    return len(xs) + xs.pop() + f(xs)
"""


@pytest.fixture
def asked(execute):
    def made(problems, study="output", **options):
        options = read_options(STUDIES[study], {"styles": ["cot"], **options}, study)
        found = STUDIES[study].questions(problems, options, Context(0, serial(execute)))
        return [one for one in found if isinstance(one, Question)]

    return made


@pytest.fixture
def worked(asked, execute):
    def text(code, input, style="cot", study="output", most=8000, **more):
        [question] = asked([problem("p", code, input, **more)], study, styles=[style])
        return worked_answer(study, question, style, most, execute)

    return text


def test_cot_tells_each_statement_with_what_it_works_out(worked):
    assert worked(LOOP, "'aab', 2").splitlines() == [
        "`f` runs with text = 'aab', k = 2.",
        "Line 2, `seen = []`: seen = [].",
        "Line 3, `for c in text`: iteration 1, with c = 'a'.",
        "Line 4, `if c * k == 'aa'`: `c * k` is 'aa'; the condition is True.",
        "Line 5, `seen.append(c.upper())`: `c.upper()` is 'A'; seen = ['A'].",
        "Line 3, `for c in text`: iteration 2, with c = 'a'.",
        "Line 4, `if c * k == 'aa'`: `c * k` is 'aa'; the condition is True.",
        "Line 5, `seen.append(c.upper())`: `c.upper()` is 'A'; seen = ['A', 'A'].",
        "Line 3, `for c in text`: iteration 3, with c = 'b'.",
        "Line 4, `if c * k == 'aa'`: `c * k` is 'bb'; the condition is False.",
        "Line 6, `elif c`: the condition is True.",
        "Line 7, `break`.",
        "Line 8, `return len(seen) + k`: `len(seen)` is 2; it returns 4.",
        "",
        "[ANSWER]4[/ANSWER]",
    ]


def test_coc_has_the_lines_that_its_prompt_spells_out_and_direct_has_none(worked):
    assert worked(LOOP, "'a', 2", "coc") == (
        "line 2: seen = []\nline 3: c = 'a'\nline 4: condition True\nline 5: seen = ['A']\n"
        "line 3: the loop ends\nline 8: returns 3\n\n[ANSWER]3[/ANSWER]"
    )
    assert worked(LOOP, "'a', 2", "direct") == "[ANSWER]3[/ANSWER]"


def test_what_a_statement_works_out_before_a_call_is_told_before_it(worked):
    assert worked(RECURSION, "[7]").splitlines()[2:7] == [
        "Line 4, `return len(xs) + xs.pop() + f(xs)`: `len(xs)` is 1; `xs.pop()` is 7; "
        "`len(xs) + xs.pop()` is 8; it makes a call.",
        "  Line 1: `f` runs with xs = [].",
        "  Line 2, `if not xs`: the condition is True.",
        "  Line 3, `return 0`: it returns 0.",
        "Back to line 4: `f(xs)` is 0; xs = []; it returns 8.",
    ]


def test_an_exception_is_told_where_it_is_raised_and_an_assignment_that_failed_is_not(worked):
    code = "def f(x):\n    try:\n        x = int(x)\n    except ValueError:\n        return x[5]\n"
    assert worked(code, "'a'").splitlines()[2:] == [
        "Line 3, `x = int(x)`: it raises ValueError.",
        "Line 4, `except ValueError`.",
        "Line 5, `return x[5]`: it raises IndexError.",
        "",
        "Nothing catches it, so the call raises IndexError.",
        "",
        "[ANSWER]raises IndexError[/ANSWER]",
    ]


def test_a_handler_binds_its_exception_and_not_the_line_that_raised(worked):
    code = "def f(x):\n    try:\n        int(x)\n    except ValueError as e:\n        return 1\n"
    assert worked(code, "'a'", "coc").splitlines()[1:3] == [
        "line 3: raises ValueError",
        "line 4: e = <ValueError object>",
    ]


def test_a_name_that_now_holds_a_function_is_not_given_its_old_value(worked):
    text = worked("def f(x):\n    x = abs\n    return x(-2)\n", "5")
    assert "Line 2, `x = abs`.\n" in text


def test_a_generator_yields_and_resumes(worked):
    code = "def g(n):\n    yield n\n    yield n + 1\ndef f(n):\n    return sum(g(n))\n"
    text = worked(code, "1")
    assert [line.strip() for line in text.splitlines() if "yield" in line] == [
        "Line 2, `yield n`: it yields 1.",
        "Line 3, `yield (n + 1)`: it yields 2.",
        "`g` has no more to yield.",
    ]
    assert text.count("`g` resumes") == 2
    assert "`g` returns" not in text


def test_other_tasks_end_in_what_they_ask_for(worked):
    code = "def f(xs):\n    return xs.pop()\n"
    assert worked(code, "[1, 2]", study="state").endswith(
        "Line 2, `return xs.pop()`: xs = [1]; it returns 2.\n\n"
        "The object that was passed as `xs` is now [1].\n\n[ANSWER][1][/ANSWER]"
    )
    tried = worked(code, "[1, 2]", study="input")
    assert tried.startswith("Try the call `f([1, 2])`.")
    assert tried.endswith("[ANSWER]f([1, 2])[/ANSWER]")
    script = worked("n = int(input())\nprint(n * 2)\n", r"'4\n'", entry_point=SCRIPT)
    assert "`input()` is '4'; n = 4.\nLine 2, `print(n * 2)`: `n * 2` is 8." in script


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("for i in range(400):\n        n += i\n    return n", "too long"),
        ("s = 'a' * 5000\n    return len(s)", "too long"),
        ("for i in range(20_000):\n        pass\n    return n", "too long"),
        ("for c in set('abcdef'):\n        n += 1\n    return n", "order of a set"),
        ("def g():\n        yield from [n]\n    return list(g())", "delegates"),
    ],
)
def test_a_run_that_cannot_be_told_whole_is_refused(worked, body, reason):
    with pytest.raises(Unusable, match=reason):
        worked(f"def f(n):\n    {body}\n", "1")


def test_a_part_that_varies_with_the_hash_seed_goes_unmentioned(worked):
    text = worked("def f(s):\n    return sorted(list(set(s)))\n", "'fedcba'")
    assert "`set(s)` is" in text
    assert "`list(set(s))` is" not in text


def test_a_value_that_holds_a_marker_is_refused(worked):
    with pytest.raises(Unusable, match="marker"):
        worked("def f(n):\n    s = '<think>'\n    t = '[/ANSWER]'\n    return '</think>'\n", "1")


def test_a_template_of_the_users_own_has_no_known_wording(tmp_path, asked, execute):
    (tmp_path / "mine.j2").write_text("{{ code }} {{ call }} Answer in verse.")
    styles = [{"name": "mine", "template": "mine.j2"}, {"name": "ours", "template": "cot"}]
    options = read_options(STUDIES["output"], {"styles": styles}, "output", tmp_path)
    assert wordings(options) == {"mine": None, "ours": "cot"}
    with pytest.raises(Unusable, match="any form"):
        worked_answer("output", asked([problem("p", LOOP, "'a', 2")])[0], None, 8000, execute)


def test_the_checks_find_a_planted_false_step(asked, execute):
    [question] = asked([problem("p", LOOP, "'aab', 2")])
    text = worked_answer("output", question, "cot", 8000, execute)
    for check in checks.by_plain_execution, checks.by_the_claim_checker:
        assert check(question.case, text, execute)[1] == []
        assert check(question.case, text.replace("['A', 'A']", "['A', 'a']"), execute)[1]
    for true, false in ("is 'bb'", "is 'b'"), ("is False", "is True"), ("seen = ['A']", "k = 2"):
        assert checks.by_plain_execution(question.case, text.replace(true, false), execute)[1]


def test_the_claim_checker_sees_what_a_return_statement_changes(asked, execute):
    [question] = asked([problem("p", "def f(xs):\n    n = 1\n    return xs.pop(n)\n", "[4, 5]")])
    text = worked_answer("output", question, "coc", 8000, execute)
    assert "xs = [4]" in text
    assert checks.by_the_claim_checker(question.case, text, execute)[1] == []
    assert checks.by_the_claim_checker(question.case, text.replace("[4]", "[5]"), execute)[1]


def test_the_steps_hold_on_a_sample_of_cruxeval(shared, asked, execute):
    entry = datasets.DatasetEntry(format="cruxeval", path=shared / "data" / "cruxeval", limit=20)
    held = 0
    for question in asked(datasets.load(entry).problems, styles=["cot", "coc"]):
        text = worked_answer("output", question, question.style, 50_000, execute)
        true, false = checks.by_plain_execution(question.case, text, execute) or (0, [])
        assert not false, text
        held += true
    assert held > 200


def test_the_machines_steps_hold_in_a_second_interpreter(asked, execute):
    questions = asked([], "vm", per_tier=2, tasks=["vm_step", "vm_final"])
    assert len(questions) == 32
    for question in questions:
        prompt = question.messages[0]["content"]
        text = worked_answer("vm", question, "cot", 50_000, execute)
        held, false = checks.by_a_second_interpreter(prompt, text)
        assert held
        assert not false
    assert checks.by_a_second_interpreter(prompt, text.replace("IP=", "IP=1", 1))[1]
