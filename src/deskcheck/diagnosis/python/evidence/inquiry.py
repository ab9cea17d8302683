"""Gathers all that execution can show about one wrong answer."""

from dataclasses import dataclass, replace

from deskcheck.diagnosis.python.checking.checker import Checker
from deskcheck.diagnosis.python.checking.run import Execution
from deskcheck.diagnosis.python.evidence import ending
from deskcheck.diagnosis.python.evidence.alignment import align
from deskcheck.diagnosis.python.evidence.blame import Blame
from deskcheck.diagnosis.python.evidence.counterfactuals import request, search
from deskcheck.diagnosis.python.evidence.findings import Finding, branch_fact
from deskcheck.diagnosis.python.evidence.mutations import Mutation
from deskcheck.diagnosis.python.evidence.walk import Alignment
from deskcheck.diagnosis.python.reading.answers import StatedValue
from deskcheck.diagnosis.python.reading.chains import chain_claims
from deskcheck.diagnosis.python.reading.claims import Claim, Prose, shortened
from deskcheck.diagnosis.python.reading.entries import read_entries
from deskcheck.diagnosis.python.reading.phrases import input_claims, phrase_claims
from deskcheck.records import Program
from deskcheck.sandbox.protocol import Execute

_MAX_CLAIMS = 6000
_MAX_FINDINGS = 12
_MAX_REPLAYS = 8
_OF_A_STEP = ("value", "test", "branch", "gap")
_NEED_NO_RUNS = (
    "exception",
    "misreport",
    "sum",
    "input",
    "input_length",
    "input_count",
    "shortcut",
)
_DISTINCTIVE_CHARS = 3  # a shorter answer, like 2 or True, is too often reproduced by chance


@dataclass(frozen=True)
class Inquiry:
    run: Execution
    answer: StatedValue | None
    checker: Checker
    findings: list[Finding]  # of false claims in the prose, in order
    hits: list[Mutation]  # the changed programs that give the model's answer
    first: Finding | None  # the first divergence, where one was verified


def inquire(
    program: Program, run: Execution, reasoning: str, answer: StatedValue | None, execute: Execute
) -> Inquiry:
    prose, names = Prose(reasoning), run.source.names
    found = (
        *chain_claims(reasoning, names),
        *phrase_claims(prose, names),
        *input_claims(prose, names, run.inputs),
    )
    claims = sorted(found, key=lambda claim: (claim.start, -claim.end))[:_MAX_CLAIMS]
    checker = Checker(run, prose, claims, execute)
    blame = Blame(checker)
    findings = [blame.finding(check) for check in checker.failures()[:_MAX_FINDINGS]]
    alignment = align(run, prose, read_entries(prose, claims, run.source))
    first = _first(findings, alignment)
    hits: list[Mutation] = []
    if answer is not None:
        first = _with_ending(checker, answer, first)
        if first is None or first.kind not in _NEED_NO_RUNS:
            hits = search(run, program, reasoning, answer, first.step if first else None, execute)
            first = _Explainer(program, checker, claims, answer, execute).best(hits, first)
        missed = ending.missed_exit(checker, answer)
        findings += [missed] if missed else []
        first = first or _soft(findings, run) or missed
    return Inquiry(run, answer, checker, findings, hits, first)


def _first(findings: list[Finding], alignment: Alignment | None) -> Finding | None:
    if alignment is None:
        if not any(finding.firm for finding in findings):
            return None
        return next(f for f in findings if f.firm or f.kind in _OF_A_STEP)
    aligned = alignment.finding
    sure = ("sum", "comparison", "computed_test", "input", "input_length", "input_count")
    for finding in findings:
        if finding.kind in sure and finding.span:
            if aligned is None or aligned.span is None or finding.span[1] < aligned.span[0]:
                return finding
            if finding.kind == "sum" and finding.span[0] < aligned.span[1]:
                return replace(finding, statement=aligned.statement, step=aligned.step)
        elif finding.kind in ("invented", "shortcut") and aligned and finding.span == aligned.span:
            return replace(
                aligned,
                kind=finding.kind,
                category=finding.category,
                subcategory=finding.subcategory,
            )
    if aligned is None:  # the fault may lie in what follows the last entry
        return next((f for f in findings if f.firm and f.span and f.span[0] > alignment.end), None)
    return aligned


def _soft(findings: list[Finding], run: Execution) -> Finding | None:
    """A claim that is false in its own iteration but true in another, for want of a firmer one."""
    placed = (one for one in findings if one.kind in _OF_A_STEP and not one.firm)
    return next(placed, None) if run.is_short else None


def _with_ending(checker: Checker, answer: StatedValue, first: Finding | None) -> Finding | None:
    exception = ending.wrong_exception(checker, answer)
    if exception and (first is None or (exception.firm and not _precedes(first, exception))):
        return exception
    if first is not None and first.method == "alignment" and first.step != checker.run.last_step:
        return first
    if (reached := ending.reached_truth(checker, answer)) and (
        first is None
        or (
            not (first.span and first.span[0] > reached.end and first.kind != "test")
            and _is_distinctive(reached.stated)
        )
    ):
        return ending.misreport(checker, answer, reached)
    if first is None or first.step == checker.run.last_step:
        last = ending.wrong_last_step(checker, answer)
        return last if last and (first is None or last.category == "misreporting") else first
    return first


