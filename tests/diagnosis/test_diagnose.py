import pytest

from deskcheck.diagnosis import diagnose, diagnose_script
from deskcheck.records import Program
from tests.programs import EVENS

PRINTS_EVENS = EVENS + "print(f([4, 7, 12]))\n"
RIGHT = """\
line 2: total = 0
line 3: x = 4
line 4: condition True
line 5: total = 12
line 3: x = 7
line 4: condition False
line 3: x = 12
line 4: condition True
line 5: total = 48
"""


@pytest.fixture
def check(execute):
    def diagnosed(reasoning, answer=None, code=EVENS, input="[4, 7, 12]"):
        return diagnose(Program("p", code, "f", "p"), input, reasoning, answer, execute)

    return diagnosed


def test_a_wrong_value_is_quoted_beside_the_true_one(check):
    reasoning = RIGHT.replace("48", "46")
    found = check(reasoning, "46")
    assert (found.category, found.subcategory) == ("computation", "arithmetic")
    assert (found.line, found.statement_kind, found.method) == (5, "basic", "alignment")
    assert reasoning[slice(*found.span)] == "total = 46"
    assert "total = 46" in found.evidence and "48" in found.evidence
    assert found.true_value == "48"
    assert found.correction == "After line 5 in iteration 3, `total` is 48."


def test_a_misjudged_condition_is_blamed_on_the_if(check):
    reasoning = RIGHT.replace("False", "True\nline 5: total = 33").replace("48", "69")
    found = check(reasoning, "69")
    assert (found.category, found.line, found.statement_kind) == ("control_flow", 4, "if")


def test_a_branch_taken_without_a_word_is_blamed_on_the_if(check):
    reasoning = RIGHT.replace("line 4: condition False", "line 5: total = 33").replace("48", "69")
    assert (check(reasoning, "69").category, check(reasoning, "69").line) == ("control_flow", 4)


def test_an_iteration_left_out_is_blamed_on_the_loop(check):
    reasoning = "\n".join(RIGHT.splitlines()[:1] + RIGHT.splitlines()[4:]).replace("48", "36")
    found = check(reasoning, "36")
    assert (found.category, found.line, found.statement_kind) == ("skipping", 3, "for")


def test_right_steps_and_a_wrong_answer_are_misreporting(check):
    found = check(RIGHT + "[ANSWER]84[/ANSWER]")
    assert (found.category, found.statement_kind) == ("misreporting", "print")


@pytest.mark.parametrize(
    ("reasoning", "answer", "category", "line"),
    [
        (
            "For x = 4 the total is 12. For x = 12: 12 * 3 = 38, so total = 50.",
            "50",
            "computation",
            5,
        ),
        (r"We add \(12 \times 3 = 1{,}036\) to get total = 1,048.", "1048", "computation", 5),
        ("With x = 7, `x % 2 == 0` is true, so total becomes 33.", "69", "control_flow", 4),
        ("We are given xs = [4, 7, 2]. Adding the evens, total = 18.", "18", "input_misread", 1),
        ("The input is [4, 7, 2], so total = 18.", "18", "input_misread", 1),
        ("Iteration 1: total = 12\nIteration 2: total = 12\nThat is all.", "12", "skipping", 3),
        ("The list has 4 elements, so we loop over all of them.", "60", "input_misread", 3),
        (
            "On reaching `total += x * 3`, Python raises TypeError.",
            "raises TypeError",
            "hallucination",
            5,
        ),
    ],
)
def test_a_false_claim_in_prose_is_found(check, reasoning, answer, category, line):
    found = check(reasoning, answer)
    assert (found.category, found.line) == (category, line)


@pytest.mark.parametrize(
    "reasoning",
    [
        RIGHT,
        "For x = 12: 12 * 3 = 38. Wait, no: 12 * 3 = 36, so total = 48.",
        "For x = 4, total = 13. Hold on, that is wrong. total = 12.",
        RIGHT.replace("total = 12", "total = 13\nOops, wait.\nline 5: total = 12"),
        "If total = 100, we would stop. Suppose xs = [1, 2]; then total = 6.",
        "The square of x is 16, and 2^3 = 8, and 7 / 2 = 3, and 1 / 3 = 0.33.",
        "In binary, 1100 & 1010 = 1000. Also 3 + 4 = 7 + 5 = 12.",
        "| x | total |\n|---|---|\n| 4 | 12 |\n| 7 | 12 |\n| 12 | 48 |",
        "For x = 12: total += 12 * 3 = 48.",
        "Let us check if 7 is divisible by 2. The sum is 1 + 2 + ... + 4 + 5 = 15.",
        "Here 1 != 0, so the condition is false.",
        "The number of set bits in three is 2 (binary 11), and 2^5 is 100000.",
        "So 3^4 = 9 * 9 % 7, and bits 0-9 = 0.",
        "The input is [4] followed by two more.",
        "Step 1 - 4 * 3 = 12. Indices 0-2 = 3 items. Then 9 + 8 = 7 (carry 1).",
        "So total = 3 hours * 16 = 48.",
        "It goes on as long as total is greater than 100. Neither x nor total is greater than 99.",
        "The larger of these two numbers is kept, and 31 * 3.3219 = 103.",
    ],
)
def test_reasoning_with_no_standing_fault_gives_no_finding(check, reasoning):
    assert check(reasoning).category == "unknown"


