"""One request's way from its first message to its response, over one turn or several."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn, Protocol

from deskcheck.grading import restating
from deskcheck.pipeline.grading import GraderFault, Terms, grade_stored
from deskcheck.pipeline.missing import PendingRequest
from deskcheck.pipeline.plans import Plan
from deskcheck.pipeline.rows import read_question, read_response
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.records import USUAL, Finish, Message, Question, Reading, Response, Turn, Verdict
from deskcheck.sandbox.protocol import Execute, Map, SandboxError
from deskcheck.store.database import stream
from deskcheck.studies import study_behind
from deskcheck.studies.grading import grade, grader_version

_UNREAD = """
WITH latest AS (
    SELECT prompt_id, max(serial) AS serial FROM _table('responses')
    WHERE model_id = $model AND sample_index < $samples AND finish <> 'failed'
    GROUP BY prompt_id, sample_index
)
SELECT DISTINCT ON (serial) q.*, r.* EXCLUDE (prompt_id)
FROM (SELECT question_id, serial FROM _table('grades')
      WHERE model_id = $model AND reading = $reading AND grader >= $grader
        AND verdict IN ('unparsed', 'failed'))
JOIN latest USING (serial)
JOIN _table('questions', stem := $plan) q USING (question_id, prompt_id)
JOIN _responses r USING (serial, prompt_id)
WHERE restatement IS NULL
"""


class EngineTurn(Protocol):
    """What an engine gives for one turn."""

    @property
    def reasoning(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def finish(self) -> Finish: ...
    @property
    def prompt_tokens(self) -> int | None: ...
    @property
    def completion_tokens(self) -> int | None: ...
    @property
    def seconds(self) -> float | None: ...
    @property
    def error(self) -> str | None: ...
    @property
    def finish_reason(self) -> str | None: ...
    @property
    def served_model(self) -> str | None: ...


class Dialogue:
    def __init__(self, request: PendingRequest, reading: Reading = USUAL) -> None:
        self.request = request
        self.question = read_question(request.question)
        self.messages: Sequence[Message] = self.question.messages
        self.response = Response(())
        self._reading, self._restating = reading, False
        if "serial" in request.question:  # from `to_restate`: its turns are stored already
            stored = read_response(request.question)
            for count in range(1, len(stored.turns) + 1):
                self.response = replace(stored, turns=stored.turns[:count], error=None)
                self.messages = self.fixed_follow_up() or ()

    def hear(self, completion: EngineTurn) -> None:
        before = self.response
        spent = replace(
            before,
            prompt_tokens=_sum(before.prompt_tokens, completion.prompt_tokens),
            completion_tokens=_sum(before.completion_tokens, completion.completion_tokens),
            seconds=(before.seconds or 0) + (completion.seconds or 0),
            error=completion.error,
        )
        if self._restating:
            # A failure leaves the response whole, for the next run to have restated.
            said = {"stop": completion.text, "length": ""}.get(completion.finish)
            self.response = replace(spent, restatement=said)
            return
        turn = Turn(self.messages[-1]["content"], completion.reasoning, completion.text)
        self.response = replace(
            spent,
            turns=before.turns if completion.finish == "failed" else (*before.turns, turn),
            finish=completion.finish,
            finish_reason=completion.finish_reason,
            served_model=completion.served_model,
        )

    def fixed_follow_up(self) -> Sequence[Message] | None:
        turn = len(self.response.turns) - 1
        if turn < len(self.question.follow_ups):
            further = self.question.follow_ups[turn]
        elif self._reading.restate and not self._restating and self._is_unread():
            further, self._restating = restating.REQUEST, True
        else:
            return None
        return (
            *self.messages,
            Message(role="assistant", content=self.response.text),
            Message(role="user", content=further),
        )

    def _is_unread(self) -> bool:
        """With no text there is nothing to restate. The arms of a repair must be read alike."""
        name, response = self.request.plan.study, self.response
        if name.startswith(":") or self.question.interactive or not response.text.strip():
            return False
        try:
            graded = grade(study_behind(name), self.question, response, _no_run, self._reading)
        except Exception:  # it has an answer to run, or a fault that grading will report
            return False
        return graded.verdict is Verdict.UNPARSED


def to_restate(run: Run, plan: Plan, model: RunModel, map: Map) -> Iterator[PendingRequest]:
    """A request for each stored response that lacks only the further turn of `restate`."""
    store, reading = run.store, model.reading
    if not reading.restate or plan.study.startswith(":"):
        return
    with suppress(GraderFault):  # the stage that grades will report it
        grade_stored(store, plan, model.id, model.samples, map, Terms(reading, run.limits))
    for row in stream(
        store.location,
        _UNREAD,
        plan=plan.id,
        model=model.id,
        samples=model.samples,
        reading=reading.id,
        grader=grader_version(study_behind(plan.study)),
    ):
        request = PendingRequest(plan, row, row["sample_index"])
        if Dialogue(request, reading).messages:
            yield request


def _no_run(*_: object) -> NoReturn:
    raise LookupError("nothing is run while a model waits")


def study_follow_up(
    state: tuple[str, Question, Response], execute: Execute
) -> Sequence[Message] | str | None:
    """The next request, None at the end, or the fault that fails this one dialogue."""
    study, question, response = state
    follow_up = study_behind(study).follow_up
    try:
        return (follow_up and tuple(follow_up(question, response, execute) or ())) or None
    except SandboxError:
        raise
    except Exception as error:
        return f"the {study} study could not write the next turn: {error!r:.300}"


def _sum(a: int | None, b: int | None) -> int | None:
    return b if a is None else a + (b or 0)
