"""A model reads the reasoning and gives its claims. It never decides what is true."""

from collections.abc import Iterator

from deskcheck.diagnosis.reader.prompt import request, windows
from deskcheck.diagnosis.reader.replies import is_in_form
from deskcheck.diagnosis.records import Mistake, written
from deskcheck.records import Grade, Question, Response, Verdict
from deskcheck.sandbox.protocol import SCRIPT, Execute
from deskcheck.settings import Settings
from deskcheck.studies.study import Study


def questions(reader: str, mistake: Mistake) -> Iterator[Question]:
    """One for each window of the reasoning."""
    case, text = mistake.question.case, written(mistake.response)
    program = case.program
    call = f"{program.setup}\n{program.entry_point}({case.input})".strip()
    if program.entry_point == SCRIPT:
        call = f"standard_input = {case.input}"
    for window in windows(text):
        details = {**mistake.source, "judge": reader, "part": window}
        messages = (request(program.code, call, text, window),)
        yield Question(case, "claims", "direct", messages, '{"claims": []}', details)


def _has_claims(question: Question, response: Response, execute: Execute) -> Grade:
    """Here `correct` only means that the reply has the form that was asked for."""
    return Grade(Verdict.CORRECT if is_in_form(response.text) else Verdict.UNPARSED)


def shortfall(replies: int, cut_off: int, unreadable: int) -> str | None:
    """What to tell the user of a reader that may seem to work, and does not."""
    if not (cut_off or unreadable):
        return None
    return (
        f"of the reader's {replies:,} replies, {cut_off:,} were cut off (raise its max_tokens) and "
        f"{unreadable:,} were not in the form asked for; our rules stand in for what is missing"
    )


STAGE = Study(Settings, lambda *_: (), _has_claims)
