"""Many adapters of one base, on the real scheduler."""

import copy
import itertools
import json
import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import ray

from deskcheck.errors import BrokeOff
from deskcheck.pipeline.demand import Demand
from deskcheck.sweep.models import Model
from deskcheck.workers.engines import ENGINES, Completion, Engine, resolve
from tests.workers.scheduling import scheduled


class Adapting(Engine):
    """Replies with its process, the adapters that it has read, and the time."""

    keys = frozenset({"lora", "gpus"})
    loads_weights = True
    slots = 4
    adapters_at_once = 1

    @classmethod
    def load_key(cls, resolved):
        return resolved.revision

    async def start(self):
        self.read = []

    async def for_entry(self, resolved):
        self.read.append(int(Path(resolved.model.lora).name))
        return copy.copy(self)

    async def complete(self, messages, seed):
        return Completion(text=json.dumps([os.getpid(), self.read, time.monotonic()]))

    async def close(self):
        pass


def test_fifty_share_one_engine_in_turns_and_the_old_and_the_deleted_cost_nothing(
    ray_cluster, tmp_path, monkeypatch
):
    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    monkeypatch.setitem(ENGINES._installed, "adapting", f"{__name__}:Adapting")
    (tmp_path / "config.json").write_text("{}")
    models = []
    for step in range(50):
        (folder := tmp_path / str(step)).mkdir()
        (folder / "adapter_config.json").write_text(str(step))
        keys = {"model": str(tmp_path), "lora": str(folder), "name": "a", "step": step}
        models.append(resolve(Model(engine="adapting", gpus=0, **keys), 0))
    for step in 0, 46:
        shutil.rmtree(tmp_path / str(step))
    said, new = [], range(45, 50)
    demands = {f"a@{step}": Demand(12) for step in new}
    with (
        scheduled(*models, log=said.append, demands=demands) as asking,
        ThreadPoolExecutor(5) as pool,
    ):
        asked = {step: pool.submit(asking[step], ["q"] * 12) for step in reversed(new)}
        with pytest.raises(BrokeOff, match=r"model a@46: .*46 was deleted during the run"):
            asked.pop(46).result()
        answers = [[json.loads(a.text) for a in asked[step].result()] for step in sorted(asked)]
        [late] = asking[7](["an old one has more to answer"])
        with pytest.raises(BrokeOff, match=r"model a@0: .*0 was deleted during the run"):
            asking[0](["q"])
    pid, read, _ = json.loads(late.text)
    assert read == [*new, 7]
    assert {answer[0] for each in answers for answer in each} == {pid}
    for earlier, later in itertools.pairwise(answers):
        assert max(answer[2] for answer in earlier) < min(answer[2] for answer in later)
    assert said == ["a@45 and 4 more: loading into adapting"]
