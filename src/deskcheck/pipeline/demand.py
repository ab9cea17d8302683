"""What a model's queue tells the scheduler."""

from dataclasses import dataclass
from enum import IntEnum


class Role(IntEnum):
    """A model of a later role cannot finish before the earlier ones have done their part."""

    AUTHOR = 0  # a plan that every model needs is waiting for what it writes
    ANSWERER = 1
    JUDGE = 2  # it reads or labels the other models' mistakes
    LAST = 3  # all that it has left waits for the other models' hunts, or for a reader


@dataclass(frozen=True)
class Demand:
    waiting: int  # requests that are known and unanswered
    expected: float = 0.0  # about how many more will come
    role: Role = Role.ANSWERER
    certain: bool = False  # some will come, so the model may load ahead of them
    gathering: bool = False  # more may come even while the model is not loaded
    over: bool = False  # none is left, and none will come
