"""Seeded, endless streams of distinct programs, one for each tier.

A draft is kept only if running it shows that its tier's feature affects the result.
"""

import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from typing import Literal, get_args

from deskcheck.errors import BadInput
from deskcheck.identity import digest, rng
from deskcheck.languages.vm.assembler import Assembly, assemble
from deskcheck.languages.vm.generator import concurrency, sequential
from deskcheck.languages.vm.generator.builder import ProgramBuilder, Shape
from deskcheck.languages.vm.generator.instruction import BEHAVIOURS, Behaviour, instruction
from deskcheck.languages.vm.isa import ErrorCode
from deskcheck.languages.vm.machine import run
from deskcheck.languages.vm.state import NO_ERROR, State, stem

__all__ = ["TIERS", "Generated", "Shape", "Tier", "generate"]

Tier = Literal[
    "instruction", "straight_line", "branch", "loop", "call", "recursion", "pointer", "concurrency"
]
TIERS: tuple[Tier, ...] = get_args(Tier)

_SEQUENTIAL: dict[str, tuple[Callable[[ProgramBuilder, bool], None], ErrorCode | None]] = {
    "straight_line": (sequential.straight_line, ErrorCode.DIV_BY_ZERO),
    "branch": (sequential.branch, None),
    "loop": (sequential.loop, ErrorCode.MAX_STEPS_EXCEEDED),
    "call": (sequential.call, ErrorCode.STACK_UNDERFLOW),
    "recursion": (sequential.recursion, ErrorCode.STACK_OVERFLOW),
    "pointer": (sequential.pointer, ErrorCode.BAD_ADDRESS),
}
_FAULT_RATE = 0.1
_ATTEMPTS = 5000

_Drafted = dict[str | None, str]  # the source of one program, or of twins by their form


@dataclass(frozen=True)
class Generated:
    tier: Tier
    name: str
    family: str  # shared by twins
    source: str
    form: str | None = None  # which of the twins this is


def generate(
    seed: int, shape: Shape, tiers: Sequence[Tier], per_tier: int, limit: int | None = None
) -> Iterator[Generated]:
    """A program from each tier in turn, so that any `limit` is spread over them."""
    streams = [programs(seed, shape, tier) for tier in tiers]
    return islice((next(stream) for _ in range(per_tier) for stream in streams), limit)


def programs(seed: int, shape: Shape, tier: Tier) -> Iterator[Generated]:
    seen: set[str] = set()
    for place in count():
        random_ = rng("vm", seed, tier, place)
        attempt = _plan(seed, shape, tier, place, random_)
        for drafted in filter(None, (attempt() for _ in range(_ATTEMPTS))):
            names = {digest(source) for source in drafted.values()}
            if seen.isdisjoint(names):
                break
        else:
            raise BadInput(
                f"no new {tier} program was found with length {shape.length}, nesting "
                f"{shape.nesting} and depth {shape.depth}; try a smaller depth"
            )
        seen |= names
        family = f"{tier}/{place}"
        for form, source in drafted.items():
            yield Generated(tier, f"{family}/{form}" if form else family, family, source, form)


def _plan(
    seed: int, shape: Shape, tier: Tier, place: int, random_: random.Random
) -> Callable[[], _Drafted | None]:
    """What to write is settled before the attempts, so that rejections do not skew the mix."""
    if tier == "instruction":
        return partial(
            _instruction, random_, shape, BEHAVIOURS[_dealt(seed, place, len(BEHAVIOURS))]
        )
    if tier == "concurrency":
        forms = concurrency.FORMS[_dealt(seed, place, len(concurrency.FORMS))]
        return partial(_twins, random_, shape, forms)
    write, fault = _SEQUENTIAL[tier]
    faulty = random_.random() < _FAULT_RATE
    return partial(_sequential, random_, shape, write, fault if faulty else None)


def _dealt(seed: int, place: int, size: int) -> int:
    """Each of `size` choices once, in a shuffled order, and then again."""
    deck, card = divmod(place, size)
    return rng("vm deck", seed, deck).sample(range(size), size)[card]


def _instruction(random_: random.Random, shape: Shape, behaviour: Behaviour) -> _Drafted:
    builder = ProgramBuilder(random_, shape)
    instruction(builder, behaviour)
    return {None: builder.source()}


def _sequential(
    random_: random.Random,
    shape: Shape,
    write: Callable[[ProgramBuilder, bool], None],
    fault: ErrorCode | None,
) -> _Drafted | None:
    builder = ProgramBuilder(random_, shape)
    write(builder, fault is not None)
    result = _result(assemble(builder.source()))
    if result["ERROR"] != (fault or NO_ERROR):
        return None
    # A fault may come before some of the features are reached.
    enough = any if fault and builder.ablations() else all
    matter = enough(_result(assemble(source)) != result for source in builder.ablations())
    return {None: builder.source()} if matter else None


def _twins(random_: random.Random, shape: Shape, forms: tuple[str, ...]) -> _Drafted | None:
    builders = concurrency.twins(random_, shape, forms)
    unguarded, *guarded = (_result(assemble(builder.source())) for builder in builders)
    racy = assemble(builders[0].source())
    in_turn = [thread for thread in range(racy.threads) for _ in racy.instructions]
    serial = _result(replace(racy, schedule=tuple(in_turn)))
    if unguarded == serial or any(result != serial for result in guarded):
        return None
    return {form: builder.source() for form, builder in zip(forms, builders, strict=True)}


def _result(program: Assembly) -> State:
    """What a run leaves behind for others to see."""
    (last,) = deque(run(program), maxlen=1)
    return {name: held for name, held in last.state.items() if stem(name) in ("OUT", "M", "ERROR")}
