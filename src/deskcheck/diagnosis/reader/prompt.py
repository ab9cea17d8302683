"""What a reader is asked. It sees the program and the reasoning, and nothing of the true run."""

from collections.abc import Iterator
from typing import Any, get_args

from deskcheck.diagnosis.claims import ClaimKind
from deskcheck.diagnosis.python.reading.prose import shortened
from deskcheck.diagnosis.records import MAX_REASONING_CHARS, has_reasoning
from deskcheck.languages.python.parsing import split_lines
from deskcheck.records import Message
from deskcheck.studies.templates import fenced

WINDOW_CHARS = 12_000
_OVERLAP_CHARS = 600
_LINE_CHARS = 600  # of the program. A reader has no use for the middle of a long literal

_INSTRUCTIONS = """\
Below are a Python program, and what someone wrote while working out its result by hand. Turn \
what they say about the run into claims, which a machine will check against the real run. Report \
what they wrote, whether it is right or wrong, and never correct it.

Reply with JSON alone, as {"claims": [...]}, in the order of the text. Each claim has these fields:
- "quote": a short passage of theirs, copied exactly, that holds the value.
- "kind": "value" if an expression has a value; "condition" if something is true or false; "size" \
for the length of an input, or how often something occurs in it; "result" for the result of the \
whole program, as they reach it before their final answer.
- "expression": Python in the program's own variables, which is evaluated as that line runs, and \
after it. Give a sum that has only numbers in it as it stands. Leave it empty for a result.
- "value": what they say it is, as a Python literal: "12", "'ab'", "[1, 2]", "inf" or "True". \
Where that is too long to copy, or is put in words, give a condition that says the same, such as \
"xs.count(1) == xs.count(2)" with "True". If they say that a statement raises, give a result whose \
value is the exception's name.
- "line": the statement that computes the value, makes the test or reads the item. For side \
working, it is the statement that the working is for. For a size, it is the statement that \
measures the input, or else the first that goes through it. For a copy of an input, it is the \
def. Give null if there is none.
- "visit": which execution of that line they mean. Best is a condition that picks it, such as \
"i == 3". Otherwise give its number from "1", or "last", or "any" if they do not say.
- "skips": if they assert the value without working through a loop or a recursion that it depends \
on (by a pattern, a formula, a guess or "and so on"), the line of that loop or call. Otherwise null.
- "taken_back": true if they later withdraw or replace it, or never use it.

For example, "When i is 2, total = 7 + 5 = 12." could give:
{"quote": "total = 7 + 5 = 12", "kind": "value", "expression": "total", "value": "12", \
"line": 4, "visit": "i == 2", "skips": null, "taken_back": false}

Leave out suppositions, examples of their own, and words that only describe the code. A guess \
counts if they go on to rely on it. Give a fact once, where they first state it. Give at most 30 \
claims. If there are more, keep every size, the last result, and the steps that you doubt most."""

_FIELDS: dict[str, Any] = {
    "quote": {"type": "string"},
    "kind": {"type": "string", "enum": list(get_args(ClaimKind))},
    "expression": {"type": "string"},
    "value": {"type": "string"},
    "line": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
    "visit": {"type": "string"},
    "skips": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
    "taken_back": {"type": "boolean"},
}


def _record(fields: dict[str, Any]) -> dict[str, Any]:
    """The vendors' strict modes want every field required, and no others allowed."""
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


SCHEMA = _record({"claims": {"type": "array", "items": _record(_FIELDS)}})


def windows(reasoning: str) -> Iterator[tuple[int, int]]:
    """The start and end of each. They end with a line where they can, and overlap a little."""
    if not has_reasoning(reasoning) or len(reasoning) > MAX_REASONING_CHARS:
        return
    start = 0
    while len(reasoning) - start > WINDOW_CHARS:
        most = start + WINDOW_CHARS
        end = reasoning.rfind("\n", most - WINDOW_CHARS // 4, most) + 1 or most
        yield start, end
        start = reasoning.find("\n", end - _OVERLAP_CHARS, end - 1) + 1 or end - _OVERLAP_CHARS
    if reasoning[start:].strip():
        yield start, len(reasoning)


def request(code: str, call: str, reasoning: str, window: tuple[int, int]) -> Message:
    """`call` is empty for a script, which makes its own."""
    (start, end), lines = window, split_lines(code.rstrip())
    listing = (
        f"{n:>3}  {shortened(line.rstrip(), _LINE_CHARS)}" for n, line in enumerate(lines, 1)
    )
    parts = [_INSTRUCTIONS, "The program, with its lines numbered:", fenced("\n".join(listing), "")]
    if call:
        parts += ["It is called like this:", fenced(shortened(call, 4 * _LINE_CHARS))]
    whole = start == 0 and end == len(reasoning)
    where = "beginning" if start == 0 else "end" if end == len(reasoning) else "middle"
    parts.append("What they wrote:" if whole else f"A part from the {where} of what they wrote:")
    parts += [fenced(reasoning[start:end], ""), "Now give the claims."]
    return Message(role="user", content="\n\n".join(parts), schema=SCHEMA)