def test_a_closing_sum_that_is_right_makes_a_wrong_answer_misreporting(check):
    code = "def f(k):\n    n = k + 1\n    return n * 3\n"
    found = check("n ends at 8 and 8 * 3 = 24.\nFinal answer: 42", None, code, "7")
    assert found.category == "misreporting"


@pytest.mark.parametrize(
    "reasoning", ["Sum = 16 * 3\nSum = 46", "Multiply:\n- `16 * 3`\n- `46`\nThat is all."]
)
def test_a_sum_is_followed_onto_the_next_line(check, reasoning):
    found = check(reasoning, "46")
    assert (found.category, found.true_value) == ("computation", "48")
    assert "16 * 3 ↵ " in found.evidence


def test_a_miscounted_pattern_is_found(check):
    found = check("The pattern repeats 22 times, so we get 1056.", "1056", input="[4, 7, 12] * 20")
    assert (found.category, found.subcategory, found.true_value) == (
        "computation",
        "counting",
        "20",
    )


def test_a_quoted_return_is_not_a_result_that_the_model_reached(check):
    code = "def f(n):\n    if n % 7:\n        return 100\n    return n\n"
    assert (
        check("```\nreturn 100\n```\nThat is not run.", "15", code, "15").category != "misreporting"
    )


@pytest.mark.parametrize(
    "ending", ["output=nothing, because a TypeError is raised", "So it raises TypeError.\noutput="]
)
def test_an_exception_is_invented_in_whatever_words(execute, ending):
    found = diagnose_script(PRINTS_EVENS, f"We add up the items.\n{ending}", execute)
    assert (found.category, found.subcategory) == ("hallucination", "exception")


def test_a_printed_word_is_not_an_invented_exception(execute):
    found = diagnose_script("print('ValueError: no')", "output=ValueError: no", execute)
    assert "answer is right" in found.evidence


def test_a_table_of_iterations_is_checked_row_by_row(check):
    found = check("| x | total |\n|---|---|\n| 4 | 12 |\n| 7 | 12 |\n| 12 | 47 |", "47")
    assert (found.category, found.line, found.true_value) == ("computation", 5, "48")


def test_a_bare_answer_is_explained_by_the_change_that_reproduces_it(check):
    code = "def f(s):\n    t = s.upper()\n    return t.replace('A', '-')\n"
    found = check("", "'B-NANA'", code, "'banana'")
    assert (found.category, found.line, found.method) == ("native_api", 3, "counterfactual")


def test_a_bare_answer_that_nothing_reproduces_is_unknown(check):
    assert check("[ANSWER]9731[/ANSWER]").category == "unknown"


def test_a_bare_answer_that_any_slip_could_give_is_unknown(check):
    code = "def f(n):\n    if n <= 1:\n        return 0\n    return n // 2\n"
    assert check("[ANSWER]0[/ANSWER]", "0", code, "2").category == "unknown"


def test_a_right_answer_has_no_fault(check):
    assert "answer is right" in check(RIGHT.replace("= 12\n", "= 11\n"), "48").evidence


def test_reasoning_with_nothing_to_check_is_unknown(check):
    reasoning = "The function walks over xs and adds to total when the item suits. " * 5
    found = check(reasoning, "9731")
    assert (found.category, found.method, found.line, found.span) == ("unknown", "none", None, None)


def test_a_false_sum_that_the_program_never_makes_has_no_line(check):
    code = "def f(s):\n    t = s.upper()\n    return t[::-1]\n"
    found = check("Recall that 3 + 4 = 8, so we get 'ab'.", "'ab'", code, "'abc'")
    assert (found.category, found.line, found.true_value) == ("computation", None, "7")


def test_a_false_value_far_from_the_last_step_told_has_no_line(check):
    code = "def f(a):\n" + "".join(f"    a = a * 3 + {n}\n" for n in range(8))
    found = check(
        "In the end b = 77, it seems to me.", "78", code + "    b = a % 91\n    return b", "5"
    )
    assert (found.category, found.line, found.method) == ("unknown", None, "claim")
    assert '"b = 77", which is false' in found.evidence


@pytest.mark.parametrize(("answer", "explains"), [("50", True), ("51", False)])
def test_a_slip_explains_the_answer_only_if_the_run_goes_on_to_it(check, answer, explains):
    found = check("For x = 4, total = 14. The rest is plain.", answer)
    assert (found.line, found.explains) == (5, explains)


def test_a_slip_that_only_looks_like_the_answer_does_not_explain_it(check):
    code = "def f(n):\n    odd = n % 2 == 1\n    return n > 10\n"
    found = check("First odd = True. Then we compare with ten.", "True", code, "4")
    assert (found.line, found.explains) == (2, False)


