"""A rewrite is asked about only once it has been seen to do what the original does."""

from collections.abc import Sequence
from dataclasses import replace

from libcst import ParserSyntaxError

from deskcheck.identity import rng
from deskcheck.languages import outcome_text
from deskcheck.languages.faults import left_out
from deskcheck.languages.python.rewrites.rewrite import REWRITES
from deskcheck.languages.python.rewrites.source import RewriteTarget
from deskcheck.records import Case, Exclusion, Program
from deskcheck.sandbox.protocol import Execute, Outcome

UNCHANGED = "the rewrite changes nothing"
DIFFERS = "the rewrite changes an outcome"
UNFINISHED = "the rewritten program gives no outcome"
CRASHED = "the rewrite fails on this program"
UNPROVABLE = "there is no input to prove the rewrite on"


def proved(
    program: Program, cases: Sequence[Case], names: Sequence[str], seed: int, execute: Execute
) -> list[Program | Exclusion]:
    """For each name in turn, the rewritten program or the reason that there is none.

    `cases` must hold every input that the rewritten programs will be asked about: a rewrite
    keeps the names that they use, and may rely on the types that they all share.
    """
    if not cases:
        return [Exclusion(program.problem, UNPROVABLE, variant=name) for name in names]
    drafts = _drafts(program, [case.input for case in cases], names, seed)
    return [d if isinstance(d, Exclusion) else _checked(d, cases, execute) for d in drafts]


def crashed(program: Program, name: str, error: Exception) -> Exclusion:
    """LibCST refuses a little of what Python accepts, which is no fault in the rewrite."""
    if isinstance(error, ParserSyntaxError):
        return Exclusion(program.problem, CRASHED, f"{error!s:.200}", name)
    return left_out(error, program.problem, CRASHED, name)


def _drafts(
    program: Program, inputs: Sequence[str], names: Sequence[str], seed: int
) -> list[Program | Exclusion]:
    rewrites = [REWRITES[name] for name in names]
    # Any fault, in the parser or in another package's rewrite, costs one program and no more.
    try:
        source = RewriteTarget.of(program, inputs)
    except Exception as error:
        return [crashed(program, name, error) for name in names]
    drafts: list[Program | Exclusion] = []
    for name, rewrite in zip(names, rewrites, strict=True):
        try:
            code = rewrite.apply(source, rng(seed, "rewrite", name, program.code))
        except Exception as error:
            drafts.append(crashed(program, name, error))
            continue
        if code == program.code:
            drafts.append(Exclusion(program.problem, UNCHANGED, variant=name))
        else:
            drafts.append(replace(program, code=code, variant=name))
    return drafts


def _checked(draft: Program, cases: Sequence[Case], execute: Execute) -> Program | Exclusion:
    outcomes = execute([draft.request(case.input) for case in cases])
    for case, outcome in zip(cases, outcomes, strict=True):
        if outcome.excluded:
            return Exclusion(draft.problem, UNFINISHED, outcome.excluded, draft.variant, case.input)
        if not _same(outcome, case.outcome):
            got, wanted = outcome_text(outcome), outcome_text(case.outcome)
            detail = f"it gives {got:.200}; the original gives {wanted:.200}"
            return Exclusion(draft.problem, DIFFERS, detail, draft.variant, case.input)
    return draft


def _same(ours: Outcome, theirs: Outcome) -> bool:
    # By text, not by `==`: 1 for True, or a float within the tolerance, is another program.
    return (ours.value, ours.raises, ours.phase) == (theirs.value, theirs.raises, theirs.phase)
