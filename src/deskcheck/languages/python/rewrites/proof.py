"""A rewrite is asked about only once it has been seen to do what the original does."""

from collections.abc import Sequence
from dataclasses import replace

from libcst import ParserSyntaxError

from deskcheck.identity import rng
from deskcheck.languages.faults import left_out
from deskcheck.languages.python.rewrites.rewrite import REWRITES
from deskcheck.languages.python.rewrites.source import RewriteTarget
from deskcheck.languages.rewriting import UNCHANGED, UNPROVABLE, checked
from deskcheck.records import Case, Exclusion, Program
from deskcheck.sandbox.protocol import Execute

CRASHED = "the rewrite fails on this program"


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
    return [
        draft
        if isinstance(draft, Exclusion)
        else checked(draft, cases, execute([draft.request(case.input) for case in cases]))
        for draft in drafts
    ]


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
