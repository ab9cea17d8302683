"""The engine `on-gpus`: it holds logical GPUs, and takes its answers from a scripted server."""

import os
from pathlib import Path

import ray

from deskcheck.workers.engines.hosted.chat import Chat

FATAL = "This reply kills the engine's process."


class OnGpus(Chat):
    """Each request says which process and node it comes from."""

    keys = Chat.keys | {"gpus"}

    def _dialect(self, one):
        where = {"pid": os.getpid(), "node": ray.get_runtime_context().get_node_id()}
        return super()._dialect(one) | where

    async def complete(self, messages, seed):
        completion = await super().complete(messages, seed)
        if completion.text == FATAL:
            os._exit(1)
        return completion


def install(folder):
    """As an outside package would. Gives the PYTHONPATH under which the engines are found."""
    metadata = Path(folder, "on_gpus-1.dist-info")
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: on-gpus\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        f"[deskcheck.engines]\non-gpus = {__name__}:OnGpus\n"
        "sleeping = tests.sleeping_engine:Sleeping\n"
    )
    paths = [str(folder), str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]
    return os.pathsep.join(filter(None, paths))


def on_gpus(server, name="gpu", **more):
    return {"name": name, "engine": "on-gpus", "model": name, "base_url": server.url, **more}
