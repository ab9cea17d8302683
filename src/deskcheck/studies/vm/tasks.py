"""What each task asks about, and the truth behind a stored question."""

from functools import lru_cache
from itertools import islice
from typing import Literal, get_args

from deskcheck.languages.vm.assembler import assemble
from deskcheck.languages.vm.comparison import Excerpt
from deskcheck.languages.vm.machine import run
from deskcheck.records import Question

Task = Literal["vm_step", "vm_final", "vm_trace", "vm_rollout"]
TASKS: tuple[Task, ...] = get_args(Task)

TWO_STEPS = "vm_two_steps"
"""Honeybadger's `next_2_steps`. It is asked along with `vm_step`, and never pooled with it."""

STEPS_SHOWN = {"vm_step": 1, TWO_STEPS: 2}
"""The tasks that show some steps of a run and not its whole program."""


@lru_cache(maxsize=256)
def excerpt(code: str, first: int = 1, count: int | None = None) -> Excerpt:
    """`count` steps of the program's run from step `first`, or all that there are."""
    program = assemble(code)
    steps = tuple(islice(run(program), None if count is None else first - 1 + count))
    return Excerpt(
        program, steps[first - 2].state if first > 1 else program.start, steps[first - 1 :]
    )


def truth_of(question: Question) -> Excerpt:
    first = question.details.get("step", 1)
    return excerpt(question.case.program.code, first, STEPS_SHOWN.get(question.task))
