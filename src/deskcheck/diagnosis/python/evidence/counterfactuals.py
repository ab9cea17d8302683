"""Looks for one small change to the program or its input that gives exactly the model's answer."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from deskcheck.diagnosis.python.checking.run import Execution
from deskcheck.diagnosis.python.evidence.findings import MISCOUNTED_FROM
from deskcheck.diagnosis.python.evidence.mutations import (
    Mutation,
    passing_mutations,
    standing_mutations,
)
from deskcheck.diagnosis.python.likeness import period, value_of
from deskcheck.diagnosis.python.reading.answers import StatedValue
from deskcheck.diagnosis.python.reading.terms import parse
from deskcheck.languages.python.values import write_value
from deskcheck.records import Program
from deskcheck.sandbox.protocol import Execute, Outcome, Request

_MAX_RUNS = 120
_MAX_STEPS_IN_ALL = 10_000  # in a long run, one change seldom gives the very same answer
_MIN_RUNS = 6
_CPU_SECONDS = 0.1
_MAX_TIMEOUTS = 3
_MAX_SIZES = 6
_BATCH = 24


def search(
    run: Execution,
    program: Program,
    reasoning: str,
    answer: StatedValue,
    before: int | None,
    execute: Execute,
) -> list[Mutation]:
    """Starts from the step `before` and works back, where the fault is known to lie by then."""
    if not run.complete:
        return []
    budget = min(_MAX_RUNS, max(_MAX_STEPS_IN_ALL // (run.outcome.steps + 1), _MIN_RUNS))
    unique = {(m.code, m.input): m for m in islice(_candidates(run, reasoning, before), budget)}
    mutations, hits, timeouts, tried = list(unique.values()), [], 0, 0
    while tried < len(mutations) and timeouts < _MAX_TIMEOUTS:
        batch = mutations[tried : tried + _BATCH]
        outcomes = execute([request(run, program, mutation) for mutation in batch])
        hits += [
            m for m, outcome in zip(batch, outcomes, strict=True) if answer.is_given_by(outcome)
        ]
        timeouts += sum(_was_slow(outcome) for outcome in outcomes)
        tried += len(batch)
    return hits


def request(run: Execution, program: Program, mutation: Mutation) -> Request:
    # A changed loop may never end. Counting its steps stops it at the same point on any machine.
    steps = 8 * run.outcome.steps + 500
    input = run.input if mutation.input is None else mutation.input
    mutant = replace(program, code=mutation.code)
    return mutant.request(input, max_steps=steps, cpu_seconds=_CPU_SECONDS)


def _was_slow(outcome: Outcome) -> bool:
    return outcome.excluded is not None and "step" not in outcome.excluded


def _candidates(run: Execution, reasoning: str, before: int | None) -> Iterator[Mutation]:
    last = len(run.steps) - 1 if before is None else before
    steps = [
        s for s in range(min(last + 1, len(run.steps) - 1), -1, -1) if run.steps[s].event == "line"
    ]
    statements = dict.fromkeys(one for step in steps if (one := run.statement(step)))
    standing = (m for one in statements for m in standing_mutations(run.source, one))
    return chain(
        _input_mutations(run, reasoning), islice(standing, _MAX_RUNS * 2 // 3), _passing(run, steps)
    )


def _passing(run: Execution, steps: list[int]) -> Iterator[Mutation]:
    for step in steps:
        statement, here = run.statement(step), run.steps[step]
        ends_loop = here.kind == "for" and here.branch is False
        if statement and not ends_loop and len(run.visits[here.line]) > 1:
            yield from passing_mutations(run.source, statement, run.visit_number(step))


def _input_mutations(run: Execution, reasoning: str) -> Iterator[Mutation]:
    call = parse(f"f({run.input}\n)")
    if run.is_script or not isinstance(call, ast.Call):
        return
    texts = [ast.unparse(node) for node in (*call.args, *call.keywords)]

    def changed(description: str, arguments: list[str]) -> Mutation:
        input = ", ".join(arguments)
        return Mutation("input_misread", None, description, run.source.code, input=input)

    for place, text in enumerate(texts[: min(len(call.args), 3)]):
        value = value_of(text)
        if isinstance(value, str | list) and len(value) >= MISCOUNTED_FROM:
            for size, misread in _miscounts(value, reasoning):
                arguments = [*texts[:place], write_value(misread), *texts[place + 1 :]]
                found = changed(
                    f"argument {place + 1} has {size} items, not {len(value)}", arguments
                )
                yield replace(found, category="computation", subcategory="counting")
        for description, misread in _misreadings(value):
            arguments = [*texts[:place], write_value(misread), *texts[place + 1 :]]
            yield changed(f"argument {place + 1} {description}", arguments)
    if len(call.args) == 2:
        yield changed("the two arguments are swapped", [texts[1], texts[0], *texts[2:]])


def _miscounts(value: str | list[object], reasoning: str) -> Iterator[tuple[int, object]]:
    """A repeating input, at the lengths that the model's own numbers suggest."""
    pattern = period(value)
    if pattern is None:
        return
    said = Counter(int(number) for number in re.findall(r"\b\d{1,4}\b", reasoning))
    sizes = [size for n, _ in said.most_common() for size in (n, n * pattern)]
    near = [
        size for size in sizes if len(value) / 2 <= size <= 2 * len(value) and size != len(value)
    ]
    for size in list(dict.fromkeys(near))[:_MAX_SIZES]:
        yield size, (value[:pattern] * size)[:size]


def _misreadings(value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, str | list | tuple) and 1 < len(value) < MISCOUNTED_FROM:
        yield "lacks its last item", value[:-1]
        yield "lacks its first item", value[1:]
        yield "has its last item twice", value + value[-1:]  # type: ignore[operator]
    elif type(value) is int and value < 0:
        yield "lacks its minus sign", -value
