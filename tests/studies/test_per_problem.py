import ast

import pytest

from deskcheck.records import Exclusion
from deskcheck.sandbox.protocol import serial
from deskcheck.studies import STUDIES
from deskcheck.studies.per_problem import per_problem
from deskcheck.studies.study import Context
from tests.support import problem

FINE = problem("fine", "def f(x):\n    return x + 1", "3")
CHAIN = problem("chain", "def f(x):\n    return x" + " + 1" * 700, "3")


def test_a_program_too_deep_to_walk_is_excluded_and_the_rest_go_on(context):
    def rewritten(given, execute):
        return [ast.unparse(ast.parse(given.program.code))]

    excluded, kept = per_problem(rewritten, [CHAIN, FINE], context)
    assert (excluded.problem, kept) == ("chain", FINE.program.code)
    assert "RecursionError" in excluded.detail


@pytest.mark.parametrize("name", ["output", "input", "tiers", "robustness", "exceptions"])
def test_a_program_that_does_not_parse_is_excluded_with_its_reason(context, name):
    study = STUDIES[name]
    made = list(study.questions([problem("bad", "def f(:", "1"), FINE], study.options(), context))
    reasons = {item.reason for item in made if isinstance(item, Exclusion)}
    assert "the program does not load" in reasons
    assert {i.case.program.problem for i in made if not isinstance(i, Exclusion)} == {"fine"}


@pytest.mark.parametrize("name", ["robustness", "exceptions"])
def test_a_fault_in_making_one_programs_inputs_does_not_stop_the_study(execute, name):
    def failing(requests):
        if any(request.code == CHAIN.program.code for request in requests):
            raise RecursionError
        return execute(requests)

    study = STUDIES[name]
    first, *rest = study.questions([CHAIN, FINE], study.options(), Context(0, serial(failing)))
    assert (first.problem, first.reason) == ("chain", "its questions could not be made")
    assert {i.case.program.problem for i in rest if not isinstance(i, Exclusion)} == {"fine"}
