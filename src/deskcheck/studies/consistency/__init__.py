"""Consistency (the CoRE benchmark): the same answer for every implementation of a problem, and
the right answers about the states on the way.

CoRE is a fixed set that experts checked. Ours is made from any data set, afresh for each seed, and
checked by execution. The wording is ours.
"""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from deskcheck.grading.output import grade_output
from deskcheck.identity import rng
from deskcheck.records import Exclusion, Grade, Problem, Question, Response
from deskcheck.sandbox.protocol import Execute
from deskcheck.studies.consistency import authors
from deskcheck.studies.consistency.agreement import Reference, reference_of, remembering
from deskcheck.studies.consistency.coverage import NO_SMALL_INPUT, Cover, TracedImplementation, gaps
from deskcheck.studies.consistency.families import Family, Implementation, families, unused
from deskcheck.studies.consistency.implementations import Selection
from deskcheck.studies.consistency.options import Options
from deskcheck.studies.consistency.probes.choice import Balance, Drawn, draw
from deskcheck.studies.consistency.probes.prompts import grade_probe, probe_question
from deskcheck.studies.notation import tolerant
from deskcheck.studies.output.prompts import output_question
from deskcheck.studies.per_problem import only_effects, or_excluded, under_one_setup
from deskcheck.studies.study import Context, Study

TOO_FEW = "too few implementations"
NO_PROBE = "the runs give no probe"

_Written = Sequence[Implementation | Exclusion]


@dataclass(frozen=True)
class _Built:
    exclusions: list[Exclusion]
    rows: Sequence[TracedImplementation] = ()
    probes: Sequence[Drawn] = ()


def questions(
    problems: Iterable[Problem], options: Options, context: Context
) -> Iterator[Question | Exclusion]:
    yield from unused(problems, options.implementations)
    for problem in problems:
        yield from [only_effects(problem)] if problem.only_effects else under_one_setup(problem)[1]
    balance = Balance()
    for built in _each_built(problems, options, context):
        yield from built.exclusions
        probes = [balance.pick(drawn) for drawn in built.probes]
        for row in built.rows:
            one = row.implementation
            details = {"source": one.source, "author": one.author}
            for style in options.styles:
                yield from (output_question(tolerant(c), style, details) for c in row.cases)
                for probe in probes:
                    if probe.case.program == one.program:
                        yield probe_question(probe, style.name, details)


def _each_built(
    problems: Iterable[Problem], options: Options, context: Context
) -> Iterator[_Built]:
    gathered = families(problems, options.implementations)
    light = options.model_copy(update={"implementations": ()})  # it travels with every item
    if not options.authors:
        return context.map(partial(_without_authors, light, context.seed), gathered)
    # An author is asked for everything at once, so that its weights are loaded once.
    references = list(context.map(reference_of, gathered))
    usable = [reference for reference in references if reference.cases]
    requests = [authors.request(reference) for reference in usable]
    with ThreadPoolExecutor(len(options.authors)) as side_by_side:
        replies = list(side_by_side.map(lambda name: context.ask(name, requests), options.authors))
    written = [
        [authors.written(r, name, said) for r, said in zip(usable, responses, strict=True)]
        for name, responses in zip(options.authors, replies, strict=True)
    ]
    by_problem = zip(*written, strict=True)
    items = ((reference, next(by_problem) if reference.cases else ()) for reference in references)
    return context.map(partial(_built_or_excluded, light, context.seed), items)


def _without_authors(options: Options, seed: int, family: Family, execute: Execute) -> _Built:
    execute = remembering(execute)
    return _built_or_excluded(options, seed, (reference_of(family, execute), ()), execute)


def _built_or_excluded(
    options: Options, seed: int, item: tuple[Reference, _Written], execute: Execute
) -> _Built:
    built = or_excluded(item[0].problem, lambda: _build(options, seed, *item, execute))
    return _Built([built]) if isinstance(built, Exclusion) else built


def _build(
    options: Options, seed: int, reference: Reference, written: _Written, execute: Execute
) -> _Built:
    name = reference.problem.program.problem
    earlier = [*reference.exclusions, *(one for one in written if isinstance(one, Exclusion))]
    if not reference.cases:
        return _Built(earlier)
    selection = Selection(reference, options, seed, execute)
    selection.choose([one for one in written if isinstance(one, Implementation)])

    def left_out(reason: str, detail: str = "") -> _Built:
        return _Built([*earlier, *selection.dropped, Exclusion(name, reason, detail)])

    rows = []
    if len(selection.kept) >= options.min_implementations:
        rows = Cover(selection, options.inputs, rng(seed, "inputs", name), execute).rows()
    if len(selection.kept) < options.min_implementations:
        return left_out(TOO_FEW, f"{len(selection.kept)} of {options.min_implementations} kept")
    if not rows:
        return left_out(NO_SMALL_INPUT)
    cases = [case for row in rows for case in row.cases]
    probes, unconfirmed = draw(cases, options.probes, rng(seed, "probes", name), execute)
    selection.dropped += unconfirmed
    if options.probes and not probes:
        return left_out(NO_PROBE)  # or I and W would be means over different problems
    return _Built([*earlier, *selection.dropped, *gaps(rows)], [_untraced(r) for r in rows], probes)


def _untraced(row: TracedImplementation) -> TracedImplementation:
    cases = (replace(case, outcome=replace(case.outcome, trace=None)) for case in row.cases)
    return replace(row, cases=tuple(cases))


def grade_answer(question: Question, response: Response, execute: Execute) -> Grade:
    return (grade_probe if question.task == "probe" else grade_output)(question, response, execute)


STUDY = Study(
    Options,
    questions,
    grade_answer,
    asks=lambda options: options.authors,
    version=2,
    judge_version=1,
)
