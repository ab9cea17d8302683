"""Can a model be the machine? After Honeybadger (github.com/kroq86/honeybadger).

The machine is a superset of Honeybadger's. The prompts are ours, and state the rules.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from deskcheck.errors import suggestion
from deskcheck.languages.vm.generator import TIERS, Shape, Tier, generate
from deskcheck.records import Exclusion, Problem, Question
from deskcheck.settings import Settings
from deskcheck.studies.study import Context, Study
from deskcheck.studies.vm.asking import about_generated, about_row
from deskcheck.studies.vm.grading import follow_up, grade_answer
from deskcheck.studies.vm.prompts import STYLES, Style
from deskcheck.studies.vm.tasks import TASKS, Task


class Options(Settings):
    per_tier: int = Field(50, ge=0)
    tiers: tuple[Tier, ...] = TIERS
    tasks: tuple[Task, ...] = TASKS
    styles: tuple[Style, ...] = ("direct",)
    length: int = Field(Shape.length, ge=1, le=100)
    nesting: int = Field(Shape.nesting, ge=1, le=3)
    depth: int | None = Field(None, ge=1)

    @field_validator("tiers", "tasks", "styles", mode="before")
    @classmethod
    def _known_names(cls, given: Any, info: ValidationInfo) -> Any:
        key = str(info.field_name)
        known = {"tiers": TIERS, "tasks": TASKS, "styles": STYLES}[key]
        names = [given] if isinstance(given, str) else given
        if not isinstance(names, list | tuple) or not names:
            raise ValueError(f"expected a list of one or more of {', '.join(known)}")
        for name in names:
            if name not in known:
                raise ValueError(f'unknown {key[:-1]} "{name}"; {suggestion(str(name), known)}')
        return [name for name in known if name in names]

    @model_validator(mode="after")
    def _depth_fits(self) -> Self:
        if self.depth and self.depth > self.length:
            raise ValueError(f"a depth of {self.depth} needs a length of at least {self.depth}")
        return self

    @property
    def shape(self) -> Shape:
        return Shape(self.length, self.nesting, self.depth or Shape.depth)


def questions(
    problems: Iterable[Problem], options: Options, context: Context
) -> Iterator[Question | Exclusion]:
    """Asks about a data set's rows, or with no problems, about generated programs."""
    given = False
    for problem in problems:
        given = True
        yield from about_row(problem, options.tasks, options.styles)
    if not given:
        for made in generate(
            context.seed, options.shape, options.tiers, options.per_tier, context.limit
        ):
            yield from about_generated(made, options.tasks, options.styles, context.seed)


STUDY = Study(
    Options, questions, grade_answer, follow_up, generates="vm", language="vm", judge_version=2
)
