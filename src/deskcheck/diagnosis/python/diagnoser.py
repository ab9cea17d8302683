"""Runs the program, gathers the findings and settles on one diagnosis."""

from dataclasses import replace

from deskcheck.diagnosis.python.checking.run import Execution
from deskcheck.diagnosis.python.evidence.inquiry import Inquiry, inquire
from deskcheck.diagnosis.python.outline import Outline
from deskcheck.diagnosis.python.reading.answers import read_answer
from deskcheck.diagnosis.python.reading.claims import shortened
from deskcheck.diagnosis.python.weighing.verdict import verdict
from deskcheck.diagnosis.records import Diagnosis, unknown
from deskcheck.languages.faults import is_beyond_python
from deskcheck.records import Program
from deskcheck.sandbox.protocol import Execute, Outcome, Request, Trace

DIAGNOSER_VERSION = 3
"""Raise it when a diagnosis can come out differently: stored answers are diagnosed again."""

MAX_REASONING_CHARS = 200_000
_MAX_TRACED_STEPS = 10_000


def diagnose(
    program: Program, input: str, reasoning: str, answer: str | None, execute: Execute
) -> Diagnosis:
    """`reasoning` is all that the model wrote; without `answer`, the answer is read from it.

    Whatever is odd about the arguments gives `unknown`.
    """
    return settle(examine(program, input, reasoning, answer, execute))


def settle(examined: Inquiry | Diagnosis) -> Diagnosis:
    return examined if isinstance(examined, Diagnosis) else verdict(examined)


def examine(
    program: Program,
    input: str,
    reasoning: str,
    answer: str | None,
    execute: Execute,
    printed: bool = False,
) -> Inquiry | Diagnosis:
    """The evidence, or `unknown` with the reason that there is none.

    `printed` says that the model was asked what `print` shows of the result.
    """
    if len(reasoning) > MAX_REASONING_CHARS:
        return unknown(f"The reasoning is longer than {MAX_REASONING_CHARS:,} characters.")
    if not reasoning.strip() and answer is None:
        return unknown("The reasoning is empty.")
    try:
        return _examine(program, input, reasoning, answer, execute, printed)
    except Exception as error:
        if not is_beyond_python(error):
            raise
        return unknown(f"The reasoning could not be analysed: {shortened(repr(error))}")


def _traced(request: Request, execute: Execute) -> Outcome:
    """Tracing is slow, so a long run is traced only as it begins, and run apart for its result."""
    (plain,) = execute([request])
    if plain.excluded:
        return plain
    (traced,) = execute([replace(request, watch="trace", max_steps=_MAX_TRACED_STEPS)])
    if not traced.excluded:
        return traced
    steps = traced.trace.steps if traced.trace else ()
    return replace(plain, trace=Trace(steps, complete=False))


def _examine(
    program: Program,
    input: str,
    reasoning: str,
    given: str | None,
    execute: Execute,
    printed: bool,
) -> Inquiry | Diagnosis:
    outcome = _traced(program.request(input), execute)
    if outcome.excluded:
        return unknown(f"The program has no result: {outcome.excluded}.")
    if outcome.raises and (printed or outcome.phase != "call"):
        return unknown(f"The program fails: {outcome.raises}: {shortened(outcome.message)}")
    run = Execution(Outline(program.code), input, outcome)
    answer = read_answer(program, input, reasoning, given, outcome, printed)
    if answer is not None and answer.is_given_by(outcome):
        return unknown("The answer is right, so there is no fault to find.")
    return inquire(program, run, reasoning, answer, execute)
