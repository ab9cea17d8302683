"""A typed language's part in making inputs, which are varied as plain values and typed again."""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, product
from random import Random
from typing import Any

from deskcheck.languages.drafts import (
    SIGNATURE_FAULTS,
    UNFIT,
    Constants,
    Draft,
    InputKit,
    Values,
    frozen,
)
from deskcheck.languages.language import Unreadable
from deskcheck.languages.native import running
from deskcheck.languages.native.dialect import Dialect
from deskcheck.languages.native.reading import ValueReader
from deskcheck.languages.native.syntax import Source
from deskcheck.languages.native.values import (
    BOOL,
    NULL,
    OBJECT,
    SCALARS,
    STRING,
    Type,
    Value,
    pair,
    shortest,
)
from deskcheck.records import Program
from deskcheck.sandbox.protocol import NOT_COMPILED, Execute, Outcome

_SAMPLES: dict[str, Values] = {
    "bool": (True, False, False, True),
    "int": (4, 7, 2, 9),
    "float": (2.5, 0.75, 4.0, 1.5),
    "char": ("e", "a", "p", "i"),
    "string": ("pear", "fig", "lime", "plum"),
}
_UNTYPED = ([4, 7, 2, 9], 3, "a red fox", ["pear", "fig"], {"a": 4, "b": 7}, "e")
_WIDE_TEXTS = ("a\U0001f600b", "na\xefve")  # their length depends on what the language counts
_LARGEST_EXACT = 2**53 - 1  # in a float
_MOST_GUESSES = 24
_BACKSTOP_SECONDS = 1.5


@dataclass(frozen=True)
class _Fixed:
    """A part that is not varied, such as an object."""

    value: Value


@dataclass(frozen=True)
class _Arguments:
    count: int
    kit: "NativeKit" = field(compare=False)
    like: Sequence[Value | None] = field(compare=False)  # tells a set from a list, and the like

    def text(self, values: Values) -> str:
        language = self.kit.language
        try:
            loose = [_loose(*both, language) for both in zip(values, self.like, strict=True)]
            return language.notation.write_all(language.typed(self.kit.program, loose), True)
        except Unreadable:
            return UNFIT


class NativeKit(InputKit):
    def __init__(self, language: Dialect, program: Program) -> None:
        self.language, self.program = language, program
        self._source = language.syntax.parse(program.code)
        self._types = language.parameters(program)
        self._counted: Program | None = replace(
            program, code=_with_steps(self._source, language.step)
        )
        self.branch_count = len(self._source["block"])
        constants = []
        for node in self._source["constant"]:
            with suppress(Unreadable):
                constants.append(
                    self._plain(ValueReader(self._source.text(node), language.notation).value())
                )
        self.constants, self.quoted = Constants.among(constants), language.notation.quoted
        bounded = [
            part
            for type_ in self._types or ()
            for part in type_.walk()
            if part.kind == "int" and part.bits
        ]
        ends = [end for type_ in bounded for end in type_.range if end]
        self.extremes = (
            *_WIDE_TEXTS,
            *(dict.fromkeys(ends) if language.notation.typed else [_LARGEST_EXACT]),
        )

    def take_apart(self, arguments: str) -> Draft | None:
        try:
            values = self.language.arguments(self.program, arguments)
        except Unreadable:
            return None
        return Draft(_Arguments(len(values), self, values), tuple(map(self._plain, values)))

    def identities(self, arguments: str, execute: Execute) -> Iterator[Hashable]:
        draft = self.take_apart(arguments)
        yield frozen(draft.values) if draft else arguments

    def stdin_of(self, arguments: str) -> str | None:
        draft = self.take_apart(arguments)
        return draft.values[0] if draft else None

    def guesses(self) -> Iterator[str]:
        function = self.language.function(self.program)
        count = len(function.parameters or ()) if function else 0
        if self._types is None:
            made = islice(product(_UNTYPED, repeat=count), 5000)
            picks = sorted(made, key=lambda values: sum(map(_UNTYPED.index, values)))
        else:
            picks = [
                tuple(_sample(t, turn + at) for at, t in enumerate(self._types))
                for turn in range(4)
            ]
        texts = map(_Arguments(count, self, [None] * count).text, picks[:_MOST_GUESSES])
        return (text for text in texts if text != UNFIT)

    def try_out(self, inputs: Sequence[str], max_steps: int, execute: Execute) -> list[Outcome]:
        program = self._counted or self.program
        outcomes = running.run(
            self.language, program, inputs, execute, once=True, cpu_seconds=_BACKSTOP_SECONDS
        )
        if self._counted and outcomes and outcomes[0].excluded == NOT_COMPILED:
            self._counted = None  # a function that runs at compile time can count no steps
            self.branch_count = 0
            return self.try_out(inputs, max_steps, execute)
        return [
            Outcome(excluded="step limit") if one.steps > max_steps else one for one in outcomes
        ]

    def unreached(self, outcome: Outcome) -> frozenset[int]:
        """The lines between the braces of each block that was not entered."""
        return frozenset(
            line
            for number, node in enumerate(self._source["block"] if self._counted else ())
            if (number, number) not in outcome.arcs
            for line in range(node.start_point[0] + 2, node.end_point[0] + 1)
        )

    def thresholds(self) -> list[int]:
        compared = re.findall(r"\w *(?:[<>]=?|[=!]==?) *(\d{1,9})\b", self.program.code)
        return sorted(set(map(int, compared)))

    def miscalled(self, arguments: str, rng: Random) -> dict[str, list[str]]:
        draft = None if self.language.notation.typed else self.take_apart(arguments)
        if draft is None or not draft.values:
            return {}
        fewer = self.language.arguments(self.program, arguments)[:-1]
        return {SIGNATURE_FAULTS[0]: [self.language.notation.write_all(fewer, True)]}

    def _plain(self, value: Value) -> Any:
        if value.kind == "float":
            whole = (
                not self.language.notation.typed
                and abs(value.data) <= _LARGEST_EXACT
                and value.data % 1 == 0
            )
            return int(value.data) if whole else float(shortest(value))
        if value.kind == "record" or (value.kind == "null" and value != NULL):
            return _Fixed(value)
        if value.kind in SCALARS:
            return value.data
        if value.kind == "map":
            pairs = (member.data for member in value.data)
            return {
                self._plain(k) if k.kind in SCALARS else _Fixed(k): self._plain(v) for k, v in pairs
            }
        members = list(map(self._plain, value.data))
        if value.kind == "option":
            return members[0] if members else None
        return tuple(members) if value.kind == "tuple" else members


