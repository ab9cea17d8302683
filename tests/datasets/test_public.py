import json
from functools import cache

import pytest

from deskcheck.cli import main
from deskcheck.datasets import DatasetEntry, load
from deskcheck.languages.python.imports import missing_imports
from deskcheck.languages.python.scripts import Script, split_script
from deskcheck.records import Case
from deskcheck.truth import own_cases


@pytest.fixture(scope="module")
def problems(shared):
    @cache
    def problems(name):
        dataset = load(DatasetEntry(format=name, path=shared / "data" / name))
        return {problem.program.problem: problem for problem in dataset.problems}

    return problems


def test_every_starter_program_does_what_it_states(execute):
    starter = load(DatasetEntry.model_validate("starter"))
    settled = [case for problem in starter.problems for case in own_cases(problem, execute)]
    assert [type(case) for case in settled] == [Case] * 40
    assert sum(bool(case.outcome.raises) for case in settled) == 5


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("cruxeval", 800),
        ("humaneval", 164),
        ("humanevalplus", 164),
        ("mbppplus", 378),
        ("livecodebench", 60),
        ("execbench", 427),
    ],
)
def test_a_public_set_loads_whole_and_runs(problems, execute, name, count):
    everything = list(problems(name).values())
    assert len(everything) == count
    for problem in (everything[0], everything[-1]):
        assert {type(case) for case in own_cases(problem, execute)} == {Case}


@pytest.mark.parametrize("name", ["humaneval", "humanevalplus", "execbench"])
def test_worked_examples_are_not_shown_and_families_agree(problems, name):
    assert not any(">>> " in problem.program.code for problem in problems(name).values())
    assert problems(name)["HumanEval/10"].program.family == "HumanEval/10"


def test_mbpp_gets_back_the_types_that_json_lost(problems):
    mbpp = problems("mbppplus")
    assert mbpp["Mbpp/2"].examples[0].input == "(3, 4, 5, 6), (5, 7, 4, 10)"
    assert mbpp["Mbpp/2"].spares[0].input == "(), ()"
    assert mbpp["Mbpp/124"].examples[0].input == "0, complex(0.0, 1.0)"
    assert mbpp["Mbpp/301"].examples[2].input == "{1: 'Sun', 2: {3: {4: 'Mon'}}}"


def test_execbench_gathers_a_programs_rows_by_kind(problems):
    kinds = [example.kind for example in problems("execbench")["sample_6"].examples]
    assert kinds == ["regular"] * 5 + ["edge"] * 5 + ["invalid"] * 2


def test_only_the_imports_that_are_needed_are_added():
    code = "def f(xs: List[int], inf):\n    return pow(inf, 2, 3), Counter(xs), bisect.insort"
    expected = ["import bisect", "from collections import Counter", "from typing import List"]
    assert missing_imports(code) == expected


def test_a_script_is_split_at_its_final_print():
    script = split_script("def f(x, k): return x\nprint ( f ( [ 1 , 2 ] , k = 'é' ) )")
    assert script == Script("def f(x, k): return x", "f", "[1, 2], k='é'")


def test_the_command_lists_formats_and_reads_one(capsys):
    assert main(["datasets"]) == main(["datasets", "starter"]) == 0
    printed = capsys.readouterr().out
    assert "mbppplus" in printed
    assert "starter: 40 programs, 40 inputs, 0 rows excluded" in printed


def test_humanevalplus_is_checked_against_the_results_in_its_tests(problems):
    first = problems("humanevalplus")["HumanEval/2"].examples[0]
    assert (first.input, first.output) == ("3.5", "0.5")


def test_an_execbench_row_that_calls_another_function_says_so(tmp_path):
    code = "def f(x): return x\ndef g(x): return -x\n"
    rows = [{"q_id": "a", "code": f"{code}print({call})"} for call in ("f(1)", "f(2)", "g(3)")]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    [exclusion] = load(DatasetEntry(format="execbench", path=tmp_path)).exclusions
    assert exclusion.reason == "the row calls another function"
