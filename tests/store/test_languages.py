import pytest

from deskcheck.records import Case, Program
from deskcheck.sandbox.protocol import Outcome
from deskcheck.studies.output.prompts import StyleOptions, output_question
from tests.support import rows, run_questions, tag


def asked(language, family, input, value):
    program = Program(f"{family}.{language}", f"{family} {input}", "f", family, language=language)
    return output_question(Case(program, input, Outcome(value=value)), StyleOptions().styles[0])


def test_a_language_is_paired_with_python_where_input_and_result_are_the_same(tmp_path, execute):
    questions = [
        asked("python", "a", "{'k': (1, 2)}", "1"),
        asked("python", "b", "-7", "1.0"),
        asked("python", "c", "-7", "-4"),
        asked("python", "d", "2", "1"),
        asked("java", "a", 'Map.of("k", Pair.with(1L, 2L))', "1L"),
        asked("java", "b", "-7", "1"),
        asked("java", "c", "-7", "-3"),  # another result
        asked("java", "d", "3", "1"),  # another input
        asked("java", "e", "-7", "1"),  # the values of `b`, but another problem
    ]

    def model(asked):
        wrong = asked.question.case.program.problem in ("b.java", "c.python", "d.python")
        return tag("9" if wrong else asked.question.expected)

    views = run_questions(tmp_path, execute, "output", questions, {"m": model})
    java, python = rows(views, "FROM languages ORDER BY language")
    assert (python["n"], python["accuracy"], python["delta"]) == (4, 0.5, None)
    assert (java["n"], java["accuracy"]) == (5, pytest.approx(0.8))
    paired = [java[name] for name in ("paired_n", "paired_accuracy", "python_accuracy", "delta")]
    assert paired == [2, 0.5, 1.0, -0.5]
    assert java["delta_ci_low"] < -0.5 < java["delta_ci_high"]
