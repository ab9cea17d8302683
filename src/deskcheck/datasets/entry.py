"""A data set as a sweep file names it."""

from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator, model_validator

from deskcheck.datasets.files import known_encoding
from deskcheck.datasets.format import FORMATS, Format
from deskcheck.errors import BadInput, suggestion
from deskcheck.languages import LANGUAGES, language_called, language_in_name
from deskcheck.settings import Settings, resolve


class DatasetEntry(Settings):
    format: str
    path: Path | None = None  # left out, the data set comes from its public origin
    name: str = ""  # left out, the format, or the path's stem for your own data
    language: str | None = None  # for a format that comes in several
    limit: int | None = Field(default=None, ge=1)
    ids: tuple[str, ...] | None = None
    encoding: str | None = None  # left out, it is detected
    image: str | None = None  # that its programs run in, for the packages that they import
    python: Path | None = None  # or a virtual environment, in the local sandbox

    @model_validator(mode="before")
    @classmethod
    def _from_bare_name(cls, given: Any) -> Any:
        return {"format": given} if isinstance(given, str) else given

    @field_validator("format")
    @classmethod
    def _known_format(cls, name: str) -> str:
        try:
            FORMATS[name]
        except BadInput as error:
            if Path(name).suffix:
                entry = f"{{format: programs, path: {name}}}"
                raise ValueError(f'"{name}" is not a format; for a file, write {entry}') from None
            raise ValueError(str(error)) from None
        return name

    @field_validator("language")
    @classmethod
    def _known_language(cls, word: str | None) -> str | None:
        if word and not (known := language_called(word)):
            raise ValueError(f'unknown language "{word}"; {suggestion(word, LANGUAGES.built_in)}')
        return known if word else None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        return name and known_encoding(name)

    @field_validator("path")
    @classmethod
    def _beside_the_sweep(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        return path and resolve(path, info)

    @field_validator("python")
    @classmethod
    def _python_beside_the_sweep(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        # Only its folder is resolved: a virtual environment's Python is a link out of it.
        return path and resolve(path.parent, info) / path.name

    @field_validator("ids", mode="before")
    @classmethod
    def _as_text(cls, ids: Any) -> Any:
        if isinstance(ids, str | int):
            ids = [ids]
        if not isinstance(ids, list | tuple):
            return ids
        if not ids:
            raise ValueError("the list is empty; leave the key out to take every problem")
        return [str(one) if type(one) is int else one for one in ids]

    @model_validator(mode="after")
    def _named(self) -> "DatasetEntry":
        name = self.format
        if self.image and self.python:
            raise ValueError("give an image or a python, not both")
        if not FORMATS[self.format].language:
            name = f"{name}-{self._settle_language()}"
        try:
            origin = self.resolved_format.origin
        except BadInput as error:
            raise ValueError(f'the format "{self.format}": {error}') from None
        if origin is None:
            if self.path is None:
                raise ValueError(f'the format "{self.format}" needs a path')
            if self.format in ("programs", "mined"):
                name = Path(self.path.resolve().name.removesuffix(".gz")).stem
        object.__setattr__(self, "name", self.name.strip() or name)  # the model is frozen
        return self

    def _settle_language(self) -> str:
        path, named = self.path, self.path and language_in_name(self.path)
        if self.language and named and named != self.language and path and path.is_file():
            raise ValueError(
                f"{path.name} is named for {named}, but the language is {self.language}"
            )
        if not (language := self.language or named):
            raise ValueError(
                f'the format "{self.format}" needs a language, as in '
                f"{{format: {self.format}, language: rust}} or {self.format}:rust"
            )
        if path and language_called(path.name) and not path.exists():
            object.__setattr__(self, "path", None)
        object.__setattr__(self, "language", language)
        return language

    @property
    def resolved_format(self) -> Format:
        format_ = FORMATS[self.format]
        if self.language in (None, format_.language):
            return format_
        if not format_.in_language:
            raise BadInput(f"it comes only in {format_.language}")
        return format_.in_language(self.language)
