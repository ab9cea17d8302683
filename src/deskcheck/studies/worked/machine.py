"""The small machine's run, step by step: what each instruction reads, and what it changes."""

from deskcheck.languages.vm.assembler import Assembly
from deskcheck.languages.vm.isa import CAUSES, ErrorCode
from deskcheck.languages.vm.machine import MachineStep, stopped
from deskcheck.languages.vm.notation import write_changes, write_fields
from deskcheck.languages.vm.state import NO_ERROR, State
from deskcheck.records import Question
from deskcheck.studies.vm.tasks import truth_of


def working(question: Question) -> str:
    truth = truth_of(question)
    befores = [truth.before, *truth.states]
    # A prompt that shows part of a run does not say how many steps came before.
    lines = [
        f"Step {number}: {_told(truth.program, before, step)}"
        for number, (before, step) in enumerate(zip(befores, truth.steps, strict=False), 1)
    ]
    if stopped(truth.program, befores[-1]):
        lines.append("The machine has stopped.")
    return "\n".join(lines)


def _told(program: Assembly, before: State, step: MachineStep) -> str:
    changes = write_changes(before, step.state)
    if (error := step.state["ERROR"]) != NO_ERROR:
        effect = f"{CAUSES[ErrorCode(error)].capitalize()}, so {changes}."
        effect = effect.replace(" ip", " IP")
    else:
        effect = f"Now {changes}." if changes else "Nothing changes."
    if step.instruction is None or step.thread is None:
        return effect
    prefix = program.prefixes[step.thread]
    who = f"T{step.thread} runs " if prefix else ""
    read = write_fields(before, dict.fromkeys(prefix + name for name in _read_by(step)))
    ran = f"{who}`{step.instruction.text}` at index {before[prefix + 'IP']}"
    return f"{ran}{f', with {read}' * bool(read)}. {effect}"


def _read_by(step: MachineStep) -> list[str]:
    """The registers and flags that it depends on."""
    if step.instruction is None:
        return []
    opcode, names = step.instruction.opcode, []
    for kind, operand in zip(opcode.operands, step.instruction.operands, strict=True):
        if kind in ("a", "b") and isinstance(operand, str):
            names.append(operand)
        elif kind == "[m]" and operand[0]:
            names.append(operand[0])
    if opcode.conditional:
        names += [flag for flag in "ZNC" if flag in opcode.effect.replace("=", " ").split()]
    return names
