"""A study's option that lists rewrites."""

from typing import Annotated

from pydantic import AfterValidator

from deskcheck.errors import BadInput
from deskcheck.languages.python.rewrites import REWRITES


def _known_and_distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        try:
            REWRITES[name]
        except BadInput as error:
            raise ValueError(str(error)) from None
        if names.count(name) > 1:
            raise ValueError(f'"{name}" is listed twice')
    return names


RewriteNames = Annotated[tuple[str, ...], AfterValidator(_known_and_distinct)]
