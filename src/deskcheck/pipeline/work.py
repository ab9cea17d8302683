"""A sweep with its data read: the plans to build, and how to build each."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from deskcheck import datasets
from deskcheck.datasets.environments import contents
from deskcheck.errors import BadInput
from deskcheck.languages import LANGUAGES
from deskcheck.languages.python.rewrites import REWRITES
from deskcheck.pipeline.plans import Recipe
from deskcheck.pipeline.runs import RunModel
from deskcheck.records import Exclusion, Problem, Question
from deskcheck.sandbox.protocol import Execute, SandboxError
from deskcheck.studies import STUDIES
from deskcheck.studies.hunt.options import Options as HuntOptions
from deskcheck.studies.study import Context, Study
from deskcheck.studies.tools.styles import own_options, questions_of, tool_styles
from deskcheck.sweep import QuestionSweep

_NO_TRACE = "the study is for Python, the one language that has a trace"


@dataclass(frozen=True)
class _Taken:
    """The problems of a mixed data set that a study takes."""

    problems: Iterable[Problem]
    study: Study[Any]

    def __iter__(self) -> Iterator[Problem]:
        return (one for one in self.problems if self.study.takes(one.program.language))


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

    @property
    def problems(self) -> Iterable[Problem]:
        """Those that its study takes."""
        study = STUDIES[self.recipe.study]
        if not self.data:
            return ()
        whole = all(map(study.takes, self.data.languages))
        return self.data.problems if whole else _Taken(self.data.problems, study)

    @cached_property
    def programs(self) -> int:
        return sum(1 for _ in self.problems)

    @property
    def most_hunted(self) -> int:
        """The questions that it may ask each model in rounds: 0 for any study but the hunt."""
        options = own_options(self.recipe.options)
        if not isinstance(options, HuntOptions):
            return 0
        styles = sum(len(tool_styles(self.recipe.options, s.name)) or 1 for s in options.styles)
        return self.programs * styles * options.budget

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
        return replace(
            self, recipe=replace(self.recipe, surroundings=(*around, *self.releases(execute)))
        )

    def releases(self, execute: Execute) -> list[str]:
        """Of the toolchains that it needs. Raises BadInput, with the cure, if one is missing."""
        data, study = self.data, STUDIES[self.recipe.study]
        if data is None:
            return []
        try:
            taken = filter(study.takes, data.languages)
            found = [LANGUAGES[name].release(data.environment, execute) for name in taken]
        except SandboxError as error:
            raise BadInput(f"{self.recipe.dataset}: {error}") from None
        return [outcome.value for outcome in found if outcome.value]

    def make(self, context: Context) -> Iterator[Question | Exclusion]:
        study = STUDIES[self.recipe.study]
        context = replace(context, limit=self.recipe.limit)
        yield from self.data.exclusions if self.data else ()
        if self.data and not all(map(study.takes, self.data.languages)):
            programs = (problem.program for problem in self.data.problems)
            reason = _NO_TRACE if study.language == "python" else "the study takes no such language"
            yield from (
                Exclusion(p.problem, reason, p.language)
                for p in programs
                if not study.takes(p.language)
            )
        metadata = self.data and self.data.metadata
        for made in questions_of(study, self.problems, self.recipe.options, context):
            if metadata and isinstance(made, Question):
                made = replace(made, metadata=metadata.of(made.case))
            yield made


def parts_of(sweep: QuestionSweep) -> list[Part]:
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
            if any(map(study.takes, data.languages))
        ]
        if study.generates:
            mine.append(Part(replace(recipe, dataset=study.generates, limit=sweep.limit), None))
        if not mine:
            wanted = f"{study.language} programs" if loaded and study.language else "programs"
            wanted += ", the only ones that have a trace" * (wanted == "python programs")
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
            raise BadInput(f'no study in the sweep takes the {data.languages[0]} set "{data.name}"')
