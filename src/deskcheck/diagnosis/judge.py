"""A model of the sweep reads a wrong answer with our evidence, and labels it too."""

import re
from collections.abc import Iterator

from deskcheck.diagnosis.records import Mistake, excerpt, written
from deskcheck.grading.reader import tagged
from deskcheck.records import Grade, Message, Question, Response, Verdict
from deskcheck.sandbox.protocol import Execute
from deskcheck.settings import Settings
from deskcheck.studies.study import Study
from deskcheck.studies.templates import fenced

_MEANINGS = {
    "computation": "a slip in arithmetic, bits, conversion, counting or a number's form",
    "indexing": "the wrong element, window or direction",
    "control_flow": "a misjudged if or loop condition",
    "skipping": "statements or iterations left out",
    "misreporting": "right reasoning, but a wrong final answer",
    "input_misread": "the input or its length taken wrongly",
    "native_api": "a wrong idea of a built-in or library call",
    "hallucination": "invented numbers or an invented exception",
    "lack_of_verification": "a plausible shortcut or pattern that was never checked",
    "unknown": "the text does not show what went wrong",
}


def questions(judge: str, mistake: Mistake) -> Iterator[Question]:
    """The judge sees our evidence, but not our category."""
    case = mistake.question.case
    prompt = "\n\n".join(
        [
            fenced(case.program.code),
            *([fenced(case.program.setup)] if case.program.setup else []),
            f"Someone was asked for the result of `{case.program.entry_point}({case.input})`. "
            f"The true answer is: {mistake.question.expected}\nThey got it wrong, and wrote:",
            fenced(excerpt(written(mistake.response), mistake.diagnosis.span), ""),
            f"A check against the real run noted: {mistake.diagnosis.evidence}",
            "What kind of mistake first led them astray?\n"
            + "\n".join(f"- {name}: {meaning}" for name, meaning in _MEANINGS.items()),
            "Say why in a sentence, then put one of these names between [ANSWER] and [/ANSWER].",
        ]
    )
    messages = (Message(role="user", content=prompt),)
    details = {**mistake.source, "judge": judge}
    yield Question(case, "label", "direct", messages, mistake.diagnosis.category, details)


def _label(question: Question, response: Response, execute: Execute) -> Grade:
    """Here `correct` only means that the judge agrees with us."""
    words = re.findall("[a-z]+", (tagged(response.text) or response.text).lower())
    if (label := "_".join(words)) not in _MEANINGS:
        return Grade(Verdict.UNPARSED)
    return Grade(Verdict.CORRECT if label == question.expected else Verdict.WRONG, label)


STAGE = Study(Settings, lambda *_: (), _label)
