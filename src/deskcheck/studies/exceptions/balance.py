"""Chooses among a data set's raising calls so that no class of exception swamps the others."""

from collections.abc import Sequence

from deskcheck.identity import rng
from deskcheck.languages.inputs import Pair

_LEAST_QUOTA = 3


def balanced(
    offers: Sequence[Sequence[Pair]], per_class: int | None, per_program: int, seed: int
) -> list[list[Pair]]:
    """Of each program's pairs, those to ask.

    The classes take turns, the rarest first, and each takes the deepest call left to it.
    """
    shuffled = rng("exceptions", seed).sample(range(len(offers)), len(offers))
    supply: dict[str, list[tuple[int, Pair]]] = {}
    for program in shuffled:
        for pair in offers[program]:
            supply.setdefault(pair.raises, []).append((program, pair))
    queues = [
        iter(sorted(supply[name], key=lambda offer: -offer[1].depth))
        for name in sorted(supply, key=lambda name: (len(supply[name]), name))
    ]
    chosen: list[list[Pair]] = [[] for _ in offers]
    for _ in range(min(len(offers), per_class or _quota([len(s) for s in supply.values()]))):
        for queue in queues:
            for program, pair in queue:
                if len(chosen[program]) < per_program:
                    chosen[program].append(pair)
                    break
    return chosen


def _quota(supplies: list[int]) -> int:
    """What the third most plentiful class can fill: nearly any call can be made a `TypeError`."""
    return max([_LEAST_QUOTA, *sorted(supplies, reverse=True)[:3][-1:]])
