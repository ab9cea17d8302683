"""What a tool is."""

from collections.abc import Callable
from dataclasses import dataclass

from deskcheck.records import ToolSpec
from deskcheck.sandbox.protocol import Execute


@dataclass(frozen=True)
class Tool:
    """It takes one text, and gives one. Its wording is no part of an id, so a test pins it."""

    name: str
    argument: str
    description: str  # for native calls
    tag: str  # for a model that has none, with `offer` and `told`
    offer: str
    run: Callable[[str, Execute], str]
    told: Callable[[str, str], str]  # a call's input and result, as a line of the user's turn

    @property
    def spec(self) -> ToolSpec:
        schema = {"type": "object", "properties": {self.argument: {"type": "string"}}}
        parameters = schema | {"required": [self.argument]}
        return ToolSpec(name=self.name, description=self.description, parameters=parameters)
