from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from deskcheck.records import Example, Program, Response, Turn
from deskcheck.sandbox.protocol import SCRIPT
from deskcheck.studies.consistency import STUDY, grade_answer
from deskcheck.studies.consistency.probes.choice import Balance, draw
from deskcheck.studies.consistency.probes.confirmation import evaluated, objection
from deskcheck.studies.consistency.probes.copying import Visible
from deskcheck.studies.consistency.probes.kinds import KINDS, edge_of
from deskcheck.studies.consistency.probes.prompts import probe_question
from deskcheck.studies.consistency.probes.replay import Replay
from deskcheck.studies.grading import grade
from deskcheck.truth import settle
from tests.studies.consistency.programs import INPUTS, LOOP, RECURSIVE

WALK = """def f(nums, cap):
    total, seen = 0, []
    for n in nums:
        if n < 0 or n == 40:
            continue
        elif n % 2:
            total += n * 3 - len(seen)
        else:
            total -= n
        seen.append(total)
        if total > cap:
            break
    return len(seen) * 1000"""
CALL = "[7, -2, 8, 11, 50], 30"  # total goes 21, 21, 13, 44, and the loop breaks


def traced(execute, code, arguments, entry_point="f"):
    return settle(Program("p", code, entry_point, "p"), [Example(arguments)], execute, "trace")[0]


def every_probe(case, seeds=12):
    replay = Replay(case, case.outcome.trace)
    return {
        probe.text: probe
        for seed in range(seeds)
        for node in replay.statements()
        for kind in KINDS
        for probe in kind(replay, node, Random(seed))
    }


def the(probes, *words):
    [probe] = [p for text, p in probes.items() if all(word in text for word in words)]
    return probe


@pytest.fixture(scope="module")
def walk(execute):
    return every_probe(traced(execute, WALK, CALL))


@pytest.mark.parametrize(
    ("words", "answer", "dimensions"),
    [
        (("after line 7", "last time", "of `total`"), "44", "arithmetic boundary state"),
        (("after line 10", "2nd time", "of `seen`"), "[21, 13]", "state"),
        (("before line 7", "last time", "of `n * 3 - len(seen)`"), "31", "arithmetic boundary"),
        (("2nd time that the condition on line 4",), "True", "logic"),
        (("3rd time that the `if` on line 4",), "3", "logic"),
        (("4th time that the `if` on line 4",), "2", "logic"),
        (("how many times", "line 6"), "2", "logic"),
        (("has ended, whether by `break`", "`seen`"), "[21, 13, 44]", "boundary state"),
        (("last iteration", "`total`"), "13", "boundary state"),
    ],
)
def test_each_kind_gives_the_answer_worked_by_hand(walk, execute, words, answer, dimensions):
    probe = evaluated(the(walk, *words), execute)
    assert (probe.answer, sorted(probe.dimensions)) == (answer, dimensions.split())
    assert objection(probe, execute) is None


def test_an_edge_index_is_an_end_of_the_list(walk, execute):
    whole = the(walk, "has ended", "`seen`")
    edges = [evaluated(edge_of(whole, Random(seed)), execute) for seed in range(4)]
    assert {(e.subject, e.answer) for e in edges} == {("seen[0]", "21"), ("seen[-1]", "44")}
    assert all(f"`{e.subject}`?" in e.text and not objection(e, execute) for e in edges)


@pytest.mark.parametrize("slip", [{"answer": "45"}, {"visit": 1}, {"visits": 3}])
def test_a_wrong_answer_moment_or_count_is_not_confirmed(walk, execute, slip):
    probe = replace(the(walk, "after line 7", "last time", "of `total`"), **slip)
    assert objection(probe, execute).reason == "a probe is not confirmed"


def test_a_moment_that_recursion_lets_one_count_in_two_orders_is_refused(execute):
    probes = every_probe(traced(execute, RECURSIVE, INPUTS[0]))
    assert objection(the(probes, "after line 6", "last time"), execute)
    assert not objection(the(probes, "after line 5", "last time"), execute)


def test_a_state_that_depends_on_the_hash_seed_is_refused(execute):
    code = "def f(s):\n    order = list(set(s))\n    return len(order)"
    assert objection(the(every_probe(traced(execute, code, "'abcdef'")), "`order`?"), execute)


