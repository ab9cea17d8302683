"""Runs each query of the cookbook and of the papers' page, and looks for what was planted."""

import re
from pathlib import Path

import pytest

import deskcheck
from deskcheck.sweep import read_sweep
from tests.support import oracle, problem, rows, run_study, tag

ROOT = Path(__file__).parents[3]
QUERIES = {
    heading: query
    for page in ("cookbook", "papers")
    for heading, query in re.findall(
        r"^### (.*?)\n.*?```sql\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.S | re.M
    )
}
CHECKPOINT = "Did the new checkpoint get worse at anything?"
PARROT, DIRECT = {"model": "parrot"}, {"model": "parrot", "style": "direct"}

# By heading: which rows to look at, which columns, and what they hold, in order.
FINDINGS = {
    "Which model is best, and how sure is that?": (
        {"style": "cot"}, "model accuracy n", [("sound", 1, 6), ("parrot", 4 / 6, 6)]),
    "Which differences between models are real?": (
        {}, "style model other_model delta significant",
        [("cot", "sound", "parrot", 1 / 3, False)]),
    "Is a low score poor reasoning, or a token limit?": (
        {}, "model study accuracy ceiling truncated", [("parrot", "input", 0, 1, 6)]),
    "What does a right answer cost?": (
        {"model": "sound", "style": "rhda"}, "tokens_per_right_answer", [(3 * 301,)]),
    "How much do more samples help?": (
        {"style": "cot"}, "model samples with_one with_all",
        [("parrot", 2, 4 / 6, 1), ("sound", 2, 1, 1)]),
    "Has the model memorised the benchmark?": (
        {}, "model original perturbed recall", [("parrot", 1, 0, 1), ("sound", 1, 1, 0)]),
    "Which rewrite hurts most?": (
        PARROT, "perturbation returning_delta", [("misleading_names", -1), ("dead_code", 0)]),
    "Does a warning about exceptions pay for itself?": (
        PARROT, "style when_it_raises when_it_returns false_alarms",
        [("check_first", 1, 0, 1), ("may_raise", 0, 1, 0), ("plain", 0, 1, 0)]),
    "Are right outputs right for the right reasons?": (
        {"style": "direct"}, "model outputs_right probes_right superficial",
        [("parrot", 0.5, 0, 1), ("sound", 1, 1, 0)]),
    "Does a right final state hide wrong steps?": (
        {"tier": "loop"}, "model whole_trace_right cancellation",
        [("parrot", 0, 1), ("sound", 1, 0)]),
    "Which questions split the models most?": (
        {"style": "cot"}, "problem accuracy missed_by",
        [("p0", 0.75, ["parrot"]), ("p1", 0.75, ["parrot"]), ("p2", 1, None)]),
    "What really happened on the line where the model went wrong?": (
        {"category": "computation"}, "line variables",
        [(2, {"xs": "[9, 5, 2, 8]", "k": "3", "total": "21"})]),
    "What mends each kind of fault, beyond just asking again?": (
        {"category": "computation"}, "arm fixed gain", [("continue", 1, 1), ("tool", 0, 0)]),
    "What was left out of the scores?": (
        {"study": "output"}, "reason problems", [("the code is not valid Python", 1)]),
    "Which questions does a model get right only sometimes?": (
        {}, "problem style expected", [("p0", "cot", "23"), ("p1", "cot", "21")]),
    "Accuracy under mutated inputs": (
        {}, "model delta all_correct", [("parrot", -1, 0), ("sound", 0, 1)]),
    "Accuracy under rewrites": (
        PARROT, "perturbation delta n", [("dead_code", 0, 6), ("misleading_names", -1, 6)]),
    "Accuracy by kind of exception": (
        {"model": "parrot", "accuracy": 1}, "truth n", [("returns", 6)]),
    "Remedies, on calls that raise and calls that return": (
        PARROT, "style raises returns",
        [("check_first", 1, 0), ("may_raise", 0, 1), ("plain", 0, 1)]),
    "Strict and soft accuracy on outputs and probes, by prompt style": (
        {"style": "rhda"}, "model i i_s w w_s rcs",
        [("parrot", 0, 0.5, 0, 0, 0), ("sound", 1, 1, 1, 1, 1)]),
    "Probes by dimension": (
        {"style": "direct", "dimension": "state"}, "model accuracy", [("parrot", 0), ("sound", 1)]),
    "Style bias: accuracy by the code's author": (
        DIRECT, "author i_s delta", [("original", 1, 1), ("other", 0, -1)]),
    "Strict accuracy as inputs are added": (
        DIRECT, "inputs i i_if_independent", [(1, 0, 0.5**2), (2, 0, 0.5**4)]),
    "Superficial execution": (
        {"style": "direct"}, "model superficial", [("parrot", 1), ("sound", 0)]),
    "Exact match by task": (
        PARROT, "task accuracy",
        [("vm_final", 1), ("vm_rollout", 1), ("vm_step", 1), ("vm_trace", 0)]),
    "Fields right, by tier": (
        {"model": "sound", "task": "vm_trace"}, "tier field_accuracy cancellation",
        [("loop", 1, 0), ("straight_line", 1, 0)]),
    "Kinds of first deviation": (
        {}, "model task kind share", [("parrot", "vm_trace", "register", 1)]),
    "Accuracy by kind of input": (
        PARROT, "input_kind accuracy", [("edge", 0), ("invalid", 0), ("regular", 1)]),
    "Do failed programs differ from solved ones?": (
        {"metric": "lines"}, "model style solved_median unsolved_median effect_size",
        [("parrot", "cot", 6, 6, 0)]),
    "The first wrong statement": (
        PARROT, "statement_kind share", [("basic", 0.5), ("print", 0.5)]),
    "The taxonomy of errors": (
        PARROT, "category subcategory mistakes",
        [("computation", "arithmetic", 1), ("misreporting", None, 1)]),
    "Computation errors mended by the true value": (
        PARROT, "arm fixed", [("continue", 1), ("retry", 0), ("tool", 0)]),
}  # fmt: skip