def _precedes(a: Finding, b: Finding) -> bool:
    return a.span is not None and (b.span is None or a.span[1] <= b.span[0])


def _is_distinctive(text: str) -> bool:
    return len(text) >= _DISTINCTIVE_CHARS and text not in ("True", "False", "None", "0.0")


@dataclass(frozen=True)
class _Explainer:
    """Ranks changed programs that give the model's answer by whether they also fit its words."""

    program: Program
    checker: Checker
    claims: list[Claim]
    answer: StatedValue
    execute: Execute

    def best(self, hits: list[Mutation], first: Finding | None) -> Finding | None:
        line = first.statement.line if first and first.statement else None
        likeliest = first.category if first else "skipping"
        hits = sorted(
            hits,
            key=lambda hit: (
                hit.line != line,
                hit.category != likeliest,
                hit.subcategory != "iterations",
                hit.visit is not None,
            ),
        )
        if not hits:
            return first
        if first and first.method == "alignment":
            own = [hit for hit in hits if hit.line == line and self._refines(hit, first)]
            return self._confirmed(first, own[0]) if own else first
        faults = self._faults(hits[:_MAX_REPLAYS])
        own_faults = self._count(self.checker.run)
        fitting = [
            hit
            for hit, count in zip(hits, faults, strict=False)
            if count < own_faults or count == 0
        ]
        fitting.sort(key=lambda hit: faults[hits.index(hit)])
        if first is None:
            for hit in fitting:
                only = len(hits) == 1 and len(self.answer.text) > 1
                fits_better = faults[hits.index(hit)] < own_faults
                if _is_distinctive(self.answer.text) or only or fits_better or self._untold(hit):
                    return self._alone(hit)
            return None
        for hit in fitting:
            if hit.line == line:
                return self._confirmed(first, hit) if self._refines(hit, first) else first
            if (
                first.kind
                in ("value", "branch", "last_step", "part", "element", "gap", "wrong_item")
                and faults[hits.index(hit)] == 0
                and own_faults
            ):
                return self._moved(first, hit)
        return first

    def _untold(self, hit: Mutation) -> bool:
        """Whether the change drops an iteration that the model left out while telling others."""
        passes = [one for one in self.checker.run.passes if one.loop.line == hit.line]
        if hit.subcategory != "iterations" or not hit.visit or hit.visit > len(passes):
            return False
        told = [one in self.checker.focus.visited for one in passes]
        return not told[hit.visit - 1] and hit.visit > 1 and told[hit.visit - 2]

    @staticmethod
    def _refines(hit: Mutation, first: Finding) -> bool:
        """Whether the change is a better account of the same step than the statement's form."""
        if hit.category == first.category:
            return True
        settled = first.kind not in ("value", "last_step", "part", "stale", "wrong_item")
        return not settled and (hit.category != "skipping" or first.method != "alignment")

    def _faults(self, hits: list[Mutation]) -> list[int]:
        run = self.checker.run
        requests = [replace(request(run, self.program, hit), watch="trace") for hit in hits]
        return [
            self._count(Execution(run.source, asked.input, outcome))
            for asked, outcome in zip(requests, self.execute(requests), strict=True)
        ]

    def _count(self, run: Execution) -> int:
        """How many of the model's claims about variables and branches this run contradicts."""
        claims = [claim for claim in self.claims if claim.names or not claim.subject]
        checker = Checker(run, self.checker.prose, claims, None)
        return sum(not check.holds for check in checker.checks)

    def _sentence(self, hit: Mutation) -> str:
        return f"If {hit.description}, the program gives exactly the model's answer."

    def _confirmed(self, first: Finding, hit: Mutation) -> Finding:
        evidence = f"{first.evidence} {self._sentence(hit)}"
        return replace(
            first,
            category=hit.category,
            subcategory=hit.subcategory,
            evidence=evidence,
        )

    def _moved(self, first: Finding, hit: Mutation) -> Finding:
        alone = self._alone(hit)
        confirmed = self._confirmed(first, hit)
        return replace(
            confirmed, statement=alone.statement, step=alone.step, method="counterfactual"
        )

    def _alone(self, hit: Mutation) -> Finding:
        run, truth = self.checker.run, ending.result_fact(self.checker.run)
        line = hit.line or run.steps[0].line
        visits = run.visits[line] if hit.line else [0]
        step = next((s for s in visits if not hit.visit or run.visit_number(s) == hit.visit), None)
        evidence = (
            f"The model answered {shortened(self.answer.text)}, but {truth}. {self._sentence(hit)}"
        )
        found = Finding(
            "counterfactual",
            hit.category,
            hit.subcategory,
            evidence,
            "counterfactual",
            run.source.at(line),
            step,
        )
        if step is not None and hit.visit and hit.category == "control_flow":
            branch = branch_fact(run, step)
            return replace(found, correction=branch.sentence, true_value=branch.value)
        return found
