"""The tiers with one thread. Each writes a draft, which is meant to fault if `faulty` is set."""

from deskcheck.languages.vm.generator.draft import ProgramBuilder, number
from deskcheck.languages.vm.state import CELLS, HIGHEST, LOWEST, wrap

_OPPOSITES = {"JZ": "JNZ", "JL": "JGE", "JG": "JLE", "JC": "JNC"}
_OPPOSITES |= {jump: opposite for opposite, jump in _OPPOSITES.items()}
_COUNTERS = ("R5", "R6", "R7")


def straight_line(draft: ProgramBuilder, faulty: bool) -> None:
    """Chains of arithmetic. The fault is a divisor that works out to 0."""
    (size,) = draft.open()
    source = None
    if faulty or draft.random.random() < 0.25:
        source, step = "R0", draft.random.randint(2, 9)
        rest = 0 if faulty else draft.random.randrange(1, step)
        draft.load("R0", step * draft.random.randint(2, 30) + rest)
        draft.emit(f"MOD R0, R0, {step}")
    draft.work(size)
    if source:
        draft.emit(f"{draft.random.choice(('DIV', 'MOD'))} R1, R1, {source}")
    draft.close()


def branch(draft: ProgramBuilder, faulty: bool) -> None:
    """Nested if and else, on comparisons that are close or that overflow."""
    sizes = draft.open(draft.shape.nesting + 1)
    for level in range(draft.shape.nesting):
        _condition(draft)
        jump = draft.random.choice(list(_OPPOSITES))
        draft.feature(f"{jump} ELSE{level}", without=f"{_OPPOSITES[jump]} ELSE{level}")
    draft.work(sizes.pop(), "R0")
    for level in reversed(range(draft.shape.nesting)):
        draft.emit(f"JMP END{level}", f"ELSE{level}:")
        draft.work(sizes.pop())
        draft.emit(f"END{level}:")
    draft.close()


def _condition(draft: ProgramBuilder) -> None:
    left, roll = number(draft.random), draft.random.random()
    draft.load("R0", left)
    if roll < 0.5:
        draft.emit(f"CMP R0, {wrap(left + draft.random.choice((-1, 0, 0, 1)))}")
    elif roll < 0.7:
        draft.emit(f"CMP R0, {draft.random.choice((LOWEST, HIGHEST, -30000, 30000))}")
    elif roll < 0.8:
        draft.emit("CMP R0, R1")
    elif roll < 0.9:
        draft.emit(f"ADD R0, R0, {wrap(draft.random.choice((-1, 0, 1)) - left)}")
    else:
        draft.emit("TEST R0")


def loop(draft: ProgramBuilder, faulty: bool) -> None:
    """Nested loops over a count, digits or bits. The fault is a count that steps over its end."""
    sizes = draft.open(draft.shape.nesting)
    ends = []
    for level, size in enumerate(sizes):
        counter = _COUNTERS[level]
        rounds = draft.random.randint(2, 5 if draft.shape.nesting == 1 else 3)
        first, head, tail, jump = _loop_control(draft, counter, rounds, faulty and level == 0)
        draft.load(counter, first)
        draft.emit(f"LOOP{level}:", *head)
        draft.work(size, "R4" if head else counter)
        ends.append((tail, f"{jump} LOOP{level}"))
    for tail, jump in reversed(ends):
        draft.emit(*tail)
        draft.feature(jump)
    draft.close()


def _loop_control(
    draft: ProgramBuilder, counter: str, rounds: int, endless: bool
) -> tuple[int, list[str], list[str], str]:
    """The counter's first value, the lines before and after the body, and the jump back."""
    random_, stride = draft.random, draft.random.randint(1, 3)
    match "down" if endless else random_.choice(("down", "down", "up", "carry", "digits", "bits")):
        case "down":
            stride += endless
            return rounds * stride + endless, [], [f"SUB {counter}, {counter}, {stride}"], "JNZ"
        case "up":
            first = number(random_)
            end = wrap(first + rounds * stride)
            return first, [], [f"ADD {counter}, {counter}, {stride}", f"CMP {counter}, {end}"], "JL"
        case "carry":
            return -rounds * stride, [], [f"ADD {counter}, {counter}, {stride}"], "JNC"
        case "digits":
            first = random_.randint(10 ** (rounds - 1), min(HIGHEST, 10**rounds - 1))
            return first, [f"MOD R4, {counter}, 10"], [f"DIV {counter}, {counter}, 10"], "JNZ"
    first = random_.randrange(2 ** (rounds - 1), 2**rounds)
    return first, [f"AND R4, {counter}, 1"], [f"SHR {counter}, {counter}, 1"], "JNZ"


