"""Plants a fault of a known kind in a true trace."""

from deskcheck.languages.vm.machine import step, stopped
from deskcheck.languages.vm.state import FLAGS, REGISTERS, updated, value, wrap

KINDS = (
    *("program_counter", "register", "flag", "memory", "stack", "output", "status"),
    *("jump_predicate", "synchronisation", "missing_step", "extra_step"),
)


def plant(truth, kind, random):
    """(step, claimed states), or None where this kind of fault does not fit the step drawn.

    A fault is either carried forward, or dropped so that the rest of the trace is true. A few
    plantings give the very trace that another kind gives, and no grader could tell them apart;
    those are None too.
    """
    true, program = truth.states, truth.program
    at = random.randrange(len(true))
    real, before = truth.steps[at], true[at - 1] if at else truth.before
    other_way = _other_way(program, before, real)
    if kind == "missing_step":
        twin = true[at + 1 : at + 2] == [other_way]
        return None if twin or len(true) == 1 else (at + 1, true[:at] + true[at + 1 :])
    if kind == "extra_step":
        if random.random() < 0.2:
            return len(true) + 1, [*true, true[-1]]
        extra = updated(before, {program.prefixes[0] + "R7": 4242} if random.random() < 0.5 else {})
        return None if extra == other_way else (at + 1, [*true[:at], extra, *true[at:]])
    if real.thread is None:
        return None
    wrong = other_way if kind == "jump_predicate" else _corrupted(truth, at, kind, random)
    if wrong is None or wrong == real.state or (wrong == other_way and kind != "jump_predicate"):
        return None
    if random.random() < 0.4:
        return at + 1, [*true[:at], wrong, *true[at + 1 :]]
    claimed = [*true[:at], wrong]
    while not stopped(program, claimed[-1]):
        claimed.append(step(program, claimed[-1], len(claimed) + 1).state)
    one_off = [wrong] == true[at + 1 : at + 2] or claimed[at + 1 : at + 2] == [real.state]
    return None if one_off and kind != "jump_predicate" else (at + 1, claimed)


def _other_way(program, before, real):
    if not (real.instruction and real.instruction.opcode.conditional):
        return None
    ip = program.prefixes[real.thread] + "IP"
    ways = {before[ip] + 1, program.labels[real.instruction.operands[0]]} - {real.state[ip]}
    return updated(real.state, {ip: ways.pop()}) if ways else None


def _corrupted(truth, at, kind, random):
    program, real = truth.program, truth.steps[at]
    state, own = real.state, program.prefixes[real.thread]
    before = truth.states[at - 1] if at else truth.before
    nudge = random.choice((-1, 1, 2, 256))
    if kind == "synchronisation":
        if program.threads == 1:
            return None
        if random.random() < 0.4:
            return updated(state, {"LOCK[0]": None if "LOCK[0]" in state else real.thread})
        turn = random.randrange(len(program.schedule))
        other = step(program, {**before, "TURN": turn}, at + 1)
        return other.state if other.thread != real.thread else None
    if kind == "stack":
        stack = value(state, own + "STACK")
        return updated(state, {own + "STACK": random.choice((stack[:-1], (*stack, nudge)))})
    if kind == "status":
        return updated(state, {"ERROR": "BAD_ADDRESS"}) if state["ERROR"] == "NONE" else None
    if kind == "flag":
        name = own + random.choice(FLAGS)
        return updated(state, {name: 1 - state[name]})
    name = {
        "program_counter": own + "IP",
        "register": own + random.choice(REGISTERS),
        "memory": random.choice([*(name for name in state if name.startswith("M[")), "M[9]"]),
        "output": "OUT[0]",
    }[kind]
    return updated(state, {name: wrap((value(state, name) or 0) + nudge)})
