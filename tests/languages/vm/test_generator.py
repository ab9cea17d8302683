import re
from dataclasses import replace
from itertools import groupby, product

import pytest

from deskcheck.languages.vm.assembler import assemble
from deskcheck.languages.vm.generator import TIERS, Shape, generate
from deskcheck.languages.vm.isa import OPCODES, ErrorCode
from deskcheck.languages.vm.machine import run
from tests.languages.vm.naive import Naive


@pytest.fixture(scope="module")
def made():
    return list(generate(0, Shape(), TIERS, 60))


def result(program):
    last = list(run(program))[-1].state
    return {name: held for name, held in last.items() if name.startswith(("OUT", "M[", "ERROR"))}


def sources(tier, shape, count=8):
    return [each.source for each in generate(1, shape, [tier], count)]


def test_generated_programs_run_as_on_a_naive_interpreter(made):
    for each in made:
        steps = run(assemble(each.source))
        assert [step.state for step in steps] == Naive.from_source(each.source).run(), each.source


def test_every_opcode_and_every_fault_is_generated(made):
    steps = [step for each in made for step in run(assemble(each.source))]
    assert {step.opcode for step in steps if step.state["ERROR"] == "NONE"} == set(OPCODES)
    assert {step.state["ERROR"] for step in steps} == {"NONE", *ErrorCode}


def test_fifty_programs_of_the_instruction_tier_cover_every_opcode():
    firsts = [next(run(assemble(source))) for source in sources("instruction", Shape(), 50)]
    assert {step.opcode for step in firsts if step.state["ERROR"] == "NONE"} == set(OPCODES)


def test_programs_are_distinct_and_follow_from_the_seed(made):
    assert len({each.source for each in made}) == len({each.name for each in made}) == 480
    assert list(generate(0, Shape(), TIERS, 5)) == made[:40]
    assert not {each.source for each in generate(1, Shape(), TIERS, 5)} & {m.source for m in made}


def test_a_limit_is_spread_over_the_tiers_and_keeps_its_members(made):
    assert list(generate(0, Shape(), TIERS, 60, limit=11)) == made[:11]
    assert [each.tier for each in made[:8]] == list(TIERS)


@pytest.mark.parametrize(
    ("tier", "feature", "without"),
    [
        ("loop", r"J\w+ LOOP0", "NOP"),
        ("call", r"CALL F0(?=\n +ADD R0)", "NOP"),
        ("recursion", r"CALL F(?=\n +POP)", "NOP"),
    ],
)
def test_the_result_needs_the_tiers_feature(made, tier, feature, without):
    for each in (each for each in made if each.tier == tier):
        ablated = re.sub(feature, without, each.source, count=1)
        assert result(assemble(ablated)) != result(assemble(each.source)), each.source


def test_the_two_arms_of_a_branch_give_different_results(made):
    for each in (each for each in made if each.tier == "branch"):
        always, never = (re.sub(r"J\w+ ELSE0", arm, each.source) for arm in ("JMP ELSE0", "NOP"))
        assert result(assemble(always)) != result(assemble(never)), each.source


def test_a_pointer_is_followed_to_several_cells(made):
    for each in (each for each in made if each.tier == "pointer"):
        steps = run(assemble(each.source))
        assert len({s.state["R5"] for s in steps if s.instruction.text == "LOAD R4, [R5]"}) > 1


def test_a_race_depends_on_the_schedule_and_its_twins_do_not(made):
    schedules = [(0, 1), (1, 1, 0), (0,) * 40 + (1,), (1,) * 40 + (0,)]
    threaded = [each for each in made if each.tier == "concurrency"]
    for _, twins in groupby(threaded, lambda each: each.family):
        for place, each in enumerate(twins):
            program = assemble(each.source)
            results = [result(replace(program, schedule=order)) for order in schedules]
            assert any(other != result(program) for other in results) == (place == 0), each.source
    assert {"race", "locked", "fetch_and_add", "crossed_locks"} <= {each.form for each in threaded}


def test_flag_edges_come_up_often(made):
    steps = [step for each in made for step in run(assemble(each.source))]
    setting = [
        s.state for s in steps if s.opcode in ("ADD", "SUB", "MUL", "CMP") and "Z" in s.state
    ]
    share = {flag: sum(state[flag] for state in setting) / len(setting) for flag in "ZNC"}
    assert share["Z"] > 0.02 and share["N"] > 0.25 and share["C"] > 0.25


@pytest.mark.parametrize(("length", "depth"), [(1, 1), (6, 1), (6, 6), (20, 4)])
def test_length_and_depth_are_what_was_asked(length, depth):
    plain = [s for s in sources("straight_line", Shape(length, 1, depth)) if "MOD R0" not in s]
    assert plain
    for source in plain:
        chains, counted, written = {}, 0, 0
        for each in assemble(source).instructions:
            if each.opcode.flags:
                chains[each.operands[0]] = chains[each.operands[1]] + 1
                counted += 1
            elif each.opcode.name == "WRITE":
                assert chains[each.operands[1]] <= depth
                written += chains.pop(each.operands[1])
            elif each.operands:
                chains[each.operands[0]] = 0
        assert counted == written == length  # all that is computed is used
        assert source.count("WRITE") == -(-length // depth)


@pytest.mark.parametrize("nesting", [1, 2, 3])
def test_nesting_is_what_was_asked(nesting):
    shape = Shape(nesting=nesting)
    for tier, mark in {"branch": r"ELSE\d:", "loop": r"LOOP\d:", "call": r"F\d:"}.items():
        assert {len(re.findall(mark, source)) for source in sources(tier, shape)} == {nesting}
    assert {source.count("LOAD R4") for source in sources("pointer", shape)} == {nesting}
    assert {assemble(source).threads for source in sources("concurrency", shape)} == {nesting + 1}
    for source in sources("recursion", shape):
        assert sum(step.opcode == "CALL" for step in run(assemble(source))) > 2 * nesting


def test_every_tier_has_programs_at_the_corners_of_the_settings():
    for (length, depth), nesting in product([(1, 1), (40, 1), (40, 40)], [1, 3]):
        assert len(list(generate(2, Shape(length, nesting, depth), TIERS, 2))) == 16
