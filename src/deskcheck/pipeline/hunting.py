"""Plays one data set's hunts through the models' queues, and asks each model the others' finds.

Nothing of a hunt is stored but its answers, until its whole record becomes a plan. A run that
resumes plays it again, and the store answers for the rounds that are paid for.
"""

import itertools
import math
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

from deskcheck.errors import BrokeOff
from deskcheck.identity import digest
from deskcheck.languages.faults import left_out
from deskcheck.pipeline.plans import Plan, Recipe, write_plan
from deskcheck.pipeline.queues import ModelQueue, Priority, Producer
from deskcheck.pipeline.rows import read_question, read_response
from deskcheck.pipeline.work import Part
from deskcheck.records import Exclusion, Fault, Problem, Question, Reading, Response, Verdict
from deskcheck.sandbox.protocol import Execute, Map
from deskcheck.store.database import fetch, stream
from deskcheck.store.files import Store
from deskcheck.studies import study_behind
from deskcheck.studies.grading import grade, grader_version
from deskcheck.studies.hunt.options import Options
from deskcheck.studies.hunt.search import Hunt, for_others
from deskcheck.studies.output.prompts import Style
from deskcheck.studies.tools.styles import ToolStyle, own_options, tool_styles

HUNT, TRANSFER = ":hunt", ":transfer"

# While one cohort's round is worked out, the others' are with the model.
_COHORTS, _MOST_IN_A_COHORT = 3, 200
_ANSWERS = """
SELECT position, prompt, r.*
FROM read_parquet($plan)
JOIN (FROM _answered($run) WHERE model_id = $model AND sample_index = 0) r USING (prompt_id)
QUALIFY row_number() OVER (PARTITION BY position ORDER BY serial DESC) = 1
"""
_RETAKEN = "SELECT max(serial) AS serial FROM _table('retakes') WHERE model_id = $model"
_UNANSWERED = "a request of its hunt got no answer"


@dataclass(frozen=True)
class _Round:
    """One hunt between two rounds. With no questions it is over, and `record` is whole."""

    problem: str
    hunt: Hunt | None = None
    questions: list[Question] = field(default_factory=list)
    responses: list[Response | None] = field(default_factory=list)
    record: list[Question | Exclusion] = field(default_factory=list)


