"""A sentence may claim no more than the intervals show, and explains the terms that it uses."""

from typing import get_args

import pytest

from deskcheck.languages.python.rewrites import BUILT_IN
from deskcheck.report.findings import WRITERS, cautions, caveat, leader, setting
from deskcheck.report.terms import meaning
from deskcheck.sandbox.protocol import StatementKind

SLICE = {"dataset": "d", "study": "output", "task": "output", "style": "cot", "perturbed": False}
FINISHED = {"status": "finished", "answers": 100, "failed": 0, "unanswered": 0}


def rate(accuracy, low, high, **more):
    counts = {"n": 100, "truncated": 0, "unparsed": 0}
    ends = {"accuracy": accuracy, "ci_low": low, "ci_high": high}
    return SLICE | {"model": "a"} | counts | ends | more


def change(delta, low, high, **more):
    ends = {"delta": delta, "gain": delta, "ci_low": low, "ci_high": high, "n": 50, "families": 50}
    return SLICE | {"model": "a", "original": 0.8, "after": 0.8 + delta} | ends | more


def checkpoint(step, delta, low, high, **more):
    names = {"series": "a", "step": step, "model": f"a@{step}", "baseline": "a@0"}
    return rate(0.5, 0.4, 0.6, **names, delta=delta, delta_low=low, delta_high=high) | more


@pytest.mark.parametrize(
    ("test", "ahead"),
    [
        (change(0.3, 0.2, 0.4, p_value=0.0001), True),
        (change(0.3, 0.01, 0.5, p_value=0.08), False),
        (change(-0.1, -0.15, -0.05, p_value=0.001), False),
        (change(0.3, None, None, p_value=None), False),
        (change(0.3, 0.2, 0.4, p_value=0.0001, style="direct"), False),
    ],
)
def test_a_model_leads_only_by_a_significant_comparison_on_the_same_questions(test, ahead):
    ranking = [rate(0.9, 0.8, 0.95), rate(0.6, 0.5, 0.7, model="b")]
    claim = leader(ranking, [test | {"other_model": "b"}]).claim
    assert claim == "This run does not show that " * (not ahead) + "a is more accurate than b."


def test_a_drop_needs_an_interval_below_zero_and_a_few_programs_do_not_outbid_many():
    write = WRITERS["robustness"]
    unsure = change(-0.5, -0.9, 0.1, perturbation="inputs")
    lone = change(-1.0, None, None, perturbation="dead_code", families=1)
    thin = change(-0.8, -1.0, -0.2, perturbation="swap_branches", families=6)
    clear = change(-0.1, -0.15, -0.05, perturbation="mix")
    assert write([unsure, lone]).claim.startswith("No rewrite")
    found = write([unsure, lone, thin, clear])
    assert found.claim == "a loses accuracy under “mix” (several rewrites at once)."
    assert found.detail.startswith(
        "That is the largest clear loss that rests on 10 programs or more. It goes from 80.0% to "
        "70.0% over 50 pairs of answers, a change of −10.0 percentage points (95% interval −15.0 "
        "to −5.0). A clear loss shows in 2 of the 3 comparisons"
    )


def test_an_input_kind_is_harder_only_if_the_intervals_are_apart():
    write, regular = WRITERS["tiers"], rate(0.8, 0.7, 0.9, input_kind="regular")
    near, far = rate(0.6, 0.4, 0.75, input_kind="edge"), rate(0.6, 0.5, 0.69, input_kind="edge")
    assert "not shown" in write([regular, near]).claim
    assert write([regular, far]).claim.startswith("a does worse on edge inputs (boundary values")
    assert write([regular, far | {"model": "b"}]) is None


def test_a_repair_gains_only_with_an_interval_above_zero():
    write, names = WRITERS["repairs"], {"arm": "tool", "category": "computation"}
    assert write([change(0.4, -0.1, 0.9, **names)]).claim.startswith("No kind of help")
    assert write([change(0.4, 0.1, 0.7, **names)]).claim.endswith("with a calculator.")


