"""The tiers with one thread. Each writes a program, which is meant to fault if `faulty` is set."""

from deskcheck.languages.vm.generator.builder import ProgramBuilder, number
from deskcheck.languages.vm.state import CELLS, HIGHEST, LOWEST, wrap

_OPPOSITES = {"JZ": "JNZ", "JL": "JGE", "JG": "JLE", "JC": "JNC"}
_OPPOSITES |= {jump: opposite for opposite, jump in _OPPOSITES.items()}
_COUNTERS = ("R5", "R6", "R7")


def straight_line(builder: ProgramBuilder, faulty: bool) -> None:
    """Chains of arithmetic. The fault is a divisor that works out to 0."""
    (size,) = builder.open()
    source = None
    if faulty or builder.random.random() < 0.25:
        source, step = "R0", builder.random.randint(2, 9)
        rest = 0 if faulty else builder.random.randrange(1, step)
        builder.load("R0", step * builder.random.randint(2, 30) + rest)
        builder.emit(f"MOD R0, R0, {step}")
    builder.work(size)
    if source:
        builder.emit(f"{builder.random.choice(('DIV', 'MOD'))} R1, R1, {source}")
    builder.close()


def branch(builder: ProgramBuilder, faulty: bool) -> None:
    """Nested if and else, on comparisons that are close or that overflow."""
    sizes = builder.open(builder.shape.nesting + 1)
    for level in range(builder.shape.nesting):
        _condition(builder)
        jump = builder.random.choice(list(_OPPOSITES))
        builder.feature(f"{jump} ELSE{level}", without=f"{_OPPOSITES[jump]} ELSE{level}")
    builder.work(sizes.pop(), "R0")
    for level in reversed(range(builder.shape.nesting)):
        builder.emit(f"JMP END{level}", f"ELSE{level}:")
        builder.work(sizes.pop())
        builder.emit(f"END{level}:")
    builder.close()


def _condition(builder: ProgramBuilder) -> None:
    left, roll = number(builder.random), builder.random.random()
    builder.load("R0", left)
    if roll < 0.5:
        builder.emit(f"CMP R0, {wrap(left + builder.random.choice((-1, 0, 0, 1)))}")
    elif roll < 0.7:
        builder.emit(f"CMP R0, {builder.random.choice((LOWEST, HIGHEST, -30000, 30000))}")
    elif roll < 0.8:
        builder.emit("CMP R0, R1")
    elif roll < 0.9:
        builder.emit(f"ADD R0, R0, {wrap(builder.random.choice((-1, 0, 1)) - left)}")
    else:
        builder.emit("TEST R0")


def loop(builder: ProgramBuilder, faulty: bool) -> None:
    """Nested loops over a count, digits or bits. The fault is a count that steps over its end."""
    sizes = builder.open(builder.shape.nesting)
    ends = []
    for level, size in enumerate(sizes):
        counter = _COUNTERS[level]
        rounds = builder.random.randint(2, 5 if builder.shape.nesting == 1 else 3)
        first, head, tail, jump = _loop_control(builder, counter, rounds, faulty and level == 0)
        builder.load(counter, first)
        builder.emit(f"LOOP{level}:", *head)
        builder.work(size, "R4" if head else counter)
        ends.append((tail, f"{jump} LOOP{level}"))
    for tail, jump in reversed(ends):
        builder.emit(*tail)
        builder.feature(jump)
    builder.close()


def _loop_control(
    builder: ProgramBuilder, counter: str, rounds: int, endless: bool
) -> tuple[int, list[str], list[str], str]:
    """The counter's first value, the lines before and after the body, and the jump back."""
    random_, stride = builder.random, builder.random.randint(1, 3)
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


def call(builder: ProgramBuilder, faulty: bool) -> None:
    """Functions of R0 that call each other and save it. The fault is a missing HALT."""
    sizes = builder.open(builder.shape.nesting)
    builder.load("R0", number(builder.random))
    builder.feature("CALL F0")
    builder.emit(f"ADD R0, R0, {builder.random.randint(1, 9)}")
    builder.feature("CALL F0")
    builder.close(halt=not faulty)
    for level, size in enumerate(sizes):
        builder.emit(f"F{level}:", "PUSH R0")
        builder.arithmetic("R0")
        if level + 1 < len(sizes):
            builder.feature(f"CALL F{level + 1}")
        builder.work(size, "R0")
        builder.emit("POP R0", "RET")


def recursion(builder: ProgramBuilder, faulty: bool) -> None:
    """A function that recurs on n - k, on n's digits or as Euclid's algorithm does.

    The fault is a base case that is stepped over.
    """
    random_ = builder.random
    (size,) = builder.open()
    levels = random_.randint(2, 3) + 2 * (builder.shape.nesting - 1)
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
        builder.load("R4", larger)
        smaller = ["MOD R5, R4, R0", "MOV R4, R0", "MOV R0, R5"]
    builder.load("R0", first)
    builder.emit("CALL F")
    builder.close()
    builder.emit("F:", "TEST R0", "JZ BASE", "PUSH R0", *smaller)
    builder.feature("CALL F")
    builder.emit("POP R0")
    builder.work(size, "R0")
    builder.emit("BASE:", "RET")


def pointer(builder: ProgramBuilder, faulty: bool) -> None:
    """A fold over an array or a linked list, perhaps in place. The fault is a walk off memory."""
    random_ = builder.random
    (size,) = builder.open()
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
        for _ in range(builder.shape.nesting - 1):
            cells[place] = free.pop()
            place = cells[place]
        cells[place] = number(random_) or 1
    builder.direct(".state " + " ".join(f"M[{at}]={cells[at]}" for at in sorted(cells)))
    builder.load("R5", places[0])
    builder.emit("NEXT:")
    builder.feature("LOAD R4, [R5]", without=f"LOAD R4, [{places[0]}]")
    builder.emit(*["LOAD R4, [R4]"] * (builder.shape.nesting - 1))
    running = builder.accumulator
    builder.work(size, "R4")
    if random_.random() < 0.4:
        builder.emit(f"STORE [R5], {running}")
    builder.emit(*advance)
    builder.close()
