"""Honeybadger (github.com/kroq86/honeybadger): 233 rows from 12 programs of a small machine.

Each row becomes a whole program for our machine, with its inputs and its first state. That
supplies what 36 `single_step` prompts leave out: the value read, or the index of the label.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from deskcheck.datasets.files import files_in
from deskcheck.datasets.format import Download, Format, Item, Placed
from deskcheck.datasets.reading import read_rows
from deskcheck.datasets.rows import SUFFIXES, FileRow
from deskcheck.errors import BadInput, Unusable
from deskcheck.languages.vm.assembler import assemble
from deskcheck.languages.vm.machine import run, stopped
from deskcheck.languages.vm.notation import write_changes
from deskcheck.languages.vm.reader import read_states
from deskcheck.records import Example, Problem, Program
from deskcheck.sandbox.protocol import Limits

_COLUMNS = ("program_name", "dataset_type", "prompt", "target")
_TASKS = {
    "single_step": "vm_step",
    "next_2_steps": "vm_two_steps",
    "short_trace": "vm_trace",
    "terminal_state": "vm_final",
}
_HEADING = re.compile(r"^(PROGRAM|INPUT|STATE|EXEC|S0|E1|E2)$", re.MULTILINE)
_STEP_LIMIT = 64  # upstream's, for this data


def read(path: Path, limits: Limits) -> Iterator[Item]:
    listings = _listings(path)
    numbers: Counter[str] = Counter()
    for file in files_in(path, SUFFIXES):
        for row in read_rows(file, _COLUMNS):
            group = f"{row.label('dataset_type')}/{file.name.partition('.')[0]}"
            numbers[group] += 1
            name = f"{group}/{numbers[group]}"
            try:
                if row.damage:
                    raise row.damage
                yield Placed(row.where, _problem(listings, row, name))
            except Unusable as fault:
                yield row.exclusion(name, fault)


def _listings(path: Path) -> dict[str, str]:
    """Whole programs by name. For one task's folder or file, they lie in the folders beside it."""
    folder = path if path.is_dir() else path.parent
    sources = [path]
    if folder.name in _TASKS:
        sources += filter(
            Path.is_dir, (folder.parent / "terminal_state", folder.parent / "short_trace")
        )
    listings: dict[str, str] = {}
    for file in (file for source in sources for file in files_in(source, SUFFIXES)):
        for row in read_rows(file, _COLUMNS):
            if listing := _sections(row.label("prompt")).get("PROGRAM"):
                listings.setdefault(row.label("program_name"), listing)
    return listings


def _problem(listings: Mapping[str, str], row: FileRow, name: str) -> Problem:
    kind = row.label("dataset_type")
    if kind not in _TASKS:
        raise Unusable("the row's dataset_type is unknown", f"it is one of {', '.join(_TASKS)}")
    sections = _sections(row.text("prompt"))
    head = [f".limit {_STEP_LIMIT}", *_inputs(row)]
    try:
        if "PROGRAM" in sections:
            body = sections["PROGRAM"]
        else:
            body = _part_way(sections, listings.get(row.label("program_name")))
        code = "\n".join([*head, body])
        program = assemble(code, "as a program")
    except BadInput as error:
        raise Unusable("the row's program cannot be assembled", str(error)) from None
    if stopped(program, program.start):
        raise Unusable("the row's machine has already stopped")
    family = row.label("split_family") or row.label("program_name") or name
    asked = {"task": _TASKS[kind], "tier": row.label("category") or "honeybadger"}
    example = Example("", row.text("target"))
    further = row.further((*_COLUMNS, "input_values"))
    made = Program(name, code, "", family)
    return Problem(made, (example,), statement=json.dumps(asked), metadata=further)


def _part_way(sections: Mapping[str, str], listing: str | None) -> str:
    """A program that starts in the row's state, and runs the row's instructions next."""
    empty = assemble("HALT")
    given = read_states(sections.get("STATE") or sections.get("S0", ""), empty, empty.start)
    texts = [sections[heading] for heading in ("EXEC", "E1", "E2") if heading in sections]
    if len(given) != 1 or not texts:
        raise Unusable("the row's prompt has no program, and no state with instructions")
    start = f".state {write_changes(empty.start, given[0])}"
    if listing:
        ahead = islice(run(assemble(f"{start}\n{listing}")), 1)
        if [each.instruction and each.instruction.text for each in ahead] == texts[:1]:
            return f"{start}\n{listing}"
    if any(text.upper().startswith("J") for text in texts):
        cause = "give the whole folder, whose other rows hold the program"
        raise Unusable("the index of the row's label is unknown", cause)
    filler = ["NOP ; not given"] * min(assemble(f"{start}\nHALT").start["IP"], 1000)
    return "\n".join([start, *filler, *texts])


def _inputs(row: FileRow) -> list[str]:
    given = row.fields.get("input_values") or {}
    if not isinstance(given, Mapping):
        raise Unusable("the row's input_values is not a map", f"it is {given!r:.60}")
    slots = [f"{slot}={held}" for slot, held in given.items() if held is not None]
    return [".input " + ", ".join(slots)] if slots else []


def _sections(prompt: str) -> dict[str, str]:
    parts = [part.strip() for part in _HEADING.split(prompt)[1:]]
    return dict(zip(parts[::2], parts[1::2], strict=True))


FORMAT = Format(
    "Honeybadger: 233 steps, traces and last states of a small machine, for the vm study",
    read,
    Download(
        "https://raw.githubusercontent.com/kroq86/honeybadger/16f60c7840f5/datasets/mvp",
        {
            "next_2_steps/test.jsonl": (
                "edb676778814f6c8818995370401d09e4a71cee4dd3c223fb3dd9deb983bcedb"
            ),
            "next_2_steps/train.jsonl": (
                "027e31946b90a66e8ea1a2b13acc20230c9bf39c47e5ebfe1767a2b4128ed301"
            ),
            "next_2_steps/val.jsonl": (
                "400ae37225b53371a8372cdc8326476809e324236938a76827acefb4a39fc096"
            ),
            "short_trace/test.jsonl": (
                "2ed470bf1cb949049ae333adf4bb8dc25201b67b8bcdb47b851489947bc3cc97"
            ),
            "short_trace/train.jsonl": (
                "bd89bdce30c9223e31586953a0f462b8e0e71397d6e5db8dd877cfe6095eb89a"
            ),
            "short_trace/val.jsonl": (
                "72a7575ce8b0cf5de65fa27880225e139c7faf4612c05f3f9735ad3763fbbd0d"
            ),
            "single_step/test.jsonl": (
                "483828d6ace6208cd9112d5b674a6e9299a8ab628d40a1b3f3b6f80c95a9583e"
            ),
            "single_step/train.jsonl": (
                "c8fa216bfdc05b1abc35ba4789faf5783f799892db6dc8f33f36c8f0e22dd5b0"
            ),
            "single_step/val.jsonl": (
                "8cf7d5bc5c51bc75142d5dbcb9485e379157783bb1c518f5ff44439c236bd7e9"
            ),
            "terminal_state/test.jsonl": (
                "5d4d948f0fe4617a58363e6fbf29a44cd7d8695cdc97eca2b0d59b50897572f6"
            ),
            "terminal_state/train.jsonl": (
                "8e7e29452f7b418f2740fe1361859439ba2ca4666d401381ae000cb0ffa5f9d4"
            ),
            "terminal_state/val.jsonl": (
                "a5ed4d7905f7a00509037d23972663849e6e8d50d1345f9d7749ab3c040b8971"
            ),
        },
    ),
    language="vm",
)