def call(draft: ProgramBuilder, faulty: bool) -> None:
    """Functions of R0 that call each other and save it. The fault is a missing HALT."""
    sizes = draft.open(draft.shape.nesting)
    draft.load("R0", number(draft.random))
    draft.feature("CALL F0")
    draft.emit(f"ADD R0, R0, {draft.random.randint(1, 9)}")
    draft.feature("CALL F0")
    draft.close(halt=not faulty)
    for level, size in enumerate(sizes):
        draft.emit(f"F{level}:", "PUSH R0")
        draft.arithmetic("R0")
        if level + 1 < len(sizes):
            draft.feature(f"CALL F{level + 1}")
        draft.work(size, "R0")
        draft.emit("POP R0", "RET")


def recursion(draft: ProgramBuilder, faulty: bool) -> None:
    """A function that recurs on n - k, on n's digits or as Euclid's algorithm does.

    The fault is a base case that is stepped over.
    """
    random_ = draft.random
    (size,) = draft.open()
    levels = random_.randint(2, 3) + 2 * (draft.shape.nesting - 1)
    form = "count" if faulty else random_.choice(("count", "count", "digits", "euclid"))
    if form == "count":
        stride = random_.randint(1 + faulty, 3)
        first, smaller = levels * stride + faulty, [f"SUB R0, R0, {stride}"]
    elif form == "digits":
        base = random_.choice((2, 3, 10) if levels < 5 else (2, 3))
        first = random_.randrange(base ** (levels - 1), base**levels)
        smaller = [f"DIV R0, R0, {base}"]
    else:
        larger, first = random_.randint(2, 9), 0
        for _ in range(levels):
            larger, first = larger * random_.randint(2, 3) + first, larger
        draft.load("R4", larger)
        smaller = ["MOD R5, R4, R0", "MOV R4, R0", "MOV R0, R5"]
    draft.load("R0", first)
    draft.emit("CALL F")
    draft.close()
    draft.emit("F:", "TEST R0", "JZ BASE", "PUSH R0", *smaller)
    draft.feature("CALL F")
    draft.emit("POP R0")
    draft.work(size, "R0")
    draft.emit("BASE:", "RET")


def pointer(draft: ProgramBuilder, faulty: bool) -> None:
    """A fold over an array or a linked list, perhaps in place. The fault is a walk off memory."""
    random_ = draft.random
    (size,) = draft.open()
    count, linked = random_.randint(2, 4), random_.random() < 0.5
    free = [2 * pair for pair in random_.sample(range(1, 100), 12)]
    cells = {}
    if linked:
        places = [free.pop() for _ in range(count)]
        last = random_.choice((-2, CELLS, CELLS + 44)) if faulty else 0
        cells = {place + 1: to for place, to in zip(places, [*places[1:], last], strict=True)}
        advance = ["LOAD R5, [R5+1]", "TEST R5", "JNZ NEXT"]
    else:
        at_end = faulty or random_.random() < 0.3
        first = CELLS - count if at_end else random_.randint(200, CELLS - count)
        places = list(range(first, first + count))
        advance = ["ADD R5, R5, 1", f"CMP R5, {first + count - 1 + faulty}", "JLE NEXT"]
    for place in places:
        for _ in range(draft.shape.nesting - 1):
            cells[place] = free.pop()
            place = cells[place]
        cells[place] = number(random_) or 1
    draft.direct(".state " + " ".join(f"M[{at}]={cells[at]}" for at in sorted(cells)))
    draft.load("R5", places[0])
    draft.emit("NEXT:")
    draft.feature("LOAD R4, [R5]", without=f"LOAD R4, [{places[0]}]")
    draft.emit(*["LOAD R4, [R4]"] * (draft.shape.nesting - 1))
    running = draft.accumulator
    draft.work(size, "R4")
    if random_.random() < 0.4:
        draft.emit(f"STORE [R5], {running}")
    draft.emit(*advance)
    draft.close()
