"""Asks a model to write a problem's function anew, and takes the code from its reply."""

import ast
import re
import textwrap
from dataclasses import replace

from deskcheck.errors import Unusable
from deskcheck.languages import outcome_text
from deskcheck.languages.python.parsing import split_lines
from deskcheck.languages.python.syntax import functions, parse
from deskcheck.records import Exclusion, Message, Response
from deskcheck.sandbox.protocol import SCRIPT
from deskcheck.studies.consistency.agreement import Reference
from deskcheck.studies.consistency.cleaning import cleaned
from deskcheck.studies.consistency.diversity import UNREADABLE
from deskcheck.studies.consistency.families import Implementation
from deskcheck.studies.templates import fenced

FAILED = "the author's request failed"
CUT_OFF = "the author's reply was cut off"
_EXAMPLES, _EXAMPLE_CHARACTERS = 2, 300
_MOST_BLOCKS = 20
_FENCE = re.compile(r"\s*(`{3,})[\w+ ]*\s*")


def request(reference: Reference) -> list[Message]:
    """Where the data set states the task, the author does not see the reference."""
    program, statement = reference.problem.program, reference.problem.statement
    script = program.entry_point == SCRIPT
    function = functions(parse(program.code)).get(program.entry_point)
    if statement and function:
        signature = f"{function.name}({ast.unparse(function.args)})"
        parts = [f"Write the Python function `{signature}`. Its task:", fenced(statement, "")]
    else:
        use = (
            "It reads standard input" if script else f"It is called as `{program.entry_point}(...)`"
        )
        parts = [
            fenced(program.code.rstrip()),
            "Write this program anew, in your own way and with another method if there is one. "
            f"{use}, and must give the same result as this one on every input.",
        ]
    examples = [
        f"{case.input if script else f'{program.entry_point}({case.input})'} gives "
        + outcome_text(case.outcome)
        for case in reference.cases
        if case.outcome.value
    ]
    if short := [text for text in examples if len(text) <= _EXAMPLE_CHARACTERS][:_EXAMPLES]:
        parts += ["For example:", fenced("\n".join(short), "")]
    parts.append(
        "Use the standard library only. Reply with the whole program, imports and helpers "
        "included, in one fenced code block, with no tests."
    )
    return [Message(role="user", content="\n\n".join(parts))]


def written(reference: Reference, author: str, response: Response) -> Implementation | Exclusion:
    program = replace(reference.problem.program, variant=author)
    draft = Implementation(program, "author", author)
    if response.finish != "stop":
        return draft.dropped(
            FAILED if response.finish == "failed" else CUT_OFF, response.error or ""
        )
    causes = []
    for block in reversed(_blocks(response.text)[-_MOST_BLOCKS:]):
        try:
            code = cleaned(block, program.entry_point)
        except Unusable as fault:
            causes.append(f"{fault.reason}: {fault.cause}")
        except (RecursionError, ValueError) as error:
            causes.append(f"{error!r:.200}")
        else:
            return replace(draft, program=replace(program, code=code))
    return draft.dropped(UNREADABLE, causes[0])


def _blocks(text: str) -> list[str]:
    """The fenced blocks, or else the whole text."""
    blocks: list[list[str]] = []
    opener = None
    for line in split_lines(text):
        fence = _FENCE.fullmatch(line)
        if fence and opener is None:
            opener = fence[1]
            blocks.append([])
        elif fence and opener and line.strip().startswith(opener):
            opener = None
        elif opener:
            blocks[-1].append(line)
    return [textwrap.dedent("\n".join(block)) for block in blocks] or [textwrap.dedent(text)]
