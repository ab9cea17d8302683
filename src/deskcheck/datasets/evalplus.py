"""HumanEval+ and MBPP+ (Liu et al. 2023): base inputs to ask, and generated ones as spares."""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from deskcheck.datasets.files import files_in
from deskcheck.datasets.format import Download, Format, Item
from deskcheck.datasets.humaneval import COLUMNS, shown, statement_of
from deskcheck.datasets.reading import each_row
from deskcheck.datasets.rows import SUFFIXES, FileRow
from deskcheck.errors import Unusable
from deskcheck.languages.python.assertions import calls_to, literal_text
from deskcheck.languages.python.lost_types import restored
from deskcheck.languages.python.syntax import argument_list, functions, parse
from deskcheck.records import Example, Problem, Program
from deskcheck.sandbox.protocol import Limits

# Generated inputs are stress tests as much as examples. Nobody traces the long ones by hand.
SPARE_CHARACTERS = 500
SPARES = 200


def read(path: Path, limits: Limits) -> Iterator[Item]:
    # A release's folder also holds cuts of the same tasks, such as `HumanEvalPlus-Mini`.
    whole = [file for file in files_in(path, SUFFIXES) if "Plus.jsonl" in file.name]
    used = ("atol", "contract", "assertion", "test", "plus_input")
    return each_row(whole[0] if whole else path, (*COLUMNS, "base_input"), _problem, used=used)


def _problem(row: FileRow) -> Iterator[Problem]:
    name, entry_point = row.label("task_id"), row.text("entry_point")
    code = row.text("prompt") + row.text("canonical_solution")
    atol = row.fields.get("atol") or 0
    if not isinstance(atol, int | float):
        raise Unusable("the row's atol is not a number", f"it is {atol!r:.60}")
    program = Program(name, shown(code), entry_point, family=name, atol=float(atol))
    contract = re.sub(r"\s*# \$_CONTRACT_\$", "", row.label("contract") and row.text("contract"))
    contract = textwrap.dedent(contract).strip()

    asserted = _asserted(row.label("assertion"), entry_point)
    models = [values for values, _ in asserted]
    demanded = _demanded(contract, program)

    def example(saved: list[Any]) -> Example:
        values = [
            restored(value, [m[i] for m in models if i < len(m)] or demanded.get(i, []))
            for i, value in enumerate(saved)
        ]
        return Example(argument_list(values))

    # HumanEval+ gives its inputs their types itself, so its tests only state results.
    stated = asserted + _asserted(row.label("test"), "candidate")
    claims = {argument_list(values): claim for values, claim in stated}
    base = map(example, _inputs(row, "base_input"))
    examples = tuple(replace(one, output=claims.get(one.input)) for one in base)
    short = [saved for saved in _inputs(row, "plus_input") if len(str(saved)) <= SPARE_CHARACTERS]
    spares = tuple(map(example, short[:SPARES]))
    yield Problem(program, examples, spares, contract, statement_of(code))


def _inputs(row: FileRow, column: str) -> list[list[Any]]:
    inputs = row.fields.get(column) or []  # one MBPP+ task has `{}` for none
    if not isinstance(inputs, list) or not all(isinstance(one, list) for one in inputs):
        raise Unusable(f"the row's {column} is not a list of argument lists")
    return inputs


def _asserted(assertion: str, entry_point: str) -> list[tuple[list[Any], str | None]]:
    """The arguments and results of a task's tests, which are Python and so kept their types."""
    return [
        ([ast.literal_eval(argument) for argument in call.args], literal_text(claim))
        for call, claim in calls_to(entry_point, parse(assertion))
        if all(map(literal_text, call.args))
    ]


def _demanded(contract: str, program: Program) -> dict[int, list[Any]]:
    """By position, a model for each parameter that the contract says is a tuple or a set."""
    function = functions(parse(program.code)).get(program.entry_point)
    names = [parameter.arg for parameter in function.args.args] if function else []
    found = re.findall(r"^assert isinstance\((\w+), (tuple|set)\),", contract, re.MULTILINE)
    return {names.index(n): [() if kind == "tuple" else set()] for n, kind in found if n in names}


HUMANEVAL = Format(
    "HumanEval+: 164 functions, with contracts and generated inputs",
    read,
    Download(
        "https://raw.githubusercontent.com/evalplus/humanevalplus_release/"
        "200defce9e3429d28ca215b6dd061c0f7f31c18b",
        {
            "HumanEvalPlus.jsonl.gz": (
                "272720b90ac375502c8ed23cd791c2a93dfb22a911641a494da74a426c09f101"
            )
        },
    ),
)
MBPP = Format(
    "MBPP+: 378 functions, with contracts and generated inputs",
    read,
    Download(
        "https://raw.githubusercontent.com/evalplus/mbppplus_release/"
        "dadf43da556a00f7bacd71cb154f2932757d9144",
        {"MbppPlus.jsonl.gz": "af43697e8791c4c149bdfd6b489d8b5412507551ac20e28a439f650b8225db63"},
    ),
)
