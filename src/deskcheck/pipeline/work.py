"""A sweep with its data read: the plans to build, and how to build each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from deskcheck import datasets
from deskcheck.datasets.environments import contents
from deskcheck.errors import BadInput
from deskcheck.languages import LANGUAGES
from deskcheck.languages.python.rewrites import REWRITES
from deskcheck.pipeline.plans import Recipe
from deskcheck.pipeline.runs import RunModel
from deskcheck.records import Exclusion, Question
from deskcheck.sandbox.protocol import Execute
from deskcheck.studies import STUDIES
from deskcheck.studies.study import Context
from deskcheck.studies.tools.styles import own_options, questions_of
from deskcheck.sweep import Sweep


@dataclass(frozen=True)
class Part:
    """One study on one data set."""

    recipe: Recipe
    data: datasets.Dataset | None  # None for a study that makes its own programs

    @property
    def label(self) -> str:
        return f"{self.recipe.study} on {self.recipe.dataset}"

    @property
    def helpers(self) -> tuple[str, ...]:
        """The models that are asked while its questions are made."""
        return tuple(STUDIES[self.recipe.study].asks(own_options(self.recipe.options)))

    def with_models(self, run_models: Mapping[str, RunModel]) -> "Part":
        model_ids = tuple(run_models[name].id for name in self.helpers)
        return replace(self, recipe=replace(self.recipe, model_ids=model_ids))

    def within(self, execute: Execute) -> "Part":
        """Raises SandboxError if the data set names an environment that cannot be used."""
        if not self.data:
            return self
        around = [self.data.metadata.digest] if self.data.metadata else []
        if name := self.data.environment:
            around += [name, contents(name, execute)]
        return replace(self, recipe=replace(self.recipe, surroundings=tuple(around)))

    def make(self, context: Context) -> Iterator[Question | Exclusion]:
        study = STUDIES[self.recipe.study]
        problems, unusable = (self.data.problems, self.data.exclusions) if self.data else ((), ())
        context = replace(context, limit=self.recipe.limit)
        yield from unusable
        metadata = self.data and self.data.metadata
        for made in questions_of(study, problems, self.recipe.options, context):
            if metadata and isinstance(made, Question):
                made = replace(made, metadata=metadata.of(made.case))
            yield made


def parts_of(sweep: Sweep) -> list[Part]:
    """Reads every data set, so that a bad one is refused before anything starts."""
    limits = sweep.limits.to_limits()
    loaded = [datasets.load(entry, sweep.seed, sweep.limit, limits) for entry in sweep.datasets]
    # Whatever a plugin file defines, but for an engine or a data set, may change the questions.
    registries = STUDIES, REWRITES, LANGUAGES
    plugins = tuple(
        id for path in sweep.plugins for each in registries for id in each.file_id(path.stem)
    )
    parts = []
    for name, options in sweep.studies.items():
        study = STUDIES[name]
        recipe = Recipe("", "", name, options, sweep.seed, limits=limits, plugins=plugins)
        mine = [
            Part(replace(recipe, dataset=data.name, content=data.digest), data)
            for data in loaded
            if study.takes(data.language)
        ]
        if study.generates:
            mine.append(Part(replace(recipe, dataset=study.generates, limit=sweep.limit), None))
        if not mine:
            wanted = f"{study.language} programs" if loaded and study.language else "programs"
            raise BadInput(f'the study "{name}" needs {wanted}; add `datasets: [cruxeval]`, say')
        parts += mine
    _check_each_is_used_once(loaded, parts)
    return parts


def _check_each_is_used_once(loaded: list[datasets.Dataset], parts: list[Part]) -> None:
    names = [data.name for data in loaded] + [p.recipe.dataset for p in parts if not p.data]
    for data in loaded:
        if names.count(data.name) > 1:
            raise BadInput(f'two data sets are named "{data.name}"; give each its own `name`')
        if not any(part.data is data for part in parts):
            raise BadInput(f'no study in the sweep takes the {data.language} set "{data.name}"')
