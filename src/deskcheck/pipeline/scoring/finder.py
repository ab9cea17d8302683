"""Finds the problem of an answer whose tool logged a prompt or a position, and no sure id."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from deskcheck.datasets import Dataset
from deskcheck.errors import BadInput
from deskcheck.pipeline.scoring.answers import Target
from deskcheck.pipeline.scoring.layouts import AnswerRecord

# A prompt may space and quote a call its own way, and a format may add imports.
_INESSENTIAL = re.compile(r"^(from \S+ )?import .*|[\s\"']", re.MULTILINE)


@dataclass(frozen=True)
class _Call:
    target: Target
    code: str
    text: str


class Finder:
    def __init__(self, path: Path, data: Dataset) -> None:
        self._path, self._data = path, data
        self._found: dict[tuple[object, ...], Target] = {}
        self.unseen: dict[str, None] = {}  # problems whose code the file does not bear out

    def find(self, entry: AnswerRecord) -> Target:
        if not entry.shown and entry.position is None:
            return Target(entry.id, entry.input or None)
        key = (entry.id, entry.input, entry.position, hash(entry.shown))
        if key not in self._found:
            self._found[key] = self._search(entry, _INESSENTIAL.sub("", entry.shown))
        return self._found[key]

    def _search(self, entry: AnswerRecord, shown: str) -> Target:
        named = self._by_id.get(entry.id, [])
        if entry.position is not None:  # OpenCompass repeats the data set for further samples
            named = [self._calls[entry.position % len(self._calls)]]
        # A number may be the tool's own count: Inspect's starts at 1, and each shard's afresh.
        counted = not entry.id or entry.id.isdigit()
        found = [call for call in named if call.code in shown]
        if (counted or not named) and not any(call.text in shown for call in found):
            found = [call for call in self._calls if call.code in shown]
        if not found:
            if entry.position is not None and re.search(r"\bdef ", entry.shown):
                raise BadInput(
                    f"{self._path}: the prompt of item {entry.position} shows no program of "
                    f"{self._data.name}; name the data set that was asked"
                )
            if not named:
                return Target(entry.id)
            self.unseen[named[0].target.id] = None
            found = named

        def fit(call: _Call) -> tuple[int | bool, ...]:
            end = shown.rfind(call.code) + len(call.code)  # worked examples come first
            stated = call.target.input == entry.input
            return end, len(call.code), stated, call.text in shown, call in named

        first, *others = sorted(found, key=fit, reverse=True)
        if others and fit(others[0]) == fit(first):
            if others[0].target.id != first.target.id:
                raise BadInput(
                    f'{self._path}: a prompt fits both "{first.target.id}" and '
                    f'"{others[0].target.id}"; give each sample its problem\'s id'
                )
            return Target(first.target.id)  # and which input is for the user to say
        return first.target

    @cached_property
    def _calls(self) -> list[_Call]:
        calls = []
        for problem in self._data.problems:
            program = problem.program
            code = _INESSENTIAL.sub("", program.code)
            for example in problem.examples:
                text = _INESSENTIAL.sub("", f"{program.entry_point}({example.input})")
                calls.append(_Call(Target(program.problem, example.input.strip()), code, text))
        return calls

    @cached_property
    def _by_id(self) -> dict[str, list[_Call]]:
        by_id = defaultdict(list)
        for call in self._calls:
            by_id[call.target.id].append(call)
        return by_id
