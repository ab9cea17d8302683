"""How answers are read and compared. Nothing here has a sandbox, so nothing can be compiled."""

from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskcheck.languages import LANGUAGES, Unreadable
from deskcheck.records import Case, Program, Response, Turn, Verdict
from deskcheck.sandbox.protocol import Outcome
from deskcheck.studies import STUDIES
from deskcheck.studies.grading import grade
from deskcheck.studies.output.prompts import StyleOptions, output_question
from tests.toolchains import NATIVE


def graded(language, truth, answer, code="", entry_point="f"):
    name, _, error = truth.partition("raises ")
    outcome = Outcome(raises=error) if error and not name else Outcome(value=truth)
    case = Case(Program("p", code, entry_point, "p", language=language), "1", outcome)
    question = output_question(case, StyleOptions().styles[0])
    response = Response((Turn("", "", f"[ANSWER]{answer}[/ANSWER]"),))
    return grade(STUDIES["output"], question, response, None)


def verdict(*given):
    return graded(*given).verdict


# The truth, some ways to say it, and some things that it is not.
SPELLINGS = [
    ("javascript", '"        "', ["'        '", "`        `"], ["0", '""', "false"]),
    ("javascript", "false", ["f(1) === false"], ["0", '""', "null"]),
    ("javascript", "undefined", ["undefined"], ["null", '"undefined"']),
    ("javascript", "3", ["3.0"], ['"3"', "3n", "[3]"]),
    ("javascript", "NaN", ["Number.NaN"], ["null"]),
    ("javascript", '{"1": 2, "a": [1]}', ["{a: [1], 1: 2}"], ['new Map([["1", 2], ["a", [1]]])']),
    ("javascript", "new Set([1, 2])", ["Set(2) { 2, 1 }"], ["[1, 2]"]),
    ("javascript", '"\U0001f600"', ['"\\ud83d\\ude00"', '"\\u{1F600}"'], ['"\\ud83d"']),
    ("javascript", "raises TypeError", ["throws TypeError", "TypeError: x"], ["raises RangeError"]),
    (
        "java",
        "Arrays.asList(1L, 2L)",
        ["[1, 2]", "List.of(1l, 2l)", "new ArrayList<Long>(Arrays.asList((long)1l, (long)2l))"],
        ["[2, 1]", '["1", "2"]', "Set.of(1L, 2L)", "[1.0, 2.0]", "vec![1, 2]"],
    ),
    (
        "java",
        'Map.of("a", 1, "b", 2)',
        ['{"b": 2, "a": 1}', "{a=1, b=2}", 'new HashMap<>() {{ put("a", 1); put("b", 2); }}'],
        ['{"a": 1}', 'Map.of("a", 1, "a", 1)', 'new HashMap<String>(Map.of("a", 1))'],
    ),
    ("java", "-2147483648", ["Integer.MIN_VALUE"], ["2147483648L"]),
    ("java", "0.1f", ["0.1"], ["0.11f"]),
    ("java", "Optional.of(3)", ["3"], ["Optional.empty()"]),
    ("java", "raises ArithmeticException", ["throws java.lang.ArithmeticException"], ["0"]),
    (
        "cpp",
        "std::vector<long>{1, 2}",
        ["{1, 2}", "[1, 2]", "std::vector<long>({(long)1, (long)2})", "vector<int>{1, 2}"],
        ["{2, 1}", "{1, 2, 3}"],
    ),
    (
        "cpp",
        'std::map<std::string, int>{{"a", 1}, {"b", 2}}',
        ['{{"b", 2}, {"a", 1}}', '{"a": 1, "b": 2}'],
        ['{{"a", 2}, {"b", 1}}'],
    ),
    ("cpp", '"aa"', ["std::string(2, 'a')"], ["std::string(2, 1)"]),
    ("cpp", "true", ["true"], ["1", '"true"']),
    ("cpp", '"\xe9"', ['"\\xc3\\xa9"', 'std::string("\\u00e9")'], ['"\\xe9"']),
    ("cpp", "raises out_of_range", ["throws std::out_of_range"], ["throws std::length_error"]),
    ("rust", "vec![0, 0]", ["[0, 0]", "vec![0; 2]", "Vec::from([0usize, 0])"], ["(0, 0)"]),
    ("rust", '"ab"', ['String::from("ab")', '"ab".to_string()'], ["vec!['a', 'b']"]),
    ("rust", "Some(None)", ["Some(None)"], ["None"]),
    ("rust", 'HashMap::from([("a", 1)])', ['{"a": 1}'], ['{"a": 2}']),
    (
        "rust",
        "raises Overflow",
        ["panics due to overflow", 'panic!("attempt to add with overflow")'],
        ["raises Unwrap"],
    ),
]


@pytest.mark.parametrize(("language", "truth", "right", "wrong"), SPELLINGS)
def test_a_value_is_right_in_any_spelling_and_no_other_is(language, truth, right, wrong):
    correct = [a for a in (truth, *right, *wrong) if verdict(language, truth, a) == Verdict.CORRECT]
    assert correct == [truth, *right]


POINTS = {
    "javascript": "class P { constructor(x, y) { this.y = y; this.x = x; } }\nfunction f(p) {}",
    "java": "class P { int y, x, z; P(int x, int y) { this.x = x; this.y = y; } }\n"
    "class S { static int f(P p) { return 0; } }",
    "cpp": "struct P { int x, y; };\nint f(P p) { return 0; }",
    "rust": "struct P { x: i32, y: i32 }\nenum Fault { Overflow }\nfn f(p: &P) -> i32 { 0 }",
}