class Hunts:
    """`hunt` and `transfer` run side by side for all the models, and may be retried."""

    def __init__(self, part: Part, queues: Mapping[str, ModelQueue], scratch: Store) -> None:
        self._part, self._queues, self._scratch = part, queues, scratch
        self._records: dict[str, Plan] = {}
        self._ended = {
            (stage, name): threading.Event() for stage in (HUNT, TRANSFER) for name in queues
        }
        for name, queue in queues.items():
            queue.expect(self._source(HUNT, name), part.most_hunted)
            if self._others(name):
                queue.expect(self._source(TRANSFER, name))

    def end(self, stage: str, name: str) -> None:
        """For when a stage has ended, however it did."""
        self._queues[name].release(self._source(stage, name))
        self._ended[stage, name].set()

    def hunt(self, name: str, unfit: Future[Plan | None], ready: threading.Event, map: Map) -> None:
        """`unfit` is the study's own plan, whose id names the data, the options and the sandbox."""
        queue, store = self._queues[name], self._queues[name].run.store
        queue.control.wait_until(lambda: unfit.done() and ready.is_set())
        self._wait(HUNT, self._earlier_twins(name), queue)
        if not (base := unfit.result()):
            return
        [retaken] = fetch(store.location, _RETAKEN, model=queue.model.id)
        grader = grader_version(study_behind(HUNT))
        id = digest(base.id, queue.model.id, queue.model.reading.id, grader, retaken["serial"])
        plan = Plan(id, base.dataset, HUNT, about=name).unless_faulty(store)
        if plan.exists(store):
            self._ask(queue, plan, Priority.ROUNDS)  # nothing, unless answers have been lost
        else:
            write_plan(store, plan, self._played(queue, map))
        self._records[name] = plan
        self.end(HUNT, name)
        self._list(queue, plan)
        if faults := plan.faults(store):
            first = faults[0]
            raise BrokeOff(
                f"{len(faults):,} of its hunts stopped early, and the next run takes them up. "
                f"For {first['problem']}: {first['detail'] or first['reason']}"
            )

    def transfer(self, name: str) -> None:
        queue, store = self._queues[name], self._queues[name].run.store
        self._wait(HUNT, self._queues, queue)
        self._wait(TRANSFER, self._earlier_twins(name), queue)
        records = [self._records[other] for other in self._others(name) if other in self._records]
        if not records:
            return
        plan = Plan(
            digest(TRANSFER, [one.id for one in records]), records[0].dataset, TRANSFER, name
        )
        if not plan.exists(store):
            rows = (row for one in records for row in one.rows(store))
            write_plan(store, plan, filter(None, (for_others(read_question(row)) for row in rows)))
        self._ask(queue, plan, Priority.FOLLOW_UPS)
        self.end(TRANSFER, name)
        self._list(queue, plan)

    def _played(self, queue: ModelQueue, map: Map) -> Iterator[Question | Exclusion]:
        part, source = self._part, self._source(HUNT, queue.model.name)
        size = min(_MOST_IN_A_COHORT, math.ceil(part.programs / _COHORTS))
        problems, playing = iter(part.problems), deque[Future[list[Question | Exclusion]]]()
        left = part.most_hunted

        def play(cohort: list[Problem]) -> list[Question | Exclusion]:
            nonlocal left
            rounds = [one for some in map(partial(_begun, part.recipe), cohort) for one in some]
            while going := [place for place, one in enumerate(rounds) if one.questions]:
                heard = self._heard(queue, [rounds[place] for place in going])
                left -= sum(len(one.questions) for one in heard)
                queue.expect(source, max(0, left))
                stepped = map(partial(_stepped, queue.model.reading), heard)
                for place, one in zip(going, stepped, strict=True):
                    rounds[place] = one
            return [made for one in rounds for made in one.record]

        with ThreadPoolExecutor(_COHORTS, "hunt") as threads:
            while cohort := list(itertools.islice(problems, size)):
                if len(playing) == 2 * _COHORTS:
                    yield from playing.popleft().result()
                if queue.abandoned:
                    yield from (Fault(one.program.problem, _UNANSWERED) for one in cohort)
                else:
                    playing.append(threads.submit(play, cohort))
            for future in playing:
                yield from future.result()

    def _heard(self, queue: ModelQueue, rounds: list[_Round]) -> list[_Round]:
        """The rounds with their responses. None stands for one that failed or was never asked."""
        run, dataset = queue.run, self._part.recipe.dataset
        draft = Plan(uuid.uuid4().hex, dataset, HUNT, queue.model.name, self._scratch)
        write_plan(self._scratch, draft, (asked for one in rounds for asked in one.questions))
        self._ask(queue, draft, Priority.ROUNDS)
        given = {"plan": draft.file(run.store), "run": run.id, "model": queue.model.id}
        rows = stream(run.store.location, _ANSWERS, **given)
        found, positions = {row["position"]: read_response(row) for row in rows}, itertools.count()
        return [
            replace(one, responses=[found.get(next(positions)) for _ in one.questions])
            for one in rounds
        ]

    def _ask(self, queue: ModelQueue, plan: Plan, priority: Priority) -> None:
        queue.wait_for(queue.add(plan, priority))

    def _list(self, queue: ModelQueue, plan: Plan) -> None:
        queue.grade(plan)
        queue.run.list_plan(plan)

    def _wait(self, stage: str, names: Iterable[str], queue: ModelQueue) -> None:
        events = [self._ended[stage, name] for name in names]
        queue.control.wait_until(lambda: all(event.is_set() for event in events))

    def _others(self, name: str) -> list[str]:
        ours = self._queues[name].model.id
        return [other for other, queue in self._queues.items() if queue.model.id != ours]

    def _earlier_twins(self, name: str) -> list[str]:
        """Two names for one model would otherwise both ask what neither has stored yet."""
        earlier = itertools.takewhile(lambda other: other != name, self._queues)
        return [other for other in earlier if other not in self._others(name)]

    def _source(self, stage: str, name: str) -> Producer:
        if stage == HUNT:
            return Producer(f"{stage} {self._part.label}", Priority.ROUNDS)
        return Producer(f"{stage} {self._part.label}", Priority.FOLLOW_UPS, waits_for_all=True)


def _begun(recipe: Recipe, problem: Problem, execute: Execute) -> list[_Round]:
    """A hunt for each style."""
    options = own_options(recipe.options)
    assert isinstance(options, Options)
    name = problem.program.problem

    def begin(style: Style, tools: ToolStyle | None) -> _Round:
        hunt = Hunt.of(problem, options, style, tools, recipe.seed, execute)
        return _Round(name, hunt, hunt.step([], execute))

    return [
        _guarded(name, partial(begin, style, tools))
        for style in options.styles
        for tools in (*tool_styles(recipe.options, style.name),) or (None,)
    ]


def _stepped(reading: Reading, last: _Round, execute: Execute) -> _Round:
    hunt, study = last.hunt, study_behind(HUNT)
    assert hunt

    def step() -> _Round:
        verdicts = [
            grade(study, question, response, execute, reading).verdict
            if response
            else Verdict.FAILED
            for question, response in zip(last.questions, last.responses, strict=True)
        ]
        # To go on without an answer would take another path than the next run will.
        if Verdict.FAILED in verdicts:
            return _Round(last.problem, record=[*hunt.record(), Fault(last.problem, _UNANSWERED)])
        if questions := hunt.step(verdicts, execute):
            return _Round(last.problem, hunt, questions)
        return _Round(last.problem, record=list(hunt.record()))

    return _guarded(last.problem, step)


def _guarded(problem: str, step: Callable[[], _Round]) -> _Round:
    """No one program can stop the rest."""
    try:
        return step()
    except Exception as error:
        return _Round(problem, record=[left_out(error, problem, "its hunt could not go on")])
