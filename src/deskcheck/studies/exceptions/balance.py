"""Chooses among a data set's raising calls so that no class of exception swamps the others."""

import math
from collections import Counter
from collections.abc import Sequence

from deskcheck.identity import rng
from deskcheck.languages.inputs import Pair

_LEAST_QUOTA = 3
_SUBTLE_FOR_A_MISTYPED = 3


def balanced(
    offers: Sequence[Sequence[Pair]], per_class: int | None, per_program: int, seed: int
) -> list[list[Pair]]:
    """Of each program's pairs, those to ask.

    The classes take turns, the rarest first, and each takes the deepest call left to it. Calls with
    a wrongly typed argument come last, and make up a quarter at most.
    """
    shuffled = rng("exceptions", seed).sample(range(len(offers)), len(offers))
    supply: dict[str, list[tuple[int, Pair]]] = {}
    for program in shuffled:
        for pair in offers[program]:
            supply.setdefault(pair.raises, []).append((program, pair))
    quota = per_class or _quota([len(offered) for offered in supply.values()])
    chosen: list[list[Pair]] = [[] for _ in offers]
    taken: Counter[str] = Counter()

    def take_turns(mistyped: bool, most: float) -> None:
        queues = {
            name: iter(sorted(supply[name], key=lambda offer: -offer[1].depth))
            for name in sorted(supply, key=lambda name: (len(supply[name]), name))
        }
        for _ in range(min(len(offers), quota)):
            for name, queue in queues.items():
                for program, pair in queue if taken[name] < quota and taken.total() < most else ():
                    if pair.mistyped == mistyped and len(chosen[program]) < per_program:
                        chosen[program].append(pair)
                        taken[name] += 1
                        break

    take_turns(False, math.inf)
    take_turns(True, taken.total() + max(_LEAST_QUOTA, taken.total() // _SUBTLE_FOR_A_MISTYPED))
    return chosen


def _quota(supplies: list[int]) -> int:
    """What the third most plentiful class can fill: nearly any call can be made a `TypeError`."""
    return max([_LEAST_QUOTA, *sorted(supplies, reverse=True)[:3][-1:]])
