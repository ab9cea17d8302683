from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskcheck.errors import BadInput
from deskcheck.languages.vm.assembler import assemble
from deskcheck.languages.vm.isa import OPCODES
from deskcheck.languages.vm.machine import run
from deskcheck.languages.vm.specification import reference
from tests.languages.vm.naive import Naive

EDGES = st.sampled_from([0, 1, -1, 2, 15, 16, 17, 255, 256, 32767, -32768])
NUMBERS = (EDGES | st.integers(-32768, 32767)).map(str)
REGISTERS = st.sampled_from(["R0", "R1", "R2", "R7"])
OPERANDS = {
    "d": REGISTERS,
    "a": REGISTERS | NUMBERS,
    "b": REGISTERS | NUMBERS,
    "k": NUMBERS | st.just("70000"),
    "[m]": st.sampled_from(["[0]", "[1]", "[255]", "[256]", "[R7]", "[R7+1]", "[R0-1]"]),
    "label": st.sampled_from(["A", "B", "C"]),
    **{
        f"{sort}[k]": st.sampled_from([f"{sort}[0]", f"{sort}[1]"])
        for sort in ("input", "output", "lock")
    },
}


def lines_of(opcode):
    operands = st.tuples(*(OPERANDS[kind] for kind in opcode.operands))
    return operands.map(lambda words: f"{opcode.name} {', '.join(words)}".strip())


BLOCKS = st.lists(st.one_of(*map(lines_of, OPCODES.values())), min_size=1, max_size=5)
THREADS = st.sampled_from(
    ["", ".threads A, B\n.schedule 1, 0, 0", ".threads A, A, C\n.schedule 2, 0, 1, 0"]
)


def states(source):
    return [step.state for step in run(assemble(source))]


@settings(max_examples=250)
@given(BLOCKS, BLOCKS, BLOCKS, THREADS)
def test_any_program_runs_as_on_a_naive_interpreter(a, b, c, threads):
    lines = [".limit 30", ".stack 3", ".input -5", threads, "A:", *a, "B:", *b, "C:", *c]
    source = "\n".join(lines)
    assert states(source) == Naive.from_source(source).run()


@pytest.mark.parametrize("name", [n for n, op in OPCODES.items() if op.operands == ("d", "a", "b")])
def test_arithmetic_agrees_with_the_naive_interpreter_on_all_pairs_of_edges(name):
    edges = [0, 1, -1, 2, -2, 7, -7, 15, 16, 17, 256, 16384, 32767, -32767, -32768]
    for a in edges:
        for b in edges:
            source = f".state C=1\n{name} R1, {a}, {b}\nHALT"
            assert states(source) == Naive.from_source(source).run(), source


@pytest.mark.parametrize(
    ("line", "result", "flags"),
    [
        ("ADD R1, 32767, 1", -32768, (0, 1, 0)),
        ("ADD R1, -1, 1", 0, (1, 0, 1)),
        ("SUB R1, 1, -1", 2, (0, 0, 1)),
        ("MUL R1, 256, 256", 0, (1, 0, 1)),
        ("DIV R1, -7, 2", -3, (0, 1, 0)),
        ("DIV R1, -32768, -1", -32768, (0, 1, 0)),
        ("MOD R1, -7, 2", -1, (0, 1, 0)),
        ("SHR R1, -1, 1", 32767, (0, 0, 1)),
        ("SHL R1, 0x4000, 2", 0, (1, 0, 1)),
    ],
)
def test_edges_worked_by_hand(line, result, flags):
    state = states(line)[0]
    assert (state["R1"], (state["Z"], state["N"], state["C"])) == (result, flags)


@pytest.mark.parametrize(
    ("source", "fault", "steps"),
    [
        ("DIV R1, 5, R0", "DIV_BY_ZERO", 1),
        ("CONST R1, 255\nLOAD R2, [R1+1]", "BAD_ADDRESS", 2),
        (".stack 2\nF: CALL F", "STACK_OVERFLOW", 3),
        ("RET", "STACK_UNDERFLOW", 1),
        ("READ R1, input[0]", "OOB_INPUT", 1),
        ("UNLOCK lock[0]", "BAD_UNLOCK", 1),
        (".threads A, A\n.schedule 0, 1\nA: LOCK lock[0]\nHALT", "DEADLOCK", 3),
        ("NOP", "IP_OOB", 2),
        (".limit 5\nL: JMP L", "MAX_STEPS_EXCEEDED", 6),
    ],
)
def test_a_fault_is_a_step_that_changes_only_the_error(source, fault, steps):
    *_, before, last = trace = [assemble(source).start, *states(source)]
    assert (last, len(trace) - 1) == ({**before, "ERROR": fault}, steps)


def test_halting_on_the_last_step_allowed_is_no_fault():
    assert states(".limit 2\nNOP\nHALT")[-1]["ERROR"] == "NONE"


def test_the_assembler_takes_comments_any_case_and_other_bases():
    source = "; sum\n.INPUT 3 = 0x10\nstart: read r1, INPUT[3] # sixteen\n\tadd r1,r1,0b11\nhalt"
    assert states(source)[-1]["R1"] == 19


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ADDD R1, R1, R1", 'unknown opcode "ADDD"; did you mean "ADD"?'),
        ("ADD R1, R2", 'expected "ADD d, a, b"'),
        ("MOV R8, 1", 'expected a register, R0 to R7, not "R8"'),
        ("CONST R1, 1.5", 'expected an integer, not "1.5"'),
        ("CONST R1, " + "9" * 5000, "expected an integer"),
        ("LOAD R1, R2", "expected an address"),
        ("WRITE input[0], R1", "expected output[k]"),
        ("JMP TOPP", 'unknown label "TOPP"; did you mean "TOP"?'),
        ("TOP:", 'the label "TOP" is already defined'),
        (".limt 5", 'did you mean ".limit"?'),
        (".limit 0", ".limit must be from 1 to"),
        (".input 1, 0=2", "input 0 is given twice"),
        (".threads TOP, TOP", "threads need a schedule"),
        (".schedule 1", "a thread must be from 0 to 0"),
        (".state R9=1", 'unknown field "R9"'),
        (".state M[256]=1", "must be from 0 to 255"),
        (".state Z=2", "Z must be from 0 to 1"),
    ],
    ids=lambda text: text[:20],
)
def test_an_assembly_error_names_its_line(line, message):
    with pytest.raises(BadInput, match=r"^a\.asm, line 3: ") as error:
        assemble(f"TOP: NOP\n\n{line}\nHALT", "a.asm")
    assert message in str(error.value)


def test_a_schedule_must_run_every_thread():
    with pytest.raises(BadInput, match="line 2: the schedule never runs thread 1"):
        assemble(".threads A, A\n.schedule 0\nA: HALT")


def test_the_reference_page_is_the_table_of_semantics():
    assert reference() in (Path(__file__).parents[3] / "docs/machine.md").read_text()
