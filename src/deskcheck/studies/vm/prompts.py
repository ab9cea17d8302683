"""The prompts of the `vm` study: every fact that the answer needs, and no hint of how it ends."""

from collections.abc import Iterable, Iterator
from typing import Literal, get_args

from deskcheck.languages.vm.assembler import Assembly
from deskcheck.languages.vm.comparison import Excerpt
from deskcheck.languages.vm.isa import ErrorCode
from deskcheck.languages.vm.notation import write_state
from deskcheck.languages.vm.specification import specification
from deskcheck.languages.vm.state import State
from deskcheck.studies.vm.tasks import TWO_STEPS

Style = Literal["direct", "cot"]
STYLES: tuple[Style, ...] = get_args(Style)

_EACH = "Put a line S1 before the first, S2 before the second, and so on."
_REQUESTS = {
    "vm_step": ("Take one step.", "the state after it", ""),
    TWO_STEPS: ("Take two steps.", "the state after each", _EACH),
    "vm_final": ("Run the machine until it stops.", "its last state", ""),
    "vm_trace": (
        "Run the machine until it stops.",
        "the state after each step, the last included,",
        _EACH,
    ),
    "vm_rollout": ("Take the next step.", "the state after it", ""),
}
_MANNERS = {"direct": "Do not explain. Reply with only", "cot": "Work it out first. Then give"}


def excerpt_prompt(truth: Excerpt, task: str, style: str) -> str:
    """Shows just the instructions that the threads stand at during these steps."""
    program = truth.program
    ips = {
        state[prefix + "IP"]
        for state in (truth.before, *truth.states[:-1])
        for prefix in program.prefixes
        if not state[prefix + "HALTED"]
    }
    return _prompt(program, sorted(ips), truth.before, task, style, done=None)


def run_prompt(program: Assembly, state: State, done: int, task: str, style: str) -> str:
    """Shows the whole program, at `state` after `done` steps."""
    return _prompt(program, range(len(program.instructions)), state, task, style, done)


def _prompt(
    program: Assembly, shown: Iterable[int], state: State, task: str, style: str, done: int | None
) -> str:
    lines = {ip: program.instructions[ip] for ip in shown}
    names = {each.opcode.name for each in lines.values()}
    whole_run = done is not None
    heading = "Program" if whole_run else "Part of the program"
    action, wanted, numbering = _REQUESTS[task]
    request = (
        f"{action} {_MANNERS[style]} {wanted} between [ANSWER] and [/ANSWER], written in full "
        f"like the state above. {numbering}"
    )
    # What changes between a rollout's turns comes last, so that they share a prefix.
    parts = [
        "You are a small machine that runs by these rules.",
        specification(names, program.threads > 1, whole_run),
        " ".join(_legend(program, state)),
        f"{heading}, by index:\n" + "\n".join(f"{ip}: {each.text}" for ip, each in lines.items()),
        "\n".join(_facts(program, lines, whole_run)),
        f"Steps taken: {done}" if whole_run else "",
        f"State:\n{write_state(program, state)}",
        request.strip(),
    ]
    return "\n\n".join(filter(None, parts))


def _legend(program: Assembly, state: State) -> Iterator[str]:
    yield "In a state, OUT[k] is output k."
    yield "OUT[0] is _ until written, and the others appear once written."
    yield "A last line MEM[M[address]=value ...] lists the memory cells that are not 0, if any."
    if program.uses_stack or "STACK" in state:
        yield "STACK is apart from memory, and its top is on the right."
    if program.locks:
        yield "LOCK[k] names the thread that holds lock k, and is _ while it is free."
        yield "The only thread is T0." if program.threads == 1 else "Threads are T0, T1, ..."


def _facts(program: Assembly, shown: Iterable[int], whole_run: bool) -> Iterator[str]:
    instructions = [program.instructions[ip] for ip in shown]
    faults = {fault for each in instructions for fault in each.opcode.faults}
    named = {each.operands[0] for each in instructions if each.opcode.operands == ("label",)}
    if labels := [f"{name}={ip}" for name, ip in program.labels.items() if name in named]:
        yield "Labels: " + " ".join(labels)
    if ErrorCode.OOB_INPUT in faults:
        inputs = " ".join(f"input[{slot}]={held}" for slot, held in program.inputs.items())
        yield f"Inputs: {inputs or 'none'}"
    if program.threads > 1:
        yield "Schedule: " + " ".join(f"T{thread}" for thread in program.schedule)
    if ErrorCode.STACK_OVERFLOW in faults:
        yield f"Stack size: {program.stack_size}"
    if whole_run:
        yield f"Step limit: {program.step_limit}"
