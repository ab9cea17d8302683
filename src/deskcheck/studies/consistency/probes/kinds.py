"""The kinds of probe. Each reads its answer from the trace, and says where to confirm it.

A moment is named by a line and a count over the whole run, which means one thing in nested loops
and in repeated calls alike. "Iteration" is used only of a loop that is started once.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random

from deskcheck.studies.consistency.probes.probe import AnswerForm, Dimension, Probe, Tap
from deskcheck.studies.consistency.probes.replay import Loop, Replay, Visit, breaks_of

ProbeMaker = Callable[[Replay, ast.stmt, Random], Iterator[Probe]]

_LATEST_VISIT = 12  # later ones test counting more than following; the last is still asked
_PURE_CALLS = frozenset(["abs", "len", "max", "min", "ord", "sum", "int", "pow"])
_PURE_NODES = (
    *(ast.BinOp, ast.UnaryOp, ast.Subscript, ast.Slice, ast.Name, ast.Constant, ast.Tuple),
    *(ast.operator, ast.unaryop, ast.Load),
)
# What is inside these may not be evaluated at all, or may see other variables.
_GUARDS = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.JoinedStr)


def state(replay: Replay, node: ast.stmt, random: Random) -> Iterator[Probe]:
    """A variable just after a statement has changed it."""
    if not isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr | ast.Delete):
        return
    visits, named = replay.visits(node), _names(node)
    computes = _computes(node)
    for number, time, edge in _times(len(visits), random):
        visit = visits[number - 1]
        for name in sorted(named & visit.step.changed.keys()):
            value = visit.after[name]
            extra = edge | _if(computes and _is_number(value), "arithmetic")
            moment = f"Just after {_line(replay, node)} has run for the {time} time"
            tap = Tap("after", node.lineno, name)
            yield _value(replay, "state", {"state", *extra}, moment, tap, visits, number, value)


def expression(replay: Replay, node: ast.stmt, random: Random) -> Iterator[Probe]:
    """A piece of a statement, as the statement is about to use it."""
    if isinstance(node, ast.If):
        whole, action = node.test, f"{_condition(replay, node)} is tested"
    elif isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.Return) and node.value:
        whole, action = node.value, f"{_line(replay, node)} runs"
    else:
        return
    if any(isinstance(part, ast.NamedExpr) for part in ast.walk(whole)):
        return
    visits = replay.visits(node)
    for part in _sums(whole):
        for number, time, edge in _times(len(visits), random):
            before, names = visits[number - 1].before, _names(part)
            variables = {name: before[name] for name in sorted(names & before.keys())}
            if not variables or not names - variables.keys() <= _PURE_CALLS:
                continue
            indexes = any(isinstance(piece, ast.Subscript) for piece in ast.walk(part))
            text = replay.text(part)
            yield Probe(
                replay.case,
                "expression",
                frozenset({"arithmetic", *edge, *_if(indexes, "state")}),
                f"Just before {action} for the {time} time, what is the value of `{text}`?",
                "value",
                node.lineno,
                text,
                (Tap("before", node.lineno, text),),
                len(visits),
                number,
                None,
                variables,
            )


def condition(replay: Replay, node: ast.stmt, random: Random) -> Iterator[Probe]:
    """One true and one false test of a condition that goes both ways in this run."""
    if not isinstance(node, ast.If | ast.While):
        return
    visits = replay.visits(node)
    numbers = range(1, min(len(visits), _LATEST_VISIT) + 1)
    ways = [[n for n in numbers if visits[n - 1].step.branch is way] for way in (True, False)]
    # A `while` is true early and false late, which can be guessed unless it starts many times.
    if not all(ways) or (isinstance(node, ast.While) and len(ways[1]) < 2):
        return
    compound = isinstance(node.test, ast.BoolOp) or len(getattr(node.test, "ops", ())) > 1
    computes = _computes(node.test)
    taps = Tap("body", node.lineno, "True"), Tap("orelse", node.lineno, "False")
    for number, answer in zip(map(random.choice, ways), ("True", "False"), strict=True):
        text = (
            f"The {ordinal(number)} time that {_condition(replay, node)} is tested, "
            f"is it {_true(node.test)}?"
        )
        kind = "compound_condition" if compound else "condition"
        dimensions = {"logic", *_if(computes, "arithmetic")}
        yield _logic(
            replay, node, kind, dimensions, text, "truth", taps, len(visits), number, answer
        )


def branch(replay: Replay, node: ast.stmt, random: Random) -> Iterator[Probe]:
    """Which part of an `if` with `elif`s ran."""
    if not isinstance(node, ast.If) or replay.is_elif(node):
        return
    chain = [node]
    while chain[-1].orelse and isinstance(following := chain[-1].orelse[0], ast.If):
        if not replay.is_elif(following):
            break
        chain.append(following)
    otherwise = len(chain) + 1 if chain[-1].orelse else 0
    decided = [
        (visit.index, number if visit.step.branch else otherwise)
        for number, link in enumerate(chain, 1)
        for visit in replay.visits(link)
        if visit.step.branch or link is chain[-1]
    ]
    taken = [number for _, number in sorted(decided)]
    if len(chain) < 2 or len(set(taken)) < 2:
        return
    taps = [Tap("body", link.lineno, str(number)) for number, link in enumerate(chain, 1)]
    taps.append(Tap("orelse", chain[-1].lineno, str(otherwise)))
    key = [f"1 for the `if` on line {node.lineno}"]
    key += [f"{n} for the `elif` on line {link.lineno}" for n, link in enumerate(chain[1:], 2)]
    key.append(f"{otherwise} for the `else`" if otherwise else "0 if none of them runs")
    number = random.randint(1, min(len(taken), _LATEST_VISIT))
    text = (
        f"The {ordinal(number)} time that the `if` on line {node.lineno} is reached, whose body "
        f"runs? Answer {', '.join(key[:-1])}, or {key[-1]}."
    )
    answer = str(taken[number - 1])
    yield _logic(
        replay, node, "branch", {"logic"}, text, "branch", taps, len(taken), number, answer
    )


def count(replay: Replay, node: ast.stmt, random: Random) -> Iterator[Probe]:
    """How often a condition held. A `for` is left out: its count is a length or a bound."""
    if not isinstance(node, ast.If | ast.While) or _is_endless(node):
        return
    visits = replay.visits(node)
    times = sum(bool(visit.step.branch) for visit in visits)
    if times == len(visits) and isinstance(node, ast.If):
        return
    if isinstance(node, ast.If):
        what = f"{_condition(replay, node)} tested and found {_true(node.test)}?"
    else:
        what = f"the body of {_loop(node)} entered? An iteration counts even if it is cut short."
    text = f"Over the whole run, how many times is {what}"
    dimensions = {"logic", *_if(isinstance(node, ast.While), "boundary")}
    taps = [Tap("body", node.lineno, "None")]
    yield _logic(replay, node, "count", dimensions, text, "count", taps, times, None, str(times))


def loop_exit(replay: Replay, node: ast.stmt, random: Random) -> Iterator[Probe]:
    """What a loop leaves in a variable that it changed."""
    if not isinstance(node, Loop):
        return
    endings = replay.endings(node)
    how = ", whether by `break` or not" if any(breaks_of(node)) else ""
    how += " (an ending counts even after no iterations)" if len(endings) > 1 else ""
    for number, time, _ in _times(len(endings), random):
        when = f" for the {time} time" if len(endings) > 1 else ""
        moment = f"Just after {_loop(node)} as a whole has ended{when}{how}"
        for name, value in _moved(replay, node, endings[number - 1]):
            tap = Tap("after", node.lineno, name)
            yield _value(
                replay, "loop_exit", {"boundary", "state"}, moment, tap, endings, number, value
            )


def last_iteration(replay: Replay, node: ast.stmt, random: Random) -> Iterator[Probe]:
    """What a loop's last iteration starts with."""
    if not isinstance(node, Loop) or _is_endless(node) or node.body[0].lineno == node.lineno:
        return
    entries = [visit for visit in replay.visits(node) if visit.step.branch]
    if len(entries) < 2 or entries[-1].step.iteration != len(entries):
        return
    moment = (
        f"At the start of the last iteration of {_loop(node)}, "
        f"just before line {node.body[0].lineno} is reached"
    )
    for name, value in _moved(replay, node, entries[-1]):
        tap = Tap("body", node.lineno, name)
        yield _value(
            replay,
            "last_iteration",
            {"boundary", "state"},
            moment,
            tap,
            entries,
            len(entries),
            value,
        )


