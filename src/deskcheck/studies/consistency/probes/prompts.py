"""How a probe is asked, and how its answer is read. No prompt depends on the answer."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from deskcheck.grading.output import grade_output
from deskcheck.grading.reader import tagged
from deskcheck.languages.python.listings import place_of
from deskcheck.records import Grade, Message, Question, Response, Turn, Verdict
from deskcheck.sandbox.protocol import SCRIPT, Execute
from deskcheck.studies.consistency.probes.probe import DIMENSIONS, Probe
from deskcheck.studies.templates import fenced, program_block, variables

_ANSWER = "{form} between [ANSWER] and [/ANSWER]."
_TURNS = {
    "direct": ("Do not explain. Reply with only " + _ANSWER,),
    "cot": ("Work through the code step by step. Then give " + _ANSWER,),
    "coc": (
        "Trace the run as far as the question needs. Write one line for each statement executed, "
        "in order, loops repeated in full. Give its line number and the variables that it "
        "changed, in exactly this form:\n"
        "line 3: x = 5, ys = [1, 2]\n"
        "For the test of an if, elif or while, write:\n"
        "line 4: condition True\n"
        "After the trace, give " + _ANSWER,
    ),
    "rhda": (
        "First form a hypothesis: say what the code does, and what answer you expect here. "
        "You will check it next.",
        "Check your hypothesis: follow the code on this very input, and note each place where "
        "the run departs from what you expected.",
        "Amend your hypothesis if the check calls for it. Then give " + _ANSWER,
    ),
}
STYLES = tuple(_TURNS)
_FORMS = {
    "value": "the value as a Python literal",
    "truth": "True or False",
    "count": "the number",
    "branch": "the number",
}
_COUNTING = (
    "Count over the whole run, from 1: the count does not start again with a new call or with "
    "a new iteration of an outer loop."
)
_STDIN = "The program is run with the text of this string as its standard input:"
_AS_DICT = (
    "If the value holds any kind of dictionary, write that as a plain dict with all its keys."
)
_MAPPINGS = re.compile(r"\b(?:Counter|defaultdict|OrderedDict)\b")
_WORDS = {"true": "True", "yes": "True", "false": "False", "no": "False"}


def probe_question(probe: Probe, style: str, details: Mapping[str, Any]) -> Question:
    case, program = probe.case, probe.case.program
    shown = variables(program.code, program.entry_point, case.input, "", setup=program.setup)
    script = program.entry_point == SCRIPT
    lines = [probe.text]
    place = place_of(program.code, probe.line)
    if place:
        lines.append(f"Line {probe.line} of the listing is in {place[0]}.")
    if re.search(r"\d(?:st|nd|rd|th) time", probe.text):
        lines.append(_COUNTING)
    if probe.form == "value" and _MAPPINGS.search(program.code):
        lines.append(_AS_DICT)
    parts = [
        program_block(shown, fenced(shown["numbered_code"], "")),
        f"{_STDIN if script else 'This call is run:'}\n{fenced(shown['call'])}",
        "\n".join(lines),
    ]
    first, *later = (
        "\n\n".join([*parts, turn.format(form=_FORMS[probe.form])]) for turn in _TURNS[style]
    )
    about = {
        "kind": probe.kind,
        "dimensions": [name for name in DIMENSIONS if name in probe.dimensions],
        "line": probe.line,
        "subject": probe.subject,
        "question": probe.text,
        **({"file": place[0], "file_line": place[1]} if place else {}),
    }
    messages = (Message(role="user", content=first),)
    return Question(
        case, "probe", style, messages, probe.answer or "", {**details, **about}, tuple(later)
    )


def grade_probe(question: Question, response: Response, execute: Execute) -> Grade:
    """As an output is graded, but `x = 5` answers a question about `x`, and `yes` one of truth."""
    grade = grade_output(question, response, execute)
    if grade.verdict is not Verdict.UNPARSED:
        return grade
    said = tagged(response.text) or response.text.strip()
    if subject := question.details["subject"]:
        bare = re.sub(rf"^`?{re.escape(subject)}`?\s*(?:==?|is\b|:)", "", said)
    else:
        truth = question.details["kind"].endswith("condition")
        bare = _WORDS.get(said.strip("*`. ").lower(), said) if truth else said
    if bare == said:
        return grade
    turn = Turn("", "", f"[ANSWER]{bare}[/ANSWER]")
    again = grade_output(question, replace(response, turns=(turn,)), execute)
    return replace(again, read_by=None)  # these tags are ours, and must not make it strict
