"""The `concurrency` tier: threads that update one cell, in twins that differ in their guard."""

import random

from deskcheck.languages.vm.generator.builder import ProgramBuilder, Shape, number, shares

FORMS = (
    *[("race", "locked")] * 3,
    ("race", "locked", "fetch_and_add"),
    ("race", "locked", "compare_and_swap"),
    ("crossed_locks", "ordered_locks"),
)
"""Of each set of twins, only the first has a result that depends on the schedule."""


def twins(random_: random.Random, shape: Shape, forms: tuple[str, ...]) -> list[ProgramBuilder]:
    seed = random_.getrandbits(64)
    return [_threads(ProgramBuilder(random.Random(seed), shape), form, forms) for form in forms]


def _threads(builder: ProgramBuilder, form: str, forms: tuple[str, ...]) -> ProgramBuilder:
    random_, shape = builder.random, builder.shape
    threads = shape.nesting + 1
    schedule = list(range(threads)) * random_.randint(2, 3)
    random_.shuffle(schedule)
    cell = f"[{random_.randrange(32)}]"
    # Updates by any one of these commute, so guarded ones give one result in any order.
    combine = "ADD" if "fetch_and_add" in forms else random_.choice(("ADD", "ADD", "SUB", "XOR"))
    builder.direct(".threads " + ", ".join(f"WORKER{thread}" for thread in range(threads)))
    builder.direct(".schedule " + ", ".join(map(str, schedule)))
    builder.direct(f".state M{cell}={number(random_)}")
    for thread, size in enumerate(shares(shape.length, threads)):
        builder.emit(f"WORKER{thread}:")
        for done in range(0, size, shape.depth):
            builder.load("R1", number(random_))
            for left in range(min(shape.depth, size - done), 0, -1):
                builder.arithmetic("R1", links_left=left)
            builder.emit(*_update(form, cell, combine, thread, f"RETRY{thread}_{done}"))
        builder.emit("HALT")
    return builder


def _update(form: str, cell: str, combine: str, thread: int, label: str) -> list[str]:
    bare = [f"LOAD R2, {cell}", f"{combine} R3, R2, R1", f"STORE {cell}, R3"]
    match form:
        case "race":
            return bare
        case "locked":
            return ["LOCK lock[0]", *bare, "UNLOCK lock[0]"]
        case "fetch_and_add":
            return [f"XADD R2, {cell}, R1"]
        case "compare_and_swap":
            return [f"{label}:", *bare[:2], f"CAS {cell}, R2, R3", f"JNZ {label}"]
    outer, inner = (1, 0) if form == "crossed_locks" and thread % 2 else (0, 1)
    taken = [f"LOCK lock[{outer}]", f"LOCK lock[{inner}]"]
    return [*taken, *bare, f"UNLOCK lock[{inner}]", f"UNLOCK lock[{outer}]"]
