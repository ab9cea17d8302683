"""What a passage predicts of a call: a value, an exception, or the text that is printed."""

import re
from dataclasses import dataclass
from typing import Self

from deskcheck.grading.marks import Likeness, Passage
from deskcheck.grading.wrapping import retyped, unfenced, unwrapped
from deskcheck.languages import LANGUAGES, Prediction
from deskcheck.languages.python.parsing import squeezed
from deskcheck.languages.python.values import same_value
from deskcheck.records import Case

_STAND_IN = re.compile(r"(?:(?:[a-z_]\w*+|\[?(?:\.\.\.|…)\]?)(?:, ?|\Z))++")
_BACKTICKS = re.compile(r"`[^`]++`")
_GOES_ON = re.compile(r"[`\"]? [a-z]")  # as in "the [ANSWER] tag"


@dataclass
class Call:
    """The call that the model was asked about."""

    code: str
    entry_point: str
    input: str
    prints: bool = False  # it is a script, and its answer is the printed text
    language: str = "python"
    wanted = "output"

    @classmethod
    def of(cls, case: Case, prints: bool = False) -> Self:
        program = case.program
        return cls(program.code, program.entry_point, case.input, prints, program.language)

    def words(self, passage: Passage) -> str:
        return unwrapped(passage.text)

    def read(self, passage: Passage) -> Prediction | None:
        text, read = self.words(passage), LANGUAGES[self.language].read_prediction
        found = read(text, self.code)
        if not found and not text.isascii():
            found = read(unwrapped(retyped(text)), self.code)
        if not found and _BACKTICKS.fullmatch(raw := passage.text.strip()):
            found = read(raw, self.code)  # it is no Markdown, but a string of JavaScript's
        return found or (_printed(passage) if self.prints else None)

    def likeness(self, arguments: str, result: str | None) -> Likeness:
        """Arguments are compared as values. A name or `...` stands for the asked ones."""
        if arguments == self.input or _STAND_IN.fullmatch(arguments):
            return Likeness.SAME
        read = LANGUAGES[self.language].read_arguments
        said, asked = (
            read(retyped(t), self.code, self.entry_point) for t in (arguments, self.input)
        )
        if same_value(said, asked, exact=True):
            return Likeness.SAME
        near = same_value(said, asked) or squeezed(arguments) == squeezed(self.input)
        return Likeness.MISCOPIED if near else Likeness.OTHER


def _printed(passage: Passage) -> Prediction | None:
    """Any tagged or fenced text can be what a script prints, as can a label's several lines."""
    raw = passage.text
    text = None if raw.lstrip().startswith("```py") else unfenced(raw.strip())
    whole = "\n" in raw if passage.rule == "label" else passage.rule == "tags"
    if whole and not text and not _GOES_ON.match(raw):
        text = raw.strip()
    return Prediction(text.rstrip(), text) if text else None
