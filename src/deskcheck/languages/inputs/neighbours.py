"""Small edits to a value that keep its type, in the manner of EvalPlus (Liu et al. 2023)."""

import math
import re
import string
from random import Random
from typing import Any

from deskcheck.languages.drafts import (
    Constants,
    Draft,
    Values,
    is_number,
    members,
    parts_of,
    rebuilt,
)

CHARACTER_CLASSES = (string.ascii_lowercase, string.ascii_uppercase, string.digits)


def neighbour(draft: Draft, slot: int, constants: Constants, rng: Random) -> Draft:
    """The draft with one edit to one of its values."""
    editor = _Editor(draft.besides(slot), constants, rng)
    return draft.having(slot, editor.edit(draft.values[slot]))


class _Editor:
    """Borrows from the program's constants and the other arguments, which branches test for."""

    def __init__(self, others: Values, constants: Constants, rng: Random) -> None:
        borrowed = constants.with_those_of(others)
        self._numbers, self._words, self._rng = borrowed.numbers, borrowed.words, rng
        self._related = [part for part in parts_of(others) if type(part) in (int, str)]

    def edit(self, value: Any, keep_length: bool = False) -> Any:
        match value:
            case bool():
                return not value
            case int():
                return self._integer(value)
            case float():
                return self._float(value)
            case complex():
                return complex(self._float(value.real), self._float(value.imag))
            case str():
                return self._text(value)
            case bytes():
                return self._text(value.decode("latin-1")).encode("latin-1", "replace")
            case dict():
                return self._mapping(value)
            case list() | tuple() | set() | frozenset():
                return self._collection(value, keep_length)
        return value

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability

    def _integer(self, value: int) -> int:
        rng = self._rng
        near = [n for n in self._numbers if abs(n) <= 4 * abs(value) + 10]
        if near and self._chance(0.25):
            return rng.choice(near) + rng.choice((-1, 0, 0, 1))
        if self._chance(0.05):
            return -value
        reach = max(3, abs(value) // 2) if self._chance(0.6) else 2
        edited = value + rng.choice((-1, 1)) * rng.randint(1, reach)
        return abs(edited) if value >= 0 and self._chance(0.8) else edited

    def _float(self, value: float) -> float:
        if not math.isfinite(value):
            return self._rng.randint(-20, 20) / 2
        if value and not 1e-3 < abs(value) < 1e12:
            return float(f"{value * self._rng.uniform(0.5, 1.0):.2e}")
        places = min(len(repr(value).partition(".")[2]), 6)
        return round(value + self._rng.uniform(-1, 1) * max(abs(value) / 2, 0.5), places)

    def _text(self, text: str) -> str:
        rng = self._rng
        if len(text) <= 1 and self._chance(0.85):  # often a separator or a fill: keep it one long
            borrowed = self._words and self._chance(0.6)
            return rng.choice(rng.choice(self._words)) if borrowed else self._like(text or "a")
        if self._words and self._chance(0.35):
            return self._borrow(text, rng.choice(self._words))
        if not text:
            return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 4)))
        words = text.split(" ")
        if len(words) > 2 and self._chance(0.35):
            return " ".join(self._rearranged(words))
        if (numbers := list(re.finditer(r"[0-9]{1,18}", text))) and self._chance(0.3):
            found = rng.choice(numbers)
            return (
                f"{text[: found.start()]}{abs(self._integer(int(found[0])))}{text[found.end() :]}"
            )
        at = rng.randrange(len(text))
        roll = rng.random()
        if roll < 0.35:
            return text[:at] + self._like(text[at]) + text[at + 1 :]
        if roll < 0.55:
            return text[:at] + self._like(rng.choice(text)) + text[at:]
        if roll < 0.62:
            return text[:at] + text[at].swapcase() + text[at + 1 :]
        if roll < 0.67:
            return rng.choice((text.lower(), text.upper(), text.title()))
        return "".join(self._rearranged(list(text)))

    def _like(self, character: str) -> str:
        kind = next((kind for kind in CHARACTER_CLASSES if character in kind), " .,-_!:#")
        return self._rng.choice(kind)

    def _borrow(self, text: str, word: str) -> str:
        """Make `word in text` or `text in word` change, or hold somewhere else."""
        rng = self._rng
        if word in text and word != text and self._chance(0.4):
            return text.replace(word, "", rng.choice((1, -1)))
        if len(word) > len(text):
            length = max(1, len(text) + rng.randint(-1, 1))
            at = rng.choice((0, len(word) - length, rng.randint(0, len(word) - length)))
            return word[at : at + length]
        at = rng.choice((0, len(text), rng.randint(0, len(text)), rng.randint(0, len(text))))
        return text[:at] + word + text[at + rng.choice((0, len(word))) :]

    def _rearranged(self, items: list[Any]) -> list[Any]:
        """One item dropped, repeated or moved."""
        at, other = self._rng.randrange(len(items)), self._rng.randrange(len(items))
        roll = self._rng.random()
        if roll < 0.4 and len(items) > 1:
            del items[at]
        elif roll < 0.65:
            items.insert(other, items[at])
        else:
            items[at], items[other] = items[other], items[at]
        return items

    def _collection(self, value: Any, keep_length: bool) -> Any:
        items = members(value)
        if not items:
            return rebuilt(value, self._filling())
        # A row of a table, or a tuple of unlike things, is a record, and keeps its length.
        record = keep_length or (isinstance(value, tuple) and len(set(map(type, items))) > 1)
        at = self._rng.randrange(len(items))
        roll = self._rng.random()
        if roll < 0.45 or record:
            items[at] = self._member(items[at], items)
        elif roll < 0.7:
            items.insert(self._rng.randint(0, len(items)), self._member(items[at], items))
        else:
            items = self._rearranged(items)
        return rebuilt(value, items)

    def _member(self, item: Any, siblings: list[Any]) -> Any:
        alike = [other for other in self._related if type(other) is type(item)]
        if alike and (is_number(item) or len(item) < 4) and self._chance(0.2):
            return self._rng.choice(alike)
        widths = {len(s) if isinstance(s, list | tuple) else None for s in siblings}
        in_table = len(widths) == 1 and (len(siblings) > 1 or isinstance(item, tuple))
        return self.edit(item, keep_length=in_table)

    def _filling(self) -> list[Any]:
        """Members for an empty collection, whose type only the other arguments can hint at."""
        rng = self._rng
        like = rng.choice([*self._related[:4], 3, 6, "a"])
        return [like if self._chance(0.3) else self.edit(like) for _ in range(rng.randint(1, 3))]

    def _mapping(self, value: dict[Any, Any]) -> dict[Any, Any]:
        pairs = list(value.items())
        if not pairs:
            return dict(zip(self._filling(), self._filling(), strict=False))
        at = self._rng.randrange(len(pairs))
        key, item = pairs[at]
        roll = self._rng.random()
        if roll < 0.4:
            pairs[at] = key, self._member(item, members(value))
        elif roll < 0.6:
            pairs[at] = self._member(key, list(value)), item
        elif roll < 0.85 or len(pairs) == 1:
            pairs.append((self._member(key, list(value)), self._member(item, members(value))))
        else:
            del pairs[at]
        return dict(pairs)
