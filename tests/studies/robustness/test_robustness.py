from dataclasses import replace

import pytest

from deskcheck.errors import BadInput
from deskcheck.languages.inputs.anchors import UNREACHED
from deskcheck.records import Case, Program, Question
from deskcheck.sandbox.protocol import Outcome
from deskcheck.settings import parse
from deskcheck.studies.output.prompts import Style, output_question
from deskcheck.studies.robustness import Options, questions
from tests.support import FAIL, oracle, problem, rows, run_questions, run_study, tag

PROBLEMS = [
    problem(
        "sum", "def f(xs):\n    t = 0\n    for x in xs:\n        t += x\n    return t", "[3, 4]"
    ),
    problem("pair", "def f(s, n):\n    return [s[n], n * 2]", "'abc', 1"),
    problem("echo", "n = int(input())\nprint(n * 3)", r"'14\n'", entry_point="__main__"),
]
# As a model would write them, which is not as they are stored.
MEMORY = {"sum": "7.0", "pair": '["b",2]', "echo": "42"}


def memoriser(asked):
    case = asked.question.case
    seen = case.program.variant == "original"
    return tag(MEMORY[case.program.problem] if seen else "'never seen'")


def test_the_oracle_loses_nothing_and_the_memoriser_collapses(tmp_path, execute):
    models = {"oracle": oracle, "memoriser": memoriser}
    db = run_study(tmp_path, execute, "robustness", PROBLEMS, models)
    table = {(r["model"], r["perturbation"]): r for r in rows(db, "FROM robustness")}
    assert len(table) >= 2 * 8
    for (model, perturbation), row in table.items():
        assert row["original"] == 1
        if model == "oracle":
            assert (row["delta"], row["returning_delta"], row["all_correct"]) == (0, 0, 1)
        else:
            assert row["delta"] < -0.7 if perturbation == "inputs" else row["delta"] == -1
            assert row["all_correct"] == 0
    assert table["oracle", "inputs"]["n"] == 30
    recall = {r["model"]: r for r in rows(db, "FROM robustness_recall")}
    assert (recall["oracle"]["recall"], recall["memoriser"]["recall"]) == (0, 1)
    assert recall["memoriser"]["n"] == round(30 * -table["memoriser", "inputs"]["delta"])


def test_the_original_is_the_first_example_that_returns(context):
    options = Options(inputs=2, rewrites=("neutral_names",))
    made = questions(
        [problem("p", "def f(x):\n    return 8 // x", "0", "4", "2")], options, context
    )
    cases = [each.case for each in made if isinstance(each, Question)]
    assert [(c.program.variant, c.input_kind) for c in cases] == [
        ("original", "regular"),
        *[("original", "mutated")] * 2,
        ("neutral_names", "regular"),
    ]
    assert cases[0].input == cases[-1].input == "4"


@pytest.mark.parametrize("inputs", [0, 1])
def test_a_mutated_anchor_leaves_the_originals_accuracy_alone(tmp_path, execute, inputs):
    code = "def f(xs, ys):\n    t = 0\n    for x in xs + ys:\n        t += x\n    return t"
    options = {"inputs": inputs, "rewrites": ["neutral_names"]}

    def only_the_original(asked):
        return oracle(asked) if asked.question.case.input == "[], []" else tag("'never seen'")

    problems, models = [problem("sum", code, "[], []")], {"m": only_the_original}
    db = run_study(tmp_path, execute, "robustness", problems, models, options)
    assert rows(db, "FROM results WHERE contains(question_details, 'only_anchor')")
    accuracy = db.execute("SELECT perturbed, accuracy, n FROM accuracy ORDER BY ALL").fetchall()
    assert accuracy == [(False, 1, 1), (True, 0, inputs + 2)]
    paired = "SELECT perturbation, original, n, left_out FROM robustness ORDER BY ALL"
    expected = [("inputs", 1, 1, 0)] * inputs + [("neutral_names", 0, 1, 0)]
    assert db.execute(paired).fetchall() == expected


# For each program, the answers of samples 0 and 1 to: the original, two mutated inputs (the second
# raises), and a rewrite. 1 is right, 0 is wrong, and x is a failed request.
WORKED = {"a": ("1111", "1100"), "b": ("1101", "x111"), "c": ("01x1", "0001")}


