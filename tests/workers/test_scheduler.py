import json
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from deskcheck.errors import BadInput, BrokeOff
from deskcheck.pipeline.demand import Demand, Role
from deskcheck.registry import FILES, load_files
from deskcheck.sweep.models import Model
from deskcheck.workers.engines import resolve
from deskcheck.workers.placement import Capacity
from deskcheck.workers.policy import Need
from deskcheck.workers.router import MOST_BACKLOG
from deskcheck.workers.scheduler import time_left
from tests import scripted_engine
from tests.command import wait_until
from tests.scripted_server import Reply, ScriptedServer
from tests.workers.scheduling import scheduled


@pytest.fixture(autouse=True)
def _engine(ray_cluster):
    scripted_engine.register()


def scripted(model="m", **keys):
    return resolve(Model(model=model, engine="scripted", **keys), 2)


def served(server, **keys):
    return resolve(Model(model="m", base_url=server.url, **keys), 0)


def where(ask, **demand):
    return json.loads(ask(["hello"], **demand)[0].text)


def pids(answers):
    return [json.loads(answer.text)["pid"] for answer in answers]


def ends(pid):
    for _ in range(300):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.1)
    return False


def test_each_request_is_asked_once_with_its_seed_and_concurrency_is_exact():
    def script(request):
        # Requests are held until both replicas have filled their slots.
        return Reply(request.prompt, delay_seconds=0.002 if server.most_in_flight >= 7 else 0.5)

    prompts = [f"q{number}" for number in range(600)]
    server = ScriptedServer(script)
    with server, scheduled(served(server, concurrency=7, replicas=2)) as ask:
        assert [answer.text for answer in ask(prompts)] == prompts
    assert sorted(request.body["seed"] for request in server.requests) == list(range(600))
    assert server.most_in_flight == 7


def test_a_slow_answer_holds_up_no_other():
    with scheduled(scripted(concurrency=2)) as ask:
        ask.client.submit("slow", [{"role": "user", "content": "sleep 500"}], 0, "")
        assert len(ask(["hello"] * 30)) == 30
        assert ask.client.pending == 1


def test_an_affinity_keeps_to_one_replica_unless_another_would_idle():
    with scheduled(scripted(replicas=2, gpus=1)) as ask:
        # One affinity, but more work than one replica has slots: it spreads once both are up.
        wait_until(lambda: len(set(pids(ask(["sleep 0.2"] * 16, lambda _: "same")))) == 2, 60)
        seen = pids(ask(["sleep 0.3"] * 12, lambda number: f"program {number // 6}"))
    assert len(set(seen[:6])) == len(set(seen[6:])) == 1 and seen[0] != seen[6]


def test_a_dead_replica_is_replaced_and_a_fatal_question_fails_alone(tmp_path):
    prompts = ["sleep 0.05"] * 40
    prompts[3], prompts[30] = f"die-once {tmp_path}/died", "crash"
    with scheduled(scripted(gpus=1, replicas=1)) as ask:
        child = where(ask)["child"]
        answers = ask(prompts)
    assert "poisoned" in answers.pop(30).error
    assert [json.loads(answer.text)["seed"] for answer in answers] == [*range(30), *range(31, 40)]
    assert ends(child)


def test_a_bad_key_stops_the_model_at_once():
    server = ScriptedServer(lambda _: Reply("bad key", status=401))
    with server, scheduled(served(server, concurrency=4)) as ask:
        with pytest.raises(BrokeOff, match="bad key"):
            ask(["q"] * 500)
        assert server.count <= 4


def test_overlong_prompts_never_stop_a_model_but_refusing_everything_does():
    refusal = Reply("maximum context length is 9", status=400)
    with ScriptedServer(lambda r: refusal if r.prompt == "long" else "fine") as server:
        model = served(server, concurrency=4)
        with scheduled(model) as ask:
            answers = ask(["long"] * 100 + ["short"] * 5)
        assert Counter(answer.finish for answer in answers) == {"failed": 100, "stop": 5}
        server.script, server.count = lambda _: refusal, 0
        with pytest.raises(BrokeOff, match="context length"), scheduled(model) as ask:
            ask(["short"] * 5000)
        assert server.count < 200