def test_a_loop_told_in_words_that_we_cannot_read_is_not_called_abandoned(check):
    totals = " → ".join(str(6 * n) for n in range(1, 21))
    found = check(f"The running totals are {totals}, and that is all.", "121", input="[2] * 20")
    assert found.category != "lack_of_verification"


def test_a_sum_is_not_pinned_on_a_line_that_shares_one_digit(check):
    found = check("As a warm-up, 3 + 3 = 5. It triples the evens.", "50")
    assert (found.category, found.line) == ("computation", None)


def test_a_wrong_result_of_the_programs_own_function_is_no_fault_of_an_api(check):
    code = "def sq(n):\n    return n * n\ndef f(a):\n    r = sq(a)\n    return r + 1\n"
    assert check("We get r = 1379, and add one.", "1380", code, "37").category == "computation"


def test_counting_up_to_the_right_length_is_no_miscount(check):
    code = "def f(xs):\n    n = len(xs)\n    return n * 113\n"
    text = "In tens: 30 elements, 40 elements, and 7 more, so n = 47. Then 47 * 113 = 5411."
    assert check(text, "5411", code, str([1] * 47)).line == 3


def test_a_loop_left_for_an_assertion_is_blamed(check):
    reasoning = "For x = 4, total = 12. The pattern is clear, so in the end total must be 60."
    found = check(reasoning, "60")
    assert (found.category, found.line) == ("lack_of_verification", 3)


def test_a_wrong_space_inside_a_string_is_no_misreporting(check):
    code = "def f(s):\n    t = s.split()\n    return '  '.join(t)\n"
    found = check("We split the text, and join the words again.", "'a b'", code, "'a b'")
    assert found.category != "misreporting"


def test_a_line_of_a_later_file_counts_in_the_whole_listing(check):
    code = "# ---- file: sums.py ----\ndef g(n):\n    m = n * 13\n    return m\n"
    code += "# ---- file: main.py ----\nfrom sums import g\ndef f(a):\n    return g(a) + 1\n"
    found = check("Inside g, m = 17 * 13 = 231, and so we get 232.", "232", code, "17")
    assert (found.category, found.line, found.explains) == ("computation", 3, True)


def test_a_statement_may_be_told_after_the_call_that_it_makes(check):
    code = "def g(n):\n    m = n * 2\n    return m\ndef f(a):\n"
    code += "    b = g(a)\n    c = g(b)\n    return c\n"
    told = "line 2: m = 6\nline 5: b = 6\nline 2: m = 14\nline 6: c = 14"
    assert check(told, "14", code, "3").line == 2


def test_a_claim_never_runs_outside_the_sandbox(check, tmp_path):
    mark = tmp_path / "mark"
    found = check(
        f"So len(str(total).__class__.__name__) + len(open('{mark}', 'w').name) = 1.", "5"
    )
    assert found.category == "unknown" and not mark.exists()


@pytest.mark.parametrize(
    "reasoning",
    [
        "",
        "\0\ud800\ufffd]]]((" * 500,
        "(" * 40_000,
        "'" + "a " * 20_000,
        "9**9**9**9 = 1",
        "x" * 600_000,
        "returns [ " * 900,
        "1" * 9000 + " + 1",
    ],
    ids=["empty", "garbled", "nested", "unclosed", "power", "huge", "endless", "digits"],
)
def test_odd_reasoning_is_unknown(check, reasoning):
    found = check(reasoning)
    assert found.category == "unknown" and "could not be analysed" not in found.evidence


def test_lines_count_in_the_script_as_given_though_it_lacks_imports(execute):
    code = (
        "def f(xs: List[int]):\n    n = len(Counter(xs))\n    return n * 11\nprint(f([1, 1, 2]))\n"
    )
    found = diagnose_script(code, "There are three kinds, so n = 3.\noutput=33", execute)
    assert (found.category, found.line) == ("computation", 2)


def test_misreporting_in_a_script_is_on_its_print(execute):
    found = diagnose_script(PRINTS_EVENS, RIGHT + "output=84", execute)
    assert (found.category, found.line, found.statement_kind) == ("misreporting", 7, "print")


def test_a_script_with_no_function_is_diagnosed(execute):
    code = "a = 17\nb = a * 13\nprint(a)\nprint(b + 1)\n"
    found = diagnose_script(code, "Here b = 17 * 13 = 231.\noutput=17\n232", execute)
    assert (found.category, found.line) == ("computation", 2)
    assert diagnose_script(code, "Here b = 221.\noutput=17\n222", execute).category == "unknown"


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("def f(:", "not valid Python"),
        ("print(1 / 0)", "ZeroDivisionError"),
        # The parser's own error for this has no message before Python 3.12.
        pytest.param(f"print({'-' * 9000}1)", "too ", id="nested too deeply"),
    ],
)
def test_a_script_that_fails_is_unknown_with_the_reason(execute, code, reason):
    found = diagnose_script(code, "So 2 + 2 = 5.\noutput=5", execute)
    assert found.category == "unknown" and reason in found.evidence
