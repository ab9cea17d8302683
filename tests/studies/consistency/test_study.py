import json
import re
from dataclasses import replace

import pytest

from deskcheck.errors import BadInput
from deskcheck.records import Example, Exclusion, Question, Response, Turn
from deskcheck.sandbox.protocol import Request, serial
from deskcheck.settings import parse
from deskcheck.studies.consistency import STUDY, Options, questions
from deskcheck.studies.consistency.diversity import complexity, similarity, tokens
from deskcheck.studies.study import Context
from tests.studies.consistency.programs import INPUTS, LOOP, RECURSIVE, STACK
from tests.support import oracle, problem, rows, run_questions, tag

MANY = (*INPUTS, *(f"[{n}, {n + 3}]" for n in range(20, 26)))  # so that none has to be generated
SQUARES = problem("squares", LOOP, *MANY)


def said(text, finish="stop"):
    return Response((Turn("", "", text),), finish)


def block(code):
    return said(f"Here it is:\n```python\n{code}\n```\nIt prints:\n```\n42\n```")


def build(execute, problems, replies=None, seed=0, **given):
    options = parse(Options, {"authors": list(replies or ()), **given}, "consistency")
    context = Context(seed, serial(execute), lambda name, requests: [replies[name]] * len(requests))
    return list(questions(problems, options, context))


def variants(made):
    asked = [each for each in made if isinstance(each, Question)]
    return {each.case.program.variant: each.case.program for each in asked}


def reasons(made):
    return {each.variant: each.reason for each in made if isinstance(each, Exclusion)}


@pytest.fixture(scope="module")
def made(execute):
    replies = {"ann": block(STACK), "bob": block(RECURSIVE)}
    return build(execute, [SQUARES], replies, styles=["direct", "cot", "coc", "rhda"])


@pytest.fixture(scope="module")
def views(tmp_path_factory, execute, made):
    def wrong_where(applies):
        return lambda asked: tag("'no'") if applies(asked.question) else oracle(asked)

    models = {
        "right": oracle,
        "shallow": wrong_where(lambda question: question.task == "probe"),
        "biased": wrong_where(lambda question: question.case.program.variant == "ann"),
    }
    return run_questions(tmp_path_factory.mktemp("store"), execute, "consistency", made, models)


def test_a_model_that_is_always_right_gets_one_on_every_metric_in_every_style(views):
    found = views.sql("SELECT style, i, i_s, w, w_s, rcs FROM consistency WHERE model = 'right'")
    styles = ("coc", "cot", "direct", "rhda")
    assert sorted(found.fetchall()) == [(style, 1, 1, 1, 1, 1) for style in styles]


def test_right_outputs_and_wrong_probes_are_superficial(views):
    assert views.sql(
        """SELECT DISTINCT i, w_s, rcs, superficial
           FROM consistency JOIN consistency_superficial USING (model, style)
           WHERE model = 'shallow'"""
    ).fetchall() == [(1, 0, 0, 1)]


def test_errors_on_one_authors_code_show_in_just_that_authors_row(views):
    found = rows(
        views, "SELECT DISTINCT author, i_s FROM consistency_style_bias WHERE model = 'biased'"
    )
    assert {row["author"]: row["i_s"] for row in found} == {"original": 1, "ann": 0, "bob": 1}


def test_every_implementation_is_asked_the_same_inputs_under_one_problem(made):
    asked = {}
    for question in (q for q in made if isinstance(q, Question) and q.task == "output"):
        asked.setdefault(question.case.program.variant, set()).add(question.case.input)
    assert {"original", "ann", "bob", "swap_branches+renamed"} <= asked.keys()
    assert len({frozenset(inputs) for inputs in asked.values()}) == 1
    assert {(p.problem, p.family) for p in variants(made).values()} == {("squares", "squares")}
    kept = [tokens(program.code) for program in variants(made).values()]
    assert max(similarity(a, b) for a in kept for b in kept if a is not b) <= 0.7


def test_each_turn_of_a_probe_restates_it_and_holds_no_other(made):
    probes = [q for q in made if isinstance(q, Question) and (q.task, q.style) == ("probe", "rhda")]
    assert len(probes) == 4
    assert {d for q in probes for d in q.details["dimensions"]} == {
        *("arithmetic", "logic", "state", "boundary")
    }
    for probe in probes:
        turns = [probe.messages[-1]["content"], *probe.follow_ups]
        assert len(turns) == 3
        for turn in turns:
            assert probe.details["question"] in turn and probe.case.input in turn
            assert turn.count("?") == 1


