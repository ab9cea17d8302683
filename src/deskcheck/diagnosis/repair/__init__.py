"""Repair (after Abdollahi et al., "Demystifying the Reasoning Errors of LLMs"): what mends a fault?

Each wrong output prediction is asked again in three arms. The paper has only `continue`, and no
control: some answers come right just by being drawn again, and `retry` measures how many.
"""

from collections.abc import Iterator
from dataclasses import replace

from deskcheck.diagnosis import Diagnosis
from deskcheck.diagnosis.records import Mistake, written
from deskcheck.grading.output import grade_output
from deskcheck.languages.python.values import agrees_with_claim
from deskcheck.records import Message, Question, Tools, continued
from deskcheck.sandbox.protocol import Outcome
from deskcheck.settings import Settings
from deskcheck.studies.study import Study
from deskcheck.studies.tools import without_calls
from deskcheck.studies.tools.tags import offer


def _calculator(question: Question) -> Tools:
    """Through text tags for every model, as the arm's prompt has always offered it."""
    call = f"{question.case.program.entry_point}({question.case.input})"
    wanted = f"the result of `{call}` between [ANSWER] and [/ANSWER]"
    return Tools(("calculator",), native=False, wanted=wanted)


STAGE = Study(
    Settings,
    lambda *_: (),
    grade_output,
    tools=lambda question: _calculator(question) if question.interactive else question.tools,
)


def attempts(mistake: Mistake) -> Iterator[Question]:
    *history, last = _last_request(mistake)
    question, diagnosis = mistake.question, mistake.diagnosis

    def arm(name: str, *messages: Message, gives_away: bool = False) -> Question:
        return replace(
            question,
            messages=(*history, *messages),
            details={**mistake.source, "arm": name, "gives_away": gives_away},
            follow_ups=(),
            interactive=name == "tool",
            salt=f"{name}/{mistake.name}",
        )

    yield arm("retry", last)
    if not question.tools:  # a style with tools keeps them in the other arms
        offered = f"{last['content']}\n\n{offer(_calculator(question))}"
        yield arm("tool", Message(role="user", content=offered))
    if diagnosis.span and diagnosis.correction:
        so_far = written(mistake.response)[: diagnosis.span[0]].rstrip()
        # In the user's turn, since chat templates drop or mangle thinking in an assistant's.
        parts = [last["content"]]
        if so_far:
            parts.append(f"You had begun like this:\n\n{so_far}")
        parts.append(f"Running the code shows what comes next. {diagnosis.correction}")
        parts.append("Go on from there, and give the final answer between [ANSWER] and [/ANSWER].")
        message = Message(role="user", content="\n\n".join(parts))
        yield arm("continue", message, gives_away=_gives_away(diagnosis, question))


def _last_request(mistake: Mistake) -> list[Message]:
    """In a style of several turns, the arms part ways at the last one."""
    turns = without_calls(mistake.response).turns
    return continued(mistake.question, turns, (turn.prompt for turn in turns[1:]))


def _gives_away(diagnosis: Diagnosis, question: Question) -> bool:
    truth = question.case.outcome
    if truth.raises:
        return truth.raises in (diagnosis.correction or "")
    if diagnosis.true_value is None:
        return False
    told = Outcome(value=diagnosis.true_value)
    # As text too: being told 12 is being told '12'.
    return agrees_with_claim(told, question.expected, question.case.program.atol) or (
        diagnosis.true_value.strip("'\"") == question.expected.strip("'\"")
    )
