"""Each view against a table worked out from the definitions."""

import pytest

from deskcheck.records import Case, Message, Program, Question
from deskcheck.sandbox.protocol import Outcome
from tests.support import FAIL, rows, run_questions, tag

SOURCES = {"original": "dataset", "ann": "author", "for_to_while": "rewrite"}
# problem, variant, input, the dimensions of a probe; then samples 0 and 1: right, wrong or failed
TABLE = [
    ("a", "original", "1", None, "rr"),
    ("a", "original", "2", None, "rr"),
    ("a", "ann", "1", None, "rr"),
    ("a", "ann", "2", None, "rw"),
    ("a", "original", "1", ["state", "boundary"], "rr"),
    ("a", "ann", "2", ["logic"], "wr"),
    ("b", "original", "1", None, "rr"),
    ("b", "original", "2", None, "rr"),
    ("b", "original", "3", None, "rr"),
    ("b", "for_to_while", "1", None, "wr"),
    ("b", "for_to_while", "2", None, "rr"),
    ("b", "for_to_while", "3", None, "rr"),
    ("b", "original", "1", ["state"], "rr"),
    ("c", "original", "1", None, "rr"),
    ("c", "ann", "1", None, "rf"),
    ("c", "ann", "1", ["state"], "rw"),
]


def question(number, problem, variant, arguments, dimensions, _):
    program = Program(problem, f"# {variant}", "f", problem, variant)
    details = {"source": SOURCES[variant], "author": None if "_" in variant else variant}
    details |= {"dimensions": dimensions} if dimensions else {}
    task, messages = (
        "probe" if dimensions else "output",
        (Message(role="user", content=f"{number}"),),
    )
    case = Case(program, arguments, Outcome(value="7"))
    return Question(case, task, "direct", messages, "7", details)


def by_the_table(asked):
    mark = TABLE[int(asked.messages[-1]["content"])][-1][asked.sample_index]
    return {"r": tag(7), "w": tag(8), "f": FAIL}[mark]


@pytest.fixture(scope="module")
def views(tmp_path_factory, execute):
    made = [question(number, *row) for number, row in enumerate(TABLE)]
    models = {"m": by_the_table, "down": lambda asked: FAIL}
    return run_questions(
        tmp_path_factory.mktemp("store"), execute, "consistency", made, models, samples=2
    )


def table(views, columns, view, order="ALL"):
    found = views.sql(f"SELECT {columns} FROM {view} WHERE model = 'm' ORDER BY {order}").fetchall()
    return [pytest.approx(row) for row in found]


def mean(*values):
    return sum(values) / len(values)


def test_metrics_are_taken_for_each_sample_and_leave_out_a_failed_problem(views):
    down, row = rows(views, "FROM consistency ORDER BY model")
    # Problems a, b and c. The first two have two samples each, and c has one that is whole.
    output_rate, probe_rate = (3.5 + 5.5 + 2) / 12, (1.5 + 1 + 1) / 4
    expected = {
        "i": mean(1 / 2, 1 / 2, 1),
        "i_s": mean(mean(1, 3 / 4), mean(5 / 6, 1), 1),
        "w": mean(1 / 2, 1, 1),
        "w_s": mean(mean(1 / 2, 1), 1, 1),
        "rcs": mean(mean(1 / 2, 0), mean(0, 1), 1),
        "i_without_rewrites": mean(1 / 2, 1, 1),
        "i_if_independent": mean(*(output_rate**k for k in (4, 6, 2))),
        "w_if_independent": mean(probe_rate**2, probe_rate, probe_rate),
        "variants": 2,
        "rewrites": 1 / 3,
        "outputs": mean(4, 6, 2),
        "probes": mean(2, 1, 1),
        "n": 29,
        "problems": 3,
        "left_out": 1,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert 0 < row["ci_low"] < row["rcs"] < row["ci_high"] < 1
    assert 0 < row["i_ci_low"] < row["i"] < row["i_ci_high"] < 1
    assert [down[name] for name in ("i", "rcs", "ci_low", "n", "left_out")] == [*[None] * 3, 0, 3]


def test_a_probe_counts_in_each_of_its_dimensions(views):
    assert table(views, "dimension, accuracy, n", "consistency_probes") == [
        ("boundary", 1, 2),
        ("logic", 1 / 2, 2),
        ("state", 5 / 6, 6),
    ]


def test_style_bias_pairs_authors_on_shared_problems_and_has_no_rewrites(views):
    columns = "author, i_s, others_i_s, delta, n, problems"
    assert table(views, columns, "consistency_style_bias") == [
        ("ann", 7 / 8, 1, -1 / 8, 5, 2),
        ("original", 1, 7 / 8, 1 / 8, 12, 3),
    ]


def test_exposure_averages_over_every_choice_of_inputs_and_ends_at_i(views):
    assert table(views, "inputs, i, problems, left_out", "consistency_exposure") == [
        (1, mean(mean(1, 1 / 2), mean(2 / 3, 1), 1), 3, 1),
        (2, mean(mean(1, 0), mean(1 / 3, 1), 1), 3, 1),
        (3, mean(1 / 2, 1 / 2, 1), 3, 1),
    ]


def test_superficial_execution_pairs_an_output_with_the_probes_of_its_own_run(views):
    columns = "superficial, superficial_outputs, n"
    assert table(views, columns, "consistency_superficial") == [(0.5 / (1 + 0.5 + 1 + 1), 1, 6)]


def test_an_output_with_a_failed_probe_is_not_called_sound(tmp_path, execute):
    made = [
        question(n, "a", "ann", "1", kind, "")
        for n, kind in enumerate([None, ["state"], ["logic"]])
    ]
    models = {"m": lambda asked: FAIL if asked.messages[-1]["content"] == "2" else tag(7)}
    views = run_questions(tmp_path, execute, "consistency", made, models)
    assert table(views, "n", "consistency_superficial") == []


def test_only_rewrites_are_perturbed(views):
    assert table(views, "DISTINCT variant, perturbed", "results") == [
        ("ann", False),
        ("for_to_while", True),
        ("original", False),
    ]
