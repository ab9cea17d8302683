import pytest

from deskcheck.pipeline import ask_again
from deskcheck.pipeline.grading import Terms, grade_stored
from deskcheck.pipeline.plans import Plan, write_plan
from deskcheck.pipeline.rows import Key, response_row
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.records import Case, Program, Question, Response, Turn
from deskcheck.sandbox.protocol import Outcome, serial
from deskcheck.store.database import fetch
from deskcheck.store.files import Store
from tests.support import ENVIRONMENT, tag

PLAN = Plan("plan", "ours", "output")
SERVED = RunModel("my model", {"engine": "openai"}, engine="openai")
LOCAL = RunModel("my model", {"engine": "vllm"}, engine="vllm")
WANTED = """
SELECT question_id, prompt_id, problem FROM _table('questions')
ANTI JOIN (FROM _answered($run) WHERE model_id = $model) USING (prompt_id) ORDER BY position
"""


def garbled(identity, replies):
    return "no spaces" if any("Ġ" in reply for reply in replies) else None


def question(name):
    case = Case(Program(name, "def f(): return 1", "f", name), "", Outcome(value="1"))
    return Question(case, "output", "direct", ({"role": "user", "content": name},), "1")


def reply(text, reasoning="", **more):
    return Response((Turn("", reasoning, text),), **more)


RIGHT = reply(tag(1), finish_reason="stop")


@pytest.fixture
def sweep(tmp_path, execute):
    store = Store(tmp_path)
    write_plan(store, PLAN, map(question, "abcd"))

    def attempt(run_model, replies, again=False, beside=()):
        """Stops when its replies run out. Gives the run, and the problems that it asked."""
        run = Run(store, "test", [], [run_model, *beside], {}, ENVIRONMENT)
        run.start()
        ask_again.list_retakes(run, [run_model.name] * again, garbled, lambda _: None)
        run.list_plan(PLAN)
        wanted = fetch(store.location, WANTED, run=run.id, model=run_model.id)
        for row, response in zip(wanted, replies, strict=False):
            key = Key(run_model.id, row["question_id"], row["prompt_id"], 0)
            store.append("responses", [response_row(key, response, run.attempt)])
        grade_stored(store, PLAN, run_model.id, 1, serial(execute), Terms())
        run.mark("finished" if len(replies) >= len(wanted) else "interrupted")
        return run, "".join(row["problem"] for row in wanted[: len(replies)])

    return attempt


def verdicts(run):
    sql = "SELECT verdict FROM results WHERE run = $run ORDER BY problem"
    return [row["verdict"] for row in fetch(run.store.location, sql, run=run.id)]


def test_empty_replies_are_named_and_only_they_are_asked_again(sweep):
    old = [reply(""), reply(tag(2)), reply("", "I only think"), reply("", finish_reason="stop")]
    sweep(SERVED, old)
    run, asked = sweep(SERVED, [RIGHT] * 4)
    [warning] = ask_again.spoiled(run, garbled)
    assert asked == ""
    assert "1 stored answer" in warning
    assert "--ask-again 'my model'" in warning
    run, asked = sweep(SERVED, [RIGHT] * 4, again=True)
    assert (asked, verdicts(run)) == ("a", ["correct", "wrong", "unparsed", "unparsed"])
    assert ask_again.spoiled(run, garbled) == []
    assert fetch(run.store.location, "SELECT count(*) AS n FROM _responses") == [{"n": 5}]


def test_a_garbled_model_keeps_the_answers_that_a_later_release_got(sweep):
    run, _ = sweep(LOCAL, [reply("ItĠis"), reply(tag(2)), RIGHT, RIGHT])
    assert "2 stored answers are spoiled (no spaces)" in ask_again.spoiled(run, garbled)[0]
    assert sweep(LOCAL, [RIGHT] * 4, again=True)[1] == "ab"


@pytest.mark.parametrize("resumed", ["with the flag", "without it", "beside another model"])
def test_asking_all_again_resumes_and_pays_for_nothing_twice(sweep, resumed):
    sweep(SERVED, [reply(tag(2))] * 4)
    run, asked = sweep(SERVED, [RIGHT], again=True)
    assert (asked, verdicts(run)) == ("a", ["correct", "wrong", "wrong", "wrong"])
    beside = [RunModel("other", {})] * (resumed == "beside another model")
    run, asked = sweep(SERVED, [RIGHT] * 4, resumed != "without it", beside)
    assert (asked, verdicts(run)) == ("bcd", ["correct"] * 4)
    assert sweep(SERVED, [RIGHT] * 4)[1] == ""
    assert sweep(SERVED, [RIGHT] * 4, again=True)[1] == "abcd"


def test_a_run_stopped_after_its_last_new_answer_does_not_go_on_to_ask_all(sweep):
    sweep(SERVED, [reply(""), RIGHT, RIGHT])
    assert sweep(SERVED, [RIGHT], again=True)[1] == "a"
    assert sweep(SERVED, [RIGHT] * 4, again=True)[1] == "d"


def test_another_sweep_of_the_model_asks_nothing_again(sweep):
    sweep(SERVED, [reply(tag(2))] * 4)
    sweep(SERVED, [], again=True)
    assert sweep(SERVED, [RIGHT] * 4, beside=[RunModel("other", {})])[1] == ""
