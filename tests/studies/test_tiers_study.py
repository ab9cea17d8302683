import re
from collections import Counter

import pytest

from deskcheck.errors import BadInput
from deskcheck.records import Exclusion, Question
from deskcheck.settings import parse
from deskcheck.studies.tiers import STUDY, Options
from tests.support import FAIL, oracle, problem, rows, run_study, tag

PROBLEMS = [
    problem("total", "def f(xs):\n    return sum(xs)", "[4, 9, 2]"),
    problem("shout", "def f(s, n):\n    return s.upper()[:n]", "'pear tree', 3"),
]


def test_every_tier_is_asked_in_the_same_words(context):
    made = list(STUDY.questions(PROBLEMS[:1], Options(), context))
    assert Counter(q.case.input_kind for q in made) == {"regular": 5, "edge": 5, "invalid": 2}
    assert len({q.messages[-1]["content"].replace(f"f({q.case.input})", "") for q in made}) == 1


def test_shortfalls_are_listed(context):
    constant = problem("constant", "def f():\n    return 1", "")
    made = list(STUDY.questions([constant], Options(), context))
    assert sum(isinstance(item, Question) for item in made) == 3
    assert [(e.reason, e.detail) for e in made if isinstance(e, Exclusion)] == [
        ("too few regular inputs", "found 1 of 5"),
        ("too few edge inputs", "found 0 of 5"),
    ]


def test_a_program_that_does_not_load_is_excluded(context):
    made = list(STUDY.questions([problem("broken", "def f(:", "1")], Options(), context))
    assert all(isinstance(item, Exclusion) for item in made)
    assert "the program does not load" in {item.reason for item in made}


@pytest.mark.parametrize("given", [{"edge": -1}, {"regular": 0, "edge": 0, "invalid": 0}])
def test_counts_that_make_no_sense_are_refused(given):
    with pytest.raises(BadInput, match="edge"):
        parse(Options, given, "tiers")


def test_the_views_split_accuracy_by_tier_and_trait(tmp_path, execute, context):
    def patchy(asked):
        case = asked.question.case
        if case.input_kind == "invalid":
            return tag("0") if case.program.problem == "total" else FAIL
        slips = case.input_kind == "edge" and case.program.problem == "shout"
        return tag("None") if slips else oracle(asked)

    options = {"regular": 3, "edge": 2, "invalid": 1}
    models = {"oracle": oracle, "patchy": patchy}
    db = run_study(tmp_path, execute, "tiers", PROBLEMS, models, options)
    assert db.sql("SELECT model, input_kind, accuracy, n FROM tiers ORDER BY ALL").fetchall() == [
        ("oracle", "edge", 1, 4),
        ("oracle", "invalid", 1, 2),
        ("oracle", "regular", 1, 6),
        ("patchy", "edge", 0.5, 4),
        ("patchy", "invalid", 0, 1),
        ("patchy", "regular", 1, 6),
    ]
    asked = STUDY.questions(PROBLEMS, Options(**options), context)
    traits = Counter(trait for question in asked for trait in question.details["traits"])
    found = rows(db, "FROM tier_traits WHERE model = 'oracle'")
    assert {row["trait"]: row["n"] for row in found} == traits


def test_a_long_float_has_a_stated_tolerance_and_a_short_one_none(tmp_path, execute):
    problems = [
        problem("root", "def f(x):\n    return [x**0.5]", "56.7767", "6.25"),
        problem("text", "def f(x):\n    return str(x**0.5)", "56.7767", "6.25"),
    ]

    def rounds(asked):
        return tag(
            re.sub(r"(\.\d{5})\d+", r"\1", asked.question.expected).replace("2.5", "2.50001")
        )

    options = {"regular": 2, "edge": 0, "invalid": 0}
    db = run_study(tmp_path, execute, "tiers", problems, {"m": rounds}, options)
    found = "SELECT problem, input, correct, contains(prompt, 'rounded') FROM results ORDER BY ALL"
    assert db.sql(found).fetchall() == [
        ("root", "56.7767", True, True),
        ("root", "6.25", False, False),
        ("text", "56.7767", False, False),
        ("text", "6.25", False, False),
    ]
