"""Large edits to a value that keep its type, aimed at what guards commonly test."""

import string
from collections.abc import Iterator
from random import Random
from typing import Any

from deskcheck.languages.drafts import SEQUENCES, Constants, Draft, is_number, members, rebuilt
from deskcheck.languages.inputs.structure import resized

_LONGEST = 40  # items
_MOST_LENGTHS = 2
_ODD_CHARACTERS = "  \n\t.,-_:/0A\xe9"


def leap(draft: Draft, slot: int, constants: Constants, rng: Random) -> Draft:
    value, others = draft.values[slot], draft.besides(slot)
    leaper, roll = _Leaper(constants.with_those_of(others), rng), rng.random()
    if roll < 0.1 and (alike := [other for other in others if type(other) is type(value)]):
        return draft.having(slot, rng.choice(alike))
    if roll < 0.2 and type(value) in SEQUENCES:
        return draft.having(slot, resized(value, leaper.length()))
    return draft.having(slot, leaper.edit(value))


def stretched(draft: Draft, constants: Constants) -> Iterator[Draft]:
    """With all its sequences as long as one of the program's numbers, which a guard may demand."""
    for number in sorted(n for n in constants.numbers if 2 < n < _LONGEST)[-_MOST_LENGTHS:]:
        for length in number, number + 1:
            values = (resized(v, length) if type(v) in SEQUENCES else v for v in draft.values)
            yield Draft(draft.form, tuple(values))


class _Leaper:
    def __init__(self, borrowed: Constants, rng: Random) -> None:
        self._numbers, self._words, self._rng = borrowed.numbers, borrowed.words, rng

    def length(self) -> int:
        wanted = [number for number in self._numbers if 0 < number < _LONGEST] or [2]
        return self._rng.choice(wanted) + self._rng.choice((-1, 0, 0, 1))

    def edit(self, value: Any) -> Any:
        if isinstance(value, bool):
            return not value
        if is_number(value):
            return type(value)(self._number(value))
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, dict):
            return self._mapping(value)
        items = members(value)
        return rebuilt(value, self._items(items)) if items else value

    def _number(self, value: float) -> float:
        rng = self._rng
        near = rng.choice(self._numbers or [1])
        multiple = near * rng.choice((1, 2, 3, *self._numbers[:3]))
        small = 0, 1, -1, -2, -rng.randint(3, 9)
        return rng.choice((*small, -value, near - 1, near, near + 1, multiple))

    def _text(self, text: str) -> str:
        rng = self._rng
        word = rng.choice(self._words or _ODD_CHARACTERS)
        word = word if rng.random() < 0.8 else rng.choice(_ODD_CHARACTERS)
        at, half = rng.randint(0, len(text)), text[: (len(text) + 1) // 2]
        letters = "".join(filter(str.isalpha, text)) or "ab"
        digits = "".join(rng.choices(string.digits, k=min(max(len(text), 1), 6)))
        classes = (letters, letters.lower(), text.upper(), text.title(), digits, " " * len(half))
        placed = (word, word * 2, word + text, text + word, word + half + word)
        shapes = ("", half + half[::-1], half * 2, text[:at] + word + text[at:] + word, text[:at])
        return rng.choice(rng.choice((classes, placed, shapes)))

    def _items(self, items: list[Any]) -> list[Any]:
        rng = self._rng
        at, half = rng.randrange(len(items)), items[: (len(items) + 1) // 2]
        one = self.edit(items[at])
        sortable = all(map(is_number, items)) or all(isinstance(item, str) for item in items)
        ordered = sorted(items, reverse=rng.random() < 0.3) if sortable else items[::-1]
        edited = [*items[:at], one, *items[at + 1 :]]
        shapes: tuple[list[Any], ...] = ([], [one], [one] * len(items), half + half[::-1], ordered)
        return rng.choice((edited, edited, edited, list(map(self.edit, items)), *shapes))

    def _mapping(self, value: dict[Any, Any]) -> dict[Any, Any]:
        rng = self._rng
        key, item = rng.choice(list(value.items()) or [("a", 1)])
        named = [one for one in (*self._words, *self._numbers) if type(one) is type(key)]
        rest = {k: v for k, v in value.items() if k is not key}
        renamed = {**rest, rng.choice(named or [key]): item}
        return rng.choice(({}, rest, renamed, renamed, {**value, key: self.edit(item)}))
