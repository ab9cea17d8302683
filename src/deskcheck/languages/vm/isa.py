"""The one table of semantics: each opcode's form, its effect in words, and its effect in code.

The assembler, the interpreter, the prompts and the reference page are all made from it. The first
18 opcodes are Honeybadger's (github.com/kroq86/honeybadger).
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from deskcheck.languages.vm.state import CELLS, State, unsigned, value, wrap


class ErrorCode(StrEnum):
    DIV_BY_ZERO = "DIV_BY_ZERO"
    BAD_ADDRESS = "BAD_ADDRESS"
    STACK_OVERFLOW = "STACK_OVERFLOW"
    STACK_UNDERFLOW = "STACK_UNDERFLOW"
    OOB_INPUT = "OOB_INPUT"
    BAD_UNLOCK = "BAD_UNLOCK"
    DEADLOCK = "DEADLOCK"
    IP_OOB = "IP_OOB"
    MAX_STEPS_EXCEEDED = "MAX_STEPS_EXCEEDED"


RUN_FAULTS = (ErrorCode.IP_OOB, ErrorCode.MAX_STEPS_EXCEEDED)
"""The faults that belong to no instruction."""

CAUSES = {
    ErrorCode.DIV_BY_ZERO: "the divisor is 0",
    ErrorCode.BAD_ADDRESS: f"an address is outside 0 to {CELLS - 1}",
    ErrorCode.STACK_OVERFLOW: "a value is pushed on a full stack",
    ErrorCode.STACK_UNDERFLOW: "a value is popped from an empty stack",
    ErrorCode.OOB_INPUT: "the input that is read is not given",
    ErrorCode.BAD_UNLOCK: "a thread frees a lock that it does not hold",
    ErrorCode.DEADLOCK: "every thread that has not halted is waiting for a lock",
    ErrorCode.IP_OOB: "the step begins with no instruction at IP",
    ErrorCode.MAX_STEPS_EXCEEDED: (
        "the step begins when the steps taken already equal the step limit"
    ),
}

OPERANDS = {
    "d": "d is a register.",
    "a": "a and b are registers or integers, read before anything changes.",
    "k": "k is an integer.",
    "[m]": "[m] is the memory cell at an address: a number, a register's value, or that plus or "
    "minus a number, as in [7], [R1] and [R1+2].",
    "label": "A label stands for the index of an instruction. A jump sets IP to it.",
}


class Trap(Exception):
    """Ends an instruction with a fault."""

    def __init__(self, fault: ErrorCode) -> None:
        self.fault = fault


class Core:
    """One thread during one instruction. It reads the state before, and collects the changes."""

    def __init__(self, state: State, thread: int, prefix: str, stack_size: int) -> None:
        self.thread = thread
        self._state = state
        self._prefix = prefix
        self._stack_size = stack_size
        self.changes: dict[str, Any] = {prefix + "IP": self["IP"] + 1}

    def __getitem__(self, name: str) -> Any:
        return value(self._state, self._prefix + name)

    def shared(self, name: str) -> Any:
        return value(self._state, name)

    def set(self, name: str, new: Any) -> None:
        self.changes[self._prefix + name] = new

    def share(self, name: str, new: Any) -> None:
        self.changes[name] = new

    def result(self, register: str | None, number: int, carry: int = 0) -> None:
        number = wrap(number)
        if register:
            self.set(register, number)
        self.set("Z", int(number == 0))
        self.set("N", int(number < 0))
        self.set("C", int(carry))

    def push(self, number: int) -> None:
        if len(self["STACK"]) >= self._stack_size:
            raise Trap(ErrorCode.STACK_OVERFLOW)
        self.set("STACK", (*self["STACK"], number))

    def pop(self) -> int:
        if not self["STACK"]:
            raise Trap(ErrorCode.STACK_UNDERFLOW)
        self.set("STACK", self["STACK"][:-1])
        return int(self["STACK"][-1])


@dataclass(frozen=True)
class Opcode:
    form: str
    effect: str
    execute: Callable[..., None]  # takes a `Core`, then what each operand stands for
    flags: str = ""  # empty where they are kept
    faults: tuple[ErrorCode, ...] = ()
    conditional: bool = False

    @cached_property
    def name(self) -> str:
        return self.form.partition(" ")[0]

    @cached_property
    def operands(self) -> tuple[str, ...]:
        return tuple(filter(None, self.form.partition(" ")[2].split(", ")))


def _subtract(core: Core, d: str | None, a: int, b: int) -> None:
    core.result(d, a - b, unsigned(a) < unsigned(b))


def _quotient(a: int, b: int) -> int:
    if b == 0:
        raise Trap(ErrorCode.DIV_BY_ZERO)
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _shift_left(core: Core, d: str, a: int, b: int) -> None:
    shifted = unsigned(a) << b % 16
    core.result(d, shifted, shifted >> 16 & 1)


def _shift_right(core: Core, d: str, a: int, b: int) -> None:
    core.result(d, unsigned(a) >> b % 16, unsigned(a) * 2 >> b % 16 & 1)


def _halt(core: Core) -> None:
    core.set("IP", core["IP"])
    core.set("HALTED", 1)


def _call(core: Core, target: int) -> None:
    core.push(core["IP"] + 1)
    core.set("IP", target)


def _unlock(core: Core, lock: str) -> None:
    if core.shared(lock) != core.thread:
        raise Trap(ErrorCode.BAD_UNLOCK)
    core.share(lock, None)


def _fetch_and_add(core: Core, d: str, cell: str, a: int) -> None:
    core.set(d, core.shared(cell))
    core.share(cell, wrap(core.shared(cell) + a))


def _compare_and_swap(core: Core, cell: str, a: int, b: int) -> None:
    core.set("Z", int(core.shared(cell) == a))
    if core.shared(cell) == a:
        core.share(cell, b)


def _jump(name: str, condition: str, holds: Callable[[Core], object]) -> Opcode:
    def execute(core: Core, target: int) -> None:
        if holds(core):
            core.set("IP", target)

    return Opcode(f"{name} label", f"jumps if {condition}", execute, conditional=True)


def _bitwise(name: str, words: str, combine: Callable[[int, int], int]) -> Opcode:
    return Opcode(
        f"{name} d, a, b",
        f"d gets the bitwise {words} of a and b",
        lambda core, d, a, b: core.result(d, combine(a, b)),
        _NO_CARRY,
    )


_SIGNS = "Z and N follow the result; "
_NO_CARRY = _SIGNS + "C becomes 0"
_BORROW = _SIGNS + "C is 1 if unsigned a is below unsigned b, else 0"
_SHIFTED = _SIGNS + "C is the last bit shifted out, or 0 if there is none"
_MEMORY = (ErrorCode.BAD_ADDRESS,)

_TABLE = (
    Opcode("CONST d, k", "d gets k", Core.set),
    Opcode("MOV d, a", "d gets a", Core.set),
    Opcode(
        "LOAD d, [m]",
        "d gets the cell's value",
        lambda core, d, cell: core.set(d, core.shared(cell)),
        faults=_MEMORY,
    ),
    Opcode("STORE [m], a", "the cell gets a", Core.share, faults=_MEMORY),
    Opcode(
        "READ d, input[k]",
        "d gets input k, which is not used up",
        Core.set,
        faults=(ErrorCode.OOB_INPUT,),
    ),
    Opcode("WRITE output[k], a", "OUT[k] gets a", Core.share),
    Opcode(
        "ADD d, a, b",
        "d gets a + b",
        lambda core, d, a, b: core.result(d, a + b, unsigned(a) + unsigned(b) > 65535),
        _SIGNS + "C is 1 if unsigned a + unsigned b is above 65535, else 0",
    ),
    Opcode("SUB d, a, b", "d gets a - b", _subtract, _BORROW),
    Opcode(
        "CMP a, b",
        "the result is a - b, which is not stored",
        lambda core, a, b: _subtract(core, None, a, b),
        _BORROW,
    ),
    Opcode(
        "TEST a",
        "the result is a, which is not stored",
        lambda core, a: core.result(None, a),
        _NO_CARRY,
    ),
    Opcode("JMP label", "jumps", lambda core, target: core.set("IP", target)),
    _jump("JZ", "Z is 1", lambda core: core["Z"]),
    _jump("JNZ", "Z is 0", lambda core: not core["Z"]),
    _jump("JL", "N is 1", lambda core: core["N"]),
    _jump("JLE", "N is 1 or Z is 1", lambda core: core["N"] or core["Z"]),
    _jump("JG", "N is 0 and Z is 0", lambda core: not core["N"] and not core["Z"]),
    _jump("JGE", "N is 0 or Z is 1", lambda core: not core["N"] or core["Z"]),
    Opcode("HALT", "HALTED becomes 1, and IP stays on the HALT", _halt),
    _jump("JC", "C is 1", lambda core: core["C"]),
    _jump("JNC", "C is 0", lambda core: not core["C"]),
    Opcode("NOP", "does nothing", lambda core: None),
    Opcode(
        "MUL d, a, b",
        "d gets a * b",
        lambda core, d, a, b: core.result(d, a * b, wrap(a * b) != a * b),
        _SIGNS + "C is 1 if the signed product had to wrap, else 0",
    ),
    Opcode(
        "DIV d, a, b",
        "d gets a / b, rounded toward zero",
        lambda core, d, a, b: core.result(d, _quotient(a, b)),
        _NO_CARRY,
        (ErrorCode.DIV_BY_ZERO,),
    ),
    Opcode(
        "MOD d, a, b",
        "d gets the remainder of a / b, which is 0 or has the sign of a",
        lambda core, d, a, b: core.result(d, a - b * _quotient(a, b)),
        _NO_CARRY,
        (ErrorCode.DIV_BY_ZERO,),
    ),
    _bitwise("AND", "and", lambda a, b: a & b),
    _bitwise("OR", "or", lambda a, b: a | b),
    _bitwise("XOR", "exclusive or", lambda a, b: a ^ b),
    Opcode(
        "NOT d, a",
        "d gets a with every bit flipped",
        lambda core, d, a: core.result(d, ~a),
        _NO_CARRY,
    ),
    Opcode(
        "SHL d, a, b",
        "d gets a's 16 bits moved left by (unsigned b modulo 16) places, with zeros coming in",
        _shift_left,
        _SHIFTED,
    ),
    Opcode(
        "SHR d, a, b",
        "d gets a's 16 bits moved right by (unsigned b modulo 16) places, with zeros coming in",
        _shift_right,
        _SHIFTED,
    ),
    Opcode("PUSH a", "pushes a on the stack", Core.push, faults=(ErrorCode.STACK_OVERFLOW,)),
    Opcode(
        "POP d",
        "pops the top of the stack into d",
        lambda core, d: core.set(d, core.pop()),
        faults=(ErrorCode.STACK_UNDERFLOW,),
    ),
    Opcode(
        "CALL label",
        "pushes IP + 1 on the stack, and jumps",
        _call,
        faults=(ErrorCode.STACK_OVERFLOW,),
    ),
    Opcode(
        "RET",
        "pops the top of the stack into IP",
        lambda core: core.set("IP", core.pop()),
        faults=(ErrorCode.STACK_UNDERFLOW,),
    ),
    Opcode(
        "LOCK lock[k]",
        "LOCK[k] gets this thread's name; while any thread holds it, even this one, this one waits",
        lambda core, lock: core.share(lock, core.thread),
        faults=(ErrorCode.DEADLOCK,),
    ),
    Opcode("UNLOCK lock[k]", "LOCK[k] becomes free", _unlock, faults=(ErrorCode.BAD_UNLOCK,)),
    Opcode(
        "XADD d, [m], a",
        "in one step, d gets the cell's old value, and the cell gets that value + a",
        _fetch_and_add,
        faults=_MEMORY,
    ),
    Opcode(
        "CAS [m], a, b",
        "in one step, the cell gets b if it holds a",
        _compare_and_swap,
        "Z is 1 if it held a, else 0; N and C are kept",
        _MEMORY,
    ),
)

OPCODES = {opcode.name: opcode for opcode in _TABLE}
STACK_OPCODES = frozenset({"PUSH", "POP", "CALL", "RET"})
