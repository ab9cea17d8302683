"""How states are written. For Honeybadger's programs this is Honeybadger's layout, to the byte."""

from collections.abc import Iterable, Iterator, Sequence

from deskcheck.languages.vm.assembler import Assembly
from deskcheck.languages.vm.machine import MachineStep, run
from deskcheck.languages.vm.state import FLAGS, REGISTERS, State, differences, index, stem, value


def write_value(state: State, name: str) -> str:
    held = value(state, name)
    if held is None:
        return "_"
    if isinstance(held, tuple):
        return str(list(held))
    return f"T{held}" if stem(name) == "LOCK" and isinstance(held, int) else str(held)


def write_fields(state: State, names: Iterable[str]) -> str:
    return " ".join(f"{name}={write_value(state, name)}" for name in names)


def write_changes(before: State, after: State) -> str:
    return write_fields(after, differences(before, after))


def write_state(program: Assembly, state: State) -> str:
    lines = []
    for names in _layout(program, state):
        line = write_fields(state, names)
        if stem(names[0]) == "M":
            line = f"MEM[{line}]"
        elif "." in names[0]:
            thread = names[0].partition(".")[0]
            line = f"{thread}: {line.replace(thread + '.', '')}"
        lines.append(line)
    return "\n".join(lines)


def write_trace(program: Assembly, states: Iterable[State], first: int = 1) -> str:
    numbered = enumerate(states, first)
    return "\n\n".join(f"S{number}\n{write_state(program, state)}" for number, state in numbered)


def write_instruction(program: Assembly, step: MachineStep) -> str:
    text = step.instruction.text if step.instruction else "(none)"
    return f"T{step.thread} {text}" if program.threads > 1 and step.thread is not None else text


def write_run(program: Assembly, in_full: bool = False) -> Iterator[str]:
    """Runs the program: a line for each step and then the last state, or every state in full."""
    width = max(len("instruction"), *(len(each.text) for each in program.instructions))
    width += len("T0 ") if program.threads > 1 else 0
    if not in_full:
        yield f"step   IP  {'instruction':{width}}  changes"
    before = program.start
    for step in run(program):
        if in_full:
            yield "\n" * (step.number > 1) + write_trace(program, [step.state], step.number)
        else:
            ip = "" if step.thread is None else before[program.prefixes[step.thread] + "IP"]
            ran, changes = write_instruction(program, step), write_changes(before, step.state)
            yield f"{step.number:4} {ip:4}  {ran:{width}}  {changes}".rstrip()
        before = step.state
    if not in_full:
        yield "\n" + write_state(program, before)


def written_fields(program: Assembly, state: State) -> list[str]:
    """The fields that `write_state` shows."""
    return [name for names in _layout(program, state) for name in names]


def _layout(program: Assembly, state: State) -> list[Sequence[str]]:
    def numbered(sort: str, *always: str) -> list[str]:
        return sorted({*always, *(name for name in state if stem(name) == sort)}, key=index)

    def stack(prefix: str) -> list[str]:
        return ["STACK"] if program.uses_stack or prefix + "STACK" in state else []

    locks, outputs = numbered("LOCK", *program.locks), numbered("OUT", "OUT[0]")
    lines: list[Sequence[str]]
    if program.threads == 1:
        lines = [["IP"], REGISTERS, FLAGS, stack(""), locks, outputs, ["HALTED"]]
    else:
        lines = [
            [prefix + name for name in ("IP", *REGISTERS, *FLAGS, *stack(prefix), "HALTED")]
            for prefix in program.prefixes
        ]
        lines += [["TURN", *locks], outputs]
    return [names for names in (*lines, ["ERROR"], numbered("M")) if names]
