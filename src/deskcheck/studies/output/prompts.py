"""The prompts of output prediction, which every study that asks for an output shares.

The program comes first, so that its questions share a prefix. No prompt depends on the kind of
input, nor on the outcome but to say how an object is written. None shows a specimen answer, which
a small model would copy.
"""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

from deskcheck.languages import Language, language_of, outcome_text
from deskcheck.records import Case, Question
from deskcheck.sandbox.protocol import SCRIPT
from deskcheck.settings import Settings
from deskcheck.studies.notation import for_grader, how_to_write
from deskcheck.studies.styles import BaseStyle, Distinct
from deskcheck.studies.templates import fenced, program_block, variables

_VALUE = "{form} between [ANSWER] and [/ANSWER]."
_EITHER = (
    _VALUE + ' If it raises an exception instead, put "raises" and the exception\'s class there.'
)
_INSTRUCTIONS = {
    "direct": "Do not explain. Reply with only " + _EITHER,
    "cot": "Work through the code step by step. Then give " + _EITHER,
    "coc": (
        "Trace the run. Write one line for each statement executed, in order, loops repeated in "
        "full. Give its line number and the variables that it changed, in exactly this form:\n"
        "line 3: x = 5, ys = [1, 2]\n"
        "For the test of an if, elif or while, write:\n"
        "line 4: condition True\n"
        "After the trace, give " + _EITHER
    ),
    "rhda": (
        "First form a hypothesis: say what the code does, and what result you expect here. "
        "You will check it next."
    ),
    "plain": "Give " + _VALUE,
    "may_raise": "Take care: the code may raise an exception on this input. Give " + _EITHER,
    "check_first": (
        "The code may raise an exception on this input. Before you answer, take each operation in "
        "the order it runs, and check whether it can succeed on the values it really gets. "
        "Then give " + _EITHER
    ),
}
_RHDA_FOLLOW_UPS = (
    "Check your hypothesis: follow the code on this very input, and note each place where the "
    "run departs from what you expected.",
    "Amend your hypothesis if the check calls for it. Then give " + _EITHER,
)


class Style(BaseStyle):
    built_in = tuple(_INSTRUCTIONS)
    variables = ("code", "numbered_code", "setup", "entry_point", "input", "call", "notation")
    needs = ("call", "input")


class StyleOptions(Settings):
    styles: Annotated[tuple[Style, ...], Distinct] = (Style(name="direct"),)


def output_question(case: Case, style: Style, details: Mapping[str, Any] | None = None) -> Question:
    program, expected = case.program, outcome_text(case.outcome)
    subject = variables(
        program.code, program.entry_point, case.input, expected, program.language, program.setup
    )
    subject["notation"] = how_to_write(program, case.outcome)
    language = language_of(program)
    messages = style.messages(subject, partial(_built_in, language), answer="output")
    follow_ups = _RHDA_FOLLOW_UPS if style.wording == "rhda" else ()
    turns = tuple(_prompt(language, subject, instruction) for instruction in follow_ups)
    details = for_grader(details or {}, program, case.outcome)
    return Question(case, "output", style.name, messages, expected, details, turns)


def asks_for_trace(question: Question) -> bool:
    return _INSTRUCTIONS["coc"].partition("\n")[0] in question.messages[-1]["content"]


def _built_in(language: Language, wording: str, shown: Mapping[str, str]) -> str:
    return _prompt(language, shown, _INSTRUCTIONS[wording], numbered=wording == "coc")


def _prompt(
    language: Language, shown: Mapping[str, str], instruction: str, numbered: bool = False
) -> str:
    code = fenced(shown["numbered_code"], "") if numbered else fenced(shown["code"], language.fence)
    if shown["entry_point"] == SCRIPT:
        question = "What does this program print when its standard input is this text?"
        form = "the printed text"
    else:
        question = "What is the result of this call?"
        form = f"the returned value as a {language.title} literal"
    parts = [
        program_block(shown, code, language.remarks),
        f"{question}\n{fenced(shown['call'], language.fence)}",
    ]
    if shown["notation"]:
        parts.append(shown["notation"])
        form = f"the returned value, written in {language.title},"
    if language.on_errors and '"raises"' in instruction:
        parts.append(language.on_errors)
    return "\n\n".join([*parts, instruction.format(form=form)])
