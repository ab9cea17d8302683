from types import SimpleNamespace

from deskcheck.flows.progress import Progress
from deskcheck.pipeline.control import Control
from deskcheck.pipeline.plans import Plan, write_plan
from deskcheck.pipeline.postprocessing import Postprocessor
from deskcheck.pipeline.queues import ModelQueue, Priority
from deskcheck.pipeline.runs import Run, RunModel
from deskcheck.store.database import fetch
from deskcheck.store.files import Store
from tests.pipeline.test_stages import question
from tests.support import ENVIRONMENT


def test_no_time_left_is_given_until_a_request_has_been_answered(tmp_path):
    store, plan, model = Store(tmp_path), Plan("a", "d", "output"), RunModel("m", {})
    write_plan(store, plan, map(question, range(3)))
    run = Run(store, "test", [], [model], {}, ENVIRONMENT)
    lines = []
    queue = ModelQueue(run, model, None, Control(log=lines.append))
    first, second, _ = queue.add(plan, Priority.FIRST_ANSWERS).missing
    scheduler = SimpleNamespace(seconds_left=90.0, first_ready_at=None, replicas={}, gpu_time={})
    progress = Progress(run, {"m": Postprocessor(queue, [], store)}, scheduler, [], bar=False)

    progress._report()
    queue.note_answered(first, failed=True)
    progress._report()
    queue.note_answered(second, failed=False)
    progress._report()
    assert lines == [
        "0 of 3 requests",
        "0 of 3 requests, 1 failed",
        "1 of 3 requests, 1 failed, about 0:01:30 left",
    ]
    stored = fetch(store.location, "SELECT seconds_left FROM _table('progress') ORDER BY time")
    assert [row["seconds_left"] for row in stored] == [None, None, 90]