KINDS: tuple[ProbeMaker, ...] = (
    state,
    expression,
    condition,
    branch,
    count,
    loop_exit,
    last_iteration,
)


def edge_of(probe: Probe, random: Random) -> Probe | None:
    """The same moment, asking for the first or last item of a list."""
    if probe.kind == "expression" or not (probe.answer or "").startswith("["):
        return None
    subject = f"{probe.subject}[{random.choice((0, -1, -1))}]"
    return replace(
        probe,
        kind="edge_index",
        dimensions=probe.dimensions | {"boundary"},
        text=probe.text.removesuffix(f"`{probe.subject}`?") + f"`{subject}`?",
        subject=subject,
        taps=tuple(replace(tap, expression=subject) for tap in probe.taps),
        answer=None,
        variables={probe.subject: probe.answer or ""},
    )


def ordinal(number: int) -> str:
    if number == 1:
        return "first"
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10)
    return f"{number}{suffix or 'th'}"


def _times(total: int, random: Random) -> list[tuple[int, str, set[Dimension]]]:
    """The first and the last of `total` visits, and one between, each with its word."""
    if total < 2:
        return [(1, "first", set())] * total
    times: list[tuple[int, str, set[Dimension]]] = [(total, "last", {"boundary"})]
    if total > 2:
        number = random.randint(2, min(total - 1, _LATEST_VISIT))
        times.append((number, ordinal(number), set()))
    if random.random() < 0.3:  # the first is the easiest
        times.append((1, "first", {"boundary"}))
    return times


