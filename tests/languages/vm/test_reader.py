import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskcheck.languages.vm.comparison import first_deviation, slips
from deskcheck.languages.vm.generator import TIERS, Shape, generate
from deskcheck.languages.vm.notation import write_changes, write_state, write_trace
from deskcheck.languages.vm.reader import read_states
from deskcheck.studies.vm.tasks import excerpt

ONE = excerpt(".state R1=9 M[3]=4 STACK=[7, 8]\nSUB R1, R1, 10\nPOP R2", 1, 1)
TWO = excerpt("CONST R1, 42\nSTORE [10], R1\nWRITE output[0], R1\nHALT")
LOCKED = excerpt(".threads A, A\n.schedule 1, 0\nA: LOCK lock[0]\nHALT", 1, 1)
FULL = write_state(ONE.program, ONE.states[0])
AS_JSON = {
    "ip": 1,
    "registers": [0, -1, 0, 0, 0, 0, 0, 0],
    "flags": {"Z": False, "N": True, "C": True},
    "stack": [7, 8],
    "output": None,
    "memory": {"3": 4},
    "halted": False,
    "error": None,
}


def read(text, truth):
    return read_states(text, truth.program, truth.before)


@pytest.mark.parametrize(
    "text",
    [
        FULL,
        FULL.lower(),
        FULL.replace("\n", ", "),
        FULL.replace("\n", "\r\n\r\n"),
        FULL.replace("=", ": "),
        FULL.replace("=", " = "),
        f"```text\n{FULL}\n```",
        f"After SUB R1, R1, 10:\n{FULL}",
        f"Before: IP=0 R1=9\n\nAfter:\n{FULL}",
        json.dumps(AS_JSON),
        json.dumps(AS_JSON, indent=2),
        "IP=1 R1=-1 N=1 C=1",
        "IP -> 1, R1 becomes -1, N is 1, C 1",
        "IP=1 R1=0o177777 FLAGS=011 R2=unchanged MEM: unchanged",
        "IP=1 # it was = 0\nR1=0b1111 1111 1111 1111<br>N=1\\nC=1",
        "ip: 1\nr1: -1\nflags:\n  n: 1\n  c: 1\nmemory:\n  3: 4",
        "[IP=1, R1=-1, N=1, C=1]",
        "PC=1; R1=0xFFFF; NF=1; CF=1.",
        "IP=01 R1=0b1111111111111111 N=true C=1",
        "IP=1 R1=0FFFFh N=1 C=1",
        "- **IP**: 1\n- **R1**: −1 (wrapped)\n- `N` = 1\n- C = 1",
        "1. IP = 1\n2. R1 = 9 - 10 = -1\n3. N: 0 → 1\n4. C: 0 -> 1",
        "IP=1 R1=-1 (was 9) Flags: N=1, C=1 MEM[3]=4 STACK=[0x7 0x8]",
        "IP=1 R1=-1 N=1 C=1 Memory: M[0x03]=4, M[5]=0 OUT[0]=none",
        "| field | value |\n|---|---|\n| IP | 1 |\n| R1 | -1 |\n| N | 1 |\n| C | 1 |",
        "| IP | R1 | N | C |\n|--|--|--|--|\n| 1 | -1 | 1 | 1 |",
        "IP  R1  N  C\n1   -1  1  1",
        "IP,R1,N,C\n1,-1,1,1",
    ],
)
def test_ordinary_layouts_are_read(text):
    assert read(text, ONE)[-1:] == ONE.states


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        *[("R1=-1", f"R1={held}") for held in ("65535", "0x1FFFF", "1", "-1.5", "-1 or 1", "-1?")],
        *[("R1=-1", f"R1={held}") for held in ("-1+1", "-1 - 3", "-1,000", "-1 -> 4", "-1x")],
        *[("R2=0", f"R2={held}") for held in ("?", "", "...", "_", "unknown", "0/1", "R1")],
        *[("R2=0", claim) for claim in ("R2 is 7", "R2 7", "R2->7", "R2+=7", "R2++")],
        ("R1=-1", "R1=unchanged"),
        ("Z=0 N=1 C=1", "N=1 C=1 Flags: Z"),
        ("HALTED=0", "HALTED"),
        ("M[3]=4", "M[3]=4, [4]=7"),
        ("MEM[M[3]=4]", "MEM: all zero"),
        ("R1=-1 ", ""),
        ("R7=0", "R7=0 R8=3"),
        ("[7, 8]", "[8, 7]"),
        ("[7, 8]", "[7, 8, ...]"),
        ("\nSTACK=[7, 8]", ""),
        ("OUT[0]=_", "OUT[0]=0"),
        ("OUT[0]=_", "OUT[0]=_ OUT[1]=5"),
        ("\nMEM[M[3]=4]", ""),
        ("M[3]=4", "M[3]=4 M[300]=1"),
        ("M[3]=4", ""),
        ("ERROR=NONE", "ERROR=OVERFLOW"),
    ],
)
def test_leniency_never_makes_a_wrong_state_right(right, wrong):
    assert right in FULL
    assert read(FULL.replace(right, wrong), ONE)[-1] != ONE.states[0]


