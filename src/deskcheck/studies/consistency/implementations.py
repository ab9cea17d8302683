"""Chooses a problem's implementations: those that are alike in results and unlike in text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from deskcheck.errors import Unusable
from deskcheck.identity import rng
from deskcheck.languages.inputs import edge_cases, regular_cases
from deskcheck.languages.python.rewrites import REWRITES, RewriteTarget
from deskcheck.languages.python.rewrites.proof import crashed
from deskcheck.languages.python.rewrites.renaming import renamable, renamed
from deskcheck.languages.python.rewrites.source import FreshNames
from deskcheck.languages.rewriting import UNCHANGED
from deskcheck.records import Case, Example, Exclusion, Fault, Problem, Program
from deskcheck.sandbox.protocol import Execute
from deskcheck.studies.consistency.agreement import Reference, agrees, fault, run
from deskcheck.studies.consistency.cleaning import cleaned, entry_point_of
from deskcheck.studies.consistency.diversity import (
    TOO_SIMILAR,
    UNREADABLE,
    Measured,
    clash,
    diverse,
    measured,
)
from deskcheck.studies.consistency.families import Implementation
from deskcheck.studies.consistency.options import ORIGINAL, Options

_PROOF_INPUTS = 10  # a problem with fewer gets generated ones
_STEMS = "vwuzqe"  # each rewrite of a problem renames with its own


class Selection:
    """One problem's kept implementations, the cases they all agree on, and why others are not."""

    def __init__(self, reference: Reference, options: Options, seed: int, execute: Execute) -> None:
        self._reference, self._options, self._seed = reference, options, seed
        self._execute = execute
        self._kept: list[Measured] = []
        self.cases = list(reference.cases)
        self.dropped: list[Exclusion] = []

    @property
    def kept(self) -> list[Implementation]:
        return [each.implementation for each in self._kept]

    def choose(self, authored: Sequence[Implementation]) -> None:
        original = Implementation(self._reference.problem.program, "dataset", ORIGINAL)
        others = self._named([*authored, *self._brought(), *self._siblings()])
        # Whoever wrote to the task's words is not bound by the reference on inputs that we made up.
        blind = bool(self._reference.problem.statement)
        copies = [one for one in others if one.source == "author" and not blind]
        agreeing = self._agreeing([one for one in others if one not in copies])
        simple = isinstance(measured(original, self._options), Exclusion)
        if len(self.cases) < _PROOF_INPUTS and (agreeing or copies or not simple):
            self._generate(agreeing)
        agreeing += self._agreeing(copies)
        rng(self._seed, "order", original.program.problem).shuffle(agreeing)  # favour no author
        candidates = [measured(one, self._options) for one in (original, *agreeing)]
        self._kept, alike = diverse(
            [c for c in candidates if isinstance(c, Measured)], self._options
        )
        self.dropped += [*(c for c in candidates if isinstance(c, Exclusion)), *alike]
        if bases := self.kept:
            for name in self._options.rewrites:
                self._rewrite(name, bases)

    def drop(self, implementation: Implementation, exclusion: Exclusion) -> None:
        self._kept = [each for each in self._kept if each.implementation != implementation]
        self.dropped.append(exclusion)

    def explore(self, implementation: Implementation) -> None:
        """Adds inputs that are made to reach this implementation's branches."""
        self._generate(self.kept, implementation.program)

    def _siblings(self) -> Iterator[Implementation]:
        for member in self._reference.family.members:
            if member is not self._reference.problem:
                program = replace(member.program, variant=member.program.problem)
                yield Implementation(program, "dataset", ORIGINAL)

    def _brought(self) -> Iterator[Implementation]:
        reference = self._reference.problem.program
        for one in self._reference.family.brought:
            program = one.program
            try:
                entry_point = program.entry_point or entry_point_of(
                    program.code, reference.entry_point
                )
                code = cleaned(program.code, entry_point)
            except Unusable as error:
                detail = f"{program.problem}: {error.reason}: {error.cause}"
                self.dropped.append(Exclusion(reference.problem, UNREADABLE, detail, one.author))
            else:
                yield replace(one, program=replace(program, code=code, entry_point=entry_point))

    def _named(self, candidates: Sequence[Implementation]) -> list[Implementation]:
        """As solutions to the reference's problem, each with a variant of its own."""
        named, taken = [], Counter([ORIGINAL, *self._options.rewrites])
        for one in candidates:
            name = one.program.variant
            taken[name] += 1
            program = replace(
                self._reference.problem.program,
                code=one.program.code,
                entry_point=one.program.entry_point,
                variant=name if taken[name] == 1 else f"{name}#{taken[name]}",
            )
            named.append(replace(one, program=program))
        return named

    def _agreeing(self, candidates: Sequence[Implementation]) -> list[Implementation]:
        faults = [fault(candidate, self.cases, self._execute) for candidate in candidates]
        self.dropped += filter(None, faults)
        return [one for one, found in zip(candidates, faults, strict=True) if not found]

    def _generate(self, peers: Sequence[Implementation], target: Program | None = None) -> None:
        """Adds made-up inputs on which the reference returns, and all of `peers` agree with it."""
        reference = self._reference.problem
        known = {case.input for case in self.cases}
        models = [Example(c.input) for c in self.cases if c.input_kind == "regular"][:_PROOF_INPUTS]
        # A contract names the reference's parameters, so under one only the reference is explored.
        program = target if target and not reference.contract else reference.program
        problem = Problem(program, tuple(models) or reference.examples, contract=reference.contract)
        made = [
            *regular_cases(problem, len(models) + 6, self._seed, self._execute),
            *edge_cases(problem, 4, self._seed, self._execute),
        ]
        new = [case for case in {c.input: c for c in made}.values() if case.input not in known]
        cases = [
            Case(reference.program, case.input, outcome, case.input_kind)
            for case, outcome in zip(new, run(reference.program, new, self._execute), strict=True)
            if outcome.value
        ]
        for peer in peers:
            outcomes = run(peer.program, cases, self._execute)
            cases = [case for case, got in zip(cases, outcomes, strict=True) if agrees(got, case)]
        self.cases += cases

    def _rewrite(self, name: str, bases: Sequence[Implementation]) -> None:
        """Keeps the rewrite of the first implementation for which it passes the filter."""
        refusal = Exclusion(bases[0].program.problem, UNCHANGED, variant=name)
        for base in bases:
            try:
                draft = self._draft(name, base.program)
            except Exception as error:  # a fault in a rewrite costs one variant and no more
                draft = crashed(base.program, name, error)
            if isinstance(draft, Fault):
                self.dropped.append(draft)
                return
            if isinstance(draft, Measured):
                if not (wrong := fault(draft.implementation, self.cases, self._execute)):
                    self._kept.append(draft)
                    return
                draft = wrong
            refusal = draft or refusal
        self.dropped.append(refusal)

    def _draft(self, name: str, base: Program) -> Measured | Exclusion | None:
        """A rewrite keeps most tokens, so one that is too similar is renamed as well."""
        source = RewriteTarget.of(base, [case.input for case in self.cases])
        random = rng(self._seed, "rewrite", name, base.code)
        code = REWRITES[name].apply(source, random)
        if code == base.code:
            return None
        result = self._filtered(replace(base, code=code, variant=name))
        if isinstance(result, Exclusion) and result.reason == TOO_SIMILAR:
            stem = _STEMS[self._options.rewrites.index(name) % len(_STEMS)]
            code = _anonymous(RewriteTarget(code, source.calls), stem)
            result = self._filtered(replace(base, code=code, variant=f"{name}+renamed"))
        return result

    def _filtered(self, program: Program) -> Measured | Exclusion:
        draft = measured(Implementation(program, "rewrite", None), self._options)
        if isinstance(draft, Exclusion):
            return draft
        return clash(draft, self._kept, self._options) or draft


def _anonymous(source: RewriteTarget, stem: str) -> str:
    fresh = FreshNames(source)
    names = {old: fresh.take(f"{stem}{n}") for n, old in enumerate(renamable(source), 1)}
    return renamed(source, names)