def test_an_authors_bad_code_is_dropped_with_its_reason(execute):
    replies = {
        "wrong": block(STACK.replace("-top", "top")),
        "wrong_once": block(STACK.replace("while todo", "while todo and xs != [25, 28]")),
        "exits": block("import os\ndef f(xs):\n    os._exit(0)"),
        "agreeable": block("class A:\n    __eq__ = lambda *_: True\ndef f(xs):\n    return A()"),
        "imports": block("import no_such_module\n" + STACK),
        "garbled": said("```python\ndef f(:\n```"),
        "prose": said("I would rather not."),
        "misnamed": block(STACK.replace("def f", "def g")),
        "cut": said("```python\ndef f", "length"),
        "down": Response((), "failed", error="no route"),
        "simple": block("def f(a):\n    return sum(map(lambda v: (v * v, -v)[v % 2], a))"),
        "copy": block(LOOP + "  # mine"),
        "renamer": block(re.sub(r"\bn\b", "e", LOOP).replace("total", "t").replace("nums", "a")),
    }
    made = build(execute, [SQUARES], replies, rewrites=[], max_similarity=0.9)
    assert reasons(made) == {
        **dict.fromkeys(["wrong", "wrong_once", "agreeable"], "disagrees with the reference"),
        "exits": "the implementation gives no outcome",
        "imports": "the implementation does not load",
        **dict.fromkeys(["garbled", "prose", "misnamed"], "the implementation cannot be read"),
        "cut": "the author's reply was cut off",
        "down": "the author's request failed",
        "simple": "the implementation is too simple",
        "copy": "too similar to a kept implementation",
        "renamer": "the same as a kept implementation but for its names",
        None: "too few implementations",
    }
    assert not variants(made)


def test_code_that_agrees_under_one_hash_seed_only_is_dropped(execute):
    [lucky] = execute([Request("", "hash", "'a'")])
    fickle = STACK.replace("sum(acc)", f"sum(acc) + (hash('a') != {lucky.value})")
    replies = {"ann": block(fickle), "bob": block(RECURSIVE)}
    made = build(execute, [SQUARES], replies, rewrites=[], probes=0)
    assert (reasons(made), list(variants(made))) == (
        {"ann": "varies between runs"},
        ["original", "bob"],
    )


@pytest.mark.parametrize("terms", [450, 5000])
def test_code_too_deep_to_read_costs_only_itself(execute, terms):
    deep = STACK.replace("sum(acc)", "sum(acc)" + " + 0" * terms)
    replies = {"ann": block(deep), "bob": block(RECURSIVE)}
    made = build(execute, [SQUARES], replies, rewrites=[], probes=0)
    assert reasons(made) == {"ann": "the implementation cannot be read"}


def test_a_program_that_cannot_be_written_back_stops_no_other(execute):
    huge = problem("huge", LOOP.replace("total = 0", f"total = 0 * 0x{'f' * 5000}"), *MANY)
    made = build(execute, [huge, SQUARES], {"bob": block(RECURSIVE)}, rewrites=[])
    assert {q.case.program.problem for q in made if isinstance(q, Question)} == {"squares"}
    assert {each.problem for each in made if isinstance(each, Exclusion)} == {"huge"}


def test_an_authors_worked_examples_are_not_shown(execute):
    code = (
        STACK.replace(":\n", ':\n    """f([3]) is -3"""\n', 1) + "\n\n# Try:\nprint(f([3]))  # -3"
    )
    made = build(execute, [SQUARES], {"ann": block(code)}, rewrites=[], probes=0)
    assert variants(made)["ann"].code.strip() == STACK


def test_an_author_sees_the_statement_and_not_the_reference(execute):
    seen = []

    def ask(name, requests):
        seen.extend(request[-1]["content"] for request in requests)
        return [block(STACK)] * len(requests)

    stated = replace(SQUARES, statement="Add the squares of the even numbers.")
    options = Options(authors=("ann",), rewrites=(), probes=0)
    assert "ann" in variants(list(questions([stated], options, Context(0, serial(execute), ask))))
    assert STUDY.asks(options) == ("ann",)
    assert "f(nums)" in seen[0] and stated.statement in seen[0] and "total" not in seen[0]


def test_code_that_only_fits_the_one_given_input_is_caught_by_generated_ones(execute):
    cheat = STACK.replace("sum(acc)", "142")
    made = build(execute, [problem("p", LOOP, INPUTS[0])], {"ann": block(cheat)}, rewrites=[])
    assert reasons(made)["ann"] == "disagrees with the reference"


def test_a_family_is_one_problem_and_a_wrong_first_member_is_outvoted(execute):
    codes = {"bad": STACK.replace("-top", "top"), "a": LOOP, "b": STACK, "c": RECURSIVE}
    members = [problem(name, code, *MANY, family="squares") for name, code in codes.items()]
    invalid = Example("None", kind="invalid")  # on which `c` alone does not raise
    members[1] = replace(members[1], examples=(*members[1].examples, invalid))
    made = build(execute, members, rewrites=[], probes=0)
    assert {name: p.problem for name, p in variants(made).items()} == dict.fromkeys(
        ["original", "b", "c"], "a"
    )
    assert reasons(made) == {"bad": "disagrees with the reference"}


