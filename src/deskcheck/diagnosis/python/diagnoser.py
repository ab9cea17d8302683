"""Runs the program, checks what the model claimed of it, and names the first fault."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from deskcheck.diagnosis.claims import Claim
from deskcheck.diagnosis.python.blame import blame, is_tied
from deskcheck.diagnosis.python.checker import Check, check, standing
from deskcheck.diagnosis.python.counterfactuals import Counterfactuals
from deskcheck.diagnosis.python.endings import ending, last_untold
from deskcheck.diagnosis.python.faults import UNVERIFIED, Finding, Slip
from deskcheck.diagnosis.python.likeness import agrees
from deskcheck.diagnosis.python.misreadings import Misreading
from deskcheck.diagnosis.python.outline import Outline
from deskcheck.diagnosis.python.reading.answers import StatedValue, read_answer
from deskcheck.diagnosis.python.reading.prose import Prose, shortened
from deskcheck.diagnosis.python.reading.rules import read_claims
from deskcheck.diagnosis.python.run import Execution
from deskcheck.diagnosis.python.telling import Telling, bare
from deskcheck.diagnosis.records import MAX_REASONING_CHARS, Diagnosis, Method, unknown
from deskcheck.languages import outcome_text
from deskcheck.languages.faults import is_beyond_python
from deskcheck.languages.python.parsing import squeezed
from deskcheck.records import Program
from deskcheck.sandbox.protocol import Execute, Outcome, Request, RunProbe, Trace

DIAGNOSER_VERSION = 5
"""Raise it when a diagnosis can come out differently: stored answers are diagnosed again."""

_TRACED_STEPS = 4000
_SLIPS_KEPT, _SLIPS_TRIED = 50, 8
_FEW_STEPS = 50
_BRIEF_SECONDS = 0.4
_LONG_THINKING_CHARS = 3000


@dataclass(frozen=True)
class Subject:
    """A call, and what a model wrote about it."""

    program: Program
    input: str
    reasoning: str  # all that the model wrote
    answer: str | None = None  # without it, the answer is read from the reasoning
    printed: bool = False  # the model was asked what `print` shows of the result


def diagnose(
    program: Program,
    input: str,
    reasoning: str,
    answer: str | None,
    execute: Execute,
    claims: Sequence[Claim] = (),
) -> Diagnosis:
    """`claims` are a reader's. Whatever is odd about the arguments gives `unknown`."""
    return diagnosed(Subject(program, input, reasoning, answer), execute, claims)


def diagnosed(subject: Subject, execute: Execute, claims: Sequence[Claim]) -> Diagnosis:
    try:
        inquiry = Inquiry.into(subject, execute)
        return inquiry.diagnosis(claims) if isinstance(inquiry, Inquiry) else inquiry
    except Exception as error:
        if not is_beyond_python(error):
            raise
        return unknown(f"The reasoning could not be analysed: {shortened(repr(error))}")