def _value(
    replay: Replay,
    kind: str,
    dimensions: set[Dimension],
    moment: str,
    tap: Tap,
    visits: Sequence[Visit],
    number: int,
    value: str,
) -> Probe:
    name = tap.expression
    text = f"{moment}, what is the value of `{name}`?"
    found = frozenset(dimensions)
    return Probe(
        replay.case, kind, found, text, "value", tap.line, name, (tap,), len(visits), number, value
    )


def _logic(
    replay: Replay,
    node: ast.stmt,
    kind: str,
    dimensions: set[Dimension],
    text: str,
    form: AnswerForm,
    taps: Sequence[Tap],
    visits: int,
    number: int | None,
    answer: str,
) -> Probe:
    found = frozenset(dimensions)
    return Probe(
        replay.case, kind, found, text, form, node.lineno, "", tuple(taps), visits, number, answer
    )


def _moved(replay: Replay, loop: Loop, moment: Visit) -> Iterator[tuple[str, str]]:
    """The variables that the loop's body names and has changed by then, with their values."""
    changed = {
        name
        for statement in loop.body
        for node in ast.walk(statement)
        if isinstance(node, ast.stmt) and not isinstance(node, Loop)
        for visit in replay.visits(node)
        if visit.step.frame == moment.step.frame and visit.index < moment.index
        for name in visit.step.changed
    }
    return ((name, moment.after[name]) for name in sorted(changed & _names(loop)))


def _sums(node: ast.AST) -> Iterator[ast.BinOp]:
    """The largest pieces of arithmetic that are surely evaluated, and that change nothing."""
    if isinstance(node, ast.BinOp) and _computes(node) and _is_pure(node):
        yield node
    elif isinstance(node, ast.BoolOp):
        yield from _sums(node.values[0])
    elif isinstance(node, ast.IfExp):
        yield from _sums(node.test)
    elif not isinstance(node, _GUARDS):
        for child in ast.iter_child_nodes(node):
            yield from _sums(child)


def _computes(node: ast.AST) -> bool:
    """Whether it holds arithmetic beyond a step by a constant, such as `i += 1` or `n - 1`."""
    for part in ast.walk(node):
        match part:
            case ast.AugAssign(_, ast.Add() | ast.Sub(), ast.Constant()):
                continue
            case ast.BinOp(_, ast.Add() | ast.Sub(), ast.Constant()):
                continue
            case ast.BinOp(ast.List()):
                continue
            case ast.BinOp() | ast.AugAssign():
                return True
    return False


def _is_pure(node: ast.AST) -> bool:
    return all(
        isinstance(part, _PURE_NODES)
        or (isinstance(part, ast.Call) and ast.unparse(part.func) in _PURE_CALLS)
        for part in ast.walk(node)
    )


def _names(node: ast.AST) -> set[str]:
    return {
        ast.unparse(part)
        for part in ast.walk(node)
        if isinstance(part, ast.Name)
        or (isinstance(part, ast.Attribute) and isinstance(part.value, ast.Name))
    }


def _is_endless(node: ast.stmt) -> bool:
    """`while True` often has a last pass that only leaves, which some would not count."""
    return isinstance(node, ast.While) and isinstance(node.test, ast.Constant)


def _true(test: ast.expr) -> str:
    parts = test.values if isinstance(test, ast.BoolOp) else [test]
    return "true" if all(isinstance(part, ast.Compare) for part in parts) else "truthy"


def _is_number(text: str) -> bool:
    return text.lstrip("-")[:1].isdigit()


def _if(applies: bool, dimension: Dimension) -> set[Dimension]:
    return {dimension} if applies else set()


def _line(replay: Replay, node: ast.stmt) -> str:
    return f"line {node.lineno} (`{replay.text(node)}`)"


def _condition(replay: Replay, node: ast.If | ast.While) -> str:
    return f"the condition on line {node.lineno} (`{replay.text(node.test)}`)"


def _loop(node: Loop) -> str:
    return f"the `{'for' if isinstance(node, ast.For) else 'while'}` loop on line {node.lineno}"
