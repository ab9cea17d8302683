"""Users' own prompt templates and few-shot examples. Jinja is imported only if one is used."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from pydantic import ValidationInfo

from deskcheck.errors import BadInput, suggestion
from deskcheck.languages import LANGUAGES
from deskcheck.languages.python.parsing import split_lines
from deskcheck.sandbox.protocol import SCRIPT, sections
from deskcheck.settings import Settings, resolve

if TYPE_CHECKING:
    import jinja2

_CODE = ("code", "numbered_code")


def variables(
    code: str, entry_point: str, input: str, output: str, language: str = "python", setup: str = ""
) -> dict[str, str]:
    """All that is known of a case. A style passes on only the part that its task may see."""
    lines = split_lines(code.rstrip())
    width = len(str(len(lines)))
    numbered = (f"{number:>{width}} | {line}" for number, line in enumerate(lines, 1))
    return {
        "code": code.rstrip(),
        "numbered_code": "\n".join(numbered),
        "entry_point": entry_point,
        "input": input,
        "call": LANGUAGES[language].call(entry_point, input),
        "output": output,
        "setup": setup.strip("\n"),
    }


def program_block(shown: Mapping[str, str], code: str, remarks: str = "") -> str:
    """The fenced `code`, with what must be said of its files and of the set-up lines."""
    setup, several = shown["setup"], sections(shown["code"])
    parts = [code, remarks] if remarks else [code]
    if several:
        last = f"It runs {several[-1][0]}." if shown["entry_point"] == SCRIPT else ""
        parts.insert(
            0, f"In this program, each file follows a comment with its path. {last}".strip()
        )
    if setup:
        first = "This script runs first:" if several else "Then these lines run:"
        parts.append(f"{first}\n{fenced(setup)}")
    return "\n\n".join(parts)


def fenced(text: str, language: str = "python") -> str:
    longest = max(map(len, re.findall(r"`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{text}\n{fence}"


class Shot(Settings):
    """One worked example. It is shown as given, and never run."""

    id: str = ""  # so that rows of a data set will do
    code: str
    input: str
    output: str
    entry_point: str = "f"
    reasoning: str = ""
    setup: str = ""

    def variables(self) -> dict[str, str]:
        known = variables(self.code, self.entry_point, self.input, self.output, setup=self.setup)
        return {**known, "reasoning": self.reasoning}


class Template(Settings):
    text: str

    @property
    def shows_examples(self) -> bool:
        return "examples" in _compiled(self.text)[1]

    def render(self, shown: Mapping[str, str], shots: Sequence[Shot]) -> str:
        template, used = _compiled(self.text)
        if shown.get("setup") and "setup" not in used:  # the question is unfair without them
            shown = {**shown, **{k: f"{shown[k]}\n\n{shown['setup']}" for k in _CODE}}
        try:
            return template.render(**shown, examples=[shot.variables() for shot in shots])
        except Exception as error:  # an expression in a template can raise anything
            raise BadInput(f"the prompt template cannot be filled in: {error}") from None

    def check(self, known: Sequence[str], needs: Sequence[str], shots: Sequence[Shot]) -> None:
        _, used = _compiled(self.text)
        if unknown := sorted(used - {*known, "examples"}):
            hint = suggestion(unknown[0], [*known, "examples"])
            raise ValueError(f'the template uses "{unknown[0]}", which it is not given; {hint}')
        for names in (_CODE, needs):
            if used.isdisjoint(names):
                raise ValueError(f"the template never shows {{{{ {names[0]} }}}}")
        trial = variables("def f(x):\n    return x", "f", "1", "1")
        try:
            self.render({name: trial.get(name, "") for name in known}, shots)
        except BadInput as error:
            raise ValueError(str(error)) from None


@cache
def _compiled(text: str) -> tuple["jinja2.Template", frozenset[str]]:
    from jinja2 import StrictUndefined, TemplateSyntaxError, meta
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    environment = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    # A prompt that differed from run to run would never be found in the store again.
    del environment.filters["random"], environment.globals["lipsum"]
    try:
        used = meta.find_undeclared_variables(environment.parse(text))
        return environment.from_string(text), frozenset(used)
    except TemplateSyntaxError as error:
        raise ValueError(f"line {error.lineno} of the template: {error.message}") from None


def read_template(path: str, info: ValidationInfo) -> Template:
    return Template(text=_text(path, info))


def read_shots(path: str, info: ValidationInfo) -> list[Any]:
    import yaml

    text = _text(path, info)
    # Every field is source text: a loader that knew numbers would turn `1.10` into `1.1`.
    from_json = partial(json.loads, parse_int=str, parse_float=str)
    try:
        if path.lower().endswith(".jsonl"):
            rows = [from_json(line) for line in text.split("\n") if line.strip()]
        elif path.lower().endswith(".json"):
            rows = from_json(text)
        else:
            rows = yaml.load(text, yaml.BaseLoader)
    except (ValueError, yaml.YAMLError) as error:
        raise ValueError(f"{path}: {error}") from None
    if not isinstance(rows, list) or not rows:
        raise ValueError(f"{path}: expected a list of examples, each with code, input and output")
    return rows


def _text(path: str, info: ValidationInfo) -> str:
    file = resolve(path, info)
    try:
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ValueError(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError(f"{file} is not UTF-8 text; save it as UTF-8") from None
