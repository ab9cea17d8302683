"""Turns what the runner sends back into outcomes. A program could have written any of it."""

import json
from dataclasses import dataclass, replace
from typing import Any

from deskcheck.sandbox.protocol import (
    NO_RESULT,
    SCRIPT,
    Outcome,
    Request,
    Sighting,
    Step,
    Trace,
    Watched,
)
from deskcheck.sandbox.runner import wire
from deskcheck.sandbox.runner.encoding import UNSTABLE, holds_address

TIME_LIMIT = "time limit"
_NO_RESULT = Outcome(excluded=NO_RESULT)
ENDINGS = {
    wire.OUT_OF_TIME: TIME_LIMIT,
    wire.TOO_MUCH_OUTPUT: "output limit",
    wire.KILLED: "memory limit",  # each time that it was tried, so by the kernel
    wire.OUT_OF_MEMORY: "memory limit",
}


@dataclass(frozen=True)
class RunnerReply:
    ending: int
    report: bytes
    printed: bytes


def outcome_of(request: Request, reply: RunnerReply) -> Outcome:
    stdout = reply.printed.decode(errors="replace")
    try:
        outcome = _reported(json.loads(reply.report), stdout)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        outcome = _NO_RESULT
    if reply.ending != wire.ENDED:
        return Outcome(excluded=ENDINGS[reply.ending], trace=outcome.trace)
    if request.entry_point == SCRIPT and outcome.value is not None:
        if holds_address(stdout):
            return replace(outcome, value=None, excluded=UNSTABLE, message="it prints an address")
        return replace(outcome, value=repr(stdout))
    return outcome


def with_trace(plain: Outcome, traced: Outcome) -> Outcome:
    """The outcome is always the untraced run's. The trace is kept if it tells the same story."""
    trace = traced.trace or Trace((), complete=False)
    if _story(plain) != _story(traced):
        # A run that was stopped agrees as far as it went; one that ended otherwise never did.
        stopped = traced.excluded is not None or plain.excluded is not None
        trace = Trace(trace.steps if stopped else (), complete=False)
    return replace(plain, trace=trace, steps=plain.steps or traced.steps)


def _story(outcome: Outcome) -> tuple[str | None, ...]:
    return outcome.value, outcome.raises, outcome.excluded, outcome.stdout


def _reported(report: dict[str, Any], stdout: str) -> Outcome:
    (kind,) = report.keys() & {"value", "raises", "excluded"}
    line, phase = report.get("line"), report.get("phase", "call")
    if phase not in ("load", "setup", "arguments", "call"):
        raise ValueError(phase)
    trace = None
    if "trace" in report:
        trace = Trace(tuple(Step(**step) for step in report["trace"]), bool(report["complete"]))
    text = _text(report[kind])
    return Outcome(
        value=text if kind == "value" else None,
        raises=text if kind == "raises" else None,
        excluded=text if kind == "excluded" else None,
        parents=tuple(map(_text, report.get("parents", ()))),
        message=_text(report.get("message", "")),
        line=None if line is None else int(line),
        phase=phase,
        stdout=stdout,
        steps=int(report.get("steps", 0)),
        arcs=frozenset((int(line), int(after)) for line, after in report.get("arcs", ())),
        trace=trace,
        depth=int(report.get("depth", 0)),
        forms=tuple(map(_text, report.get("forms", ()))),
        repr=_text(report.get("repr", "")),
        watched=tuple(_watched(*one) for one in report.get("watched", ())),
        visits=tuple((int(line), int(count)) for line, count in report.get("visits", ())),
    )


def _watched(readings: list[Any], complete: bool) -> Watched:
    """An empty text stands for the one before it."""
    sightings: list[Sighting] = []
    for line, visit, side, text in readings:
        text = _text(text or (sightings[-1].text if sightings else ""))
        sightings.append(Sighting(int(line), int(visit), side, text))
    return Watched(tuple(sightings), bool(complete))


def _text(text: str) -> str:
    """Without lone surrogates, which cannot be stored."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
