"""Makes calls through a language's harness, compiling each program once.

An argument list that is spelt just as we would write it goes in as data, so made inputs and a
model's answers are never compiled. Any other is compiled as it stands, all of a program's together.

A harness reads the number of the call from standard input, where 0 is followed by the data. It
leaves the file `result`: a line of five fields between tabs, and then a text. The fifth is
the count of steps and then the numbers of those taken, if the program counts any.

    value       the value's type, if known                   the value, in its language
    raises      the class and its parents    phase   line    the message
    excluded    the reason                                   more on it
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from deskcheck.languages.language import Unreadable, confirmed
from deskcheck.languages.native.dialect import Dialect
from deskcheck.languages.native.fitting import fitted
from deskcheck.languages.native.literals import joined
from deskcheck.languages.native.reading import ValueReader
from deskcheck.languages.native.values import Type, in_fixed_order
from deskcheck.records import Program
from deskcheck.sandbox.protocol import (
    NO_RESULT,
    NOT_COMPILED,
    SCRIPT,
    UNSTABLE,
    VARIES,
    Execute,
    Outcome,
    Request,
)

_ERROR = re.compile(r"^.*\berror\b.*", re.MULTILINE)


@dataclass(frozen=True)
class _Call:
    source: str | None  # the argument list, unless it goes in as data
    stdin: str


def run(
    language: Dialect,
    program: Program,
    inputs: Sequence[str],
    execute: Execute,
    once: bool = False,
    cpu_seconds: float | None = None,
) -> list[Outcome]:
    if refusal := _refusal(language, program):
        return [refusal] * len(inputs)
    script = program.entry_point == SCRIPT
    types = None if script else language.data_types(program)
    try:
        calls = [_call(language, program, types, text) for text in inputs]
    except Unreadable as error:
        if len(inputs) == 1:
            return [Outcome(excluded="a script's input is not one string", message=str(error))]
        return [run(language, program, [text], execute, once, cpu_seconds)[0] for text in inputs]
    data = [] if types is None else [None]
    sources = [*data, *dict.fromkeys(call.source for call in calls if call.source is not None)]
    shared = replace(request(language, program, sources, ""), cpu_seconds=cpu_seconds)
    stdins = (c.stdin if script else f"{sources.index(c.source)} {c.stdin}" for c in calls)
    requests = [replace(shared, input=stdin) for stdin in stdins]
    ended = execute(requests) if requests else []
    if ended and ended[0].excluded == NOT_COMPILED and not script:
        # Whose fault is it: the program's, one input's, or ours for passing data?
        [alone] = execute([request(language, program, [], "-1")])
        if alone.excluded == NOT_COMPILED:
            return [_outcome(language, program, alone)] * len(inputs)
        requests = [request(language, program, [text], "0") for text in inputs]
        ended = [replace(one, phase="arguments") for one in execute(requests)]
    outcomes = [_outcome(language, program, one) for one in ended]
    repeats = [
        (index, replace(request, interpreter=repeat))
        for index, request in enumerate(requests)
        if not (once or outcomes[index].excluded)
        for repeat in range(
            1, language.runs(f"{program.code}\n{inputs[index]}\n{outcomes[index].value}")
        )
    ]
    for (index, _), again in zip(
        repeats, execute([r for _, r in repeats]) if repeats else (), strict=True
    ):
        outcomes[index] = confirmed(outcomes[index], _outcome(language, program, again))
    return outcomes


def request(
    language: Dialect, program: Program, sources: Sequence[str | None], stdin: str
) -> Request:
    code = language.driver(program, sources)
    return Request(code, "", stdin, environment=program.environment, toolchain=language.toolchain)


def _refusal(language: Dialect, program: Program) -> Outcome | None:
    """No run is watched from inside, so a program that so much as names the clock is left out."""
    source = language.syntax.parse(program.code)
    if named := language.outside.search(source.without(source["comment"])):
        message = f"it names the clock, chance, files or the machine: {named[0]}"
        return Outcome(excluded=VARIES, message=message)
    function = language.function(program)
    if function and function.returns in ("void", "()"):
        return Outcome(excluded="the function returns nothing")
    return None


def _call(language: Dialect, program: Program, types: Sequence[Type] | None, text: str) -> _Call:
    if program.entry_point == SCRIPT:
        return _Call(None, language.arguments(program, text)[0].data)
    if types is not None:
        with suppress(Unreadable):
            values = language.arguments(program, text)
            plain = all(part.kind != "record" for value in values for part in value.walk())
            if plain and language.notation.write_all(values, argument=True) == text:
                words = chain.from_iterable(map(language.encoded, values, types))
                return _Call(None, " ".join(map(str, words)))
    return _Call(text, "")


def _outcome(language: Dialect, program: Program, ended: Outcome) -> Outcome:
    """A program could have written any of its report."""
    if ended.excluded == NOT_COMPILED:
        first = _ERROR.search(ended.message)
        cause = _stored(first[0] if first else ended.message)
        reason = "the call does not compile" if ended.phase == "arguments" else NOT_COMPILED
        lacks = language.lacks.search(ended.message)
        return Outcome(excluded="the sandbox lacks a module" if lacks else reason, message=cause)
    if ended.excluded:
        return ended
    head, _, text = (ended.value or "").partition("\n")
    fields = [*head.split("\t"), "", "", "", ""]
    steps, *taken = map(int, re.findall(r"[0-9]{1,9}", fields[4]) or "0")
    found = _reported(language, program, ended, fields, text)
    return replace(found, steps=steps, arcs=frozenset((step, step) for step in taken))


def _reported(
    language: Dialect, program: Program, ended: Outcome, fields: list[str], text: str
) -> Outcome:
    kind, names, phase, line, *_ = fields
    if kind == "excluded":
        return Outcome(excluded=_stored(names), message=_stored(text))
    if kind == "raises":
        place: Any = phase if phase in ("load", "arguments") else "call"
        number = int(line) if re.fullmatch(r"[1-9]\d{0,8}", line) else None
        class_, *parents = _stored(names).split(",")
        raised = Outcome(
            raises=class_ or "?",
            parents=tuple(parents),
            message=_stored(text),
            line=number,
            phase=place,
        )
        return language.raised(program, raised)
    notation = language.notation
    try:
        if program.entry_point == SCRIPT and not ended.status:
            return Outcome(value=notation.quoted(joined(ended.stdout, notation)))
        if kind == "value" and program.entry_point != SCRIPT:
            value = fitted(ValueReader(text, notation).value(), notation.read_type(names), notation)
            return Outcome(value=notation.write(in_fixed_order(value)))
    except ValueError as error:
        return Outcome(excluded=UNSTABLE, message=_stored(f"{names or text:.100}: {error}"))
    for pattern, reason in language.crashes.items():
        if said := re.search(pattern, ended.message):
            return Outcome(excluded=reason, message=_stored(said[0]))
    return Outcome(
        excluded=NO_RESULT, message=_stored(f"its exit status is {ended.status}\n{ended.message}")
    )


def _stored(text: str) -> str:
    return text.strip()[:500].encode(errors="backslashreplace").decode()
