"""Has the sandbox evaluate each claim in the true run, and finds the false ones that stand."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from deskcheck.diagnosis.claims import Claim
from deskcheck.diagnosis.python.likeness import NO_VALUE, agrees
from deskcheck.diagnosis.python.outline import parse
from deskcheck.diagnosis.python.reading.prose import TAKES_BACK, Prose
from deskcheck.diagnosis.python.reading.terms import is_literal
from deskcheck.diagnosis.python.run import Execution
from deskcheck.languages.python.parsing import squeezed
from deskcheck.sandbox.protocol import Outcome, RunProbe, Sighting, Watch, Watched

Probing = Callable[[Sequence[RunProbe]], list[Outcome]]
"""Runs the true call once under each probe."""

EVERY = 2**62  # as a last visit
_MOST_WATCHES = 1500
_MOST_LOST_PROBES = 8
_BITS = re.compile("1[01]{4,}")
_CORRECTION_CHARS = 500


class _Watches(NamedTuple):
    here: list[Watch]  # for a claim's expression, where it is placed
    anywhere: list[Watch]  # for that at any moment
    claimed: list[Watch]  # for its value, if that is a sum too


@dataclass(frozen=True)
class Check:
    claim: Claim
    names: frozenset[str]  # the program's, on which it depends
    sightings: tuple[Sighting, ...]  # of its expression; if it holds, only those that bear it out
    holds: bool
    elsewhere: bool = False  # false where it is placed, but true at some other moment
    stale: bool = False  # true just before its statement runs


def check(run: Execution, claims: Sequence[Claim], probing: Probing) -> list[Check]:
    """A claim that cannot be evaluated, or is of another kind than the truth, gets no check."""
    visits = {line: len(steps) for line, steps in run.visits.items()}
    if not run.complete and (last := [c.line for c in claims if c.line and c.visit == -1]):
        [counted] = probing([RunProbe((Watch("0", tuple((line, 0, 0) for line in last)),))])
        visits = {} if counted.excluded else dict(counted.visits)
    asked = [(claim, _watches(run, claim, visits)) for claim in claims if claim.expression]
    watches = list(dict.fromkeys(w for _, some in asked for group in some for w in group))
    del watches[_MOST_WATCHES:]
    seen, ended = _watched(run, watches, probing)
    checks = (_judged(run, claim, some, seen, ended) for claim, some in asked)
    return list(filter(None, checks))


def _watched(
    run: Execution, watches: list[Watch], probing: Probing
) -> tuple[dict[Watch, Watched], bool]:
    """With whether the run ended. An expression that cannot be stopped, such as a sum over a huge
    range, takes its whole probe with it, so such a probe is halved."""
    seen: dict[Watch, Watched] = {}
    groups, ended, lost = [watches] if watches else [], True, 0
    while groups and lost < _MOST_LOST_PROBES:
        [outcome] = probing([RunProbe(tuple(group := groups.pop()))])
        seen.update(zip(group, outcome.watched, strict=False))
        if outcome.watched:
            ended &= not outcome.excluded
        elif len(group) > 1 and not run.outcome.excluded:
            groups += [group[len(group) // 2 :], group[: len(group) // 2]]
            lost += 1
    return seen, ended


def _judged(
    run: Execution, claim: Claim, watches: _Watches, seen: dict[Watch, Watched], ended: bool
) -> Check | None:
    names = run.source.variables_in(claim.expression)
    elided = "..." in claim.claimed or "…" in claim.claimed
    if elided or (not (names or claim.kind == "condition") and _is_in_binary(claim)):
        return None
    here, anywhere, claimed = (
        [one for watch in group if watch in seen for one in seen[watch].sightings]
        for group in watches
    )
    values = _claimed(run, claim, claimed)

    def verdict(one: Sighting) -> bool | None:
        true = run.value(one.text)
        true = bool(true) if claim.kind == "condition" and true is not NO_VALUE else true
        if not names and any(_is_rounded(true, value) for value in values):
            return True
        verdicts = {agrees(true, value) for value in values}
        return True if True in verdicts else False if False in verdicts else None

    sightings = _deciding(run, claim, names, here)
    if borne_out := tuple(filter(verdict, sightings)):
        return Check(claim, names, borne_out, True)
    # A claim about any moment may come true after all that was seen.
    open_ended = any(last == EVERY for watch in watches.here for _, _, last in watch.moments)
    if (open_ended and not ended and claim.kind != "size") or (
        claim.expression in run.source.named_in_passing  # a probe sees nothing just after a test
    ):
        return None
    whole = all(watch in seen and seen[watch].complete for watch in watches.here)
    legible = not any(one.text.startswith("<") for one in sightings)
    if whole and legible and False in map(verdict, sightings):
        stale = any(map(verdict, here))
        return Check(claim, names, sightings, False, any(map(verdict, anywhere)), stale)
    return None


def standing(checks: list[Check], prose: Prose) -> Iterator[Check]:
    """The false claims that the model did not take back, nor build on one that it took back."""
    excused_until = 0
    for index, slip in enumerate(checks):
        if slip.holds or slip.claim.start < excused_until:
            continue
        until = _taken_back_at(slip, checks, index, prose.text)
        if until is None:
            yield slip
        elif until - slip.claim.end < 4 * _CORRECTION_CHARS:
            excused_until = until


def _watches(run: Execution, claim: Claim, visits: dict[int, int]) -> _Watches:
    spelled = [one for e in (claim.expression, *claim.others) for one in _spellings(run, e)]
    claimed = [Watch(one) for one in _spellings(run, claim.claimed) if not _is_plain(one)]
    here, anywhere = [], []
    for expression in spelled:
        if not (names := run.source.variables_in(expression)):
            here.append(Watch(expression))
            continue
        lines = _lines_for(run, expression, names)
        when = claim.visit if claim.line and isinstance(claim.visit, str) else ""
        if moments := tuple(_moments(run, claim, lines, visits)):
            here.append(Watch(expression, moments, when))
        if claim.kind == "value":
            anywhere.append(Watch(expression, tuple((line, 1, EVERY) for line in lines)))
    return _Watches(here, anywhere, claimed)


def _moments(
    run: Execution, claim: Claim, lines: list[int], visits: dict[int, int]
) -> Iterator[tuple[int, int, int]]:
    if claim.line and isinstance(claim.visit, str):
        yield claim.line, 1, EVERY
    elif claim.line and claim.visit:
        visit = visits.get(claim.line, 0) if claim.visit == -1 else int(claim.visit)
        yield claim.line, visit, visit
    elif not claim.during:
        yield from ((line, 1, EVERY) for line in sorted({*lines, claim.line or lines[0]}))
    headers = {run.steps[first].line for first, _ in claim.during}
    for (first, last), line in product(claim.during, sorted({*lines, *headers})):
        # What is said at the end of a `while`'s iteration may be of its next test.
        tests_again = line in headers and last > first and run.steps[first].kind == "while"
        start, end = run.visits_in(line, first, last + tests_again)
        if start <= end:
            yield line, start, end


def _lines_for(run: Execution, expression: str, names: frozenset[str]) -> list[int]:
    """Where it can take a new value, or is computed."""
    text = ast.unparse(parse(expression) or ast.Constant(None))
    lines = {run.steps[step].line for name in names for step in run.writes[name]}
    for one in run.source.statements:
        calls = names & one.reads & run.source.functions.keys()
        if one.writes & names or calls or (text in one.parts and text not in names):
            lines.add(one.line)
    return sorted(lines or {run.steps[0].line if run.steps else 1})


def _spellings(run: Execution, expression: str) -> list[str]:
    """What maths notation may mean, the likeliest first."""
    if (node := parse(expression)) is None:
        return []
    found = [expression]
    if " ^ " in expression:
        found.insert("^" in run.source.code, expression.replace(" ^ ", " ** "))
    if " / " in expression:
        found = [one.replace(" / ", " // ") for one in found] + found
    if expression.count(" % ") == 1 and not isinstance(node, ast.Compare):
        found += ["({}) % ({})".format(*one.split(" % ")) for one in found]
    return [expression] if is_literal(node) else [one for one in found if parse(one)]


def _is_plain(source: str) -> bool:
    return (node := parse(source)) is not None and is_literal(node)


def _claimed(run: Execution, claim: Claim, evaluated: list[Sighting]) -> list[object]:
    values = [run.value(one.text) for one in evaluated]
    node = parse(claim.claimed)
    while isinstance(node, ast.BinOp):  # in `3 + 4 = 7 + 5 = 12`, the first sum is only the 7
        node = node.left
    values += [run.value(ast.unparse(node))] if node and is_literal(node) else []
    return values + ([int(claim.claimed, 2)] if _BITS.fullmatch(claim.claimed) else [])


def _deciding(
    run: Execution, claim: Claim, names: frozenset[str], sightings: list[Sighting]
) -> tuple[Sighting, ...]:
    """Of a condition that the program tests, only what the test itself finds. Of a variable at the
    statement that writes it, only the new value."""
    statement = run.source.at(claim.line) if claim.line and claim.visit else None
    if len(claim.during) == 1 and len({*claim.during[0]}) == 1:
        statement = run.at(claim.during[0][0])
    if claim.kind == "condition":
        return tuple([one for one in sightings if one.side == "computed"] or sightings)
    if statement and claim.expression in statement.writes & names:
        return tuple([one for one in sightings if one.side == "after"] or sightings)
    return tuple(sightings)


def _is_rounded(true: object, claimed: object) -> bool:
    """`31 * 3.3219 = 103` is an estimate."""
    return (
        isinstance(true, float)
        and type(claimed) is int
        and abs(true - claimed) < min(1, abs(true) / 100)
    )


def _is_in_binary(claim: Claim) -> bool:
    """`1100 & 1010 = 1000` is true in the base that it is written in."""
    numbers = re.findall(r"\w+", f"{claim.expression} {claim.claimed}")
    return (
        " * " not in claim.expression
        and all(set(one) <= {"0", "1"} for one in numbers)
        and any(len(n) > 2 for n in numbers)
    )


def _taken_back_at(slip: Check, checks: list[Check], index: int, text: str) -> int | None:
    claim = slip.claim
    if not slip.names and any(
        other.holds and other.names and other.claim.start <= claim.start < other.claim.end
        for other in checks
    ):
        return claim.end  # the chain that it is a link of ends on the right value all the same
    is_constant = not slip.names or len({one.text for one in slip.sightings}) == 1
    corrected = None
    for other in checks[index + 1 :]:
        if squeezed(other.claim.expression) != squeezed(claim.expression):
            continue
        said_so = TAKES_BACK.search(
            text, max(claim.end, other.claim.start - _CORRECTION_CHARS), other.claim.start
        )
        moments = [{(s.line, s.visit) for s in one.sightings} for one in (slip, other)]
        same_moment = bool(moments[0] & moments[1])
        fixed = is_constant and (claim.kind != "condition" or not slip.names) and not claim.during
        if not other.holds and (other.claim.claimed == claim.claimed or claim.kind == "size"):
            corrected = None
        elif (
            other.holds
            and corrected is None
            and same_moment
            and (said_so or fixed or not slip.names)
        ):
            corrected = other.claim.end
    if corrected is None and (back := TAKES_BACK.search(text, claim.end, claim.end + 80)):
        true = {one.text for one in slip.sightings if one.side != "before" or not slip.names}
        nearby = text[back.end() : back.end() + 60]
        if len(true) < 3 and any(
            re.search(rf"(?<![\w.]){re.escape(t)}(?!\w)", nearby) for t in true
        ):
            return back.end()
    return corrected