def _loose(plain: Any, like: Value | None, language: Dialect) -> Value:
    """As a value that is yet to be fitted to its parameter."""
    notation = language.notation
    while like and like.kind == "option":
        like = like.data[0] if like.data else None
    models = like.data if like and like.kind not in SCALARS else ()
    if isinstance(plain, _Fixed) or plain is None:
        return plain.value if plain else NULL
    if isinstance(plain, bool | str):
        is_char = like and like.kind == "char" and len(str(plain)) == 1
        return Value(
            BOOL if isinstance(plain, bool) else like.type if like and is_char else STRING, plain
        )
    if isinstance(plain, int | float):
        type_ = notation.whole if isinstance(plain, int) else notation.fraction
        type_ = like.type if like and like.kind == type(plain).__name__ else type_
        return Value(type_, float(plain) if type_.kind == "float" else plain)
    if isinstance(plain, dict):
        is_map = like is not None and like.kind == "map"
        type_ = like.type if like and is_map else Type("map") if notation.typed else OBJECT
        key, held = models[0].data if models and is_map else (None, None)
        keys = [_loose(str(k) if type_ == OBJECT else k, key, language) for k in plain]
        return Value(
            type_, tuple(map(pair, keys, (_loose(v, held, language) for v in plain.values())))
        )
    if not isinstance(plain, list | tuple):
        raise Unreadable("the language has no such value")
    members = [
        _loose(one, models[min(at, len(models) - 1)] if models else None, language)
        for at, one in enumerate(plain)
    ]
    kept = like and like.kind in ("list", "set", "tuple")
    return Value(like.type if like and kept else Type("group", "["), tuple(members))


def _sample(type_: Type, turn: int) -> Any:
    if type_.kind in _SAMPLES:
        return _SAMPLES[type_.kind][turn % 4]
    if type_.kind in ("option", "variant"):
        return _sample(type_.member(), turn)
    if type_.kind == "tuple":
        return tuple(_sample(member, turn + at) for at, member in enumerate(type_.args))
    if type_.kind not in ("list", "set", "map"):
        return 3
    members = [_sample(type_.member(), turn + at) for at in range(min(type_.length or 4, 100))]
    plain_keys = type_.kind == "map" and type_.args and type_.args[0].kind in SCALARS
    return dict(members[:3]) if plain_keys else members


def _with_steps(source: Source, step: str) -> str:
    """The program with a numbered step at the start of each function, branch and pass of a loop."""
    edits = []
    for number, node in enumerate(source["block"]):
        start, end = node.byte_range
        if source.text(node).startswith("{"):
            edits.append((start + 1, start + 1, step.format(number)))
        else:
            edits += [(start, start, "{" + step.format(number)), (end, end, "}")]
    return source.edited(edits)
