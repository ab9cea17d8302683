"""The prompts of state prediction."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import model_validator

from deskcheck.languages.python.effects import Effect
from deskcheck.records import Case, Question
from deskcheck.sandbox.protocol import PRINTED
from deskcheck.settings import Settings
from deskcheck.studies.notation import for_grader, how_to_write
from deskcheck.studies.styles import BaseStyle, Distinct
from deskcheck.studies.templates import fenced, program_block, variables

_INSTRUCTIONS = {
    "direct": "Do not explain. Reply with only {form} between [ANSWER] and [/ANSWER].",
    "cot": "Work through the code step by step. Then give {form} between [ANSWER] and [/ANSWER].",
}
_LAZY = " Its result is awaited, or read to its end."


class Style(BaseStyle):
    built_in = tuple(_INSTRUCTIONS)
    variables = (
        *("code", "numbered_code", "setup", "entry_point", "input", "call"),
        *("question", "notation"),
    )
    needs = ("question",)

    @model_validator(mode="after")
    def _has_no_examples(self) -> Self:
        if self.examples:
            raise ValueError("this study takes no `examples`; write them into the template")
        return self


class Options(Settings):
    styles: Annotated[tuple[Style, ...], Distinct] = (Style(name="direct"),)
    unchanged: bool = False  # also ask about the lists and objects that the call leaves alone


def state_question(case: Case, effect: Effect, style: Style) -> Question:
    program, expected = case.program, effect.after.value or ""
    printed = effect.subject == PRINTED
    subject = variables(
        program.code, program.entry_point, case.input, expected, setup=program.setup
    )
    subject["question"] = _question(effect.subject)
    subject["notation"] = "" if printed else how_to_write(program, effect.after, of_result=False)

    def built_in(wording: str, shown: Mapping[str, str]) -> str:
        form = "the printed text" if printed else "that value, written in Python,"
        parts = [
            program_block(shown, fenced(shown["code"])),
            f"This call is made.{_LAZY * effect.lazy}\n{fenced(shown['call'])}",
            shown["question"],
            shown["notation"],
            _INSTRUCTIONS[wording].format(form=form),
        ]
        return "\n\n".join(filter(None, parts))

    details = {"subject": effect.subject.strip("`"), "changed": effect.changed}
    if not printed and details["subject"] == PRINTED:
        details["subject"] = effect.subject  # a parameter of that name
    messages = style.messages(subject, built_in, answer="output")
    return Question(
        case, "state", style.name, messages, expected, for_grader(details, program, effect.after)
    )


def _question(subject: str) -> str:
    if subject == PRINTED:
        return "What does the call print?"
    own = subject == "`self`"
    which = "whose method was called (`self`)" if own else f"that was passed as {subject}"
    return f"After the call, what is the value of the object {which}?"
