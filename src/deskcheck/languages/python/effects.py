"""What a call does besides returning: to its receiver, to its arguments, and to the output."""

from dataclasses import dataclass
from typing import Any, Literal

from deskcheck.languages import Unreadable
from deskcheck.languages.printed import same_printed
from deskcheck.languages.python.running import run
from deskcheck.languages.python.values import read_value, same_value
from deskcheck.languages.python.values.natural import is_natural
from deskcheck.languages.python.values.objects import as_record
from deskcheck.records import Example, Exclusion, Program
from deskcheck.sandbox.protocol import PRINTED, UNSTABLE, Execute, Outcome


@dataclass(frozen=True)
class Effect:
    subject: str  # "`self`", "`xs`", "argument 3", or PRINTED
    after: Outcome  # its state, as a value
    changed: bool
    lazy: bool  # the call returns an iterator or a coroutine, which was run to its end first


def effects(program: Program, input: str, execute: Execute) -> list[Effect | Exclusion]:
    """One for each subject that is not a constant. The call is run twice, as to read an iterator
    beforehand would use it up."""

    def excluded(reason: str, detail: str = "") -> Exclusion:
        return Exclusion(program.problem, reason, detail, program.variant, input)

    moments: tuple[Literal["before", "after"], ...] = ("before", "after")
    read: list[Any] = []
    for moment in moments:
        [outcome] = run(program, [Example(input)], execute, state=moment)
        if outcome.value is None:
            return [excluded(outcome.excluded or "the call raises", outcome.message)]
        read.append(read_value(outcome.value))
    (_, before), (result_forms, after) = read
    lazy = bool({"iterator", "coroutine"} & set(result_forms))
    found: list[Effect | Exclusion] = []
    for (subject, was, was_natural, *_), (_, text, natural, forms, why) in zip(
        before, after, strict=True
    ):
        if not (text and was):
            if not why.endswith(_NOT_DATA):
                found.append(excluded(UNSTABLE, f"{subject}: {why or 'before the call'}"))
            continue
        # A change that grading cannot see, as of a dict's order, would be a free mark.
        changed = not _passes_for(was, text, program, printed=subject == PRINTED)
        if changed or (subject != PRINTED and _can_change(text, forms)):
            hides = changed and was_natural and is_natural(was_natural, natural)
            state = Outcome(value=text, forms=tuple(forms), repr="" if hides else natural)
            found.append(Effect(subject, state, changed, lazy))
    return found


_NOT_DATA = tuple(f"type {name}" for name in ("function", "builtin_function_or_method", "type"))


def _passes_for(was: str, text: str, program: Program, printed: bool) -> bool:
    try:
        old, new = (read_value(one, other=as_record) for one in (was, text))
    except Unreadable:
        return was == text
    if printed:
        return same_printed(str(old), str(new))
    return same_value(old, new, program.atol, rounded=program.rounded)


def _can_change(text: str, forms: list[str]) -> bool:
    return "object" in forms or text.startswith(("[", "{", "set(", "deque(", "array(", "iter("))
