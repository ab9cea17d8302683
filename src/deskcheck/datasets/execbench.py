"""ExecBench ("Demystifying the Reasoning Errors of LLMs"): scripts that end in `print(call)`."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from deskcheck.datasets.files import files_in
from deskcheck.datasets.format import Download, Format, Item
from deskcheck.datasets.humaneval import shown
from deskcheck.datasets.reading import read_rows
from deskcheck.datasets.rows import SUFFIXES, FileRow, within_pythons_limits
from deskcheck.errors import Unusable
from deskcheck.languages.python.imports import undefined_names, with_imports
from deskcheck.languages.python.scripts import Script, split_script
from deskcheck.languages.python.syntax import functions, parse
from deskcheck.records import Example, InputKind, Problem, Program
from deskcheck.sandbox.protocol import Limits

_KINDS: tuple[InputKind, ...] = ("regular", "edge", "invalid")
# The order of a program's rows in ExecBench.json.
_COMBINED = [_KINDS[0]] * 5 + [_KINDS[1]] * 5 + [_KINDS[2]] * 2

_USED = ("q_id", "code", "execution_output")

_Tier = tuple[FileRow, InputKind | None]


def read(path: Path, limits: Limits) -> Iterator[Item]:
    files = files_in(path, SUFFIXES)
    # The files by kind hold every row of the combined one, and 42 more.
    tiers: list[tuple[Path, InputKind | None]] = [
        (file, kind) for kind in _KINDS for file in files if f"_{kind}_" in file.name.lower()
    ]
    programs: dict[str, list[_Tier]] = {}
    for file, kind in tiers or [(file, None) for file in files]:
        for row in read_rows(file, ("q_id", "code")):
            if row.damage or not row.label("q_id"):
                yield row.exclusion("", row.damage or Unusable("the row has no q_id"))
            else:
                programs.setdefault(row.label("q_id"), []).append((row, kind))
    for name, rows in programs.items():
        try:
            with within_pythons_limits():
                found = list(_gathered(name, rows))
        except Unusable as fault:
            found = [rows[0][0].exclusion(name, fault)]
        yield from found


def _gathered(name: str, rows: list[_Tier]) -> Iterator[Item]:
    scripts: list[tuple[FileRow, InputKind, Script]] = []
    for index, (row, kind) in enumerate(rows):
        by_place = _COMBINED[index] if len(rows) == len(_COMBINED) else "regular"
        kind = kind or (by_place if "execution_output" in row.fields else "invalid")
        try:
            scripts.append((row, kind, split_script(row.text("code"))))
        except Unusable as fault:
            yield row.exclusion(
                name, Unusable("the row is damaged", f"{fault.reason}: {fault.cause}")
            )
    if not scripts:
        return
    # The rows differ in layout, and some have lost a helper function: take the first whole one.
    code = shown(max((s.code for *_, s in scripts), key=lambda c: len(functions(parse(c)))))
    [(entry_point, _)] = Counter(script.entry_point for *_, script in scripts).most_common(1)
    # Only the program's own needs: an import for one row's input would hint at that input.
    code = with_imports(code)
    lacking = undefined_names(code)
    examples = []
    for row, kind, script in scripts:
        unknown = undefined_names(f"{code}\nprint({script.input})") - lacking
        if script.entry_point != entry_point:
            cause = f"{script.entry_point:.60}, where most of its rows call {entry_point}"
            yield row.exclusion(name, Unusable("the row calls another function", cause))
        elif unknown:
            cause = f"its input uses the undefined name {min(unknown)}"
            yield row.exclusion(name, Unusable("the row is damaged", cause))
        else:
            examples.append((Example(script.input, _claim(row), kind), row.further(_USED)))
    # Solutions to one contest problem share nothing but their function's name.
    family = name if name.startswith("HumanEval/") else entry_point
    for example, further in examples:
        yield Problem(Program(name, code, entry_point, family), (example,), metadata=further)


def _claim(row: FileRow) -> str | None:
    if "execution_output" not in row.fields:
        return None
    return f"json {json.dumps(row.fields['execution_output'])}"


FORMAT = Format(
    "ExecBench: 427 programs with regular, edge and invalid inputs",
    read,
    Download(
        "https://raw.githubusercontent.com/mohammad-abdollahi/"
        "Demystifying_the_Reasoning_Errors_of_LLM/05cec07d19b123ff50320570157f8a451c0a93a8/ExecBench",
        {
            "HumanEval_regular_inputs.json": (
                "e89629c5f29c0ac2fa3cf31eccbba1aa1459ea5a8c9d545713a10b1da35eb894"
            ),
            "HumanEval_edge_inputs.json": (
                "1d053e6b159cf43f83964abde60122184eeac539d2ff3e3a52ec3472dc0f917e"
            ),
            "HumanEval_invalid_inputs.json": (
                "57ac947ae94742a21bafb5946c50c9f8770d2539696a49c49854e1ffd94aa1f6"
            ),
            "Livecodebench_regular_inputs.json": (
                "a2eb8d3c7c392345c8cbb23411b3cca69d25b5d2e3107566a1109ea9df5e8997"
            ),
            "Livecodebench_edge_inputs.json": (
                "cf16ced7b577d5a969554a80d79b6f569df85bd36df696bb4f1fe790bf7c06c9"
            ),
            "Livecodebench_invalid_inputs.json": (
                "b3fad3b6fb3edad74b2e29adcbab981b17650a2797e627ba8b74a1566ee9f341"
            ),
        },
    ),
)