@pytest.mark.parametrize(
    ("last", "verdict"),
    [
        ((0.1, 0.02, 0.18), "more accurate than"),
        ((-0.1, -0.18, -0.02), "less accurate than"),
        ((0.1, -0.02, 0.22), "not shown to differ in accuracy from"),
    ],
)
def test_a_curve_is_judged_by_its_last_finished_checkpoint_and_not_its_best(last, verdict):
    first, best = checkpoint(0, 0, 0, 0), checkpoint(10, 0.4, 0.3, 0.5)
    unfinished = checkpoint(30, None, None, None, accuracy=None)
    found = WRITERS["history"]([first, best, checkpoint(20, *last), unfinished])
    assert found.claim == f"a@20 is {verdict} its baseline, a@0."
    assert WRITERS["history"]([first, unfinished]) is None


@pytest.mark.parametrize(
    ("name", "column", "more"),
    [
        ("robustness", "delta", change(-0.2, -0.3, -0.1, perturbation="mix")),
        ("remedies", "accuracy", {"call": "raises"}),
        ("consistency", "i", {"i": 0.3, "i_s": 0.5, "w_s": None, "problems": 9}),
        ("vm", "accuracy", {"tier": "loop"}),
        (
            "categories",
            "mistakes",
            {"category": "c", "mistakes": 5, "share": 0, "unknown_share": 0},
        ),
    ],
)
def test_the_lowest_or_highest_says_how_many_tie_with_it(name, column, more):
    def said(*others):
        rows = [first, *(first | {column: value} for value in others)]
        found = WRITERS[name](rows + [first | {"call": "returns"}] * (name == "remedies"))
        return found.claim + found.detail

    first = rate(0.3, 0.2, 0.4) | more
    value = first[column]
    assert "tied" not in said(value + 0.1, value - 0.1)
    assert "tied with 2 others" in said(value, value * (1 + 1e-15))


def test_neither_of_two_equal_models_is_said_to_be_the_highest():
    found = leader([rate(0.9, 0.8, 0.95), rate(0.9, 0.8, 0.95, model="b")], [])
    assert found.detail.startswith("They are tied for the highest accuracy: a has 90.0%")


def test_an_unfinished_run_is_said_up_front():
    assert list(cautions(FINISHED, [rate(0.5, 0.4, 0.6, truncated=19)])) == []
    stopped = FINISHED | {"status": "interrupted", "failed": 2, "unanswered": 9}
    said = " ".join(caution.text for caution in cautions(stopped, []))
    for part in ("was interrupted", "2 of 100 requests failed", "still lacks 7 answers"):
        assert part in said


def test_exactly_a_fifth_is_many_whatever_floats_make_of_it():
    [caution] = cautions(FINISHED, [rate(0.5, 0.4, 0.6, n=35, truncated=3, unparsed=4)])
    assert caution.items == ("a on d (task output, style cot): 3 cut off and 4 unreadable, of 35",)


def test_a_finding_is_qualified_by_each_side_that_it_rests_on_and_by_nothing_else():
    ranking = [rate(0.9, 0.8, 0.95), rate(0.6, 0.5, 0.7, model="b", unparsed=30)]
    assert "30% of b's responses" in caveat(leader(ranking, []), None, ranking)
    elsewhere = [rate(0.9, 0.8, 0.95), rate(0.1, 0.0, 0.2, style="direct", unparsed=90)]
    assert caveat(leader(elsewhere, []), None, elsewhere) == ""

    drop = change(-0.1, -0.15, -0.05, perturbation="mix")
    del drop["study"], drop["perturbed"]
    originals = [rate(0.5, 0.4, 0.6, study="robustness", truncated=25)]
    assert "25% of a's" in caveat(WRITERS["robustness"]([drop]), "robustness", originals)

    curve = [checkpoint(0, 0, 0, 0, unparsed=60), checkpoint(10, 0.4, 0.3, 0.5)]
    assert "60% of a@0's" in caveat(WRITERS["history"](curve), None, [])


def test_our_names_are_explained_and_a_users_are_left_alone():
    assert all(meaning("perturbation", name) for name in BUILT_IN)
    assert all(meaning("statement_kind", name) for name in get_args(StatementKind))
    assert setting(SLICE) == (
        "The data set is “d”, the task is to say what a call returns or raises, and the prompt "
        "style is “cot” (work step by step)."
    )
    assert setting(SLICE | {"task": "ours", "study": "ours", "style": "two_shot"}) == (
        "The data set is “d”, the task is “ours”, and the prompt style is “two_shot”."
    )
