import re
from dataclasses import replace

import pytest

from deskcheck.errors import BadInput
from deskcheck.languages.vm.isa import OPCODES, ErrorCode
from deskcheck.languages.vm.notation import write_fields
from deskcheck.records import Response, Turn
from deskcheck.settings import parse
from deskcheck.studies.study import Context
from deskcheck.studies.vm import STUDY, Options, questions
from deskcheck.studies.vm.grading import asked_states
from deskcheck.studies.vm.side_by_side import side_by_side
from deskcheck.studies.vm.tasks import truth_of
from tests.languages.vm.naive import Naive
from tests.studies.vm.written import ask
from tests.support import tag

CONTEXT = Context(0, map=None)
COUNT = "CONST R1, 5\nADD R1, R1, 1\nADD R2, R1, 1\nCONST R1, 0\nHALT"


@pytest.fixture(scope="module")
def made():
    return [
        *questions([], Options(per_tier=12), CONTEXT),
        *questions([], Options(tiers=["instruction"], tasks=["vm_step", "vm_final"]), CONTEXT),
    ]


def said(*texts):
    return Response(tuple(Turn("", "", text) for text in texts))


def prompt(question):
    return question.messages[-1]["content"]


def roll_out(question, model):
    response, asked = said(), question.messages
    while asked:
        response = replace(response, turns=(*response.turns, Turn("", "", model(asked))))
        asked = STUDY.follow_up(question, response, None)
    return response


def naive_model(messages):
    (state,) = Naive.from_prompt(messages[-1]["content"]).run(1)
    return tag(write_fields(state, state))


def test_expected_is_a_correct_answer_to_every_question(made):
    assert {question.task for question in made} == {"vm_step", "vm_final", "vm_trace", "vm_rollout"}
    for question in made:
        response = said(tag(question.expected))
        grade = STUDY.judge(question, response, None)
        assert (grade.verdict, grade.exact, grade.answer) == ("correct", True, question.expected)
        assert grade.details["changed_right"] == question.details["changed"] > 0
        assert not question.interactive or STUDY.follow_up(question, response, None) is None


def test_an_empty_or_echoed_answer_is_never_correct(made):
    for question in made:
        assert STUDY.judge(question, said(tag("")), None).verdict == "unparsed"
        assert STUDY.judge(question, said(prompt(question)), None).verdict != "correct"


def test_the_answer_can_be_rebuilt_from_the_prompt_alone(made):
    for question in made:
        rebuilt = Naive.from_prompt(prompt(question)).run(1 if question.task == "vm_step" else None)
        true = asked_states(truth_of(question), question.task)
        assert (rebuilt[-1:] if question.task == "vm_final" else rebuilt) == true, prompt(question)
        assert true[-1]["ERROR"] == "NONE" or f"- {true[-1]['ERROR']}:" in prompt(question)


def test_a_prompt_describes_just_the_instructions_that_it_shows(made):
    for question in made:
        shown = set(re.findall(r"^\d+: (\w+)", prompt(question), re.M))
        described = {name for name, op in OPCODES.items() if f"- {op.form}:" in prompt(question)}
        assert shown == described


def test_a_prompt_does_not_give_a_fault_away(made):
    seen = {}
    for question in made:
        text = prompt(question)
        opcodes = frozenset(re.findall(r"^\d+: (\w+)", text, re.M))
        faults = [fault for fault in ErrorCode if fault in text]
        assert seen.setdefault((question.task, opcodes), faults) == faults
        assert set(re.findall(r"^(?:Step limit|Stack size): (\d+)", text, re.M)) <= {"64", "8"}


def test_each_turn_of_a_rollout_can_be_answered_alone(made):
    for question in [question for question in made if question.interactive][:24]:
        response = roll_out(question, naive_model)
        assert len(response.turns) == question.details["steps"]
        assert STUDY.judge(question, response, None).verdict == "correct"


