"""Runs the real stages in this process, with scripted models, into a real store."""

import time
from dataclasses import dataclass

import deskcheck
from deskcheck.grading.thinking import split_thinking
from deskcheck.identity import digest
from deskcheck.pipeline.asking import ask
from deskcheck.pipeline.control import Control
from deskcheck.pipeline.dialogue import Dialogue
from deskcheck.pipeline.grading import grade_stored
from deskcheck.pipeline.missing import Missing
from deskcheck.pipeline.plans import Recipe, write_plan
from deskcheck.pipeline.queues import ModelQueue, Priority
from deskcheck.pipeline.restating import to_restate
from deskcheck.pipeline.rows import read_question
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.records import Completion, Example, Problem, Program
from deskcheck.sandbox.protocol import Environment, serial
from deskcheck.store.files import Store
from deskcheck.studies import STUDIES
from deskcheck.studies.study import Context, no_models
from deskcheck.studies.tools.styles import questions_of, read_options

FAIL = object()  # a scripted model returns this for a request that fails
ENVIRONMENT = Environment("local", "3.11.0")


class CutOff(str):
    """A scripted model returns this for text that hit the token limit."""


@dataclass
class Asked:
    """What a scripted model is given."""

    question: object
    sample_index: int
    messages: tuple


def tag(answer):
    return f"[ANSWER]{answer}[/ANSWER]"


def oracle(asked):
    return tag(asked.question.expected)


def problem(name, code, *inputs, entry_point="f", family=None, **more):
    program = Program(name, code, entry_point, family or name)
    return Problem(program, tuple(Example(text) for text in inputs), **more)


def run_study(folder, execute, study, problems, models, options=None, *, ask=no_models, **more):
    """Makes a study's questions and asks them; see `run_questions`. `ask` is `Context.ask`."""
    options = read_options(STUDIES[study], options or {}, study)
    context = Context(more.get("seed", 0), serial(execute), ask)
    made = list(questions_of(STUDIES[study], problems, options, context))
    return run_questions(folder, execute, study, made, models, **more)


def run_questions(folder, execute, study, made, models, *, samples=1, seed=0, dataset="ours"):
    """Gives a connection with every view. `models` maps names to functions from `Asked` to text.

    A model's name is its identity, so a second call into the same folder asks only what is new.
    """
    store = Store(folder)
    recipe = Recipe(dataset, digest(repr(made)), study, STUDIES[study].options(), seed)
    plan = recipe.plan(ENVIRONMENT, store)
    write_plan(store, plan, made)
    run_models = [scripted_model(name, samples, seed) for name in models]
    run = Run(store, "test", [recipe], run_models, {}, ENVIRONMENT)
    run.start()
    run.list_plan(plan)
    for run_model in run_models:
        ask_scripted(run, run_model, plan, models[run_model.name], execute)
    run.mark("finished")
    return deskcheck.connect(folder)


def scripted_model(name, samples=1, seed=0):
    """A name like `ours@100` is a checkpoint."""
    _, at, step = name.rpartition("@")
    if at and step.isdecimal():
        return RunModel(name, {"revision": name}, samples, seed, step=int(step))
    return RunModel(name, {"scripted": name}, samples, seed)


def ask_scripted(run, run_model, plan, model, execute, control=None, room=512):
    map = serial(execute)
    queue = ModelQueue(run, run_model, map, control or Control())
    queue.add(plan, Priority.FIRST_ANSWERS)
    requests = [*to_restate(run, plan, run_model, map), *Missing(run, run_model, plan)]
    ask(queue, ScriptedAsker(model, run_model, requests, room))
    grade_stored(run.store, plan, run_model.id, run_model.samples, map, queue.terms)


def rows(connection, sql):
    result = connection.execute(sql)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


class ScriptedAsker:
    """Tells which question it is being asked by the request's seed."""

    engine_version = "scripted"
    loaded = True

    def __init__(self, model, run_model, requests, room):
        self.room = room
        self._model, self._subject, self._finished = model, run_model, []
        self._expecting = {}
        for request in requests:
            self._expect(request, len(Dialogue(request, run_model.reading).response.turns))

    def _expect(self, request, turn):
        seed = self._subject.seed_for(request.question["prompt_id"], request.sample_index, turn)
        self._expecting[seed] = request, turn

    def submit(self, key, messages, seed, affinity, tools):
        if tools:
            self._finished.append((key, Completion(finish="failed", fault="no tools")))
            return
        request, turn = self._expecting.pop(seed)
        self._expect(request, turn + 1)
        asked = Asked(read_question(request.question), request.sample_index, tuple(messages))
        self._finished.append((key, _completion(self._model(asked), messages)))

    def poll(self, timeout):
        finished, self._finished = self._finished, []
        time.sleep(0 if finished else 0.002)
        return finished


def _completion(said, messages):
    failed = said is FAIL
    reasoning, text = ("", "") if failed else split_thinking(said)
    return Completion(
        reasoning=reasoning,
        text=str(text),
        finish="failed" if failed else "length" if isinstance(said, CutOff) else "stop",
        prompt_tokens=None if failed else sum(len(m["content"].split()) for m in messages),
        completion_tokens=None if failed else len(said.split()),
        seconds=0.5,
        error="planted failure" if failed else None,
    )
