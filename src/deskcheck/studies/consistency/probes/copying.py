"""Which answers are worth asking for: plain to write down, and not there to be copied."""

import ast
import re
from collections.abc import Iterator, Sized
from contextlib import suppress
from itertools import chain

from deskcheck.errors import Unusable
from deskcheck.languages import Unreadable
from deskcheck.languages.python.syntax import parse, parse_arguments
from deskcheck.languages.python.values import read_value
from deskcheck.records import Case
from deskcheck.sandbox.protocol import SCRIPT
from deskcheck.studies.consistency.probes.probe import Probe

_LONGEST_ANSWER = 100
_GUESSES: tuple[object, ...] = (0, 1, -1, None, "", [], (), {}, set())
_PLAIN = (int, float, str, list, tuple, dict, set, type(None))
_CONTAINERS = (list, tuple, set, frozenset)


class Visible:
    """The input, the output and the program's constants, their parts, and the input's lengths."""

    def __init__(self, case: Case) -> None:
        arguments = list(_arguments(case.input))
        given = [*arguments, *_read(case.outcome.value or "")]
        self._yes_or_no = case.outcome.value in ("True", "False")
        if case.program.entry_point == SCRIPT:
            lines = [line for text in given for line in str(text).splitlines()]
            words = [line.split() for line in lines]
            rows = [[(_read(word) or [word])[0] for word in row] for row in words]
            given += [lines, words, rows, [*chain(*words)], [*chain(*rows)]]
        else:
            lengths = [len(argument) for argument in arguments if isinstance(argument, Sized)]
            given += [*lengths, *(length - 1 for length in lengths)]
        self._values = [*_GUESSES, *(part for value in given for part in _parts(value))]
        self._texts = [value for value in self._values if isinstance(value, str)]
        for node in ast.walk(parse(case.program.code)):
            if isinstance(
                node, ast.Constant | ast.UnaryOp | ast.List | ast.Tuple | ast.Dict | ast.Set
            ):
                with suppress(ValueError, TypeError):
                    self._values.append(ast.literal_eval(node))

    def allows(self, probe: Probe) -> bool:
        if probe.form == "truth":
            return not self._yes_or_no
        if probe.form == "branch" or probe.answer is None:
            return True
        if len(probe.answer) > _LONGEST_ANSWER or not (read := _read(probe.answer)):
            return False
        [value] = read
        if not all(map(_is_plain, _parts(value))) or value in self._values:
            return False
        if isinstance(value, list | tuple) and len(value) == 1 and value[0] in self._values:
            return False
        # A counter after its 7th step is 7, or one off, which the question itself would say.
        stated = re.search(r"for the (\d+)\w\w time", probe.text)
        if stated and type(value) is int and abs(value - int(stated[1])) <= 1:
            return False
        return not (isinstance(value, str) and any(value in text for text in self._texts))


def _is_plain(value: object) -> bool:
    """A long float would test rounding, and a deque has more than one fair way to be written."""
    if isinstance(value, float):
        return bool(re.fullmatch(r"-?\d{1,9}\.\d{1,4}", repr(value)))
    return isinstance(value, _PLAIN)


def _read(text: str) -> list[object]:
    try:
        return [read_value(text, fold=True)]
    except Unreadable:
        return []


def _arguments(text: str) -> Iterator[object]:
    try:
        call = parse_arguments(text)
    except Unusable:
        return
    for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
        # Of an argument that has to be run, at least the literals within can be copied.
        literals = [node.value for node in ast.walk(argument) if isinstance(node, ast.Constant)]
        yield from _read(ast.unparse(argument)) or literals


def _parts(value: object) -> Iterator[object]:
    yield value
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _parts(key)
            yield from _parts(member)
    elif isinstance(value, _CONTAINERS):
        for member in value:
            yield from _parts(member)