@pytest.mark.parametrize(
    ("language", "truth", "right", "wrong"),
    [
        ("javascript", 'P {"y": 2, "x": 1}', ["new P(1, 2)", "{x: 1, y: 2}"], ["new P(2, 1)"]),
        ("java", "P(y=2, x=1, z=0)", ["new P(1, 2)"], ["new P(2, 1)", "P(x=2, y=1, z=0)"]),
        ("cpp", "P{1, 2}", ["{1, 2}", "P{.y=2, .x=1}"], ["P{.y=1, .x=2}", "{2, 1}"]),
        ("rust", "P { x: 1, y: 2 }", ["P { y: 2, x: 1 }"], ["P { y: 1, x: 2 }"]),
        ("rust", "Overflow", ["Fault::Overflow"], ["raises Overflow"]),
    ],
)
def test_a_record_is_compared_by_its_fields(language, truth, right, wrong):
    verdicts = {a: verdict(language, truth, a, POINTS[language]) for a in (truth, *right, *wrong)}
    assert [a for a in verdicts if verdicts[a] == Verdict.CORRECT] == [truth, *right]


def test_a_programs_own_fraction_leaves_no_work_undone():
    code = "struct Fraction { int top, bottom; };"
    assert graded("cpp", "Fraction{1, 2}", "Fraction(1, 2)", code).strict


@pytest.mark.parametrize(
    ("language", "written"),
    [("java", "new P(1, 2)"), ("cpp", "P{1, 2}"), ("rust", "&P { x: 1, y: 2 }")],
)
def test_a_record_is_passed_by_its_fields_which_can_hold_no_code(language, written):
    check = partial(LANGUAGES[language].checked_input, Program("", POINTS[language], "f", ""))
    assert {check(text) for text in ("P{y: 2, x: 1}", '{"y": 2, "x": 1}', written)} == {written}
    for text in 'P{"x: f(), y": 0}', "P::<{f()}>{x: 1, y: 2}", "P{x: 1, y: 2.5}":
        with pytest.raises(Unreadable):
            check(text)


@pytest.mark.parametrize(
    ("language", "entry_point", "answer"),
    [
        ("java", "f", "assertEquals({}, f(1));"),
        ("java", "new Solution().f", "assert(new Solution().f(1) == {});"),
        ("rust", "Solution::f", "assert_eq!(Solution::f(1), {});"),
        ("javascript", "f", "console.log(f(1)); // {}"),
        ("javascript", "f", "Promise {{ {} }}"),
    ],
)
def test_a_value_is_found_in_the_languages_usual_statements(language, entry_point, answer):
    verdicts = [verdict(language, "3", answer.format(n), "", entry_point) for n in (3, 4)]
    assert verdicts == [Verdict.CORRECT, Verdict.WRONG]


SIGNATURES = {
    "javascript": "function f(items, text) {}",
    "java": "static int f(List<Long> items, String text) { return 0; }",
    "cpp": "int f(const std::vector<long>& items, std::string text) { return 0; }",
    "rust": "fn f(items: &[i64], text: String) -> i32 { 0 }",
}


def checked(language, text):
    return LANGUAGES[language].checked_input(Program("", SIGNATURES[language], "f", ""), text)


def test_plain_arguments_are_written_as_the_signature_demands():
    assert [checked(language, '[1, 2], "a"') for language in NATIVE] == [
        '[1, 2], "a"',
        'new ArrayList<>(Arrays.asList(1L, 2L)), "a"',
        'std::vector<long>{1, 2}, "a"',
        '&[1, 2], String::from("a")',
    ]


def test_a_comma_in_brackets_is_an_operator_in_cpp():
    assert checked("cpp", '{1}, ("a", "b")') == 'std::vector<long>{1}, "b"'
    with pytest.raises(Unreadable):
        checked("cpp", '{1}, ("a",)')


@pytest.mark.parametrize("language", NATIVE)
@pytest.mark.parametrize(
    "text",
    [
        'f([1], "a"), "a"',
        '[1], "a"); exit(0',
        '[1], System.getenv("A")',
        '[1], (() => "a")()',
        "[1], `${process.exit()}`",
        '[1], new Socket("a")',
        '[1], "a".repeat(1e12)',
        '[1], include_str!("a")',
    ],
)
def test_an_input_that_does_more_than_build_values_is_refused(language, text):
    with pytest.raises(Unreadable):
        checked(language, text)


@pytest.mark.parametrize("language", NATIVE)
@given(text=st.text(st.characters(codec="utf-8", min_codepoint=1)))
def test_a_string_is_read_back_as_it_was_written(language, text):
    assert LANGUAGES[language].read_value(LANGUAGES[language].quoted(text)) == text


PIECES = [
    *"()[]{}<>,:;.&-+*=\"'`\\ 019eLxn",
    "new ",
    "vec!",
    "Map.of",
    "std::pair",
    "Some",
    "1e999",
]
PIECES += ["List", "int", "null", "String", " as u8", "::from", "new Set", "std::array<int, 2>"]


@pytest.mark.parametrize("language", NATIVE)
@given(answer=st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_text_breaks_the_reader(language, answer):
    assert verdict(language, "[[7], [7]]", answer) != Verdict.CORRECT
    try:
        written = checked(language, answer)
    except Unreadable:
        return
    assert checked(language, written) == written
