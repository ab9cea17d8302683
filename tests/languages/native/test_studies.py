"""Each study on each language, with models that follow the code and models that do not."""

from collections import Counter

import pytest

from deskcheck.languages import LANGUAGES
from deskcheck.records import Example, Problem, Program
from tests.support import oracle, rows, run_study, tag
from tests.toolchains import NATIVE, require

CODE = {
    "javascript": """\
function f(items, place) {
    let total = 0;
    for (const item of items) {
        if (item > 2) total += item;
    }
    return total + Math.trunc(items[place].valueOf() / 2);
}""",
    "java": """\
class Sums {
    static int f(List<Integer> items, int place) {
        int total = 0;
        for (int item : items) {
            if (item > 2) total += item;
        }
        return total + items.get(place) / 2;
    }
}""",
    "cpp": """\
#include <vector>
int f(std::vector<int> items, int place) {
    int total = 0;
    for (int item : items) {
        if (item > 2) total += item;
    }
    return total + items.at(place) / 2;
}""",
    "rust": """\
fn f(items: Vec<i32>, place: usize) -> i32 {
    let mut total = 0;
    for item in &items {
        if *item > 2 { total += item; }
    }
    total + items[place] / 2
}""",
}
ERRORS = {
    "javascript": "TypeError",
    "java": "IndexOutOfBoundsException",
    "cpp": "out_of_range",
    "rust": "OutOfBounds",
}


@pytest.fixture(params=NATIVE)
def language(request, execute):
    require(request.param, execute)
    return request.param


@pytest.fixture
def study(tmp_path, execute, language):
    program = Program("sums", CODE[language], "f", "sums", language=language)
    example = Example(LANGUAGES[language].checked_input(program, "[1, 5, 4], 2"), "11")

    def run(name, models=None, **options):
        problems = [Problem(program, (example,))]
        views = run_study(tmp_path, execute, name, problems, models or {"o": oracle}, options)
        return rows(views, "FROM results ORDER BY model")

    return run


def test_a_predicted_input_is_run(study):
    answers = {
        "another": "f([0, 11], 0)",
        "calls": "f([f([1, 5, 4], 2), 0], 1)",
        "raises": "f([11], 4)",
        "wrong": "f([1], 0)",
    }
    results = study("input", {name: lambda _, a=a: tag(a) for name, a in answers.items()})
    assert [row["verdict"] for row in results] == ["correct", "wrong", "wrong", "wrong"]


def test_every_tier_has_inputs(study):
    results = study("tiers")
    assert {row["verdict"] for row in results} == {"correct"}
    assert {row["input_kind"] for row in results} == {"regular", "edge", "invalid"}


def test_calls_that_raise_are_paired_with_calls_that_do_not(study, language):
    results = study("exceptions")
    assert {row["verdict"] for row in results} == {"correct"}
    raising = Counter(row["expected"].startswith("raises") for row in results)
    assert raising[True] == raising[False] > 0
    assert f"raises {ERRORS[language]}" in {row["expected"] for row in results}


def test_each_rewrite_is_proved_and_a_model_that_remembers_is_found_out(study):
    results = study("robustness", {"remembers": lambda _: tag("11")}, inputs=2)
    rewrites = {"neutral_names", "misleading_names", "misleading_comments", "dead_code"}
    assert {row["variant"] for row in results if row["verdict"] == "correct"} >= rewrites
    assert any(row["verdict"] == "wrong" and row["expected"] != "11" for row in results)
    renamed = next(row["code"] for row in results if row["variant"] == "neutral_names")
    assert "total" not in renamed and "v3" in renamed
