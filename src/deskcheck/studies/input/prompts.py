"""The prompts of input prediction. None of them can see the case's own input."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated

from deskcheck.languages import Language, language_of, outcome_text
from deskcheck.records import Case, Question
from deskcheck.sandbox.protocol import SCRIPT
from deskcheck.settings import Settings
from deskcheck.studies.styles import BaseStyle, Distinct
from deskcheck.studies.templates import fenced, program_block, variables

_INSTRUCTIONS = {
    "direct": "Do not explain. Reply with only {form} between [ANSWER] and [/ANSWER].",
    "cot": "Reason step by step. Then give {form} between [ANSWER] and [/ANSWER].",
}


class Style(BaseStyle):
    built_in = tuple(_INSTRUCTIONS)
    variables = ("code", "numbered_code", "setup", "entry_point", "output")
    needs = ("output",)


class Options(Settings):
    styles: Annotated[tuple[Style, ...], Distinct] = (Style(name="direct"),)


def input_question(case: Case, style: Style) -> Question:
    program = case.program
    target = outcome_text(case.outcome)
    subject = variables(
        program.code, program.entry_point, case.input, target, program.language, program.setup
    )
    messages = style.messages(subject, partial(_built_in, language_of(program)), answer="call")
    return Question(case, "input", style.name, messages, expected=subject["call"])


def _built_in(language: Language, wording: str, shown: Mapping[str, str]) -> str:
    if shown["entry_point"] == SCRIPT:
        question = "Find a standard input for which this program prints this text."
        form = f"the input, as one {language.title} string literal,"
    else:
        question = f"Find arguments for which `{shown['entry_point']}` returns this value."
        form = "the whole call, with its arguments written out,"
    instruction = _INSTRUCTIONS[wording].format(form=form)
    target = fenced(shown["output"], language.fence)
    code = program_block(shown, fenced(shown["code"], language.fence), language.remarks)
    return f"{code}\n\n{question} Any that works will do.\n{target}\n\n{instruction}"