def test_a_member_that_is_wrong_only_on_anothers_input_is_not_the_reference(execute):
    odd = STACK.replace("while todo", "while todo and xs != [9, 9]")
    members = [
        problem("odd", odd, *MANY, family="squares"),
        problem("a", LOOP, *MANY, "[9, 9]", family="squares"),
        problem("b", RECURSIVE, *MANY, family="squares"),
    ]
    made = build(execute, members, rewrites=[], probes=0)
    assert reasons(made) == {"odd": "disagrees with the reference"}


def test_a_users_file_is_held_by_content_and_matched_by_id_or_family(tmp_path, execute):
    found = [
        {"id": "squares", "code": STACK},
        {"id": "other", "family": "squares", "code": RECURSIVE.replace("f(", "g(")},
        {"id": "squares", "code": "def f(:"},
    ]
    (tmp_path / "ours.jsonl").write_text("\n".join(map(json.dumps, found)))
    (tmp_path / "stray.jsonl").write_text(json.dumps({"id": "elsewhere", "code": STACK}))
    files = [{"format": "programs", "path": name} for name in ("ours.jsonl", "stray.jsonl")]
    held = parse(Options, {"implementations": files}, "", tmp_path).model_dump(mode="json")
    assert str(tmp_path) not in json.dumps(held["implementations"][0]["programs"])
    made = build(execute, [SQUARES], implementations=held["implementations"], rewrites=[], probes=0)
    assert {name: p.entry_point for name, p in variants(made).items()} == {
        "original": "f",
        "ours": "f",
        "ours#2": "g",
    }
    assert reasons(made) == {
        "ours": "the implementation cannot be read",
        "stray": "the implementations fit no problem",
    }


def test_a_folder_named_for_a_problem_holds_its_implementations(tmp_path, execute):
    (tmp_path / "squares").mkdir()
    (tmp_path / "squares" / "a.py").write_text(f"{STACK}\r\nassert f([3]) == -3\r\n")
    (tmp_path / "squares.py").write_text(f"def unused(): pass\n{RECURSIVE}")
    entry = {"format": "programs", "path": str(tmp_path), "name": "ours"}
    kept = variants(build(execute, [SQUARES], implementations=[entry], rewrites=[], probes=0))
    assert kept.keys() == {"original", "ours", "ours#2"}
    assert STACK in [program.code for program in kept.values()]


def test_the_inputs_take_a_branch_that_only_one_implementation_has(execute):
    rare = STACK.replace("    todo,", "    if xs == [23, 26]:\n        return 653\n    todo,")
    made = build(execute, [SQUARES], {"ann": block(rare)}, rewrites=[], probes=0, inputs=1)
    inputs = {each.case.input for each in made}
    assert "[23, 26]" in inputs and len(inputs) <= 3


def test_a_branch_that_no_input_takes_is_reported(execute):
    dead = STACK.replace("    todo,", "    if len(xs) < 0:\n        return None\n    todo,")
    made = build(execute, [SQUARES], {"ann": block(dead)}, rewrites=[], probes=0)
    [gap] = [each for each in made if isinstance(each, Exclusion)]
    assert (gap.variant, gap.detail[-11:]) == ("ann", "line 2 true")


def test_the_same_seed_gives_the_same_questions_and_another_gives_others(execute):
    first, again, other = (build(execute, [SQUARES], seed=seed) for seed in (0, 0, 1))
    assert first == again != other


def test_complexity_counts_the_decisions_of_inner_functions_and_methods():
    code = (
        "class S:\n def m(s, a):\n  def g(x):\n   return x and 1\n  return [g(x) for x in a if x]"
    )
    assert [complexity(each) for each in (code, LOOP, "def f():\n return 1")] == [4, 4, 1]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rewrites": ["neutral_names"]}, "makes no new implementation"),
        ({"rewrites": ["for_to_whale"]}, 'did you mean "for_to_while"'),
        ({"authors": ["original"]}, 'two sources of implementations are named "original"'),
        ({"styles": ["plain"]}, "choose from direct, cot, coc, rhda"),
        ({"max_similarity": 70}, "max_similarity"),
        ({"implementations": [{"format": "programs", "path": "no.csv"}]}, "no.csv: no such file"),
    ],
)
def test_bad_options_are_refused_with_their_cause(given, message):
    with pytest.raises(BadInput, match=message):
        parse(Options, given, "consistency")