def test_iteration_and_ending_are_said_only_where_they_mean_one_thing(execute):
    code = """def f(n):
    t = 0
    for a in range(n):
        for b in range(n):
            t += a * b + 2
        if t > 20:
            return t"""
    texts = "\n".join(every_probe(traced(execute, code, "4")))
    assert "last iteration of the `for` loop on line 3" in texts
    assert "last iteration of the `for` loop on line 4" not in texts
    assert "line 4 as a whole has ended for the last time" in texts
    assert "line 3 as a whole" not in texts


def test_the_iterations_of_while_true_are_not_counted(execute):
    code = "def f(n):\n while True:\n  if not n:\n   break\n  n //= 3\n return n"
    probes = every_probe(traced(execute, code, "100"))
    assert not [text for text in probes if "iteration" in text]
    assert the(probes, "how many times", "found truthy").answer == "1"


def test_a_generators_loop_has_no_ending_to_ask_about(execute):
    code = "def g(n):\n for i in range(n):\n  n += i\n  yield n\nf = lambda: [*zip(g(3), g(5))]"
    texts = "\n".join(every_probe(traced(execute, code, "")))
    assert "after line 3" in texts and "has ended" not in texts


def test_scripts_and_methods_are_probed(execute):
    script = "t = 2\nfor w in input().split():\n    t *= int(w)\nprint(t + 1)"
    method = "class S:\n def m(self, n):\n  self.t = 2\n  for w in n:\n   self.t *= w\n  return 0"
    for case in (
        traced(execute, script, "'3 5 7\\n'", SCRIPT),
        traced(execute, method, "[3, 5, 7]", "S().m"),
    ):
        probe = the(every_probe(case), "last iteration")
        assert (probe.answer, objection(probe, execute)) == ("30", None)


@pytest.mark.parametrize(
    ("answer", "allowed"),
    [
        *[(text, False) for text in ("[7, -2, 8, 11, 50]", "11", "-2", "30", "[8]", "5")],  # input
        *[(text, False) for text in ("3000", "40", "0", "[]", "True")],  # output, constants
        *[(text, False) for text in ("0.30000000000000004", "deque([21])", "<Node>")],
        *[(text, True) for text in ("44", "[21, 13]", "2.5", "'x'")],
    ],
)
def test_an_answer_that_can_be_copied_or_not_plainly_written_is_left_out(walk, answer, allowed):
    probe = replace(the(walk, "last iteration", "`total`"), answer=answer)
    assert Visible(probe.case).allows(probe) is allowed


def test_yes_and_no_are_balanced(execute):
    case, balance = traced(execute, LOOP, INPUTS[0]), Balance()
    drawn = [each for seed in range(5) for each in draw([case], 6, Random(seed), execute)[0]]
    counts = Counter(p.answer for p in map(balance.pick, drawn) if p.form == "truth")
    assert counts["True"] >= 2 and abs(counts["True"] - counts["False"]) <= 1


@pytest.mark.parametrize(
    ("words", "said", "verdict"),
    [
        (("last iteration", "`total`"), "[ANSWER]total = 13[/ANSWER]", "correct"),
        (("last iteration", "`total`"), "[ANSWER]total = 44[/ANSWER]", "wrong"),
        (("last iteration", "`total`"), "[ANSWER]3000[/ANSWER]", "wrong"),
        (("2nd time that the condition on line 4",), "[ANSWER]Yes[/ANSWER]", "correct"),
        (("2nd time that the condition on line 4",), "[ANSWER]true[/ANSWER]", "correct"),
        (("2nd time that the condition on line 4",), "false.", "wrong"),
        (("2nd time that the condition on line 4",), "[ANSWER]True or False[/ANSWER]", "unparsed"),
    ],
)
def test_answers_are_read_in_the_forms_that_a_probe_invites(walk, execute, words, said, verdict):
    question = probe_question(the(walk, *words), "direct", {})
    assert grade_answer(question, Response((Turn("", "", said),)), execute).verdict == verdict


@pytest.mark.parametrize(
    ("words", "said", "rule"),
    [
        (("last iteration", "`total`"), "[ANSWER]total = 13[/ANSWER]", "tags"),
        (("last iteration", "`total`"), "total = 13", "bare"),
        (("2nd time that the condition on line 4",), "[ANSWER]Yes[/ANSWER]", "tags"),
        (("2nd time that the condition on line 4",), "Yes.", "bare"),
    ],
)
def test_only_a_marked_answer_to_a_probe_is_strict(walk, execute, words, said, rule):
    question = probe_question(the(walk, *words), "direct", {})
    found = grade(STUDY, question, Response((Turn("", "", said),)), execute)
    assert (found.verdict, found.read_by, found.strict) == ("correct", rule, rule == "tags")
