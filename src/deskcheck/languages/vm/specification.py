"""The machine's rules in words: those that some instructions need, or all for the reference."""

from collections.abc import Collection, Iterable

from deskcheck.languages.vm.isa import CAUSES, OPCODES, OPERANDS, RUN_FAULTS, ErrorCode, Opcode

_BASICS = (
    "Every value is a signed 16-bit integer in two's complement: results wrap into -32768..32767.",
    "R0 to R7 are registers, and Z, N and C are one-bit flags. IP is the index of the next "
    "instruction.",
    "A step runs one instruction. IP then goes up by 1, and all else is kept, unless the "
    "instruction says otherwise.",
)
_SIGNS = (
    "Where Z and N follow a result, they do so after wrapping: Z is 1 if it is zero, else 0, and "
    "N is 1 if it is negative, else 0."
)
_UNSIGNED = "An unsigned value is the value modulo 65536."
_THREADS = (
    "Each thread has its own IP, registers, flags and HALTED, and its own stack if any. All else "
    "is shared.",
    "The schedule is a list of threads that repeats, and TURN is a position in it, counted from 0. "
    "A step looks from position TURN onward for the first thread that has not halted and is not "
    "waiting, and runs one instruction of it. TURN becomes the position after that one, or 0 "
    "after the last.",
)
_WAITING = "A thread waits while its next instruction is a LOCK of a held lock. That takes no step."
_STOPPING = "The machine stops when ERROR is not NONE, or when HALTED is 1 in every thread."
_FAULTS = (
    "A fault takes one step, which puts the fault's name in ERROR and changes nothing else, "
    "not even IP."
)


def specification(names: Collection[str], threaded: bool, whole_run: bool) -> str:
    """The rules for these opcodes. How the run ends has no say, so nothing is given away."""
    opcodes = [opcode for opcode in OPCODES.values() if opcode.name in names]
    possible = {fault for opcode in opcodes for fault in opcode.faults}
    faults = [each for each in ErrorCode if each in possible or (whole_run and each in RUN_FAULTS)]
    parts = [
        "Rules:\n" + _bullets(_rules(opcodes, threaded, whole_run)),
        "Instructions:\n" + _bullets(map(_described, opcodes)),
    ]
    if faults:
        parts.append(f"{_FAULTS}\n" + _bullets(f"{each}: {CAUSES[each]}." for each in faults))
    return "\n\n".join(parts)


def reference() -> str:
    """The part of `docs/machine.md` that states the semantics, in Markdown."""
    opcodes = list(OPCODES.values())
    rows = [
        f"| `{each.form}` | {each.effect} | {each.flags or 'kept'} | "
        f"{', '.join(f'`{fault}`' for fault in each.faults)} |"
        for each in opcodes
    ]
    return "\n\n".join(
        [
            "## Rules",
            _bullets(_rules(opcodes, threaded=True, whole_run=True)),
            "## Instructions",
            "\n".join(["| Form | Effect | Flags | Faults |", "|---|---|---|---|", *rows]),
            "## Faults",
            _FAULTS,
            "| Fault | When |\n|---|---|\n"
            + "\n".join(f"| `{fault}` | {cause} |" for fault, cause in CAUSES.items()),
        ]
    )


def _rules(opcodes: Collection[Opcode], threaded: bool, whole_run: bool) -> list[str]:
    words = " ".join(f"{opcode.effect} {opcode.flags}" for opcode in opcodes)
    kinds = {kind for opcode in opcodes for kind in opcode.operands}
    rules = [*_BASICS, *(text for kind, text in OPERANDS.items() if kind in kinds)]
    rules += [_SIGNS] if "Z and N follow" in words else []
    rules += [_UNSIGNED] if "unsigned" in words else []
    rules += _THREADS if threaded else []
    rules += [_WAITING] if OPCODES["LOCK"] in opcodes else []
    rules += [_STOPPING] if whole_run else []
    return rules


def _described(opcode: Opcode) -> str:
    return f"{opcode.form}: {opcode.effect}." + (f" {opcode.flags}." if opcode.flags else "")


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
