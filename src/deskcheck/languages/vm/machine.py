"""The interpreter: picks a thread, resolves its operands, and applies the table of semantics."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from deskcheck.languages.vm.assembler import Assembly, Instruction
from deskcheck.languages.vm.isa import Core, ErrorCode, Trap
from deskcheck.languages.vm.state import CELLS, NO_ERROR, State, updated


@dataclass(frozen=True)
class MachineStep:
    number: int  # counted from 1
    state: State  # after the step
    thread: int | None = None  # None where no thread ran: a deadlock, or the step limit
    instruction: Instruction | None = None  # None then too, and where IP was outside the program

    @property
    def opcode(self) -> str | None:
        return self.instruction.opcode.name if self.instruction else None


def stopped(program: Assembly, state: State) -> bool:
    return state["ERROR"] != NO_ERROR or all(state[p + "HALTED"] for p in program.prefixes)


def run(program: Assembly) -> Iterator[MachineStep]:
    state, number = program.start, 0
    while not stopped(program, state):
        taken = step(program, state, number + 1)
        state, number = taken.state, taken.number
        yield taken


def step(program: Assembly, state: State, number: int) -> MachineStep:
    """Step `number`, from any state that has not stopped, even one that no run could reach."""
    if number > program.step_limit:
        return MachineStep(number, _faulted(state, ErrorCode.MAX_STEPS_EXCEEDED))
    turn = _next_turn(program, state)
    if turn is None:
        return MachineStep(number, _faulted(state, ErrorCode.DEADLOCK))
    thread = program.schedule[turn]
    core = Core(state, thread, program.prefixes[thread], program.stack_size)
    instruction = program.at(core["IP"])
    if instruction is None:
        return MachineStep(number, _faulted(state, ErrorCode.IP_OOB), thread)
    try:
        operands = zip(instruction.opcode.operands, instruction.operands, strict=True)
        instruction.opcode.execute(core, *[_resolve(program, core, *each) for each in operands])
    except Trap as trap:
        return MachineStep(number, _faulted(state, trap.fault), thread, instruction)
    if program.threads > 1:
        core.share("TURN", (turn + 1) % len(program.schedule))
    return MachineStep(number, updated(state, core.changes), thread, instruction)


def _next_turn(program: Assembly, state: State) -> int | None:
    """The first place in the schedule, from TURN on, whose thread can run."""
    for passed in range(len(program.schedule)):
        turn: int = (state.get("TURN", 0) + passed) % len(program.schedule)
        prefix = program.prefixes[program.schedule[turn]]
        ahead = program.at(state[prefix + "IP"])
        waits = ahead is not None and ahead.opcode.name == "LOCK" and ahead.operands[0] in state
        if not waits and not state[prefix + "HALTED"]:
            return turn
    return None


def _resolve(program: Assembly, core: Core, kind: str, operand: Any) -> Any:
    match kind:
        case "a" | "b" if isinstance(operand, str):
            return core[operand]
        case "label":
            return program.labels[operand]
        case "input[k]":
            if operand not in program.inputs:
                raise Trap(ErrorCode.OOB_INPUT)
            return program.inputs[operand]
        case "[m]":
            register, offset = operand
            address = offset + (core[register] if register else 0)
            if not 0 <= address < CELLS:
                raise Trap(ErrorCode.BAD_ADDRESS)
            return f"M[{address}]"
    return operand


def _faulted(state: State, fault: ErrorCode) -> State:
    return {**state, "ERROR": fault.value}
