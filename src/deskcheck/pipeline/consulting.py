"""`Context.ask`: a study's own requests to a model, kept in the store like any others."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from deskcheck.errors import BrokeOff
from deskcheck.identity import digest
from deskcheck.pipeline.plans import Plan, write_plan
from deskcheck.pipeline.queues import ModelQueue, Priority
from deskcheck.pipeline.rows import question_row, read_response
from deskcheck.records import Case, Grade, Message, Program, Question, Response, Verdict
from deskcheck.sandbox.protocol import Outcome
from deskcheck.settings import Settings
from deskcheck.store.database import stream
from deskcheck.store.files import Store
from deskcheck.studies.study import Study

STAGE = Study(Settings, lambda *_: (), lambda *_: Grade(Verdict.UNPARSED))  # nothing is right here

_LATEST = """
SELECT q.prompt, r.* FROM _table('questions', stem := $plan) q JOIN _responses r USING (prompt_id)
WHERE model_id = $model AND sample_index = 0
ORDER BY finish <> 'failed', serial
"""
_NOT_ASKED = Response((), "failed", error="the model was not asked")


class Consultant:
    """`Context.ask` for one plan. It may be called from several threads at once."""

    def __init__(self, queues: Mapping[str, ModelQueue], authors: Iterable[str]) -> None:
        """`authors` are the models that the plan's study says it will ask."""
        self.failures = 0
        self._queues = queues
        self._unasked = set(authors)
        self._asking: list[str] = []
        self._waiting_for: list[str] = []
        for name, queue in queues.items():
            queue.authoring.append(partial(self._needs, name))

    def __call__(self, model: str, conversations: Sequence[Sequence[Message]]) -> list[Response]:
        queue, store = self._queues[model], self._queues[model].run.store
        with _among(self._asking, model):
            plan = plan_for(store, conversations)
            feed = queue.add(plan, Priority.AUTHORING)
            with _among(self._waiting_for, model):
                queue.wait_for(feed)
            self._unasked.discard(model)
        if feed.stored < feed.wanted:
            raise BrokeOff(f"its questions need answers from {model}, which has stopped")
        rows = stream(store.location, _LATEST, plan=plan.id, model=queue.model.id)
        found = {row["prompt_id"]: read_response(row) for row in rows}
        wanted = (question_row(_question(one), "", "")["prompt_id"] for one in conversations)
        responses = [found.get(prompt_id, _NOT_ASKED) for prompt_id in wanted]
        self.failures += sum(response.finish == "failed" for response in responses)
        return responses

    def close(self) -> None:
        self._unasked.clear()

    def _needs(self, model: str) -> bool:
        """A model must not keep its GPUs for a request that waits on another model's answer."""
        return model in self._asking or (model in self._unasked and not self._waiting_for)


def plan_for(store: Store, conversations: Sequence[Sequence[Message]]) -> Plan:
    plan = Plan(digest(":consult", conversations), "", ":consult")
    if not plan.exists(store):
        write_plan(store, plan, map(_question, conversations))
    return plan


@contextmanager
def _among(names: list[str], name: str) -> Iterator[None]:
    names.append(name)
    try:
        yield
    finally:
        names.remove(name)


def _question(conversation: Sequence[Message]) -> Question:
    messages = tuple(conversation)
    name = digest(messages)
    return Question(Case(Program(name, "", "", name), "", Outcome()), "consult", "", messages, "")