def test_a_rollout_goes_on_from_the_models_own_mistake():
    question, seen = ask(COUNT, "vm_rollout"), []

    def slips_once(messages):
        seen.append(messages[-1]["content"])
        return "IP=2 R1=7" if len(seen) == 2 else naive_model(messages)

    details = STUDY.judge(question, roll_out(question, slips_once), None).details
    assert "R1=7" in seen[2] and "Steps taken: 2" in seen[2]
    assert (details["survived"], details["slips"], details["kind"]) == (1, 1, "register")


@pytest.mark.parametrize(
    ("reply", "turns", "verdict"),
    [("IP=0", 5, "wrong"), ("HALTED=1", 1, "wrong"), ("R1=?", 1, "wrong"), ("no", 1, "unparsed")],
)
def test_a_rollout_always_ends(reply, turns, verdict):
    question = ask(COUNT, "vm_rollout")
    response = roll_out(question, lambda messages: reply)
    assert (len(response.turns), STUDY.judge(question, response, None).verdict) == (turns, verdict)


def test_a_rollout_that_falls_silent_keeps_the_steps_it_survived():
    grade = STUDY.judge(ask(COUNT, "vm_rollout"), said("IP=1 R1=5\nIP=2 R1=6", "sorry"), None)
    assert (grade.details["survived"], grade.details["kind"]) == (2, "missing_step")


@pytest.mark.parametrize(("five", "evaluated"), [("5", True), ("0x5", False)])
def test_another_base_in_any_turn_of_a_rollout_is_not_fully_evaluated(five, evaluated):
    turns = f"IP=1 R1={five}", "IP=2 R1=6", "IP=3 R2=7", "IP=4 R1=0", "HALTED=1"
    grade = STUDY.judge(ask(COUNT, "vm_rollout"), said(*map(tag, turns)), None)
    assert (grade.verdict, grade.evaluated) == ("correct", evaluated)


def test_only_the_last_answer_block_counts():
    question = ask(COUNT, "vm_step")
    right, wrong = tag("IP=1 R1=5"), tag("IP=1 R1=6")
    assert STUDY.judge(question, said(f"R2=9 {wrong} no: {right}"), None).verdict == "correct"
    assert STUDY.judge(question, said(f"{right} no: {wrong}"), None).verdict == "wrong"


def test_both_traces_are_shown_side_by_side():
    response = said("IP=1 R1=5\nIP=2 R1=7\nIP=3 R2=8\nIP=4 R1=1")
    assert side_by_side(ask(COUNT, "vm_trace"), response).text().splitlines()[:8] == [
        "    step  instruction    true       model",
        "    1     CONST R1, 5    IP=1 R1=5  IP=1 R1=5",
        ">>  2     ADD R1, R1, 1  IP=2 R1=6  IP=2 R1=7",
        "~   3     ADD R2, R1, 1  IP=3 R2=7  IP=3 R2=8",
        "x   4     CONST R1, 0    IP=4 R1=0  IP=4 R1=1",
        "x   5     HALT           HALTED=1   -",
        "",
        ">> First deviation: step 2, register, in R1.",
    ]


@pytest.mark.parametrize("task", ["vm_step", "vm_final", "vm_trace", "vm_rollout"])
def test_any_response_can_be_shown(task):
    question = ask(COUNT, task)
    assert "No state" in side_by_side(question, Response((), "failed")).text()
    assert "agrees" in side_by_side(question, said(question.expected)).text()
    assert sum(row.first for row in side_by_side(question, said("R5=1")).rows) == 1


def test_twins_share_a_family_and_a_limit_counts_programs():
    options = Options(tiers=["concurrency"], tasks=["vm_final"])
    one, other = (q.case.program for q in questions([], options, replace(CONTEXT, limit=2)))
    assert one.family == other.family and one.problem != other.problem


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tiers": ["loops"]}, 'unknown tier "loops"; did you mean "loop"?'),
        ({"tasks": []}, "one or more of vm_step"),
        ({"styles": ["coc"]}, 'unknown style "coc"'),
        ({"depth": 9}, "a depth of 9 needs a length of at least 9"),
        ({"nesting": 4}, "nesting"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        parse(Options, options, "vm")