@pytest.mark.parametrize("text", ["", "S1\nS2", "no change", "The registers stay as they are."])
def test_text_without_fields_holds_no_state(text):
    assert read(text, ONE) == []


CHANGES = ["IP=1 R1=42", "IP=2 M[10]=42", "IP=3 OUT[0]=42", "IP=3 HALTED=1"]
TRACE = write_trace(TWO.program, TWO.states)


@pytest.mark.parametrize(
    "text",
    [
        TRACE,
        TRACE.replace("\n\n", "\n").lower(),
        TRACE.replace("\n", " "),
        "\n\n".join(write_state(TWO.program, state) for state in TWO.states),
        "\n".join(write_state(TWO.program, state) for state in TWO.states),
        f"S0\n{write_state(TWO.program, TWO.before)}\n\n{TRACE}",
        f"Initial state: IP=0\n{TRACE}\nFinal state:\n{write_state(TWO.program, TWO.states[-1])}",
        f"Step 1: R1=41\nStep 2: IP=7\nNo, again.\n{TRACE}",
        "\n".join(CHANGES),
        "\n".join(" ".join(reversed(line.split())) for line in CHANGES),
        "\n".join(f"{number}. {line}" for number, line in enumerate(CHANGES, 1)),
        "\n".join(
            f"### Step {step.number} ({step.instruction.text})\n{line}"
            for step, line in zip(TWO.steps, CHANGES, strict=True)
        ),
        "\n".join(
            f"S{step.number}: {step.instruction.text}: {line}"
            for step, line in zip(TWO.steps, CHANGES, strict=True)
        ),
        "| Step | Instruction | IP | R1 | OUT[0] | HALTED | MEM |\n|-|-|-|-|-|-|-|\n"
        "| 1 | CONST R1, 42 | 1 | 42 | _ | 0 | |\n"
        "| 2 | STORE [10], R1 | 2 | 42 | _ | 0 | M[10]=42 |\n"
        "| 3 | WRITE | 3 | 42 | 42 | 0 | M[10]=42 |\n| 4 | HALT | 3 | 42 | 42 | 1 | M[10]=42 |",
        '[{"step": 1, "IP": 1, "R1": 42}, {"step": 2, "IP": 2, "mem": {"10": 42}},'
        ' {"step": 3, "IP": 3, "out": [42]}, {"step": 4, "halted": true}]',
    ],
)
def test_ordinary_layouts_of_a_trace_are_read(text):
    assert read(text, TWO) == TWO.states


def test_a_field_invented_in_one_full_state_is_not_carried_into_the_next():
    claimed = read(TRACE.replace("OUT[0]=_", "OUT[0]=_ OUT[4]=1 R9=2", 1), TWO)
    assert claimed[0] != TWO.states[0] and claimed[1:] == TWO.states[1:]


@pytest.mark.parametrize(
    "text",
    [
        "T1.IP=1 TURN=1 LOCK[0]=T1",
        "Thread 1:\n  IP: 1\nturn: 1\nlock[0]: thread 1",
        '{"T0": {"IP": 0}, "T1": {"IP": 1}, "TURN": 1, "locks": {"0": "T1"}}',
        "LOCK[0]=1 T1: IP=1 TURN=1",
        "| Thread | IP | Z |\n| 0 | 0 | 0 |\n| 1 | 1 | 0 |\n\nTURN=1, LOCK[0]=T1",
    ],
)
def test_threads_are_read(text):
    assert read(text, LOCKED) == LOCKED.states


def test_true_traces_read_back_in_full_and_as_changes():
    for each in generate(4, Shape(), TIERS, 6):
        truth = excerpt(each.source)
        assert read(write_trace(truth.program, truth.states), truth) == truth.states
        pairs = zip([truth.before, *truth.states], truth.states, strict=False)
        changes = [f"S{n}: {write_changes(*pair)}" for n, pair in enumerate(pairs, 1)]
        assert read("\n".join(changes), truth) == truth.states


PIECES = (
    "S1 S2 T0 T1. T7: IP R1 R9 Z STACK MEM M[3] OUT LOCK LOCK[0] TURN ERROR HALTED REGS FINAL: "
    "= = = : [ ] { } | , -> 0 1 -5 0x 0X_ 0b1 0BH 1H 99999999999999999999999 _ x \n \n\n ٣ ²"
)


@given(st.lists(st.sampled_from([*PIECES.split(" "), " "]), max_size=30), st.booleans())
def test_any_text_can_be_read_compared_and_written(pieces, threaded):
    truth = LOCKED if threaded else TWO
    claimed = read(" ".join(pieces), truth) + read("".join(pieces), truth)
    assert (first_deviation(truth, claimed) is None) == (claimed == truth.states)
    assert len(list(slips(truth, claimed))) >= len(claimed)
    assert write_trace(truth.program, claimed).count("ERROR=") == len(claimed)


def test_a_runaway_answer_keeps_few_states():
    truth = excerpt(".limit 5\nHALT")
    states = read("IP=1 " * 5000 + "IP=2", truth)
    assert (len(states), states[-1]["IP"]) == (8, 2)
