"""The model's final answer, and whether an execution gives it."""

import re
from dataclasses import dataclass

from deskcheck.diagnosis.python.likeness import NO_VALUE, value_of
from deskcheck.grading.marks import Passage
from deskcheck.grading.predictions import Call
from deskcheck.grading.reader import final_answer
from deskcheck.grading.wrapping import unwrapped
from deskcheck.languages import outcome_text
from deskcheck.languages.printed import same_printed
from deskcheck.languages.python.values import same_value
from deskcheck.records import Program
from deskcheck.sandbox.protocol import SCRIPT, Outcome

_LABEL = re.compile(r"\b[Oo]utput ?=(?!=) *")
_STRICT_LABEL = re.compile(r"^[ *`]*output=(?!=)(?=.*\s*\Z)", re.MULTILINE)
_ERROR = re.compile(r"(?:^\W*|\b(?=[A-Z]\w*[a-z]E))(\w*(?:Error|Exception))\b")
_ENDING_CHARS = 400


@dataclass(frozen=True)
class StatedValue:
    text: str
    value: object  # NO_VALUE if the text spells none
    raises: str | None
    start: int  # where the model gives it: all before is reasoning
    printed: bool  # the question was what a script prints, so a string needs no quotes
    atol: float = 0.0

    def is_given_by(self, outcome: Outcome) -> bool:
        if outcome.excluded or outcome.raises or self.raises:
            return self.raises is not None and outcome.raises == self.raises
        true = value_of(outcome.value or "")
        if self.text == outcome.value or (
            self.value is not NO_VALUE
            and same_value(
                self.value, true, self.atol, exact=self.printed and not isinstance(true, dict)
            )
        ):
            return True
        if not self.printed:
            return False
        text = shown(outcome)
        inner = value_of(text.strip()) if isinstance(true, str) else NO_VALUE
        if not isinstance(inner, str | int | float) and inner is not NO_VALUE:
            return same_value(self.value, inner, exact=True)  # a printed list, spaced any way
        mine = "\n".join(line.strip() for line in self.text.splitlines())
        return any(same_printed(mine, one.strip()) for one in (text, outcome.stdout + text)) or (
            isinstance(self.value, str) and same_printed(self.value, text)
        )


def shown(outcome: Outcome) -> str:
    """An outcome as `print` would write it."""
    value = value_of(outcome.value or "")
    return value if isinstance(value, str) else outcome_text(outcome)


def read_answer(
    program: Program, input: str, reasoning: str, given: str | None, truth: Outcome, printed: bool
) -> StatedValue | None:
    """`given` is the answer as it was graded; without it, the reasoning's last is taken."""
    asked = Call(program.code, program.entry_point, input)
    printed = printed or program.entry_point == SCRIPT
    found = _last_passage(reasoning, asked, "\n" in (truth.stdout + shown(truth)).strip())
    if given is not None:
        passage = Passage(given, "tags")
    elif found is not None:
        passage = found
        printed = printed or found.rule != "tags"  # outside the tags, strings go unquoted
    else:
        return None
    prediction, text = asked.read(passage), passage.text.strip()
    if given is None and prediction and passage.rule not in ("tags", "box", "label"):
        text = prediction.text
    elif given is None and (prediction or text.startswith(("`", "**"))):
        text = unwrapped(text)
    raises = prediction.raises if prediction else _error_in(text)
    if given is None and not (prediction or raises or text):
        raises = _error_in(reasoning[-_ENDING_CHARS:])  # it prints nothing, for this reason
    if printed and raises and not truth.raises and raises in shown(truth) + truth.stdout:
        raises = None  # the program prints the word
    value = prediction.value if prediction and not raises else NO_VALUE
    return StatedValue(text, value, raises, _start(reasoning, found), printed, program.atol)


def _error_in(text: str) -> str | None:
    """The exception that words such as "nothing, as a NameError is raised" name."""
    names: list[str] = _ERROR.findall(text)
    return names[-1] if names else None


def _last_passage(reasoning: str, asked: Call, several_lines: bool) -> Passage | None:
    response = reasoning.rpartition("</think>")[2]
    is_variable = re.search(r"\b[Oo]utput\b", asked.code)
    labels = list((_STRICT_LABEL if is_variable else _LABEL).finditer(response))
    if labels and "[ANSWER]" not in response and "\\boxed" not in response[labels[-1].end() :]:
        rest = response[labels[-1].end() :].partition("```")[0]
        block = re.split(r"\n[ \t]*\n", rest, maxsplit=1)[0].strip()
        whole = several_lines or block.startswith(("[", "(", "{", "Traceback"))
        return Passage(block if whole else block.partition("\n")[0], "label")
    reading = final_answer(response, asked)
    return reading.passage if reading else None


def _start(reasoning: str, passage: Passage | None) -> int:
    """Where the answer is given, its label included."""
    at = reasoning.rfind(passage.text) if passage else -1
    if at < 0:
        return len(reasoning)
    line_start = reasoning.rfind("\n", 0, at) + 1
    return line_start if at - line_start < 30 else at