def test_a_model_whose_requests_keep_failing_stops_early_with_the_cause():
    down = Reply("down for repair", status=503, headers={"Retry-After": "86400"})
    with ScriptedServer(lambda _: down) as server:
        model = served(server, concurrency=4)
        with pytest.raises(BrokeOff, match="down for repair"), scheduled(model) as ask:
            ask(["q"] * 500)
    assert server.count < 40  # a window more, while the probe is out


def test_a_stretch_of_questions_that_always_fail_does_not_hide_the_rest():
    error = Reply("cannot parse it", status=500, headers={"Retry-After": "86400"})
    server = ScriptedServer(lambda request: error if request.prompt == "bad" else "fine")
    with server, scheduled(served(server, concurrency=4)) as ask:
        answers = ask(["bad"] * 30 + ["good"] * 5)
    assert [answer.finish for answer in answers] == ["failed"] * 30 + ["stop"] * 5


def test_models_take_turns_and_the_next_one_fetches_its_weights_before_it_has_gpus(tmp_path):
    log, fetched = [], tmp_path / "fetched"
    models = (
        scripted("first", gpus=2),
        scripted("second", gpus=2, engine_args={"mark": str(fetched)}),
    )
    with scheduled(*models, log=log.append) as (first, second), ThreadPoolExecutor(1) as thread:
        before = where(first)
        waiter = thread.submit(where, second)
        wait_until(fetched.exists, 60)
        assert "second: waiting for its turn, after first" in log
        assert where(first) == before and not waiter.done()
        # Holding GPUs with no request in hand is idleness, however long the requests took.
        wait_until(lambda: first.gpu_time.idle_seconds > first.gpu_time.working_seconds, 60)
        first.end()
        after = waiter.result(60)
        assert ends(before["pid"]) and ends(before["child"])
    assert fetched.read_text() == "with 0 GPUs"
    assert len(before["gpus"]) == len(after["gpus"]) == 2
    assert ends(after["child"])
    assert first.gpu_time.loads == second.gpu_time.loads == 1


def test_a_lone_model_grows_into_a_free_gpu_and_shrinks_when_another_is_due():
    with (
        scheduled(scripted("lone"), scripted("late")) as (lone, late),
        ThreadPoolExecutor(1) as thread,
    ):
        asking = thread.submit(lone, ["sleep 0.25"] * 100_000)
        try:
            wait_until(lambda: lone.client._router.window > 30, 60)  # more than one replica's
            assert len(where(late)["gpus"]) == 1
            assert lone.gpu_time.loads == 2 and not asking.done()
        finally:
            lone.client.failure = BrokeOff("enough")


def test_entries_that_share_weights_share_an_engine_and_a_bad_one_fails_alone():
    temperatures = {"cold": 0.0, "warm": 1.0, "bad": 13.0}
    models = [scripted(name=name, temperature=t, replicas=1) for name, t in temperatures.items()]
    with scheduled(*models) as (cold, warm, bad):
        with pytest.raises(BrokeOff, match="model bad: too hot"):
            bad(["hello"])
        seen = where(cold), where(warm)
    assert [one["temperature"] for one in seen] == [0, 1]
    assert seen[0]["pid"] == seen[1]["pid"]
    assert sum(one.gpu_time.loads for one in (cold, warm, bad)) == 1


def fill_the_window(ask, prompt):
    ask.demand = Demand(10**6)
    wait_until(lambda: ask.client.room, 60)
    for key in range(3 * MOST_BACKLOG):  # more than any window
        ask.client.submit(key, [{"role": "user", "content": prompt}], 0, "")
    ask.client.poll(0)


def test_an_entry_that_is_given_up_costs_its_engine_no_room_and_no_time():
    models = [scripted(name=name, temperature=t, replicas=1) for t, name in enumerate("ab")]
    with scheduled(*models) as (gone, other):
        fill_the_window(gone, "sleep 0.2")
        gone.end()
        other(["hello"], seconds=10)
        time.sleep(1)
        before = gone.gpu_time.working_seconds
        other(["sleep 0.5"])
        assert gone.gpu_time.working_seconds == before
        assert other.gpu_time.working_seconds > 0


