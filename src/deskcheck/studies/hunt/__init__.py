"""The hunt: a fuzzer whose program under test is the model.

Its questions depend on the model's answers, so `pipeline/hunting.py` asks them in rounds, as a
later stage. The study's own plan holds only what cannot be hunted.
"""

from collections.abc import Iterable, Iterator

from deskcheck.grading.output import grade_output
from deskcheck.languages.inputs.trials import Bench
from deskcheck.records import Case, Exclusion, Problem
from deskcheck.sandbox.protocol import Execute
from deskcheck.settings import Settings
from deskcheck.studies.hunt.options import Options
from deskcheck.studies.hunt.pool import starting_trials
from deskcheck.studies.per_problem import per_problem, under_one_setup
from deskcheck.studies.study import Context, Study
from deskcheck.truth import own_cases


def exclusions(
    problems: Iterable[Problem], options: Options, context: Context
) -> Iterator[Exclusion]:
    return per_problem(_unfit, problems, context)


def _unfit(problem: Problem, execute: Execute) -> list[Exclusion]:
    problem, others = under_one_setup(problem)
    settled = list(own_cases(problem, execute))
    cases = [one for one in settled if isinstance(one, Case)]
    if cases and not starting_trials(Bench(problem, execute), cases):
        others.append(Exclusion(problem.program.problem, "its examples run too long to be varied"))
    return [*(one for one in settled if isinstance(one, Exclusion)), *others]


STUDY = Study(Options, exclusions, grade_output, language=None, needs_inputs=True)
STAGE = Study(Settings, lambda *_: (), grade_output)
