"""The real scheduler, with demands that a test sets by hand in place of the models' queues."""

import time
from contextlib import contextmanager

from deskcheck.pipeline.demand import Demand
from deskcheck.workers.scheduler import Scheduler


class Asking:
    """One model's queue, and its end of the scheduler."""

    def __init__(self):
        self.demand, self.client = Demand(0), None

    def __call__(self, prompts, affinity=str, seconds=120, **demand):
        """Each prompt's completion, in order; its number is its seed."""
        answers, sent, deadline = {}, 0, time.monotonic() + seconds
        while len(answers) < len(prompts):
            assert time.monotonic() < deadline
            self.demand = Demand(len(prompts) - len(answers), **demand)
            for _ in range(min(self.client.room, len(prompts) - sent)):
                message = {"role": "user", "content": prompts[sent]}
                self.client.submit(sent, [message], sent, affinity(sent))
                sent += 1
            for key, completion in self.client.poll(0.05):
                assert key not in answers
                answers |= {} if key is None else {key: completion}  # the router's own probe
        self.demand = Demand(0, **demand)
        return [answers[key] for key in range(len(prompts))]

    def end(self):
        self.demand = Demand(0, over=True)


@contextmanager
def scheduled(*models, log=lambda _: None, demands=None):
    """Gives an `Asking` for each model, or the one alone. `demands` are there from the start."""
    queues = {resolved.model.name: Asking() for resolved in models}
    for name, demand in (demands or {}).items():
        queues[name].demand = demand
    demands = {name: lambda one=one: one.demand for name, one in queues.items()}
    with Scheduler(models, demands, log) as scheduler:
        for name, one in queues.items():
            one.client, one.gpu_time = scheduler.clients[name], scheduler.gpu_time[name]
        yield list(queues.values()) if len(queues) > 1 else one
