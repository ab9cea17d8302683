"""Compares a claimed trace with the true one: where they first part, and how often it slips."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise, zip_longest

from deskcheck.languages.vm.assembler import Assembly
from deskcheck.languages.vm.isa import ErrorCode
from deskcheck.languages.vm.machine import MachineStep, step, stopped
from deskcheck.languages.vm.notation import written_fields
from deskcheck.languages.vm.reader import Garbled
from deskcheck.languages.vm.state import State, differences, stem, updated, value


class FieldKind(StrEnum):
    PROGRAM_COUNTER = "program_counter"
    REGISTER = "register"
    FLAG = "flag"
    MEMORY = "memory"
    STACK = "stack"
    OUTPUT = "output"
    STATUS = "status"
    JUMP_PREDICATE = "jump_predicate"
    SYNCHRONISATION = "synchronisation"
    MISSING_STEP = "missing_step"
    EXTRA_STEP = "extra_step"


# Causes come before their effects: a wrong result explains wrong flags, and not the reverse.
_KIND_BY_STEM = {
    "ERROR": FieldKind.STATUS,
    "LOCK": FieldKind.SYNCHRONISATION,
    "IP": FieldKind.PROGRAM_COUNTER,
    "TURN": FieldKind.SYNCHRONISATION,
    "R": FieldKind.REGISTER,
    "M": FieldKind.MEMORY,
    "STACK": FieldKind.STACK,
    "OUT": FieldKind.OUTPUT,
    "Z": FieldKind.FLAG,
    "N": FieldKind.FLAG,
    "C": FieldKind.FLAG,
    "HALTED": FieldKind.STATUS,
}
_LOCK_FAULTS = (ErrorCode.DEADLOCK, ErrorCode.BAD_UNLOCK)


@dataclass(frozen=True)
class Excerpt:
    """Consecutive steps of a true run, perhaps all of it."""

    program: Assembly
    before: State
    steps: tuple[MachineStep, ...]

    @property
    def done(self) -> int:
        """How many steps came before."""
        return self.steps[0].number - 1

    @property
    def states(self) -> list[State]:
        return [each.state for each in self.steps]


@dataclass(frozen=True)
class Deviation:
    step: int
    kind: FieldKind
    field: str | None  # None for a missing or an extra step
    true_step: MachineStep | None  # None past the end of the true run


@dataclass(frozen=True)
class FieldScore:
    fields: int  # all that the true states show
    fields_right: int
    changed: int  # those that differ from the true state before; copying gets just these wrong
    changed_right: int


def first_deviation(truth: Excerpt, claimed: Sequence[State]) -> Deviation | None:
    true = truth.states
    pairs = enumerate(zip_longest(true, claimed))
    at = next((place for place, (real, said) in pairs if real != said), None)
    if at is None:
        return None
    number = truth.done + at + 1
    if at == len(true):
        return Deviation(number, FieldKind.EXTRA_STEP, None, None)
    real = truth.steps[at]
    if at == len(claimed):
        return Deviation(number, FieldKind.MISSING_STEP, None, real)
    before = true[at - 1] if at else truth.before
    kind, field = _wrong_field(truth.program, before, real, claimed[at])
    wrong = differences(real.state, claimed[at])
    just_the_jump = kind == FieldKind.JUMP_PREDICATE and wrong == [field]
    if not just_the_jump and (shift := _shift(true[at:], claimed[at:])):
        return Deviation(number, shift, None, real)
    return Deviation(number, kind, field, real)


def slips(truth: Excerpt, claimed: Sequence[State]) -> Iterator[bool]:
    """For each claimed step: is it wrong, given the claimed state before it?

    A trace that breaks off while its own machine could go on ends with one more slip.
    """
    program, own = truth.program, truth.before
    for number, said in enumerate(claimed, truth.done + 1):
        over = stopped(program, own)
        due = own if over else step(program, own, number).state
        yield over or said != due
        unreadable = [name for name, held in said.items() if isinstance(held, Garbled)]
        own = updated(said, {name: value(due, name) for name in unreadable})
    whole_run = len(truth.steps) > 1 and stopped(program, truth.steps[-1].state)
    if (whole_run or len(claimed) < len(truth.steps)) and not stopped(program, own):
        yield True


def score_fields(
    program: Assembly, before: State, true: Sequence[State], claimed: Sequence[State]
) -> FieldScore:
    """Step for step. A step that was not claimed has nothing right."""
    fields = fields_right = changed = changed_right = 0
    for place, (earlier, real) in enumerate(pairwise([before, *true])):
        moved = set(differences(earlier, real))
        shown = moved.union(written_fields(program, real))
        wrong = set(differences(real, claimed[place])) if place < len(claimed) else shown
        fields += len(shown)
        fields_right += max(0, len(shown) - len(wrong))
        changed += len(moved)
        changed_right += len(moved - wrong)
    return FieldScore(fields, fields_right, changed, changed_right)


def _wrong_field(
    program: Assembly, before: State, real: MachineStep, said: State
) -> tuple[FieldKind, str]:
    order = list(_KIND_BY_STEM)
    field = min(differences(real.state, said), key=lambda name: order.index(stem(name)))
    if field == "ERROR" and (real.state[field] in _LOCK_FAULTS or said[field] in _LOCK_FAULTS):
        return FieldKind.SYNCHRONISATION, field
    if real.thread is not None:
        ip = program.prefixes[real.thread] + "IP"
        own = [ip, program.prefixes[real.thread] + "HALTED"]
        moved = [name for name in differences(before, said) if stem(name) in ("IP", "HALTED")]
        if program.threads > 1 and moved and not set(moved) & set(own):
            return FieldKind.SYNCHRONISATION, moved[0]  # another thread was run in this one's place
        if field == ip and real.instruction and real.instruction.opcode.conditional:
            ways = (before[ip] + 1, program.labels[real.instruction.operands[0]])
            if said[ip] in ways:
                return FieldKind.JUMP_PREDICATE, ip
    return _KIND_BY_STEM[stem(field)], field


def _shift(true: Sequence[State], claimed: Sequence[State]) -> FieldKind | None:
    """Whether two traces that differ in their first state are only out of step."""
    if len(true) == len(claimed) and true[1:] == claimed[1:]:
        return None
    wrong = {stem(name) for name in differences(true[0], claimed[0])}
    # A wrong loop counter or a wrong IP can also land on a state from elsewhere in the run, so a
    # match further than one step away counts only if neither could explain it.
    reach = None if "IP" in wrong and len(wrong) > 1 else 2
    if claimed[0] in true[1:reach] and claimed[1:2] != true[1:2]:
        return FieldKind.MISSING_STEP
    if true[0] in claimed[1:reach]:
        return FieldKind.EXTRA_STEP
    return None
