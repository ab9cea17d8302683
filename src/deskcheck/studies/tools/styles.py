"""Adds tools to the styles of any study. The study itself knows only the plain styles."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field, SerializeAsAny, field_validator

from deskcheck.errors import BadInput, suggestion
from deskcheck.records import Exclusion, Problem, Question, Tools
from deskcheck.settings import Settings, parse
from deskcheck.studies.study import Context, Study
from deskcheck.studies.tools import TOOLS

_KEYS = ("tools", "rounds", "native")


class ToolStyle(Settings):
    name: str = Field(min_length=1)
    tools: tuple[str, ...] = ()
    rounds: int = Field(Tools.rounds, ge=1)
    native: bool = True

    @field_validator("tools", mode="before")
    @classmethod
    def _known_tools(cls, given: Any) -> list[str]:
        names = given if isinstance(given, list | tuple) else [given]
        for name in map(str, names):
            if name not in TOOLS:
                raise ValueError(f'unknown tool "{name}"; {suggestion(name, TOOLS)}')
        return sorted(set(names))

    @property
    def label(self) -> str:
        return "+".join([self.name, *self.tools, *["tags"] * (not self.native)])


class WithTools(Settings):
    """A study's options, where some of its styles have tools."""

    options: SerializeAsAny[Settings]
    styles: tuple[ToolStyle, ...]


def read_options(study: Study[Settings], given: Any, where: str, folder: Path = Path()) -> Settings:
    entries = given.get("styles") if isinstance(given, Mapping) else None
    if not isinstance(entries, list) or not any(map(_has_tools, entries)):
        return parse(study.options, given, where, folder)
    plain: dict[str, Any] = {}
    styles: dict[str, ToolStyle] = {}
    for number, entry in enumerate(entries):
        keys = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
        ours = {key: keys.pop(key) for key in ("name", *_KEYS) if key in keys}
        style = parse(ToolStyle, ours, place := f"{where}: styles[{number}]")
        if not style.tools and ours.keys() & {"rounds", "native"}:
            raise BadInput(f"{place}: rounds and native need `tools`")
        if styles.setdefault(style.label, style) is not style:
            raise BadInput(f'{place}: two styles are named "{style.label}"')
        # A style of the user's own is spelled out once, and then named.
        if keys and plain.get(style.name, style.name) not in (
            style.name,
            {**keys, "name": style.name},
        ):
            raise BadInput(f'{place}: two different styles are named "{style.name}"')
        if keys or style.name not in plain:
            plain[style.name] = {**keys, "name": style.name} if keys else style.name
    options = parse(study.options, {**given, "styles": list(plain.values())}, where, folder)
    if not any(style.tools for style in styles.values()):
        return options
    return WithTools(options=options, styles=tuple(styles.values()))


def own_options(options: Settings) -> Settings:
    return options.options if isinstance(options, WithTools) else options


def tool_styles(options: Settings, style: str) -> list[ToolStyle]:
    """The ways in which the sweep asks one of the study's styles, if any style has tools."""
    return [s for s in options.styles if s.name == style] if isinstance(options, WithTools) else []


def questions_of(
    study: Study[Any], problems: Iterable[Problem], options: Settings, context: Context
) -> Iterator[Question | Exclusion]:
    for made in study.questions(problems, own_options(options), context):
        if isinstance(made, Question) and (ours := tool_styles(options, made.style)):
            yield from (in_style(made, style) for style in ours)
        else:
            yield made


def in_style(question: Question, style: ToolStyle) -> Question:
    if not style.tools:
        return question
    tools = Tools(style.tools, style.rounds, style.native, style.name)
    return replace(question, style=style.label, tools=tools)


def _has_tools(entry: object) -> bool:
    return isinstance(entry, Mapping) and "tools" in entry
