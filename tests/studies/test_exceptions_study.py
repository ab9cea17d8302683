import re
from collections import Counter
from dataclasses import replace

import pytest

from deskcheck.languages.inputs import Pair
from deskcheck.records import Example, Exclusion, Response, Turn
from deskcheck.studies.exceptions import STUDY, Options
from deskcheck.studies.exceptions.balance import balanced
from deskcheck.studies.output.prompts import Style, output_question
from deskcheck.truth import own_cases
from tests.support import FAIL, CutOff, oracle, problem, rows, run_questions, run_study, tag

PROBLEMS = [
    problem("pick", "def f(xs, i):\n    return xs[i]", "[4, 9, 2], 2"),
    problem("look", "def f(d, k):\n    return d[k] + 1", "{'a': 1, 'b': 2}, 'a'"),
    problem("share", "def f(s, n):\n    return int(s) // n", "'120', 7"),
]


def test_each_raising_call_has_its_own_returning_one_in_every_remedy(context):
    made = list(STUDY.questions(PROBLEMS, Options(), context))
    assert Counter(q.style for q in made) == {"plain": 12, "may_raise": 12, "check_first": 12}
    cases = {question.case for question in made}
    sides = Counter((case.program.problem, bool(case.outcome.raises)) for case in cases)
    assert list(sides.values()) == [2] * 6
    raising = [case.outcome for case in cases if case.outcome.raises]
    assert {"IndexError", "KeyError", "ValueError", "ZeroDivisionError"} < {
        outcome.raises for outcome in raising
    }
    assert {outcome.line for outcome in raising} == {2}


def test_a_program_that_never_returns_is_excluded(context):
    made = list(
        STUDY.questions([problem("p", "def f(x):\n    return 1 / 0", "1")], Options(), context)
    )
    assert [type(item) for item in made] == [Exclusion]


def offer(raises, depth=1):
    return Pair(raises, depth, Example("0"), Example("1"))


def test_no_class_outnumbers_the_third_most_plentiful_and_deep_calls_win():
    offers = [[offer("TypeError", depth)] for depth in range(40)]
    offers += [[offer("ValueError")]] * 20 + [[offer("IndexError")]] * 5 + [[offer("KeyError")]]
    chosen = [pair for pairs in balanced(offers, None, 2, 0) for pair in pairs]
    counts = Counter(pair.raises for pair in chosen)
    assert counts == {"TypeError": 5, "ValueError": 5, "IndexError": 5, "KeyError": 1}
    assert [pair.depth for pair in chosen if pair.raises == "TypeError"] == [35, 36, 37, 38, 39]
    assert sum(map(len, balanced(offers, 2, 2, 0))) == 7


def test_a_rare_class_gets_its_program_before_a_common_one():
    offers = [[offer("TypeError", 9), offer("KeyError")], [offer("TypeError")]]
    assert balanced(offers, None, 1, 0) == [[offer("KeyError")], [offer("TypeError")]]


def test_the_oracle_is_perfect_and_an_optimist_raises_no_alarms(tmp_path, execute):
    def optimist(asked):
        return tag("0") if asked.question.case.outcome.raises else oracle(asked)

    models = {"oracle": oracle, "optimist": optimist}
    found = rows(run_study(tmp_path, execute, "exceptions", PROBLEMS, models), "FROM exceptions")
    assert {(r["model"], bool(r["raises"]), r["accuracy"], r["false_alarms"]) for r in found} == {
        ("oracle", True, 1, 0),
        ("oracle", False, 1, 0),
        ("optimist", True, 0, 0),
        ("optimist", False, 1, 0),
    }


def test_the_views_match_a_table_worked_by_hand(tmp_path, execute):
    said = {
        "[], 1": tag("raises IndexError"),
        "[], 2": tag("raises LookupError"),
        "[], 3": tag("raises KeyError"),
        "[], 4": tag("'raises IndexError'"),
        "[], 5": FAIL,
        "{}, 1": CutOff(tag("raises KeyError")),
        "[7], 0": tag("7"),
        "[8], 0": tag("raises IndexError"),
        "[9], 0": tag("1"),
        "[6], 0": tag("6"),
        "[5], 0": FAIL,
    }
    cases = own_cases(problem("pick", PROBLEMS[0].program.code, *said), execute)
    made = [output_question(case, Style(name="plain")) for case in cases]
    models = {"m": lambda asked: said[asked.question.case.input]}
    db = run_questions(tmp_path, execute, "exceptions", made, models)

    def table(columns, view):
        return db.sql(f"SELECT {columns} FROM {view} ORDER BY ALL").fetchall()

    assert table(
        "raises, n, accuracy, parent_class, another_class, false_alarms", "exceptions"
    ) == [
        ("IndexError", 4, 0.25, 0.25, 0.25, 0.25),
        ("KeyError", 1, 0, 0, 0, 0.25),
        (None, 4, 0.5, None, None, 0.25),
    ]
    assert table("raises, predicted, n, share", "exception_confusion") == [
        ("IndexError", "IndexError", 1, 0.25),
        ("IndexError", "KeyError", 1, 0.25),
        ("IndexError", "LookupError", 1, 0.25),
        ("IndexError", "returns", 1, 0.25),
        ("KeyError", "no answer", 1, 1),
        (None, "IndexError", 1, 0.25),
        (None, "returns", 3, 0.75),
    ]
    assert table("call, n, accuracy, predicts_exception", "exception_remedies") == [
        ("raises", 5, 0.2, 0.6),
        ("returns", 4, 0.5, 0.25),
    ]


@pytest.mark.parametrize("said", ["raises an exception", "raises KeyError or IndexError", "raises"])
@pytest.mark.parametrize("entry_point", ["f", "__main__"])
def test_an_exception_with_no_one_class_is_an_alarm_and_no_near_miss(execute, said, entry_point):
    code = "def f(s):\n    return int(s)\nif __name__ == '__main__':\n    print(f(input()))"
    for case in own_cases(problem("p", code, "'1'", "'x'", entry_point=entry_point), execute):
        question = output_question(case, Style(name="plain"))
        grade = STUDY.judge(question, Response((Turn("", "", tag(said)),)), execute)
        assert grade.details == {"predicted": "no class"}


def test_a_script_that_prints_the_word_raises_is_no_false_alarm(execute):
    (case,) = own_cases(problem("p", "print('raises all')", "''", entry_point="__main__"), execute)
    question = output_question(case, Style(name="plain"))
    grade = STUDY.judge(question, Response((Turn("", "", tag("raises all")),)), execute)
    assert (grade.verdict, grade.details) == ("correct", {})


def test_wrongly_typed_calls_make_up_a_quarter_at_most():
    obvious = replace(offer("TypeError", 9), mistyped=True)
    offers = [[obvious]] * 50 + [[offer(name)] for name in ("KeyError", "ValueError") * 15]
    chosen = [pair for pairs in balanced(offers, None, 2, 0) for pair in pairs]
    assert Counter(pair.mistyped for pair in chosen) == {False: 30, True: 10}


def test_a_type_error_from_a_value_beats_one_from_a_wrong_type_and_has_a_look_alike(context):
    code = "def f(d, key):\n    total = 1\n    return total + d.get(key)"
    options = Options(styles=["plain"], per_program=1)
    raising, returning = STUDY.questions([problem("p", code, "{'a': 1}, 'a'")], options, context)
    assert (raising.expected, returning.case.outcome.raises) == ("raises TypeError", None)
    for question in raising, returning:
        assert re.fullmatch(r"\{('\w*': -?\d+,? ?)+\}, '\w*'", question.case.input)