def test_the_views_agree_with_a_table_worked_by_hand(tmp_path, execute):
    made = []
    for name in WORKED:
        program = Program(name, f"# {name}", "f", name)
        cases = [
            Case(program, "0", Outcome(value="1")),
            Case(program, "1", Outcome(value="2"), "mutated"),
            Case(program, "2", Outcome(raises="KeyError"), "mutated"),
            Case(replace(program, variant="mix"), "3", Outcome(value="1")),
        ]
        made += [output_question(case, Style(name="direct")) for case in cases]

    def model(asked):
        case = asked.question.case
        mark = WORKED[case.program.problem][asked.sample_index][int(case.input)]
        return {"1": oracle(asked), "0": tag("99"), "x": FAIL}[mark]

    db = run_questions(tmp_path, execute, "robustness", made, {"m": model}, samples=2)
    inputs, mix = rows(db, "FROM robustness ORDER BY perturbation")
    # Each perturbed question counts once, with the mean of the samples that make a pair.
    expected = {
        "n": 9,
        "original": 4 / 6,
        "perturbed": 3 / 6,
        "delta": -1 / 6,
        "returning_n": 5,
        "returning_original": 2 / 3,
        "returning_perturbed": 2.5 / 3,
        "returning_delta": 0.5 / 3,
        "all_correct": (0.5 + 0 + 0) / 3,
        "returning_all_correct": (1 + 1 + 0) / 3,
        "variants": 3,
        "all_correct_if_independent": 2 / 3 * (2.5 / 6) ** 2,
        "left_out": 2,
    }
    assert {key: inputs[key] for key in expected} == pytest.approx(expected)
    expected = {"n": 5, "delta": 0.5 / 3, "all_correct": (0.5 + 1 + 0) / 3, "left_out": 1}
    assert {key: mix[key] for key in expected} == pytest.approx(expected)
    # Three families that disagree rule nothing out.
    assert (inputs["ci_low"], inputs["ci_high"]) == (-1, 1)
    flips = "SELECT problem, perturbation, sample_index, flip FROM robustness_flips ORDER BY ALL"
    assert db.execute(flips).fetchall() == [
        ("a", "inputs", 1, "lost"),
        ("a", "mix", 1, "lost"),
        ("b", "inputs", 0, "lost"),
        ("c", "inputs", 0, "gained"),
        ("c", "mix", 0, "gained"),
        ("c", "mix", 1, "gained"),
    ]


def test_the_interval_is_students_paired_one(tmp_path, execute):
    from scipy.stats import ttest_rel

    before, after = [n % 5 != 0 for n in range(40)], [n % 3 != 0 for n in range(40)]
    made = [
        output_question(
            Case(Program(str(n), f"# {n} {variant}", "f", str(n), variant), "", Outcome(value="1")),
            Style(name="direct"),
        )
        for n in range(40)
        for variant in ("original", "mix")
    ]

    def model(asked):
        program = asked.question.case.program
        return tag(int((after if program.variant == "mix" else before)[int(program.problem)]))

    db = run_questions(tmp_path, execute, "robustness", made, {"m": model})
    wanted = ttest_rel([*map(int, after)], [*map(int, before)]).confidence_interval()
    got = db.execute("SELECT ci_low, ci_high FROM robustness").fetchone()
    assert got == pytest.approx(tuple(wanted), abs=2e-4)  # the allowance for unseen families


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rewrites": ["deadcode"]}, 'did you mean "dead_code"'),
        ({"rewrites": ["mix", "mix"]}, "listed twice"),
        ({"inputs": -1}, "inputs"),
        ({"inputs": 0, "rewrites": []}, "nothing to compare"),
    ],
)
def test_bad_options_are_refused(given, message):
    with pytest.raises(BadInput, match=message):
        parse(Options, given, "robustness")


EVENS = """\
def f(xs):
    if len(xs) < 3:
        return None
    kept = []
    for x in xs:
        kept.append(x * 2)
    return kept
"""


def test_the_original_is_the_widest_example_that_is_not_empty(context):
    given = problem("p", EVENS, "[]", "[1]", "[1, 2, 3]", "[4, 5, 6]")
    made = questions([given], Options(inputs=0, rewrites=("misleading_names", "mix")), context)
    assert [(q.case.input, q.details) for q in made] == [("[1, 2, 3]", {})] * 3


@pytest.mark.parametrize("inputs", [0, 10])
def test_a_rewrite_is_asked_where_it_runs_and_is_paired_on_that_input(tmp_path, execute, inputs):
    def knows_only_the_example(asked):
        return oracle(asked) if asked.question.case.input == "[7]" else tag("'lost'")

    options = {"inputs": inputs, "rewrites": ["for_to_while"]}
    models = {"m": knows_only_the_example}
    db = run_study(tmp_path, execute, "robustness", [problem("p", EVENS, "[7]")], models, options)
    [rewritten] = rows(db, "FROM results WHERE variant = 'for_to_while'")
    assert rewritten["expected"] != "None"
    table = db.sql("SELECT perturbation, original, delta, n FROM robustness ORDER BY ALL")
    # The rewrite costs nothing: the model fails that input in the unchanged program too.
    assert table.fetchall() == [("for_to_while", 0, 0, 1), *[("inputs", 1, -1, 10)] * bool(inputs)]


def test_a_rewrite_of_code_that_no_input_runs_is_excluded(context):
    code = "def unused(xs):\n    for x in xs:\n        print(x)\n\ndef f(n):\n    return n"
    made = questions(
        [problem("p", code, "3")], Options(inputs=0, rewrites=("for_to_while",)), context
    )
    assert [one.reason for one in made if not isinstance(one, Question)] == [UNREACHED]