@dataclass(frozen=True)
class Inquiry:
    run: Execution
    prose: Prose
    answer: StatedValue | None
    request: Request
    execute: Execute

    @classmethod
    def into(cls, subject: Subject, execute: Execute) -> "Inquiry | Diagnosis":
        """Or `unknown`, with the reason that there is nothing to look for."""
        program, text = subject.program, subject.reasoning
        if len(text) > MAX_REASONING_CHARS:
            return unknown(f"The reasoning is longer than {MAX_REASONING_CHARS:,} characters.")
        if not text.strip() and subject.answer is None:
            return unknown("The reasoning is empty.")
        request = program.request(subject.input)
        outcome = _traced(request, execute)
        if outcome.excluded and not (outcome.trace and outcome.trace.steps):
            return unknown(f"The program has no result: {outcome.excluded}.")
        if outcome.raises and (subject.printed or outcome.phase != "call"):
            return unknown(f"The program fails: {outcome.raises}: {shortened(outcome.message)}")
        answer = read_answer(program, subject.input, text, subject.answer, outcome, subject.printed)
        if answer is not None and answer.is_given_by(outcome):
            return unknown("The answer is right, so there is no fault to find.")
        if outcome.excluded:  # what is said of its beginning can still be checked
            request, answer = replace(request, cpu_seconds=_BRIEF_SECONDS), None
        run = Execution(Outline(program.code), subject.input, outcome)
        return cls(run, Prose(text), answer, request, execute)

    def probing(self, probes: Sequence[RunProbe]) -> list[Outcome]:
        return self.execute([replace(self.request, probe=probe) for probe in probes])

    def checks(self, claims: Iterable[Claim]) -> list[Check]:
        """Words that only copy a statement of the program claim nothing."""
        statements = self.run.source.statements
        copies = {squeezed(statement.text) for statement in statements}
        copies |= {squeezed(part) for one in statements for part in one.parts if " is " in part}
        return [
            one
            for one in check(self.run, list(claims), self.probing)
            if one.holds or squeezed(self.prose.quote(one.claim.start, one.claim.end)) not in copies
        ]

    def diagnosis(self, read: Sequence[Claim] = ()) -> Diagnosis:
        """`read` are a reader's claims."""
        run, answer = self.run, self.answer
        claims, by_line = read_claims(run, self.prose)
        ours, theirs = self.checks(claims), self.checks(read)
        both = sorted([*ours, *theirs], key=lambda one: one.claim.start)
        found = self._first_slip(theirs, both, "reader")
        if not (found and found.explains):
            by_rules = self._first_slip(ours, ours, "alignment" if by_line else "claim")
            found = by_rules if not found or _outranks(by_rules, found) else found
        if found and (found.category != "unknown" or answer is None):
            return found
        if run.outcome.excluded:
            return unknown(f"The program has no result: {run.outcome.excluded}.")
        if answer is None:
            return unknown("No claim is false, and no answer could be read.")
        telling = Telling(run, both, self.prose.text[: answer.start])
        last = self._wrong_ending(answer, [*claims, *read], both, telling)
        return found if found and last.category != "misreporting" else last

    @property
    def _trials(self) -> Counterfactuals:
        return Counterfactuals(self.run, self.answer, self.request, self.execute)

    def _first_slip(
        self, checks: list[Check], told: list[Check], method: Method
    ) -> Diagnosis | None:
        """Of `checks`. `told` are all that show how far the model had followed the run."""
        false = list(islice(standing(checks, self.prose), _SLIPS_KEPT))
        if method != "reader":  # in `x = 3 + 4 = 8`, the sum comes before the variable
            false.sort(key=lambda one: (one.claim.end, bool(one.names)))

        def slip_of(one: Check) -> Slip:
            telling = Telling(self.run, told, self.prose.text[: one.claim.end])
            return Slip(self.run, one.claim, one.names, one.sightings, telling)

        for place, one in enumerate(false[:_SLIPS_TRIED], 1):
            slip, claim = slip_of(one), one.claim
            fault = blame(slip, map(slip_of, false[place : place + 3]), self.probing)
            explains = self._is_the_answer(slip) or self._trials.explains(fault.changes)
            said = f'The model wrote "{self.prose.quote(claim.start, claim.end)}"'
            said += f" (read as {shortened(claim.claimed, 60)})" * (method == "reader")
            found = _finding(fault, said, (claim.start, claim.end), method, explains)
            if cause := self._behind(slip, fault, method):
                return _caused(found, cause, self.run)
            if explains or not self._is_doubtful(one, fault, checks, method):
                if method != "claim" or is_tied(slip, fault, explains):
                    return found
                evidence = f"{said}, which is false, but no one step can be named as its source."
                return Diagnosis("unknown", evidence, method=method, span=found.span)
        return None

    def _is_the_answer(self, slip: Slip) -> bool:
        """Whether it gives the model's answer for what is in truth the result."""
        result = self.run.value(self.run.outcome.value)
        is_result = any(agrees(self.run.value(one.text), result) for one in slip.sightings)
        same = self.answer and bare(slip.claim.claimed) == bare(self.answer.text)
        return bool(same and is_result and not isinstance(slip.true, bool))

    def _behind(self, slip: Slip, fault: Finding, method: Method) -> Misreading | None:
        """A wrong value may only follow from a step that the model passed over in silence, or
        from a wrong idea of what its statement does."""
        of_an_input = slip.claim.kind == "size" or fault.label[0] == "input_misread"
        if not slip.names or of_an_input or fault.label == UNVERIFIED or fault.step is None:
            return None
        # A reader gives only some of the claims, so what is missing from them may have been told.
        # Prose leaves out much, and one of those steps would give a short answer by chance.
        shows = method == "alignment" or (
            method == "claim" and (self._trials.is_distinct or len(self.run.steps) < _FEW_STEPS)
        )
        untold = slip.telling.passed_over(fault.step, slip.claim) if shows else ()
        if cause := self._trials.omitted(untold):
            return cause
        if not fault.statement or fault.statement.is_test:
            return None
        visits = (0, self.run.visit_at(fault.step))
        return self._trials.misconceived([fault.statement], visits)

    def _is_doubtful(self, one: Check, fault: Finding, checks: list[Check], method: Method) -> bool:
        """Whether a slip that does not explain the answer may have been meant otherwise."""
        claim, later = one.claim, self.prose.text[one.claim.end :]
        if method == "reader":
            return one.elsewhere and isinstance(claim.visit, int)
        thinking = "</think>" in later and len(later) > _LONG_THINKING_CHARS
        if thinking and bare(claim.claimed).removeprefix("0b") not in bare(later):
            return True  # long thinking tries much that it never uses
        if not one.names and self.prose.text[claim.end - 1] in "✗❌✓✅":
            return True  # the mark may say what came of the test, and not whether it held
        if claim.kind == "size":  # of a short input, such words are often about something else
            counted_on = (c for c in checks if c.holds and c.claim.start > claim.start)
            arrives = any(c.claim.claimed == fault.true for c in counted_on)
            return arrives or fault.label[0] == "input_misread"
        given = fault.statement.is_given if fault.statement else one.names
        return one.stale if method == "alignment" else bool(one.elsewhere or given)

    def _wrong_ending(
        self, answer: StatedValue, claims: list[Claim], checks: list[Check], telling: Telling
    ) -> Diagnosis:
        run, said = self.run, f"The model answered {shortened(answer.text)}"
        fault = ending(run, answer, claims, checks, telling)
        if fault is None:
            trials, true = self._trials, shortened(outcome_text(run.outcome))
            shows = telling.visited or trials.is_distinct
            untold = telling.passed_over(run.last_step) if run.last_step and shows else ()
            if cause := trials.omitted(untold) or trials.misconceived(run.source.statements):
                lead = f"{said}, but the result is {true}."
                found = Diagnosis("unknown", lead, method="counterfactual", confidence=0.7)
                return _caused(found, cause, run)
        if not (fault := fault or last_untold(run, claims, telling)):
            count = sum(one.holds and one.claim.expression != "True" for one in checks)
            return unknown(
                f"No uncorrected false claim was found. Claims checked and found true: {count:,}."
            )
        span = answer.start, len(self.prose.text)
        explains = fault.label[0] in ("misreporting", "hallucination") or None
        return replace(_finding(fault, said, span, "ending", explains), correction=None)


