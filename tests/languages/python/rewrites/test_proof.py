import os
import subprocess
import sys

import pytest

from deskcheck.datasets import DatasetEntry, load
from deskcheck.languages import rewriting
from deskcheck.languages.inputs import mutated_cases
from deskcheck.languages.python.rewrites import BUILT_IN, Rewrite, proof, proved
from deskcheck.records import Case, Example, Exclusion, Fault, Program
from deskcheck.truth import own_cases, settle

HALF = Program("half", "def f(x):\n    return 4 // x", "f", "half")


def prove(monkeypatch, execute, apply):
    monkeypatch.setattr(proof, "REWRITES", {"planted": Rewrite(apply, structural=True)})
    cases = settle(HALF, [Example("2"), Example("0")], execute)
    return proved(HALF, cases, ["planted"], 0, execute)[0]


@pytest.mark.parametrize(
    ("body", "reason", "on"),
    [
        ("4 / x", rewriting.DIFFERS, "2"),  # equal by ==, but a float
        ("4 // x if x else [][0]", rewriting.DIFFERS, "0"),  # another exception, on a later input
        ("4 //", rewriting.DIFFERS, "2"),
        ("'a' * 2_000_000", rewriting.UNFINISHED, "2"),
        ("4 // x", rewriting.UNCHANGED, None),
    ],
)
def test_a_faulty_rewrite_is_dropped_with_its_reason(monkeypatch, execute, body, reason, on):
    made = prove(monkeypatch, execute, lambda source, _: source.text.replace("4 // x", body))
    assert (made.reason, made.variant, made.input) == (reason, "planted", on)


def test_a_rewrite_that_crashes_costs_one_program(monkeypatch, execute):
    made = prove(monkeypatch, execute, lambda source, random: 1 // 0)
    assert (type(made), made.detail[:17]) == (Fault, "ZeroDivisionError")


def test_nothing_is_proved_on_no_inputs(execute):
    assert proved(HALF, [], ["dead_code"], 0, execute)[0].reason == rewriting.UNPROVABLE


@pytest.mark.parametrize(
    ("format", "path", "limit"),
    [
        ("cruxeval", "cruxeval/cruxeval.jsonl", 25),
        ("humanevalplus", "humanevalplus/HumanEvalPlus-Mini.jsonl.gz", 10),
        ("livecodebench", "livecodebench/solutions.jsonl", 6),
    ],
)
def test_rewrites_of_public_programs_agree_with_execution(shared, execute, format, path, limit):
    entry = DatasetEntry.model_validate({"format": format, "path": str(shared / "data" / path)})
    made = []
    for problem in load(entry, limit=limit).problems:
        cases = [case for case in own_cases(problem, execute) if isinstance(case, Case)][:2]
        cases += mutated_cases(problem, cases[0], 3, 0, execute)
        made += proved(problem.program, cases, list(BUILT_IN), 0, execute)
    assert [m for m in made if isinstance(m, Exclusion) and m.reason != rewriting.UNCHANGED] == []
    assert sum(isinstance(m, Program) for m in made) >= 5 * limit


def test_the_text_depends_on_the_seed_and_not_on_the_hash_seed():
    script = """
import sys
from deskcheck.languages.python.rewrites import BUILT_IN, proved
from deskcheck.records import Case, Program
from deskcheck.sandbox.protocol import Outcome
code = "def f(a, b, c):\\n    r = []\\n    for x in a:\\n        r.append(x + b * c)\\n    return r"
case = Case(Program("p", code, "f", "p"), "[1], 2, 3", Outcome(value="[7]"))
print(proved(case.program, [case], list(BUILT_IN), int(sys.argv[1]), lambda _: [case.outcome]))
"""

    def text(seed, hash_seed):
        environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
        return subprocess.check_output([sys.executable, "-c", script, seed], env=environment)

    assert text("0", "1") == text("0", "2") != text("1", "1")
