import random

import pytest

from deskcheck.languages.vm.comparison import FieldScore, first_deviation, score_fields, slips
from deskcheck.languages.vm.generator import TIERS, Shape, generate
from deskcheck.languages.vm.notation import write_trace
from deskcheck.languages.vm.reader import read_states
from deskcheck.studies.vm.tasks import excerpt
from tests.languages.vm.planting import KINDS, plant

SUM = excerpt("CONST R1, 5\nADD R2, R1, 1\nADD R3, R2, 1\nCONST R2, 0\nCONST R3, 0\nHALT")


@pytest.fixture(scope="module")
def truths():
    return [excerpt(each.source) for each in generate(3, Shape(), TIERS, 12)]


def claim(text):
    return read_states(text, SUM.program, SUM.before)


@pytest.mark.parametrize("kind", KINDS)
def test_a_planted_fault_is_found_at_its_step_and_by_its_kind(truths, kind):
    chance, found, cancelled = random.Random(kind), 0, 0
    while found < 150:
        truth = chance.choice(truths)
        if planted := plant(truth, kind, chance):
            step, claimed = planted
            if found % 10 == 0:
                text = write_trace(truth.program, claimed)
                assert read_states(text, truth.program, truth.before) == claimed
            deviation = first_deviation(truth, claimed)
            assert (deviation.step, deviation.kind) == (step, kind)
            found += 1
            cancelled += claimed[-1] == truth.states[-1]
    assert cancelled > 0


def test_a_true_trace_has_no_deviation_and_no_slip(truths):
    for truth in truths:
        assert first_deviation(truth, truth.states) is None
        assert list(slips(truth, truth.states)) == [False] * len(truth.steps)


def test_one_slip_carried_forward_is_told_from_many():
    end = "S4 IP=4 R2=0 S5 IP=5 R3=0 S6 HALTED=1"
    once = claim(f"S1 IP=1 R1=5 S2 IP=2 R2=7 S3 IP=3 R3=8 {end}")
    twice = claim(f"S1 IP=1 R1=5 S2 IP=2 R2=7 S3 IP=3 R3=7 {end}")
    assert list(slips(SUM, once)) == [False, True, False, False, False, False]
    assert list(slips(SUM, twice)) == [False, True, True, False, False, False]
    assert once[-1] == SUM.states[-1]
    deviation = first_deviation(SUM, once)
    assert (deviation.field, deviation.true_step.instruction.text) == ("R2", "ADD R2, R1, 1")


def test_a_trace_that_breaks_off_has_a_missing_step():
    claimed = SUM.states[:2]
    deviation = first_deviation(SUM, claimed)
    assert (deviation.step, deviation.kind) == (3, "missing_step")
    assert list(slips(SUM, claimed)) == [False, False, True]


def test_several_skipped_steps_are_missing_steps():
    assert first_deviation(SUM, [SUM.states[0], *SUM.states[4:]]).kind == "missing_step"


def test_a_wrong_result_explains_its_wrong_flags():
    deviation = first_deviation(SUM, claim("IP=1 R1=5\nIP=2 R2=0 Z=1"))
    assert (deviation.kind, deviation.field) == ("register", "R2")


@pytest.mark.parametrize("nonsense", ["R1=?", "IP=-4", "IP=x", "Z=7", "STACK=oops", "R1=99999999"])
def test_steps_are_judged_from_any_state_that_a_model_can_write(nonsense):
    claimed = claim(f"S1 IP=1 R1=5 {nonsense} S2 IP=2 R2=6")
    assert next(slips(SUM, claimed)) and len(list(slips(SUM, claimed))) == 3


def test_copying_gets_most_fields_and_none_that_change():
    copies = [SUM.before, *SUM.states[:-1]]
    assert score_fields(SUM.program, SUM.before, SUM.states, copies) == FieldScore(90, 79, 11, 0)