def _outranks(ours: Diagnosis | None, theirs: Diagnosis) -> bool:
    """A reader's finding gives way only to an earlier one that explains the answer."""
    return bool(ours and ours.explains and ours.span and theirs.span and ours.span < theirs.span)


def _finding(
    fault: Finding, said: str, span: tuple[int, int], method: Method, explains: bool | None
) -> Diagnosis:
    statement, where = fault.statement, f"{fault.where} ".lstrip()
    kind = statement.kind if statement else None
    truth = f"{where}{fault.subject} is {shortened(fault.true)}."
    lead = f"{where[:1].upper()}{where[1:-1]}, " if where else "In fact, "
    return Diagnosis(
        category=fault.label[0],
        evidence=f"{said}, but {truth} {fault.note}".rstrip(),
        subcategory=fault.label[1],
        line=statement.line if statement else None,
        statement_kind="print" if fault.label[0] == "misreporting" else kind,
        method=method,
        confidence=0.9 if explains and fault.changes else 0.7,
        span=span,
        step=fault.step,
        correction=f"{lead}{fault.subject} is {fault.true}.",
        true_value=fault.true,
        explains=explains,
    )


def _caused(found: Diagnosis, cause: Misreading, run: Execution) -> Diagnosis:
    statement, shown = run.at(cause.step), "the program gives exactly the model's answer"
    return replace(
        found,
        category=cause.label[0],
        evidence=f"{found.evidence} If {cause.description}, {shown}.",
        subcategory=cause.label[1],
        line=cause.change.line,
        statement_kind=statement.kind if statement else None,
        step=cause.step,
        explains=True,
    )


def _traced(request: Request, execute: Execute) -> Outcome:
    """Tracing is slow, so a long run is traced only as it begins, and run apart for its result."""
    [traced] = execute([replace(request, watch="trace", max_steps=_TRACED_STEPS)])
    if not traced.excluded:
        return traced
    [plain] = execute([request])
    return replace(plain, trace=Trace(traced.trace.steps if traced.trace else (), complete=False))
