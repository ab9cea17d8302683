"""A prompt style: a built-in one by its name, or one made of the user's own files."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from deskcheck.errors import suggestion
from deskcheck.records import Message
from deskcheck.settings import Settings
from deskcheck.studies.templates import Shot, Template, read_shots, read_template


class BaseStyle(Settings):
    """`template` is a built-in style's name or a file; `examples` is a file or a list."""

    built_in: ClassVar[tuple[str, ...]]
    variables: ClassVar[tuple[str, ...]]  # all that a template can see, besides `examples`
    needs: ClassVar[tuple[str, ...]]  # a template must show one of these, or it asks nothing

    name: str = Field(min_length=1)
    template: Template | str | None = None
    examples: tuple[Shot, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @field_validator("template", mode="before")
    @classmethod
    def _read_template(cls, given: Any, info: ValidationInfo) -> Any:
        is_file = isinstance(given, str) and given not in cls.built_in
        return read_template(given, info) if is_file else given

    @field_validator("examples", mode="before")
    @classmethod
    def _read_examples(cls, given: Any, info: ValidationInfo) -> Any:
        return read_shots(given, info) if isinstance(given, str) else given

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.name in self.built_in and (self.template or self.examples):
            raise ValueError(
                f'"{self.name}" is a built-in style, so give yours another name; '
                f'"template: {self.name}" keeps its wording'
            )
        if "+" in self.name and not self.template:
            plain, *tools = self.name.split("+")
            raise ValueError(f"for tools, write {{name: {plain}, tools: [{', '.join(tools)}]}}")
        if self.name not in self.built_in and not self.template:
            raise ValueError(
                f'unknown style "{self.name}" (one of your own needs a "template"); '
                + suggestion(self.name, self.built_in)
            )
        if isinstance(self.template, Template):
            self.template.check(self.variables, self.needs, self.examples)
        return self

    @property
    def wording(self) -> str | None:
        """The built-in style whose words this one uses."""
        return None if isinstance(self.template, Template) else self.template or self.name

    def messages(
        self,
        subject: Mapping[str, str],
        built_in: Callable[[str, Mapping[str, str]], str],
        answer: str,
    ) -> tuple[Message, ...]:
        """The request about `subject`. `answer` names the variable that the model is to supply.

        Examples become earlier turns, unless the template lays them out itself.
        """

        def prompt(known: Mapping[str, str]) -> Message:
            shown = {name: known.get(name, "") for name in self.variables}
            if isinstance(self.template, Template):
                return Message(role="user", content=self.template.render(shown, self.examples))
            return Message(role="user", content=built_in(self.template or self.name, shown))

        turns = []
        if not (isinstance(self.template, Template) and self.template.shows_examples):
            for shot in self.examples:
                known = shot.variables()
                reply = f"{shot.reasoning}\n[ANSWER]{known[answer]}[/ANSWER]".lstrip()
                turns += [prompt(known), Message(role="assistant", content=reply)]
        return (*turns, prompt(subject))


def _distinct(styles: tuple[BaseStyle, ...]) -> tuple[BaseStyle, ...]:
    names = [style.name for style in styles]
    if not names:
        raise ValueError("name at least one style")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f'two styles are named "{repeated[0]}"')
    return styles


Distinct = AfterValidator(_distinct)