def test_an_author_does_not_wait_for_another_entry_of_its_engine():
    models = [scripted(name=name, temperature=t, replicas=1) for t, name in enumerate("ab")]
    with scheduled(*models) as (busy, author):
        fill_the_window(busy, "hello")
        assert not author.client.room
        author(["hello"], seconds=10, role=Role.AUTHOR)


PLUGIN = """
from pathlib import Path
from deskcheck.workers.engines import Completion, Engine

class Ours(Engine):
    keys = frozenset({"gpus"})

    @classmethod
    def fetch(cls, entries):
        Path(entries[0].model.engine_args["mark"]).touch()

    async def start(self): ...
    async def close(self): ...
    async def complete(self, messages, seed):
        return Completion(text="hello")

ENGINE = Ours
"""


def test_an_engine_in_a_plugin_file_fetches_its_weights_too(tmp_path):
    (tmp_path / "fetcher.py").write_text(PLUGIN)
    load_files([tmp_path / "fetcher.py"])
    try:
        model = Model(model="m", engine="fetcher", engine_args={"mark": str(tmp_path / "mark")})
        with scheduled(resolve(model, 2)) as ask:
            ask(["hello"])
    finally:
        del FILES["fetcher"]
    assert (tmp_path / "mark").exists()


def test_a_model_left_idle_gives_its_gpus_back_and_loads_again_for_enough_work(monkeypatch):
    monkeypatch.setattr("deskcheck.workers.scheduler.IDLE_SECONDS", 1)
    log = []
    with scheduled(scripted(gpus=2), log=log.append) as ask:
        before = where(ask)
        assert ends(before["pid"])
        assert log[-1] == "m: idle, so it is unloaded until there is more to ask"
        ask.demand = Demand(1, gathering=True)
        time.sleep(1)
        assert ask.gpu_time.loads == 1
        assert where(ask, gathering=True, role=Role.AUTHOR)["pid"] != before["pid"]


def test_a_model_that_cannot_fit_or_load_is_reported():
    with pytest.raises(BadInput, match=r"needs 3 GPUs.* has 2"), scheduled(scripted(gpus=3)) as ask:
        where(ask)
    unloadable = scripted("unloadable", gpus=2, pipeline_parallel=2)
    with pytest.raises(BrokeOff, match="no such weights"), scheduled(unloadable) as ask:
        where(ask)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [({"gpus": 8}, "the largest has 4"), ({"gpus": 3, "replicas": 4}, "the nodes hold 3")],
)
def test_gpus_must_fit_on_nodes_and_not_only_add_up(keys, cause):
    three_nodes = Capacity(Counter({4: 3}))
    three_nodes.check(Model(model="m", gpus=12, pipeline_parallel=3))
    with pytest.raises(BadInput, match=cause):
        three_nodes.check(Model(model="m", **keys))


def test_the_time_left_allows_for_turns_growth_and_the_gap_between_models():
    fetching = Need("large", 8, work_seconds=100)
    assert time_left([fetching], [], 8) == 100
    growing = Need("small", 1, most_replicas=50, work_seconds=800)
    assert time_left([fetching, growing], [], 8) == 200
    assert time_left([fetching, Need("fixed", 1, work_seconds=800)], [], 8) == 800
    pair = [Need(name, 0, work_seconds=60) for name in "ab"]
    assert (time_left(pair, pair, 0), time_left(pair, [], 0)) == (120, 60)
    assert time_left([Need("resumed", 1, due=False)], [], 8) is None


DRIVER = """
from deskcheck.workers.cluster import connect
from tests.workers.test_scheduler import *
scripted_engine.register()
with connect(), scheduled(scripted(gpus=0)) as ask:
    print(json.dumps(where(ask)), flush=True)
    time.sleep(600)
"""


def test_no_engine_process_outlives_a_killed_driver(ray_cluster, monkeypatch):
    import ray

    monkeypatch.setenv("RAY_ADDRESS", ray.get_runtime_context().gcs_address)
    command, root = [sys.executable, "-c", DRIVER], Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as driver:
        try:
            engine = json.loads(next(line for line in driver.stdout if line.startswith("{")))
        finally:
            driver.kill()
    assert ends(engine["pid"]) and ends(engine["child"])
