"""Small pieces of text that the page and the terminal share."""

from deskcheck.languages.python.parsing import split_lines
from deskcheck.sandbox.protocol import Outcome, Step


def lines_of(code: str) -> list[str]:
    return split_lines(code.rstrip("\r\n"))


def shortened(text: str, most: int) -> str:
    """Keeps both ends, and says how much is missing."""
    if len(text) <= most + 40:
        return text
    half = most // 2
    return f"{text[:half]} […{len(text) - 2 * half:,} characters…] {text[-half:]}"


def what_happened(step: Step) -> str:
    """Apart from the variables that changed."""
    if step.event == "call":
        return f"enters {step.function}"
    if step.event == "return":
        return f"returns {step.value}"
    if step.event == "exception":
        return f"raises {step.value}"
    if step.branch is None:
        return ""
    if step.kind == "if":
        return "true" if step.branch else "false"
    return f"iteration {step.iteration}" if step.branch else "the loop ends"


def trace_caveat(outcome: Outcome, shown: int, recorded: Outcome) -> str:
    """Why a trace is not the whole of the run that the question was made from, if it is not."""
    if not outcome.trace or not outcome.trace.steps:
        return f"The call could not be traced here: {outcome.excluded or outcome.raises}."
    if not outcome.excluded and (outcome.value, outcome.raises) != (
        recorded.value,
        recorded.raises,
    ):
        return "In this sandbox the call ends differently than it did when the question was made."
    if shown < len(outcome.trace.steps) or not outcome.trace.complete:
        return f"The run goes on after these {shown:,} steps."
    return ""
