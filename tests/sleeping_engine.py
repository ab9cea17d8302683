"""The engine `sleeping`: it holds logical GPUs, and sleeps where a real one would work."""

import asyncio
import random

from deskcheck.workers.engines import Completion, Engine, TooLong

SLOTS = 16


class Sleeping(Engine):
    """`engine_args` give `load_seconds`, the mean `answer_seconds` and the share that is `wrong`.

    An answer's `completion_tokens` are the milliseconds that it was to take.
    """

    keys = frozenset({"gpus"})
    speed_args = frozenset({"max_model_len"})
    slots = SLOTS

    async def start(self):
        await asyncio.sleep(self.model.engine_args.get("load_seconds", 0))

    async def complete(self, messages, seed):
        settings = self.model.engine_args
        context = settings.get("max_model_len", 10**6)
        length = sum(len(message["content"]) for message in messages)
        if length + self.model.max_tokens > context:
            raise TooLong(length, self.model.max_tokens, context, "raise max_model_len")
        chance = random.Random(seed)
        milliseconds = round(1000 * settings.get("answer_seconds", 0) * chance.uniform(0.5, 1.5))
        await asyncio.sleep(milliseconds / 1000)
        wrong = chance.random() < settings.get("wrong", 1)
        text = "[ANSWER]-77[/ANSWER]" if wrong else settings.get("unread", "I cannot tell.")
        return Completion(text=text, completion_tokens=milliseconds)

    async def close(self):
        pass


def sleeping(name, gpus=1, **engine_args):
    entry = {"name": name, "engine": "sleeping", "model": name, "gpus": gpus}
    return entry | {"engine_args": engine_args}