@pytest.fixture(scope="module")
def views(every_study):
    with deskcheck.connect(every_study) as connection:
        yield connection


def rounded(row):
    return tuple(round(cell, 9) if isinstance(cell, float) else cell for cell in row)


def test_no_query_goes_unchecked():
    assert QUERIES.keys() == {*FINDINGS, CHECKPOINT}


@pytest.mark.parametrize("heading", FINDINGS)
def test_a_query_finds_what_was_planted(views, heading):
    chosen, columns, expected = FINDINGS[heading]
    found = [
        rounded(row[name] for name in columns.split())
        for row in rows(views, QUERIES[heading])
        if chosen.items() <= row.items()
    ]
    assert found == [rounded(row) for row in expected]


def test_the_checkpoint_query_finds_a_regression(tmp_path, execute):
    problems = [problem(f"p{n}", "def f(n):\n    return n * 2\n", str(n)) for n in range(4)]
    run_study(tmp_path, execute, "output", problems, {"ours": oracle})
    views = run_study(tmp_path, execute, "output", problems, {"ours": lambda _: tag(2)}, seed=1)
    found = rows(views, QUERIES[CHECKPOINT])
    assert [(row["model"], row["delta"]) for row in found] == [("ours", -0.75)]


def test_the_last_recipe_exports_as_a_data_set(command, every_study, tmp_path):
    query = QUERIES["Which questions does a model get right only sometimes?"]
    where = ("--store", every_study, "--out", tmp_path / "set", "--format", "dataset")
    assert "Wrote 2 rows" in command("export", query, *where).err


@pytest.mark.parametrize(
    ("paper", "studies"),
    [
        ("robustness", ["robustness", "exceptions"]),
        ("core", ["consistency"]),
        ("honeybadger", ["vm"]),
        ("reasoning-errors", ["tiers"]),
    ],
)
def test_each_paper_has_a_sweep_that_loads(paper, studies):
    assert f"`paper-{paper}.yaml`" in (ROOT / "docs/papers.md").read_text()
    assert list(read_sweep(ROOT / f"deploy/sweeps/paper-{paper}.yaml").studies) == studies
