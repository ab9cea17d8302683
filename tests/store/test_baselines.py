from dataclasses import replace

import pytest

from deskcheck.records import Case, Program
from deskcheck.sandbox.protocol import Outcome
from deskcheck.studies.output.prompts import Style, output_question
from tests.support import oracle, rows, run_questions

# A program's original call, and then its mutated ones.
CALLS = {
    "a": [("'x', 1", "1"), ("'y', 2", "2"), ("'z', 1", "True"), ("'', 0", "KeyError")],
    "b": [('"p", 5', "'p'"), ("'q', 7", "7.0"), ("'p', 3", "'p'"), ("'r', 1.0", "1.0")],
}


def test_the_view_agrees_with_a_table_worked_by_hand(tmp_path, execute):
    cases = []
    for name, calls in CALLS.items():
        program = Program(name, f"# {name}", "f", name)
        for place, (text, result) in enumerate(calls):
            outcome = Outcome(raises=result) if result == "KeyError" else Outcome(value=result)
            cases.append(Case(program, text, outcome, "mutated" if place else "regular"))
    cases.append(replace(cases[0], program=Program("a", "# mixed", "f", "a", "mix")))
    made = [output_question(case, Style(name="direct")) for case in cases]
    db = run_questions(tmp_path, execute, "robustness", made, {"m": oracle})
    columns = "perturbed, input_kind, questions, commonest, echo, original, best"
    found = db.sql(f"SELECT {columns} FROM baselines ORDER BY ALL").fetchall()
    assert found == (
        [
            (False, "all", 2, 1 / 2, 1 / 2, None, 1 / 2),
            (False, "regular", 2, 1 / 2, 1 / 2, None, 1 / 2),
            (True, "all", 7, 3 / 7, 5 / 7, 3 / 7, 5 / 7),
            (True, "mutated", 6, 2 / 6, 4 / 6, 2 / 6, 4 / 6),
            (True, "regular", 1, 1, 1, 1, 1),
        ]
    )

    # A model that gives that answer scores what the view says.
    [row] = rows(db, "FROM baselines WHERE perturbed AND input_kind = 'all'")
    constant = {"constant": lambda _: f"[ANSWER]{row['commonest_answer']}[/ANSWER]"}
    db = run_questions(tmp_path, execute, "robustness", made, constant)
    scored = db.sql("SELECT accuracy FROM accuracy WHERE perturbed AND model = 'constant'")
    assert scored.fetchall() == [(pytest.approx(row["commonest"]),)]
