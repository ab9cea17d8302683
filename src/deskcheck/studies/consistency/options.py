"""What a sweep can set for the consistency study."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from deskcheck.datasets import DatasetEntry
from deskcheck.errors import BadInput
from deskcheck.languages.python.rewrites import REWRITES
from deskcheck.settings import parse
from deskcheck.studies.consistency.probes.prompts import STYLES
from deskcheck.studies.consistency.solutions import Solutions, read_solutions
from deskcheck.studies.output.prompts import Style, StyleOptions
from deskcheck.studies.rewrite_names import RewriteNames

ORIGINAL = "original"


class Options(StyleOptions):
    authors: tuple[str, ...] = ()
    implementations: tuple[Solutions, ...] = ()
    rewrites: RewriteNames = (
        "for_to_while",
        "comprehension_to_loop",
        "loop_to_comprehension",
        "swap_branches",
        "swap_operands",
    )
    min_complexity: int = Field(default=2, ge=1)
    max_similarity: float = Field(default=0.7, ge=0, le=1)
    min_implementations: int = Field(default=2, ge=1)
    inputs: int = Field(default=3, ge=1, le=100)
    probes: int = Field(default=4, ge=0, le=200)

    @field_validator("styles")
    @classmethod
    def _can_ask_probes(cls, styles: tuple[Style, ...]) -> tuple[Style, ...]:
        for style in styles:
            if style.name not in STYLES:
                raise ValueError(
                    f'probes cannot be asked in "{style.name}"; choose from {", ".join(STYLES)}'
                )
        return styles

    @field_validator("implementations", mode="before")
    @classmethod
    def _read(cls, given: Any, info: ValidationInfo) -> list[Any]:
        entries = given if isinstance(given, list | tuple) else [given]
        return [one if _is_content(one) else _solutions(one, info) for one in entries]

    @field_validator("rewrites")
    @classmethod
    def _structural(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if not REWRITES[name].structural:
                raise ValueError(f'"{name}" keeps the structure, so it makes no new implementation')
        return names

    @model_validator(mode="after")
    def _sources_can_be_told_apart(self) -> Self:
        brought = [solutions.name for solutions in self.implementations]
        for name, count in Counter([ORIGINAL, *self.authors, *brought, *self.rewrites]).items():
            if count > 1:
                raise ValueError(f'two sources of implementations are named "{name}"; rename one')
        return self


def _is_content(given: Any) -> bool:
    return isinstance(given, Solutions) or (isinstance(given, Mapping) and "programs" in given)


def _solutions(given: Any, info: ValidationInfo) -> Solutions:
    try:
        return read_solutions(parse(DatasetEntry, given, "", **(info.context or {})))
    except BadInput as error:
        raise ValueError(str(error)) from None
