"""Checks each claim of free prose, and sets aside the slips that the model goes on to correct."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sized
from dataclasses import dataclass
from itertools import groupby

from deskcheck.diagnosis.python.checking.evaluation import Evaluator, Readings
from deskcheck.diagnosis.python.checking.focus import Focus, PlacedClaim
from deskcheck.diagnosis.python.checking.run import Execution, Window
from deskcheck.diagnosis.python.likeness import NO_VALUE, agrees, period
from deskcheck.diagnosis.python.reading.claims import Claim, Prose
from deskcheck.diagnosis.python.reading.terms import is_literal, parse
from deskcheck.languages.python.parsing import squeezed
from deskcheck.sandbox.protocol import Execute

TAKES_BACK = re.compile(
    r"\b(?:wait|actually|oops|sorry|hold on|I mean|mistake|correction|wrong|incorrect|rather"
    r"|re-?(?:check|do|comput|calculat|count)\w*|scratch that|not right)\b|\bno[,:!]",
    re.IGNORECASE,
)
_BITS = re.compile("1[01]{4,}")
_CORRECTION_CHARS = 500
_LONG_INPUT_ITEMS = 12


@dataclass(frozen=True)
class Check:
    placed: PlacedClaim
    holds: bool
    readings: Readings  # what the subject really is, in the window
    matched: int | None = None  # the step from which the claim is true
    elsewhere: bool = False  # false in its window, but true at some other moment

    @property
    def claim(self) -> Claim:
        return self.placed.claim

    @property
    def is_closed(self) -> bool:
        """Whether it is true or false whatever the program does, like `3 * 4 = 12`."""
        claim = self.claim
        return claim.kind in ("value", "test") and bool(claim.subject) and not claim.names


class Checker:
    """Without `execute`, it checks only what can be looked up in the trace."""

    def __init__(
        self, run: Execution, prose: Prose, claims: list[Claim], execute: Execute | None
    ) -> None:
        self.run, self.prose = run, prose
        self.focus = Focus(run, prose)
        self.placed = self.focus.place(claims)
        self._evaluator = Evaluator(run)
        self._quotations = {squeezed(statement.text) for statement in run.source.statements}
        self._headers = {
            squeezed(run.source.text_of(statement.expression)): statement
            for statement in run.source.statements
            if statement.kind in ("if", "while") and statement.expression
        }
        if execute:
            for placed in self.placed:
                self._want(placed)
            self._evaluator.settle(execute)
        self.checks = [check for placed in self.placed if (check := self._check(placed))]

    def failures(self) -> list[Check]:
        """The false claims that the model left standing, in the order it finished writing them."""
        standing, excused_until = [], 0
        for index, check in enumerate(self.checks):
            if check.holds or check.claim.start < excused_until:
                continue
            until = self._corrected_at(check, self.checks[index + 1 :])
            if until is None:
                standing.append(check)
            elif until - check.claim.end < 4 * _CORRECTION_CHARS:
                excused_until = until  # what it built on the slip goes with it
            if len(standing) == 50:
                break
        return sorted(standing, key=lambda check: (check.claim.end, not check.is_closed))

    def is_quotation(self, claim: Claim) -> bool:
        """Whether the words only copy a statement of the program."""
        return squeezed(self.prose.quote(claim.start, claim.end)) in self._quotations

    def _want(self, placed: PlacedClaim) -> None:
        claim = placed.claim
        if claim.kind in ("value", "test") and claim.subject:
            for expression in (*self._spellings(claim.subject), *claim.others):
                self._evaluator.want(expression, placed.window)
            for expression in self._spellings(claim.stated):
                self._evaluator.want(expression)

    def _spellings(self, expression: str) -> list[str]:
        """What maths notation may mean, the likeliest first."""
        node = parse(expression)
        if node is None or is_literal(node):
            return [expression]
        found = [expression]
        if " ^ " in expression:
            found.insert("^" in self.run.source.code, expression.replace(" ^ ", " ** "))
        if " / " in expression:
            found = [one.replace(" / ", " // ") for one in found] + found
        if expression.count(" % ") == 1 and not isinstance(node, ast.Compare):
            found += ["({}) % ({})".format(*one.split(" % ")) for one in found]
        return found

    def _check(self, placed: PlacedClaim) -> Check | None:
        claim = placed.claim
        stated = [
            value
            for spelling in self._spellings(claim.stated)
            for _, value in self._evaluator.readings(spelling)
        ]
        readings = self._readings(placed, placed.window)
        if claim.kind == "value" and not claim.names:
            if _is_binary_arithmetic(claim):
                return None
            stated += _leading_number(claim.stated)
            stated += [int(claim.stated, 2)] if _BITS.fullmatch(claim.stated) else []
        verdicts = [(step, agrees(true, one)) for step, true in readings for one in stated]
        matched = next((step for step, verdict in verdicts if verdict), None)
        if matched is not None:
            return Check(placed, True, readings, matched)
        if not any(verdict is False for _, verdict in verdicts):
            return None
        if any(true is NO_VALUE for _, true in readings) and self._is_too_long_to_see(claim):
            return None
        if self.is_quotation(claim):
            return None
        if not placed.passes and not self.run.complete and not self._is_settled(claim):
            return None  # it may come true after the part of the trace that is kept
        wider = self._readings(placed, self.run.whole) if placed.passes and claim.names else []
        elsewhere = any(agrees(true, one) for _, true in wider for one in stated)
        return Check(placed, False, readings, elsewhere=elsewhere)

    def _is_too_long_to_see(self, claim: Claim) -> bool:
        return any(
            self.run.value(text) is NO_VALUE
            for name in claim.names
            for _, text in self.run.history(name, self.run.whole)
        )

    def _is_settled(self, claim: Claim) -> bool:
        """Whether no loop changes what the claim is about, so that a cut trace still decides it."""
        if claim.kind in ("length", "count") or (claim.subject and not claim.names):
            return True
        writers = [s for s in self.run.source.statements if s.writes & claim.names]
        return (
            bool(claim.names)
            and all(len(self.run.visits[s.line]) == 1 for s in writers)
            and (claim.names <= self.run.inputs.keys() | {n for s in writers for n in s.writes})
        )

    def _readings(self, placed: PlacedClaim, window: Window) -> Readings:
        claim, run = placed.claim, self.run
        match claim.kind:
            case "test" if not claim.subject or squeezed(claim.subject) in self._headers:
                return self._branches(placed, window)
            case "value" | "test":
                expressions = (*self._spellings(claim.subject), *claim.others)
                window = run.whole if placed.heading else window
                if claim.working and placed.passes and window is placed.window:
                    window = [self._once_written(claim.subject, stretch) for stretch in window]
                return [r for one in expressions for r in self._evaluator.readings(one, window)]
            case "length":
                return self._near(claim, self._lengths())
            case "count":
                return self._near(claim, self._counts(claim) if claim.subject else self._repeats())
            case "element":
                names = claim.names or run.source.variables
                subjects = (f"{name}[{claim.subject}]" for name in sorted(names))
                return [r for one in subjects for r in self._evaluator.readings(one, run.whole)]
            case "passes":
                return [(one.first, one.number) for one in run.passes if one.next is None]
        return []

    def _once_written(self, name: str, stretch: tuple[int, int]) -> tuple[int, int]:
        """`x = 1 + 2 = 3` gives the new x, so the old one does not bear it out."""
        return min(self.run.writes(name, [stretch]), default=stretch[0]), stretch[1]

    def _branches(self, placed: PlacedClaim, window: Window) -> Readings:
        run, claim = self.run, placed.claim
        header = self._headers.get(squeezed(claim.subject))
        headers = [header] if header else [*self._headers.values()]
        found: Readings = [
            (index, run.steps[index].branch)
            for one in headers
            for index in run.visits[one.line]
            if run.steps[index].branch is not None
            # A `while` is next tested just after its pass.
            and any(a <= index <= b + (one.kind == "while") for a, b in window)
        ]
        if not claim.subject and any(
            isinstance(node, ast.BoolOp | ast.IfExp | ast.comprehension)
            for node in ast.walk(run.source.tree)
        ):
            return []  # "the condition" could be a part of one
        return found

    def _near(self, claim: Claim, sizes: list[int]) -> Readings:
        """A size counts as the input's only if it is nearly right; else it is another thing's."""
        stated = int(claim.stated)
        if sizes and (stated in sizes or sizes[0] * 0.6 <= stated <= sizes[0] * 1.6):
            return [(0, size) for size in sizes]
        return []

    def _input_values(self) -> list[Sized]:
        values = [value for value in self.run.input_values.values() if isinstance(value, Sized)]
        return sorted(values, key=len, reverse=True)

    def _lengths(self) -> list[int]:
        """The inputs' lengths, the longest first, then those of anything else in the run."""
        given = self._input_values()
        inner = [item for one in given if isinstance(one, list) for item in one]
        others = [*inner, *self.run.sequences] if given else []
        return list(dict.fromkeys(len(one) for one in (*given, *others) if isinstance(one, Sized)))

    def _counts(self, claim: Claim) -> list[int]:
        item, found = self.run.value(claim.subject), list[int]()
        if "bin" in self.run.source.code or not isinstance(item, int | str):
            return []
        for given in self._input_values():
            if isinstance(given, str | list | tuple) and len(given) >= _LONG_INPUT_ITEMS:
                wanted = str(item) if isinstance(given, str) else item
                runs = Counter(len(list(run)) for key, run in groupby(given) if key == wanted)
                found += [given.count(wanted), *runs] if wanted in given else []  # type: ignore[arg-type]
        return found

    def _repeats(self) -> list[int]:
        """How often each repeating input has its pattern, with and without a last one cut short."""
        return [
            count
            for given in self._input_values()
            if isinstance(given, str | list | tuple) and (size := period(given))
            for count in (len(given) // size, -(-len(given) // size))
        ]

    def _corrected_at(self, slip: Check, later: list[Check]) -> int | None:
        claim, text = slip.claim, self.prose.text
        if slip.is_closed and any(
            other.holds and other.claim.start <= claim.start and other.claim.end >= claim.end
            for other in (*later[:4], *self._same_chain(slip))
        ):
            return claim.end  # the chain ends on the right value all the same
        corrected = None
        for other in self._restatements(slip, later):
            if not other.holds and other.claim.stated == claim.stated:
                corrected = None
            elif other.holds and corrected is None and self._mends(slip, other):
                corrected = other.claim.end
        if corrected is None and (back := TAKES_BACK.search(text, claim.end, claim.end + 80)):
            true = {repr(value) for _, value in slip.readings if isinstance(value, int | str)}
            nearby = text[back.end() : back.end() + 60]
            if len(true) < 3 and any(
                re.search(rf"(?<![\w.]){re.escape(t)}(?!\w)", nearby) for t in true
            ):
                return back.end()
        return corrected

    def _same_chain(self, slip: Check) -> Iterator[Check]:
        return (c for c in self.checks if c.claim.start <= slip.claim.start < c.claim.end)

    @staticmethod
    def _restatements(slip: Check, later: list[Check]) -> Iterator[Check]:
        key = slip.claim.kind, slip.claim.subject
        return (other for other in later if (other.claim.kind, other.claim.subject) == key)

    def _mends(self, slip: Check, other: Check) -> bool:
        if (not slip.claim.names and slip.claim.subject) or len(slip.readings) == 1:
            return slip.claim.kind != "test" or slip.is_closed or self._takes_back(slip, other)
        same_moment = not (slip.placed.passes and other.placed.passes) or bool(
            set(slip.placed.passes) & set(other.placed.passes)
        )
        return same_moment and self._takes_back(slip, other)

    def _takes_back(self, slip: Check, other: Check) -> bool:
        start = max(slip.claim.end, other.claim.start - _CORRECTION_CHARS)
        return bool(TAKES_BACK.search(self.prose.text, start, other.claim.start))


def _is_binary_arithmetic(claim: Claim) -> bool:
    """`1100 & 1010 = 1000` is true in the base that it is written in."""
    numbers = re.findall(r"\w+", f"{claim.subject} {claim.stated}")
    return (
        all(set(number) <= {"0", "1"} for number in numbers) and max(map(len, numbers or [""])) > 2
    )


def _leading_number(expression: str) -> list[object]:
    """In `3 + 4 = 7 + 5 = 12`, the first sum is claimed to be only the 7."""
    node = parse(expression)
    if not isinstance(node, ast.BinOp):
        return []
    while isinstance(node, ast.BinOp):
        node = node.left
    return [node.value] if isinstance(node, ast.Constant) else []
