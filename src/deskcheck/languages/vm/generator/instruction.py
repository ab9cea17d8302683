"""The `instruction` tier: one instruction, from a random state."""

from typing import Any

from deskcheck.languages.vm.generator.builder import ProgramBuilder, number
from deskcheck.languages.vm.isa import OPCODES, ErrorCode, Opcode
from deskcheck.languages.vm.notation import write_fields
from deskcheck.languages.vm.state import CELLS, REGISTERS, wrap

Behaviour = tuple[Opcode, ErrorCode | None]

BEHAVIOURS: tuple[Behaviour, ...] = (
    *((opcode, None) for opcode in OPCODES.values()),
    *(
        (opcode, fault)
        for opcode in OPCODES.values()
        for fault in opcode.faults
        if opcode.name not in ("XADD", "CAS")  # they fault just as LOAD and STORE do
    ),
    (OPCODES["RET"], ErrorCode.IP_OOB),
)
"""Each opcode and each way to fault: 50, so that a sweep of the default size has them all."""


def instruction(builder: ProgramBuilder, behaviour: Behaviour) -> None:
    opcode, fault = behaviour
    random_ = builder.random
    state: dict[str, Any] = {name: number(random_) for name in REGISTERS}
    state["Z"], state["N"] = random_.choice(((0, 0), (0, 1), (1, 0)))
    state["C"] = random_.randint(0, 1)
    a, b, pointer = random_.sample(REGISTERS, 3)
    if random_.random() < 0.3:
        state[b] = wrap(random_.choice((1, -1)) * state[a])
    if opcode.name in ("DIV", "MOD"):
        state[b] = 0 if fault else state[b] or -1
    slot = random_.randint(0, 2)
    words = {
        "d": random_.choice(REGISTERS),
        "a": a,
        "b": b if random_.random() < 0.7 else str(state[b]),
        "k": str(number(random_)),
        "label": "DONE",
        **{f"{sort}[k]": f"{sort}[{slot}]" for sort in ("input", "output", "lock")},
    }
    if "[m]" in opcode.operands:
        address = random_.choice((-1, CELLS) if fault else (0, CELLS - 1, random_.randrange(CELLS)))
        offset = random_.choice((0, 0, 1, 4, -1, -3))
        state[pointer] = address - offset
        words["[m]"] = f"[{pointer}{offset:+}]" if offset else f"[{pointer}]"
        if random_.random() < 0.25:
            words["[m]"] = f"[{address}]"
        state[f"M[{address % CELLS}]"] = random_.choice((state[a], number(random_)))
    if "input[k]" in opcode.operands:
        given = range(slot if fault else slot + 1)
        builder.direct(".input " + ", ".join(str(number(random_)) for _ in given))
    if opcode.name == ("LOCK" if fault else "UNLOCK"):
        state[f"LOCK[{slot}]"] = 0
    state |= _stack(builder, opcode, fault)
    builder.direct(".state " + write_fields(state, state))
    builder.emit(f"{opcode.name} {', '.join(words[kind] for kind in opcode.operands)}".strip())
    if "label" in opcode.operands or opcode.name == "RET":
        builder.emit(f"WRITE output[0], {a}", "DONE:")
    if opcode.name != "HALT":
        builder.emit("HALT")


def _stack(
    builder: ProgramBuilder, opcode: Opcode, fault: ErrorCode | None
) -> dict[str, tuple[int, ...]]:
    size = builder.shape.stack_size
    if ErrorCode.STACK_OVERFLOW in opcode.faults:
        height = size if fault else builder.random.choice((0, 2, size - 1))
    elif ErrorCode.STACK_UNDERFLOW in opcode.faults:
        height = 0 if fault == ErrorCode.STACK_UNDERFLOW else builder.random.randint(1, 3)
    else:
        return {}
    stack = [number(builder.random) for _ in range(height)]
    if stack and opcode.name == "RET":
        stack[-1] = builder.random.choice((-1, 3, 40)) if fault else 2
    return {"STACK": tuple(stack)}
