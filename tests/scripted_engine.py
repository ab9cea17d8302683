"""An engine on logical GPUs whose prompt says what to do. It replies with where it ran."""

import asyncio
import copy
import json
import os
import subprocess
import sys
from pathlib import Path

import ray

from deskcheck.workers.engines import ENGINES, Completion, Crashed, Engine


class Scripted(Engine):
    keys = frozenset({"gpus", "pipeline_parallel"})
    slots = 8
    version = "scripted"

    @classmethod
    def load_key(cls, resolved):
        return resolved.model.model

    @classmethod
    def fetch(cls, entries):
        if mark := entries[0].model.engine_args.get("mark"):
            Path(mark).write_text(f"with {len(ray.get_gpu_ids())} GPUs")

    async def for_entry(self, resolved):
        if resolved.model.temperature > 2:
            raise ValueError("too hot")
        view = copy.copy(self)
        view.model = resolved.model
        return view

    async def start(self):
        if self.model.model == "unloadable":
            raise ValueError("no such weights")
        self.child = subprocess.Popen(["sleep", "600"])  # as vLLM has a process of its own

    async def complete(self, messages, seed):
        match messages[-1]["content"].split():
            case ["crash"]:
                raise Crashed("poisoned")
            case ["die-once", mark] if not Path(mark).exists():
                Path(mark).touch()
                os._exit(1)
            case ["sleep", seconds]:
                await asyncio.sleep(float(seconds))
        where = {"pid": os.getpid(), "child": self.child.pid, "gpus": ray.get_gpu_ids()}
        return Completion(
            text=json.dumps({"seed": seed, "temperature": self.model.temperature, **where})
        )

    async def close(self):
        pass


def register():
    """Adds the engine `scripted`, sent to Ray's workers whole as they cannot import the tests."""
    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    ENGINES._installed["scripted"] = f"{__name__}:Scripted"
